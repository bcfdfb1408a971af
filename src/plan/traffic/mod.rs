//! Moves requests between revisions, through the Services and the route of a policy's `traffic`.
//!
//! The order is grow, shift, drain, shrink, on every path. [`weights`] says where requests should
//! go, and [`wanted`] turns that into objects, which the config controller alone writes. Whoever
//! scales a revision asks [`Routing`] first, and so keeps to that order.
//!
//! Objects that exist go on being steered after their policy has been removed, so that removing it
//! drops no request.

mod bypass;
mod drain;
#[cfg(test)]
mod tests;
mod wanted;
mod weights;
mod writes;

use std::sync::Arc;

pub use wanted::{WantedRoute, WantedService};
pub use writes::Obstacle;

use super::config::History;
use super::{Claim, Config, Observed, Plan, Read, Revision, Route, Service, ServiceRole, policy};
use crate::api::{Spec, Traffic};

/// A config's Services and route, and everything that decides what they should say.
#[derive(Clone)]
pub struct Routing<'a> {
    seen: &'a Observed,
    config: &'a Arc<Config>,
    spec: &'a Spec,
    /// From the live policy. It is absent if there is none that can be used.
    settings: Option<&'a Traffic>,
    /// Oldest first.
    revisions: Vec<&'a Revision>,
    services: Vec<&'a Arc<Service>>,
    route: Option<&'a Route>,
}

impl<'a> Routing<'a> {
    pub fn of(seen: &'a Observed, config: &'a Arc<Config>, spec: &'a Spec) -> Routing<'a> {
        let is_ours = |claim: &Option<Claim>| {
            claim.as_ref().is_some_and(|claim| {
                let mut controller = claim.controller.iter();
                claim.config == config.id.name && controller.all(|uid| *uid == config.id.uid)
            })
        };
        let mut services: Vec<_> = seen.services.iter().collect();
        services.retain(|service| is_ours(&service.claim) && service.role.is_some());
        services.sort_by_key(|service| &service.id.name);
        let mut routes = seen.routes.iter().map(Arc::as_ref);
        let policy = policy::of(seen, config, spec).ok().flatten();
        let history = History::of(seen, config);
        Routing {
            seen,
            config,
            spec,
            settings: policy.and_then(|policy| policy.traffic.as_ref()),
            revisions: history.iter().filter(|it| !it.deleting).collect(),
            services,
            route: routes.find(|route| route.id.name == config.id.name && is_ours(&route.claim)),
        }
    }

    /// Whether the config's policy has `traffic`.
    pub fn is_asked_for(&self) -> bool {
        self.settings.is_some()
    }

    pub fn has_route(&self) -> bool {
        self.route.is_some() || self.settings.is_some_and(|it| it.route.is_some())
    }

    fn is_unused(&self) -> bool {
        self.settings.is_none() && self.services.is_empty() && self.route.is_none()
    }

    /// Reads the Services and the route before `then`. A cache that is behind could show them as
    /// they were before a rollout.
    pub fn confirm(&self, then: Plan) -> Plan {
        let was_routed = self.latest().is_some_and(Revision::is_routed);
        if then.only_waits() || (self.is_unused() && !was_routed) || self.is_out_of_sight() {
            return then;
        }
        let mut plan = then;
        if self.has_route() {
            plan = self.seen.confirm(Read::Route, plan);
        }
        self.seen.confirm(Read::Services, plan)
    }

    /// The names that the rollout of the revision `number` would give to Services.
    pub fn names_needed_by(&self, number: u64) -> Vec<String> {
        let asks_for_route = self.settings.is_some_and(|it| it.route.is_some());
        let Some(serving) = self.serving().filter(|_| asks_for_route) else {
            return vec![];
        };
        let numbers = [serving.number, number].into_iter();
        let names = numbers.map(|number| self.name_of(ServiceRole::Revision(number)));
        names.filter(|name| self.service(name).is_none()).collect()
    }

    fn latest(&self) -> Option<&'a Revision> {
        self.revisions.last().copied()
    }

    fn serving(&self) -> Option<&'a Revision> {
        super::last_good(self.revisions.iter().copied())
    }

    fn revision(&self, number: u64) -> Option<&'a Revision> {
        self.revisions
            .iter()
            .copied()
            .find(|it| it.number == number)
    }

    fn service(&self, name: &str) -> Option<&'a Arc<Service>> {
        self.services.iter().copied().find(|it| it.id.name == name)
    }

    /// There is more than one if the policy's `service` has been changed. Clients may still use the
    /// earlier name, so that Service is steered too, until a user deletes it.
    fn live_services(&self) -> impl Iterator<Item = &'a Arc<Service>> {
        let services = self.services.iter().copied();
        services.filter(|service| service.role == Some(ServiceRole::Live))
    }

    fn revision_services(&self) -> impl Iterator<Item = &'a Arc<Service>> {
        let services = self.services.iter().copied();
        services.filter(|service| matches!(service.role, Some(ServiceRole::Revision(_))))
    }

    fn name_of(&self, role: ServiceRole) -> String {
        let chosen = match (role, self.settings) {
            (ServiceRole::Live, Some(settings)) => settings.service.clone(),
            (ServiceRole::Live, None) => self.live_services().next().map(|it| it.id.name.clone()),
            _ => None,
        };
        chosen.unwrap_or_else(|| role.name_for(&self.config.id.name))
    }
}
