//! The views of what carries requests: Services, their endpoints, and HTTPRoutes.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use super::{Identity, Uid, WorkloadKind};
use crate::api::{
    EarlierPorts, PackedLabels, Parent, Port, RouteRule, RoutingRecord, Time, Weight, names,
};
use crate::observed::OwnerReference;

#[derive(Clone, Debug, PartialEq)]
pub struct Service {
    pub id: Identity,
    /// Present if it has rolloutd's labels.
    pub claim: Option<Claim>,
    pub role: Option<ServiceRole>,
    /// In the order of the keys.
    pub selector: Vec<(String, String)>,
    /// The number of the one revision that it selects.
    pub revision: Option<u64>,
    /// Whether the selector has a label that rolloutd would not put there.
    pub has_foreign_label: bool,
    /// Whether someone other than rolloutd has written the selector.
    pub has_users_selector: bool,
    /// Whether the selector that `kubectl apply` has recorded lacks the workload's label.
    pub is_applied_without_our_label: bool,
    /// The index of rolloutd's entry in `managedFields`, if that has the selector and is not alone.
    pub our_managed_fields: Option<u8>,
    pub ports: Vec<Port>,
    pub earlier_ports: Vec<EarlierPorts>,
    /// Without rolloutd's own, and those by which tools prune.
    pub labels: PackedLabels,
    pub is_headless: bool,
}

impl Service {
    /// Whether it is a user's own, and they have given it a selector again.
    pub fn is_taken_back(&self) -> bool {
        self.role == Some(ServiceRole::UsersOwn)
            && (self.has_users_selector || self.has_foreign_label)
    }

    /// rolloutd never writes a field that a user applies. But `kubectl apply` merges the user's
    /// selector with rolloutd's, and a revision that is named there must not outlast its pods.
    pub fn can_be_steered(&self) -> bool {
        !self.is_taken_back() || self.revision.is_some()
    }

    pub fn record(&self) -> RoutingRecord {
        self.claim.as_ref().map(|it| it.record).unwrap_or_default()
    }
}

/// What ties a Service or a route to a workload.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub kind: WorkloadKind,
    pub workload: String,
    /// Absent after a restore from a backup, until the workload adopts it.
    pub controller: Option<Uid>,
    pub other_owners: Vec<OwnerReference>,
    pub record: RoutingRecord,
}

impl Claim {
    /// Whether it names the workload, or an earlier one of the same kind and name.
    pub fn names(&self, workload: &Identity) -> bool {
        self.kind.object() == workload.kind && self.workload == workload.name
    }

    pub fn is_by(&self, workload: &Identity) -> bool {
        self.names(workload) && self.controller.iter().all(|uid| *uid == workload.uid)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ServiceRole {
    /// For clients. It switches from one revision to the next.
    Live,
    /// The same, but the user has made it, and rolloutd sets nothing in its spec but the selector.
    UsersOwn,
    /// For the newest revision.
    Preview,
    /// Only format version 2 has these. Each selects the revision with this number.
    Revision(u64),
}

impl ServiceRole {
    pub fn is_live(self) -> bool {
        matches!(self, ServiceRole::Live | ServiceRole::UsersOwn)
    }

    /// The name of the Service, unless the policy gives another.
    pub fn name_for(self, config: &str) -> String {
        names::service(config, &self.to_string())
    }
}

impl fmt::Display for ServiceRole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ServiceRole::Live => f.write_str("live"),
            ServiceRole::UsersOwn => f.write_str("own"),
            ServiceRole::Preview => f.write_str("preview"),
            ServiceRole::Revision(number) => number.fmt(f),
        }
    }
}

impl FromStr for ServiceRole {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "live" => Ok(ServiceRole::Live),
            "own" => Ok(ServiceRole::UsersOwn),
            "preview" => Ok(ServiceRole::Preview),
            number => number.parse().map(ServiceRole::Revision),
        }
    }
}

/// One EndpointSlice.
#[derive(Clone, Debug, PartialEq)]
pub struct Endpoints {
    pub id: Identity,
    pub service: String,
    pub ready_pods: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub id: Identity,
    pub claim: Option<Claim>,
    pub created: Time,
    pub attachment: Attachment,
    pub rules: Vec<Rule>,
    pub acceptance: Acceptance,
}

impl Route {
    /// Of two routes that match a request equally well, Gateway API gives it to the lesser by this.
    pub fn seniority(&self) -> (Time, &str) {
        (self.created, &self.id.name)
    }

    pub fn backends(&self) -> &[Backend] {
        Rule::backends_of(&self.rules)
    }

    pub fn sends_to(&self, service: &str) -> bool {
        self.rules.iter().any(|rule| rule.sends_to(service))
    }

    pub fn record(&self) -> RoutingRecord {
        self.claim.as_ref().map(|it| it.record).unwrap_or_default()
    }
}

/// The Gateways and the hosts whose requests a route gets.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Attachment {
    pub parents: Vec<Parent>,
    pub hostnames: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Rule {
    pub body: RouteRule,
    pub backends: Vec<Backend>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Backend {
    pub name: String,
    pub port: u32,
    pub weight: Weight,
}

impl Rule {
    pub fn sends_to(&self, service: &str) -> bool {
        self.backends
            .iter()
            .any(|it| it.name == service && it.weight > 0)
    }

    /// Those of the first rule that has any. rolloutd gives the same to all but the preview's.
    pub fn backends_of(rules: &[Rule]) -> &[Backend] {
        let first = rules.iter().find(|rule| !rule.backends.is_empty());
        first.map_or(&[], |rule| &rule.backends)
    }

    /// Each weight that the rules give to a Service.
    pub fn split(rules: &[Rule]) -> BTreeSet<(&str, Weight)> {
        let backends = rules.iter().flat_map(|rule| &rule.backends);
        backends.map(|it| (it.name.as_str(), it.weight)).collect()
    }
}

/// What the Gateways' controllers have said about a route. The worst answer comes first, and
/// counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Acceptance {
    /// The Gateway with this name has never answered.
    Unanswered(String),
    /// This gives the Gateway and its reason.
    Refused(String),
    /// They have answered for an earlier generation.
    Behind,
    /// The Gateway has taken the route, but cannot use a backend or a filter of it.
    Unresolved(String),
    Current,
}

impl Acceptance {
    /// Whether every Gateway has acted on the route as it is now.
    pub fn is_answered(&self) -> bool {
        !matches!(self, Acceptance::Unanswered(_) | Acceptance::Behind)
    }
}

/// A BackendTLSPolicy, which has a Gateway speak TLS to these Services.
#[derive(Clone, Debug, PartialEq)]
pub struct TlsPolicy {
    pub id: Identity,
    pub services: Vec<String>,
}
