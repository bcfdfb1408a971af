//! A policy's `track`, and the places in a pod that refer to a ConfigMap or a Secret.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Template, Tracked, is_default, names};

/// Each costs a read, and room in the revision's annotations.
pub const MAX_TRACKED: usize = 25;
const ALL: &str = "*";

/// The ConfigMaps and Secrets whose changes start a rollout. A name that a workload's template does
/// not refer to is ignored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Track {
    /// Their names, or "*" for all. Each revision of a DeploymentConfig uses an immutable copy, so
    /// a failed change is rolled back.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(
        length(max = 100),
        inner(length(max = 253), regex(pattern = r"^(\*|[-.a-z0-9]+)$"))
    )]
    pub config_maps: Vec<String>,
    /// Their names, or "*" for all. A Secret is never copied.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(
        length(max = 100),
        inner(length(max = 253), regex(pattern = r"^(\*|[-.a-z0-9]+)$"))
    )]
    pub secrets: Vec<String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString,
)]
pub enum ContentKind {
    ConfigMap,
    Secret,
}

/// One ConfigMap or Secret that a template refers to.
#[derive(Clone, Debug, PartialEq)]
pub struct ContentReference {
    pub kind: ContentKind,
    pub name: String,
    /// Whether every reference to it is optional.
    pub is_optional: bool,
}

impl Track {
    pub fn names(&self, kind: ContentKind) -> &[String] {
        match kind {
            ContentKind::ConfigMap => &self.config_maps,
            ContentKind::Secret => &self.secrets,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.config_maps.is_empty() && self.secrets.is_empty()
    }

    fn covers(&self, kind: ContentKind, name: &str) -> bool {
        self.names(kind).iter().any(|it| it == ALL || it == name)
    }

    /// What it tracks of the objects that a revision has recorded.
    pub fn references_of(&self, record: &Tracked) -> Vec<ContentReference> {
        let config_maps = record.config_maps.keys();
        let secrets = record.secrets.keys().map(|it| (ContentKind::Secret, it));
        config_maps
            .map(|it| (ContentKind::ConfigMap, it))
            .chain(secrets)
            .filter(|(kind, name)| self.covers(*kind, name))
            .take(MAX_TRACKED)
            .map(|(kind, name)| ContentReference {
                kind,
                name: name.clone(),
                is_optional: false,
            })
            .collect()
    }

    /// What it tracks of this template, in order.
    pub fn references_in(&self, template: &Template) -> Vec<ContentReference> {
        let mut found = BTreeMap::new();
        let mut template = template.to_value();
        for_each_reference(&mut template["spec"], |kind, name, is_optional| {
            // A name that no object can have is left for the API server to refuse.
            if self.covers(kind, name) && names::is_dns(name) {
                *found.entry((kind, name.clone())).or_insert(true) &= is_optional;
            }
        });
        let reference = |((kind, name), is_optional)| ContentReference {
            kind,
            name,
            is_optional,
        };
        found.into_iter().map(reference).collect()
    }
}

/// The paths from a container to a reference. `*` stands for each item of a list.
const IN_CONTAINER: [(ContentKind, &[&str]); 4] = [
    (
        ContentKind::ConfigMap,
        &["env", "*", "valueFrom", "configMapKeyRef"],
    ),
    (ContentKind::ConfigMap, &["envFrom", "*", "configMapRef"]),
    (
        ContentKind::Secret,
        &["env", "*", "valueFrom", "secretKeyRef"],
    ),
    (ContentKind::Secret, &["envFrom", "*", "secretRef"]),
];
/// The same from a volume, with the field that holds the name.
const IN_VOLUME: [(ContentKind, &[&str], &str); 4] = [
    (ContentKind::ConfigMap, &["configMap"], "name"),
    (
        ContentKind::ConfigMap,
        &["projected", "sources", "*", "configMap"],
        "name",
    ),
    (ContentKind::Secret, &["secret"], "secretName"),
    (
        ContentKind::Secret,
        &["projected", "sources", "*", "secret"],
        "name",
    ),
];

/// Calls `visit` with the kind and the name of each reference in a pod's spec, and with whether it
/// is optional.
pub fn for_each_reference(pod: &mut Value, mut visit: impl FnMut(ContentKind, &mut String, bool)) {
    let mut search = |list: &str, kind, path: &[&str], field: &str| {
        for reference in values_at(pod, &[&[list, "*"], path].concat()) {
            let is_optional = reference["optional"] == true;
            if let Some(Value::String(name)) = reference.get_mut(field) {
                visit(kind, name, is_optional);
            }
        }
    };
    for (kind, path) in IN_CONTAINER {
        search("initContainers", kind, path, "name");
        search("containers", kind, path, "name");
    }
    for (kind, path, field) in IN_VOLUME {
        search("volumes", kind, path, field);
    }
}

fn values_at<'a>(value: &'a mut Value, path: &[&str]) -> Vec<&'a mut Value> {
    let Some((first, rest)) = path.split_first() else {
        return vec![value];
    };
    let inner: Vec<_> = match value {
        Value::Array(items) if *first == "*" => items.iter_mut().collect(),
        Value::Object(fields) => fields.get_mut(*first).into_iter().collect(),
        _ => vec![],
    };
    inner
        .into_iter()
        .flat_map(|it| values_at(it, rest))
        .collect()
}
