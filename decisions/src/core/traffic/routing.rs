//! A workload's Services and route as they are, and everything that decides what they should say.

use std::sync::Arc;

use chrono::TimeDelta;

use crate::api::{DEFAULT_DRAIN, RouteSettings, Router, Time, Traffic, after};
use crate::core::history::History;
use crate::core::policy;
use crate::observed::{
    Claim, Kind, Observed, Read, Revision, Route, Service, ServiceRole, Workload, last_good,
};

#[derive(Clone)]
pub struct Routing<'a> {
    pub seen: &'a Observed,
    pub workload: &'a Workload<'a>,
    /// From the live policy. It is absent if there is none that can be used.
    pub settings: Option<&'a Traffic>,
    /// Oldest first.
    pub revisions: Vec<&'a Revision>,
    /// If the policy has given the live Service or the route another name, clients may still use
    /// the earlier one. So that is steered too, until a user deletes it.
    pub services: Vec<&'a Arc<Service>>,
    /// Oldest first, which is the one that a Gateway goes by.
    pub routes: Vec<&'a Route>,
    pub now: Time,
}

impl<'a> Routing<'a> {
    pub fn of(seen: &'a Observed, workload: &'a Workload, now: Time) -> Self {
        let is_ours =
            |claim: &Option<Claim>| claim.as_ref().is_some_and(|it| it.is_by(workload.id));
        let mut services: Vec<_> = seen.services.iter().collect();
        services.retain(|service| is_ours(&service.claim) && service.role.is_some());
        services.sort_by_key(|service| &service.id.name);
        let mut routes: Vec<_> = seen.routes.iter().map(Arc::as_ref).collect();
        routes.retain(|route| is_ours(&route.claim));
        routes.sort_by_key(|route| route.seniority());
        // Only a workload's own policy has `traffic`.
        let is_usable = workload.policy.is_some()
            && policy::without_steps(seen, workload, &workload.spec).is_ok();
        let policy = seen
            .policy
            .as_ref()
            .filter(|_| is_usable)
            .and_then(|it| it.spec.as_ref().ok());
        let history = History::of(seen, workload.id);
        Routing {
            seen,
            workload,
            settings: policy.and_then(|policy| policy.traffic.as_ref()),
            revisions: history.iter().filter(|it| !it.deleting).collect(),
            services,
            routes,
            now,
        }
    }

    /// Whether the workload's policy has `traffic`.
    pub fn is_asked_for(&self) -> bool {
        self.settings.is_some()
    }

    pub fn has_route(&self) -> bool {
        !self.routes.is_empty() || self.route_settings().is_some()
    }

    pub fn is_unused(&self) -> bool {
        self.settings.is_none() && self.services.is_empty() && self.routes.is_empty()
    }

    /// A cache that is behind could show the Services and the route as they were before a rollout.
    /// So a write that depends on where requests go rests on these reads.
    pub fn reads(&self) -> Vec<Read> {
        let was_routed = self.latest().is_some_and(Revision::is_routed);
        if (self.is_unused() && !was_routed) || self.is_out_of_sight() {
            return vec![];
        }
        let of_route = self.has_route().then_some(Read::Routes);
        [Read::Services].into_iter().chain(of_route).collect()
    }

    pub fn route_settings(&self) -> Option<&'a RouteSettings> {
        self.settings?.route.as_ref()
    }

    pub fn latest(&self) -> Option<&'a Revision> {
        self.revisions.last().copied()
    }

    pub fn serving(&self) -> Option<&'a Revision> {
        last_good(self.revisions.iter().copied())
    }

    pub fn revision(&self, number: u64) -> Option<&'a Revision> {
        let mut revisions = self.revisions.iter().copied();
        revisions.find(|it| it.number == number)
    }

    pub fn service(&self, name: &str) -> Option<&'a Arc<Service>> {
        self.services.iter().copied().find(|it| it.id.name == name)
    }

    pub fn live_services(&self) -> impl Iterator<Item = &'a Arc<Service>> {
        let services = self.services.iter().copied();
        services.filter(|service| service.role.is_some_and(ServiceRole::is_live))
    }

    pub fn live(&self) -> Option<&'a Arc<Service>> {
        self.service(&self.live_name())
            .or_else(|| self.live_services().next())
    }

    pub fn live_name(&self) -> String {
        let chosen = match self.settings {
            Some(settings) => settings.service.clone(),
            None => self.live_services().next().map(|it| it.id.name.clone()),
        };
        chosen.unwrap_or_else(|| ServiceRole::Live.name_for(&self.workload.id.name))
    }

    pub fn preview(&self) -> Option<&'a Arc<Service>> {
        self.service(&self.preview_name())
    }

    pub fn preview_name(&self) -> String {
        ServiceRole::Preview.name_for(&self.workload.id.name)
    }

    /// Whether the daemon has lost the right to objects in which a rollout has set weights.
    pub fn is_out_of_sight(&self) -> bool {
        let is_hidden = |kind| self.seen.why_unavailable(kind).is_some();
        match self.latest().and_then(|it| Some(it.steps()?.router)) {
            Some(Router::Route) => is_hidden(Kind::Service) || is_hidden(Kind::Route),
            Some(Router::Service) => is_hidden(Kind::Service),
            Some(Router::Pods) | None => false,
        }
    }

    /// When a Service that the route has stopped naming will have drained. It is `None` until the
    /// Gateway has answered.
    pub fn route_drained_at(&self) -> Option<Time> {
        let mut settled_at = Time::UNIX_EPOCH;
        for route in &self.routes {
            settled_at = settled_at.max(route.record().in_effect_since()?);
        }
        Some(after(settled_at, self.drain()))
    }

    pub fn has_route_drained(&self) -> bool {
        self.route_drained_at().is_some_and(|at| self.now >= at)
    }

    pub fn drain(&self) -> TimeDelta {
        let frozen = || Some(self.latest()?.steps()?.drain);
        let drain = self.settings.map(|it| it.drain).or_else(frozen);
        drain.unwrap_or(DEFAULT_DRAIN).delta()
    }

    pub fn route_name(&self) -> &str {
        let chosen = self.route_settings().and_then(|it| it.name.as_deref());
        chosen.unwrap_or(&self.workload.id.name)
    }

    /// Whether a route sends the Service any requests.
    pub fn is_in_route(&self, service: &str) -> bool {
        self.routes.iter().any(|route| route.sends_to(service))
    }
}
