//! The views of what carries requests: Services, their endpoints, and HTTPRoutes.

use std::fmt;
use std::str::FromStr;

use super::{Identity, OwnerReference, Uid};
use crate::api::{Parent, Port, RoutingRecord, Time, Weight, names};

#[derive(Clone, Debug, PartialEq)]
pub struct Service {
    pub id: Identity,
    /// Present if it has rolloutd's labels.
    pub claim: Option<Claim>,
    pub role: Option<ServiceRole>,
    /// In the order of the keys.
    pub selector: Vec<(String, String)>,
    pub ports: Vec<Port>,
}

/// What ties a Service or a route to a config.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub config: String,
    /// Absent after a restore from a backup, until the config adopts it.
    pub controller: Option<Uid>,
    pub other_owners: Vec<OwnerReference>,
    pub record: RoutingRecord,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ServiceRole {
    /// For clients. It switches from one revision to the next.
    Live,
    /// For tests of the newest revision.
    Preview,
    /// For the route. It selects the revision with this number, and never another.
    Revision(u64),
}

impl ServiceRole {
    /// The name of the Service, unless the policy gives another.
    pub fn name_for(self, config: &str) -> String {
        names::service(config, &self.to_string())
    }
}

impl fmt::Display for ServiceRole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ServiceRole::Live => f.write_str("live"),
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
    pub has_ready: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub id: Identity,
    pub claim: Option<Claim>,
    pub created: Time,
    pub attachment: Attachment,
    /// Each Service's name and weight, in the first rule.
    pub backends: Vec<(String, Weight)>,
    /// Whether it has rules other than one for a prefix of paths, as only a user would write.
    pub has_other_rules: bool,
    pub acceptance: Acceptance,
}

/// Which requests a route gets, and the port to which it sends them.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Attachment {
    pub parents: Vec<Parent>,
    pub hostnames: Vec<String>,
    pub path: String,
    pub port: u32,
}

/// What the Gateways' controllers have said about a route. The worst answer counts.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Acceptance {
    /// The Gateway with this name has never answered.
    Unanswered(String),
    /// This gives the Gateway and its reason.
    Refused(String),
    /// They have answered for an earlier generation.
    Behind,
    Current,
}

impl Acceptance {
    /// Whether every Gateway has acted on the route as it is now.
    pub fn is_answered(&self) -> bool {
        matches!(self, Acceptance::Current | Acceptance::Refused(_))
    }
}
