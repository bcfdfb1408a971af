//! Makes a first release the one that serves, if its pods came up after it had run out of time.
//!
//! That happens when a database or a node is late. With no Complete run, the next release would count
//! as a first one too: it would skip its steps and gates, and have nothing to go back to. A Failed run
//! stays Failed, so a new one takes its ReplicaSet over. That restarts no pod, and runs no hook.

use super::guard::Guard;
use super::{join, new_run};
use crate::api::{Cause, Details, Outcome};
use crate::core::admission::NextRevision::{self, Create};
use crate::core::{policy, steady_state};
use crate::observed::{Read, Revision};
use crate::plan::{EventReason, Plan};

pub fn next(guard: &Guard) -> Option<NextRevision> {
    let (seen, history) = (guard.situation.seen, &guard.situation.history);
    let kept = steady_state::partly_serving(history.iter())?;
    let set = join::set_of(seen, kept)?;
    // A command has been told the next revision's number.
    let is_asked_for = guard.asked.pending.is_manual || guard.asked.pending.is_undo;
    if !kept.is_failure() || guard.is_rolling_out() || is_asked_for || !has_come_up(guard, kept) {
        return None;
    }
    let Some(frozen) = seen.frozen_spec(kept) else {
        return Some(Create(Plan::read(Read::FrozenSpec(kept.id.name.clone()))));
    };
    let template = &frozen.ok()?.template;
    let cause = Details {
        message: format!("the pods of revision {} came up late", kept.number),
        ..Cause::ConfigChange.into()
    };
    let mut status = new_run::first_status(guard, set, template, cause);
    status.tracked = kept.tracked().clone();
    new_run::end(&mut status, Outcome::Complete, guard.situation.now);
    let message = format!(
        "The pods of {:?} have come up after it failed, and now serve as {:?}",
        kept.id.name,
        new_run::name(guard)
    );
    // If the run is refused, as by a quota, the pods still have to follow `replicas`.
    match new_run::create(guard, status, template, EventReason::Recovered, &message) {
        Create(plan) => Some(Create(plan)),
        _ => None,
    }
}

fn has_come_up(guard: &Guard, kept: &Revision) -> bool {
    let (situation, spec) = (guard.situation, guard.situation.spec);
    if !kept.counts.current || kept.replicas != spec.replicas || kept.available() == 0 {
        return false;
    }
    if kept.prints() != guard.deployment.prints {
        // Another template is to follow, and users have to be protected from that one.
        return guard.asked.is_due && kept.available() >= spec.strategy.bounds(spec.replicas).floor;
    }
    // Tools will be told that the spec is rolled out, so nothing may be left to do.
    let hooks = policy::hooks_of(situation.seen, situation.workload);
    kept.available() >= spec.replicas && hooks.post.is_none() && guard.unready_policy().is_none()
}
