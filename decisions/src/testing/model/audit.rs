//! Judges the promises that always hold.
//!
//! It looks at the server's objects and keeps its own account of what has happened. It does not
//! rely on the product's records, since those are part of what is being checked.

use std::borrow::Cow;
use std::sync::Arc;

use chrono::TimeDelta;

use super::gates::GateAudit;
use super::kubernetes::tools_see_success;
use super::objects::Objects;
use super::process::{Controller, Worker};
use super::refusal::RefusalAudit;
use super::scenario::TIMEOUT;
use super::traffic_audit::TrafficAudit;
use super::turn::TurnAudit;
use super::user;
use super::world::{Seat, World};
use crate::api::{AttemptId, FailurePolicy, HookStage, Outcome, Phase, StrategyKind, Time, names};
use crate::core::strategy::Exit;
use crate::observed::{Pod, Revision, Role};
use crate::plan::{Action, Creation};

/// How long a deleted pod has to be waited for after its grace period.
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
    ReadyMeansComplete,
    WeightNeedsPods,
    DrainsFirst,
    ServicesMoveWhenIdle,
    PausesHold,
    RefusedStaysOut,
    OnlyAdmittedTemplatesRun,
    FreezesHold,
    OrderHolds,
    UndoIsNeverHeld,
    NoDataNeverPasses,
    PausesNeedEvidence,
    PeriodsJoinUp,
    /// `convergence` judges the rollback itself.
    FailedGateRollsBack,
    // These hold once the faults stop, and `convergence` judges them.
    RolloutsEnd,
    SizesSettle,
    HoldsFollowReplicas,
    LastTemplateIsTried,
    StatusCatchesUp,
    WritesStop,
    WeightSettles,
    LastContentIsTried,
    NoRevisionWithoutChange,
    CopiesBelongToTheirUsers,
}

/// Says who has the right to scale: one deployer of the latest revision or, once that rollout has
/// ended, the config controller. A later turn compares as greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Turn {
    revision: u64,
    attempt_id: AttemptId,
    ended: bool,
}

impl Turn {
    pub fn of(latest: &Revision) -> Turn {
        Turn {
            revision: latest.number,
            attempt_id: latest.attempt.id(),
            ended: !latest.phase.is_in_progress(),
        }
    }
}

/// When the latest attempt last got further, and how far it was then.
#[derive(Clone, Copy, Default, Hash)]
struct Furthest {
    at: Time,
    size: u32,
    available: u32,
}

#[derive(Clone, Default, Hash)]
pub struct Audit {
    pub broken: Option<Promise>,
    /// Whether a pass was held up while the turn passed on, and then scaled or started a hook, or
    /// whether a former leader used room that was no longer free.
    /// A write can name only its own object's version, so nothing can stop such a write. From then
    /// on, the promises that involve several objects are not judged.
    pub overtaken: bool,
    /// How many ready pods something other than rolloutd has deleted.
    pub replicas_lost: u32,
    pub traffic: TrafficAudit,
    pub gates: GateAudit,
    pub refusal: RefusalAudit,
    pub turn: TurnAudit,
    /// When the latest rollout came to want its current deployer.
    wanted_at: Time,
    furthest: Furthest,
    /// When the latest attempt came to a halt for a pause.
    paused_at: Option<Time>,
    last_deployer: Turn,
    succeeded: Option<Turn>,
    /// Each has a revision's number, its retries and the hook's stage.
    hooks_run: Vec<(u64, u32, HookStage)>,
}

impl World {
    pub fn require(&mut self, promise: Promise, holds: bool) {
        let involves_several_objects = match promise {
            Promise::OneDeployer | Promise::RollingBounds | Promise::NoOverlap => true,
            // Once the policy is gone, only `maxUnavailable` keeps pods behind the Service.
            Promise::WeightNeedsPods => self.is_plain_rollout(),
            _ => false,
        };
        let is_excused =
            involves_several_objects && self.audit.overtaken && self.scenario.excuses_late_writes;
        if !holds && !is_excused {
            self.audit.broken.get_or_insert(promise);
        }
    }

    /// Called after every move.
    pub fn audit_state(&mut self) {
        let latest = self.server.objects.latest();
        if latest.phase.is_in_progress() && latest.available() > self.audit.furthest.available {
            self.audit.furthest.at = self.server.now;
            self.audit.furthest.available = latest.available();
        }
        self.audit_readiness();
        self.audit_refusal();
        self.audit_way_back();
        let objects = &self.server.objects;
        if self.server.spec().strategy.kind == StrategyKind::Recreate {
            let pods = objects.pods().filter(|pod| pod.role == Role::App);
            let owners: Vec<_> = pods.map(|pod| &pod.owner).collect();
            self.require(
                Promise::NoOverlap,
                owners.windows(2).all(|pair| pair[0] == pair[1]),
            );
        }
    }

    /// Tools disregard a status that describes an earlier generation, and so does this.
    fn audit_readiness(&mut self) {
        if let Some(deployment) = self.server.objects.deployment() {
            let latest = self.server.objects.latest();
            let is_complete =
                latest.phase == Phase::Complete && latest.prints() == deployment.prints;
            // While the pods that serve have the spec's template, there is nothing to wait for.
            let serving = self
                .server
                .objects
                .revisions()
                .rfind(|it| it.phase == Phase::Complete);
            let holds = is_complete
                || serving.is_some_and(|it| it.prints() == deployment.prints)
                || !tools_see_success(deployment, &deployment.status);
            return self.require(Promise::ReadyMeansComplete, holds);
        }
        let (config, latest) = (self.server.objects.config(), self.server.objects.latest());
        let is_said_to_be_ready = config.status.ready_generation() == Some(config.generation);
        let is_complete = latest.phase == Phase::Complete
            && latest.template == self.server.spec().template.fingerprint
            && latest.number >= config.status.latest_version;
        self.require(
            Promise::ReadyMeansComplete,
            is_complete || !is_said_to_be_ready,
        );
    }

    pub fn audit_exit(&mut self, process: usize, exit: &Exit) {
        let turn = self.turn_of_deployer(process);
        let is_current = turn == Some(Turn::of(self.server.objects.latest()));
        match exit {
            Exit::Done => self.audit.succeeded = turn,
            Exit::NoProgress(_) if is_current => self.audit_progress_timeout(),
            _ => {}
        }
    }

    /// Called after a write that had its effect. `before` is what the server held until then.
    pub fn audit_write(&mut self, seat: Seat, worker: &Worker, action: &Action, before: &Objects) {
        match action {
            Action::Edit { revision, .. } => {
                let old = before.revision(&revision.name);
                let new = self.server.objects.revision(&revision.name).clone();
                let (was_asked, is_asked) = (with_asked_size(old), with_asked_size(&new));
                if was_asked.replicas != is_asked.replicas {
                    self.audit_deployer(seat, worker);
                }
                if is_asked.replicas > was_asked.replicas && self.has_lost_room(seat, worker, &new)
                {
                    self.audit.overtaken = true;
                }
                self.audit_edit(&was_asked, &is_asked, worker.decided_at);
                self.audit_bounds(old, &new);
            }
            Action::MarkSet { .. } => {
                for (old, new) in self.resized_since(before) {
                    self.audit_deployer(seat, worker);
                    self.audit_bounds(&old, &new);
                }
            }
            Action::Create(Creation::Revision { .. } | Creation::Run { .. }) => {
                self.audit.wanted_at = self.server.now;
                self.audit.furthest = Furthest {
                    at: self.server.now,
                    ..Furthest::default()
                };
                self.audit.paused_at = None;
            }
            Action::Create(Creation::Hook(revision, stage)) => {
                self.audit_deployer(seat, worker);
                if self.scenario.policy != FailurePolicy::Retry {
                    let run = (revision.number, revision.attempt.retries, *stage);
                    self.require(Promise::HooksRunOnce, !self.audit.hooks_run.contains(&run));
                    self.audit.hooks_run.push(run);
                }
            }
            _ => {}
        }
    }

    /// Each revision whose size has changed, as it was and as it is.
    pub fn resized_since(&self, before: &Objects) -> Vec<(Arc<Revision>, Arc<Revision>)> {
        let pairs = before.revisions().zip(self.server.objects.revisions());
        let resized = pairs.filter(|(old, new)| old.replicas != new.replicas);
        resized
            .map(|(old, new)| (old.clone(), new.clone()))
            .collect()
    }

    /// Whether a former leader is adding pods after its successor has given the same room to another
    /// revision. Without a deployer pod, a new leader is a new deployer although the turn is the same.
    fn has_lost_room(&self, seat: Seat, worker: &Worker, grown: &Revision) -> bool {
        let seen = &worker.driver.pass.as_ref().unwrap().seen;
        let has_grown_since = |then: &Arc<Revision>| {
            let now = self.server.objects.revision(&then.id.name);
            now.number != grown.number && with_asked_size(now).size() > then.size()
        };
        self.processes[seat.process].deposed && seen.revisions.iter().any(has_grown_since)
    }

    /// Marks each pass that is being held up while the turn passes on.
    pub fn audit_new_turn(&mut self) {
        let held_up: Vec<_> = self
            .seats()
            .filter(|seat| self.running != Some(*seat))
            .collect();
        for seat in held_up {
            self.worker_mut(seat).overtaken = true;
        }
    }

    /// Whether the process is a deployer whose pod shows that it may still act. Everyone else has
    /// to wait for such a deployer, so its late write has no excuse.
    fn is_awaited(&self, process: usize) -> bool {
        let pod = self.processes[process].pod(&self.server.objects);
        pod.is_some_and(|pod| self.may_act(pod))
    }

    fn may_act(&self, pod: &Pod) -> bool {
        let is_written_off = pod
            .deletion_deadline
            .is_some_and(|at| self.server.now >= at + WRITE_OFF);
        !pod.is_terminal() && !is_written_off
    }

    fn audit_edit(&mut self, old: &Revision, new: &Revision, decided_at: Time) {
        let is_retry = old.attempt.closed && new.attempt.retries == old.attempt.retries + 1;
        let advances = old.phase.is_in_progress() && (new.phase > old.phase || is_retry);
        self.require(Promise::PhasesAdvance, new.phase == old.phase || advances);
        if new.number != self.server.objects.latest().number {
            return;
        }
        if new.attempt.id() != old.attempt.id() {
            self.audit.wanted_at = decided_at;
        }
        let furthest = &mut self.audit.furthest;
        let step = |revision: &Revision| revision.steps().map(|run| run.position);
        // Adding pods to ones that are not available is no progress.
        let has_grown = new.replicas > furthest.size && old.available() >= old.replicas;
        let is_further =
            has_grown || new.progress.hooks != old.progress.hooks || step(new) != step(old);
        if is_retry {
            *furthest = Furthest {
                at: decided_at,
                size: new.replicas,
                available: new.available(),
            };
        } else if new.phase.is_in_progress() {
            furthest.size = furthest.size.max(new.replicas);
            if is_further {
                furthest.at = furthest.at.max(decided_at);
            }
        }
        if new.progress.paused_at.is_some() {
            self.audit.paused_at.get_or_insert(decided_at);
        } else if let Some(paused_at) = self.audit.paused_at.take() {
            let without_the_pause = furthest.at + (decided_at - paused_at);
            furthest.at = furthest.at.max(without_the_pause.min(decided_at));
        }
        if old.phase.is_in_progress() && new.phase == Phase::Failed {
            self.audit_failure(old, new);
        }
    }

    fn audit_failure(&mut self, old: &Revision, new: &Revision) {
        match new.attempt.outcome {
            Some(Outcome::DeployerNotCreated | Outcome::DeployerNotStarted) => {
                let is_due = self.server.now >= self.audit.wanted_at + TIMEOUT;
                self.require(Promise::NoEarlyTimeout, is_due);
                let has_succeeded = self.audit.succeeded == Some(Turn::of(old));
                self.require(Promise::NoTimeoutAfterSuccess, !has_succeeded);
            }
            Some(Outcome::NoProgress) if new.is_podless() => self.audit_progress_timeout(),
            _ => {}
        }
    }

    fn audit_progress_timeout(&mut self) {
        // A pod that became ready and was deleted between two passes is progress that no one saw.
        let may_have_missed_progress = self.audit.replicas_lost > 0;
        let is_due =
            self.server.now >= self.audit.furthest.at + TIMEOUT || may_have_missed_progress;
        self.require(
            Promise::NoEarlyTimeout,
            is_due && !self.server.objects.latest().paused,
        );
    }

    /// `None` if the process is a daemon.
    fn turn_of_deployer(&self, process: usize) -> Option<Turn> {
        let assignment = self.processes[process].assignment()?;
        let (_, revision) = names::split_revision(&assignment.revision)?;
        Some(Turn {
            revision,
            attempt_id: assignment.attempt_id,
            ended: false,
        })
    }

    /// A deployer may scale or start a hook only if no later deployer has done so, and no earlier
    /// deployer or hook can still act.
    fn audit_deployer(&mut self, seat: Seat, worker: &Worker) {
        if worker.overtaken && !self.is_awaited(seat.process) {
            self.audit.overtaken = true;
        }
        let turn = match worker.controller {
            Controller::Workload => return,
            Controller::Rollout => {
                let seen = &worker.driver.pass.as_ref().unwrap().seen;
                Turn::of(seen.revisions.last().unwrap())
            }
            Controller::Deployer(_) => {
                self.processes[seat.process].has_written = true;
                self.turn_of_deployer(seat.process).unwrap()
            }
        };
        let has_rival = (0..self.processes.len()).any(|other| {
            other != seat.process && self.processes[other].has_written && self.is_awaited(other)
        });
        let objects = &self.server.objects;
        let is_of_another_attempt = |pod: &Pod| {
            objects.owner_of(pod).number != turn.revision
                || pod.attempt_id.retries != turn.attempt_id.retries
        };
        let has_foreign_hook = objects.pods().any(|pod| {
            matches!(pod.role, Role::Hook(_)) && self.may_act(pod) && is_of_another_attempt(pod)
        });
        let is_latest = turn >= self.audit.last_deployer;
        self.require(
            Promise::OneDeployer,
            is_latest && !has_rival && !has_foreign_hook,
        );
        self.audit.last_deployer = turn;
    }

    fn audit_bounds(&mut self, old: &Revision, new: &Revision) {
        let bounds = self.scenario.rolling_bounds();
        let Some((surge, unavailable)) = bounds.filter(|_| !self.has_traffic()) else {
            return;
        };
        // A new `replicas` takes a while to reach whoever scales, so every one so far is allowed.
        let mut sizes = vec![self.scenario.replicas];
        for request in &self.scenario.script[..self.asked] {
            if let user::Request::Scale(size) = request {
                sizes.push(*size);
            }
        }
        let pods = |revision: &Revision| self.replicas_of(revision).len() as u32;
        let ready = |revision: &Revision| {
            self.replicas_of(revision)
                .iter()
                .filter(|pod| pod.ready)
                .count() as u32
        };
        let revisions = self.server.objects.revisions();
        if new.replicas > old.replicas {
            let most: u32 = revisions
                .map(|revision| revision.replicas.max(pods(revision)))
                .sum();
            self.require(
                Promise::RollingBounds,
                most <= sizes.iter().max().unwrap() + surge,
            );
        } else if new.replicas < old.replicas.min(ready(new)) {
            let left: u32 = revisions
                .map(|revision| revision.replicas.min(ready(revision)))
                .sum();
            let allowed_missing = unavailable + self.audit.replicas_lost;
            self.require(
                Promise::RollingBounds,
                left + allowed_missing >= *sizes.iter().min().unwrap(),
            );
        }
    }
}

/// A run asks for a size, and its ReplicaSet gets that in a later write.
fn with_asked_size(revision: &Revision) -> Cow<'_, Revision> {
    match &revision.set {
        Some(set) => Cow::Owned(Revision {
            replicas: set.size.replicas,
            ..revision.clone()
        }),
        None => Cow::Borrowed(revision),
    }
}
