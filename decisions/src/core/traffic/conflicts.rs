//! Finds the other objects in a namespace that would break the promise of a weight.
//!
//! They are listed and not watched, because a cluster has many that have nothing to do with
//! rolloutd.

use super::{routing::Routing, services};
use crate::api::{IntOrString, Port, RouteSettings};
use crate::observed::{Read, Route, Service};
use crate::plan::Plan;

#[derive(Debug, thiserror::Error)]
pub enum Conflict {
    #[error(
        "the Service {0:?} selects the pods of every revision, so its requests ignore the weights; \
         remove its selector and name it in traffic.service, or list it in traffic.ignoreServices"
    )]
    Service(String),
    #[error(
        "the HTTPRoute {theirs:?} wins over {ours:?} for some requests, which so ignore the \
         weights; move its rules to traffic.route.rules, and delete it"
    )]
    Route { theirs: String, ours: String },
    #[error(
        "the HTTPRoute {route:?} of the {noun} {workload:?} already serves this host and path; give \
         each {noun} a policy of its own"
    )]
    SharedHost {
        route: String,
        noun: &'static str,
        workload: String,
    },
    #[error(
        "the BackendTLSPolicy {policy:?} is for the Service {live:?}, and none is for {preview:?}, \
         so the new pods would get plain HTTP; add the Service {preview:?} to its targetRefs"
    )]
    Tls {
        policy: String,
        live: String,
        preview: String,
    },
}

/// The reads that have to come before [`conflicts`]. It is `None` once they have been made.
pub fn read_conflicts(routing: &Routing) -> Option<Plan> {
    let mut reads = Vec::from_iter(routing.is_asked_for().then_some(Read::OtherServices));
    if routing.route_settings().is_some() {
        reads.extend([Read::OtherRoutes, Read::TlsPolicies]);
    }
    Plan::reading(routing.seen, reads)
}

pub fn find_conflicts(routing: &Routing) -> Vec<Conflict> {
    let seen = routing.seen;
    let routes = seen
        .other_routes
        .iter()
        // The advice is to delete the other route, so rolloutd's has to exist.
        .filter(|it| !routing.routes.is_empty() && it.claim.is_none() && loses_to(routing, it));
    let routes = routes.map(|it| Conflict::Route {
        theirs: it.id.name.clone(),
        ours: routing.route_name().to_owned(),
    });
    let targets = target_ports(routing, &services::asked_ports(routing));
    let all = seen.services.iter();
    let services = all.filter(|it| is_bypassed_by(routing, it, &targets));
    let services = services.map(|it| Conflict::Service(it.id.name.clone()));
    let of_any_rollout = rival(routing).into_iter().chain(missing_tls(routing));
    of_any_rollout.chain(routes).chain(services).collect()
}

/// What holds a rollout back. Without a weight below 100, there is no promise to ignore.
pub fn conflict_for(routing: &Routing, splits_requests: bool) -> Option<Conflict> {
    routing.serving().filter(|_| routing.is_asked_for())?;
    find_conflicts(routing).into_iter().find(|conflict| {
        splits_requests || matches!(conflict, Conflict::SharedHost { .. } | Conflict::Tls { .. })
    })
}

pub fn rival(routing: &Routing) -> Option<Conflict> {
    routing.seen.other_routes.iter().find_map(|route| {
        let claim = route.claim.as_ref()?;
        let is_anothers = !claim.names(routing.workload.id);
        (is_anothers && loses_to(routing, route)).then(|| Conflict::SharedHost {
            route: route.id.name.clone(),
            noun: claim.kind.noun(),
            workload: claim.workload.clone(),
        })
    })
}

fn missing_tls(routing: &Routing) -> Option<Conflict> {
    let (live, preview) = (routing.live_name(), routing.preview_name());
    let policies = &routing.seen.tls_policies;
    let policy_for = |name| policies.iter().find(|it| it.services.contains(name));
    let policy = policy_for(&live).filter(|_| policy_for(&preview).is_none())?;
    Some(Conflict::Tls {
        policy: policy.id.name.clone(),
        live: routing.live_name(),
        preview: routing.preview_name(),
    })
}

fn is_bypassed_by(routing: &Routing, service: &Service, targets: &[IntOrString]) -> bool {
    let workload = routing.workload;
    let labels = workload.spec.template.outline.as_ref().map(|it| &it.labels);
    let pods_have = |(key, value): &(String, String)| match key {
        _ if let Some((_, own)) = workload.pod_labels.iter().find(|(it, _)| it == key) => {
            value == own
        }
        _ if key == workload.kind.revision_label() => false,
        _ => labels.is_ok_and(|labels| labels.get(key) == Some(value)),
    };
    let name = &service.id.name;
    // One that has the live Service's name is reported as that.
    let is_excused = service.claim.is_some()
        || service.is_headless
        || *name == routing.live_name()
        || routing
            .settings
            .is_none_or(|it| it.ignore_services.contains(name));
    !is_excused
        && !service.selector.is_empty()
        && service.selector.iter().all(pods_have)
        && target_ports(routing, &service.ports)
            .iter()
            .any(|it| targets.contains(it))
}

/// The ports of the pods that these lead to, by number where the template gives one.
fn target_ports(routing: &Routing, ports: &[Port]) -> Vec<IntOrString> {
    let template = &routing.workload.spec.template;
    let by_number = |target| match &target {
        IntOrString::Text(name) => template.port_named(name).unwrap_or(target),
        IntOrString::Number(_) => target,
    };
    let targets = ports.iter().filter_map(|it| it.with_defaults().target_port);
    targets.map(by_number).collect()
}

/// Gateway API gives a request to the route that matches it more closely, and else to the older.
/// A closer match that leads to another application takes no request from this one.
fn loses_to(routing: &Routing, other: &Route) -> bool {
    let settings = routing.route_settings();
    let Some(own) = settings.filter(|own| shares_gateway(own, other)) else {
        return false;
    };
    let hosts = &other.attachment.hostnames;
    let has_same_host =
        own.hostnames == *hosts || hosts.iter().any(|it| own.hostnames.contains(it));
    let has_closer_host = !has_same_host && hosts.iter().any(|it| covers(&own.hostnames, it));
    let oldest = routing.routes.first();
    let is_older = oldest.is_none_or(|it| other.seniority() < it.seniority());
    let ours = Vec::from_iter(own.rules_or_path().iter().flat_map(|rule| rule.requests()));
    other.rules.iter().any(|rule| {
        let leads_here = rule.sends_to(&routing.live_name());
        rule.body.requests().iter().any(|theirs| {
            let is_among_ours = ours.iter().any(|it| theirs.path.starts_with(&it.path));
            if has_same_host && ours.contains(theirs) {
                return is_older;
            }
            leads_here && ((has_same_host && is_among_ours) || has_closer_host)
        })
    })
}

/// Routes for different listeners, such as one that redirects plain HTTP, share no request.
fn shares_gateway(own: &RouteSettings, other: &Route) -> bool {
    let theirs = &other.attachment.parents;
    let mut ours = own.parent_refs.iter();
    ours.any(|it| {
        theirs
            .iter()
            .any(|parent| it.may_be(parent, &other.id.namespace))
    })
}

fn covers(hostnames: &[String], host: &str) -> bool {
    let mut wildcards = hostnames.iter().filter_map(|it| it.strip_prefix('*'));
    hostnames.is_empty() || wildcards.any(|suffix| host.ends_with(suffix))
}
