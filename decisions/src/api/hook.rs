//! Lifecycle hooks. Doc comments on these types are what `kubectl explain` prints.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::{Object, PackedList, Reference, Words, is_default, names, null_as_default};

/// Stands in for `command` beside `steps`, because `oc describe` crashes on a hook without one.
pub const STEPS_PLACEHOLDER: &str = "(steps)";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    /// If the hook fails: Abort fails the rollout, Retry runs the hook again, and Ignore goes on.
    pub failure_policy: FailurePolicy,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exec_new_pod: Option<ExecNewPod>,
    /// Points image stream tags at the images of this revision.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 100))]
    pub tag_images: Vec<TagImage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::EnumString)]
#[serde(try_from = "String")]
#[strum(ascii_case_insensitive)]
pub enum FailurePolicy {
    Abort,
    Retry,
    Ignore,
}

impl TryFrom<String> for FailurePolicy {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map_err(|_| "expected Abort, Retry or Ignore")
    }
}

impl JsonSchema for FailurePolicy {
    fn schema_name() -> Cow<'static, str> {
        "FailurePolicy".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "pattern": "^(?i)(Abort|Retry|Ignore)$"})
    }
}

/// Runs a command in a new pod that is modelled on one of the template's containers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecNewPod {
    /// The command and its arguments. Give either this or steps. Beside steps it is stored as
    /// ["(steps)"], because `oc describe` crashes on a hook without a command.
    #[serde(default = "placeholder", deserialize_with = "null_as_default")]
    #[schemars(length(min = 1, max = 1000))]
    pub command: Words,
    /// Merged into the container's environment, in order. These values win.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 1000))]
    pub env: PackedList<EnvVar>,
    /// The container to model the hook on. Defaults to a sole container.
    #[serde(default, skip_serializing_if = "is_default")]
    pub container_name: String,
    /// The template's volumes to mount.
    #[serde(default, skip_serializing_if = "is_default")]
    pub volumes: Words,
    /// Native sidecars of the template to run beside the hook, such as a database's proxy. They are
    /// init containers with restartPolicy: Always.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 50))]
    pub sidecars: Words,
    /// Commands that run in order in one pod, and stop at the first failure.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(min = 1, max = 50))]
    pub steps: PackedList<HookStep>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub indexed: Option<Indexed>,
}

fn placeholder() -> Words {
    vec![STEPS_PLACEHOLDER.to_owned()].into()
}

impl ExecNewPod {
    /// The hook's containers, by name and in order. A plain command is a single step.
    pub fn containers(&self) -> Vec<(String, HookStep)> {
        if self.steps.is_empty() {
            let step = HookStep {
                name: None,
                image: None,
                command: self.command.clone(),
                env: vec![],
            };
            return vec![(names::HOOK_CONTAINER.to_owned(), step)];
        }
        let mut containers = Vec::new();
        for (index, step) in self.steps.unpack().into_iter().enumerate() {
            let name = match &step.name {
                Some(name) => format!("{}{name}", names::STEP_PREFIX),
                None => format!("{}unnamed-{index}", names::STEP_PREFIX),
            };
            containers.push((name, step));
        }
        containers
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct HookStep {
    /// Its container is step-NAME, or step-unnamed-INDEX without a name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 58), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub name: Option<String>,
    /// Defaults to the container's image.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub image: Option<String>,
    /// The command and its arguments.
    #[schemars(length(min = 1, max = 1000))]
    pub command: Words,
    /// Merged into the hook's environment, in order. These values win.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 1000))]
    pub env: Vec<EnvVar>,
}

/// Runs the hook once per index, as an Indexed Job. Each pod finds its index in
/// JOB_COMPLETION_INDEX.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Indexed {
    /// The number of indexes.
    #[schemars(range(min = 1, max = 100_000))]
    pub completions: u32,
    /// How many indexes run at once. Defaults to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 10_000))]
    pub parallelism: Option<u32>,
    /// How often a failed index is run again. Defaults to 0, or to no limit under Retry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backoff_limit_per_index: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TagImage {
    /// The container whose image is tagged. Defaults to a sole container.
    #[serde(default, skip_serializing_if = "is_default")]
    pub container_name: String,
    pub to: Reference,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EnvVar {
    /// The variable's name.
    pub name: String,
    /// Its value, in which $(NAME) stands for an earlier variable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// Where its value comes from, as in a container.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_from: Option<Object>,
}
