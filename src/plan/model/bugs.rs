//! Five classic bugs, seeded around the production code to show that the promises have teeth.

use std::sync::Arc;

use super::audit::Promise;
use super::checker::search;
use super::driver::Driver;
use super::scenario::{Fault, Scenario};
use super::user::Request;
use super::world::{Seat, World};
use crate::api::{Executor, Stage, Time};
use crate::plan::{Action, Change, Observed, PodPhase, Role, rollout};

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
}

impl Bug {
    /// Changes what a decision is shown.
    pub fn distort(self, seen: &mut Observed, driver: &Driver, now: Time) {
        let Observed { revisions, pods, .. } = seen;
        match self {
            Bug::PutsDeadlineFirst => {
                for revision in revisions.iter().filter(|it| rollout::deadline(it).is_some_and(|at| now >= at)) {
                    let own = pods.iter_mut().filter(|pod| pod.role == Role::Deployer && pod.maker.is(revision));
                    own.filter(|pod| pod.phase == PodPhase::Succeeded)
                        .for_each(|pod| Arc::make_mut(pod).phase = PodPhase::Pending);
                }
            }
            Bug::RecordsHookLate => {
                if let Some((latest, progress)) = revisions.last_mut().zip(driver.unrecorded.clone()) {
                    Arc::make_mut(latest).progress = progress;
                }
            }
            Bug::AbandonsCancelled => pods.retain(|pod| {
                pod.deletion_deadline.is_none() || !revisions.iter().any(|it| it.cancelled && pod.maker.is(it))
            }),
            Bug::ReplaysAfterConflict | Bug::TrustsAbsence => {}
        }
    }
}

impl World {
    /// Whether [`Bug::RecordsHookLate`] keeps this write from being sent.
    pub fn withholds(&mut self, seat: Seat, action: &Action) -> bool {
        let (true, Action::Edit { changes, .. }) = (self.has(Bug::RecordsHookLate), action) else { return false };
        let stored = &self.server.objects.latest().progress;
        let withheld = match changes.as_slice() {
            [Change::Progress(progress)] if progress.hooks != stored.hooks => Some(progress.clone()),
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
    search(&scenario).unwrap_or_else(|violation| panic!("{}", violation.trace));
    let violation = search(&Scenario { bug: Some(bug), ..scenario }).expect_err("the bug went unnoticed");
    println!("{}", violation.trace);
    assert_eq!(violation.promise, Some(promise));
}

#[test]
fn replaying_a_write_after_a_conflict_is_caught() {
    let scenario = Scenario { faults: &[Fault::Stall, Fault::Delay], budget: 2, ..Scenario::PLAIN };
    assert_caught(Bug::ReplaysAfterConflict, Promise::NoTimeoutAfterSuccess, scenario);
}

#[test]
fn trusting_the_cache_that_a_pod_is_absent_is_caught() {
    let faults = &[Fault::Lag, Fault::LostReply, Fault::Delay];
    assert_caught(Bug::TrustsAbsence, Promise::NoTimeoutAfterSuccess, Scenario { faults, budget: 3, ..Scenario::PLAIN });
}

#[test]
fn putting_the_deadline_ahead_of_a_succeeded_pod_is_caught() {
    let scenario = Scenario { faults: &[Fault::Delay], ..Scenario::PLAIN };
    assert_caught(Bug::PutsDeadlineFirst, Promise::NoTimeoutAfterSuccess, scenario);
}

#[test]
fn recording_a_hook_after_moving_on_is_caught() {
    let podless = Scenario { executor: Executor::Controller, ..Scenario::PLAIN };
    let scenario = Scenario { hooks: &[Stage::Pre], faults: &[Fault::Crash], ..podless };
    assert_caught(Bug::RecordsHookLate, Promise::HooksRunOnce, scenario);
}

#[test]
fn not_waiting_for_a_cancelled_deployer_to_stop_is_caught() {
    let scenario = Scenario { script: &[Request::Image(3)], budget: 0, ..Scenario::PLAIN };
    assert_caught(Bug::AbandonsCancelled, Promise::OneDeployer, scenario);
}
