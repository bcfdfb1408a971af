//! Creates, changes and adopts the Services and the route.

use std::sync::Arc;

use chrono::TimeDelta;

use super::{Routing, WantedRoute, WantedService};
use crate::api::{RoutingRecord, names};
use crate::plan::{
    Action, Claim, Creation, EventReason, Grace, Identity, Notice, Plan, Read, Route, Rule,
    Service, ServiceRole, after,
};

/// Endpoints are not watched, because a route waits for them only for a moment in each rollout.
const READ_ENDPOINTS_EVERY: TimeDelta = TimeDelta::milliseconds(500);
/// Nor are the user's own objects. This is how often they are read while they are in the way.
pub const READ_AGAIN_AFTER: TimeDelta = TimeDelta::seconds(5);

impl Routing<'_> {
    pub fn next(&self) -> Plan {
        if self.is_unused() {
            return Plan::idle();
        }
        let services = self.wanted_services();
        let route = self
            .routes
            .iter()
            .map(|route| self.change_route(route, &services));
        // The route comes first, because a cancel should move requests back at once.
        let mut changes: Plan = route
            .chain(services.iter().map(|it| self.change_service(it)))
            .collect();
        if !changes.only_waits() {
            // A stale copy of a revision could send requests to pods that have gone. The revisions
            // are read last, so that the write conflicts if another leader has moved requests since.
            let written = [Read::Services, Read::Routes];
            changes = self.seen.confirm_after(&written, Read::Revisions, changes);
        }
        if services.iter().any(|it| self.moves_forward(it)) && !self.routes.is_empty() {
            changes = self.seen.confirm(Read::Routes, changes);
        }
        let plan = changes
            .and(self.note_settled(&services))
            .and(self.create_next(&services))
            .and(self.delete_services_of_revisions())
            .and(Plan::wake(
                self.route_drained_at().filter(|at| *at > self.now),
            ));
        // Adoption comes last, so that requests can be moved even where it is refused.
        let adoptions = self.adopt_orphans();
        if plan.only_waits()
            && let Some(action) = self.let_go_of_own_service()
        {
            return plan.and(self.seen.confirm(Read::Revisions, Plan::act(action)));
        }
        if !plan.only_waits() || adoptions.only_waits() {
            return plan;
        }
        // The cache may not show yet that the config is being deleted with `--cascade=orphan`.
        plan.and(self.seen.confirm(Read::Config, adoptions))
    }

    /// Between rollouts, nothing of rolloutd's stands in the way of a user who wants their Service
    /// back. A server-side apply of its selector, as by Helm, would conflict with an owner.
    fn let_go_of_own_service(&self) -> Option<Action> {
        let is_own = |it: &&Arc<Service>| it.role == Some(ServiceRole::UsersOwn);
        let mut own = self
            .live_services()
            .filter(is_own)
            .filter(|_| !self.is_steered());
        own.find_map(|service| {
            let name = &service.id.name;
            if self.seen.refusal_to_write(&service.id).is_some() {
                return None;
            }
            if !service.can_be_steered() && !self.may_be_users_own(name) && self.routes.is_empty() {
                return Some(Action::HandBack(service.clone()));
            }
            Some(Action::Disown {
                service: service.id.clone(),
                entry: service.our_managed_fields?,
            })
        })
    }

    /// Such a move rests on the route, of which the cache may have an old copy.
    fn moves_forward(&self, wanted: &WantedService) -> bool {
        let present = self.service(&wanted.name).and_then(|it| it.revision());
        present.is_some() && Service::revision_in(&wanted.selector) > present
    }

    /// The user's own Service gets no owner, as it must outlive the config.
    fn adopt_orphans(&self) -> Plan {
        let made = self
            .services
            .iter()
            .filter(|it| it.role != Some(ServiceRole::UsersOwn));
        let services = made.map(|it| (&it.id, &it.claim));
        let objects = services.chain(self.routes.iter().map(|it| (&it.id, &it.claim)));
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
        let service = self.service(&wanted.name);
        let Some(service) = service.filter(|it| !wanted.is_met_by(it)) else {
            return Plan::idle();
        };
        let mut notices = vec![];
        if let (Some(from), Some(to)) = (service.revision(), Service::revision_in(&wanted.selector))
            && from != to
            && wanted.role.is_live()
        {
            let [from, to] = [from, to].map(|number| names::revision(&self.config.id.name, number));
            let name = &wanted.name;
            notices = self.shifted(&format!(
                "Switched the Service {name:?} from {from} to {to}"
            ));
        }
        let action = Action::SetService {
            service: service.clone(),
            wanted: Box::new(wanted.clone()),
        };
        Plan::effect(action, notices)
    }

    fn change_route(&self, route: &Route, services: &[WantedService]) -> Plan {
        let wanted = self.wanted_route(Some(route));
        // After one refusal, only the weights are tried again.
        let refusals = self
            .seen
            .refused_writes
            .iter()
            .filter(|(uid, _)| *uid == route.id.uid);
        if wanted.is_met_by(route) || refusals.count() > 1 {
            return Plan::idle();
        }
        let (before, after) = (self.shares(&route.rules), self.shares(&wanted.rules));
        let mut notices = vec![];
        if before != after && !before.is_empty() && !after.is_empty() {
            let (name, after) = (&route.id.name, after.join(" and "));
            notices = self.shifted(&format!("The HTTPRoute {name:?} now sends {after}"));
        }
        let action = Action::SetRoute {
            route: route.id.clone(),
            wanted: Box::new(wanted.clone()),
        };
        self.once_backends_serve(&wanted, services, Plan::effect(action, notices))
    }

    /// Such as `90% to web-1`. It is empty if some requests go to every pod.
    fn shares(&self, rules: &[Rule]) -> Vec<String> {
        let with_weight = Rule::backends_of(rules).iter().filter(|it| it.weight > 0);
        let shares: Option<_> = with_weight
            .map(|backend| {
                let number = self.service(&backend.name)?.revision()?;
                let revision = names::revision(&self.config.id.name, number);
                Some(format!("{}% to {revision}", backend.weight))
            })
            .collect();
        shares.unwrap_or_default()
    }

    fn shifted(&self, message: &str) -> Vec<Notice> {
        let latest = self.latest().into_iter();
        latest
            .flat_map(|it| it.events(EventReason::TrafficShifted, message))
            .collect()
    }

    /// A router answers with errors for a Service that it does not know, or that has no endpoints.
    /// And for a moment after a Service has moved, its endpoints are still the earlier pods.
    fn once_backends_serve(
        &self,
        route: &WantedRoute,
        services: &[WantedService],
        then: Plan,
    ) -> Plan {
        let is_sent_to = |name: &str| route.rules.iter().any(|rule| rule.sends_to(name));
        let mut plan = then;
        for wanted in services
            .iter()
            .filter(|it| is_sent_to(&it.name) && !self.is_in_route(&it.name))
        {
            let service = self.service(&wanted.name);
            let Some(service) = service.filter(|it| it.selector == wanted.selector) else {
                return Plan::idle();
            };
            let mut revisions = self.revisions.iter().copied();
            let selected = service.revision().and_then(|number| self.revision(number));
            // A revision that is down has no endpoints to wait for, and a rollout may be its cure.
            let is_up = match selected {
                Some(revision) => revision.available() > 0,
                None => revisions.any(|it| it.available() > 0),
            };
            if !is_up {
                continue;
            }
            let slices = self
                .seen
                .endpoints
                .iter()
                .filter(|it| it.service == wanted.name);
            let mut ready = slices.flat_map(|slice| &slice.ready_pods);
            let is_selected = |name: &String| {
                selected.is_none_or(|it| self.seen.pod(name).is_some_and(|pod| pod.owner.is(it)))
            };
            if !ready.any(is_selected) {
                plan = Plan::wake(after(self.now, READ_ENDPOINTS_EVERY));
            }
            plan = self.seen.confirm(Read::Endpoints, plan);
        }
        plan
    }

    /// Starts the clock of a drain on each object whose weights are in place.
    fn note_settled(&self, services: &[WantedService]) -> Plan {
        let mut in_place = vec![];
        for wanted in services.iter().filter(|it| it.role.is_live()) {
            let service = self.service(&wanted.name).filter(|it| wanted.is_met_by(it));
            in_place.extend(service.map(|it| (&it.id, it.record())));
        }
        for route in self.routes.iter().filter(|it| it.acceptance.is_answered()) {
            if self.wanted_route(Some(route)).is_met_by(route) {
                in_place.push((&route.id, route.record()));
            }
        }
        let note = |(object, record): (&Identity, RoutingRecord)| {
            Plan::act(Action::RecordRouting {
                object: object.clone(),
                record: RoutingRecord {
                    settled_at: Some(self.now),
                    ..record
                },
            })
        };
        in_place.retain(|(_, record)| record.written_for.is_some() && record.settled_at.is_none());
        in_place.into_iter().map(note).collect()
    }

    /// Format version 2 has a Service for each revision of a rollout. One of those outlives its
    /// place in the route by a drain, as a router may lag.
    fn delete_services_of_revisions(&self) -> Plan {
        let is_named = |name: &str| {
            let mut backends = self.routes.iter().flat_map(|route| route.backends());
            backends.any(|it| it.name == name)
        };
        let unused = self.services.iter().filter(|it| {
            matches!(it.role, Some(ServiceRole::Revision(_))) && !is_named(&it.id.name)
        });
        let delete = |service: &&Arc<Service>| {
            Plan::act(Action::Delete {
                object: service.id.clone(),
                grace: Grace::Usual,
            })
        };
        let may_delete = self.has_route_drained() && !self.is_out_of_sight();
        self.confirm(unused.filter(|_| may_delete).map(delete).collect())
    }

    pub(super) fn missing(&self, services: &[WantedService]) -> Option<Creation> {
        let config = self.config.clone();
        if let Some(wanted) = services.iter().find(|it| self.service(&it.name).is_none()) {
            return Some(Creation::Service(config, Box::new(wanted.clone())));
        }
        Some(Creation::Route(config, Box::new(self.missing_route()?)))
    }

    /// One at a time, because a driver remembers only its latest refusal.
    fn create_next(&self, services: &[WantedService]) -> Plan {
        let Some(creation) = self.missing(services) else {
            return Plan::idle();
        };
        let create = match self.seen.refusal_of(&creation) {
            Some(refusal) if self.now < refusal.retry_at => Plan::wake(refusal.retry_at),
            _ if self.why_not_to_create(&creation).is_some() => {
                Plan::wake(after(self.now, READ_AGAIN_AFTER))
            }
            _ => Plan::act(Action::Create(creation.clone())),
        };
        match &creation {
            Creation::Service(_, wanted) if self.may_be_users_own(&wanted.name) => {
                let plan = self.take_on(wanted).unwrap_or(create);
                self.seen.confirm(creation.read(), plan)
            }
            Creation::Route(_, wanted) => {
                let plan = self.once_backends_serve(wanted, services, create);
                self.seen.confirm(Read::OtherRoutes, plan)
            }
            _ => create,
        }
    }

    /// Gives a selector to the user's own Service, if it has none.
    fn take_on(&self, wanted: &WantedService) -> Option<Plan> {
        let service = self
            .users_service(&wanted.name)
            .filter(|it| !it.has_users_selector)?;
        let wanted = WantedService {
            role: ServiceRole::UsersOwn,
            ports: service.ports.clone(),
            labels: service.labels.unpack(),
            ..wanted.clone()
        };
        let action = Action::SetService {
            service: service.clone(),
            wanted: Box::new(wanted),
        };
        Some(self.seen.confirm(Read::Revisions, Plan::act(action)))
    }
}
