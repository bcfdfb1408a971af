//! Gauges that describe the cluster. They are computed from the cache at each scrape, so the
//! series of a deleted config disappear by themselves.

mod policies;

use policies::PolicyGauges;
use prometheus::{GaugeVec, Opts};
use strum::IntoEnumIterator;

use super::catalog::Catalog;
use super::metrics::seconds;
use crate::api::{
    ConditionKind, DeploymentCondition, HoldKind, Phase, Reason, Step, StepsRun, StrategyKind,
    Time, WorkloadState,
};
use crate::cluster::Cache;
use crate::observed::{
    Config, Deployment, Identity, Observed, Revision, RolloutState, WorkloadKind,
};
use crate::text;

/// The prefix of OpenShift's own metrics, which users' dashboards and alerts may already use.
const OPENSHIFT: &str = "openshift_apps_deploymentconfigs";

pub fn of_watches(cache: &Cache) -> prometheus::Result<Catalog> {
    let mut catalog = Catalog::default();
    let options = Opts::new(
        "rolloutd_watch_silence_seconds",
        "Time since a watch last showed that it works. Up to a minute is normal.",
    );
    let gauge = catalog.add(GaugeVec::new(options, &["feed"]))?;
    for (feed, silence) in cache.silences() {
        if let Some(silence) = silence {
            // With a list of namespaces, the longest silence counts.
            let series = gauge.with_label_values(&[<&str>::from(feed.watch)]);
            series.set(silence.as_secs_f64().max(series.get()));
        }
    }
    let options = Opts::new(
        "rolloutd_namespace_cache_full",
        "1 while a namespace has reached its limit in the cache, so that some of it is held back.",
    );
    let gauge = catalog.add(GaugeVec::new(options, &["namespace"]))?;
    for namespace in cache.full_namespaces() {
        gauge.with_label_values(&[namespace]).set(1.);
    }
    Ok(catalog)
}

pub fn of_rollouts(
    workloads: impl Iterator<Item = Observed>,
    now: Time,
) -> prometheus::Result<Catalog> {
    let mut catalog = Catalog::default();
    let gauges = Gauges::new(&mut catalog)?;
    gauges.start_at_zero();
    for seen in workloads {
        if let Some(config) = &seen.config {
            gauges.add_config(config);
        }
        if let Some(deployment) = &seen.deployment {
            gauges.add_deployment(deployment);
        }
        for revision in seen.revisions.iter().filter(|revision| !revision.deleting) {
            gauges.add_revision(revision, now);
        }
        gauges.add_failures(&seen);
        gauges.add_notifications(&seen);
    }
    Ok(catalog)
}

struct Gauges {
    in_progress: GaugeVec,
    age: GaugeVec,
    stalled: GaugeVec,
    failed: GaugeVec,
    held: GaugeVec,
    undelivered: GaugeVec,
    states: GaugeVec,
    unhealthy: GaugeVec,
    policies: PolicyGauges,
    // These four are OpenShift's.
    ended: GaugeVec,
    duration: GaugeVec,
    last_failure: GaugeVec,
    strategies: GaugeVec,
}

impl Gauges {
    fn new(catalog: &mut Catalog) -> prometheus::Result<Gauges> {
        let policies = PolicyGauges::new(catalog)?;
        let mut gauge = |prefix: &str, name: &str, help: &str, labels: &[&str]| {
            catalog.add(GaugeVec::new(
                Opts::new(name, help).namespace(prefix),
                labels,
            ))
        };
        Ok(Gauges {
            in_progress: gauge(
                "rolloutd",
                "active_rollouts",
                "Rollouts that have not ended, paused ones too.",
                &["phase"],
            )?,
            age: gauge(
                "rolloutd",
                "active_rollout_age_seconds",
                "Time since a rollout, its retry or its current step began. Absent in a pause or an analysis.",
                &["namespace", "name", "phase"],
            )?,
            stalled: gauge(
                "rolloutd",
                "rollout_stalled",
                "1 while a rollout is held up by a known cause.",
                &["namespace", "name"],
            )?,
            failed: gauge(
                "rolloutd",
                "rollout_failed",
                "1 while a workload's newest rollout has failed. A cancelled one does not count.",
                &["namespace", "name", "reason"],
            )?,
            held: gauge(
                "rolloutd",
                "config_held",
                "1 while a workload's change cannot begin to roll out.",
                &["namespace", "name", "reason"],
            )?,
            undelivered: gauge(
                "rolloutd",
                "notifications_undelivered",
                "Notifications that are waiting, while one of the workload's receivers fails.",
                &["namespace", "name"],
            )?,
            states: gauge(
                "rolloutd",
                "configs",
                "Workloads in each state.",
                &["state"],
            )?,
            unhealthy: gauge(
                "rolloutd",
                "config_state",
                "1 for each workload that is not Healthy. Only Degraded has a fault, such as exit/main/42.",
                &["namespace", "name", "state", "fault"],
            )?,
            policies,
            ended: gauge(
                OPENSHIFT,
                "complete_rollouts_total",
                "Revisions that are available, failed or cancelled. It falls when they are deleted.",
                &["phase"],
            )?,
            duration: gauge(
                OPENSHIFT,
                "active_rollouts_duration_seconds",
                "Time since an active rollout's revision was created, pauses included.",
                &["namespace", "name", "phase", "latest_version"],
            )?,
            last_failure: gauge(
                OPENSHIFT,
                "last_failed_rollout_time",
                "Creation time of the newest failed revision, until a newer one completes.",
                &["namespace", "name", "latest_version"],
            )?,
            strategies: gauge(
                OPENSHIFT,
                "strategy_total",
                "DeploymentConfigs by the type of their strategy.",
                &["type"],
            )?,
        })
    }

    /// A count is shown as 0 when there is nothing to count, and is not left out.
    fn start_at_zero(&self) {
        for phase in Phase::IN_PROGRESS {
            self.in_progress.with_label_values(&[<&str>::from(phase)]);
        }
        for phase in ["available", "failed", "cancelled"] {
            self.ended.with_label_values(&[phase]);
        }
        for state in WorkloadState::iter() {
            self.states.with_label_values(&[<&str>::from(state)]);
        }
        for kind in StrategyKind::iter() {
            self.strategies.with_label_values(&[<&str>::from(kind)]);
        }
    }

    fn add_config(&self, config: &Config) {
        if let Ok(spec) = &config.spec {
            self.strategies
                .with_label_values(&[<&str>::from(spec.strategy.kind)])
                .inc();
        }
        let status = &config.status;
        let hold = status.held_back();
        self.add_workload(
            &config.id,
            status.state,
            &status.fault,
            hold.as_ref().map(AsRef::as_ref),
        );
    }

    fn add_deployment(&self, deployment: &Deployment) {
        let reported = deployment.workload(None).reported;
        let hold = deployment.status.reason(DeploymentCondition::ReleaseHeld);
        // As for a config, a hold that normally ends within minutes does not count.
        let reason = hold.and_then(|(kind, _)| match kind {
            HoldKind::SpecPaused => Some("DeploymentPaused"),
            HoldKind::Policy => Some(Reason::PolicyNotReady.as_ref()),
            HoldKind::Invalid | HoldKind::CreationRefused => Some("ReplicaSetCreateError"),
            HoldKind::ImageMissing => Some(Reason::AwaitingImage.as_ref()),
            HoldKind::Freeze => Some(Reason::Freeze.as_ref()),
            HoldKind::OrderBlocked => Some(Reason::OrderBlocked.as_ref()),
            HoldKind::Unguarded => Some("NotGuarded"),
            _ => None,
        });
        self.add_workload(&deployment.id, reported.state, reported.fault, reason);
    }

    fn add_workload(
        &self,
        id: &Identity,
        state: Option<WorkloadState>,
        fault: &str,
        hold: Option<&str>,
    ) {
        let (namespace, name) = (id.namespace.as_str(), id.name.as_str());
        let state = state.unwrap_or(WorkloadState::Progressing);
        self.states.with_label_values(&[<&str>::from(state)]).inc();
        if state != WorkloadState::Healthy {
            let labels = [namespace, name, state.into(), &text::quote(fault)];
            self.unhealthy.with_label_values(&labels).set(1.);
        }
        if let Some(reason) = hold {
            self.held
                .with_label_values(&[namespace, name, reason])
                .set(1.);
        }
    }

    fn add_revision(&self, revision: &Revision, now: Time) {
        let ended_as = match revision.state() {
            RolloutState::Complete => "available",
            RolloutState::Cancelled => "cancelled",
            RolloutState::Failed => "failed",
            RolloutState::InProgress | RolloutState::Cancelling => {
                return self.add_rollout_in_progress(revision, now);
            }
        };
        if revision.workload_kind == WorkloadKind::Config {
            self.ended.with_label_values(&[ended_as]).inc();
        }
    }

    fn add_rollout_in_progress(&self, revision: &Revision, now: Time) {
        let (namespace, name) = (revision.id.namespace.as_str(), revision.workload.as_str());
        let phase = <&str>::from(revision.phase);
        self.in_progress.with_label_values(&[phase]).inc();
        let labels = [
            namespace,
            name,
            &phase.to_lowercase(),
            &revision.number.to_string(),
        ];
        if revision.workload_kind == WorkloadKind::Config {
            self.duration
                .with_label_values(&labels)
                .set(seconds(now - revision.created));
        }
        let run = revision.steps().filter(|run| run.is_worth_showing());
        if let Some(run) = run {
            self.policies.add(revision, run, now);
        }
        // Alerts fire on the gauges below, and a pause is no cause for one.
        if revision.paused {
            return;
        }
        if !run.and_then(StepsRun::current).is_some_and(Step::is_hold) {
            let since = run.map_or(revision.attempt_started(), |run| run.entered_at);
            let age = self.age.with_label_values(&[namespace, name, phase]);
            age.set(seconds(now - since));
        }
        if revision.attempt.trouble.is_some() {
            self.stalled.with_label_values(&[namespace, name]).set(1.);
        }
    }

    fn add_notifications(&self, seen: &Observed) {
        let letters = || seen.revisions.iter().flat_map(|it| it.outbox());
        let (config, deployment) = (seen.config.as_ref(), seen.deployment.as_ref());
        let of_config = config.map(|it| (&it.id, it.status.condition(ConditionKind::Notified)));
        let of_deployment =
            deployment.map(|it| (&it.id, it.status.condition(DeploymentCondition::Notified)));
        let Some((id, condition)) = of_config.or(of_deployment) else {
            return;
        };
        let waiting = if seen.revisions.is_empty() {
            // Before the first revision there is no outbox, and only one message.
            usize::from(condition.is_some())
        } else if letters().any(|it| it.fault.is_some()) {
            letters().count()
        } else {
            0
        };
        if waiting > 0 {
            let gauge = self
                .undelivered
                .with_label_values(&[&id.namespace, &id.name]);
            gauge.set(waiting as f64);
        }
    }

    fn add_failures(&self, seen: &Observed) {
        let newest_first = seen.revisions.iter().rev();
        let mut since_success =
            newest_first.take_while(|revision| revision.phase != Phase::Complete);
        if let Some(failure) =
            since_success.find(|it| it.is_failure() && it.workload_kind == WorkloadKind::Config)
        {
            let labels = [
                &failure.id.namespace,
                &failure.workload,
                &failure.number.to_string(),
            ];
            let created = seconds(failure.created - Time::UNIX_EPOCH);
            self.last_failure.with_label_values(&labels).set(created);
        }
        if let Some(latest) = seen.revisions.last()
            && latest.is_failure()
            && (seen.config.is_some() || seen.deployment.is_some())
        {
            let reason = latest.attempt.outcome.map_or("unknown", <&str>::from);
            self.failed
                .with_label_values(&[&latest.id.namespace, &latest.workload, reason])
                .set(1.);
        }
    }
}

#[cfg(test)]
mod tests;
