use chrono::TimeDelta;

use super::super::{Action, Grace, Plan, after};
use super::{Identity, OwnerRevision};
use crate::api::{AttemptId, HookStage, Time, names};

/// How long past its deletion deadline a deployer or hook pod is waited for. Its node may be gone.
const WRITE_OFF: TimeDelta = TimeDelta::seconds(30);

#[derive(Clone, Debug, PartialEq)]
pub struct Pod {
    pub id: Identity,
    pub role: Role,
    pub owner: OwnerRevision,
    pub attempt_id: AttemptId,
    pub created: Time,
    pub started: Option<Time>,
    /// When its grace period ends, if it is being deleted.
    pub deletion_deadline: Option<Time>,
    pub phase: PodPhase,
    pub ready: bool,
    /// Absent on an application's ready pods, which need no explaining and are most of the cache.
    pub detail: Option<Box<Detail>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    App,
    Deployer,
    Hook(HookStage),
    /// One index of an indexed hook.
    HookIndex(HookStage, u32),
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
pub enum PodPhase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Detail {
    /// In the order of the pod's spec, init containers first.
    pub containers: Vec<Container>,
    /// Why the pod as a whole was ended.
    pub ended: Option<Ending>,
    /// The scheduler's words, while it finds no node.
    pub unschedulable: Option<String>,
    /// While the node cannot set the pod up: the Secrets, ConfigMaps and claims that it mounts.
    pub awaited_mounts: Option<Vec<String>>,
    /// Whether a failed container is started again.
    pub restarts: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// Evicted, preempted, or turned away by its node: no fault of its own.
    Disrupted(String),
    ActiveDeadline,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Container {
    pub name: String,
    pub image: String,
    pub state: State,
    /// How its previous run ended.
    pub previous: Option<Exit>,
    pub restart_count: u32,
    /// An init container that runs beside the others, and is killed once they have ended.
    pub sidecar: bool,
    pub ready: bool,
    /// How long its probes allow it to start up, if it has a readiness or startup probe.
    pub probe_allowance: Option<TimeDelta>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Unknown,
    Waiting {
        reason: String,
        message: String,
    },
    Running {
        since: Option<Time>,
    },
    Exited(Exit),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exit {
    pub code: i32,
    pub out_of_memory: bool,
    /// Its termination message.
    pub message: String,
    pub at: Option<Time>,
}

impl Container {
    /// Whether we put it in a deployer or hook pod, as opposed to a webhook that injects sidecars.
    pub fn is_ours(&self) -> bool {
        [names::DEPLOYER_CONTAINER, names::HOOK_CONTAINER].contains(&self.name.as_str())
            || self.name.starts_with(names::STEP_PREFIX)
    }

    pub fn exit(&self) -> Option<&Exit> {
        match &self.state {
            State::Exited(exit) => Some(exit),
            _ => None,
        }
    }
}

impl Pod {
    pub fn containers(&self) -> &[Container] {
        self.detail
            .as_ref()
            .map_or(&[], |detail| &detail.containers)
    }

    pub fn ending(&self) -> Option<&Ending> {
        self.detail.as_ref()?.ended.as_ref()
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self.phase, PodPhase::Succeeded | PodPhase::Failed)
    }

    /// The phase of a deployer or hook pod, had no sidecar been injected into it.
    pub fn own_phase(&self) -> PodPhase {
        if self.containers().iter().all(Container::is_ours) {
            return self.phase;
        }
        let codes = || {
            self.containers()
                .iter()
                .filter(|c| c.is_ours())
                .map(|c| c.exit().map(|exit| exit.code))
        };
        let restarts = self.detail.as_ref().is_some_and(|detail| detail.restarts);
        if codes().next().is_some() && codes().all(|code| code == Some(0)) {
            PodPhase::Succeeded
        } else if !restarts && codes().flatten().any(|code| code != 0) {
            PodPhase::Failed
        } else {
            self.phase
        }
    }

    /// How the last of our containers to run ended.
    pub fn own_exit(&self) -> Option<&Exit> {
        self.containers()
            .iter()
            .rev()
            .filter(|container| container.is_ours())
            .find_map(Container::exit)
    }

    pub fn written_off_at(&self) -> Option<Time> {
        self.deletion_deadline
            .map(|deadline| after(deadline, WRITE_OFF))
    }

    /// Whether a deployer or hook pod is past acting.
    pub fn has_stopped(&self, now: Time) -> bool {
        matches!(self.own_phase(), PodPhase::Succeeded | PodPhase::Failed)
            || self.written_off_at().is_some_and(|at| now >= at)
    }

    /// Asks the pod to stop, and wakes when waiting for that is over.
    pub fn stop(&self) -> Plan {
        match self.written_off_at() {
            None => Plan::act(Action::Delete {
                object: self.id.clone(),
                grace: Grace::Usual,
            }),
            Some(at) => Plan::wake(at),
        }
    }

    /// Frees the pod's name, but not before it has stopped.
    pub fn clear_away(&self, now: Time) -> Plan {
        if self.has_stopped(now) {
            Plan::act(Action::Delete {
                object: self.id.clone(),
                grace: Grace::None,
            })
        } else {
            self.stop()
        }
    }
}
