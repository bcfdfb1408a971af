//! Says where requests should go.

use std::sync::Arc;

use super::routing::Routing;
use crate::api::{FULL_WEIGHT, RolloutTurn, Weight};
use crate::observed::{Backend, Revision, RolloutState, Service, ServiceRole};

#[derive(Clone, Copy)]
pub enum TrafficState<'a> {
    /// Between rollouts, requests go to every ready pod of the workload.
    AtRest,
    /// During a rollout, `weight` goes to `new` through the preview, and the rest to `old`.
    Releasing {
        old: &'a Revision,
        new: &'a Revision,
        weight: Weight,
    },
    /// After a rollout, `serving` gets every request, and the others keep their pods for a drain.
    Draining { serving: &'a Revision },
    /// `refused` keeps its weight, because `serving` has too few pods to take it back.
    Stranded {
        serving: &'a Revision,
        refused: &'a Revision,
    },
}

impl<'a> TrafficState<'a> {
    pub fn of(routing: &Routing<'a>) -> TrafficState<'a> {
        let Some(latest) = routing.latest().filter(|_| is_steered(routing)) else {
            return TrafficState::AtRest;
        };
        let Some(serving) = routing.serving() else {
            return TrafficState::Draining { serving: latest };
        };
        let is_releasing = latest.state() == RolloutState::InProgress;
        let old = match stranded(routing, serving) {
            // A fix is released beside the revision that has the requests.
            Some(refused) if is_releasing && is_live_on(routing, refused) => refused,
            Some(refused) => return TrafficState::Stranded { serving, refused },
            None if is_releasing => serving,
            None => return TrafficState::Draining { serving },
        };
        TrafficState::Releasing {
            old,
            new: latest,
            weight: next_weight(routing, old, latest),
        }
    }
}

/// Whether requests have to go to revisions by name. That lasts from a rollout's first step
/// until only one revision has pods.
pub fn is_steered(routing: &Routing) -> bool {
    let Some(latest) = routing.latest() else {
        return false;
    };
    if latest.state() == RolloutState::InProgress {
        let is_before_steps = latest.policy.is_some() && latest.steps().is_none();
        return latest.is_routed() || (is_before_steps && names_a_revision(routing));
    }
    let Some(serving) = routing.serving() else {
        return false;
    };
    let mut revisions = routing.revisions.iter();
    let has_others = revisions.any(|it| it.number != serving.number && !it.is_empty());
    // Without `traffic`, the next revision waits for the steering to end. It must not wait for
    // the very pods that it is meant to mend.
    has_others
        && (latest.is_routed() || names_a_revision(routing))
        && (routing.is_asked_for() || stranded(routing, serving).is_none())
}

/// The revision that an autoscaler should measure, while several are at their full size.
pub fn busiest(routing: &Routing) -> Option<u64> {
    let busiest = match TrafficState::of(routing) {
        TrafficState::AtRest => return None,
        TrafficState::Releasing { new, weight, .. } if weight > FULL_WEIGHT / 2 => new,
        TrafficState::Stranded { refused, .. } if weight_of(routing, refused) > FULL_WEIGHT / 2 => {
            refused
        }
        TrafficState::Releasing { old, .. } => old,
        TrafficState::Draining { serving } | TrafficState::Stranded { serving, .. } => serving,
    };
    Some(busiest.number)
}

/// The revisions that requests go to by name. It is `None` while they go to every ready pod.
pub fn revisions_with_requests<'a>(routing: &Routing<'a>) -> Option<Vec<&'a Revision>> {
    let revisions = routing.revisions.iter().copied();
    let with_weight = revisions.filter(|it| weight_of(routing, it) > 0);
    names_a_revision(routing).then(|| with_weight.collect())
}

/// The attempt that the Services and the route are written for.
pub fn turn(routing: &Routing) -> Option<RolloutTurn> {
    let latest = routing.latest()?;
    Some(RolloutTurn {
        revision: latest.number,
        retries: latest.attempt.retries,
        ended: latest.state() != RolloutState::InProgress || latest.is_reopening(),
    })
}

/// The weight that the step asks for, if the revision that would gain has the pods for it. While
/// the new one has no available pod its requests would all fail, so they go back until it has.
fn next_weight(routing: &Routing, old: &Revision, new: &Revision) -> Weight {
    let run = new.steps().filter(|_| !new.is_down());
    let asked = run.map_or(0, |run| run.weight.min(FULL_WEIGHT));
    let present = weight_of(routing, new);
    let can_move = if asked > present {
        new.available() > 0 || routing.workload.spec.replicas == 0
    } else {
        can_take_back(routing, old, new)
    };
    if can_move { asked } else { present }
}

/// A revision whose rollout has ended, and whose requests the serving one cannot take back.
fn stranded<'a>(routing: &Routing<'a>, serving: &Revision) -> Option<&'a Revision> {
    let is_refused =
        |it: &&Revision| it.number != serving.number && it.state() != RolloutState::InProgress;
    let mut refused = routing.revisions.iter().copied().filter(is_refused);
    let refused = refused.find(|it| weight_of(routing, it) > 0)?;
    // A fix needs the preview, and must not wait for the very pods that it is meant to replace.
    let is_fix = |it: &Revision| it.state() == RolloutState::InProgress && it.available() > 0;
    let makes_way = routing.latest().is_some_and(is_fix)
        && serving.available() > 0
        && !is_live_on(routing, refused);
    (!makes_way && !can_take_back(routing, serving, refused)).then_some(refused)
}

/// The way back stays open to a revision that is one pod short, or no worse off than the other.
fn can_take_back(routing: &Routing, old: &Revision, from: &Revision) -> bool {
    let replicas = routing.workload.spec.replicas;
    let floor = routing.workload.spec.strategy.bounds(replicas).floor;
    let needed = floor.min(replicas.saturating_sub(1)).min(from.available());
    replicas == 0 || old.available() >= needed.max(1)
}

/// The revision's share of the requests as the objects are now.
pub fn weight_of(routing: &Routing, revision: &Revision) -> Weight {
    let backends = routing.routes.first().map_or(&[][..], |it| it.backends());
    if backends.is_empty() && is_live_on(routing, revision) {
        return FULL_WEIGHT;
    }
    let is_own = |it: &&Backend| leads_to(routing, routing.service(&it.name), revision);
    let weights = backends.iter().filter(is_own).map(|it| it.weight);
    weights.fold(0, Weight::saturating_add).min(FULL_WEIGHT)
}

pub fn is_live_on(routing: &Routing, revision: &Revision) -> bool {
    leads_to(routing, routing.live(), revision)
}

pub fn is_preview_on(routing: &Routing, revision: &Revision) -> bool {
    routing.preview().and_then(|it| it.revision) == Some(revision.number)
}

/// A Service that selects every pod counts as leading to the revision that has the most.
fn leads_to(routing: &Routing, service: Option<&Arc<Service>>, revision: &Revision) -> bool {
    let serving = routing.serving().map(|it| it.number);
    let rank = |it: &&&Revision| (it.available(), Some(it.number) == serving);
    let fullest = || Some(routing.revisions.iter().max_by_key(rank)?.number);
    service.is_some_and(|it| it.revision.or_else(fullest) == Some(revision.number))
}

pub fn names_a_revision(routing: &Routing) -> bool {
    let is_live = |it: &Service| it.role.is_some_and(ServiceRole::is_live);
    let mut pinned = routing.services.iter().filter(|it| it.revision.is_some());
    pinned.any(|it| is_live(it) || routing.is_in_route(&it.id.name))
}
