//! Creates the run that a Deployment is due, or says what holds it back.

use super::guard::Guard;
use super::new_run::{begin, is_restart, name, undo_target};
use super::{predecessor, restart, sets};
use crate::api::{SECOND, Template, TemplatePrints, Time, after};
use crate::core::admission::NextRevision::{self, Create, Held, NotDue, Replaces};
use crate::core::rotation::{self, Meanwhile};
use crate::core::standing::{Hold, HoldKind};
use crate::core::turn::{self, Candidate};
use crate::core::{admission, traffic};
use crate::observed::{Read, ReplicaSet, Revision};
use crate::plan::Plan;

pub fn decide(guard: &Guard) -> NextRevision {
    if !guard.asked.is_due {
        return NotDue;
    }
    if guard.situation.spec.paused {
        let message = "the Deployment is paused, so its new revision waits";
        return Held(Hold::new(HoldKind::SpecPaused, message));
    }
    let (template, prints) = match next_template(guard) {
        Ok(next) => next,
        Err(not_yet) => return not_yet,
    };
    // These come before anything is cancelled, so that the latest rollout can end.
    if !is_return(guard, prints) {
        let (situation, candidate) = (guard.situation, candidate(guard, prints));
        let is_way_back = candidate.is_way_back(&situation.history);
        if let Some(hold) =
            admission::hold_for_policy(situation, guard.tracking.obstacle(), is_way_back)
        {
            return Held(hold);
        }
        if let Some(not_yet) = turn::wait(situation, &candidate) {
            return restart_meanwhile(guard, &not_yet).unwrap_or(not_yet);
        }
    }
    make_way_and_begin(guard, &template, prints)
}

/// Going back to the pods that still serve needs no policy, and starts no pod.
fn is_return(guard: &Guard, prints: TemplatePrints) -> bool {
    let serving = guard.situation.history.serving();
    serving.is_some_and(|it| it.prints() == prints)
}

/// Brings a rotated Secret to the pods that run, while the spec's template waits for its turn.
fn restart_meanwhile(guard: &Guard, not_yet: &NextRevision) -> Option<NextRevision> {
    let situation = guard.situation;
    let running = match rotation::meanwhile(situation, guard.asked.pending, not_yet) {
        Meanwhile::Nothing => return None,
        Meanwhile::Read(reads) => return not_yet.after(reads),
        Meanwhile::Restart(running, _) => running,
    };
    // New pods would read an edited ConfigMap too, and that is a release.
    if !guard.tracking.present.has_config_maps_of(running.tracked()) {
        return None;
    }
    if let Some(hold) = restart::hold(guard) {
        return Some(Held(hold));
    }
    if running.prints().restart == guard.deployment.prints.restart {
        return Some(Create(restart::edit_template(
            guard.deployment,
            situation.now,
        )));
    }
    Some(match restart_of(guard, running) {
        Ok((template, prints)) => make_way_and_begin(guard, &template, prints),
        Err(not_yet) => not_yet,
    })
}

fn make_way_and_begin(guard: &Guard, template: &Template, prints: TemplatePrints) -> NextRevision {
    let (situation, history) = (guard.situation, &guard.situation.history);
    let is_return = is_return(guard, prints);
    if !is_return && let Some(not_yet) = wait_for_traffic(guard, template, prints) {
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
    match find_set(guard, template, prints) {
        // A config is asked to stop its pods only once the set is known to be accepted.
        Ok(set) => predecessor::wait_for_its_pods(guard)
            .unwrap_or_else(|| begin(guard, set, template, prints)),
        Err(not_yet) => not_yet,
    }
}

fn invalid(why: &str) -> NextRevision {
    Held(Hold::new(
        HoldKind::Invalid,
        format!("the template cannot be rolled out: {why}"),
    ))
}

/// The spec's template or, if that is refused, the one that serves with the spec's restart.
fn next_template(guard: &Guard) -> Result<(Template, TemplatePrints), NextRevision> {
    let refused = guard.asked.refused.as_ref();
    if let Some(stand_in) = refused.and_then(|it| it.other_template()) {
        return restart_of(guard, stand_in);
    }
    let own = &guard.deployment.spec.template;
    let outline = own.outline.as_ref().map_err(|why| invalid(why))?;
    // A manifest has a blank image where a trigger is to set one.
    if let Some(blank) = outline
        .all_containers()
        .find(|it| it.image.trim().is_empty())
    {
        let message = format!("the container {:?} has no image", blank.name);
        return Err(Held(Hold::new(HoldKind::ImageMissing, message)));
    }
    Ok((own.clone(), guard.deployment.prints))
}

/// The template of an earlier run, with the spec's restart.
fn restart_of(guard: &Guard, run: &Revision) -> Result<(Template, TemplatePrints), NextRevision> {
    match guard.situation.seen.frozen_spec(run) {
        Some(Ok(frozen)) => Ok(frozen
            .template
            .restarted_as(&guard.deployment.spec.template)),
        Some(Err(why)) => Err(invalid(&why)),
        None => Err(Create(Plan::read(Read::FrozenSpec(run.id.name.clone())))),
    }
}

fn candidate<'a>(guard: &'a Guard, prints: TemplatePrints) -> Candidate<'a> {
    let history = &guard.situation.history;
    Candidate {
        number: history.latest_number() + 1,
        template: prints.release,
        content: &guard.tracking.present,
        is_undo: undo_target(guard, prints).is_some(),
        is_asked_restart: guard.asked.pending.is_manual
            || (is_restart(guard) && !guard.tracking.has_changed_since(history.serving())),
        changed_at: changed_at(guard),
    }
}

fn wait_for_traffic(
    guard: &Guard,
    template: &Template,
    prints: TemplatePrints,
) -> Option<NextRevision> {
    let (situation, history) = (guard.situation, &guard.situation.history);
    if let Some(reads) = traffic::read_conflicts(&situation.routing) {
        return Some(Create(reads));
    }
    let is_way_back = undo_target(guard, prints).is_some()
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
