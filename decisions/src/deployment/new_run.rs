//! What a new run records, and the write that creates it.

use super::guard::Guard;
use super::{join, sets};
use crate::api::{
    Attempt, Cause, Details, Fence, HeldBack, Ledger, Outcome, Phase, Progress, RunRelease,
    RunSize, RunStatus, Template, TemplatePrints, Time, names,
};
use crate::core::admission::NextRevision::{self, Create, Held};
use crate::core::{policy, record, refused};
use crate::observed::{ReplicaSet, Revision};
use crate::plan::{Creation, EventReason};
use crate::text;

pub fn name(guard: &Guard) -> String {
    let number = guard.situation.history.latest_number() + 1;
    names::revision(&guard.deployment.id.name, number)
}

pub fn is_restart(guard: &Guard) -> bool {
    let latest = guard.situation.history.latest();
    latest.is_some_and(|it| it.prints().restart != guard.deployment.prints.restart)
}

/// Whether the spec still has a restart of the template that serves, which never completed.
fn has_unfinished_restart(guard: &Guard) -> bool {
    let (history, prints) = (&guard.situation.history, guard.deployment.prints);
    let mut since_serving = (history.iter().rev()).take_while(|it| it.phase != Phase::Complete);
    since_serving.any(|it| it.is_manual() && it.prints() == prints)
}

/// The run that the next one goes back to.
pub fn undo_target<'a>(guard: &Guard<'a>, next: TemplatePrints) -> Option<&'a Revision> {
    let (history, pending) = (&guard.situation.history, guard.asked.pending);
    if pending.is_undo {
        return pending.undo_target.filter(|it| it.template == next.release);
    }
    let reverted_to = history.reverted_to(next.release, &guard.tracking.present);
    reverted_to.filter(|_| !pending.is_manual)
}

pub fn begin(
    guard: &Guard,
    set: &ReplicaSet,
    template: &Template,
    prints: TemplatePrints,
) -> NextRevision {
    let (situation, deployment, asked) = (guard.situation, guard.deployment, &guard.asked);
    let history = &situation.history;
    let serving = history.serving();
    let returns_to = serving.filter(|it| it.pod_label() == set.hash);
    let undo_to = undo_target(guard, prints).map(|it| it.number);
    let changed = guard.tracking.changed().join(", ");
    let (cause, mut words) = match (undo_to, returns_to) {
        (Some(number), _) => (Cause::ConfigChange, format!("undo to revision {number}")),
        (None, Some(serving)) => (
            Cause::ConfigChange,
            format!("return to revision {}", serving.number),
        ),
        _ if asked.pending.is_manual => (Cause::Manual, Cause::Manual.to_string()),
        _ if !changed.is_empty() && serving.is_some_and(|it| it.template == prints.release) => {
            (Cause::ConfigChange, "content change".to_owned())
        }
        // An image's tag may have moved, so a restart goes through the steps as a manual rollout does.
        _ if (is_restart(guard) || has_unfinished_restart(guard))
            && serving.is_some_and(|it| it.template == prints.release) =>
        {
            (Cause::Manual, "restart".to_owned())
        }
        _ => (Cause::ConfigChange, "template change".to_owned()),
    };
    if !changed.is_empty() && returns_to.is_none() {
        words = text::quote(&format!("{words}: {changed}"));
    }
    let mut status = first_status(
        guard,
        set,
        template,
        Details {
            message: words,
            ..cause.into()
        },
    );
    let is_asked_undo = asked.pending.is_undo && undo_to.is_some();
    let does_spec_wait = prints.release != deployment.prints.release && asked.refused.is_none();
    status.held_back = if does_spec_wait {
        refused::record_for_restart(history, |it| it.template == prints.release)
    } else {
        refused::next_record(
            asked.pending,
            history,
            asked.refused.as_ref(),
            is_asked_undo,
            prints.release,
            |_| true,
        )
    };
    if let Some(number) = status
        .held_back
        .revisions
        .first()
        .filter(|_| status.held_back.applied && undo_to.is_none())
    {
        status.cause.message += &format!(", with revision {number} held back");
    }
    status.undo_to = undo_to;
    if template.fingerprint == deployment.prints.release {
        status.change_cause.clone_from(&deployment.change_cause);
    }
    if returns_to.is_some() {
        end(&mut status, Outcome::Complete, situation.now);
        status.tracked = guard.tracking.record_for_return(history);
    } else {
        status
            .release
            .strategy
            .add_hooks(policy::hooks_of(situation.seen, situation.workload));
        status.policy = policy::for_next_rollout(situation.seen, situation.workload);
        status.skip_hooks = match history.latest() {
            None => deployment.is_being_converted,
            latest => deployment
                .request_after(latest)
                .is_some_and(|it| it.skip_hooks),
        };
    }
    let message = format!(
        "Created {:?} for the ReplicaSet {:?} ({})",
        name(guard),
        set.id.name,
        status.cause.message
    );
    create(
        guard,
        status,
        template,
        EventReason::DeploymentCreated,
        &message,
    )
}

/// The status of a new run, which takes the set over with the size that it has or is about to get.
pub fn first_status(
    guard: &Guard,
    set: &ReplicaSet,
    template: &Template,
    cause: Details,
) -> RunStatus {
    let spec = guard.situation.spec;
    let earlier = join::run_of(guard.situation.seen, &set.hash);
    let size = match earlier.and_then(|run| Some((run, run.set.as_ref()?))) {
        Some((run, record)) => RunSize {
            replicas: run.replicas,
            ticket: record.size.ticket.clone(),
        },
        None => RunSize {
            replicas: set.replicas,
            ticket: set.marks.ticket.clone(),
        },
    };
    RunStatus {
        phase: Phase::New,
        reason: String::new(),
        superseded: false,
        cause,
        change_cause: None,
        policy: None,
        undo_to: None,
        skip_hooks: false,
        pod_template_hash: set.hash.clone(),
        size,
        desired: Some(spec.replicas),
        paused: false,
        attempt: Attempt::default(),
        progress: Progress::default(),
        fence: Fence::default(),
        held_back: HeldBack::default(),
        gate_trial: None,
        tracked: guard.tracking.record_for(guard.situation.seen, template),
        release: RunRelease {
            replicas: spec.replicas,
            min_ready_seconds: spec.min_ready_seconds,
            strategy: spec.strategy.clone(),
            template: template.to_value(),
        },
    }
}

/// For a run that only records what is already there, and so has ended when it is made.
pub fn end(status: &mut RunStatus, outcome: Outcome, now: Time) {
    status.superseded = outcome == Outcome::Superseded;
    status.phase = if status.superseded {
        Phase::Failed
    } else {
        Phase::Complete
    };
    status.desired = None;
    status.attempt = Attempt {
        closed: status.superseded,
        outcome: Some(outcome),
        phase_since: Some(now),
        ..Attempt::default()
    };
}

/// After `rolloutd undo` they describe the change that is undone, and for a restart of another template
/// than the spec's, the change that is held back.
fn is_described_by_annotations(guard: &Guard, template: &Template) -> bool {
    !guard.asked.pending.is_undo && template.fingerprint == guard.deployment.prints.release
}

fn first_ledger(guard: &Guard, status: &RunStatus, template: &Template) -> Ledger {
    let (situation, deployment) = (guard.situation, guard.deployment);
    let mut ledger = Ledger::default();
    ledger.change.images = record::images_of(template);
    if is_described_by_annotations(guard, template) {
        let is_restart =
            (situation.history.serving()).is_some_and(|it| it.template == template.fingerprint);
        ledger.change.tool = deployment.tool.clone().filter(|_| !is_restart);
        ledger.change.commit.clone_from(&deployment.commit);
        ledger
            .change
            .change_cause
            .clone_from(&deployment.change_cause);
    }
    if status.policy.is_some() {
        ledger.approvers = record::expected_approvers(situation.seen, situation.workload);
    }
    ledger
}

pub fn create(
    guard: &Guard,
    status: RunStatus,
    template: &Template,
    reason: EventReason,
    message: &str,
) -> NextRevision {
    let (seen, deployment) = (guard.situation.seen, &guard.deployment.id);
    // The run freezes the policy's hooks.
    let is_rollout = status.phase == Phase::New;
    let of_policy = policy::reads(seen).filter(|_| is_rollout);
    let creation = Creation::Run {
        deployment: deployment.clone(),
        number: guard.situation.history.latest_number() + 1,
        ledger: Box::new(first_ledger(guard, &status, template)),
        status: Box::new(status),
    };
    let what = format!("the RolloutRun {:?}", name(guard));
    let plan = sets::unless_refused(
        guard,
        creation,
        &what,
        vec![reason.event_on(deployment, message)],
    );
    let reads = guard.tracking.objects.reads().chain(of_policy);
    plan.map_or_else(Held, |plan| Create(plan.resting_on(reads)))
}
