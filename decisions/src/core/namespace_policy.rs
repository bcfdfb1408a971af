//! Says whether the policy that a namespace names applies to a workload, and how it combines with
//! the workload's own.

#[cfg(test)]
mod tests;

use serde::Serialize;

use crate::api::{PolicySpec, Step, Strategy};
use crate::observed::{ControllerKind, Observed, Policy, Workload};

/// The name of the ClusterRolloutPolicy that applies to the workload.
pub fn name<'a>(seen: &'a Observed, workload: &Workload) -> Option<&'a str> {
    let name = &seen.namespace.as_ref()?.policy;
    // A policy that is missing may be an enforced one, so nothing escapes meanwhile.
    let is_enforced = named(seen).is_none_or(|it| it.is_enforced);
    let applies = match workload.independence.controller {
        Some(ControllerKind::Custom) => false,
        Some(ControllerKind::BuiltIn) => is_enforced,
        None => is_enforced || !workload.independence.has_opted_out,
    };
    applies.then_some(name)
}

fn named(seen: &Observed) -> Option<&Policy> {
    let name = &seen.namespace.as_ref()?.policy;
    seen.cluster_policy
        .as_deref()
        .filter(|it| it.id.name == *name)
}

/// That policy, if it applies and exists.
pub fn find<'a>(seen: &'a Observed, workload: &Workload) -> Option<&'a Policy> {
    name(seen, workload).and(named(seen))
}

/// Whether its steps are the ones that the workload goes by.
pub fn sets_steps(policy: &Policy, workload: &Workload) -> bool {
    let has_steps = policy.spec.as_ref().is_ok_and(|it| !it.steps.is_empty());
    workload.policy.is_none() || (policy.is_enforced && has_steps)
}

pub fn can_take_steps(strategy: &Strategy, no_deployer: bool) -> bool {
    strategy.takes_steps() && !no_deployer
}

/// What is left of its steps for a rollout that cannot take them.
pub fn approvals(policy: &Policy, workload: &Workload) -> Vec<Step> {
    let steps = policy.spec.iter().flat_map(|it| &it.steps);
    let kept = steps.filter(|it| it.is_approval() && sets_steps(policy, workload));
    kept.cloned().collect()
}

/// For a workload that goes by the steps of `required`. Freezes and receivers are not combined here,
/// because they count even while one of the two policies cannot be used.
pub fn combine(
    required: &PolicySpec,
    own: Option<&PolicySpec>,
    can_take_steps: bool,
) -> PolicySpec {
    let mut combined = own.unwrap_or(required).clone();
    if !can_take_steps {
        (combined.steps, combined.gates) = (vec![], vec![]);
        return combined;
    }
    let Some(own) = own else {
        return combined;
    };

    combined.steps.clone_from(&required.steps);
    combined.max_restarts = own.max_restarts.min(required.max_restarts);
    // With a long interval or warm-up of its own, a workload could keep a gate from ever measuring.
    if !required.gates.is_empty() {
        (combined.interval, combined.warm_up) = (required.interval, required.warm_up);
    }
    combined.gates.retain(|gate| !required.gates.contains(gate));
    for gate in &mut combined.gates {
        if required.gates.iter().any(|it| it.name == gate.name) {
            gate.name += "-own";
        }
    }
    combined.gates.splice(0..0, required.gates.clone());
    combined
}

/// The fields that a workload takes from one policy.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PolicySource {
    pub kind: &'static str,
    pub name: String,
    pub enforced: bool,
    pub gives: Vec<&'static str>,
}

/// Empty unless the namespace's policy applies.
pub fn sources(seen: &Observed, workload: &Workload) -> Vec<PolicySource> {
    let Some(required) = find(seen, workload) else {
        return vec![];
    };
    let own = seen
        .policy
        .as_deref()
        .filter(|it| workload.policy == Some(&it.id.name));
    let is_replaced = sets_steps(required, workload);
    let takes_steps = can_take_steps(&workload.spec.strategy, workload.no_deployer);
    let source = |policy: &Policy, gives_steps: bool, gives_gates: bool| {
        let spec = policy.spec.as_ref().ok()?;
        let fields = [
            (
                "steps",
                gives_steps && takes_steps && !spec.steps.is_empty(),
            ),
            (
                "approvals",
                gives_steps && !takes_steps && spec.steps.iter().any(Step::is_approval),
            ),
            (
                "gates",
                gives_gates && takes_steps && !spec.gates.is_empty(),
            ),
            ("traffic", spec.traffic.is_some()),
            ("hooks", spec.hooks.is_some()),
            ("track", spec.tracks()),
            ("freeze", !spec.freeze.is_empty()),
            ("notify", !spec.notify.is_empty()),
        ];
        Some(PolicySource {
            kind: policy.kind_name(),
            name: policy.id.name.clone(),
            enforced: policy.is_enforced,
            gives: fields
                .into_iter()
                .filter_map(|(name, is_given)| is_given.then_some(name))
                .collect(),
        })
    };
    let of_own = own.and_then(|it| source(it, !is_replaced, true));
    source(required, is_replaced, is_replaced)
        .into_iter()
        .chain(of_own)
        .collect()
}
