//! Gates in the model: a Prometheus that may show anything at any check, the promises about what it
//! has shown, and the searches.

use std::hash::{Hash, Hasher};

use serde_json::{Value, json};

use super::audit::Promise;
use super::bugs::{Bug, assert_caught};
use super::checker::{assert_all_hold, assert_holds};
use super::policies::{BY_PODS, CANARY, Release, weight};
use super::process::Worker;
use super::scenario::{ANY, Fault, Scenario};
use super::user::Request::*;
use super::witnesses::Witness::*;
use super::world::World;
use crate::api::{Analysis, OnTimeout, Phase, Router, Span, Step, Time};
use crate::observed::{Answer, Measured, Period, Probe, Query, Revision};
use crate::testing::fixtures::Sight::*;
use crate::testing::fixtures::{Sight, answer_to, backlog_gate, errors_gate, probes_of};

#[derive(Clone, Copy, Debug)]
pub struct Gating {
    is_comparison: bool,
    /// Each answer is any one of these.
    pub sights: &'static [Sight],
}

impl Gating {
    pub fn add_to(self, policy: &mut Value) {
        let gate = if self.is_comparison {
            errors_gate()
        } else {
            backlog_gate(2)
        };
        policy["gates"] = json!([gate]);
        policy["warmUp"] = json!(0);
        // A pause waits for its gates for 30 minutes, which would be too many checks to search.
        let mut steps = policy["steps"].as_array().unwrap().iter();
        if steps.any(|step| step["pause"]["duration"] != Value::Null) {
            policy["interval"] = json!("10m");
        }
    }

    /// How many faulty checks fail the gate, and how many healthy ones pass it. No story mixes the
    /// two for a comparison.
    fn checks_needed(self) -> (u32, u32) {
        if self.is_comparison { (3, 6) } else { (2, 2) }
    }
}

/// A process's latest query to Prometheus.
#[derive(Clone)]
pub struct Asked {
    pub query: Query,
    pub answer: Option<Answer>,
}

impl Hash for Asked {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.query, format!("{:?}", self.answer)).hash(hasher);
    }
}

/// What Prometheus has really shown of one attempt, in the answers that were stored.
#[derive(Clone, Default, Hash)]
pub struct GateAudit {
    attempt: (u64, u32),
    faulty: u32,
    healthy: u32,
    is_blind: bool,
    counted_until: Option<Time>,
}

impl World {
    pub fn gating(&self) -> Option<Gating> {
        self.scenario.release?.gating
    }

    pub fn ask_prometheus(&mut self, process: usize, query: &Query) {
        let asked = &mut self.processes[process].asked;
        if asked
            .as_ref()
            .is_none_or(|it| it.answer.is_some() && it.query != *query)
        {
            *asked = Some(Asked {
                query: query.clone(),
                answer: None,
            });
        }
    }

    pub fn answer(&mut self, process: usize, sight: Sight) {
        let asked = self.processes[process].asked.as_mut().unwrap();
        let measure = |probe: &Probe, at| sight.measured(probe, at);
        asked.answer = Some(answer_to(&asked.query, self.server.now, measure));
    }

    /// Called after each edit of a revision.
    pub fn audit_gates(&mut self, worker: &Worker, old: &Revision, new: &Revision) {
        let (Some(gating), Some(before), Some(after)) = (self.gating(), old.steps(), new.steps())
        else {
            return;
        };
        let attempt = (new.number, new.attempt.retries);
        if self.audit.gates.attempt != attempt {
            self.audit.gates = GateAudit {
                attempt,
                ..GateAudit::default()
            };
        }
        let (to_fail, to_pass) = gating.checks_needed();
        let audit = self.audit.gates.clone();
        let goes_on = after.position > before.position || after.weight > before.weight;
        if audit.faulty >= to_fail {
            self.require(
                Promise::FailedGateRollsBack,
                !goes_on && new.phase != Phase::Complete,
            );
        }
        if let Some(Step::Analysis(analysis)) = before.current().filter(|_| goes_on) {
            let needed = if analysis.on_timeout == OnTimeout::Pass {
                1
            } else {
                to_pass
            };
            let is_approved = old.promoted().is_some_and(|it| it.covers(before.number()));
            let has_evidence = audit.healthy >= needed && !audit.is_blind;
            self.require(Promise::NoDataNeverPasses, has_evidence || is_approved);
        }
        if goes_on && matches!(before.current(), Some(Step::Wait(_))) {
            let is_approved = old.promoted().is_some_and(|it| it.covers(before.number()));
            let has_evidence = audit.healthy > 0 && !audit.is_blind;
            self.require(Promise::PausesNeedEvidence, has_evidence || is_approved);
        }
        let checked_at = |revision: &Revision| Some(revision.steps()?.gates.as_ref()?.checked_at);
        if checked_at(new).is_some_and(|at| Some(at) != checked_at(old)) {
            self.audit_check(gating, worker);
        }
    }

    fn audit_check(&mut self, gating: Gating, worker: &Worker) {
        // A check for which no pod was ready has asked nothing, so any answer is an earlier one.
        let latest = self.server.objects.latest().steps().unwrap();
        let gate = &latest.gates.as_ref().unwrap().gates[0];
        if gate.no_data.as_ref().is_some_and(|it| it.query.is_none()) {
            self.audit.gates.is_blind = true;
            // Only a pod that was really lost excuses a gap between two periods.
            if self.audit.replicas_lost > 0 {
                self.audit.gates.counted_until = None;
            }
            return;
        }
        let answers = &worker.driver.pass.as_ref().unwrap().seen.answers;
        let Some((query, answer)) = answers.iter().next() else {
            return;
        };
        let (probe, reading) = (&probes_of(query)[0], &answer.readings()[0]);
        if let (
            Probe::Compare {
                period: Period::Since(start),
                ..
            },
            Some(end),
        ) = (probe, self.audit.gates.counted_until)
        {
            self.require(Promise::PeriodsJoinUp, *start == end);
        }
        let audit = &mut self.audit.gates;
        if !matches!(reading.measured, Measured::Unanswered(_)) && gating.is_comparison {
            audit.counted_until = Some(reading.at);
        }
        audit.is_blind = matches!(
            reading.measured,
            Measured::Nothing(_) | Measured::Unanswered(_)
        );
        if reading.measured == Healthy.measured(probe, reading.at) {
            audit.healthy += 1;
            // A gate that has failed stays failed.
            if audit.faulty < gating.checks_needed().0 {
                audit.faulty = 0;
            }
        } else if !audit.is_blind {
            (audit.healthy, audit.faulty) = (0, audit.faulty + 1);
        }
    }

    /// For a state in which nothing is left to do.
    pub fn judge_gates(&self) -> Result<(), Promise> {
        let (audit, latest) = (&self.audit.gates, self.server.objects.latest());
        let has_failed = self
            .gating()
            .is_some_and(|it| audit.faulty >= it.checks_needed().0);
        let is_latest = audit.attempt == (latest.number, latest.attempt.retries);
        if has_failed && is_latest && (latest.phase != Phase::Failed || latest.replicas > 0) {
            return Err(Promise::FailedGateRollsBack);
        }
        Ok(())
    }
}

const fn analysis(timeout: u32, on_timeout: OnTimeout) -> Step {
    Step::Analysis(Analysis {
        timeout: Span(timeout),
        on_timeout,
    })
}

const fn gated(
    router: Router,
    steps: &'static [Step],
    is_comparison: bool,
    sights: &'static [Sight],
) -> Option<Release> {
    Some(Release {
        steps,
        router,
        gating: Some(Gating {
            is_comparison,
            sights,
        }),
    })
}

/// Checks are 20 s apart, so this analysis has three.
pub const THRESHOLD: Scenario = Scenario {
    name: "threshold",
    release: gated(
        Router::Pods,
        const { &[weight(50), analysis(70, OnTimeout::Pause)] },
        false,
        &[Healthy, Faulty, Empty],
    ),
    replicas: 1,
    script: &[],
    reaches: &[Completed, GateFailed, AtApproval],
    ..BY_PODS
};
const PASS_ON_TIMEOUT: Scenario = Scenario {
    name: "threshold, pass on timeout",
    release: gated(
        Router::Pods,
        const { &[weight(50), analysis(30, OnTimeout::Pass)] },
        false,
        &[Healthy, Faulty, Empty, Down],
    ),
    reaches: &[Completed, AtApproval],
    ..THRESHOLD
};
pub const FAULTY_COMPARISON: Scenario = Scenario {
    name: "comparison by route, faulty",
    release: gated(
        Router::Route,
        const { &[weight(20), analysis(90, OnTimeout::Pause)] },
        true,
        &[Faulty, Down],
    ),
    script: &[],
    reaches: &[Split, GateFailed, AtApproval],
    ..CANARY
};
const HEALTHY_COMPARISON: Scenario = Scenario {
    name: "comparison, healthy",
    release: gated(
        Router::Pods,
        const { &[weight(50), analysis(150, OnTimeout::Fail)] },
        true,
        &[Healthy, Empty],
    ),
    reaches: &[Completed, GateFailed],
    ..THRESHOLD
};

/// Its pause has had its time before the first check.
pub const SHORT_PAUSE: Scenario = Scenario {
    name: "threshold, short pause",
    release: gated(
        Router::Pods,
        const { &[weight(50), Step::Wait(Span(10))] },
        false,
        &[Healthy, Faulty, Empty, Down],
    ),
    ..THRESHOLD
};

#[test]
fn a_pause_needs_evidence_whatever_prometheus_shows_and_whoever_leads() {
    assert_holds(SHORT_PAUSE.under(&[&[Fault::Crash, Fault::FormerLeader, Fault::LostReply]]));
}

#[test]
fn ending_a_pause_while_a_gate_objects_or_is_blind_is_caught() {
    let bugs = [
        Bug::EndsPauseOnTime,
        Bug::OverlooksObjection,
        Bug::TakesNoDataForGood,
    ];
    for bug in bugs {
        assert_caught(bug, Promise::PausesNeedEvidence, SHORT_PAUSE);
    }
}

#[test]
fn gates_hold_whatever_prometheus_shows_and_whoever_leads() {
    assert_holds(PASS_ON_TIMEOUT.under(&[ANY]));
    assert_holds(THRESHOLD.under(&[&[Fault::Crash, Fault::FormerLeader, Fault::LostReply]]));
    assert_holds(FAULTY_COMPARISON.under(&[&[Fault::Crash, Fault::LostReply]]));
    assert_holds(HEALTHY_COMPARISON);
}

#[test]
fn a_promotion_cannot_outrun_a_gate_that_has_failed() {
    assert_holds(Scenario {
        script: &[PromoteFully],
        ..THRESHOLD
    });
}

#[test]
#[ignore = "takes minutes"]
fn soak_gates_with_any_one_fault() {
    let stories = [
        THRESHOLD,
        FAULTY_COMPARISON,
        HEALTHY_COMPARISON,
        SHORT_PAUSE,
    ];
    assert_all_hold(stories.map(|story| story.under(&[ANY])));
}

#[test]
fn going_on_after_a_gate_has_failed_is_caught() {
    assert_caught(
        Bug::ForgetsFailedGate,
        Promise::FailedGateRollsBack,
        THRESHOLD,
    );
}

#[test]
fn taking_no_data_for_a_good_result_is_caught() {
    for story in [THRESHOLD, PASS_ON_TIMEOUT] {
        assert_caught(Bug::TakesNoDataForGood, Promise::NoDataNeverPasses, story);
    }
}

#[test]
fn counting_a_period_twice_is_caught() {
    assert_caught(
        Bug::OverlapsPeriods,
        Promise::PeriodsJoinUp,
        FAULTY_COMPARISON,
    );
}
