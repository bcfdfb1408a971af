//! The events and metrics that follow a successful write.

use chrono::TimeDelta;

use super::gates::CheckResult;
use super::{Action, Config, Creation, Follower, Kind, Revision, Stream, Uid};
use crate::api::{HookStage, Outcome, Phase, StrategyKind};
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

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    /// `kubectl describe` finds an object's events by this.
    pub uid: Uid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
pub enum EventReason {
    DeploymentCreated,
    DeploymentCreationFailed,
    TemplateWarning,
    DeploymentCancelled,
    DeploymentAwaitingCancellation,
    DeploymentAwaitingRestore,
    ReplicationControllerScaled,
    FailedCreate,
    FailedCancellation,
    RolloutTimeout,
    RolloutCancelled,
    RolloutComplete,
    RolloutFailed,
    RolloutStalled,
    RolloutRetried,
    DeployerReplaced,
    StepStarted,
    StepsSkipped,
    AwaitingApproval,
    AwaitingScaleUp,
    Promoted,
    PauseProlonged,
    PauseTimedOut,
    AnalysisPassed,
    AnalysisTimedOut,
    GateHasNoData,
    TrafficShifted,
    TrafficBypassed,
    PolicyNotReady,
    RoutingFailed,
    CopyLost,
    CopyRestored,
    Degraded,
    Recovered,
    TagMoved,
    ImportFailed,
    ImageTriggered,
    TriggerFailed,
    Started,
    Completed,
    Failed,
}

impl EventReason {
    pub fn is_warning(self) -> bool {
        use EventReason::*;
        matches!(
            self,
            DeploymentCreationFailed
                | TemplateWarning
                | FailedCreate
                | FailedCancellation
                | RolloutTimeout
                | RolloutFailed
                | RolloutStalled
                | DeployerReplaced
                | PauseTimedOut
                | AnalysisTimedOut
                | GateHasNoData
                | TrafficBypassed
                | PolicyNotReady
                | RoutingFailed
                | CopyLost
                | CopyRestored
                | Degraded
                | ImportFailed
                | TriggerFailed
                | Failed
        )
    }
}

fn event(about: Subject, reason: EventReason, message: &str) -> Notice {
    Notice::Event(Event {
        about,
        reason,
        message: text::line(message, text::MESSAGE),
    })
}

impl Config {
    pub fn event(&self, reason: EventReason, message: &str) -> Notice {
        event(self.id.subject(), reason, message)
    }
}

impl Stream {
    pub fn event(&self, reason: EventReason, message: &str) -> Notice {
        event(self.id.subject(), reason, message)
    }
}

impl Follower {
    pub fn event(&self, reason: EventReason, message: &str) -> Notice {
        event(self.id.subject(), reason, message)
    }
}

impl Revision {
    /// An event for the config, or for the revision itself if it has none.
    pub fn event(&self, reason: EventReason, message: &str) -> Notice {
        event(
            self.config_subject().unwrap_or_else(|| self.id.subject()),
            reason,
            message,
        )
    }

    /// An event for both the config and the revision.
    pub fn events(&self, reason: EventReason, message: &str) -> Vec<Notice> {
        let subjects = self.config_subject().into_iter().chain([self.id.subject()]);
        subjects
            .map(|about| event(about, reason, message))
            .collect()
    }

    // The namespace comes from the revision, because a tenant can write any namespace into the
    // frozen config.
    fn config_subject(&self) -> Option<Subject> {
        let uid = self.controller.clone()?;
        Some(Subject {
            kind: Kind::Config,
            namespace: self.id.namespace.clone(),
            name: self.config.clone(),
            uid,
        })
    }
}

impl Action {
    /// The event for a write that fails, if its object has no other way to show that.
    pub fn failure_notice(&self, message: &str) -> Option<Notice> {
        let (object, reason, what) = match self {
            Action::SetTags { stream, .. } => (
                stream,
                EventReason::ImportFailed,
                "No tag can move, because the status cannot be written",
            ),
            Action::Follow { follower, .. } => (
                &follower.id,
                EventReason::TriggerFailed,
                "The images of its tags cannot be written",
            ),
            Action::SetService { service, .. } => (
                &service.id,
                EventReason::RoutingFailed,
                "The Service cannot be written",
            ),
            Action::SetRoute { route, .. } => (
                route,
                EventReason::RoutingFailed,
                "The route cannot be written",
            ),
            _ => return None,
        };
        Some(event(
            object.subject(),
            reason,
            &format!("{what}: {message}"),
        ))
    }
}

impl Creation {
    /// The event for when the API server refuses it. A refused revision, copy, Service or route has none
    /// here, because the config controller reports that with the config's status.
    pub fn refusal_notice(&self, message: &str) -> Option<Notice> {
        let (revision, what) = match self {
            Creation::Revision { .. }
            | Creation::Copy { .. }
            | Creation::Service(..)
            | Creation::Route(..) => return None,
            Creation::Deployer(revision) => (revision, "deployer pod".to_owned()),
            Creation::Hook(revision, stage) => (revision, format!("{stage} hook")),
        };
        Some(revision.event(
            EventReason::FailedCreate,
            &format!(
                "Error creating the {what} of {:?}: {message}",
                revision.id.name
            ),
        ))
    }
}
