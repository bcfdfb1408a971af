//! Counters and histograms. Their labels are closed sets, so they do not grow with the cluster.

use std::time::Duration;

use chrono::TimeDelta;
use prometheus::proto::MetricFamily;
use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, Opts,
};
use strum::IntoEnumIterator;

use super::catalog::Catalog;
use super::controller::Controller;
use crate::api::{HookStage, Outcome, Phase, StrategyKind};
use crate::cluster::{Observer, Resource};
use crate::observed::Kind;
use crate::plan::{CheckResult, Notice};
use crate::process;

const UNKNOWN_STRATEGY: &str = "unknown";
const ROLLOUT_BUCKETS: [f64; 15] = [
    0.25, 0.5, 1., 2.5, 5., 10., 20., 40., 60., 120., 300., 600., 1200., 3600., 21600.,
];
const QUICK_BUCKETS: [f64; 12] = [
    0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 10., 60.,
];

pub struct Metrics {
    pub(super) catalog: Catalog,
    transitions: IntCounterVec,
    phase_duration: HistogramVec,
    rollouts: IntCounterVec,
    rollout_duration: HistogramVec,
    hooks: IntCounterVec,
    hook_duration: HistogramVec,
    gate_checks: IntCounterVec,
    timeouts: IntCounterVec,
    lateness: Histogram,
    conflicts: IntCounterVec,
    reconcile_duration: HistogramVec,
    reconcile_errors: IntCounterVec,
    requests: IntCounterVec,
    dropped_events: IntCounter,
    leader: IntGauge,
    pub oc_api_unreachable: IntGauge,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Metrics> {
        let mut catalog = Catalog::default();
        let counter =
            |name, help, labels: &[&str]| IntCounterVec::new(Opts::new(name, help), labels);
        let options =
            |name, help, buckets: &[f64]| HistogramOpts::new(name, help).buckets(buckets.to_vec());
        let histogram =
            |name, help, label, buckets| HistogramVec::new(options(name, help, buckets), &[label]);

        let build = Opts::new("rolloutd_build_info", "Always 1.")
            .const_label("version", env!("CARGO_PKG_VERSION"))
            .const_label("commit", process::COMMIT);
        catalog.add(IntGauge::with_opts(build))?.set(1);
        let metrics = Metrics {
            leader: catalog.add(IntGauge::new(
                "rolloutd_leader",
                "1 on the replica that holds the Lease, else 0.",
            ))?,
            transitions: catalog.add(counter(
                "rolloutd_phase_transitions_total",
                "Changes of a rollout's phase. A retry goes from Failed to New.",
                &["from", "to"],
            ))?,
            phase_duration: catalog.add(histogram(
                "rolloutd_phase_duration_seconds",
                "Time spent in New, Pending or Running, counted on leaving it.",
                "phase",
                &ROLLOUT_BUCKETS,
            ))?,
            rollouts: catalog.add(counter(
                "rolloutd_rollouts_total",
                "Rollouts that ended. A retried one counts each time.",
                &["strategy", "reason"],
            ))?,
            rollout_duration: catalog.add(histogram(
                "rolloutd_rollout_duration_seconds",
                "Time that completed rollouts took, pauses included.",
                "strategy",
                &ROLLOUT_BUCKETS,
            ))?,
            hooks: catalog.add(counter(
                "rolloutd_hooks_total",
                "Hooks that succeeded or failed, counted when their rollout ends.",
                &["stage", "result"],
            ))?,
            hook_duration: catalog.add(histogram(
                "rolloutd_hook_duration_seconds",
                "Time that hooks took.",
                "stage",
                &ROLLOUT_BUCKETS,
            ))?,
            gate_checks: catalog.add(counter(
                "rolloutd_gate_checks_total",
                "Checks of one gate: measured, no_data, or error if Prometheus did not answer.",
                &["result"],
            ))?,
            timeouts: catalog.add(counter(
                "rolloutd_timeouts_total",
                "Rollouts that timed out before their deployer pod started.",
                &["phase"],
            ))?,
            lateness: catalog.add(Histogram::with_opts(options(
                "rolloutd_timeout_lateness_seconds",
                "How long after its deadline each of those timeouts was decided.",
                &QUICK_BUCKETS,
            )))?,
            conflicts: catalog.add(counter(
                "rolloutd_conflicts_total",
                "Writes that met a 409, and were decided again. Some are normal.",
                &["kind"],
            ))?,
            reconcile_duration: catalog.add(histogram(
                "rolloutd_reconcile_duration_seconds",
                "Time of one reconciliation.",
                "controller",
                &QUICK_BUCKETS,
            ))?,
            reconcile_errors: catalog.add(counter(
                "rolloutd_reconcile_errors_total",
                "Reconciliations in which a request failed, other than a refused pod or revision.",
                &["controller"],
            ))?,
            requests: catalog.add(counter(
                "rolloutd_api_requests_total",
                "Requests to the API server. The code is 200 for any success, and none if no answer came.",
                &["verb", "resource", "code"],
            ))?,
            dropped_events: catalog.add(IntCounter::new(
                "rolloutd_events_dropped_total",
                "Events that were dropped because too many of their namespace were waiting.",
            ))?,
            oc_api_unreachable: catalog.add(IntGauge::new(
                "rolloutd_oc_api_unreachable",
                "1 while the API server cannot reach the API for oc, else 0.",
            ))?,
            catalog,
        };
        metrics.start_at_zero();
        Ok(metrics)
    }

    /// `increase()` cannot see the first count of a series that did not exist before it.
    fn start_at_zero(&self) {
        for strategy in StrategyKind::iter().map(<&str>::from) {
            for outcome in Outcome::iter() {
                self.rollouts.with_label_values(&[strategy, outcome.into()]);
            }
            self.rollout_duration.with_label_values(&[strategy]);
        }
        self.rollouts
            .with_label_values(&[UNKNOWN_STRATEGY, Outcome::Unreadable.into()]);
        let stages = HookStage::ALL.into_iter().chain([HookStage::Step(1)]);
        for stage in stages.map(<&str>::from) {
            self.hooks.with_label_values(&[stage, hook_result(true)]);
            self.hooks.with_label_values(&[stage, hook_result(false)]);
            self.hook_duration.with_label_values(&[stage]);
        }
        for phase in Phase::IN_PROGRESS.map(<&str>::from) {
            self.timeouts.with_label_values(&[phase]);
            self.phase_duration.with_label_values(&[phase]);
        }
        for result in CheckResult::iter().map(<&str>::from) {
            self.gate_checks.with_label_values(&[result]);
        }
        for kind in Kind::iter().map(<&str>::from) {
            self.conflicts.with_label_values(&[kind]);
        }
        for controller in Controller::iter().map(<&str>::from) {
            self.reconcile_errors.with_label_values(&[controller]);
        }
    }

    pub fn is_leader(&self) -> bool {
        self.leader.get() == 1
    }

    pub fn set_leader(&self, leads: bool) {
        self.leader.set(leads.into());
    }

    pub fn reconciled(&self, controller: Controller, took: Duration, failed: bool) {
        let labels = [<&str>::from(controller)];
        self.reconcile_duration
            .with_label_values(&labels)
            .observe(took.as_secs_f64());
        self.reconcile_errors
            .with_label_values(&labels)
            .inc_by(failed.into());
    }

    pub fn gather(&self) -> Vec<MetricFamily> {
        self.catalog.gather()
    }
}

fn hook_result(succeeded: bool) -> &'static str {
    if succeeded { "succeeded" } else { "failed" }
}

pub(super) fn seconds(span: TimeDelta) -> f64 {
    span.as_seconds_f64().max(0.)
}

impl Observer for Metrics {
    fn noticed(&self, notice: &Notice) {
        match *notice {
            Notice::Event(ref event) => {
                let (about, reason) = (&event.about, <&str>::from(event.reason));
                let kind = <&str>::from(about.kind);
                tracing::info!(
                    namespace = about.namespace,
                    kind,
                    name = about.name,
                    reason,
                    "{}",
                    event.message
                );
            }
            Notice::GateChecked(result) => {
                self.gate_checks
                    .with_label_values(&[<&str>::from(result)])
                    .inc();
            }
            Notice::Moved { from, to, after } => {
                self.transitions
                    .with_label_values(&[<&str>::from(from), to.into()])
                    .inc();
                if from.is_in_progress() {
                    self.phase_duration
                        .with_label_values(&[<&str>::from(from)])
                        .observe(seconds(after));
                }
            }
            Notice::Ended {
                strategy,
                outcome,
                after,
            } => {
                let strategy = strategy.map_or(UNKNOWN_STRATEGY, <&str>::from);
                self.rollouts
                    .with_label_values(&[strategy, outcome.into()])
                    .inc();
                if outcome == Outcome::Complete {
                    self.rollout_duration
                        .with_label_values(&[strategy])
                        .observe(seconds(after));
                }
            }
            Notice::HookEnded {
                stage,
                succeeded,
                after,
            } => {
                self.hooks
                    .with_label_values(&[stage.into(), hook_result(succeeded)])
                    .inc();
                self.hook_duration
                    .with_label_values(&[<&str>::from(stage)])
                    .observe(seconds(after));
            }
            Notice::TimedOut { waiting_in, late } => {
                self.timeouts
                    .with_label_values(&[<&str>::from(waiting_in)])
                    .inc();
                self.lateness.observe(seconds(late));
            }
        }
    }

    fn conflicted(&self, kind: Kind) {
        self.conflicts
            .with_label_values(&[<&str>::from(kind)])
            .inc();
    }

    fn dropped_event(&self) {
        self.dropped_events.inc();
    }

    fn requested(&self, verb: &'static str, resource: Resource, code: Option<u16>) {
        let code = code.map_or("none".to_owned(), |code| code.to_string());
        self.requests
            .with_label_values(&[verb, resource.into(), &code])
            .inc();
    }
}
