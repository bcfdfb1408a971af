//! Guesses what the author of an unknown field meant. A guess is only ever advice, never a repair.

use std::collections::BTreeMap;

use super::shape::Shape;
use crate::yaml::Field;

/// A misplaced field is not suggested for one of these, unless it is inside it already.
const UNLIKELY: [&str; 3] = ["initContainers", "ephemeralContainers", "status"];
/// How many levels, up and then down, a field may be from the place that is suggested for it.
const MAX_DISTANCE: usize = 3;
/// A field such as `name` is valid in more places than this, and so is near to almost any place.
const MAX_PLACES: usize = 20;

/// The keys that lead to an object. The key of a list ends in `[]`.
type Path = Vec<String>;

/// For each field's name, the objects in the schema that have such a field.
#[derive(Default)]
pub struct FieldIndex(BTreeMap<String, Vec<Path>>);

impl FieldIndex {
    pub fn of(shape: &Shape) -> FieldIndex {
        let mut index = FieldIndex::default();
        index.add(shape, &[]);
        index
    }

    fn add(&mut self, shape: &Shape, path: &[String]) {
        for (name, field) in &shape.properties {
            self.0.entry(name.clone()).or_default().push(path.to_vec());
            let (key, inner) = match field.items.as_deref() {
                Some(item) => (format!("{name}[]"), item),
                None => (name.clone(), field),
            };
            self.add(inner, &[path, &[key]].concat());
        }
    }

    /// Advice on the unknown field `name` of the object `at`, whose shape is `parent`.
    pub fn hint(&self, name: &str, at: &Field, parent: &Shape) -> Option<String> {
        did_you_mean(parent, |known| known.eq_ignore_ascii_case(name))
            .or_else(|| did_you_mean(parent, |known| is_typo(name, known, 1)))
            .or_else(|| self.belongs_elsewhere(name, at))
            .or_else(|| did_you_mean(parent, |known| is_typo(name, known, 2)))
    }

    fn belongs_elsewhere(&self, name: &str, at: &Field) -> Option<String> {
        let here: Vec<_> = at.names().collect();
        let paths = self.0.get(name)?;
        let least = paths
            .iter()
            .filter_map(|path| distance(&here, path))
            .min()?;
        let limit = if paths.len() > MAX_PLACES {
            1
        } else {
            MAX_DISTANCE
        };
        if least > limit {
            return None;
        }
        let nearest = paths.iter().filter(|it| distance(&here, it) == Some(least));
        let nearest: Vec<_> = nearest.map(describe).collect();
        if nearest.len() > 2 {
            return None;
        }
        Some(format!("It belongs {}.", nearest.join(" or ")))
    }
}

fn did_you_mean(parent: &Shape, is_alike: impl Fn(&str) -> bool) -> Option<String> {
    let known = parent.properties.keys().find(|known| is_alike(known))?;
    Some(format!("Did you mean {known}?"))
}

/// A short name is within a few edits of too many others for a guess to help.
fn is_typo(name: &str, known: &str, edits: usize) -> bool {
    name.len() > 3 * edits
        && known.len().abs_diff(name.len()) <= edits
        && strsim::osa_distance(known, name) <= edits
}

/// The number of levels up from `here` and then down to `path`, or `None` if `path` is unlikely.
fn distance(here: &[&str], path: &Path) -> Option<usize> {
    let there: Vec<_> = path.iter().map(|key| key.trim_end_matches("[]")).collect();
    let pairs = here.iter().zip(&there);
    let shared = pairs.take_while(|(left, right)| left == right).count();
    if there.iter().skip(shared).any(|key| UNLIKELY.contains(key)) {
        return None;
    }
    Some(here.len() + there.len() - 2 * shared)
}

fn describe(path: &Path) -> String {
    if path.is_empty() {
        return "at the top level".to_owned();
    }
    format!("in {}", path.join("."))
}
