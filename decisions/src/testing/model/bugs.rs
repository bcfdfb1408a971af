//! Bugs that are seeded around the production code, to show that the search catches a breach of
//! each promise.

use std::sync::Arc;

use super::audit::Promise;
use super::checker::{assert_breaks, assert_holds};
use super::process::{Controller, Worker};
use super::scenario::Fault::*;
use super::scenario::Scenario;
use super::stories::{
    CANCEL, EDIT, PRE_HOOK, RECREATE, RECREATE_ROLLBACK, ROLLBACK, SCALE_IN_HOOK, SURGE,
};
use super::world::World;
use crate::api::{Passes, Progress, SECOND, Status, StepsRun, Time};
use crate::core::rollout;
use crate::core::strategy::Next;
use crate::observed::{Acceptance, Content, Kind, Observed, PodPhase, Read, Role};
use crate::plan::{Action, Change, Creation, Effect, Plan};
use crate::wire::request::{Reply, Request};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bug {
    /// After a 409, the same edit of a revision is sent again with the new version.
    ReplaysAfterConflict,
    /// A pod that is absent from the cache is confirmed as absent without asking the server.
    TrustsAbsence,
    /// Past the deadline, the state machine is not shown that its deployer has succeeded.
    PutsDeadlineFirst,
    /// A hook's records are kept in memory until a later write carries them.
    RecordsHookLate,
    /// A cancelled rollout's pods count as gone as soon as they are deleted.
    AbandonsCancelled,
    /// The application's pods count as gone as soon as they start to terminate.
    IgnoresTerminatingPods,
    /// The cached revisions always count as just listed.
    TrustsRevisions,
    RunsASecondFast,
    SetsNoTimers,
    NeverRollsBack,
    MakesNoThirdRevision,
    KeepsNoStatus,
    ForgetsConditions,
    /// A rollout that a hook or a pause holds is not shown that `replicas` has changed.
    IgnoresReplicasWhileHeld,
    /// A new generation is noted as observed before its conditions are worked out.
    ObservesGenerationFirst,
    /// A revision's pods count as available as soon as they are asked for, and as endpoints too.
    TakesPodsForAvailable,
    /// Weights count as having been in place for ever.
    SkipsDrain,
    /// A route counts as accepted as soon as it is written.
    TrustsRouter,
    /// A promotion passes whichever pause the rollout is at.
    PromotesAnyPause,
    /// A promotion outlasts a retry.
    PromotesAnyAttempt,
    /// The route is not written after a rollout has failed.
    NeverShiftsBack,
    /// A route seems to have drained as soon as its Gateway has answered.
    MovesBusyService,
    /// A threshold's bad checks are forgotten as soon as they are stored.
    ForgetsFailedGate,
    TakesNoDataForGood,
    /// A timed pause is not shown that the last check was out of bounds.
    OverlooksObjection,
    /// A timed pause is not shown that the rollout has gates.
    EndsPauseOnTime,
    /// Each period begins a second before the last one ended.
    OverlapsPeriods,
    /// Once a revision has been made with tracked content, the ConfigMap seems never to change.
    MissesChangeDuringRollout,
    /// `web-2` seems to have been made without tracked content.
    ForgetsContent,
    /// A copy stays the config's.
    HandsNoCopyOver,
    /// A failed or cancelled revision seems only to have made way for a newer one.
    ForgetsRefusal,
    /// A revision seems to hold nothing back.
    ForgetsWhatIsHeldBack,
    /// A Secret that went out with a refused template counts as rolled out.
    ForgetsRotation,
    /// A ReplicaSet is made without a fence.
    CreatesUnfencedSet,
    /// A Deployment's status always says that its generation has been observed.
    NeverHoldsGenerationBack,
    OverlooksFreeze,
    TakesPeerForHealthy,
    /// `web-2` seems to be an undo, so that the template before it is no way back.
    TakesRevertForRelease,
}

impl Bug {
    /// Makes a decision with `decide`, but with the bug in what it is shown or in its result.
    pub fn decide(
        self,
        controller: &Controller,
        unrecorded: &mut Option<Progress>,
        seen: &Observed,
        mut now: Time,
        decide: impl Fn(&Observed, Time) -> Next,
    ) -> Next {
        if self == Bug::RecordsHookLate {
            return decide_without_recording_hooks(unrecorded, seen, now, decide);
        }
        if self == Bug::ObservesGenerationFirst
            && matches!(controller, Controller::Workload)
            && let Some(config) = &seen.config
            && config.status.observed_generation != config.generation
            && config.status.ready_generation().is_some()
        {
            let status = Box::new(Status {
                observed_generation: config.generation,
                ..config.status.clone()
            });
            return Plan::act(Action::SetStatus {
                config: config.id.clone(),
                status,
            })
            .into();
        }
        if self == Bug::RunsASecondFast {
            now += SECOND;
        }
        let mut seen = seen.clone();
        self.distort(&mut seen, now);
        self.distort_policy(&mut seen);
        self.distort_gates(&mut seen);
        self.distort_content(&mut seen);
        self.distort_refusal(&mut seen);
        self.distort_turn(&mut seen);
        let mut next = decide(&seen, now);
        if let Next::Do(plan) = &mut next {
            if self == Bug::SetsNoTimers {
                plan.wake_at = None;
            }
            plan.effects
                .retain(|effect| !self.drops(controller, &effect.action));
            if self == Bug::TrustsRevisions {
                for effect in &mut plan.effects {
                    effect.rests_on.retain(|read| *read != Read::Revisions);
                }
            }
        }
        next
    }

    fn distort(self, seen: &mut Observed, now: Time) {
        let Observed {
            config,
            revisions,
            pods,
            confirmed,
            ..
        } = seen;
        match self {
            Bug::PutsDeadlineFirst => {
                for pod in pods.iter_mut().filter(|pod| pod.role == Role::Deployer) {
                    let revision = revisions.iter().find(|revision| pod.owner.is(revision));
                    let deadline = revision.and_then(|revision| rollout::deadline(revision));
                    if pod.phase == PodPhase::Succeeded && deadline.is_some_and(|at| now >= at) {
                        Arc::make_mut(pod).phase = PodPhase::Pending;
                    }
                }
            }
            Bug::AbandonsCancelled => {
                for revision in revisions
                    .iter()
                    .filter(|revision| revision.cancellation.is_some())
                {
                    pods.retain(|pod| pod.deletion_deadline.is_none() || !pod.owner.is(revision));
                }
            }
            Bug::IgnoresTerminatingPods => {
                pods.retain(|pod| pod.role != Role::App || pod.deletion_deadline.is_none());
            }
            Bug::TrustsRevisions => confirmed.push(Read::Revisions),
            Bug::ForgetsConditions => {
                if let Some(config) = config {
                    Arc::make_mut(config).status.conditions.clear();
                }
            }
            Bug::IgnoresReplicasWhileHeld if config.is_none() => {
                for revision in revisions {
                    if revision.paused || revision.progress.hooks.running().is_some() {
                        Arc::make_mut(revision).desired = None;
                    }
                }
            }
            _ => {}
        }
    }

    fn distort_policy(self, seen: &mut Observed) {
        let latest = Arc::make_mut(seen.revisions.last_mut().unwrap());
        let (step, retries) = (latest.steps().map(StepsRun::number), latest.attempt.retries);
        match (self, &mut latest.promotion) {
            (Bug::TakesPodsForAvailable, _) => {
                latest.counts.available = latest.replicas;
                let pods = seen.pods.iter().map(|pod| pod.id.name.clone());
                let pods = Vec::from_iter(pods);
                for slice in &mut seen.endpoints {
                    Arc::make_mut(slice).ready_pods.clone_from(&pods);
                }
            }
            (Bug::SkipsDrain, _) => {
                let claims = seen
                    .services
                    .iter_mut()
                    .flat_map(|it| &mut Arc::make_mut(it).claim);
                for settled_at in claims.flat_map(|claim| &mut claim.record.settled_at) {
                    *settled_at = Time::UNIX_EPOCH;
                }
            }
            (Bug::MovesBusyService, _) => {
                let claims = seen
                    .routes
                    .iter_mut()
                    .flat_map(|it| &mut Arc::make_mut(it).claim);
                for settled_at in claims.flat_map(|claim| &mut claim.record.settled_at) {
                    *settled_at = Time::UNIX_EPOCH;
                }
            }
            (Bug::TrustsRouter, _) => {
                for route in &mut seen.routes {
                    Arc::make_mut(route).acceptance = Acceptance::Current;
                }
            }
            (Bug::PromotesAnyPause, Some(promotion)) => {
                promotion.passes = step.map_or(promotion.passes, Passes::Step);
            }
            (Bug::PromotesAnyAttempt, Some(promotion)) => promotion.retries = retries,
            _ => {}
        }
    }

    fn distort_gates(self, seen: &mut Observed) {
        let latest = Arc::make_mut(seen.revisions.last_mut().unwrap());
        let mut steps = latest.progress.steps.as_mut();
        if let (Bug::EndsPauseOnTime, Some(steps)) = (self, &mut steps) {
            steps.gates = None;
        }
        let Some(gates) = steps.and_then(|steps| steps.gates.as_mut()) else {
            return;
        };
        let gate = &mut gates.gates[0];
        match self {
            Bug::ForgetsFailedGate => gate.streak.bad = 0,
            Bug::TakesNoDataForGood if gate.no_data.take().is_some() => gate.streak.good += 1,
            Bug::OverlooksObjection if gate.streak.bad == 1 => {
                (gate.streak.good, gate.streak.bad) = (1, 0);
            }
            Bug::OverlapsPeriods => gate.counted_until -= SECOND,
            _ => {}
        }
    }

    fn distort_content(self, seen: &mut Observed) {
        let latest = Arc::make_mut(seen.revisions.last_mut().unwrap());
        let recorded = latest.tracked().config_maps.values().next().cloned();
        match (self, recorded, seen.tracked.first_mut()) {
            (Bug::MissesChangeDuringRollout, Some(recorded), Some(object)) => {
                Arc::make_mut(object).content = Content::Digest(recorded.source);
            }
            (Bug::ForgetsContent, ..) if latest.number == 2 => latest.tracked = None,
            _ => {}
        }
    }

    fn drops(self, controller: &Controller, action: &Action) -> bool {
        match (self, action) {
            (Bug::NeverRollsBack, Action::Edit { .. }) => {
                matches!(controller, Controller::Workload)
            }
            (Bug::MakesNoThirdRevision, Action::Create(Creation::Revision { number: 3, .. })) => {
                true
            }
            (Bug::HandsNoCopyOver, Action::SetOwners { .. }) => true,
            (Bug::KeepsNoStatus, Action::SetStatus { .. }) => true,
            (Bug::NeverShiftsBack, Action::SetRoute { wanted, .. }) => {
                let turn = wanted.record.written_for;
                turn.is_some_and(|turn| turn.ended) && wanted.rules[0].backends.len() == 1
            }
            _ => false,
        }
    }
}

/// An edit that would only record a hook is applied to `unrecorded`, and is not sent.
fn decide_without_recording_hooks(
    unrecorded: &mut Option<Progress>,
    seen: &Observed,
    now: Time,
    decide: impl Fn(&Observed, Time) -> Next,
) -> Next {
    let mut seen = seen.clone();
    loop {
        let latest = seen.revisions.last_mut().unwrap();
        if let Some(progress) = unrecorded {
            Arc::make_mut(latest).progress = progress.clone();
        }
        let hooks = latest.progress.hooks.clone();
        let next = decide(&seen, now);
        let Next::Do(plan) = &next else { return next };
        if let [
            Effect {
                action: Action::Edit { changes, .. },
                ..
            },
        ] = plan.effects.as_slice()
            && let [Change::Progress(progress)] = changes.as_slice()
            && progress.hooks != hooks
        {
            *unrecorded = Some(progress.clone());
        } else {
            return next;
        }
    }
}

impl Worker {
    /// For [`Bug::RecordsHookLate`]: a write of the progress record carries what was kept back.
    pub fn note_recorded(&mut self, action: &Action) {
        if let Action::Edit { changes, .. } = action
            && let Some(Change::Progress(_)) = changes.last()
        {
            self.unrecorded = None;
        }
    }

    /// For [`Bug::TrustsAbsence`]: whether the request reads a pod that this pass has not seen.
    pub fn has_not_seen_pod(&self, request: &Request) -> bool {
        let (Request::Get(name), Some(pass)) = (request, &self.driver.pass) else {
            return false;
        };
        name.kind == Kind::Pod && pass.seen.pod(&name.name).is_none()
    }
}

impl World {
    /// For [`Bug::ReplaysAfterConflict`]: applies a patch of a revision whatever its version.
    pub fn replay(&mut self, request: &Request) -> Option<Reply> {
        match request {
            Request::Patch { object, patch, .. } if object.kind == Kind::Revision => {
                self.server.patch(&object.name, patch);
                Some(self.server.reply_with(&object.name))
            }
            _ => None,
        }
    }
}

/// The scenario has to pass without the bug, so that it is the bug that is caught.
#[track_caller]
pub fn assert_caught(bug: Bug, promise: Promise, scenario: Scenario) {
    assert_holds(scenario);
    assert_breaks(
        promise,
        Scenario {
            bug: Some(bug),
            ..scenario
        },
    );
}

#[test]
fn replaying_a_write_after_a_conflict_is_caught() {
    assert_caught(
        Bug::ReplaysAfterConflict,
        Promise::NoTimeoutAfterSuccess,
        SURGE.under(&[&[Delay], &[Stall]]),
    );
}

#[test]
fn trusting_the_cache_that_a_pod_is_absent_is_caught() {
    assert_caught(
        Bug::TrustsAbsence,
        Promise::NoTimeoutAfterSuccess,
        SURGE.under(&[&[Lag], &[LostReply], &[Delay]]),
    );
}

#[test]
fn putting_the_deadline_ahead_of_a_succeeded_pod_is_caught() {
    assert_caught(
        Bug::PutsDeadlineFirst,
        Promise::NoTimeoutAfterSuccess,
        SURGE.under(&[&[Delay]]),
    );
}

#[test]
fn recording_a_hook_after_moving_on_is_caught() {
    assert_caught(
        Bug::RecordsHookLate,
        Promise::HooksRunOnce,
        PRE_HOOK.podless().under(&[&[Crash]]),
    );
}

#[test]
fn not_waiting_for_a_cancelled_deployer_to_stop_is_caught() {
    assert_caught(Bug::AbandonsCancelled, Promise::OneDeployer, EDIT);
}

#[test]
fn the_other_promises_can_be_broken_too() {
    assert_caught(
        Bug::ReplaysAfterConflict,
        Promise::PhasesAdvance,
        SURGE.under(&[&[FormerLeader]]),
    );
    assert_caught(
        Bug::RunsASecondFast,
        Promise::NoEarlyTimeout,
        SURGE.under(&[&[Delay]]),
    );
    assert_caught(
        Bug::TrustsRevisions,
        Promise::RollingBounds,
        CANCEL.under(&[&[Lag]]),
    );
    assert_caught(Bug::SetsNoTimers, Promise::RolloutsEnd, ROLLBACK);
    assert_caught(Bug::NeverRollsBack, Promise::SizesSettle, ROLLBACK);
    assert_caught(
        Bug::MakesNoThirdRevision,
        Promise::LastTemplateIsTried,
        EDIT.podless(),
    );
    assert_caught(Bug::KeepsNoStatus, Promise::StatusCatchesUp, SURGE);
    assert_caught(Bug::ForgetsConditions, Promise::WritesStop, SURGE);
}

#[test]
fn not_waiting_for_terminating_pods_under_recreate_is_caught() {
    for scenario in [RECREATE, RECREATE.podless(), RECREATE_ROLLBACK] {
        assert_caught(Bug::IgnoresTerminatingPods, Promise::NoOverlap, scenario);
    }
}

#[test]
fn keeping_the_last_generations_ready_condition_is_caught() {
    assert_caught(
        Bug::ObservesGenerationFirst,
        Promise::ReadyMeansComplete,
        EDIT.podless().following_readiness(),
    );
}

#[test]
fn ignoring_replicas_during_a_hook_is_caught() {
    assert_caught(
        Bug::IgnoresReplicasWhileHeld,
        Promise::HoldsFollowReplicas,
        SCALE_IN_HOOK,
    );
}
