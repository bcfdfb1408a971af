//! Checks that each tag which a trigger follows is defined somewhere in the input.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::finding::{Code, Fault};
use super::images;
use super::parameters::placeholders;
use crate::api::keys;
use crate::observed::SHARED_NAMESPACE;
use crate::text;
use crate::yaml::{Field, items};

/// The streams in the input, by namespace and name, with the tags that have a source.
#[derive(Default)]
pub struct Streams(HashMap<(Key, Key), HashSet<Key>>);

/// A name with a parameter in it may turn out to equal any other. So that no search has to go
/// through all names, each is filed under two keys and looked up under up to two.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Exact(String),
    /// Names that have a parameter.
    Unknown,
    /// Every name.
    Any,
    /// The namespace of an object that names none.
    Unset,
}

impl Key {
    fn to_file(name: &str) -> [Key; 2] {
        if has_parameter(name) {
            return [Key::Unknown, Key::Any];
        }
        [Key::Exact(name.to_owned()), Key::Any]
    }

    fn to_look_up(name: &str) -> Vec<Key> {
        if has_parameter(name) {
            return vec![Key::Any];
        }
        vec![Key::Exact(name.to_owned()), Key::Unknown]
    }
}

/// A tag that a trigger follows.
pub struct Wanted {
    pub field: Field,
    namespace: Option<String>,
    stream: String,
    tag: String,
}

/// It is cut short, because each of a config's triggers keeps a copy. No valid one is that long.
fn namespace(holder: &Value) -> Option<String> {
    let name = holder["namespace"]
        .as_str()
        .filter(|name| !name.is_empty())?;
    Some(name[..name.floor_char_boundary(text::QUOTE)].to_owned())
}

impl Streams {
    /// Takes the object as written.
    pub fn add(&mut self, stream: &Value) {
        let Some(name) = stream["metadata"]["name"].as_str() else {
            return;
        };
        let namespaces = match namespace(&stream["metadata"]) {
            Some(namespace) => Key::to_file(&namespace),
            None => [Key::Unset, Key::Any],
        };
        let tags = sourced_tags(&stream["spec"]);
        for namespace in namespaces {
            for name in Key::to_file(name) {
                let filed = self.0.entry((namespace.clone(), name)).or_default();
                filed.extend(tags.iter().cloned());
            }
        }
    }
}

fn sourced_tags(spec: &Value) -> Vec<Key> {
    let repository = spec["dockerImageRepository"].as_str().unwrap_or_default();
    if !repository.is_empty() || spec["tags"].is_string() {
        return vec![Key::Unknown, Key::Any];
    }
    let tags = spec["tags"].as_array().into_iter().flatten();
    let names = tags
        .filter(|tag| !tag["from"].is_null())
        .filter_map(|tag| tag["name"].as_str());
    names.flat_map(Key::to_file).collect()
}

pub fn check(stored: &Value, faults: &mut Vec<Fault>) {
    let spec = &stored["spec"];
    faults.extend(images::check(
        &spec["dockerImageRepository"],
        Field::of("spec.dockerImageRepository"),
    ));
    for (at, tag) in items(&spec["tags"], Field::of("spec.tags")) {
        faults.extend(images::check(&tag["from"]["name"], at.keys("from.name")));
        // In a backup of rolloutd's own, the annotation has the image.
        let is_backup = stored["metadata"]["annotations"]
            .get(keys::IMPORTED)
            .is_some();
        if tag["from"]["kind"] == "ImageStreamImage" && !is_backup {
            let message = "names an image in a stream's history, which stays on the old cluster";
            let advice =
                "Copy the image to a registry of your own, and name it there as a DockerImage.";
            faults.push(Fault::error(Code::NeedsOpenshift, at.key("from"), message).advise(advice));
        }
    }
}

impl Wanted {
    pub fn of(from: &Value, config: &Value, field: Field) -> Option<Wanted> {
        let name = from["name"].as_str().filter(|name| !name.is_empty())?;
        let (stream, tag) = match name.split_once(':') {
            Some(both) => both,
            // The parameter may hold the tag as well.
            None if has_parameter(name) => (name, name),
            None => (name, "latest"),
        };
        let namespace = namespace(from).or_else(|| namespace(&config["metadata"]));
        Some(Wanted {
            field,
            namespace,
            stream: stream.to_owned(),
            tag: tag.to_owned(),
        })
    }

    /// Reports the tag if none of `streams` gives it a source.
    pub fn check_against(&self, streams: &Streams) -> Option<Fault> {
        let Wanted { stream, tag, .. } = self;
        let mut candidates = vec![];
        for namespace in self.possible_namespaces() {
            for name in Key::to_look_up(stream) {
                candidates.extend(streams.0.get(&(namespace.clone(), name)));
            }
        }
        let is_sourced = |key| candidates.iter().any(|tags| tags.contains(key));
        if Key::to_look_up(tag).iter().any(is_sourced) {
            return None;
        }
        let message = if !candidates.is_empty() {
            format!("follows the tag {tag}, for which the ImageStream {stream} names no source")
        } else if let Some(namespace) = &self.namespace {
            format!("follows the ImageStream {namespace}/{stream}, which is not in the input")
        } else {
            format!("follows the ImageStream {stream}, which is not in the input")
        };
        let mut arguments = if stream == tag && has_parameter(tag) {
            stream.clone()
        } else {
            format!("{stream}:{tag}")
        };
        if let Some(namespace) = &self.namespace {
            arguments += &format!(" -n {namespace}");
        }
        let advice = format!(
            "Run `rolloutd tag IMAGE {arguments}`, \
             or have the daemon look it up with --integrated-registry HOST."
        );
        Some(Fault::warning(Code::MissingStream, self.field.clone(), message).advise(advice))
    }

    /// An object that names no namespace may be applied to any, except the one that holds the
    /// streams which OpenShift ships.
    fn possible_namespaces(&self) -> Vec<Key> {
        let Some(namespace) = &self.namespace else {
            return vec![Key::Any];
        };
        let mut keys = Key::to_look_up(namespace);
        if namespace != SHARED_NAMESPACE {
            keys.push(Key::Unset);
        }
        keys
    }
}

fn has_parameter(name: &str) -> bool {
    placeholders(name).next().is_some()
}
