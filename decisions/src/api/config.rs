//! The DeploymentConfig. Doc comments on its types are what `kubectl explain` prints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Labels, PackedLabels, Reference, Status, Strategy, Template, Words, is_default, null_as_default,
};

/// The copy of a config that a revision keeps in an annotation, as it was when the revision was
/// made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FrozenConfig {
    /// Either `apps.openshift.io/v1` or, on revisions from OpenShift 3, `v1`.
    #[serde(default)]
    pub api_version: String,
    #[serde(default)]
    pub kind: String,
    #[serde(default)]
    pub metadata: FrozenMetadata,
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FrozenMetadata {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub generation: i64,
    #[serde(
        skip_serializing_if = "is_default",
        deserialize_with = "null_as_default"
    )]
    pub labels: Labels,
    #[serde(
        skip_serializing_if = "is_default",
        deserialize_with = "null_as_default"
    )]
    pub annotations: Labels,
}

/// The pods to run, and how and when to replace them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The number of pods to run.
    #[serde(default = "default_replicas")]
    pub replicas: u32,
    /// How long a new pod must be ready before it counts as available.
    #[serde(default)]
    pub min_ready_seconds: u32,
    /// Holds new revisions back, and holds a running rollout where it is.
    #[serde(default)]
    pub paused: bool,
    /// Runs pods only during a rollout, and scales to zero after it.
    #[serde(default)]
    pub test: bool,
    /// How many old revisions to keep.
    #[serde(default = "default_history_limit")]
    pub revision_history_limit: u32,
    /// Labels that the pods carry. Defaults to the template's labels.
    #[serde(
        default,
        skip_serializing_if = "is_default",
        deserialize_with = "null_as_default"
    )]
    #[schemars(with = "Labels")]
    pub selector: PackedLabels,
    #[serde(default)]
    pub strategy: Strategy,
    /// What starts a rollout. With an empty list, only a manual rollout does.
    #[serde(default = "config_change", deserialize_with = "null_as_config_change")]
    #[schemars(length(max = 100))]
    pub triggers: Vec<Trigger>,
    /// The pod template, as in a Deployment.
    pub template: Template,
}

impl Spec {
    pub fn image_triggers(&self) -> impl Iterator<Item = &ImageChangeParams> {
        self.triggers
            .iter()
            .filter(|trigger| trigger.kind == TriggerKind::ImageChange)
            .filter_map(|trigger| trigger.image_change_params.as_ref())
    }

    /// Of two image triggers on one container, the later one counts. Otherwise they would take turns
    /// to start rollouts for ever.
    pub fn trigger_of(&self, container: &str) -> Option<&ImageChangeParams> {
        let names_it = |trigger: &&ImageChangeParams| trigger.container_names.contains(container);
        self.image_triggers().filter(names_it).last()
    }

    pub fn has_trigger(&self, kind: TriggerKind) -> bool {
        self.triggers.iter().any(|trigger| trigger.kind == kind)
    }
}

/// As for a Deployment. With OpenShift's 0, a manifest that leaves the field to an autoscaler would
/// never get a pod, because an autoscaler does not scale up from 0.
fn default_replicas() -> u32 {
    1
}

fn default_history_limit() -> u32 {
    10
}

fn null_as_config_change<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<Trigger>, D::Error> {
    Option::deserialize(deserializer).map(|triggers| triggers.unwrap_or_else(config_change))
}

/// The default triggers.
pub fn config_change() -> Vec<Trigger> {
    vec![Trigger {
        kind: TriggerKind::ConfigChange,
        image_change_params: None,
    }]
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Trigger {
    /// ConfigChange fires when the template changes, ImageChange when an image stream tag moves.
    #[serde(rename = "type")]
    pub kind: TriggerKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_change_params: Option<ImageChangeParams>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum TriggerKind {
    ConfigChange,
    ImageChange,
}

/// The tag that an ImageChange trigger follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImageChangeParams {
    /// Whether a move of the tag starts a rollout by itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub automatic: bool,
    /// The containers that take the image.
    #[serde(default, skip_serializing_if = "is_default")]
    pub container_names: Words,
    // It may be absent from the params that a ConfigChange trigger has left over, which mean nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from: Reference,
    /// An image in the template that came from this trigger, and so is no placeholder. OpenShift
    /// and an undo set it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_triggered_image: String,
}
