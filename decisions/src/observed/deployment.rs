//! The views of a Deployment and of its ReplicaSets, and what the core sees of the Deployment.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::{
    Counts, Identity, Independence, Reported, Revision, Uid, Workload, WorkloadKind, WorkloadSpec,
};
use crate::api::DeploymentCondition::{
    Available, Degraded, Guarded, PolicyReady, ReleaseHeld, Retryable,
};
use crate::api::{
    ConditionStatus, DeploymentStatus, HoldKind, PolicyWait, RolloutRequest, SECOND, Template,
    TemplatePrints, Time, after,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Deployment {
    pub id: Identity,
    pub generation: i64,
    pub created: Time,
    pub deleting: bool,
    /// The name of its RolloutPolicy.
    pub policy: Option<String>,
    /// See [`crate::api::keys::AFTER`].
    pub after: Option<String>,
    pub independence: Independence,
    /// See [`crate::api::keys::LEFT_ALONE`].
    pub is_left_alone: bool,
    pub request: Option<RolloutRequest>,
    /// The field manager that last wrote the template.
    pub tool: Option<String>,
    pub commit: Option<String>,
    pub change_cause: Option<String>,
    pub is_from_helm: bool,
    /// See [`crate::api::keys::CONVERTED_FROM`].
    pub is_being_converted: bool,
    pub selector: LabelSelector,
    /// The strategy has no hooks here, because those are the policy's.
    pub spec: WorkloadSpec,
    pub prints: TemplatePrints,
    pub revision_history_limit: u32,
    /// Whether it was a HorizontalPodAutoscaler that last wrote `spec.replicas`.
    pub is_autoscaled: bool,
    pub status: DeploymentStatus,
}

impl Deployment {
    /// `latest` is its newest revision.
    pub fn workload(&self, latest: Option<&Revision>) -> Workload<'_> {
        let has_expressions = self.selector.match_expressions.iter().flatten().count() > 0;
        let labels = self.selector.match_labels.iter().flatten();
        let labels = labels.filter(|_| !has_expressions);
        Workload {
            kind: WorkloadKind::Deployment,
            id: &self.id,
            spec: self.spec.clone(),
            pod_labels: labels
                .map(|(key, value)| (key.as_str(), value.as_str()))
                .collect(),
            policy: self.policy.as_deref(),
            independence: self.independence,
            after: self.after.as_deref(),
            no_deployer: false,
            // A Deployment's selector cannot be narrowed, so its autoscaler sees every pod.
            is_autoscaled: false,
            reported: self.reported(latest),
        }
    }

    fn reported(&self, latest: Option<&Revision>) -> Reported<'_> {
        let status = &self.status;
        let (state, available) = (status.reason(Guarded), status.condition(Available));
        let (outage, policy) = (status.condition(Degraded), status.condition(PolicyReady));
        // An outage that began before the latest rollout ended was one of the revision before it.
        let outage_since = outage.and_then(|it| it.last_transition_time);
        let is_of_latest =
            |it: &&Revision| outage_since.map(|at| after(at, SECOND)) > it.attempt.phase_since;
        let hold = status.reason(ReleaseHeld).map(|(kind, _)| kind);
        let fault = policy.filter(|it| it.status == ConditionStatus::False);
        Reported {
            state: state.map(|(state, _)| state),
            state_since: state.map(|(_, since)| since),
            message: status.condition(Guarded).map_or("", |it| &it.message),
            fault: outage.map_or("", |it| &it.reason),
            latest: (
                latest.map_or(0, |it| it.number),
                latest
                    .filter(is_of_latest)
                    .filter(|it| !it.phase.is_in_progress())
                    .map(|it| it.phase),
            ),
            is_available: available.is_some_and(|it| it.status == ConditionStatus::True),
            availability_since: available.and_then(|it| it.last_transition_time),
            has_all_revisions: state.is_some() && hold != Some(HoldKind::Restore),
            awaits_turn: matches!(
                hold,
                Some(HoldKind::Freeze | HoldKind::AwaitingOrder | HoldKind::OrderBlocked)
            ),
            why_no_retry: status.condition(Retryable).map(|it| it.message.as_str()),
            policy_fault: fault.map(|it| it.message.as_str()),
            policy_wait: status
                .reason(PolicyReady)
                .map(|(what, since)| PolicyWait { what, since }),
        }
    }

    /// What `latest` or `undo` has asked for, until a revision has been made for that.
    pub fn request_after(&self, latest: Option<&Revision>) -> Option<&RolloutRequest> {
        let uid = &latest?.id.uid.0;
        self.request.as_ref().filter(|it| it.after == *uid)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReplicaSet {
    pub id: Identity,
    pub deleting: bool,
    pub controller: Option<Uid>,
    /// Its label `pod-template-hash`.
    pub hash: String,
    pub prints: TemplatePrints,
    /// Present only while the set may have to be adopted, as the templates are most of its size.
    pub template: Option<Template>,
    /// Its number in `kubectl rollout history`.
    pub number: u64,
    pub replicas: u32,
    pub counts: Counts,
    pub pod_refusal: Option<String>,
    pub marks: Marks,
}

/// What rolloutd keeps on a ReplicaSet, in labels and one annotation.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Marks {
    /// See [`crate::api::keys::DEPLOYMENT`]. The watch selects by it.
    pub deployment: Option<String>,
    /// The Deployment's policy. `kubectl rollout undo` would otherwise remove that annotation.
    pub policy: Option<String>,
    pub fence: Option<SizeFence>,
    pub ticket: Option<String>,
    pub run: Option<u64>,
}

/// The size that the admission policy lets a ReplicaSet have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
pub enum SizeFence {
    #[strum(to_string = "{0}")]
    Exactly(u32),
    /// The Deployment's `replicas`, so that Kubernetes can scale it while the daemon is away.
    #[strum(to_string = "follow")]
    Follow,
}

/// A HorizontalPodAutoscaler, with what it has last measured.
#[derive(Clone, Debug, PartialEq)]
pub struct Autoscaler {
    pub id: Identity,
    /// The name of the Deployment that it scales, if it scales one.
    pub deployment: Option<String>,
    pub min_replicas: u32,
    /// What it has made of these measurements.
    pub desired_replicas: Option<u64>,
    pub metrics: Vec<Usage>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Usage {
    pub is_memory: bool,
    /// The measured value over the target.
    pub ratio: f64,
}
