//! Creates, changes, adopts and deletes the Services and the route.

use chrono::TimeDelta;

use super::wanted::record_of;
use super::{Routing, WantedRoute, WantedService};
use crate::api::{FULL_WEIGHT, RoutingRecord, Time, Weight, keys};
use crate::plan::{
    Acceptance, Action, Claim, Creation, EventReason, Grace, Identity, Notice, Plan, Read,
    ServiceRole, after,
};

/// Endpoints are not watched, because a route waits for them only for a moment in each rollout.
const READ_ENDPOINTS_EVERY: TimeDelta = TimeDelta::milliseconds(500);

/// Why the Services and the route are not ready for a rollout.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// It normally passes within seconds.
    Passing(String),
    Lasting(String),
}

impl Routing<'_> {
    pub fn next(&self, now: Time) -> Plan {
        if self.is_unused() {
            return Plan::idle();
        }
        let (services, route) = (self.wanted_services(), self.wanted_route());
        // The route comes first, because a cancel should move requests back at once.
        let mut changes = self.change_route(route.as_ref(), &services, now);
        for wanted in &services {
            changes = changes.and(self.change_service(wanted));
        }
        changes = changes.and(self.delete_unused(&services, now));
        if !changes.only_waits() {
            // A stale copy of a revision could send requests to pods that have gone. The revisions
            // are read last, so that the write conflicts if another leader has moved requests since.
            let written = [Read::Services, Read::Route];
            changes = self.seen.confirm_after(&written, Read::Revisions, changes);
        }
        let plan = changes
            .and(self.note_settled(&services, route.as_ref(), now))
            .and(self.create_next(&services, route, now));
        // Adoption comes last, so that requests can be moved even where it is refused.
        let adoptions = self.adopt_orphans();
        if !plan.only_waits() || adoptions.only_waits() {
            return plan;
        }
        // The cache may not show yet that the config is being deleted with `--cascade=orphan`.
        plan.and(self.seen.confirm(Read::Config, adoptions))
    }

    pub fn obstacle(&self) -> Option<Obstacle> {
        let name = &self.config.id.name;
        if let Some(creation) = self.missing(&self.wanted_services(), self.wanted_route()) {
            let what = match &creation {
                Creation::Service(_, wanted) => format!("the Service {:?}", wanted.name),
                _ => format!("the HTTPRoute {name:?}"),
            };
            return match (self.seen.refusal_of(&creation), &creation) {
                (Some(refusal), _) => Some(Obstacle::Lasting(format!(
                    "cannot create {what}: {}",
                    refusal.message
                ))),
                // These come and go with each rollout.
                (None, Creation::Service(_, wanted))
                    if matches!(wanted.role, ServiceRole::Revision(_)) =>
                {
                    None
                }
                (None, _) => Some(Obstacle::Passing(format!(
                    "{what} has not been created yet"
                ))),
            };
        }
        match &self.route?.acceptance {
            Acceptance::Unanswered(gateway) => Some(Obstacle::Passing(format!(
                "no controller of the Gateway {gateway:?} has accepted the HTTPRoute {name:?}; \
                 check that the Gateway exists"
            ))),
            Acceptance::Refused(why) => Some(Obstacle::Lasting(format!(
                "the HTTPRoute {name:?} is refused: {why}"
            ))),
            Acceptance::Behind => self.why_route_is_behind().map(Obstacle::Passing),
            Acceptance::Current => None,
        }
    }

    fn adopt_orphans(&self) -> Plan {
        let services = self.services.iter().map(|it| (&it.id, &it.claim));
        let objects = services.chain(self.route.map(|it| (&it.id, &it.claim)));
        let adopt = |(object, claim): (&Identity, &Option<Claim>)| {
            let orphan = claim.as_ref().filter(|claim| claim.controller.is_none())?;
            Some(Plan::act(Action::Adopt {
                object: object.clone(),
                config: self.config.id.clone(),
                other_owners: orphan.other_owners.clone(),
            }))
        };
        objects.filter_map(adopt).collect()
    }

    fn change_service(&self, wanted: &WantedService) -> Plan {
        let Some(service) = self
            .service(&wanted.name)
            .filter(|it| !wanted.is_met_by(it))
        else {
            return Plan::idle();
        };
        let revision_of = |selector: &[(String, String)]| {
            let label = selector.iter().find(|(key, _)| key == keys::REVISION_LABEL);
            label.map(|(_, revision)| revision.clone())
        };
        let mut notices = vec![];
        if wanted.role == ServiceRole::Live
            && let (Some(from), Some(to)) = (
                revision_of(&service.selector),
                revision_of(&wanted.selector),
            )
            && from != to
        {
            notices = self.shifted(&format!(
                "Switched the Service {:?} from {from} to {to}",
                wanted.name
            ));
        }
        let action = Action::SetService {
            service: service.clone(),
            wanted: Box::new(wanted.clone()),
        };
        Plan::effect(action, notices)
    }

    fn change_route(
        &self,
        wanted: Option<&WantedRoute>,
        services: &[WantedService],
        now: Time,
    ) -> Plan {
        let Some((wanted, route)) = wanted
            .zip(self.route)
            .filter(|(wanted, route)| !wanted.is_met_by(route))
        else {
            return Plan::idle();
        };
        let mut notices = vec![];
        let (before, after) = (shares(&route.backends), shares(&wanted.backends));
        // A change from the live Service to the serving revision's own, or back, moves no request.
        let all_to_live = shares(&[(self.name_of(ServiceRole::Live), FULL_WEIGHT)]);
        let is_renaming = after == all_to_live || (before == all_to_live && after.len() == 1);
        if before != after && !is_renaming {
            let (name, after) = (&route.id.name, after.join(" and "));
            notices = self.shifted(&format!("The HTTPRoute {name:?} now sends {after}"));
        }
        let action = Action::SetRoute {
            route: route.id.clone(),
            wanted: Box::new(wanted.clone()),
        };
        self.once_backends_serve(wanted, services, Plan::effect(action, notices), now)
    }

    fn shifted(&self, message: &str) -> Vec<Notice> {
        let latest = self.latest().into_iter();
        latest
            .flat_map(|it| it.events(EventReason::TrafficShifted, message))
            .collect()
    }

    /// A router answers with errors for a Service that it does not know, or that has no endpoints.
    fn once_backends_serve(
        &self,
        route: &WantedRoute,
        services: &[WantedService],
        then: Plan,
        now: Time,
    ) -> Plan {
        let is_named = |name: &String| {
            let mut named = self.route.iter().flat_map(|route| &route.backends);
            named.any(|(other, _)| other == name)
        };
        let mut awaited = vec![];
        for (name, _) in route.backends.iter().filter(|(name, _)| !is_named(name)) {
            let wanted = services.iter().find(|wanted| wanted.name == *name);
            let Some((wanted, _)) = wanted
                .zip(self.service(name))
                .filter(|(wanted, it)| wanted.is_met_by(it))
            else {
                return Plan::idle();
            };
            // A revision that is down has no endpoints to wait for, and a rollout may be its cure.
            if self.has_available_pods(wanted.role) {
                awaited.push(name);
            }
        }
        if awaited.is_empty() {
            return then;
        }
        let is_ready = |name: &&String| {
            let mut slices = self.seen.endpoints.iter();
            slices.any(|slice| slice.service == **name && slice.has_ready)
        };
        let plan = if awaited.iter().all(is_ready) {
            then
        } else {
            Plan::wake(after(now, READ_ENDPOINTS_EVERY))
        };
        self.seen.confirm(Read::Endpoints, plan)
    }

    fn has_available_pods(&self, role: ServiceRole) -> bool {
        match role {
            ServiceRole::Revision(number) => {
                self.revision(number).is_some_and(|it| it.available() > 0)
            }
            ServiceRole::Live | ServiceRole::Preview => {
                self.revisions.iter().any(|it| it.available() > 0)
            }
        }
    }

    /// Starts the clock of a drain on each object whose weights are in place.
    fn note_settled(
        &self,
        services: &[WantedService],
        route: Option<&WantedRoute>,
        now: Time,
    ) -> Plan {
        let mut in_place = vec![];
        for wanted in services
            .iter()
            .filter(|it| it.role == ServiceRole::Live && self.is_steered())
        {
            let service = self.service(&wanted.name).filter(|it| wanted.is_met_by(it));
            in_place.extend(service.map(|it| (&it.id, record_of(&it.claim))));
        }
        if let Some((wanted, route)) = route.zip(self.route)
            && wanted.is_met_by(route)
            && route.acceptance.is_answered()
            && (self.is_steered() || self.revision_services().next().is_some())
        {
            in_place.push((&route.id, wanted.record));
        }
        let note = |(object, record): (&Identity, RoutingRecord)| {
            Plan::act(Action::RecordRouting {
                object: object.clone(),
                record: RoutingRecord {
                    settled_at: Some(now),
                    ..record
                },
            })
        };
        in_place.retain(|(_, record)| record.settled_at.is_none());
        in_place.into_iter().map(note).collect()
    }

    /// A revision's Service outlives its place in the route by a drain, as a router may lag.
    fn delete_unused(&self, wanted: &[WantedService], now: Time) -> Plan {
        let is_used = |name: &String| {
            let mut named = self.route.iter().flat_map(|route| &route.backends);
            wanted.iter().any(|it| it.name == *name) || named.any(|(other, _)| other == name)
        };
        let unused = self.revision_services().filter(|it| !is_used(&it.id.name));
        let deletions: Plan = unused
            .map(|service| {
                Plan::act(Action::Delete {
                    object: service.id.clone(),
                    grace: Grace::Usual,
                })
            })
            .collect();
        if deletions.only_waits() || self.is_out_of_sight() {
            return Plan::idle();
        }
        match self.route_settled_at().map(|at| after(at, self.drain())) {
            Some(at) if now >= at => self.confirm(deletions),
            at => Plan::wake(at),
        }
    }

    fn missing(&self, services: &[WantedService], route: Option<WantedRoute>) -> Option<Creation> {
        let config = self.config.clone();
        if let Some(wanted) = services.iter().find(|it| self.service(&it.name).is_none()) {
            return Some(Creation::Service(config, Box::new(wanted.clone())));
        }
        let wanted = route.filter(|_| self.route.is_none())?;
        Some(Creation::Route(config, Box::new(wanted)))
    }

    /// One at a time, because a driver remembers only its latest refusal.
    fn create_next(
        &self,
        services: &[WantedService],
        route: Option<WantedRoute>,
        now: Time,
    ) -> Plan {
        let Some(creation) = self.missing(services, route) else {
            return Plan::idle();
        };
        if let Some(refusal) = self.seen.refusal_of(&creation)
            && now < refusal.retry_at
        {
            return Plan::wake(refusal.retry_at);
        }
        let create = Plan::act(Action::Create(creation.clone()));
        match &creation {
            Creation::Route(_, wanted) => self.once_backends_serve(wanted, services, create, now),
            _ => create,
        }
    }
}

/// Such as `90% to web-1`, for each backend that has weight.
fn shares(backends: &[(String, Weight)]) -> Vec<String> {
    let with_weight = backends.iter().filter(|(_, weight)| *weight > 0);
    with_weight
        .map(|(name, weight)| format!("{weight}% to {name}"))
        .collect()
}
