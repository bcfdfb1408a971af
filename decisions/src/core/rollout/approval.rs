//! Approvals for a rollout that cannot take a policy's steps, such as one by Recreate or a first one.
//!
//! Such a rollout has no moment at which only some requests reach the new pods. So it waits in the
//! phase New, before any hook or pod of the new template runs.

use super::context::Rollout;
use super::transitions;
use crate::api::{Attempt, Diagnosis, FULL_WEIGHT, Passes, Phase, Progress, Step, StepsRun};
use crate::core::policy::{self, Unusable};
use crate::core::{freeze, history, namespace_policy, steady_state, strategy};
use crate::observed::{Read, Revision, RolloutState, Workload, WorkloadSpec, last_good};
use crate::plan::{Change, EventReason, Notice, Plan};

/// `None` once the rollout may start.
pub fn await_approvals(rollout: &Rollout) -> Option<Plan> {
    let revision = rollout.revision;
    let is_about_to_start =
        revision.phase == Phase::New && revision.state() == RolloutState::InProgress;
    if !is_about_to_start || revision.policy.is_none() || rollout.has_newer_sibling() {
        return None;
    }
    let spec = revision.spec()?;
    let Some(run) = revision.steps() else {
        return begin(rollout, spec);
    };
    run.steps.get(run.position)?;

    if let Some(hold) = freeze::hold_after_approval(rollout.seen, revision, rollout.now) {
        return Some(keep_serving(rollout, spec).and(Plan::wake(hold.until)));
    }
    let position = match revision.recorded_promotion().filter(|_| !revision.paused) {
        Some(Passes::AllSteps) => run.steps.len(),
        Some(passes) if passes.covers(run.number()) => run.position + 1,
        _ => return Some(keep_serving(rollout, spec)),
    };
    let message = format!("Promoted {:?} past {}", revision.id.name, run.place());
    let notices = vec![EventReason::Promoted.event(revision, &message)];
    Some(enter(
        rollout,
        StepsRun {
            position,
            ..run.clone()
        },
        notices,
    ))
}

fn begin(rollout: &Rollout, spec: &WorkloadSpec) -> Option<Plan> {
    let (seen, revision) = (rollout.seen, rollout.revision);
    let takes_steps = namespace_policy::can_take_steps(&spec.strategy, revision.no_deployer);
    let old = last_good(seen.siblings(revision));
    let takes_them_later = old.is_some() && !spec.test;
    if takes_steps && (takes_them_later || seen.namespace.is_none()) {
        return None;
    }

    let Ok(workload) = seen.workload() else {
        return Some(Plan::idle());
    };
    let is_way_back = history::is_way_back(seen, revision)
        || old.is_some_and(|old| history::is_return(revision, old));
    let approvals = match approvals(rollout, &workload, takes_steps) {
        _ if is_way_back => vec![],
        Ok(approvals) => approvals,
        Err(why) => {
            let trouble = Some(Diagnosis::new("policy", why.to_string()));
            let attempt = Attempt {
                trouble,
                ..revision.attempt.clone()
            };
            return Some(
                transitions::record(revision, attempt, vec![], vec![])
                    .and(keep_serving(rollout, spec)),
            );
        }
    };
    if takes_steps && approvals.is_empty() {
        return None;
    }
    Some(
        enter(rollout, StepsRun::new(approvals, rollout.now), vec![])
            .resting_on(policy::reads(seen)),
    )
}

/// A first rollout replaces nothing, so only an enforced policy holds it.
fn approvals(
    rollout: &Rollout,
    workload: &Workload,
    takes_steps: bool,
) -> Result<Vec<Step>, Unusable> {
    let has_served = last_good(rollout.seen.siblings(rollout.revision)).is_some();
    let policy = policy::of_namespace(rollout.seen, workload)?;
    let holding = policy.filter(|(it, _)| it.is_enforced || (has_served && !takes_steps));
    Ok(holding.map_or(vec![], |(it, _)| namespace_policy::approvals(it, workload)))
}

fn enter(rollout: &Rollout, mut run: StepsRun, mut notices: Vec<Notice>) -> Plan {
    let revision = rollout.revision;
    // The wait does not count against the time that a deployer has to start.
    let waited =
        u32::try_from((rollout.now - revision.attempt_started()).num_seconds()).unwrap_or(0);
    let attempt = Attempt {
        paused_seconds: waited,
        trouble: None,
        ..revision.attempt.clone()
    };
    run.enter(rollout.now, String::new());
    match run.awaits_approval() {
        true => notices.push(strategy::event_for_approval(revision, &run)),
        false => run.weight = FULL_WEIGHT,
    }
    let progress = Progress {
        steps: Some(Box::new(run)),
        ..revision.progress.clone()
    };
    transitions::record(revision, attempt, vec![Change::Progress(progress)], notices)
}

/// Nothing else scales the workload while it has a rollout in progress.
fn keep_serving(rollout: &Rollout, spec: &WorkloadSpec) -> Plan {
    let (seen, revision) = (rollout.seen, rollout.revision);
    let serving = last_good(seen.siblings(revision)).or_else(|| kept_pods(rollout));
    let Some(serving) = serving.filter(|_| !spec.test) else {
        return Plan::idle();
    };
    let spec = WorkloadSpec {
        replicas: revision.desired.unwrap_or(spec.replicas),
        ..spec.clone()
    };
    let is_other = |it: &&Revision| it.number != serving.number && !it.deleting;
    let others = seen
        .siblings(revision)
        .chain([revision.as_ref()])
        .filter(is_other)
        .collect();
    steady_state::return_to(seen, &spec, serving, others).resting_on([Read::Revisions])
}

/// The revision whose pods serve although none has completed.
fn kept_pods<'a>(rollout: &Rollout<'a>) -> Option<&'a Revision> {
    let (seen, revision) = (rollout.seen, rollout.revision.as_ref());
    let has_taken_over = |it: &Revision| it.pod_label() == revision.pod_label();
    let earlier = steady_state::partly_serving(seen.siblings(revision))
        .filter(|it| it.replicas > 0 || !seen.siblings(revision).any(has_taken_over));
    // A retry may have those pods itself, and so may a revision that goes back to their template.
    let has_them = revision.workload_kind.keeps_pods_without_fallback()
        && revision.replicas > earlier.map_or(0, |it| it.replicas);
    if has_them { Some(revision) } else { earlier }
}
