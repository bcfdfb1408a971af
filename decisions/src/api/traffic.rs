//! A policy's `traffic`. Doc comments on these types are what `kubectl explain` prints.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::{IntOrString, Preview, RouteRule, Span, is_default, names};

pub const GATEWAY_GROUP: &str = "gateway.networking.k8s.io";
pub const GATEWAY_API_VERSION: &str = "gateway.networking.k8s.io/v1";
pub const DEFAULT_DRAIN: Span = Span(30);

const LABEL: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";
const DOMAIN: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
const HOSTNAME: &str = r"^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Traffic {
    /// The name of the Service for clients. It moves to the new revision at weight 100. It may be a
    /// Service of your own, if its manifest has no selector. Defaults to NAME-live.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern(r"^[a-z]([-a-z0-9]*[a-z0-9])?$"))]
    pub service: Option<String>,
    /// The ports of each Service that rolloutd makes. With a Service of your own, they are that one's.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(min = 1, max = 20))]
    pub ports: Vec<Port>,
    /// Services of your own that may reach both revisions. Any other holds a rollout back.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 50), inner(length(max = 63), pattern(LABEL)))]
    pub ignore_services: Vec<String>,
    /// Has rolloutd make a Gateway API HTTPRoute, which splits requests by
    /// weight. Without it, only the weights 0 and 100 are valid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<RouteSettings>,
    /// How long a revision keeps its pods after its weight has become 0, such as 30s.
    #[serde(default = "default_drain")]
    pub drain: Span,
}

fn default_drain() -> Span {
    DEFAULT_DRAIN
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Port {
    /// Required if there are several ports.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 63), pattern(LABEL))]
    pub name: String,
    /// The Service's port.
    #[schemars(range(min = 1, max = 65535))]
    pub port: u32,
    /// The pods' port, by number or by name. Defaults to port.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "target_port")]
    pub target_port: Option<IntOrString>,
    /// TCP, UDP or SCTP.
    #[serde(default)]
    pub protocol: Protocol,
    /// The application's protocol, as in a Service, such as kubernetes.io/h2c.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 317))]
    pub app_protocol: Option<String>,
}

impl Port {
    /// The port as the API server stores it in a Service.
    pub fn with_defaults(&self) -> Port {
        let same = IntOrString::Number(self.port);
        Port {
            target_port: self.target_port.clone().or(Some(same)),
            ..self.clone()
        }
    }
}

fn target_port(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "x-kubernetes-int-or-string": true,
        "minimum": 1,
        "maximum": 65535,
        "maxLength": 15,
        "pattern": "^([a-z0-9]+-)*[0-9]*[a-z][a-z0-9]*(-[a-z0-9]+)*$",
    })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Protocol {
    #[default]
    Tcp,
    Udp,
    Sctp,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteSettings {
    /// The route's name. Defaults to the workload's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), pattern(DOMAIN))]
    pub name: Option<String>,
    /// The Gateways that the route attaches to.
    #[schemars(length(min = 1, max = 32))]
    pub parent_refs: Vec<Parent>,
    /// The hosts that it serves. Defaults to all of the listener's.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 16), inner(length(max = 253), pattern(HOSTNAME)))]
    pub hostnames: Vec<String>,
    /// The prefix of the paths that it serves, if it has no rules.
    #[serde(default = "root")]
    #[schemars(length(max = 1024), pattern(r"^/[-A-Za-z0-9/._~!$&'()*+,;=:@%]*$"))]
    pub path: String,
    /// The port of the Services that it sends requests to. Defaults to their first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<u32>,
    /// The rules of an HTTPRoute, without backendRefs. Each gets the weighted backends.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 16))]
    pub rules: Vec<RouteRule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
}

/// An HTTPRoute may have 16 rules, and the preview needs a copy of each.
pub const MAX_RULES_WITH_PREVIEW: usize = 8;

impl RouteSettings {
    pub fn rules_or_path(&self) -> Vec<RouteRule> {
        if self.rules.is_empty() {
            return vec![RouteRule::for_prefix(&self.path)];
        }
        self.rules.clone()
    }

    pub fn digest_of_rules(&self) -> Option<u32> {
        let json = serde_json::json!(self.rules).to_string();
        (!self.rules.is_empty()).then(|| names::hash(&json))
    }
}

fn root() -> String {
    "/".to_owned()
}

/// A reference to a Gateway, as in an HTTPRoute.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Parent {
    /// Its API group.
    #[serde(default = "gateway_group")]
    #[schemars(length(max = 253))]
    pub group: String,
    /// Its kind.
    #[serde(default = "gateway")]
    #[schemars(length(min = 1, max = 63))]
    pub kind: String,
    /// Its name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Its namespace. Defaults to the workload's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern(LABEL))]
    pub namespace: Option<String>,
    /// The name of one of its listeners.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), pattern(DOMAIN))]
    pub section_name: Option<String>,
    /// The port of one of its listeners.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 65535))]
    pub port: Option<u32>,
}

fn gateway_group() -> String {
    GATEWAY_GROUP.to_owned()
}

fn gateway() -> String {
    "Gateway".to_owned()
}

impl Parent {
    /// Whether both may name one listener, for routes in the namespace `home`.
    pub fn may_be(&self, other: &Parent, home: &str) -> bool {
        let names = self.section_name.as_ref().zip(other.section_name.as_ref());
        self.is_same_gateway(other, home)
            && names.is_none_or(|(own, theirs)| own == theirs)
            && self
                .port
                .zip(other.port)
                .is_none_or(|(own, theirs)| own == theirs)
    }

    /// Whether both name one Gateway, for routes in the namespace `home`.
    pub fn is_same_gateway(&self, other: &Parent, home: &str) -> bool {
        self.name == other.name
            && self.namespace.as_deref().unwrap_or(home)
                == other.namespace.as_deref().unwrap_or(home)
    }
}
