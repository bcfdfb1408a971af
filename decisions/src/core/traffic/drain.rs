//! What has to be true of the routing before a revision may gain pods, lose pods, or move on.

use super::state::{self, TrafficState};
use super::{route, routing::Routing, services};
use crate::api::{Time, Weight, after};
use crate::core::scaling::Target;
use crate::observed::{Acceptance, Revision, Route};

/// Why new pods would get requests that are not meant for them, if they would.
pub fn why_not_fenced(routing: &Routing) -> Option<String> {
    if routing.is_out_of_sight() {
        return Some("the daemon can no longer see the Services or the route".to_owned());
    }
    if let Some(service) = routing.live_services().find(|it| !it.can_be_steered()) {
        return Some(services::has_selector(service));
    }
    let mut wanted = services::wanted_live_services(routing).into_iter();
    let behind = wanted.find(|it| {
        !routing
            .service(&it.name)
            .is_some_and(|service| it.is_in_place(service))
    })?;
    Some(format!(
        "the Service {:?} has not been updated",
        behind.name
    ))
}

/// Why the preview does not lead to the revision yet, and when it will have drained.
pub fn why_not_previewed(routing: &Routing, revision: &Revision) -> Option<(String, Option<Time>)> {
    let is_needed = routing.is_asked_for() || routing.has_route() || routing.preview().is_some();
    if !is_needed || state::is_preview_on(routing, revision) {
        return None;
    }
    let why = why_route_is_behind(routing).unwrap_or_else(|| {
        format!(
            "the Service {:?} has not moved to the new pods",
            routing.preview_name()
        )
    });
    Some((why, routing.route_drained_at()))
}

/// Why the new revision does not have `weight` yet, if it does not.
pub fn why_not_shifted(routing: &Routing, weight: Weight) -> Option<String> {
    if let Some(why) = why_not_fenced(routing).or_else(|| why_route_is_behind(routing)) {
        return Some(why);
    }
    match TrafficState::of(routing) {
        TrafficState::Stranded { serving, refused } => Some(format!(
            "{} still gets requests, until {} has available pods",
            refused.id.name, serving.id.name
        )),
        TrafficState::Releasing { new, .. } if state::weight_of(routing, new) < weight => {
            Some("a revision that would gain traffic has too few available pods".to_owned())
        }
        _ => None,
    }
}

pub fn why_route_is_behind(routing: &Routing) -> Option<String> {
    if let Some(missing) = route::missing_route(routing) {
        return Some(format!(
            "the HTTPRoute {:?} has not been created yet",
            missing.name
        ));
    }
    routing.routes.iter().find_map(|route| {
        let name = &route.id.name;
        if !route::wanted_route(routing, Some(route)).is_in_place(route) {
            return Some(format!("the HTTPRoute {name:?} has not been updated"));
        }
        refusal_of(routing, route).or_else(|| {
            (!route.acceptance.is_answered()).then(|| format!(
                "the Gateway's controller has not accepted the latest change to the HTTPRoute {name:?}"
            ))
        })
    })
}

pub fn refusal_of(routing: &Routing, route: &Route) -> Option<String> {
    // Some Gateways cannot resolve a Service without endpoints, and a rollout may be its cure.
    let is_up = routing.serving().is_some_and(|it| it.available() > 0);
    let why = match &route.acceptance {
        Acceptance::Refused(why) => why,
        Acceptance::Unresolved(why) if is_up => why,
        _ => return None,
    };
    Some(format!(
        "the HTTPRoute {:?} is refused: {why}",
        route.id.name
    ))
}

/// When every revision without weight will have drained. It is `None` until the weights are in
/// place.
pub fn drained_at(routing: &Routing) -> Option<Time> {
    let is_in_place = |route: &&Route| route::wanted_route(routing, Some(route)).is_in_place(route);
    if routing.is_out_of_sight() || !routing.routes.iter().all(is_in_place) {
        return None;
    }
    let mut drained_at = routing.route_drained_at()?;
    for wanted in services::wanted_live_services(routing) {
        if let Some(service) = routing.service(&wanted.name) {
            let record = wanted.is_in_place(service).then_some(wanted.record)?;
            drained_at = drained_at.max(after(record.settled_at?, routing.drain()));
        }
    }
    Some(drained_at)
}

/// Whether the revision gets no requests, and has had none for the length of a drain.
pub fn has_drained(routing: &Routing, revision: &Revision) -> bool {
    let is_previewed =
        state::is_preview_on(routing, revision) && routing.is_in_route(&routing.preview_name());
    let live = routing.live_services().filter(|it| it.can_be_steered());
    let mut live = live.map(|it| it.revision);
    let has_requests = is_previewed || live.any(|it| it.is_none_or(|it| it == revision.number));
    !has_requests && drained_at(routing).is_some_and(|at| routing.now >= at)
}

/// Whether a rollout that knows nothing of Services would drop no request.
pub fn is_at_rest(routing: &Routing) -> bool {
    !state::is_steered(routing) && !state::names_a_revision(routing) && routing.has_route_drained()
}

/// The size of a revision that is on its way out. Until it has drained, only a fall of
/// `replicas` takes pods from it.
pub fn leaving<'r>(routing: &Routing, revision: &'r Revision) -> Target<'r> {
    if has_drained(routing, revision) {
        return Target::empty(revision);
    }
    Target::new(
        revision,
        revision.replicas.min(routing.workload.spec.replicas),
    )
}
