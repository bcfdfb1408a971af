//! Bugs that are seeded around the production code, to show that each promise can be broken.

use std::sync::Arc;

use super::audit::Promise;
use super::checker::{assert_breaks, assert_holds};
use super::driver::{Driver, Job};
use super::scenario::Fault::*;
use super::scenario::Scenario;
use super::stories::{CANCEL, EDIT, PRE_HOOK, ROLLBACK, SURGE};
use super::world::{Seat, World};
use crate::api::Time;
use crate::plan::{
    Action, Change, Creation, Observed, Plan, PodPhase, Read, Role, SECOND, rollout,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bug {
    /// After a 409, the driver sends the same edit with the new version.
    ReplaysAfterConflict,
    /// The driver confirms that a pod is absent without asking the server.
    TrustsAbsence,
    /// Past the deadline, the state machine is not shown that its deployer succeeded.
    PutsDeadlineFirst,
    /// The driver keeps a hook's records in memory, until a later write carries them.
    RecordsHookLate,
    /// A cancelled rollout's pods are hidden from every decision as soon as they are deleted.
    AbandonsCancelled,
    /// Every list of revisions counts as read live.
    TrustsRevisions,
    RunsASecondFast,
    SetsNoTimers,
    NeverRollsBack,
    MakesNoThirdRevision,
    KeepsNoStatus,
    ForgetsConditions,
}

impl Bug {
    /// Changes what a decision is shown.
    pub fn distort(self, seen: &mut Observed, now: &mut Time, driver: &Driver) {
        let Observed {
            config,
            revisions,
            pods,
            confirmed,
            ..
        } = seen;
        match self {
            Bug::PutsDeadlineFirst => {
                for revision in revisions
                    .iter()
                    .filter(|it| rollout::deadline(it).is_some_and(|at| *now >= at))
                {
                    let own = pods
                        .iter_mut()
                        .filter(|pod| pod.role == Role::Deployer && pod.owner.is(revision));
                    own.filter(|pod| pod.phase == PodPhase::Succeeded)
                        .for_each(|pod| Arc::make_mut(pod).phase = PodPhase::Pending);
                }
            }
            Bug::RecordsHookLate => {
                if let Some((latest, progress)) =
                    revisions.last_mut().zip(driver.unrecorded.clone())
                {
                    Arc::make_mut(latest).progress = progress;
                }
            }
            Bug::AbandonsCancelled => pods.retain(|pod| {
                pod.deletion_deadline.is_none()
                    || !revisions.iter().any(|it| it.cancelled && pod.owner.is(it))
            }),
            Bug::TrustsRevisions => confirmed.push(Read::Revisions),
            Bug::RunsASecondFast => *now += SECOND,
            Bug::ForgetsConditions => config
                .iter_mut()
                .for_each(|it| Arc::make_mut(it).status.conditions.clear()),
            _ => {}
        }
    }

    /// Changes what was decided.
    pub fn mutate(self, plan: &mut Plan, driver: &Driver) {
        plan.wake_at.take_if(|_| self == Bug::SetsNoTimers);
        plan.effects.retain(|effect| match (self, &effect.action) {
            (Bug::NeverRollsBack, Action::Edit { .. }) => !matches!(driver.job, Job::Config),
            (Bug::MakesNoThirdRevision, Action::Create(Creation::Revision { number: 3, .. })) => {
                false
            }
            (Bug::KeepsNoStatus, Action::SetStatus { .. }) => false,
            _ => true,
        });
    }
}

impl World {
    /// Whether [`Bug::RecordsHookLate`] keeps this write from being sent.
    pub fn withholds(&mut self, seat: Seat, action: &Action) -> bool {
        let (true, Action::Edit { changes, .. }) = (self.has(Bug::RecordsHookLate), action) else {
            return false;
        };
        let stored = &self.server.objects.latest().progress;
        let withheld = match changes.as_slice() {
            [Change::Progress(progress)] if progress.hooks != stored.hooks => {
                Some(progress.clone())
            }
            [.., Change::Progress(_)] => None,
            _ => return false,
        };
        self.driver_mut(seat).unrecorded = withheld;
        self.driver(seat).unrecorded.is_some()
    }
}

/// The scenario has to pass without the bug, so that it is the bug that is caught.
#[track_caller]
fn assert_caught(bug: Bug, promise: Promise, scenario: Scenario) {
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
