//! The Services and the route that a config should have just now.

use super::Routing;
use super::weights::Destination;
use crate::api::{FULL_WEIGHT, Port, RoutingRecord, Weight, keys, names};
use crate::plan::{Attachment, Claim, Revision, Route, Service, ServiceRole};

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct WantedService {
    pub name: String,
    pub role: ServiceRole,
    /// In the order of the keys.
    pub selector: Vec<(String, String)>,
    pub ports: Vec<Port>,
    pub record: RoutingRecord,
}

impl WantedService {
    pub(super) fn is_met_by(&self, service: &Service) -> bool {
        self.selector == service.selector
            && self.ports == service.ports
            && self.record == record_of(&service.claim)
    }
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct WantedRoute {
    pub attachment: Attachment,
    /// Each Service's name and weight.
    pub backends: Vec<(String, Weight)>,
    pub record: RoutingRecord,
}

impl WantedRoute {
    pub(super) fn is_met_by(&self, route: &Route) -> bool {
        self.attachment == route.attachment
            && self.backends == route.backends
            && self.record == record_of(&route.claim)
            && !route.has_other_rules
    }
}

pub(super) fn record_of(claim: &Option<Claim>) -> RoutingRecord {
    claim.as_ref().map(|claim| claim.record).unwrap_or_default()
}

impl Routing<'_> {
    /// In the order in which to create them.
    pub(super) fn wanted_services(&self) -> Vec<WantedService> {
        let mut wanted = self.wanted_live_services();
        let preview = self.name_of(ServiceRole::Preview);
        if self.is_asked_for() || self.service(&preview).is_some() {
            // Without a policy, a release that does not know this Service may make the next revision.
            let newest = self
                .latest()
                .filter(|_| self.is_asked_for() || self.is_steered());
            let number = newest.map(|newest| newest.number);
            wanted.extend(self.wanted_service(preview, ServiceRole::Preview, number));
        }
        if self.has_route() && self.is_steered() && !self.route_stays_on_live() {
            let destination = self.for_route();
            for revision in &self.revisions {
                if revision.replicas > 0 || destination.includes(revision.number) {
                    wanted.extend(self.wanted_revision_service(revision.number));
                }
            }
        }
        wanted
    }

    pub(super) fn wanted_live_services(&self) -> Vec<WantedService> {
        let mut names: Vec<_> = self.live_services().map(|it| it.id.name.clone()).collect();
        let asked = self.name_of(ServiceRole::Live);
        if self.is_asked_for() && !names.contains(&asked) {
            names.push(asked);
        }
        let wanted = names.into_iter().map(|name| self.wanted_live_service(name));
        wanted.flatten().collect()
    }

    fn wanted_live_service(&self, name: String) -> Option<WantedService> {
        let existing = self.service(&name);
        let number = self.for_live(existing.map(AsRef::as_ref)).heaviest();
        let mut wanted = self.wanted_service(name, ServiceRole::Live, number)?;
        wanted.record.written_for = self.turn();
        if let Some(service) = existing.filter(|it| it.selector == wanted.selector) {
            wanted.record.settled_at = record_of(&service.claim).settled_at;
        }
        Some(wanted)
    }

    fn wanted_revision_service(&self, number: u64) -> Option<WantedService> {
        let role = ServiceRole::Revision(number);
        let mut wanted = self.wanted_service(self.name_of(role), role, Some(number))?;
        wanted.record.written_for = self.turn();
        Some(wanted)
    }

    /// `None` if nothing says which ports it should have.
    fn wanted_service(
        &self,
        name: String,
        role: ServiceRole,
        revision: Option<u64>,
    ) -> Option<WantedService> {
        let config = &self.config.id.name;
        let mut selector = vec![(keys::CONFIG_LABEL.to_owned(), config.clone())];
        if let Some(number) = revision {
            selector.push((
                keys::REVISION_LABEL.to_owned(),
                names::revision(config, number),
            ));
        }
        selector.sort();
        let ports = match self.settings.filter(|_| name == self.name_of(role)) {
            Some(settings) => settings.ports.iter().map(Port::with_defaults).collect(),
            None => self
                .service(&name)
                .or(self.live_services().next())?
                .ports
                .clone(),
        };
        Some(WantedService {
            name,
            role,
            selector,
            ports,
            record: RoutingRecord::default(),
        })
    }

    pub(super) fn wanted_route(&self) -> Option<WantedRoute> {
        // Before its first pod, a config has nothing for a route to send requests to.
        let has_served =
            self.serving().is_some() || self.revisions.iter().any(|it| it.available() > 0);
        if self.route.is_none() && !has_served {
            return None;
        }
        let existing = || Some(self.route?.attachment.clone());
        let attachment = self.asked_attachment().or_else(existing)?;
        let backends: Vec<_> = match self.for_route() {
            Destination::Revisions(mut weights) if !self.route_stays_on_live() => {
                for number in self.kept_in_the_route() {
                    weights.entry(number).or_insert(0);
                }
                let named =
                    |(number, weight)| (self.name_of(ServiceRole::Revision(number)), weight);
                weights.into_iter().map(named).collect()
            }
            _ => vec![(self.name_of(ServiceRole::Live), FULL_WEIGHT)],
        };
        let unchanged = self.route.filter(|route| route.backends == backends);
        Some(WantedRoute {
            attachment,
            backends,
            record: RoutingRecord {
                written_for: self.turn(),
                settled_at: unchanged.and_then(|route| record_of(&route.claim).settled_at),
            },
        })
    }

    /// A rollout that ends before the route has left the live Service needs no Service of its own.
    /// It may have failed because none could be created.
    fn route_stays_on_live(&self) -> bool {
        let live = self.name_of(ServiceRole::Live);
        let names_live = |route: &Route| route.backends == [(live.clone(), FULL_WEIGHT)];
        self.turn().is_some_and(|turn| turn.ended) && self.route.is_some_and(names_live)
    }

    /// The serving revision stays in the route when its weight becomes 0, so that going back is one
    /// write. It stays until its pods go, as an earlier change would start its drain again.
    fn kept_in_the_route(&self) -> impl Iterator<Item = u64> {
        let is_kept = |revision: &&&Revision| {
            let name = self.name_of(ServiceRole::Revision(revision.number));
            let is_serving = self
                .serving()
                .is_some_and(|it| it.number == revision.number);
            let mut backends = self.route.iter().flat_map(|route| &route.backends);
            revision.replicas > 0
                && backends.any(|(other, weight)| *other == name && (is_serving || *weight == 0))
        };
        self.revisions.iter().filter(is_kept).map(|it| it.number)
    }

    pub(super) fn asked_attachment(&self) -> Option<Attachment> {
        let settings = self.settings?;
        let route = settings.route.as_ref()?;
        Some(Attachment {
            parents: route.parent_refs.clone(),
            hostnames: route.hostnames.clone(),
            path: route.path.clone(),
            port: route.port.or(Some(settings.ports.first()?.port))?,
        })
    }
}
