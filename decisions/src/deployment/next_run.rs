//! Creates the run that a Deployment is due, or says what holds it back.

use super::guard::Guard;
use super::{join, predecessor, sets};
use crate::api::{
    Attempt, Cause, Details, Fence, HeldBack, Ledger, Outcome, Phase, Progress, RunRelease,
    RunSize, RunStatus, SECOND, Template, TemplatePrints, Time, after, names,
};
use crate::core::admission::NextRevision::{self, Create, Held, NotDue, Replaces};
use crate::core::standing::{Hold, HoldKind};
use crate::core::turn::{self, Candidate};
use crate::core::{admission, policy, record, refused, traffic};
use crate::observed::{Read, ReplicaSet, Revision};
use crate::plan::{Creation, EventReason, Plan};
use crate::text;

pub fn decide(guard: &Guard) -> NextRevision {
    if !guard.asked.is_due {
        return NotDue;
    }
    let (situation, history) = (guard.situation, &guard.situation.history);
    if situation.spec.paused {
        let message = "the Deployment is paused, so its new revision waits";
        return Held(Hold::new(HoldKind::SpecPaused, message));
    }
    let (template, prints) = match next_template(guard) {
        Ok(next) => next,
        Err(not_yet) => return not_yet,
    };
    // Going back to the pods that still serve needs no policy, and starts no pod.
    let is_return = history.serving().is_some_and(|it| it.prints() == prints);
    // These come before anything is cancelled, so that the latest rollout can end.
    if !is_return && let Some(not_yet) = wait_for_policy(guard, &template, prints) {
        return not_yet;
    }
    for earlier in history.iter() {
        if let Some(plan) = admission::stop(situation, earlier) {
            let hold = admission::hold_for_stop(earlier, &name(guard));
            return Replaces(hold, plan.resting_on([Read::Deployment]));
        }
    }
    if let Some(hold) = admission::hold_for_drain(&situation.routing).filter(|_| !is_return) {
        return Held(hold);
    }
    if !guard.has_policy() && !is_return {
        return Held(Hold::new(
            HoldKind::Traffic,
            "waiting to hand the Deployment back to Kubernetes",
        ));
    }
    if let Some(hold) = hold_for_policy_edit(guard).filter(|_| !is_return) {
        return Held(hold);
    }
    match find_set(guard, &template, prints) {
        // A config is asked to stop its pods only once the set is known to be accepted.
        Ok(set) => predecessor::wait_for_its_pods(guard)
            .unwrap_or_else(|| begin(guard, set, &template, prints)),
        Err(not_yet) => not_yet,
    }
}

pub fn name(guard: &Guard) -> String {
    let number = guard.situation.history.latest_number() + 1;
    names::revision(&guard.deployment.id.name, number)
}

fn invalid(why: &str) -> NextRevision {
    Held(Hold::new(
        HoldKind::Invalid,
        format!("the template cannot be rolled out: {why}"),
    ))
}

/// The spec's template or, if that is refused, the one that serves with the spec's restart.
fn next_template(guard: &Guard) -> Result<(Template, TemplatePrints), NextRevision> {
    let own = &guard.deployment.spec.template;
    let Some(stand_in) = guard
        .asked
        .refused
        .as_ref()
        .and_then(|it| it.other_template())
    else {
        let outline = own.outline.as_ref().map_err(|why| invalid(why))?;
        // A manifest has a blank image where a trigger is to set one.
        if let Some(blank) = outline
            .all_containers()
            .find(|it| it.image.trim().is_empty())
        {
            let message = format!("the container {:?} has no image", blank.name);
            return Err(Held(Hold::new(HoldKind::ImageMissing, message)));
        }
        return Ok((own.clone(), guard.deployment.prints));
    };
    match guard.situation.seen.frozen_spec(stand_in) {
        Some(Ok(frozen)) => Ok(frozen.template.restarted_as(own)),
        Some(Err(why)) => Err(invalid(&why)),
        None => Err(Create(Plan::read(Read::FrozenSpec(
            stand_in.id.name.clone(),
        )))),
    }
}

fn wait_for_policy(
    guard: &Guard,
    template: &Template,
    prints: TemplatePrints,
) -> Option<NextRevision> {
    let (situation, history) = (guard.situation, &guard.situation.history);
    if let Some(unready) = guard.unready_policy() {
        return Some(Held(unready.hold));
    }
    let is_undo = undo_target(guard, prints).is_some();
    let candidate = Candidate {
        number: history.latest_number() + 1,
        template: prints.release,
        content: &guard.tracking.present,
        is_undo,
        is_asked_restart: guard.asked.pending.is_manual
            || (is_restart(guard) && !guard.tracking.has_changed_since(history.serving())),
        changed_at: changed_at(guard),
    };
    if let Some(not_yet) = turn::wait(situation, &candidate) {
        return Some(not_yet);
    }
    if let Some(reads) = traffic::read_conflicts(&situation.routing) {
        return Some(Create(reads));
    }
    let is_way_back = is_undo
        || history
            .serving()
            .is_some_and(|it| it.template == template.fingerprint && !is_restart(guard));
    let hold = admission::hold_for_conflict(situation, is_way_back)
        .or_else(|| admission::hold_for_last_drain(history).filter(|_| !is_way_back));
    hold.map(Held)
}

/// When the daemon saw the current spec. A user who asks for a rollout or an undo has finished editing.
fn changed_at(guard: &Guard) -> Option<Time> {
    let (deployment, situation) = (guard.deployment, guard.situation);
    if deployment
        .request_after(situation.history.latest())
        .is_some()
    {
        return None;
    }
    let fenced_at = deployment.status.fenced_at(deployment.generation);
    // The stored time is rounded down to the second.
    Some(after(fenced_at.unwrap_or(situation.now), SECOND))
}

fn hold_for_policy_edit(guard: &Guard) -> Option<Hold> {
    // A first rollout has no earlier policy that it could go by.
    guard.situation.history.latest()?;
    admission::hold_for_policy_edit(changed_at(guard)?, guard.situation.now)
}

/// The set is made first, so that the status can say why if the API server refuses the template.
fn find_set<'a>(
    guard: &Guard<'a>,
    template: &Template,
    prints: TemplatePrints,
) -> Result<&'a ReplicaSet, NextRevision> {
    if let Some(set) = guard.set_with(prints) {
        return Ok(set);
    }
    let hash = sets::hash_for(guard, prints);
    match guard.sets().find(|set| set.hash == hash) {
        Some(set) if prints == guard.deployment.prints => Err(invalid(&format!(
            "something has changed it in the ReplicaSet {}",
            set.id.name
        ))),
        // A template from an earlier run has been given the defaults of a newer API server.
        Some(set) => Ok(set),
        None => Err(sets::create(guard, template, &hash, None).map_or_else(Held, Create)),
    }
}

fn is_restart(guard: &Guard) -> bool {
    let latest = guard.situation.history.latest();
    latest.is_some_and(|it| it.prints().restart != guard.deployment.prints.restart)
}

/// The run that the next one goes back to.
fn undo_target<'a>(guard: &Guard<'a>, next: TemplatePrints) -> Option<&'a Revision> {
    let (history, pending) = (&guard.situation.history, guard.asked.pending);
    if pending.is_undo {
        return pending.undo_target.filter(|it| it.template == next.release);
    }
    let reverted_to = history.reverted_to(next.release, &guard.tracking.present);
    reverted_to.filter(|_| !pending.is_manual)
}

fn begin(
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
        _ if is_restart(guard) && serving.is_some_and(|it| it.template == prints.release) => {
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
    status.held_back = refused::next_record(
        asked.pending,
        history,
        asked.refused.as_ref(),
        is_asked_undo,
        prints.release,
        |_| true,
    );
    if let Some(number) = status
        .held_back
        .revisions
        .first()
        .filter(|_| status.held_back.applied && undo_to.is_none())
    {
        status.cause.message += &format!(", with revision {number} held back");
    }
    status.undo_to = undo_to;
    status.change_cause.clone_from(&deployment.change_cause);
    if returns_to.is_some() {
        end(&mut status, Outcome::Complete, situation.now);
        status.tracked = guard.tracking.record_for_return();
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

fn first_ledger(guard: &Guard, status: &RunStatus, template: &Template) -> Ledger {
    let (situation, deployment) = (guard.situation, guard.deployment);
    let mut ledger = Ledger::default();
    ledger.change.images = record::images_of(template);
    // `rolloutd undo` leaves the annotations as they were, so they describe the change that is undone.
    if !guard.asked.pending.is_undo {
        ledger.change.tool.clone_from(&deployment.tool);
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
