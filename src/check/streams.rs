//! Whether the input has what its triggers follow.

use serde_json::Value;

use super::field::{Field, items};
use super::finding::{Code, Fault};
use super::images;
use super::parameters::placeholders;

/// The namespace of the streams that OpenShift ships, which no application's own stream is put in.
const SHARED_NAMESPACE: &str = "openshift";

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
    /// From the object as written, since a name with a parameter in it is as good as any here.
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
            None if is_open(name) => (name, name),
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

    pub fn lack(&self, streams: &[Stream]) -> Option<Fault> {
        let Wanted { stream, tag, .. } = self;
        let mut named = streams
            .iter()
            .filter(|it| may_equal(&it.name, stream) && self.may_be_in(it))
            .peekable();
        let message = match (named.peek(), &self.namespace) {
            (None, None) => format!("follows the ImageStream {stream}, which is not in the input"),
            (None, Some(namespace)) => {
                format!("follows the ImageStream {namespace}/{stream}, which is not in the input")
            }
            (Some(_), _) => {
                format!("follows the tag {tag}, for which the ImageStream {stream} names no source")
            }
        };
        if named.any(|it| {
            it.tags
                .as_ref()
                .is_none_or(|tags| tags.iter().any(|known| may_equal(known, tag)))
        }) {
            return None;
        }
        let target = if stream == tag && is_open(tag) {
            stream.clone()
        } else {
            format!("{stream}:{tag}")
        };
        let place = self
            .namespace
            .as_ref()
            .map(|namespace| format!(" -n {namespace}"))
            .unwrap_or_default();
        Some(Fault::warning(Code::MissingStream, self.field.clone(), message).advise(format!(
            "Run `rolloutd tag IMAGE {target}{place}`, or have the daemon look it up with --integrated-registry HOST."
        )))
    }

    /// An object that names no namespace may be applied to any.
    fn may_be_in(&self, stream: &Stream) -> bool {
        match (&self.namespace, &stream.namespace) {
            (Some(wanted), Some(actual)) => may_equal(wanted, actual),
            (Some(wanted), None) => wanted != SHARED_NAMESPACE,
            (None, _) => true,
        }
    }
}

fn is_open(name: &str) -> bool {
    placeholders(name).next().is_some()
}

fn may_equal(left: &str, right: &str) -> bool {
    left == right || is_open(left) || is_open(right)
}
