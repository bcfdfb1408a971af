//! The HTTPRoute, as it should be just now.

use super::state::{self, TrafficState};
use super::{routing::Routing, services};
use crate::api::{FULL_WEIGHT, RouteRule, Weight};
use crate::observed::{Attachment, Backend, Route, Rule};
use crate::plan::WantedRoute;

/// The route that the policy asks for, if it has yet to be created.
pub fn missing_route(routing: &Routing) -> Option<WantedRoute> {
    // Before its first pod, a workload has nothing for a route to send requests to.
    let has_served =
        routing.serving().is_some() || routing.revisions.iter().any(|it| it.available() > 0);
    let name = routing.route_name();
    let exists = routing.routes.iter().any(|it| it.id.name == name);
    routing.route_settings().filter(|_| has_served && !exists)?;
    Some(wanted_route(routing, None))
}

pub fn wanted_route(routing: &Routing, route: Option<&Route>) -> WantedRoute {
    // A rule that the API server refuses must not keep requests from going back.
    let is_refused = route.is_some_and(|it| routing.seen.refusal_to_write(&it.id).is_some());
    let settings = routing.route_settings().filter(|_| !is_refused);
    let mut record = route.map(Route::record).unwrap_or_default();
    let mut bodies = stored_rules(routing, route);
    if let Some(settings) = settings {
        // The stored rules also have the API server's defaults, and what was added by hand.
        let asked = settings.rules_or_path();
        let mut pairs = asked.iter().zip(&bodies);
        let is_kept = record.rules == settings.digest_of_rules()
            && asked.len() == bodies.len()
            && pairs.all(|(it, stored)| it.is_within(stored));
        if !is_kept {
            (bodies, record.rules) = (asked, settings.digest_of_rules());
        }
    }

    let port = route_port(routing, route);
    let backend = |name, weight| Backend { name, port, weight };
    let weight = weight_for_preview(routing);
    let mut backends = vec![backend(routing.live_name(), FULL_WEIGHT - weight)];
    backends.extend((weight > 0).then(|| backend(routing.preview_name(), weight)));
    let weighted = |body: &RouteRule| Rule {
        body: body.clone(),
        backends: if body.redirects() {
            vec![]
        } else {
            backends.clone()
        },
    };
    let mut rules: Vec<_> = bodies.iter().map(weighted).collect();
    let preview = settings.and_then(|it| it.preview.as_ref());
    if let Some(preview) = preview.filter(|_| can_preview(routing)) {
        rules.extend(bodies.iter().filter(|it| !it.redirects()).map(|body| Rule {
            body: body.narrowed_to(preview),
            backends: vec![backend(routing.preview_name(), FULL_WEIGHT)],
        }));
    }

    let has_changed = route.is_some_and(|it| Rule::split(&it.rules) != Rule::split(&rules));
    if has_changed || state::is_steered(routing) {
        record.settled_at = record.in_effect_since().filter(|_| !has_changed);
        record.written_for = state::turn(routing);
    }
    let asked = settings.map(|it| Attachment {
        parents: it.parent_refs.clone(),
        hostnames: it.hostnames.clone(),
    });
    let name = route.map_or(routing.route_name(), |it| &it.id.name);
    let stored = route.map(|it| it.attachment.clone());
    WantedRoute {
        name: name.to_owned(),
        attachment: asked.or(stored).unwrap_or_default(),
        rules,
        record,
    }
}

/// Without those for the preview, which are made from the others.
fn stored_rules(routing: &Routing, route: Option<&Route>) -> Vec<RouteRule> {
    let preview = routing.preview_name();
    let is_for_preview = |rule: &Rule| matches!(&rule.backends[..], [only] if only.name == preview);
    let rules = route.iter().flat_map(|route| &route.rules);
    let own = rules.filter(|rule| !is_for_preview(rule));
    own.map(|rule| rule.body.clone()).collect()
}

/// A port that the Service lacks would fail every request, so the route then keeps its own.
fn route_port(routing: &Routing, route: Option<&Route>) -> u32 {
    let asked = asked_route_port(routing).filter(|_| why_port_is_wrong(routing).is_none());
    let stored = || Some(route?.backends().first()?.port);
    asked.or_else(stored).unwrap_or_default()
}

fn asked_route_port(routing: &Routing) -> Option<u32> {
    let first = || Some(services::asked_ports(routing).first()?.port);
    routing.route_settings()?.port.or_else(first)
}

pub fn why_port_is_wrong(routing: &Routing) -> Option<String> {
    let port = asked_route_port(routing)?;
    let ports = services::asked_ports(routing);
    ports.iter().all(|it| it.port != port).then(|| {
        let live = routing.live_name();
        format!("the Service {live:?} has no port {port}; correct traffic.route.port")
    })
}

fn weight_for_preview(routing: &Routing) -> Weight {
    match TrafficState::of(routing) {
        TrafficState::Releasing { new, weight, .. } if state::is_preview_on(routing, new) => weight,
        // These keep the weight that they have. After a rollout that has completed, a change
        // would start the old revision's drain again.
        TrafficState::Stranded { refused: kept, .. } | TrafficState::Draining { serving: kept }
            if state::is_preview_on(routing, kept) =>
        {
            let backends = routing.routes.first().map_or(&[][..], |it| it.backends());
            let others = backends.iter().find(|it| it.name == routing.live_name());
            match others {
                Some(live) => FULL_WEIGHT.saturating_sub(live.weight),
                None => state::weight_of(routing, kept),
            }
        }
        _ => 0,
    }
}

fn can_preview(routing: &Routing) -> bool {
    matches!(TrafficState::of(routing), TrafficState::Releasing { new, .. } if state::is_preview_on(routing, new) && new.available() > 0)
}
