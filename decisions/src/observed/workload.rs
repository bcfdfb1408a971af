//! All that the core knows of a workload. Each kind's view builds it.

use super::{Identity, WorkloadKind};
use crate::api::{Phase, PolicyWait, Strategy, Template, Time, WorkloadState};

/// The annotation by which a user asks for [`Workload::no_deployer`].
pub const NO_DEPLOYER: &str = crate::api::keys::NO_DEPLOYER;

#[derive(Clone, Debug)]
pub struct Workload<'a> {
    pub kind: WorkloadKind,
    pub id: &'a Identity,
    pub spec: WorkloadSpec,
    /// The labels by which a Service selects all of its pods, and no others. It is empty if there
    /// are no such labels.
    pub pod_labels: Vec<(&'a str, &'a str)>,
    /// The name of its RolloutPolicy.
    pub policy: Option<&'a str>,
    pub independence: Independence,
    /// Its annotation [`super::AFTER`].
    pub after: Option<&'a str>,
    /// Something other than rolloutd provides its deployer pods.
    pub no_deployer: bool,
    /// Whether `replicas` comes from an autoscaler that is shown only the busiest revision.
    pub is_autoscaled: bool,
    pub reported: Reported<'a>,
}

/// What may keep a namespace's policy from applying to a workload.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Independence {
    /// Its annotation for a policy is there, and is empty.
    pub has_opted_out: bool,
    pub controller: Option<ControllerKind>,
}

/// What kind of object is a workload's controller.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ControllerKind {
    /// A custom resource, as of an operator.
    Custom,
    /// Such as a ConfigMap. Anyone who may write the workload could make one of those.
    BuiltIn,
}

/// The pods to run, and how to replace them.
#[derive(Clone, Debug, PartialEq)]
pub struct WorkloadSpec {
    pub replicas: u32,
    pub min_ready_seconds: u32,
    pub paused: bool,
    /// It runs pods only during a rollout.
    pub test: bool,
    pub strategy: Strategy,
    pub template: Template,
}

/// What the workload's stored status says. A few decisions depend on how long something has been
/// so, and only the status remembers that.
#[derive(Clone, Copy, Debug)]
pub struct Reported<'a> {
    pub state: Option<WorkloadState>,
    pub state_since: Option<Time>,
    /// These two are only ever passed on to users.
    pub message: &'a str,
    pub fault: &'a str,
    /// The number and the phase of the newest revision.
    pub latest: (u64, Option<Phase>),
    pub is_available: bool,
    /// When `is_available` last changed.
    pub availability_since: Option<Time>,
    /// False while some of its revisions may have yet to come back from a backup.
    pub has_all_revisions: bool,
    /// Whether a change waits for the end of a freeze, or for another workload.
    pub awaits_turn: bool,
    pub why_no_retry: Option<&'a str>,
    pub policy_fault: Option<&'a str>,
    pub policy_wait: Option<PolicyWait>,
}
