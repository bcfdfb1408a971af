//! Finds a workload's policy, and says whether a rollout can go by it.

use chrono::TimeDelta;

use super::hook;
use crate::api::{
    HookStage, PolicyHooks, PolicySpec, Prerequisite, Step, StrategyKind, Track, Traffic,
};
use crate::observed::{Kind, NO_DEPLOYER, Observed, Workload, WorkloadSpec};
use crate::text;

/// Helm applies a workload before its policy, so for this long after a change the policy may be
/// missing, or may still be the previous release's.
pub const APPLIED_WITHIN: TimeDelta = TimeDelta::seconds(2);

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unusable {
    #[error("the RolloutPolicy {:?} does not exist; create it, or correct the annotation", text::quote(.0))]
    Missing(String),
    #[error("the RolloutPolicy {:?} cannot be used: {why}", text::quote(name))]
    Faulty { name: String, why: String },
}

/// `Ok(None)` if the workload has no policy. `spec` is the one that is to be rolled out.
pub fn of<'a>(
    seen: &'a Observed,
    workload: &Workload,
    spec: &WorkloadSpec,
) -> Result<Option<&'a PolicySpec>, Unusable> {
    let Some(name) = workload.policy else {
        return Ok(None);
    };
    let faulty = |why| Unusable::Faulty {
        name: name.to_owned(),
        why,
    };
    needs(seen, Kind::Policy, "install rolloutd's manifests again").map_err(faulty)?;
    let policy = seen.policy.as_ref().filter(|policy| policy.id.name == name);
    let policy = policy.ok_or_else(|| Unusable::Missing(name.to_owned()))?;
    let policy = policy.spec.as_ref().map_err(|why| faulty(why.clone()))?;
    fits(policy, workload, spec).map_err(faulty)?;
    if !policy.gates.is_empty() && !seen.has_prometheus {
        let why = "gates need Prometheus, and the daemon runs without --prometheus";
        return Err(faulty(why.to_owned()));
    }
    if let Some(track) = &policy.track {
        can_track(seen, track).map_err(faulty)?;
    }
    if let Some(traffic) = &policy.traffic {
        can_route(seen, traffic).map_err(faulty)?;
    }
    Ok(Some(policy))
}

/// The hooks that the workload's next revision takes from its policy.
pub fn hooks_of(seen: &Observed, workload: &Workload) -> PolicyHooks {
    let policy = of(seen, workload, &workload.spec);
    let hooks = policy.ok().flatten().and_then(|it| it.hooks.as_deref());
    hooks.cloned().unwrap_or_default()
}

fn fits(policy: &PolicySpec, workload: &Workload, spec: &WorkloadSpec) -> Result<(), String> {
    let is_empty = policy.steps.is_empty() && policy.traffic.is_none();
    if !is_empty && !spec.strategy.takes_steps() {
        let rolling = workload.kind.rolling_strategy();
        return Err(format!("steps and traffic need {rolling}"));
    }
    if !is_empty && workload.no_deployer {
        return Err(format!(
            "the annotation {NO_DEPLOYER} leaves the rollout to something else"
        ));
    }
    if policy.traffic.is_some() && workload.pod_labels.is_empty() {
        let why = "traffic needs a selector without matchExpressions, as a Service has none";
        return Err(why.to_owned());
    }
    let hooks = || policy.hooks.iter().flat_map(|it| it.iter());
    // `spec` may be a revision's, which already has the policy's hooks.
    let own = &workload.spec.strategy;
    if let Some((stage, _)) = hooks().find(|(stage, _)| own.hook(*stage).is_some()) {
        let noun = workload.kind.noun();
        return Err(format!(
            "it has a {stage} hook, and so has the {noun}; remove one of them"
        ));
    }
    if hooks().next().is_some() && spec.strategy.kind == StrategyKind::Custom {
        return Err("hooks need the strategy Rolling or Recreate".to_owned());
    }
    if spec.strategy.kind != StrategyKind::Recreate
        && hooks().any(|(stage, _)| stage == HookStage::Mid)
    {
        return Err("the mid hook needs the strategy Recreate".to_owned());
    }
    // A template that cannot be read holds the revision back with an error of its own.
    let Ok(outline) = &spec.template.outline else {
        return Ok(());
    };
    for (stage, hook) in hooks() {
        hook::check_hook(hook, outline).map_err(|why| format!("the {stage} hook {why}"))?;
    }
    for (number, step) in (1..).zip(&policy.steps) {
        if let Step::Hook(hook) = step {
            hook::check_hook(hook, outline)
                .map_err(|why| format!("the hook in step {number} {why}"))?;
        }
    }
    Ok(())
}

fn can_route(seen: &Observed, traffic: &Traffic) -> Result<(), String> {
    needs(
        seen,
        Kind::Service,
        "traffic needs the ClusterRole rolloutd-services",
    )?;
    if traffic.route.is_some() {
        let need = "traffic.route needs Gateway API, and the ClusterRole rolloutd-routes";
        needs(seen, Kind::Route, need)?;
    }
    Ok(())
}

fn can_track(seen: &Observed, track: &Track) -> Result<(), String> {
    if !track.config_maps.is_empty() {
        let need = "track.configMaps needs the ClusterRole rolloutd-config-maps";
        needs(seen, Kind::ConfigMap, need)?;
    }
    if !track.secrets.is_empty() {
        needs(
            seen,
            Kind::Secret,
            "track.secrets needs the ClusterRole rolloutd-secrets",
        )?;
    }
    Ok(())
}

fn needs(seen: &Observed, kind: Kind, remedy: &str) -> Result<(), String> {
    match seen.why_unavailable(kind) {
        Some(why) => Err(format!("{why}; {remedy}")),
        None => Ok(()),
    }
}

/// Why a policy is not ready for a rollout.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// It normally passes within seconds.
    Passing(Prerequisite, String),
    Lasting(String),
}
