//! Moves requests between revisions, through the Services and the route of a policy's `traffic`.
//!
//! There are two Services with fixed names: the live one and the preview. A route names only those,
//! so whatever is attached to a Service by name keeps applying.
//!
//! The order is grow, shift, drain, shrink, on every path. The [`State`] says where requests should
//! go. [`services`] and [`route`] turn that into objects, which the config controller alone writes.
//! Whoever scales a revision asks [`Routing`] first, and so keeps to that order.
//!
//! Objects that exist go on being steered after their policy has been removed, so that removing it
//! drops no request.

mod conflicts;
mod drain;
mod obstacle;
mod route;
mod services;
mod state;
#[cfg(test)]
mod tests;
mod writes;

use std::sync::Arc;

pub use obstacle::Obstacle;
pub use route::WantedRoute;
pub use services::WantedService;
pub use state::State;
pub use writes::READ_AGAIN_AFTER;

use super::config::History;
use super::{Claim, Config, Observed, Plan, Read, Revision, Route, Service, ServiceRole, policy};
use crate::api::{RouteSettings, Spec, Time, Traffic};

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
    /// If the policy has given the live Service or the route another name, clients may still use the
    /// earlier one. So that is steered too, until a user deletes it.
    services: Vec<&'a Arc<Service>>,
    /// Oldest first, which is the one that a Gateway goes by.
    routes: Vec<&'a Route>,
    now: Time,
}

impl<'a> Routing<'a> {
    pub fn of(seen: &'a Observed, config: &'a Arc<Config>, spec: &'a Spec, now: Time) -> Self {
        let is_ours = |claim: &Option<Claim>| claim.as_ref().is_some_and(|it| it.is_by(config));
        let mut services: Vec<_> = seen.services.iter().collect();
        services.retain(|service| is_ours(&service.claim) && service.role.is_some());
        services.sort_by_key(|service| &service.id.name);
        let mut routes: Vec<_> = seen.routes.iter().map(Arc::as_ref).collect();
        routes.retain(|route| is_ours(&route.claim));
        routes.sort_by_key(|route| route.seniority());
        let policy = policy::of(seen, config, spec).ok().flatten();
        let history = History::of(seen, config);
        Routing {
            seen,
            config,
            spec,
            settings: policy.and_then(|policy| policy.traffic.as_ref()),
            revisions: history.iter().filter(|it| !it.deleting).collect(),
            services,
            routes,
            now,
        }
    }

    /// Whether the config's policy has `traffic`.
    pub fn is_asked_for(&self) -> bool {
        self.settings.is_some()
    }

    pub fn has_route(&self) -> bool {
        !self.routes.is_empty() || self.route_settings().is_some()
    }

    fn is_unused(&self) -> bool {
        self.settings.is_none() && self.services.is_empty() && self.routes.is_empty()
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
            plan = self.seen.confirm(Read::Routes, plan);
        }
        self.seen.confirm(Read::Services, plan)
    }

    fn route_settings(&self) -> Option<&'a RouteSettings> {
        self.settings?.route.as_ref()
    }

    fn latest(&self) -> Option<&'a Revision> {
        self.revisions.last().copied()
    }

    fn serving(&self) -> Option<&'a Revision> {
        super::last_good(self.revisions.iter().copied())
    }

    fn revision(&self, number: u64) -> Option<&'a Revision> {
        let mut revisions = self.revisions.iter().copied();
        revisions.find(|it| it.number == number)
    }

    fn service(&self, name: &str) -> Option<&'a Arc<Service>> {
        self.services.iter().copied().find(|it| it.id.name == name)
    }

    fn live_services(&self) -> impl Iterator<Item = &'a Arc<Service>> {
        let services = self.services.iter().copied();
        services.filter(|service| service.role.is_some_and(ServiceRole::is_live))
    }

    fn live(&self) -> Option<&'a Arc<Service>> {
        self.service(&self.live_name())
            .or_else(|| self.live_services().next())
    }

    fn live_name(&self) -> String {
        let chosen = match self.settings {
            Some(settings) => settings.service.clone(),
            None => self.live_services().next().map(|it| it.id.name.clone()),
        };
        chosen.unwrap_or_else(|| ServiceRole::Live.name_for(&self.config.id.name))
    }

    fn preview(&self) -> Option<&'a Arc<Service>> {
        self.service(&self.preview_name())
    }

    fn preview_name(&self) -> String {
        ServiceRole::Preview.name_for(&self.config.id.name)
    }
}
