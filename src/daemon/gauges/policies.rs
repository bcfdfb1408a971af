//! The gauges of a rollout's steps and gates.

use prometheus::{GaugeVec, Opts};

use crate::api::{StepsRun, Time};
use crate::core::gates::GateVerdict;
use crate::core::report::GateReport;
use crate::daemon::catalog::Catalog;
use crate::daemon::metrics::seconds;
use crate::observed::Revision;

pub struct PolicyGauges {
    step: GaugeVec,
    steps: GaugeVec,
    weight: GaugeVec,
    approval_wait: GaugeVec,
    no_data: GaugeVec,
    nearness: GaugeVec,
    bad_requests: GaugeVec,
}

impl PolicyGauges {
    pub fn new(catalog: &mut Catalog) -> prometheus::Result<PolicyGauges> {
        let mut gauge = |name: &str, help: &str, more_labels: &[&str]| {
            let labels = [&["namespace", "name"], more_labels].concat();
            catalog.add(GaugeVec::new(Opts::new(name, help), &labels))
        };
        Ok(PolicyGauges {
            step: gauge(
                "rolloutd_rollout_step",
                "The number of a rollout's current step, from 1.",
                &[],
            )?,
            steps: gauge(
                "rolloutd_rollout_steps",
                "How many steps a rollout has.",
                &[],
            )?,
            weight: gauge(
                "rolloutd_rollout_weight_ratio",
                "The weight of a rollout's new revision, from 0 to 1. It is not a measurement.",
                &[],
            )?,
            approval_wait: gauge(
                "rolloutd_approval_wait_seconds",
                "Time since a rollout began to wait for approval.",
                &[],
            )?,
            no_data: gauge(
                "rolloutd_gate_no_data",
                "1 while a gate's last check has had no data, else 0.",
                &["gate"],
            )?,
            nearness: gauge(
                "rolloutd_gate_progress_ratio",
                "How near a gate is to the verdicts pass and fail, from 0 to 1.",
                &["gate", "verdict"],
            )?,
            bad_requests: gauge(
                "rolloutd_gate_bad_requests_ratio",
                "The share of bad requests that a comparison has counted for the new and the old revision.",
                &["gate", "revision"],
            )?,
        })
    }

    pub fn add(&self, revision: &Revision, run: &StepsRun, now: Time) {
        let set = |gauge: &GaugeVec, more_labels: &[&str], value| {
            let config = [revision.id.namespace.as_str(), &revision.workload];
            gauge
                .with_label_values(&[&config, more_labels].concat())
                .set(value);
        };
        set(&self.step, &[], run.number() as f64);
        set(&self.steps, &[], run.listed().count() as f64);
        set(&self.weight, &[], f64::from(run.weight) / 100.);
        if revision.awaits_approval() {
            let since = run.timed_out_at.unwrap_or(run.entered_at);
            set(&self.approval_wait, &[], seconds(now - since));
        }
        let is_checked = |gate: &&GateReport| gate.counts && run.current().is_some();
        for gate in GateReport::of_all(run).iter().filter(is_checked) {
            let name = gate.name.as_str();
            set(
                &self.no_data,
                &[name],
                f64::from(gate.verdict == GateVerdict::NoData),
            );
            set(&self.nearness, &[name, "fail"], gate.to_failing);
            set(&self.nearness, &[name, "pass"], gate.to_passing);
            for (side, tally) in [("new", gate.new), ("old", gate.old)] {
                if let Some(tally) = tally.filter(|tally| tally.total > 0) {
                    set(
                        &self.bad_requests,
                        &[name, side],
                        tally.bad as f64 / tally.total as f64,
                    );
                }
            }
        }
    }
}
