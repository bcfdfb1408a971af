//! What the input holds, for the checks that look from one object to another.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::conform::unquoted;
use super::generated;
use super::kinds::{self, Role};
use super::parameters::placeholders;
use crate::api::keys;
use crate::observed::PeerName;
use crate::text;

/// Each Route looks through its Service's ports, so there has to be a limit. No real one is near it.
const MAX_PORTS: usize = 200;

/// The kinds that are looked up by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
pub enum Listed {
    ConfigMap,
    Deployment,
    DeploymentConfig,
    ImageStream,
    Ingress,
    #[strum(serialize = "HTTPRoute")]
    HttpRoute,
    PersistentVolumeClaim,
    PriorityClass,
    Route,
    Secret,
    Service,
    ServiceAccount,
}

/// An object with no namespace may be applied to any. So that no search goes through all objects,
/// each is filed under its own namespace and under `Any`.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Namespace {
    Named(String),
    Unset,
    Any,
}

#[derive(Clone, Default)]
pub struct Facts {
    /// Of a Service.
    pub ports: Vec<Value>,
    pub has_selector: bool,
    /// Whether a stream has `lookupPolicy.local`.
    pub is_local: bool,
    /// The workloads that a workload comes after.
    pub peers: Vec<PeerName>,
}

#[derive(Default)]
pub struct Inventory {
    objects: HashMap<(Listed, Namespace, String), Facts>,
    /// The kinds of which some object has a Template's parameter in its name.
    with_unknown_name: HashSet<Listed>,
}

impl Inventory {
    /// Adds an object, or the objects in a List or a Template.
    pub fn add(&mut self, object: &Value) {
        let members = match kinds::role(object) {
            Role::List => &object["items"],
            Role::Template => &object["objects"],
            _ => return self.add_one(object, object["kind"].as_str()),
        };
        let implied = object["kind"]
            .as_str()
            .and_then(|it| it.strip_suffix("List"));
        for member in members.as_array().into_iter().flatten() {
            match member.get("kind") {
                Some(_) => self.add(member),
                None => self.add_one(member, implied),
            }
        }
    }

    fn add_one(&mut self, object: &Value, kind: Option<&str>) {
        let kind = kind.and_then(|kind| kind.parse().ok());
        let (Some(kind), Some(name)) = (kind, object["metadata"]["name"].as_str()) else {
            return;
        };
        if generated::maker(object).is_some() {
            return;
        }
        if placeholders(name).next().is_some() {
            self.with_unknown_name.insert(kind);
        }
        let ports = object["spec"]["ports"].as_array().into_iter().flatten();
        let after = object["metadata"]["annotations"][keys::AFTER].as_str();
        let facts = Facts {
            peers: PeerName::list(after.unwrap_or_default()).unwrap_or_default(),
            ports: ports.take(MAX_PORTS).map(repaired_port).collect(),
            has_selector: object["spec"]["selector"]
                .as_object()
                .is_some_and(|it| !it.is_empty()),
            is_local: object["spec"]["lookupPolicy"]["local"] == true,
        };
        let own = namespace_of(object).map_or(Namespace::Unset, Namespace::Named);
        for namespace in [own, Namespace::Any] {
            self.objects
                .insert((kind, namespace, name.to_owned()), facts.clone());
        }
    }

    /// The object that one in `namespace` would get by this name.
    pub fn find(&self, kind: Listed, namespace: Option<&str>, name: &str) -> Option<&Facts> {
        let get = |namespace| self.objects.get(&(kind, namespace, name.to_owned()));
        match namespace {
            Some(named) => {
                get(Namespace::Named(named.to_owned())).or_else(|| get(Namespace::Unset))
            }
            None => get(Namespace::Unset).or_else(|| get(Namespace::Any)),
        }
    }

    /// Whether there is such an object, or may be once the Templates are processed.
    pub fn may_have(&self, kind: Listed, namespace: Option<&str>, name: &str) -> bool {
        self.with_unknown_name.contains(&kind) || self.find(kind, namespace, name).is_some()
    }
}

/// A Route may come before its Service, and so before the quotes around its numbers are removed.
fn repaired_port(port: &Value) -> Value {
    let mut port = port.clone();
    for key in ["port", "targetPort"] {
        if let Some(number) = unquoted(&port[key]) {
            port[key] = number;
        }
    }
    port
}

/// `None` also if it depends on a parameter. It is cut short, since each lookup copies it.
pub fn namespace_of(object: &Value) -> Option<String> {
    let name = object["metadata"]["namespace"].as_str()?;
    (!name.is_empty() && placeholders(name).next().is_none()).then(|| text::quote(name))
}
