//! Says whether a workload's policy and traffic are ready for its next revision.

use chrono::{SubsecRound, TimeDelta};

use super::history::History;
use super::policy::{self, Obstacle, Unusable};
use super::removal::still_acting;
use super::rollout;
use super::situation::Situation;
use super::standing::{Hold, HoldKind};
use super::traffic::{self, Routing};
use crate::api::{HookStage, PolicyWait, Prerequisite, SECOND, Step, Time, after};
use crate::observed::{Revision, RolloutState};
use crate::plan::Plan;

/// How long a Service may take to be made, and a Gateway to accept a route.
const ROUTING_WITHIN: TimeDelta = TimeDelta::seconds(30);

/// What an adapter has decided about its workload's next revision.
pub enum NextRevision {
    NotDue,
    /// The plan creates it, or something that it needs.
    Create(Plan),
    Held(Hold),
    /// It waits for an earlier rollout, which the plan brings to a stop.
    Replaces(Hold, Plan),
    /// The plan reads what has yet to be known. The hold is for as long as those reads fail.
    Unsure(Hold, Plan),
}

impl NextRevision {
    /// The same hold, for as long as these reads fail.
    pub fn after(&self, reads: Plan) -> Option<NextRevision> {
        match self {
            NextRevision::Held(hold) => Some(NextRevision::Unsure(hold.clone(), reads)),
            _ => None,
        }
    }
}

/// Why the policy is not ready.
pub struct Unready {
    /// Of the kind Traffic while it may still pass by itself, and of the kind Policy after that.
    pub hold: Hold,
    /// For the status to keep, so that a new leader does not start the wait again.
    pub wait: Option<PolicyWait>,
}

/// `of_tracking` is what the adapter has found wrong with the objects that the policy tracks.
pub fn unready_policy(situation: &Situation, of_tracking: Option<Obstacle>) -> Option<Unready> {
    let policy = policy::of(situation.seen, situation.workload, situation.spec);
    unready(situation, policy, of_tracking)
}

/// The hold on the revision that is due, if its policy is not ready for it.
pub fn hold_for_policy(
    situation: &Situation,
    of_tracking: Option<Obstacle>,
    is_way_back: bool,
) -> Option<Hold> {
    let find = if is_way_back {
        policy::without_steps
    } else {
        policy::of
    };
    let policy = find(situation.seen, situation.workload, situation.spec);
    Some(unready(situation, policy, of_tracking)?.hold)
}

fn unready(
    situation: &Situation,
    policy: policy::InForce,
    of_tracking: Option<Obstacle>,
) -> Option<Unready> {
    let (workload, now) = (situation.workload, situation.now);
    let obstacle = match policy {
        Ok(None) => return None,
        Err(why @ (Unusable::Missing(_) | Unusable::MissingFromCluster(_))) => {
            Obstacle::Passing(Prerequisite::Policy, why.to_string())
        }
        Err(why @ Unusable::Faulty { .. }) => Obstacle::Lasting(why.to_string()),
        Ok(Some(_)) if let Some(obstacle) = of_tracking => obstacle,
        Ok(Some(_)) if !situation.routing.is_asked_for() => return None,
        Ok(Some(_)) => traffic::find_obstacle(&situation.routing)?,
    };
    let (what, message) = match obstacle {
        Obstacle::Passing(what, message) => (Some(what), message),
        Obstacle::Lasting(message) => (None, message),
    };
    let wait = what.map(|what| {
        let stored = workload.reported.policy_wait.filter(|it| it.what == what);
        let since = now.trunc_subsecs(0);
        stored.unwrap_or(PolicyWait { what, since })
    });
    let hold = match wait.map(end_of_patience).filter(|end| now < *end) {
        Some(end) => Hold::new(HoldKind::Traffic, message).until(end),
        None => Hold::new(HoldKind::Policy, message),
    };
    Some(Unready { hold, wait })
}

fn end_of_patience(wait: PolicyWait) -> Time {
    let patience = match wait.what {
        Prerequisite::Policy | Prerequisite::TrackedObject => policy::APPLIED_WITHIN,
        _ => ROUTING_WITHIN,
    };
    // The stored time is rounded down to the second.
    after(wait.since, patience + SECOND)
}

/// Holds the next revision back while requests would ignore its weights. `is_way_back` says that it
/// is an undo or a return to what serves. Those skip the steps, and so does a cure for an outage.
pub fn hold_for_conflict(situation: &Situation, is_way_back: bool) -> Option<Hold> {
    let serving = situation.history.serving()?;
    let is_down = serving.replicas > 0 && serving.available() == 0;
    let policy = policy::of(situation.seen, situation.workload, situation.spec).ok()??;
    let splits_requests = Step::any_splits(&policy.steps) && !is_way_back && !is_down;
    let conflict = traffic::conflict_for(&situation.routing, splits_requests)?;
    let look_again_at = after(situation.now, traffic::READ_AGAIN_AFTER);
    Some(Hold::new(HoldKind::Policy, conflict.to_string()).until(look_again_at))
}

/// Helm applies a workload before its policy, whose hooks and steps may belong to this release.
pub fn hold_for_policy_edit(changed_at: Time, now: Time) -> Option<Hold> {
    let until = after(changed_at, policy::APPLIED_WITHIN);
    let message = "waiting a moment, in case the policy is changed too";
    (now < until).then(|| Hold::new(HoldKind::MoreChanges, message).until(until))
}

/// A rollout that has passed every step is left to finish its drain. Replacing it would send every
/// client back a version.
pub fn hold_for_last_drain(history: &History) -> Option<Hold> {
    let (latest, _) = (history.latest()?, history.serving()?);
    let post_hook = latest.progress.hooks.get(HookStage::Post);
    let only_drains = latest.state() == RolloutState::InProgress
        && latest.is_routed()
        && latest.steps()?.current().is_none()
        && (latest.hook(HookStage::Post).is_none()
            || post_hook.is_some_and(|it| it.outcome.is_some()));
    let message = format!("waiting for {} to finish its drain", latest.id.name);
    (only_drains && !latest.is_down()).then(|| Hold::new(HoldKind::Traffic, message))
}

/// The plan that brings an earlier rollout to a stop, or `None` if it has stopped.
pub fn stop(situation: &Situation, revision: &Revision) -> Option<Plan> {
    match revision.state() {
        RolloutState::InProgress => Some(rollout::supersede(revision)),
        RolloutState::Cancelling => Some(Plan::idle()),
        RolloutState::Complete | RolloutState::Failed | RolloutState::Cancelled => {
            still_acting(situation.seen, revision, situation.now)
        }
    }
}

pub fn hold_for_stop(earlier: &Revision, next: &str) -> Hold {
    let earlier = &earlier.id.name;
    let message =
        format!("waiting for the rollout of {earlier:?} to stop before starting {next:?}");
    Hold::new(HoldKind::Cancellation, message)
}

/// A rollout without `traffic` would take pods from a revision that a Service still names.
pub fn hold_for_drain(routing: &Routing) -> Option<Hold> {
    if routing.is_asked_for() || traffic::is_at_rest(routing) {
        return None;
    }
    let mut message = "waiting for the previous rollout's traffic to drain".to_owned();
    if let Some(why) = traffic::why_route_is_behind(routing) {
        message += &format!(": {why}");
    }
    Some(Hold::new(HoldKind::Traffic, message))
}
