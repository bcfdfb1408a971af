//! All that the core knows of a workload. Each kind's view builds it.

use super::{Identity, Kind, Read};
use crate::api::{Phase, PolicyWait, Strategy, Template, Time, WorkloadState};

#[derive(Clone, Debug)]
pub struct Workload<'a> {
    pub kind: &'static WorkloadKind,
    pub id: &'a Identity,
    pub spec: WorkloadSpec,
    /// The name of its RolloutPolicy.
    pub policy: Option<&'a str>,
    /// Something other than rolloutd provides its deployer pods.
    pub no_deployer: bool,
    /// Whether it was a HorizontalPodAutoscaler that last wrote `replicas`.
    pub is_autoscaled: bool,
    pub reported: Reported<'a>,
}

/// What sets one kind of workload apart, in messages and in selectors.
#[derive(Debug, PartialEq)]
pub struct WorkloadKind {
    pub object: Kind,
    /// The read that fetches the workload.
    pub read: Read,
    /// What messages call a workload of this kind.
    pub noun: &'static str,
    /// What messages call the object that holds one revision's pods.
    pub revision_noun: &'static str,
    /// The label whose value, on every pod of a workload, is the workload's name.
    pub workload_label: &'static str,
    /// The label whose value, on every pod of a revision, is the revision's name.
    pub revision_label: &'static str,
    /// The annotation by which a user asks for [`Workload::no_deployer`].
    pub no_deployer_annotation: &'static str,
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
    pub policy_fault: Option<&'a str>,
    pub policy_wait: Option<PolicyWait>,
}
