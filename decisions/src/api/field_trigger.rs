//! The annotation `image.openshift.io/triggers`, by which one of Kubernetes' own workloads follows
//! image stream tags.

use serde::Deserialize;

use super::{Reference, TagName};
use crate::text;

const MAX_TRIGGERS: usize = 100;

/// The kinds on which the annotation works.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::IntoStaticStr,
    strum::EnumString,
)]
pub enum FollowerKind {
    #[default]
    Deployment,
    StatefulSet,
    DaemonSet,
    CronJob,
}

impl FollowerKind {
    pub fn api_version(self) -> &'static str {
        match self {
            FollowerKind::CronJob => "batch/v1",
            _ => "apps/v1",
        }
    }

    /// The path from the object to its pod's spec.
    pub fn pod_path(self) -> &'static str {
        match self {
            FollowerKind::CronJob => "spec.jobTemplate.spec.template.spec",
            _ => "spec.template.spec",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum ContainerList {
    InitContainers,
    Containers,
}

/// One entry of the annotation.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldTrigger {
    pub tag: TagName,
    pub paused: bool,
    pub list: ContainerList,
    pub container: ContainerSelector,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ContainerSelector {
    Name(String),
    Position(usize),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    from: Reference,
    field_path: String,
    #[serde(default)]
    paused: bool,
}

impl FieldTrigger {
    /// Reads the annotation of an object in `namespace`.
    pub fn parse_all(
        annotation: &str,
        kind: FollowerKind,
        namespace: &str,
    ) -> Result<Vec<FieldTrigger>, String> {
        let all: Vec<Written> = super::parse(annotation)
            .map_err(|why| format!("is not a JSON list of triggers: {why}"))?;
        if all.len() > MAX_TRIGGERS {
            let count = all.len();
            return Err(format!(
                "has {count} triggers, and the limit is {MAX_TRIGGERS}"
            ));
        }
        let parse = |written: Written| {
            let tag = written.from.tag(namespace);
            let tag = tag.map_err(|why| format!("names a tag that cannot be followed: {why}"))?;
            let Some((list, container)) = parse_path(&written.field_path, kind) else {
                return Err(format!(
                    "has the fieldPath {}, which must have the form \
                     {}.containers[?(@.name==\"NAME\")].image",
                    text::quote(&written.field_path),
                    kind.pod_path()
                ));
            };
            Ok(FieldTrigger {
                tag,
                paused: written.paused,
                list,
                container,
            })
        };
        all.into_iter().map(parse).collect()
    }

    /// Why a container cannot have a second trigger. The two would take turns at it for ever.
    pub fn twice(container: &str) -> String {
        format!("has two triggers for the container {container:?}")
    }

    /// The position of the trigger's container, given the names in the trigger's list.
    pub fn position_in<'a>(
        &self,
        mut names: impl Iterator<Item = &'a str>,
    ) -> Result<usize, String> {
        let list = <&str>::from(self.list);
        match &self.container {
            ContainerSelector::Name(wanted) => {
                names.position(|name| name == wanted).ok_or_else(|| {
                    let wanted = text::quote(wanted);
                    format!("names the container {wanted:?}, which is not among the pod's {list}")
                })
            }
            ContainerSelector::Position(position) => match names.nth(*position) {
                Some(_) => Ok(*position),
                None => Err(format!("names {list}[{position}], which the pod lacks")),
            },
        }
    }
}

/// The path looks like JSONPath, but OpenShift too takes only these forms.
fn parse_path(path: &str, kind: FollowerKind) -> Option<(ContainerList, ContainerSelector)> {
    let path = path.strip_prefix(kind.pod_path())?.strip_prefix('.')?;
    let (list, selector) = path.strip_suffix("].image")?.split_once('[')?;
    let container = match selector.strip_prefix("?(@.name==\"") {
        Some(name) => ContainerSelector::Name(name.strip_suffix("\")")?.to_owned()),
        None => ContainerSelector::Position(selector.parse().ok()?),
    };
    Some((list.parse().ok()?, container))
}
