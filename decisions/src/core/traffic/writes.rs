//! Creates, changes and adopts the Services and the route.

use std::sync::Arc;

use chrono::TimeDelta;

use super::{obstacle, route, routing::Routing, services, state};
use crate::api::{RoutingRecord, after, names};
use crate::observed::{Claim, Identity, Read, Route, Rule, Service, ServiceRole};
use crate::plan::{Action, Creation, EventReason, Grace, Notice, Plan, WantedRoute, WantedService};

/// Endpoints are not watched, because a route waits for them only for a moment in each rollout.
const READ_ENDPOINTS_EVERY: TimeDelta = TimeDelta::milliseconds(500);
/// Nor are the user's own objects. This is how often they are read while they are in the way.
pub const READ_AGAIN_AFTER: TimeDelta = TimeDelta::seconds(5);

pub fn next(routing: &Routing) -> Plan {
    if routing.is_unused() {
        return Plan::idle();
    }
    let services = services::wanted_services(routing);
    let of_route = |route: &&Route| change_route(routing, route, &services);
    let of_service = |wanted| change_service(routing, wanted);
    // The route comes first, because a cancel should move requests back at once.
    let routes = routing.routes.iter().map(of_route);
    let changes: Plan = routes.chain(services.iter().map(of_service)).collect();
    let moves_forward =
        services.iter().any(|it| moves_forward(routing, it)) && !routing.routes.is_empty();
    let drained_at = routing.route_drained_at().filter(|at| *at > routing.now);
    let plan = changes
        .resting_on(moves_forward.then_some(Read::Routes))
        // A stale copy of a revision could send requests to pods that have gone. The revisions are
        // read last, so that the write conflicts if another leader has moved requests since.
        .right_after(Read::Revisions)
        .and(note_settled(routing, &services))
        .and(create_next(routing, &services))
        .and(delete_services_of_revisions(routing))
        .and(Plan::wake(drained_at));
    if !plan.only_waits() {
        return plan;
    }
    if let Some(action) = let_go_of_own_service(routing) {
        return plan.and(Plan::act(action).resting_on([Read::Revisions]));
    }
    // Adoption comes last, so that requests can be moved even where it is refused. The cache may
    // not show yet that the workload is being deleted with `--cascade=orphan`.
    plan.and(adopt_orphans(routing).resting_on([routing.workload.id.read()]))
}

/// Between rollouts, nothing of rolloutd's stands in the way of a user who wants their Service
/// back. A server-side apply of its selector, as by Helm, would conflict with an owner.
fn let_go_of_own_service(routing: &Routing) -> Option<Action> {
    let is_own = |it: &&Arc<Service>| it.role == Some(ServiceRole::UsersOwn);
    routing.live_services().filter(is_own).find_map(|service| {
        let name = &service.id.name;
        if state::is_steered(routing) || routing.seen.refusal_to_write(&service.id).is_some() {
            return None;
        }
        if !service.can_be_steered()
            && !obstacle::may_be_users_own(routing, name)
            && routing.routes.is_empty()
        {
            return Some(Action::HandBack(service.clone()));
        }
        Some(Action::Disown {
            service: service.id.clone(),
            entry: service.our_managed_fields?,
        })
    })
}

/// Such a move rests on the route, of which the cache may have an old copy.
fn moves_forward(routing: &Routing, wanted: &WantedService) -> bool {
    let present = routing.service(&wanted.name).and_then(|it| it.revision);
    present.is_some() && wanted.revision > present
}

/// The user's own Service gets no owner, as it must outlive the workload.
fn adopt_orphans(routing: &Routing) -> Plan {
    let all = routing.services.iter();
    let made = all.filter(|it| it.role != Some(ServiceRole::UsersOwn));
    let services = made.map(|it| (&it.id, &it.claim));
    let objects = services.chain(routing.routes.iter().map(|it| (&it.id, &it.claim)));
    let adopt = |(object, claim): (&Identity, &Option<Claim>)| {
        let orphan = claim.as_ref().filter(|claim| claim.controller.is_none())?;
        Some(Plan::act(Action::Adopt {
            object: object.clone(),
            workload: routing.workload.id.clone(),
            other_owners: orphan.other_owners.clone(),
        }))
    };
    objects.filter_map(adopt).collect()
}

fn change_service(routing: &Routing, wanted: &WantedService) -> Plan {
    let service = routing.service(&wanted.name);
    let Some(service) = service.filter(|it| !wanted.is_met_by(it)) else {
        return Plan::idle();
    };
    let mut notices = vec![];
    if let (Some(from), Some(to)) = (service.revision, wanted.revision)
        && from != to
        && wanted.role.is_live()
    {
        let [from, to] =
            [from, to].map(|number| names::revision(&routing.workload.id.name, number));
        let name = &wanted.name;
        notices = shifted(
            routing,
            &format!("Switched the Service {name:?} from {from} to {to}"),
        );
    }
    let action = Action::SetService {
        service: service.clone(),
        wanted: Box::new(wanted.clone()),
    };
    Plan::effect(action, notices)
}

fn change_route(routing: &Routing, route: &Route, services: &[WantedService]) -> Plan {
    let wanted = route::wanted_route(routing, Some(route));
    // After one refusal, only the weights are tried again.
    let refused = routing.seen.refused_writes.iter();
    if wanted.is_met_by(route) || refused.filter(|(uid, _)| *uid == route.id.uid).count() > 1 {
        return Plan::idle();
    }
    let [before, after] = [&route.rules, &wanted.rules].map(|it| shares(routing, it));
    let mut notices = vec![];
    if before != after && !before.is_empty() && !after.is_empty() {
        let (name, after) = (&route.id.name, after.join(" and "));
        let message = format!("The HTTPRoute {name:?} now sends {after}");
        notices = shifted(routing, &message);
    }
    let action = Action::SetRoute {
        route: route.id.clone(),
        wanted: Box::new(wanted.clone()),
    };
    once_backends_serve(routing, &wanted, services, Plan::effect(action, notices))
}

/// Such as `90% to web-1`. It is empty if some requests go to every pod.
fn shares(routing: &Routing, rules: &[Rule]) -> Vec<String> {
    let with_weight = Rule::backends_of(rules).iter().filter(|it| it.weight > 0);
    let shares: Option<_> = with_weight
        .map(|backend| {
            let number = routing.service(&backend.name)?.revision?;
            let revision = names::revision(&routing.workload.id.name, number);
            Some(format!("{}% to {revision}", backend.weight))
        })
        .collect();
    shares.unwrap_or_default()
}

fn shifted(routing: &Routing, message: &str) -> Vec<Notice> {
    let latest = routing.latest().into_iter();
    latest
        .flat_map(|it| EventReason::TrafficShifted.events(it, message))
        .collect()
}

/// A router answers with errors for a Service that it does not know, or that has no endpoints.
/// And for a moment after a Service has moved, its endpoints are still the earlier pods.
fn once_backends_serve(
    routing: &Routing,
    route: &WantedRoute,
    services: &[WantedService],
    then: Plan,
) -> Plan {
    let seen = routing.seen;
    let is_sent_to = |name: &str| route.rules.iter().any(|rule| rule.sends_to(name));
    let mut plan = then;
    for wanted in services
        .iter()
        .filter(|it| is_sent_to(&it.name) && !routing.is_in_route(&it.name))
    {
        let service = routing.service(&wanted.name);
        let Some(service) = service.filter(|it| it.selector == wanted.selector) else {
            return Plan::idle();
        };
        let mut revisions = routing.revisions.iter().copied();
        let selected = service.revision.and_then(|number| routing.revision(number));
        // A revision that is down has no endpoints to wait for, and a rollout may be its cure.
        let is_up = match selected {
            Some(revision) => revision.available() > 0,
            None => revisions.any(|it| it.available() > 0),
        };
        if !is_up {
            continue;
        }
        let slices = seen.endpoints.iter().filter(|it| it.service == wanted.name);
        let mut ready = slices.flat_map(|slice| &slice.ready_pods);
        let is_selected = |name: &String| {
            selected.is_none_or(|it| seen.pod(name).is_some_and(|pod| pod.owner.is(it)))
        };
        if let Some(read) = Plan::reading(seen, [Read::Endpoints]) {
            return read;
        }
        if !ready.any(is_selected) {
            plan = Plan::wake(after(routing.now, READ_ENDPOINTS_EVERY));
        }
    }
    plan
}

/// Starts the clock of a drain on each object whose weights are in place.
fn note_settled(routing: &Routing, services: &[WantedService]) -> Plan {
    let mut in_place = vec![];
    for wanted in services.iter().filter(|it| it.role.is_live()) {
        let service = routing
            .service(&wanted.name)
            .filter(|it| wanted.is_met_by(it));
        in_place.extend(service.map(|it| (&it.id, it.record())));
    }
    for route in &routing.routes {
        let wanted = route::wanted_route(routing, Some(route));
        if route.acceptance.is_answered() && wanted.is_met_by(route) {
            in_place.push((&route.id, route.record()));
        }
    }
    let note = |(object, record): (&Identity, RoutingRecord)| {
        Plan::act(Action::RecordRouting {
            object: object.clone(),
            record: RoutingRecord {
                settled_at: Some(routing.now),
                ..record
            },
        })
    };
    in_place.retain(|(_, record)| record.written_for.is_some() && record.settled_at.is_none());
    in_place.into_iter().map(note).collect()
}

/// Format version 2 has a Service for each revision of a rollout. One of those outlives its
/// place in the route by a drain, as a router may lag.
fn delete_services_of_revisions(routing: &Routing) -> Plan {
    let is_named = |name: &str| {
        let mut backends = routing.routes.iter().flat_map(|route| route.backends());
        backends.any(|it| it.name == name)
    };
    let is_of_revision = |it: &&&Arc<Service>| matches!(it.role, Some(ServiceRole::Revision(_)));
    let of_revisions = routing.services.iter().filter(is_of_revision);
    let unused = of_revisions.filter(|it| !is_named(&it.id.name));
    let delete = |service: &&Arc<Service>| Plan::delete(&service.id, Grace::Usual);
    let may_delete = routing.has_route_drained() && !routing.is_out_of_sight();
    let plan: Plan = unused.filter(|_| may_delete).map(delete).collect();
    plan.resting_on(routing.reads())
}

/// One at a time, because the preview is made from the live Service, and the route names both.
fn create_next(routing: &Routing, services: &[WantedService]) -> Plan {
    let Some(creation) = obstacle::missing(routing, services) else {
        return Plan::idle();
    };
    let create = match routing.seen.refusal_of(&creation.key()) {
        Some(refusal) if routing.now < refusal.retry_at => Plan::wake(refusal.retry_at),
        _ if obstacle::why_not_to_create(routing, &creation).is_some() => {
            Plan::wake(after(routing.now, READ_AGAIN_AFTER))
        }
        _ => Plan::act(Action::Create(creation.clone())),
    };
    match &creation {
        Creation::Service(_, wanted) if obstacle::may_be_users_own(routing, &wanted.name) => {
            let read = Plan::reading(routing.seen, [creation.read()]);
            read.or_else(|| take_on(routing, wanted)).unwrap_or(create)
        }
        Creation::Route(_, wanted) => Plan::reading(routing.seen, [Read::OtherRoutes])
            .unwrap_or_else(|| once_backends_serve(routing, wanted, services, create)),
        _ => create,
    }
}

/// Gives a selector to the user's own Service, if it has none.
fn take_on(routing: &Routing, wanted: &WantedService) -> Option<Plan> {
    let service =
        obstacle::users_service(routing, &wanted.name).filter(|it| !it.has_users_selector)?;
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
    Some(Plan::act(action).resting_on([Read::Revisions]))
}
