//! Checks that each tag which a trigger follows is defined somewhere in the input.

use serde_json::Value;

use super::finding::{Code, Fault};
use super::images;
use super::parameters::placeholders;
use crate::plan::SHARED_NAMESPACE;
use crate::yaml::{Field, items};

pub struct Stream {
    namespace: Option<String>,
    name: String,
    /// The tags that have a source, or `None` if any tag may have one.
    tags: Option<Vec<String>>,
}

/// A tag that a trigger follows.
pub struct Wanted {
    pub field: Field,
    namespace: Option<String>,
    stream: String,
    tag: String,
}

fn namespace(holder: &Value) -> Option<String> {
    holder["namespace"]
        .as_str()
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
}

impl Stream {
    fn may_have(&self, tag: &str) -> bool {
        match &self.tags {
            Some(tags) => tags.iter().any(|known| may_equal(known, tag)),
            None => true,
        }
    }

    /// Takes the object as written. A name with a parameter in it is kept, and matches any other.
    pub fn of(stream: &Value) -> Option<Stream> {
        let spec = &stream["spec"];
        let has_repository = spec["dockerImageRepository"]
            .as_str()
            .is_some_and(|name| !name.is_empty());
        let sourced = spec["tags"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|tag| !tag["from"].is_null());
        let tags = sourced
            .filter_map(|tag| Some(tag["name"].as_str()?.to_owned()))
            .collect();
        Some(Stream {
            namespace: namespace(&stream["metadata"]),
            name: stream["metadata"]["name"].as_str()?.to_owned(),
            tags: (!has_repository && !spec["tags"].is_string()).then_some(tags),
        })
    }
}

pub fn check(stored: &Value, faults: &mut Vec<Fault>) {
    let spec = &stored["spec"];
    faults.extend(images::check(
        &spec["dockerImageRepository"],
        Field::of("spec.dockerImageRepository"),
    ));
    for (at, tag) in items(&spec["tags"], Field::of("spec.tags")) {
        faults.extend(images::check(&tag["from"]["name"], at.keys("from.name")));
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
    pub fn check_against(&self, streams: &[Stream]) -> Option<Fault> {
        let Wanted { stream, tag, .. } = self;
        let candidates: Vec<_> = streams
            .iter()
            .filter(|known| may_equal(&known.name, stream) && self.may_be_in(known))
            .collect();
        if candidates.iter().any(|candidate| candidate.may_have(tag)) {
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
    fn may_be_in(&self, stream: &Stream) -> bool {
        match (&self.namespace, &stream.namespace) {
            (Some(wanted), Some(actual)) => may_equal(wanted, actual),
            (Some(wanted), None) => wanted != SHARED_NAMESPACE,
            (None, _) => true,
        }
    }
}

fn has_parameter(name: &str) -> bool {
    placeholders(name).next().is_some()
}

fn may_equal(left: &str, right: &str) -> bool {
    left == right || has_parameter(left) || has_parameter(right)
}
