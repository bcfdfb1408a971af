//! Gauges, computed from the cache at each scrape. A deleted config's series therefore just go.

use prometheus::{GaugeVec, Opts, Registry};
use strum::IntoEnumIterator;

use super::metrics::{register, seconds};
use crate::api::{Phase, StrategyKind, Time};
use crate::cluster::{Cache, Watch};
use crate::plan::Observed;

const OPENSHIFT: &str = "openshift_apps_deploymentconfigs";

fn gauge(
    registry: &Registry,
    prefix: &str,
    name: &str,
    help: &str,
    labels: &[&str],
) -> prometheus::Result<GaugeVec> {
    register(
        registry,
        GaugeVec::new(Opts::new(name, help).namespace(prefix), labels),
    )
}

pub fn of_watches(cache: &Cache) -> prometheus::Result<Registry> {
    let registry = Registry::new();
    let silence = gauge(
        &registry,
        "rolloutd",
        "watch_silence_seconds",
        "Time since a watch last showed that it works.",
        &["feed"],
    )?;
    for (watch, span) in Watch::ALL
        .into_iter()
        .filter_map(|watch| Some((watch, cache.silence(watch)?)))
    {
        silence
            .with_label_values(&[<&str>::from(watch)])
            .set(span.as_secs_f64());
    }
    Ok(registry)
}

pub fn of_rollouts(
    workloads: impl Iterator<Item = Observed>,
    now: Time,
) -> prometheus::Result<Registry> {
    let registry = Registry::new();
    let ours = |name, help, labels: &[&str]| gauge(&registry, "rolloutd", name, help, labels);
    let theirs = |name, help, labels: &[&str]| gauge(&registry, OPENSHIFT, name, help, labels);
    let active = ours(
        "active_rollouts",
        "Rollouts that have not ended.",
        &["phase"],
    )?;
    let age = ours(
        "active_rollout_age_seconds",
        "Time since an unpaused rollout's attempt began.",
        &["namespace", "name", "phase"],
    )?;
    let stalled = ours(
        "rollout_stalled",
        "1 while a rollout is held up by a known cause.",
        &["namespace", "name"],
    )?;
    let failed = ours(
        "rollout_failed",
        "1 while a config's newest rollout is a failure.",
        &["namespace", "name", "reason"],
    )?;
    let held = ours(
        "config_held",
        "1 while a config cannot get the revision that it is due.",
        &["namespace", "name", "reason"],
    )?;
    let ended = theirs(
        "complete_rollouts_total",
        "Revisions whose rollouts have ended.",
        &["phase"],
    )?;
    let running = theirs(
        "active_rollouts_duration_seconds",
        "Time since an active rollout's revision was created.",
        &["namespace", "name", "phase", "latest_version"],
    )?;
    let last_failure = theirs(
        "last_failed_rollout_time",
        "Creation time of the newest failed revision, until a newer one completes.",
        &["namespace", "name", "latest_version"],
    )?;
    let strategies = theirs(
        "strategy_total",
        "Configs by the type of their strategy.",
        &["type"],
    )?;

    Phase::IN_PROGRESS
        .into_iter()
        .for_each(|phase| drop(active.with_label_values(&[<&str>::from(phase)])));
    ["available", "failed", "cancelled"]
        .into_iter()
        .for_each(|phase| drop(ended.with_label_values(&[phase])));
    StrategyKind::iter().for_each(|kind| drop(strategies.with_label_values(&[<&str>::from(kind)])));

    for seen in workloads {
        if let Some(Ok(spec)) = seen.config.as_ref().map(|config| &config.spec) {
            strategies
                .with_label_values(&[<&str>::from(spec.strategy.kind)])
                .inc();
        }
        if let Some((config, reason)) = seen
            .config
            .as_ref()
            .and_then(|config| Some((config, config.status.held_back()?)))
        {
            held.with_label_values(&[
                config.id.namespace.as_str(),
                &config.id.name,
                reason.as_ref(),
            ])
            .set(1.);
        }
        for revision in seen.revisions.iter().filter(|revision| !revision.deleting) {
            let (namespace, name, phase) = (
                revision.id.namespace.as_str(),
                revision.config.as_str(),
                <&str>::from(revision.phase),
            );
            match revision.phase {
                Phase::Complete => ended.with_label_values(&["available"]).inc(),
                Phase::Failed if revision.cancelled => {
                    ended.with_label_values(&["cancelled"]).inc()
                }
                Phase::Failed => ended.with_label_values(&["failed"]).inc(),
                Phase::New | Phase::Pending | Phase::Running => {
                    active.with_label_values(&[phase]).inc();
                    let labels = [
                        namespace,
                        name,
                        &phase.to_lowercase(),
                        &revision.number.to_string(),
                    ];
                    running
                        .with_label_values(&labels)
                        .set(seconds(now - revision.created));
                    if !revision.paused {
                        age.with_label_values(&[namespace, name, phase])
                            .set(seconds(now - revision.attempt_started()));
                    }
                    if revision.attempt.trouble.is_some() && !revision.paused {
                        stalled.with_label_values(&[namespace, name]).set(1.);
                    }
                }
            }
        }
        let since_success = seen
            .revisions
            .iter()
            .rev()
            .take_while(|revision| revision.phase != Phase::Complete);
        if let Some(revision) = since_success
            .into_iter()
            .find(|revision| revision.is_failure())
        {
            let labels = [
                &revision.id.namespace,
                &revision.config,
                &revision.number.to_string(),
            ];
            last_failure
                .with_label_values(&labels)
                .set(seconds(revision.created - Time::UNIX_EPOCH));
        }
        if let Some(latest) = seen
            .revisions
            .last()
            .filter(|latest| latest.is_failure() && seen.config.is_some())
        {
            let reason = latest.attempt.outcome.map_or("unknown", <&str>::from);
            failed
                .with_label_values(&[&latest.id.namespace, &latest.config, reason])
                .set(1.);
        }
    }
    Ok(registry)
}

#[cfg(test)]
mod tests;
