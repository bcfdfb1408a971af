//! Says why the Services and the route are not ready for a rollout.

use std::sync::Arc;

use super::{conflicts, drain, route, routing::Routing, services};
use crate::api::{Prerequisite, keys};
use crate::core::policy::Obstacle;
use crate::observed::{Acceptance, Route, Service};
use crate::plan::{Creation, WantedService};

pub fn find_obstacle(routing: &Routing) -> Option<Obstacle> {
    if let Some(creation) = missing(routing, &services::wanted_services(routing)) {
        return Some(obstacle_to(routing, &creation));
    }
    if let Some(service) = routing.live_services().find(|it| it.is_taken_back()) {
        return Some(Obstacle::Lasting(services::has_selector(service)));
    }
    if let Some(why) = route::why_port_is_wrong(routing) {
        return Some(Obstacle::Lasting(why));
    }
    let mut routes = routing.routes.iter();
    routes.find_map(|route| obstacle_in(routing, route))
}

fn obstacle_to(routing: &Routing, creation: &Creation) -> Obstacle {
    let (awaited, what, remedy) = match creation {
        Creation::Service(_, wanted) => (
            Prerequisite::Service,
            format!("the Service {:?}", wanted.name),
            "",
        ),
        _ => (
            Prerequisite::Route,
            format!("the HTTPRoute {:?}", routing.route_name()),
            "; if that route is your own, give rolloutd's another name in traffic.route.name",
        ),
    };
    if let Some(why) = why_not_to_create(routing, creation) {
        return Obstacle::Lasting(why);
    }
    let mut others = routing.seen.other_routes.iter();
    let is_taken = others.any(|it| it.id.name == routing.route_name());
    let remedy = if is_taken { remedy } else { "" };
    match routing.seen.refusal_of(&creation.key()) {
        Some(it) => Obstacle::Lasting(format!("cannot create {what}: {}{remedy}", it.message)),
        None => Obstacle::Passing(awaited, format!("{what} has not been created yet")),
    }
}

fn obstacle_in(routing: &Routing, route: &Route) -> Option<Obstacle> {
    let name = &route.id.name;
    if let Some(why) = routing.seen.refusal_to_write(&route.id) {
        return Some(Obstacle::Lasting(format!(
            "cannot write the HTTPRoute {name:?}: {why}"
        )));
    }
    match &route.acceptance {
        Acceptance::Unanswered(gateway) => Some(Obstacle::Passing(
            Prerequisite::Gateway,
            format!(
                "no controller of the Gateway {gateway:?} has accepted the HTTPRoute {name:?}; \
             check that the Gateway exists"
            ),
        )),
        Acceptance::Behind => drain::why_route_is_behind(routing)
            .map(|why| Obstacle::Passing(Prerequisite::RouteChange, why)),
        _ => drain::refusal_of(routing, route).map(Obstacle::Lasting),
    }
}

/// Why the creation must not even be tried. It rests on reads that come before any creation.
pub fn why_not_to_create(routing: &Routing, creation: &Creation) -> Option<String> {
    let Creation::Service(_, wanted) = creation else {
        let rival = conflicts::rival(routing).map(|conflict| conflict.to_string());
        return rival.or_else(|| route::why_port_is_wrong(routing));
    };
    let services = routing.seen.services.iter();
    let mut namesakes = services.filter(|it| it.id.name == wanted.name);
    if let Some(claim) = namesakes.find_map(|it| it.claim.as_ref())
        && !claim.names(routing.workload.id)
    {
        let noun = claim.kind.noun();
        return Some(format!(
            "the Service {:?} serves the {noun} {:?}; give each {noun} a Service of its own, or \
             if that one is gone, change the Service's label {} to {:?}",
            wanted.name,
            claim.workload,
            keys::TRAFFIC_OF,
            routing.workload.id.name
        ));
    }
    match users_service(routing, &wanted.name) {
        Some(it) => it.has_users_selector.then(|| services::has_selector(it)),
        None => wanted.ports.is_empty().then(|| {
            let name = &wanted.name;
            format!("the Service {name:?} does not exist; create it, or give traffic.ports")
        }),
    }
}

pub fn may_be_users_own(routing: &Routing, name: &str) -> bool {
    routing.settings.and_then(|it| it.service.as_deref()) == Some(name)
}

/// The Service that `traffic.service` names, once it has been read, if no workload has it.
pub fn users_service<'a>(routing: &Routing<'a>, name: &str) -> Option<&'a Arc<Service>> {
    let mut services = routing.seen.services.iter();
    let unclaimed = services.find(|it| it.id.name == name && it.claim.is_none());
    unclaimed.filter(|_| may_be_users_own(routing, name))
}

pub fn missing(routing: &Routing, services: &[WantedService]) -> Option<Creation> {
    let owner = routing.workload.id.clone();
    if let Some(wanted) = services
        .iter()
        .find(|it| routing.service(&it.name).is_none())
    {
        return Some(Creation::Service(owner, Box::new(wanted.clone())));
    }
    Some(Creation::Route(
        owner,
        Box::new(route::missing_route(routing)?),
    ))
}
