//! The parts of a [`Standing`], and the state that they come to.

use crate::api::{Diagnosis, HoldKind, Patience, Time, WorkloadState, earliest};
use crate::core::hold::Hold;
use crate::observed::Revision;

/// Where its parts differ, an outage outranks a hold, which outranks the rollout.
#[derive(Clone, Debug, Default)]
pub struct Standing<'a> {
    /// The revision that the spec asks for, or else the latest, and how it has fared.
    pub rollout: Option<(&'a Revision, Release<'a>)>,
    pub hold: Option<Hold>,
    pub outage: Option<Outage>,
    /// When the pods' health changes even if no object does.
    pub health_changes_at: Option<Time>,
}

#[derive(Clone, Debug)]
pub enum Release<'a> {
    Running,
    Cancelling,
    Complete(PodsHealth),
    Failed(Fallback<'a>),
    Cancelled(Fallback<'a>),
    /// It was undone, and its template has been applied again since.
    Undone,
}

/// The pods of a revision that is Complete.
#[derive(Clone, Debug)]
pub enum PodsHealth {
    Available,
    ScaledToZero,
    /// Too few are available. If they have a fault, it has not lasted yet.
    Starting(Option<Diagnosis>),
    /// [`Standing::outage`] says why.
    Down,
}

/// What serves after a rollout has stopped.
#[derive(Clone, Debug)]
pub enum Fallback<'a> {
    Serves(&'a Revision),
    /// A later revision has restarted the template that served.
    StandIn(&'a Revision),
    /// `refused` still gets requests, because `serving` has too few pods to take them back.
    Stranded {
        refused: &'a Revision,
        serving: &'a Revision,
    },
    /// The last good revision does not get its pods back, for this reason.
    ShortOfPods(String),
    /// The last good revision is not available either, and [`Standing::outage`] says why.
    Down,
    /// No revision has completed, and this one keeps its pods.
    Kept(&'a Revision),
    Nothing,
}

/// The revision that should serve has too few pods, for a known cause.
#[derive(Clone, Debug)]
pub struct Outage {
    /// The [`Diagnosis::kind`] of the cause.
    pub fault: String,
    pub message: String,
    /// Whether the message is the one that the status already has.
    pub is_carried_over: bool,
}

impl<'a> Release<'a> {
    pub fn stand_in(&self) -> Option<&'a Revision> {
        match self {
            Release::Failed(Fallback::StandIn(it)) | Release::Cancelled(Fallback::StandIn(it)) => {
                Some(it)
            }
            _ => None,
        }
    }
}

impl Standing<'_> {
    pub fn held(hold: Hold) -> Standing<'static> {
        Standing {
            hold: Some(hold),
            ..Standing::default()
        }
    }

    pub fn state(&self) -> WorkloadState {
        match self.outage {
            Some(_) => WorkloadState::Degraded,
            None => self.meaning().0,
        }
    }

    /// An outage does not end the wait for a rollout, since that may be what mends it.
    pub fn patience(&self) -> Patience {
        self.meaning().1
    }

    pub fn changes_at(&self) -> Option<Time> {
        let until = self.hold.as_ref().and_then(|hold| hold.until);
        earliest(until, self.health_changes_at)
    }

    fn meaning(&self) -> (WorkloadState, Patience) {
        let release = match (&self.hold, &self.rollout) {
            (Some(hold), _) => return hold.kind.meaning(),
            (None, Some((_, release))) => release,
            (None, None) => return HoldKind::NoTrigger.meaning(),
        };
        let state = match release {
            Release::Running | Release::Cancelling | Release::Complete(PodsHealth::Starting(_)) => {
                return (WorkloadState::Progressing, Patience::Wait);
            }
            Release::Complete(PodsHealth::Down) => WorkloadState::Degraded,
            Release::Complete(_) => WorkloadState::Healthy,
            Release::Failed(_) => WorkloadState::Failed,
            Release::Cancelled(_) => WorkloadState::Cancelled,
            Release::Undone => WorkloadState::Blocked,
        };
        (state, Patience::GiveUp)
    }
}
