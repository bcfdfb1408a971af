//! The HTTPRoute, as it should be just now.

use super::{Routing, State};
use crate::api::{FULL_WEIGHT, RouteRule, RoutingRecord, Time, Weight};
use crate::plan::{Attachment, Backend, Route, Rule};

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct WantedRoute {
    pub name: String,
    pub attachment: Attachment,
    pub rules: Vec<Rule>,
    pub record: RoutingRecord,
}

impl WantedRoute {
    /// Whether the route splits requests as it should, which is all that a rollout waits for.
    pub(super) fn is_in_place(&self, route: &Route) -> bool {
        let (wanted, stored) = (self.record, route.record());
        Rule::split(&self.rules) == Rule::split(&route.rules)
            && (wanted.written_for, wanted.settled_at) == (stored.written_for, stored.settled_at)
    }

    pub(super) fn is_met_by(&self, route: &Route) -> bool {
        let mut pairs = self.rules.iter().zip(&route.rules);
        self.attachment == route.attachment
            && self.record == route.record()
            && self.rules.len() == route.rules.len()
            && pairs.all(|(it, stored)| {
                it.backends == stored.backends && it.body.is_within(&stored.body)
            })
    }
}

impl Routing<'_> {
    pub(super) fn route_name(&self) -> &str {
        let chosen = self.route_settings().and_then(|it| it.name.as_deref());
        chosen.unwrap_or(&self.config.id.name)
    }

    /// The route that the policy asks for, if it has yet to be created.
    pub(super) fn missing_route(&self) -> Option<WantedRoute> {
        // Before its first pod, a config has nothing for a route to send requests to.
        let has_served =
            self.serving().is_some() || self.revisions.iter().any(|it| it.available() > 0);
        let exists = self.routes.iter().any(|it| it.id.name == self.route_name());
        self.route_settings().filter(|_| has_served && !exists)?;
        Some(self.wanted_route(None))
    }

    pub(super) fn wanted_route(&self, route: Option<&Route>) -> WantedRoute {
        // A rule that the API server refuses must not keep requests from going back.
        let is_refused = route.is_some_and(|it| self.seen.refusal_to_write(&it.id).is_some());
        let settings = self.route_settings().filter(|_| !is_refused);
        let mut record = route.map(Route::record).unwrap_or_default();
        let mut bodies = self.stored_rules(route);
        if let Some(settings) = settings {
            // The stored rules also have the API server's defaults, and what was added by hand.
            let asked = settings.rules_or_path();
            let is_kept = record.rules == settings.digest_of_rules()
                && asked.len() == bodies.len()
                && asked
                    .iter()
                    .zip(&bodies)
                    .all(|(it, stored)| it.is_within(stored));
            if !is_kept {
                (bodies, record.rules) = (asked, settings.digest_of_rules());
            }
        }

        let port = self.route_port(route);
        let backend = |name, weight| Backend { name, port, weight };
        let weight = self.weight_for_preview();
        let mut backends = vec![backend(self.live_name(), FULL_WEIGHT - weight)];
        backends.extend((weight > 0).then(|| backend(self.preview_name(), weight)));
        let weighted = |body: &RouteRule| Rule {
            body: body.clone(),
            backends: if body.redirects() {
                vec![]
            } else {
                backends.clone()
            },
        };
        let mut rules: Vec<_> = bodies.iter().map(weighted).collect();
        if let Some(preview) = settings
            .and_then(|it| it.preview.as_ref())
            .filter(|_| self.can_preview())
        {
            rules.extend(bodies.iter().filter(|it| !it.redirects()).map(|body| Rule {
                body: body.narrowed_to(preview),
                backends: vec![backend(self.preview_name(), FULL_WEIGHT)],
            }));
        }

        let has_changed = route.is_some_and(|it| Rule::split(&it.rules) != Rule::split(&rules));
        if has_changed || self.is_steered() {
            record.settled_at = settled_at(record).filter(|_| !has_changed);
            record.written_for = self.turn();
        }
        let asked = settings.map(|it| Attachment {
            parents: it.parent_refs.clone(),
            hostnames: it.hostnames.clone(),
        });
        WantedRoute {
            name: route.map_or(self.route_name(), |it| &it.id.name).to_owned(),
            attachment: asked
                .or(route.map(|it| it.attachment.clone()))
                .unwrap_or_default(),
            rules,
            record,
        }
    }

    /// Without those for the preview, which are made from the others.
    fn stored_rules(&self, route: Option<&Route>) -> Vec<RouteRule> {
        let preview = self.preview_name();
        let is_for_preview =
            |rule: &Rule| matches!(&rule.backends[..], [only] if only.name == preview);
        let rules = route.iter().flat_map(|route| &route.rules);
        let own = rules.filter(|rule| !is_for_preview(rule));
        own.map(|rule| rule.body.clone()).collect()
    }

    /// A port that the Service lacks would fail every request, so the route then keeps its own.
    fn route_port(&self, route: Option<&Route>) -> u32 {
        let asked = self
            .asked_route_port()
            .filter(|_| self.why_port_is_wrong().is_none());
        let stored = || Some(route?.backends().first()?.port);
        asked.or_else(stored).unwrap_or_default()
    }

    fn asked_route_port(&self) -> Option<u32> {
        let first = || Some(self.asked_ports().first()?.port);
        self.route_settings()?.port.or_else(first)
    }

    pub(super) fn why_port_is_wrong(&self) -> Option<String> {
        let port = self.asked_route_port()?;
        self.asked_ports()
            .iter()
            .all(|it| it.port != port)
            .then(|| {
                let live = self.live_name();
                format!("the Service {live:?} has no port {port}; correct traffic.route.port")
            })
    }

    fn weight_for_preview(&self) -> Weight {
        match self.state() {
            State::Releasing { new, weight, .. } if self.is_preview_on(new) => weight,
            // These keep the weight that they have. After a rollout that has completed, a change
            // would start the old revision's drain again.
            State::Stranded { refused: kept, .. } | State::Draining { serving: kept }
                if self.is_preview_on(kept) =>
            {
                let backends = self.routes.first().map_or(&[][..], |it| it.backends());
                let others = backends.iter().find(|it| it.name == self.live_name());
                match others {
                    Some(live) => FULL_WEIGHT.saturating_sub(live.weight),
                    None => self.weight_of(kept),
                }
            }
            _ => 0,
        }
    }

    fn can_preview(&self) -> bool {
        matches!(self.state(), State::Releasing { new, .. } if self.is_preview_on(new) && new.available() > 0)
    }
}

/// Since when a route's weights have been in effect. One that no rollout has written to has nothing
/// to drain.
pub(super) fn settled_at(record: RoutingRecord) -> Option<Time> {
    let always = record.written_for.is_none().then_some(Time::UNIX_EPOCH);
    record.settled_at.or(always)
}
