//! The pod template, kept as JSON so that fields newer than this program survive.

use std::borrow::Cow;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use super::{IntOrString, Labels, Object, PackedLabels, canonical, keys};

const MAX_CONTAINERS: usize = 200;
/// The annotations of a template that only make its pods start again: kubectl's and Reloader's.
const RESTART_ANNOTATIONS: [&str; 3] = [
    keys::RESTARTED_AT,
    keys::CONTENT_CHANGED_AT,
    "reloader.stakater.com/last-reloaded-from",
];

/// A hash of a template or a strategy, in a form that ignores how it is spelled. The hash function
/// may change between releases, so it is stored only where it can be worked out anew.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint(u64);

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl Fingerprint {
    pub fn of(value: &Value) -> Fingerprint {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Fingerprint(hasher.finish())
    }
}

/// Identifies the template of a Deployment or a ReplicaSet. Two are equal just if Kubernetes takes
/// their templates for the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TemplatePrints {
    /// Of everything but the annotations that restart pods.
    pub release: Fingerprint,
    /// Of those annotations.
    pub restart: Fingerprint,
}

impl TemplatePrints {
    pub fn of(mut template: Value) -> TemplatePrints {
        take_entry(&mut template, "/metadata/labels", keys::POD_TEMPLATE_HASH);
        let restart =
            RESTART_ANNOTATIONS.map(|key| take_entry(&mut template, "/metadata/annotations", key));
        canonical::as_kubernetes_compares("", &mut template);
        TemplatePrints {
            release: Fingerprint::of(&template),
            restart: Fingerprint::of(&serde_json::json!(restart)),
        }
    }
}

fn take_entry(template: &mut Value, map: &str, key: &str) -> Option<Value> {
    template.pointer_mut(map)?.as_object_mut()?.remove(key)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    /// Kept as text, which takes a tenth of the memory of a parsed tree. It is parsed only to
    /// render an object.
    json: Box<str>,
    pub fingerprint: Fingerprint,
    /// An `Err` names the field that has the wrong type.
    pub outline: Result<Outline, String>,
}

/// The few fields of a template that decisions depend on.
#[derive(Clone, Debug, PartialEq)]
pub struct Outline {
    pub labels: PackedLabels,
    pub containers: Vec<Container>,
    pub init_containers: Vec<Container>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Container {
    pub name: String,
    #[serde(default, deserialize_with = "super::null_as_default")]
    pub image: String,
    /// An init container with this policy is a native sidecar.
    #[serde(default, rename = "restartPolicy", deserialize_with = "is_always")]
    pub always_restarts: bool,
}

/// A value of the wrong type is left for the API server to name.
fn is_always<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Ok(Value::deserialize(deserializer)? == "Always")
}

impl Outline {
    pub fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.init_containers.iter().chain(&self.containers)
    }

    pub fn image_of(&self, name: &str) -> Option<&str> {
        let container = self
            .all_containers()
            .find(|container| container.name == name)?;
        Some(&container.image)
    }

    pub fn sole_container(&self) -> Option<&str> {
        match self.containers.as_slice() {
            [sole] => Some(&sole.name),
            _ => None,
        }
    }

    fn of(json: &str) -> Result<Outline, String> {
        #[derive(Deserialize)]
        struct PodTemplate {
            metadata: Option<Metadata>,
            spec: PodSpec,
        }

        #[derive(Deserialize)]
        struct Metadata {
            labels: Option<PackedLabels>,
        }

        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct PodSpec {
            containers: Vec<Container>,
            init_containers: Option<Vec<Container>>,
        }
        let template: PodTemplate = super::parse(json)?;
        let outline = Outline {
            labels: template
                .metadata
                .and_then(|metadata| metadata.labels)
                .unwrap_or_default(),
            containers: template.spec.containers,
            init_containers: template.spec.init_containers.unwrap_or_default(),
        };
        let count = outline.all_containers().count();
        if count > MAX_CONTAINERS {
            return Err(format!(
                "it has {count} containers, and the limit is {MAX_CONTAINERS}"
            ));
        }
        Ok(outline)
    }
}

impl Template {
    /// Stands in for a template that is not parsed. It is equal to no revision's.
    pub fn unread(why: String) -> Template {
        Template {
            json: "{}".into(),
            fingerprint: Fingerprint::of(&Value::Null),
            outline: Err(why),
        }
    }

    /// The template of a Deployment or of one of its ReplicaSets, without the label of the latter.
    pub fn of_deployment(mut value: Value) -> (Template, TemplatePrints) {
        take_entry(&mut value, "/metadata/labels", keys::POD_TEMPLATE_HASH);
        let json = value.to_string().into_boxed_str();
        let prints = TemplatePrints::of(value);
        let template = Template {
            outline: Outline::of(&json),
            json,
            fingerprint: prints.release,
        };
        (template, prints)
    }

    /// This Deployment's template, with the annotations that restart pods as `other` has them.
    pub fn restarted_as(&self, other: &Template) -> (Template, TemplatePrints) {
        let (mut template, mut other) = (self.to_value(), other.to_value());
        for key in RESTART_ANNOTATIONS {
            take_entry(&mut template, "/metadata/annotations", key);
            if let Some(value) = take_entry(&mut other, "/metadata/annotations", key) {
                let patch = serde_json::json!({"metadata": {"annotations": {key: value}}});
                json_patch::merge(&mut template, &patch);
            }
        }
        Template::of_deployment(template)
    }

    /// The template with some images replaced. `images` maps a container's name to its new image.
    pub fn with_images(&self, images: &Labels) -> Cow<'_, Template> {
        if images.is_empty() {
            return Cow::Borrowed(self);
        }
        let mut template = self.to_value();
        for list in ["/spec/initContainers", "/spec/containers"] {
            let Some(Value::Array(containers)) = template.pointer_mut(list) else {
                continue;
            };
            for container in containers {
                if let Some(image) = container["name"].as_str().and_then(|name| images.get(name)) {
                    container["image"] = Value::from(image.as_str());
                }
            }
        }
        Cow::Owned(template.into())
    }

    /// The number of the container port with this name.
    pub fn port_named(&self, name: &str) -> Option<IntOrString> {
        let pod = &self.to_value()["spec"];
        let lists = ["containers", "initContainers"].map(|key| pod[key].as_array());
        let containers = lists.into_iter().flatten().flatten();
        let mut ports = containers.filter_map(|it| it["ports"].as_array()).flatten();
        let number = ports.find(|port| port["name"] == name)?["containerPort"].as_u64()?;
        Some(IntOrString::Number(number.try_into().ok()?))
    }

    pub fn to_value(&self) -> Value {
        // The text was printed from a value, so it parses.
        serde_json::from_str(&self.json).unwrap_or_default()
    }
}

impl From<Value> for Template {
    fn from(value: Value) -> Self {
        let json = value.to_string().into_boxed_str();
        Template {
            outline: Outline::of(&json),
            json,
            fingerprint: Fingerprint::of(&canonical::canonical(value)),
        }
    }
}

impl Serialize for Template {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_value().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Map::deserialize(deserializer).map(|fields| Value::Object(fields).into())
    }
}

impl JsonSchema for Template {
    fn schema_name() -> Cow<'static, str> {
        "Template".into()
    }

    // A pod's full schema would be too large for `kubectl apply`. Without one, lists are atomic,
    // so server-side apply stores them in the order submitted.
    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Object::json_schema(generator)
    }
}
