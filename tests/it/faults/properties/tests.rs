//! Each check accepts a sound history, and objects to the same one with a fault in it.

use std::time::{Duration, Instant};

use chrono::TimeDelta;

use super::super::history::*;
use super::super::network::Write;
use super::always::*;
use super::settled::*;
use super::{Always, Settled, check};

#[derive(Clone)]
struct Scenario {
    history: History,
    now: Time,
}

impl Scenario {
    /// A config of two replicas, whose first revision is Complete and whose second is New.
    fn of(strategy: Strategy) -> Scenario {
        let history = History {
            strategy,
            events: vec![],
            retries: Default::default(),
        };
        let scenario = Scenario {
            history,
            now: Time::default(),
        }
        .config(|it| it.replicas = 2);
        scenario
            .revision(1, |it| {
                (it.phase, it.replicas, it.available) = (Phase::Complete, 2, 2)
            })
            .app("a", 1)
            .app("b", 1)
            .revision(2, |_| ())
    }

    fn rolling() -> Scenario {
        Scenario::of(Strategy::Rolling {
            surge: 50,
            unavailable: 0,
        })
    }

    fn then(&self, subject: Subject) -> Scenario {
        let mut next = self.clone();
        let version = next.history.events.len() as u64;
        next.history.events.push(Event {
            version,
            seen_at: self.now,
            deleted: false,
            subject,
        });
        next
    }

    fn later(&self, milliseconds: i64) -> Scenario {
        Scenario {
            now: self.now + TimeDelta::milliseconds(milliseconds),
            ..self.clone()
        }
    }

    fn config(&self, change: impl FnOnce(&mut Config)) -> Scenario {
        let mut config = self.history.end().config;
        config.generation += 1;
        change(&mut config);
        self.then(Subject::Config(config))
    }

    fn revision(&self, number: u64, change: impl FnOnce(&mut Revision)) -> Scenario {
        let frozen = Frozen {
            generation: 1,
            timeout_seconds: 10,
            ..Frozen::default()
        };
        let known = self.history.end().revisions.remove(&number);
        let mut revision = known.unwrap_or(Revision {
            number,
            frozen,
            ..Revision::default()
        });
        change(&mut revision);
        self.then(Subject::Revision(revision))
    }

    fn phase(&self, phase: Phase) -> Scenario {
        self.revision(2, |it| it.phase = phase)
    }

    fn fail(&self, outcome: Outcome) -> Scenario {
        self.revision(2, |it| {
            (it.phase, it.attempt.outcome) = (Phase::Failed, Some(outcome))
        })
    }

    fn size(&self, number: u64, replicas: u32) -> Scenario {
        self.revision(number, |it| it.replicas = replicas)
    }

    fn pod(&self, uid: &str, revision: u64, role: Role) -> Scenario {
        self.then(Subject::Pod(Pod {
            uid: uid.into(),
            revision,
            role,
            ready: true,
            ..Pod::default()
        }))
    }

    fn app(&self, uid: &str, revision: u64) -> Scenario {
        self.pod(uid, revision, Role::App)
    }

    fn change_pod(&self, uid: &str, change: impl FnOnce(&mut Pod)) -> Scenario {
        let mut pod = self.history.end().pods.remove(uid).unwrap();
        change(&mut pod);
        self.then(Subject::Pod(pod))
    }

    fn stop(&self, uid: &str) -> Scenario {
        self.change_pod(uid, |pod| pod.phase = PodPhase::Succeeded)
    }
}

/// The complaint also has to come out of [`check`], which is all that a run calls.
#[track_caller]
fn assert_reported(faulty: &Scenario, words: &str) {
    assert!(
        check(&faulty.history).any(|it| it.words == words),
        "a run would not report that {words}"
    );
}

#[track_caller]
fn tells_apart(property: Always, sound: Scenario, faulty: Scenario) {
    property(&sound.history).unwrap();
    let violation = property(&faulty.history).unwrap_err();
    assert_eq!(
        violation.version,
        faulty.history.events.last().unwrap().version,
        "{violation:?}"
    );
    assert_reported(&faulty, &violation.words);
}

#[track_caller]
fn tells_ends_apart(property: Settled, sound: Scenario, faulty: Scenario) {
    property(&sound.history.end()).unwrap();
    assert_reported(&faulty, &property(&faulty.history.end()).unwrap_err());
}

#[test]
fn a_phase_that_moves_back_is_caught() {
    let running = Scenario::rolling().phase(Phase::Running);
    let complete = running.phase(Phase::Complete);
    tells_apart(
        phases_move_forward,
        complete.clone(),
        running.phase(Phase::Pending),
    );
    tells_apart(
        phases_move_forward,
        running.phase(Phase::Failed),
        complete.phase(Phase::Failed),
    );

    let reopened = running.phase(Phase::Failed).phase(Phase::New);
    let mut retried = reopened.clone();
    retried
        .history
        .retries
        .insert(reopened.history.events.last().unwrap().version);
    tells_apart(phases_move_forward, retried, reopened);
}

#[test]
fn an_early_timeout_is_caught() {
    let new = Scenario::rolling();
    let after = |scenario: &Scenario, wait, outcome| scenario.later(wait).fail(outcome);
    let unmade = Outcome::DeployerNotCreated;
    tells_apart(
        timeouts_are_earned,
        after(&new, 11_000, unmade),
        after(&new, 10_999, unmade),
    );

    let later = new.later(60_000);
    let retried = later.revision(2, |it| it.attempt.started_at = Some(later.now));
    tells_apart(
        timeouts_are_earned,
        after(&retried, 11_000, unmade),
        after(&retried, 10_999, unmade),
    );
    let (moved, stalled) = (
        later.revision(2, |it| it.progress.at = Some(later.now)),
        Outcome::NoProgress,
    );
    tells_apart(
        timeouts_are_earned,
        after(&moved, 10_000, stalled),
        after(&moved, 9_999, stalled),
    );
}

#[test]
fn a_timeout_after_a_success_is_caught() {
    let overdue = Scenario::rolling()
        .pod("deployer", 2, Role::Deployer)
        .later(60_000);
    let outcome = Outcome::DeployerNotStarted;
    tells_apart(
        timeouts_are_earned,
        overdue.fail(outcome),
        overdue.stop("deployer").fail(outcome),
    );
}

#[test]
fn a_second_deployer_is_caught() {
    let stopping = Scenario::rolling()
        .pod("first", 2, Role::Deployer)
        .change_pod("first", |it| it.terminating = true);
    let pod = |scenario: &Scenario| scenario.pod("second", 3, Role::Deployer);
    tells_apart(
        one_deployer_acts,
        pod(&stopping.stop("first")),
        pod(&stopping),
    );
    let podless = |scenario: &Scenario| {
        scenario.revision(3, |it| {
            (it.phase, it.frozen.executor) = (Phase::Running, Executor::Controller)
        })
    };
    tells_apart(
        one_deployer_acts,
        podless(&stopping.stop("first")),
        podless(&stopping),
    );
}

#[test]
fn a_hook_that_runs_again_or_goes_unrecorded_is_caught() {
    let due = |policy| {
        Scenario::rolling().revision(2, |it| it.frozen.hooks = [(Stage::Pre, policy)].into())
    };
    let record = |scenario: &Scenario, outcome| {
        scenario.revision(2, |it| {
            it.progress.hooks = [(Stage::Pre, HookRun { outcome })].into()
        })
    };
    let launch = |scenario: &Scenario, uid| scenario.pod(uid, 2, Role::Hook(Stage::Pre));
    let ran = |policy| launch(&record(&due(policy), None), "first").stop("first");
    let ended = record(&ran(Policy::Retry), Some(serde::de::IgnoredAny));

    tells_apart(
        hooks_run_once,
        ran(Policy::Abort),
        launch(&due(Policy::Abort), "first"),
    );
    tells_apart(
        hooks_run_once,
        launch(&ran(Policy::Retry), "second"),
        launch(&ran(Policy::Abort), "second"),
    );
    tells_apart(hooks_run_once, ended.clone(), launch(&ended, "second"));
    tells_apart(hooks_run_once, ended.clone(), record(&ended, None));
    tells_apart(
        hooks_run_once,
        ended.phase(Phase::Complete),
        ran(Policy::Abort).phase(Phase::Complete),
    );
}

#[test]
fn a_rolling_update_that_leaves_its_bounds_is_caught() {
    let surged = Scenario::rolling().size(2, 1);
    let shrunk = surged.app("c", 2).size(1, 1);
    tells_apart(rolling_keeps_its_bounds, surged.clone(), surged.size(2, 2));
    tells_apart(rolling_keeps_its_bounds, shrunk.clone(), surged.size(1, 1));
    tells_apart(
        rolling_keeps_its_bounds,
        shrunk.stop("a").size(2, 2),
        shrunk.size(2, 2),
    );

    let uncounted = surged.revision(1, |it| it.available = 1);
    tells_apart(
        rolling_keeps_its_bounds,
        uncounted.size(1, 1),
        uncounted.size(1, 0),
    );

    let failed = |scenario: Scenario| scenario.app("c", 2).phase(Phase::Failed).size(2, 0);
    let first = surged.revision(1, |it| it.phase = Phase::Failed);
    tells_apart(
        rolling_keeps_its_bounds,
        failed(first).size(1, 0),
        failed(surged.clone()).size(1, 0),
    );

    let scaled = surged.config(|it| it.replicas = 4);
    tells_apart(
        rolling_keeps_its_bounds,
        scaled.size(2, 4),
        scaled.size(2, 5),
    );
}

#[test]
fn an_overlap_under_recreate_is_caught() {
    let stopping = Scenario::of(Strategy::Recreate)
        .stop("a")
        .change_pod("b", |it| it.terminating = true);
    tells_apart(
        recreate_never_overlaps,
        stopping.stop("b").app("c", 2),
        stopping.app("c", 2),
    );
}

#[test]
fn a_rollout_that_never_ends_is_caught() {
    let failed = Scenario::rolling().phase(Phase::Failed);
    tells_ends_apart(every_rollout_ended, failed.clone(), Scenario::rolling());
    tells_ends_apart(
        every_rollout_ended,
        failed.clone(),
        failed.pod("hook", 2, Role::Hook(Stage::Pre)),
    );
}

#[test]
fn a_revision_left_at_the_wrong_size_is_caught() {
    let failed = Scenario::rolling().phase(Phase::Failed);
    for faulty in [
        failed.size(2, 1),
        failed.size(1, 1),
        failed.stop("a"),
        Scenario::rolling().phase(Phase::Complete),
    ] {
        tells_ends_apart(the_newest_complete_revision_serves, failed.clone(), faulty);
    }
}

#[test]
fn a_template_that_is_never_tried_is_caught() {
    let edited = Scenario::rolling().config(|it| it.image = "new".into());
    tells_ends_apart(
        the_last_template_was_tried,
        edited.revision(3, |it| it.frozen.image = "new".into()),
        edited,
    );
}

#[test]
fn a_further_write_is_caught() {
    let at = Instant::now();
    let writes = [Write {
        at,
        request: "PATCH /status".into(),
    }];
    no_further_writes(&writes, at + Duration::from_secs(1)).unwrap();
    no_further_writes(&writes, at).unwrap_err();
}
