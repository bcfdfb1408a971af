//! The view of a pod: one of the application's, a deployer or a hook.

use chrono::TimeDelta;

use super::{Identity, OwnerRevision};
use crate::api::{AttemptId, HookStage, SECOND, Time, after, names, total};

/// How long a deleted deployer or hook pod is waited for after its grace period has ended. The wait
/// has a limit because a pod on a lost node stays in the API for ever.
const WRITE_OFF: TimeDelta = TimeDelta::seconds(30);

#[derive(Clone, Debug, PartialEq, Hash)]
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
    /// Present while it is ready.
    pub ready_since: Option<Time>,
    /// Absent on the application's ready pods that have never restarted, to save memory: they need
    /// no diagnosis, and they are most of the cache.
    pub detail: Option<Box<Detail>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    App,
    /// It was made for a revision and has no controller, as after a restore from a backup.
    Orphan,
    Deployer,
    Hook(HookStage),
    /// One index of an indexed hook.
    HookIndex(HookStage, u32),
    Other,
}

impl Role {
    /// The hook that the pod runs, or runs one index of.
    pub fn hook_stage(self) -> Option<HookStage> {
        match self {
            Role::Hook(stage) | Role::HookIndex(stage, _) => Some(stage),
            Role::App | Role::Orphan | Role::Deployer | Role::Other => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::EnumString)]
pub enum PodPhase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Detail {
    /// In the order of the pod's spec, init containers first.
    pub containers: Vec<Container>,
    /// Why the pod as a whole was ended.
    pub ended: Option<Ending>,
    /// The scheduler's message, while it finds no node.
    pub unschedulable: Option<String>,
    /// While the node cannot set the pod up: the Secrets, ConfigMaps and claims that it mounts.
    pub awaited_mounts: Option<Vec<String>>,
    /// When its Ready condition last turned False.
    pub unready_since: Option<Time>,
    /// Whether a failed container is started again.
    pub restarts: bool,
    pub active_deadline: Option<TimeDelta>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Ending {
    /// It was evicted, preempted or rejected by its node, through no fault of its own.
    Disrupted(String),
    ActiveDeadline,
}

#[derive(Clone, Debug, Default, PartialEq, Hash)]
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

#[derive(Clone, Debug, Default, PartialEq, Hash)]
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

#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Exit {
    pub code: i32,
    pub out_of_memory: bool,
    /// Its termination message.
    pub message: String,
    pub at: Option<Time>,
}

impl Container {
    /// Whether rolloutd put it in a deployer or hook pod, as opposed to a sidecar injector.
    pub fn is_ours(&self) -> bool {
        let has_our_name = [names::DEPLOYER_CONTAINER, names::HOOK_CONTAINER]
            .contains(&self.name.as_str())
            || self.name.starts_with(names::STEP_PREFIX);
        has_our_name && !self.sidecar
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

    /// How often its containers have restarted, all together.
    pub fn restarts(&self) -> u32 {
        total(self.containers().iter().map(|it| it.restart_count))
    }

    pub fn ending(&self) -> Option<&Ending> {
        self.detail.as_ref()?.ended.as_ref()
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self.phase, PodPhase::Succeeded | PodPhase::Failed)
    }

    /// The phase that a deployer or hook pod would have without injected sidecars, which can keep
    /// it Running after its own containers have ended.
    pub fn own_phase(&self) -> PodPhase {
        // The application's containers may have any name, even one that rolloutd uses.
        if self.role == Role::App || self.containers().iter().all(Container::is_ours) {
            return self.phase;
        }
        let ours = self.containers().iter().filter(|it| it.is_ours());
        let exits: Vec<Option<&Exit>> = ours.map(Container::exit).collect();
        let has_succeeded = |exit: &Option<&Exit>| exit.is_some_and(|exit| exit.code == 0);
        if !exits.is_empty() && exits.iter().all(has_succeeded) {
            return PodPhase::Succeeded;
        }
        let restarts = self.detail.as_ref().is_some_and(|detail| detail.restarts);
        if !restarts && exits.iter().flatten().any(|exit| exit.code != 0) {
            return PodPhase::Failed;
        }
        self.phase
    }

    /// Whether one of our containers has failed for good. The kubelet reports that a moment before
    /// it reports that the pod has failed.
    pub fn is_failing(&self) -> bool {
        let restarts = self.detail.as_ref().is_some_and(|detail| detail.restarts);
        !restarts && self.own_exit().is_some_and(|exit| exit.code != 0)
    }

    /// How the last of our containers to run ended.
    pub fn own_exit(&self) -> Option<&Exit> {
        let ours = self.containers().iter().filter(|it| it.is_ours());
        ours.rev().find_map(Container::exit)
    }

    /// When a pod that is being deleted starts to count as stopped, whatever its status says.
    pub fn written_off_at(&self) -> Option<Time> {
        self.deletion_deadline
            .map(|deadline| after(deadline, WRITE_OFF))
    }

    /// Whether a deployer or hook pod can no longer do anything.
    pub fn has_stopped(&self, now: Time) -> bool {
        matches!(self.own_phase(), PodPhase::Succeeded | PodPhase::Failed)
            || self.written_off_at().is_some_and(|at| now >= at)
    }

    /// When a deployer or hook pod's active deadline passes.
    pub fn expires_at(&self) -> Option<Time> {
        Some(after(self.started?, self.detail.as_ref()?.active_deadline?))
    }

    /// Whether only an injected container keeps a finished pod running, and nothing is ending it.
    /// The kubelet itself stops a native sidecar.
    pub fn is_kept_alive(&self) -> bool {
        let has_finished = matches!(self.own_phase(), PodPhase::Succeeded | PodPhase::Failed);
        let is_expiring = self.detail.as_ref().and_then(|it| it.active_deadline) == Some(SECOND);
        let is_injected = |it: &&Container| !it.is_ours() && !it.sidecar;
        let mut others = self.containers().iter().filter(is_injected);
        has_finished
            && !self.is_terminal()
            && !is_expiring
            && self.deletion_deadline.is_none()
            && others.any(|container| container.exit().is_none())
    }
}
