//! The events and metrics that follow a successful write.

use chrono::TimeDelta;

use crate::api::{HookStage, Outcome, Phase, StrategyKind};
use crate::observed::{Identity, Kind, Revision, Subject};
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    Event(Event),
    Moved {
        from: Phase,
        to: Phase,
        after: TimeDelta,
    },
    Ended {
        strategy: Option<StrategyKind>,
        outcome: Outcome,
        after: TimeDelta,
    },
    HookEnded {
        stage: HookStage,
        succeeded: bool,
        after: TimeDelta,
    },
    TimedOut {
        waiting_in: Phase,
        late: TimeDelta,
    },
    GateChecked(CheckResult),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    pub about: Subject,
    pub reason: EventReason,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Hash, strum::IntoStaticStr)]
pub enum EventReason {
    DeploymentCreated,
    DeploymentCancelled,
    DeploymentAwaitingCancellation,
    DeploymentAwaitingRestore,
    #[strum(serialize = "ReplicationControllerScaled")]
    RevisionScaled,
    ReplicaSetScaled,
    RolloutCancelled,
    RolloutComplete,
    RolloutRetried,
    RolloutHeld,
    StepStarted,
    StepsSkipped,
    AwaitingApproval,
    AwaitingScaleUp,
    Promoted,
    PauseProlonged,
    AnalysisPassed,
    TrafficShifted,
    Recovered,
    Guarded,
    HandedBack,
    TagMoved,
    ImageTriggered,
    Started,
    Completed,
    // From here on, they are warnings.
    DeploymentCreationFailed,
    TemplateWarning,
    FailedCreate,
    FailedCancellation,
    RolloutTimeout,
    RolloutFailed,
    RolloutStalled,
    DeployerReplaced,
    PauseTimedOut,
    AnalysisTimedOut,
    GateHasNoData,
    TrafficBypassed,
    PolicyNotReady,
    OrderBlocked,
    NotGuarded,
    NotificationFailed,
    RoutingFailed,
    CopyLost,
    CopyRestored,
    Degraded,
    ImportFailed,
    TriggerFailed,
    Failed,
}

impl EventReason {
    pub fn is_warning(self) -> bool {
        self >= EventReason::DeploymentCreationFailed
    }

    pub fn event_on(self, object: &Identity, message: &str) -> Notice {
        self.about(object.subject(), message)
    }

    /// An event for the revision's workload, or for the revision itself if it has none.
    pub fn event(self, revision: &Revision, message: &str) -> Notice {
        let subject = workload_of(revision).unwrap_or_else(|| revision.id.subject());
        self.about(subject, message)
    }

    /// An event for the revision's workload, and the same for the revision.
    pub fn events(self, revision: &Revision, message: &str) -> Vec<Notice> {
        let mut subjects = Vec::from_iter(workload_of(revision));
        subjects.push(revision.id.subject());
        Vec::from_iter(subjects.into_iter().map(|it| self.about(it, message)))
    }

    fn about(self, about: Subject, message: &str) -> Notice {
        let reason = match (self, about.kind) {
            (EventReason::RevisionScaled, Kind::Deployment | Kind::Run) => {
                EventReason::ReplicaSetScaled
            }
            _ => self,
        };
        Notice::Event(Event {
            about,
            reason,
            message: text::line(message, text::MESSAGE),
        })
    }
}

// The namespace comes from the revision, because a tenant can write any namespace into its frozen
// spec.
fn workload_of(revision: &Revision) -> Option<Subject> {
    Some(Subject {
        kind: revision.workload_kind.object(),
        namespace: revision.id.namespace.clone(),
        name: revision.workload.clone(),
        uid: revision.controller.clone()?,
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum CheckResult {
    Measured,
    /// Prometheus answered, with nothing usable.
    NoData,
    /// Prometheus did not answer.
    Error,
}
