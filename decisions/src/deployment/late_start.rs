//! Makes a first release the one that serves, if its pods came up after it had run out of time.
//!
//! That happens when a database or a node is late. With no Complete run, the next release would count
//! as a first one too: it would skip its steps and gates, and have nothing to go back to. A Failed run
//! stays Failed, so a new one takes its ReplicaSet over. That restarts no pod, and runs no hook.

use super::guard::Guard;
use super::{join, new_run};
use crate::api::{Cause, Details, Outcome};
use crate::core::admission::NextRevision::{Create, Held};
use crate::core::{policy, refused, steady_state};
use crate::observed::{Read, Revision};
use crate::plan::{EventReason, Plan};

pub fn next(guard: &Guard) -> Option<Plan> {
    let (seen, history) = (guard.situation.seen, &guard.situation.history);
    let kept = steady_state::partly_serving(history.iter()).filter(|it| it.is_failure())?;
    let set = join::set_of(seen, kept)?;
    // A command has been told the next revision's number.
    let is_asked_for = guard.asked.pending.is_manual || guard.asked.pending.is_undo;
    // A release that still waits for its approvals is made again, and then takes the steps.
    let is_moving_pods = |it: &Revision| it.phase.is_in_progress() && !it.has_yet_to_start();
    if is_asked_for || history.iter().any(is_moving_pods) || !has_come_up(guard, kept) {
        return None;
    }
    // Against the new run, a restart that has been refused would look like a new one.
    let is_refused_restart = |it: &Revision| {
        it.is_refused()
            && it.prints() == guard.deployment.prints
            && it.prints().restart != kept.prints().restart
    };
    if history.latest().is_some_and(is_refused_restart) {
        return None;
    }
    let Some(frozen) = seen.frozen_spec(kept) else {
        return Some(Plan::read(Read::FrozenSpec(kept.id.name.clone())));
    };
    let template = &frozen.ok()?.template;
    let cause = Details {
        message: format!("the pods of revision {} came up late", kept.number),
        ..Cause::ConfigChange.into()
    };
    let mut status = new_run::first_status(guard, set, template, cause);
    status.tracked = kept.tracked().clone();
    status.held_back = refused::record_for_restart(history, |it| it.template == kept.template);
    new_run::end(&mut status, Outcome::Complete, guard.situation.now);
    let message = format!(
        "The pods of {:?} have come up after it failed, and now serve as {:?}",
        kept.id.name,
        new_run::name(guard)
    );
    match new_run::create(guard, status, template, EventReason::Recovered, &message) {
        Create(plan) => Some(plan),
        // The API server has refused the run. The pods still have to follow `replicas`.
        Held(hold) => Some(Plan::wake(hold.until)),
        _ => None,
    }
}

fn has_come_up(guard: &Guard, kept: &Revision) -> bool {
    let (situation, spec) = (guard.situation, guard.situation.spec);
    if !kept.counts.current || kept.available() == 0 {
        return false;
    }
    if kept.prints() != guard.deployment.prints {
        // Users have to be protected from the spec's template, which may come with more replicas.
        let size = kept.desired.unwrap_or(kept.replicas).min(spec.replicas);
        return kept.available() >= spec.strategy.bounds(size).floor;
    }
    // Tools will be told that the spec is rolled out, so nothing may be left to do.
    let hooks = policy::hooks_of(situation.seen, situation.workload);
    let has_all_pods = kept.replicas == spec.replicas && kept.available() == spec.replicas;
    has_all_pods && hooks.post.is_none() && guard.unready_policy().is_none()
}
