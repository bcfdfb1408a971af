//! The view of a DeploymentConfig, and what the core sees of it.

use super::{Identity, Independence, Reported, Revision, Workload, WorkloadKind, WorkloadSpec};
use crate::api::{
    self, ConditionKind, Labels, PackedLabels, Spec, Status, StreamName, Time, Undo, keys,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub id: Identity,
    pub generation: i64,
    pub created: Time,
    pub deleting: bool,
    pub labels: PackedLabels,
    pub annotations: PackedLabels,
    /// `Err` names the field that cannot be read.
    pub spec: Result<Spec, String>,
    /// Whether it was rolloutd, and not a user, that wrote `spec.selector`.
    pub has_default_selector: bool,
    /// Whether it was a HorizontalPodAutoscaler that last wrote `spec.replicas`.
    pub is_autoscaled: bool,
    pub independence: Independence,
    /// The field manager that last wrote the template.
    pub tool: Option<Box<str>>,
    pub status: Status,
}

impl From<Spec> for WorkloadSpec {
    fn from(spec: Spec) -> WorkloadSpec {
        WorkloadSpec {
            replicas: spec.replicas,
            min_ready_seconds: spec.min_ready_seconds,
            paused: spec.paused,
            test: spec.test,
            strategy: spec.strategy,
            template: spec.template,
        }
    }
}

impl Config {
    /// `spec` is the config's own, which the caller has found to be readable.
    pub fn workload(&self, spec: &Spec) -> Workload<'_> {
        let status = &self.status;
        let available = status.condition(ConditionKind::Available);
        Workload {
            kind: WorkloadKind::Config,
            pod_labels: vec![(keys::CONFIG_LABEL, &self.id.name)],
            id: &self.id,
            spec: spec.clone().into(),
            policy: self.policy(),
            independence: self.independence,
            after: self.after(),
            no_deployer: self.annotations.contains_key(keys::NO_DEPLOYER),
            is_autoscaled: self.is_autoscaled,
            reported: Reported {
                state: status.state,
                state_since: status.state_since,
                message: &status.message,
                fault: &status.fault,
                latest: (status.latest_version, status.phase),
                is_available: status.is_true(ConditionKind::Available),
                availability_since: available.and_then(|it| it.last_transition_time),
                has_all_revisions: status.condition(ConditionKind::Progressing).is_some()
                    && !status.awaits_restore(),
                awaits_turn: status.awaits_turn(),
                why_no_retry: status.why_no_retry(),
                policy_fault: status.policy_fault(),
                policy_wait: status.policy.as_ref().and_then(|it| it.waiting),
            },
        }
    }

    /// The streams that its triggers take images from.
    pub fn sources(&self) -> Vec<StreamName> {
        let triggers = self.spec.iter().flat_map(Spec::image_triggers);
        let tags = triggers.filter_map(|trigger| trigger.from.tag(&self.id.namespace).ok());
        tags.map(|tag| tag.stream).collect()
    }

    /// The name of its RolloutPolicy. An empty annotation is none, as a chart's template may leave.
    pub fn policy(&self) -> Option<&str> {
        let name = self.annotations.get(keys::POLICY)?.trim();
        Some(name).filter(|name| !name.is_empty())
    }

    pub fn after(&self) -> Option<&str> {
        self.annotations
            .get(keys::AFTER)
            .filter(|it| !it.trim().is_empty())
    }

    /// Whether a container's image comes from a trigger, or is kept from one that has been removed.
    pub fn gets_image(&self, container: &str) -> bool {
        let has_trigger = |spec: &Spec| spec.trigger_of(container).is_some();
        let mut entries = self.status.images.iter();
        self.spec.as_ref().is_ok_and(has_trigger)
            || entries.any(|entry| entry.container == container && entry.image.is_some())
    }

    /// For each container whose automatic trigger an undo has turned off, the image that its tag
    /// pointed to at that time.
    pub fn undone_images(&self) -> Labels {
        let json = self.annotations.get(keys::UNDONE_IMAGES);
        json.and_then(|json| api::parse(json).ok())
            .unwrap_or_default()
    }

    /// What the undo of this revision asks for. Format version 1 does not record that.
    pub fn undo_of(&self, revision: &Revision) -> Option<Undo> {
        let undo: Undo = api::parse(self.annotations.get(keys::UNDO)?).ok()?;
        (undo.of == revision.id.uid.0).then_some(undo)
    }

    /// Whether an undo has asked for a new revision to replace this one.
    pub fn has_undone(&self, revision: &Revision) -> bool {
        self.annotations.get(keys::UNDONE) == Some(revision.id.uid.0.as_str())
    }
}
