//! Says why the Services and the route are not ready for a rollout.

use std::sync::Arc;

use super::Routing;
use crate::api::keys;
use crate::plan::{Acceptance, Creation, Route, Service};

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// It normally passes within seconds.
    Passing(String),
    Lasting(String),
}

impl<'a> Routing<'a> {
    pub fn obstacle(&self) -> Option<Obstacle> {
        if let Some(creation) = self.missing(&self.wanted_services()) {
            return Some(self.obstacle_to(&creation));
        }
        if let Some(service) = self.live_services().find(|it| it.is_taken_back()) {
            return Some(Obstacle::Lasting(has_selector(service)));
        }
        if let Some(why) = self.why_port_is_wrong() {
            return Some(Obstacle::Lasting(why));
        }
        self.routes.iter().find_map(|route| self.obstacle_in(route))
    }

    fn obstacle_to(&self, creation: &Creation) -> Obstacle {
        let (what, remedy) = match creation {
            Creation::Service(_, wanted) => (format!("the Service {:?}", wanted.name), ""),
            _ => (
                format!("the HTTPRoute {:?}", self.route_name()),
                "; if that route is your own, give rolloutd's another name in traffic.route.name",
            ),
        };
        if let Some(why) = self.why_not_to_create(creation) {
            return Obstacle::Lasting(why);
        }
        let mut others = self.seen.other_routes.iter();
        let is_taken = others.any(|it| it.id.name == self.route_name());
        let remedy = if is_taken { remedy } else { "" };
        match self.seen.refusal_of(creation) {
            Some(it) => Obstacle::Lasting(format!("cannot create {what}: {}{remedy}", it.message)),
            None => Obstacle::Passing(format!("{what} has not been created yet")),
        }
    }

    fn obstacle_in(&self, route: &Route) -> Option<Obstacle> {
        let name = &route.id.name;
        if let Some(why) = self.seen.refusal_to_write(&route.id) {
            return Some(Obstacle::Lasting(format!(
                "cannot write the HTTPRoute {name:?}: {why}"
            )));
        }
        match &route.acceptance {
            Acceptance::Unanswered(gateway) => Some(Obstacle::Passing(format!(
                "no controller of the Gateway {gateway:?} has accepted the HTTPRoute {name:?}; \
                 check that the Gateway exists"
            ))),
            Acceptance::Behind => self.why_route_is_behind().map(Obstacle::Passing),
            _ => self.refusal_of(route).map(Obstacle::Lasting),
        }
    }

    /// What speaks against even trying. It rests on reads that come before any creation.
    pub(super) fn why_not_to_create(&self, creation: &Creation) -> Option<String> {
        let Creation::Service(_, wanted) = creation else {
            let rival = self.rival_config().map(|conflict| conflict.to_string());
            return rival.or_else(|| self.why_port_is_wrong());
        };
        let mut namesakes = self
            .seen
            .services
            .iter()
            .filter(|it| it.id.name == wanted.name);
        if let Some(claim) = namesakes.find_map(|it| it.claim.as_ref())
            && claim.config != self.config.id.name
        {
            return Some(format!(
                "the Service {:?} serves the config {:?}; give each config a Service of its own, or \
                 if that one is gone, change the Service's label {} to {:?}",
                wanted.name,
                claim.config,
                keys::TRAFFIC_OF,
                self.config.id.name
            ));
        }
        match self.users_service(&wanted.name) {
            Some(service) => service.has_users_selector.then(|| has_selector(service)),
            None => wanted.ports.is_empty().then(|| {
                let name = &wanted.name;
                format!("the Service {name:?} does not exist; create it, or give traffic.ports")
            }),
        }
    }

    pub(super) fn may_be_users_own(&self, name: &str) -> bool {
        self.settings.and_then(|it| it.service.as_deref()) == Some(name)
    }

    /// The Service that `traffic.service` names, once it has been read, if no config has it.
    pub(super) fn users_service(&self, name: &str) -> Option<&'a Arc<Service>> {
        let mut services = self
            .seen
            .services
            .iter()
            .filter(|_| self.may_be_users_own(name));
        services.find(|it| it.id.name == name && it.claim.is_none())
    }
}

pub(super) fn has_selector(service: &Service) -> String {
    format!(
        "the Service {:?} has a selector of its own; remove that from its manifest, so that \
         rolloutd can set it",
        service.id.name
    )
}
