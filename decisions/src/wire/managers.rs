//! Reads from `metadata.managedFields` who has written a selector, a template or `replicas`.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::api::Time;
use crate::api::names::FIELD_MANAGER;

/// The programs in which the HorizontalPodAutoscaler runs: in Kubernetes, k3s, MicroK8s and GKE.
const AUTOSCALERS: [&str; 4] = [
    "kube-controller-manager",
    "k3s",
    "kubelite",
    "vpa-recommender",
];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Manager {
    manager: String,
    time: Option<Time>,
    #[serde(rename = "fieldsV1")]
    fields: Option<Fields>,
}

#[derive(Clone, Debug, Deserialize)]
struct Fields {
    #[serde(rename = "f:spec")]
    spec: Option<SpecFields>,
    #[serde(rename = "f:metadata")]
    metadata: Option<MetadataFields>,
}

#[derive(Clone, Debug, Deserialize)]
struct MetadataFields {
    #[serde(rename = "f:labels")]
    labels: Option<LabelFields>,
}

#[derive(Clone, Debug, Deserialize)]
struct LabelFields {
    #[serde(rename = "f:rolloutd.dev/traffic-of")]
    traffic_of: Option<IgnoredAny>,
}

#[derive(Clone, Debug, Deserialize)]
struct SpecFields {
    #[serde(rename = "f:selector")]
    selector: Option<IgnoredAny>,
    #[serde(rename = "f:replicas")]
    replicas: Option<IgnoredAny>,
    #[serde(rename = "f:template")]
    template: Option<TemplateFields>,
}

#[derive(Clone, Debug, Deserialize)]
struct TemplateFields {
    #[serde(rename = "f:spec")]
    spec: Option<IgnoredAny>,
}

impl Manager {
    fn has_selector(&self) -> bool {
        let spec = self.fields.as_ref().and_then(|fields| fields.spec.as_ref());
        spec.is_some_and(|spec| spec.selector.is_some())
    }

    fn has_replicas(&self) -> bool {
        let spec = self.fields.as_ref().and_then(|fields| fields.spec.as_ref());
        spec.is_some_and(|spec| spec.replicas.is_some())
    }

    fn has_our_label(&self) -> bool {
        let metadata = self.fields.as_ref().and_then(|it| it.metadata.as_ref());
        let labels = metadata.and_then(|it| it.labels.as_ref());
        labels.is_some_and(|it| it.traffic_of.is_some())
    }
}

/// The one that has last written any of the template.
pub fn of_template(managers: &[Manager]) -> Option<String> {
    let has_template = |it: &&Manager| {
        let spec = it.fields.as_ref().and_then(|fields| fields.spec.as_ref());
        let template = spec.and_then(|spec| spec.template.as_ref());
        // rolloutd's annotation for a restart must not take the credit for a change that waits.
        template.is_some_and(|template| template.spec.is_some() || it.manager != FIELD_MANAGER)
    };
    let last = managers
        .iter()
        .filter(has_template)
        .max_by_key(|it| it.time)?;
    Some(crate::text::quote(&last.manager))
}

pub fn is_autoscaled(managers: &[Manager]) -> bool {
    let mut writers = managers.iter().filter(|it| it.has_replicas());
    writers.any(|it| AUTOSCALERS.contains(&it.manager.as_str()))
}

/// Whoever has written rolloutd's label as well has restored the Service from a backup.
pub fn has_user_written_selector(managers: &[Manager]) -> bool {
    let mut writers = managers.iter().filter(|it| it.has_selector());
    writers.any(|it| it.manager != FIELD_MANAGER && !it.has_our_label())
}

/// Whether rolloutd has written the selector, and nobody else has written any of it.
pub fn is_selector_ours(managers: &[Manager]) -> bool {
    let mut writers = managers
        .iter()
        .filter(|manager| manager.has_selector())
        .peekable();
    writers.peek().is_some() && writers.all(|writer| writer.manager == FIELD_MANAGER)
}

/// The API server does not let the only entry be removed.
pub fn our_entry_with_selector(managers: &[Manager]) -> Option<u8> {
    let is_ours = |it: &Manager| it.manager == FIELD_MANAGER && it.has_selector();
    let index = managers
        .iter()
        .position(is_ours)
        .filter(|_| managers.len() > 1)?;
    index.try_into().ok()
}
