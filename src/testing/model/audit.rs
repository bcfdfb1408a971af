//! The promises that always hold. They are judged on the server's objects and on what really
//! happened, never on the product's own records of it.

use chrono::TimeDelta;

use super::driver::{Job, Pass};
use super::objects::Objects;
use super::scenario::TIMEOUT;
use super::world::{Seat, World};
use super::{pods, user};
use crate::api::{AttemptId, FailurePolicy, HookStage, Outcome, Phase, StrategyKind, Time, names};
use crate::plan::strategy::Exit;
use crate::plan::{Action, Creation, Pod, Revision, Role};

/// How long past its grace period a deleted pod has to be waited for.
const WRITE_OFF: TimeDelta = TimeDelta::seconds(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Promise {
    PhasesAdvance,
    NoEarlyTimeout,
    NoTimeoutAfterSuccess,
    OneDeployer,
    HooksRunOnce,
    RollingBounds,
    NoOverlap,
    // These hold once the faults stop, and `convergence` judges them.
    RolloutsEnd,
    SizesSettle,
    LastTemplateIsTried,
    StatusCatchesUp,
    WritesStop,
}

/// Who may scale: one deployer of the latest revision or, once that has ended, the config controller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Turn {
    revision: u64,
    attempt_id: AttemptId,
    ended: bool,
}

impl Turn {
    pub fn of(objects: &Objects) -> Turn {
        let latest = objects.latest();
        Turn {
            revision: latest.number,
            attempt_id: latest.attempt.id(),
            ended: !latest.phase.is_in_progress(),
        }
    }
}

#[derive(Clone, Default, Hash)]
pub struct Audit {
    pub broken: Option<Promise>,
    /// Whether a pass has scaled, or started a hook, after being held up while the turn passed on. A
    /// write can name only its own object's version, so nothing can stop that one, and from then on
    /// the promises that span objects are not judged.
    pub overtaken: bool,
    /// Ready pods that something else took away.
    pub replicas_lost: u32,
    /// When the latest rollout came to want its current deployer.
    wanted_at: Time,
    /// When the latest attempt last got further, and its size and available pods then.
    progress: (Time, u32, u32),
    /// When the latest attempt's executor came to a halt for a pause.
    held_at: Option<Time>,
    last_deployer: Turn,
    succeeded: Option<Turn>,
    /// By revision and attempt.
    hooks_run: Vec<(u64, u32, HookStage)>,
}

impl World {
    fn require(&mut self, promise: Promise, holds: bool) {
        let spans_objects = matches!(
            promise,
            Promise::OneDeployer | Promise::RollingBounds | Promise::NoOverlap
        );
        let is_excused = spans_objects && self.audit.overtaken && self.scenario.excuses_late_writes;
        if !holds && !is_excused {
            self.audit.broken.get_or_insert(promise);
        }
    }

    pub fn audit_state(&mut self) {
        let (objects, (_, size, available)) = (&self.server.objects, self.audit.progress);
        let latest = objects.latest();
        if latest.phase.is_in_progress() && latest.available() > available {
            self.audit.progress = (self.server.now, size, latest.available());
        }
        if self.server.spec().strategy.kind == StrategyKind::Recreate {
            let versions: Vec<_> = objects
                .pods()
                .filter(|it| it.role == Role::App)
                .map(|it| &it.owner)
                .collect();
            self.require(
                Promise::NoOverlap,
                versions.windows(2).all(|pair| pair[0] == pair[1]),
            );
        }
    }

    pub fn audit_exit(&mut self, process: usize, exit: &Exit) {
        let turn = self.turn_of(process);
        match exit {
            Exit::Done => self.audit.succeeded = turn,
            Exit::NoProgress(_) if turn == Some(Turn::of(&self.server.objects)) => {
                self.audit_progress_timeout()
            }
            _ => {}
        }
    }

    pub fn audit_write(&mut self, seat: Seat, pass: &Pass, action: &Action, before: &Objects) {
        let is_resize = match action {
            Action::Edit { revision, .. } => {
                before.revision(&revision.name).replicas
                    != self.server.objects.revision(&revision.name).replicas
            }
            _ => false,
        };
        if is_resize || matches!(action, Action::Create(Creation::Hook(..))) {
            self.audit.overtaken |= pass.overtaken && !self.is_awaited(seat.process);
            self.audit_deployer(seat, pass);
        }
        match action {
            Action::Edit { revision, .. } => {
                let new = self.server.objects.revision(&revision.name).clone();
                self.audit_edit(before.revision(&revision.name), &new, pass.decided_at);
                self.audit_bounds(before.revision(&revision.name), &new);
            }
            Action::Create(Creation::Revision { .. }) => {
                let now = self.server.now;
                (
                    self.audit.wanted_at,
                    self.audit.progress,
                    self.audit.held_at,
                ) = (now, (now, 0, 0), None);
            }
            Action::Create(Creation::Hook(revision, stage))
                if self.scenario.policy != FailurePolicy::Retry =>
            {
                let run = (revision.number, revision.attempt.retries, *stage);
                self.require(Promise::HooksRunOnce, !self.audit.hooks_run.contains(&run));
                self.audit.hooks_run.push(run);
            }
            _ => {}
        }
    }

    pub fn audit_new_turn(&mut self) {
        let held_up: Vec<_> = self
            .seats()
            .filter(|seat| self.running != Some(*seat))
            .collect();
        for seat in held_up {
            self.driver_mut(seat)
                .pass
                .iter_mut()
                .for_each(|pass| pass.overtaken = true);
        }
    }

    /// Whether it is a deployer whose pod shows that it may still act, so that nobody need overtake it.
    fn is_awaited(&self, process: usize) -> bool {
        self.processes[process]
            .pod(&self.server.objects)
            .is_some_and(|pod| self.may_act(pod))
    }

    fn may_act(&self, pod: &Pod) -> bool {
        !pod.is_terminal()
            && pod
                .deletion_deadline
                .is_none_or(|at| self.server.now < at + WRITE_OFF)
    }

    fn audit_edit(&mut self, old: &Revision, new: &Revision, decided_at: Time) {
        let is_retry = old.attempt.closed && new.attempt.retries == old.attempt.retries + 1;
        let advances = new.phase == old.phase
            || old.phase.is_in_progress() && (new.phase > old.phase || is_retry);
        self.require(Promise::PhasesAdvance, advances);
        if new.number != self.server.objects.latest().number {
            return;
        }
        if new.attempt.id() != old.attempt.id() {
            self.audit.wanted_at = decided_at;
        }
        let (at, size, available) = self.audit.progress;
        if is_retry {
            self.audit.progress = (decided_at, new.replicas, new.available());
        } else if new.phase.is_in_progress()
            && (new.replicas > size || new.progress.hooks != old.progress.hooks)
        {
            self.audit.progress = (at.max(decided_at), size.max(new.replicas), available);
        }
        if new.progress.paused_at.is_some() {
            self.audit.held_at.get_or_insert(decided_at);
        } else if let Some(since) = self.audit.held_at.take() {
            let at = &mut self.audit.progress.0;
            *at = (*at + (decided_at - since)).min(decided_at).max(*at);
        }
        match new
            .attempt
            .outcome
            .filter(|_| old.phase.is_in_progress() && new.phase == Phase::Failed)
        {
            Some(Outcome::DeployerNotCreated | Outcome::DeployerNotStarted) => {
                self.require(
                    Promise::NoEarlyTimeout,
                    self.server.now >= self.audit.wanted_at + TIMEOUT,
                );
                let turn = Turn {
                    revision: new.number,
                    attempt_id: old.attempt.id(),
                    ended: false,
                };
                self.require(
                    Promise::NoTimeoutAfterSuccess,
                    self.audit.succeeded != Some(turn),
                );
            }
            Some(Outcome::NoProgress) if new.is_podless() => self.audit_progress_timeout(),
            _ => {}
        }
    }

    fn audit_progress_timeout(&mut self) {
        // A pod that came and went between two looks is progress that nobody could have seen.
        let is_due =
            self.server.now >= self.audit.progress.0 + TIMEOUT || self.audit.replicas_lost > 0;
        self.require(
            Promise::NoEarlyTimeout,
            is_due && !self.server.objects.latest().paused,
        );
    }

    fn turn_of(&self, process: usize) -> Option<Turn> {
        let assignment = self.processes[process].assignment()?;
        Some(Turn {
            revision: names::split_revision(&assignment.revision)?.1,
            attempt_id: assignment.attempt_id,
            ended: false,
        })
    }

    /// Whoever scales, or starts a hook, does so after no successor and beside no predecessor.
    fn audit_deployer(&mut self, seat: Seat, pass: &Pass) {
        let turn = match self.driver(seat).job {
            Job::Config => return,
            Job::Rollout => Turn::of(&pass.seen),
            Job::Deploy(_) => self.turn_of(seat.process).unwrap(),
        };
        let objects = &self.server.objects;
        let mut others = self
            .processes
            .iter()
            .enumerate()
            .filter(|(index, _)| *index != seat.process);
        let has_rival = others.any(|(index, other)| other.has_written && self.is_awaited(index));
        let has_stray_hook = objects
            .pods()
            .filter(|pod| matches!(pod.role, Role::Hook(_)) && self.may_act(pod))
            .any(|pod| {
                (
                    objects.revision(pods::revision_of(pod)).number,
                    pod.attempt_id.retries,
                ) != (turn.revision, turn.attempt_id.retries)
            });
        self.require(
            Promise::OneDeployer,
            turn >= self.audit.last_deployer && !has_rival && !has_stray_hook,
        );
        self.audit.last_deployer = turn;
        self.processes[seat.process].has_written |= self.turn_of(seat.process).is_some();
    }

    /// Every scenario has a surge of one pod and none unavailable, or the reverse.
    fn audit_bounds(&mut self, old: &Revision, new: &Revision) {
        let Some((surge, unavailable)) = self.scenario.rolling_bounds() else {
            return;
        };
        // A new size takes a while to reach whoever scales, so each one asked for so far is allowed.
        let asked = self.scenario.script[..self.asked]
            .iter()
            .filter_map(|request| match request {
                user::Request::Scale(size) => Some(*size),
                _ => None,
            });
        let sizes = asked.chain([self.scenario.replicas]);
        let (least, most) = (sizes.clone().min().unwrap(), sizes.max().unwrap());
        let ready =
            |it: &Revision| self.replicas_of(it).iter().filter(|pod| pod.ready).count() as u32;
        let revisions = || self.server.objects.revisions();
        let holds = if new.replicas > old.replicas {
            revisions()
                .map(|it| it.replicas.max(self.replicas_of(it).len() as u32))
                .sum::<u32>()
                <= most + surge
        } else if new.replicas < old.replicas.min(ready(new)) {
            revisions()
                .map(|it| it.replicas.min(ready(it)))
                .sum::<u32>()
                + self.audit.replicas_lost
                + unavailable
                >= least
        } else {
            true
        };
        self.require(Promise::RollingBounds, holds);
    }
}
