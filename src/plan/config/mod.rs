//! The config controller. It creates revisions, scales them between rollouts, rolls back after a
//! failure, and writes the config's status.

mod autoscaler;
mod conditions;
mod content;
mod deleted;
mod due;
mod health;
mod history;
mod housekeeping;
mod images;
mod next_revision;
mod outage;
mod over_limit;
mod policy;
mod refused;
mod restore;
mod rollback;
mod selector;
mod stand_in;
mod status;
mod status_debounce;
mod steady_state;
mod streak;
#[cfg(test)]
mod tests;
mod validate;
mod verdict;

use std::sync::Arc;

pub use due::{Wanted, due, requested};
pub use history::History;
use images::Images;
use next_revision::NextRevision;
pub use over_limit::over_limit;
pub use refused::Refused;
pub use selector::{default_selector, selector};
pub use status::requesting;
pub use status_debounce::StatusDebounce;
pub use validate::{InvalidSpec, check, check_hook};

use super::tracking::Tracking;
use super::traffic::Routing;
use super::{Action, Change, Config, Effect, Observed, Plan, Read, RolloutState};
use crate::api::{Reason, Spec, Time};

pub fn next(seen: &Observed, now: Time) -> Plan {
    let Some(config) = seen.config.as_ref().filter(|config| !config.deleting) else {
        return Plan::idle();
    };
    let spec = match &config.spec {
        Ok(spec) => spec,
        Err(why) => return status::unreadable(config, why, now),
    };
    let history = History::of(seen, config);
    let images = Images::of(seen, config, spec, &history, now);
    let tracking = Tracking::of(seen, config, spec, &history, || images.wanted().template);
    Reconcile {
        tracking,
        seen,
        config,
        spec,
        history,
        images,
        routing: Routing::of(seen, config, spec, now),
        now,
    }
    .next()
}

/// Everything that one decision about a config looks at.
struct Reconcile<'a> {
    seen: &'a Observed,
    config: &'a Arc<Config>,
    spec: &'a Spec,
    history: History<'a>,
    images: Images<'a>,
    tracking: Tracking<'a>,
    routing: Routing<'a>,
    now: Time,
}

impl Reconcile<'_> {
    fn next(&self) -> Plan {
        if let Some(plan) = self.keep_house() {
            return plan;
        }
        let reads = self.tracking.reads();
        if !reads.only_waits() {
            // A read that keeps failing holds up no rollback and no scaling, except in a restore.
            if self.is_being_restored() {
                return reads;
            }
            return self
                .move_requests_and(|| reads.and(self.update_rollout()).and(self.steady_state()));
        }
        // With only some of its revisions back, scaling or pruning would act on the wrong ones.
        if let Some(plan) = self.await_restore() {
            return plan.and(self.images.poll());
        }
        self.move_requests_and(|| self.update_revisions())
    }

    /// Moving requests comes first. Nothing is sent between that write and the read before it.
    fn move_requests_and(&self, rest: impl FnOnce() -> Plan) -> Plan {
        let routing = self.routing.next();
        // The status would be wrong without what these reads show, too.
        let is_awaited = |effect: &Effect| {
            matches!(
                effect.action,
                Action::Read(Read::Revisions | Read::Service(_) | Read::OtherRoutes)
            )
        };
        if routing.effects.first().is_some_and(is_awaited) {
            return routing;
        }
        routing.and(rest())
    }

    fn update_revisions(&self) -> Plan {
        // Return early: a second edit of the latest revision in this pass would conflict with these.
        if let Some(plan) = self
            .tracking
            .update_record()
            .or_else(|| self.update_held_back())
            .or_else(|| self.restore_replicas())
        {
            return plan;
        }
        let next_revision = self.next_revision();
        let plan = match &next_revision {
            // The status is written only after the revision exists. Written now, it would describe
            // the previous revision as the outcome of the current spec.
            Some(NextRevision::Create(plan)) => return plan.clone(),
            // A rollout that is being cancelled should not be resized, and a second edit of its
            // revision would conflict with the cancellation.
            Some(NextRevision::Held {
                reason: Reason::AwaitingCancellation,
                plan,
                ..
            }) => plan.clone(),
            Some(NextRevision::Held { plan, .. }) => plan.clone().and(self.update_rollout()),
            None => self.update_rollout(),
        };
        plan.and(self.steady_state())
            .and(self.tracking.tend_copies(next_revision.is_some(), self.now))
            .and(self.history.prune(self.seen, self.spec))
            .and(self.images.poll())
            .and(self.update_status(next_revision.as_ref()))
    }

    /// Copies `replicas` and `paused` onto the revision that is rolling out. Its deployer reads
    /// them there, and so needs no access to configs.
    fn update_rollout(&self) -> Plan {
        let Some(latest) = self.history.latest() else {
            return Plan::idle();
        };
        let desired = Some(self.replicas_for(latest));
        let is_current = latest.desired == desired && latest.paused == self.spec.paused;
        if is_current || latest.state() != RolloutState::InProgress {
            return Plan::idle();
        }
        Plan::act(latest.edit(vec![
            Change::Desired(desired),
            Change::Paused(self.spec.paused),
        ]))
    }
}
