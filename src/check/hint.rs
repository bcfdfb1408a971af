//! What the author of an unknown field may have meant. It is only ever said, never acted on.

use std::collections::BTreeMap;

use super::field::Field;
use super::shape::Shape;

/// A field that would fit a container is not meant for these, unless it is in one already.
const UNLIKELY: [&str; 3] = ["initContainers", "ephemeralContainers", "status"];
/// The most levels, up and then down, that a field is taken to have strayed.
const FARTHEST: usize = 3;

/// For each field's name, the places that have such a field. A list's name ends in `[]`.
#[derive(Default)]
pub struct Homes(BTreeMap<String, Vec<Vec<String>>>);

impl Homes {
    pub fn of(shape: &Shape) -> Homes {
        let mut homes = Homes::default();
        homes.add(shape, &[]);
        homes
    }

    fn add(&mut self, shape: &Shape, place: &[String]) {
        for (name, field) in &shape.properties {
            self.0.entry(name.clone()).or_default().push(place.to_vec());
            let (step, inner) = field
                .items
                .as_deref()
                .map_or((name.clone(), field), |item| (format!("{name}[]"), item));
            self.add(inner, &[place, &[step]].concat());
        }
    }

    /// For the unknown field `name` of the object `at`, whose shape is `parent`.
    pub fn hint(&self, name: &str, at: &Field, parent: &Shape) -> Option<String> {
        let like = |is_alike: &dyn Fn(&str) -> bool| {
            parent
                .properties
                .keys()
                .find(|known| is_alike(known))
                .map(|known| format!("Did you mean {known}?"))
        };
        let within = |edits: usize| {
            like(&|known| {
                known.len().abs_diff(name.len()) <= edits
                    && name.len() > 3 * edits
                    && strsim::osa_distance(known, name) <= edits
            })
        };
        like(&|known| known.eq_ignore_ascii_case(name))
            .or_else(|| within(1))
            .or_else(|| self.nearest(name, at))
            .or_else(|| within(2))
    }

    fn nearest(&self, name: &str, at: &Field) -> Option<String> {
        let here: Vec<_> = at.names().collect();
        let homes = self.0.get(name)?;
        let distance = |home: &[String]| {
            let steps = || home.iter().map(|step| step.trim_end_matches("[]"));
            let shared = steps()
                .zip(&here)
                .take_while(|(step, here)| step == *here)
                .count();
            let is_likely = !steps().skip(shared).any(|step| UNLIKELY.contains(&step));
            is_likely.then(|| here.len() + home.len() - 2 * shared)
        };
        // A name as common as `name` has some home near every place.
        let reach = if homes.len() > 20 { 1 } else { FARTHEST };
        let least = homes
            .iter()
            .filter_map(|home| distance(home))
            .min()
            .filter(|least| *least <= reach)?;
        let nearest: Vec<_> = (homes.iter().filter(|home| distance(home) == Some(least)))
            .map(|home| {
                if home.is_empty() {
                    "at the top level".to_owned()
                } else {
                    format!("in {}", home.join("."))
                }
            })
            .collect();
        (nearest.len() <= 2).then(|| format!("It belongs {}.", nearest.join(" or ")))
    }
}
