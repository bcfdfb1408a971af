//! A Service or an HTTPRoute, as it should be.

use crate::api::{EarlierPorts, Labels, Port, RoutingRecord};
use crate::observed::{Attachment, Route, Rule, Service, ServiceRole, Subject};

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct WantedService {
    pub name: String,
    /// The workload whose pods it selects, and the one revision if it selects only that.
    pub workload: Subject,
    pub revision: Option<u64>,
    pub role: ServiceRole,
    /// In the order of the keys.
    pub selector: Vec<(String, String)>,
    pub ports: Vec<Port>,
    pub earlier_ports: Vec<EarlierPorts>,
    /// Beside rolloutd's own.
    pub labels: Labels,
    pub record: RoutingRecord,
}

impl WantedService {
    /// Whether the Service leads where it should, which is all that a rollout waits for.
    pub fn is_in_place(&self, service: &Service) -> bool {
        self.selector == service.selector && self.record == service.record()
    }

    pub fn is_met_by(&self, service: &Service) -> bool {
        self.is_in_place(service)
            && self.ports == service.ports
            && self.earlier_ports == service.earlier_ports
            && self.labels == service.labels.unpack()
    }
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct WantedRoute {
    pub name: String,
    pub attachment: Attachment,
    pub rules: Vec<Rule>,
    pub record: RoutingRecord,
}

impl WantedRoute {
    /// Whether the route splits requests as it should, which is all that a rollout waits for.
    pub fn is_in_place(&self, route: &Route) -> bool {
        let (wanted, stored) = (self.record, route.record());
        Rule::split(&self.rules) == Rule::split(&route.rules)
            && (wanted.written_for, wanted.settled_at) == (stored.written_for, stored.settled_at)
    }

    pub fn is_met_by(&self, route: &Route) -> bool {
        let mut pairs = self.rules.iter().zip(&route.rules);
        self.attachment == route.attachment
            && self.record == route.record()
            && self.rules.len() == route.rules.len()
            && pairs.all(|(it, stored)| {
                it.backends == stored.backends && it.body.is_within(&stored.body)
            })
    }
}
