//! Freezes the policy on the revision, when its first step begins.

use super::record;
use crate::api::{DEFAULT_DRAIN, DEFAULT_MAX_RESTARTS, PolicySpec, Router, Step, StepsRun, after};
use crate::core::strategy::context::{Break, Flow, Next, StrategyRun};
use crate::core::strategy::{clock, resize};
use crate::core::traffic::{self, Routing};
use crate::core::{gates, history, policy};
use crate::plan::{EventReason, Plan};

pub fn begin(rollout: &StrategyRun) -> Flow {
    let new = rollout.new;
    let (Some(workload), Some(routing)) = (rollout.workload, &rollout.routing) else {
        return await_policy(rollout, &rollout.why_there_is_no_workload());
    };
    let skipped = why_steps_are_skipped(rollout);
    let is_way_back = history::is_way_back(rollout.seen, new);
    let find = if is_way_back {
        policy::without_steps
    } else {
        policy::of
    };
    let policy = match find(rollout.seen, workload, rollout.spec) {
        Ok(policy) => policy,
        Err(why) => return await_policy(rollout, &why.to_string()),
    };

    let mut run = first_record(rollout, policy.as_deref(), routing);
    let mut notices = vec![];
    if let Some(why) = skipped.filter(|_| !run.steps.is_empty()) {
        run.steps.clear();
        run.gates = None;
        let message = format!("Rollout of {:?} skips its steps, {why}", new.id.name);
        notices.push(EventReason::StepsSkipped.event(new, &message));
    }
    // The policy may have come after the revision, as it does from Helm.
    if let Some(reads) = traffic::read_conflicts(routing) {
        return Break(reads.into());
    }
    let splits_requests = Step::any_splits(&run.steps)
        && rollout
            .old
            .is_some_and(|old| old.replicas == 0 || old.available() > 0);
    if let Some(conflict) = traffic::conflict_for(routing, splits_requests) {
        return await_policy(rollout, &conflict.to_string());
    }
    // A stale copy of any of these could let the revision out unguarded.
    let mut reads = Vec::from_iter(resize::read_of_older_revisions(rollout));
    reads.push(workload.id.read());
    reads.extend(policy::reads(rollout.seen));
    reads.extend(routing.reads());
    let plan = record::enter(rollout, run, notices);
    Break(plan.resting_on(reads).into())
}

/// `policy` is absent if the user has removed the annotation since the revision was made.
fn first_record(rollout: &StrategyRun, policy: Option<&PolicySpec>, routing: &Routing) -> StepsRun {
    let now = rollout.now;
    let has_served = rollout.old.is_some() && !rollout.spec.test;
    let router = if !has_served || (!routing.is_asked_for() && traffic::is_at_rest(routing)) {
        Router::Pods
    } else if routing.has_route() {
        Router::Route
    } else {
        Router::Service
    };
    let traffic = policy.and_then(|policy| policy.traffic.as_ref());
    StepsRun {
        router,
        drain: traffic.map_or(DEFAULT_DRAIN, |traffic| traffic.drain),
        max_restarts: policy.map_or(DEFAULT_MAX_RESTARTS, |it| it.max_restarts),
        gates: policy.and_then(|it| gates::begin(it, now)).map(Box::new),
        ..StepsRun::new(policy.map(|it| it.steps.clone()).unwrap_or_default(), now)
    }
}

fn why_steps_are_skipped(rollout: &StrategyRun) -> Option<String> {
    let Some(old) = rollout.old else {
        return Some("because no revision serves yet".to_owned());
    };
    if history::is_way_back(rollout.seen, rollout.new) {
        return Some("because it is an undo".to_owned());
    }
    if rollout.spec.test {
        let noun = rollout.new.workload_kind.noun();
        return Some(format!(
            "because a test {noun} runs no pods between rollouts"
        ));
    }
    history::is_return(rollout.new, old)
        .then(|| "because it returns to the template that serves".to_owned())
}

/// The user's own Services and routes are not watched, so this looks again by itself.
pub fn await_policy(rollout: &StrategyRun, why: &str) -> Flow {
    clock::wait(rollout, why).map_break(|next| match next {
        Next::Do(plan) => plan
            .and(Plan::wake(after(rollout.now, traffic::READ_AGAIN_AFTER)))
            .into(),
        exit => exit,
    })
}
