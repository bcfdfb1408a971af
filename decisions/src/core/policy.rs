//! Finds a workload's policy, and says whether a rollout can go by it.

use std::borrow::Cow;

use chrono::TimeDelta;

use super::{hook, namespace_policy};
use crate::api::{
    CLUSTER_POLICY_KIND, HookStage, POLICY_KIND, PolicyHooks, PolicySpec, Prerequisite, Step,
    StrategyKind, Track, Traffic,
};
use crate::observed::{Kind, NO_DEPLOYER, Observed, Policy, Read, Workload, WorkloadSpec};
use crate::text;

/// Helm applies a workload before its policy, so for this long after a change the policy may be
/// missing, or may still be the previous release's.
pub const APPLIED_WITHIN: TimeDelta = TimeDelta::seconds(2);

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unusable {
    #[error("the RolloutPolicy {:?} does not exist; create it, or correct the annotation", text::quote(.0))]
    Missing(String),
    #[error(
        "the ClusterRolloutPolicy {0:?} does not exist; create it, or correct the namespace's label"
    )]
    MissingFromCluster(String),
    #[error("the {kind} {:?} cannot be used: {why}", text::quote(name))]
    Faulty {
        kind: &'static str,
        name: String,
        why: String,
    },
}

/// The name of the policy whose steps the workload goes by, whether or not that can be used.
pub fn name<'a>(seen: &'a Observed, workload: &Workload<'a>) -> Option<&'a str> {
    match namespace_policy::find(seen, workload) {
        Some(required) if namespace_policy::sets_steps(required, workload) => {
            Some(&required.id.name)
        }
        _ => workload.policy.or(namespace_policy::name(seen, workload)),
    }
}

/// The namespace's policy and the workload's own, as far as they apply and exist.
pub fn all<'a>(seen: &'a Observed, workload: &Workload) -> Vec<&'a Policy> {
    let own = seen
        .policy
        .as_deref()
        .filter(|it| workload.policy == Some(&it.id.name));
    namespace_policy::find(seen, workload)
        .into_iter()
        .chain(own)
        .collect()
}

/// What a write rests on if it freezes any of the policy on a revision.
pub fn reads(seen: &Observed) -> impl Iterator<Item = Read> {
    let policies = seen.policy.iter().chain(&seen.cluster_policy);
    policies.map(|it| it.id.read())
}

/// It is `Ok(None)` if there is no policy.
pub type InForce<'a> = Result<Option<Cow<'a, PolicySpec>>, Unusable>;

/// The policy in force. `spec` is the one that is to be rolled out.
pub fn of<'a>(seen: &'a Observed, workload: &Workload, spec: &WorkloadSpec) -> InForce<'a> {
    let (own, required) = (own(seen, workload)?, of_namespace(seen, workload)?);
    let required = required.filter(|(it, _)| namespace_policy::sets_steps(it, workload));
    let (source, policy) = match (required, own) {
        (Some((source, required)), own) => {
            let can_take_steps =
                namespace_policy::can_take_steps(&spec.strategy, workload.no_deployer);
            let combined =
                namespace_policy::combine(required, own.map(|(_, it)| it), can_take_steps);
            if let Some((own, _)) = own {
                let beside = |why| {
                    format!(
                        "beside the enforced {CLUSTER_POLICY_KIND} {:?}, {why}",
                        source.id.name
                    )
                };
                combined.check().map_err(|why| faulty(own, beside(why)))?;
            }
            (own.map_or(source, |(own, _)| own), Cow::Owned(combined))
        }
        (None, Some((source, own))) => (source, Cow::Borrowed(own)),
        (None, None) => return Ok(None),
    };
    let works = fits(&policy, workload, spec).and_then(|()| has_means(seen, &policy));
    works.map_err(|why| faulty(source, why))?;
    Ok(Some(policy))
}

/// As [`of`], for what needs no steps, such as an undo. A tenant cannot mend the namespace's policy, so
/// that is left out if it cannot be used.
pub fn without_steps<'a>(
    seen: &'a Observed,
    workload: &Workload,
    spec: &WorkloadSpec,
) -> InForce<'a> {
    let in_force = of(seen, workload, spec);
    if in_force.is_ok() || namespace_policy::name(seen, workload).is_none() {
        return in_force;
    }
    let Some((source, own)) = own(seen, workload)? else {
        return Ok(None);
    };
    let policy = PolicySpec {
        steps: vec![],
        gates: vec![],
        ..own.clone()
    };
    let works = fits(&policy, workload, spec).and_then(|()| has_means(seen, &policy));
    works.map_err(|why| faulty(source, why))?;
    Ok(Some(Cow::Owned(policy)))
}

type Found<'a> = Result<Option<(&'a Policy, &'a PolicySpec)>, Unusable>;

fn own<'a>(seen: &'a Observed, workload: &Workload) -> Found<'a> {
    let Some(name) = workload.policy else {
        return Ok(None);
    };
    can_see(seen, Kind::Policy, POLICY_KIND, name)?;
    let policy = seen
        .policy
        .as_deref()
        .filter(|policy| policy.id.name == name);
    with_spec(policy.ok_or_else(|| Unusable::Missing(name.to_owned()))?)
}

pub fn of_namespace<'a>(seen: &'a Observed, workload: &Workload) -> Found<'a> {
    let Some(name) = namespace_policy::name(seen, workload) else {
        return Ok(None);
    };
    can_see(seen, Kind::ClusterPolicy, CLUSTER_POLICY_KIND, name)?;
    let policy = namespace_policy::find(seen, workload);
    with_spec(policy.ok_or_else(|| Unusable::MissingFromCluster(name.to_owned()))?)
}

fn can_see(seen: &Observed, watched: Kind, kind: &'static str, name: &str) -> Result<(), Unusable> {
    let needed = needs(seen, watched, "install rolloutd's manifests again");
    needed.map_err(|why| Unusable::Faulty {
        kind,
        name: name.to_owned(),
        why,
    })
}

fn with_spec(policy: &Policy) -> Found<'_> {
    let spec = policy
        .spec
        .as_ref()
        .map_err(|why| faulty(policy, why.clone()))?;
    Ok(Some((policy, spec)))
}

fn faulty(policy: &Policy, why: String) -> Unusable {
    Unusable::Faulty {
        kind: policy.kind_name(),
        name: policy.id.name.clone(),
        why,
    }
}

fn has_means(seen: &Observed, policy: &PolicySpec) -> Result<(), String> {
    if !policy.gates.is_empty() && !seen.has_prometheus {
        return Err("gates need Prometheus, and the daemon runs without --prometheus".to_owned());
    }
    if let Some(track) = &policy.track {
        can_track(seen, track)?;
    }
    policy
        .traffic
        .as_ref()
        .map_or(Ok(()), |traffic| can_route(seen, traffic))
}

/// The policy's name, if the workload's next rollout is to go by its steps or wait for its approvals.
pub fn for_next_rollout(seen: &Observed, workload: &Workload) -> Option<String> {
    let required = namespace_policy::find(seen, workload);
    let has_approvals =
        required.is_some_and(|it| !namespace_policy::approvals(it, workload).is_empty());
    let goes_by_it = workload.spec.strategy.takes_steps() || has_approvals;
    name(seen, workload)
        .filter(|_| goes_by_it)
        .map(str::to_owned)
}

/// The hooks that the workload's next revision takes from its policy.
pub fn hooks_of(seen: &Observed, workload: &Workload) -> PolicyHooks {
    let policy = without_steps(seen, workload, &workload.spec);
    let hooks = policy
        .ok()
        .flatten()
        .and_then(|it| it.hooks.as_deref().cloned());
    hooks.unwrap_or_default()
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
