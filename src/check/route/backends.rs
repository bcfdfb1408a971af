//! The Services behind a Route, and their ports.
//!
//! A Route names a port of the Service's *endpoints*: a name of the Service's, or a number of the
//! pod's. An Ingress and an HTTPRoute name the Service's own port.

use serde_json::Value;

use super::{Conversion, Obstacle, obstacle};
use crate::check::conform::unquoted;
use crate::check::inventory::Listed;
use crate::text;

const DEFAULT_WEIGHT: u64 = 100;
/// OpenShift's own limit.
const MAX_ALTERNATES: usize = 3;

pub struct Backend {
    pub service: String,
    /// A number or, for an Ingress, a name.
    pub port: Value,
    pub weight: u64,
}

impl Conversion<'_> {
    pub(super) fn backends(&self) -> Result<Vec<Backend>, Obstacle> {
        let spec = &self.route["spec"];
        let alternates = spec["alternateBackends"]
            .as_array()
            .map_or(&[][..], Vec::as_slice);
        if alternates.len() > MAX_ALTERNATES {
            return obstacle("it has more than three alternateBackends", "Remove some.");
        }
        let backend = |target: &Value| {
            let Some(service) = target["name"].as_str() else {
                return obstacle("it names no Service", "Set spec.to.name.");
            };
            let weight = match &target["weight"] {
                Value::Null => Some(DEFAULT_WEIGHT),
                given => unquoted(given).as_ref().unwrap_or(given).as_u64(),
            };
            let Some(weight) = weight else {
                return obstacle("a weight is not a number", "Give it as one.");
            };
            Ok(Backend {
                service: service.to_owned(),
                port: self.port_of(service)?,
                weight,
            })
        };
        let all = [&spec["to"]].into_iter().chain(alternates);
        all.map(backend).collect()
    }

    fn port_of(&self, service: &str) -> Result<Value, Obstacle> {
        let wanted = &self.route["spec"]["port"]["targetPort"];
        let found = self
            .inventory
            .find(Listed::Service, self.namespace.as_deref(), service);
        let service = text::quote(service);
        let Some(found) = found else {
            if wanted.is_string() && self.gateway.is_none() {
                return Ok(wanted.clone());
            }
            return obstacle(
                format!("its port depends on the Service {service}, which is not in the input"),
                "Pass the Service's file in the same command.",
            );
        };
        let is_wanted = |port: &&Value| match wanted {
            Value::Null => true,
            Value::String(_) => port["name"] == *wanted,
            _ => port.get("targetPort").unwrap_or(&port["port"]) == wanted,
        };
        let mut candidates = found.ports.iter().filter(is_wanted);
        match (candidates.next(), candidates.next()) {
            (Some(port), None) if port["port"].is_u64() => Ok(port["port"].clone()),
            _ => obstacle(
                format!(
                    "it is not clear which port of the Service {service} it means, of {}",
                    port_names(&found.ports)
                ),
                "Set spec.port.targetPort to the name of one of the Service's ports.",
            ),
        }
    }
}

fn port_names(ports: &[Value]) -> String {
    let name = |port: &Value| port.get("name").unwrap_or(&port["port"]).to_string();
    // The message is repeated for each Route, so it must not grow with the Service.
    let names: Vec<_> = ports.iter().take(8).map(name).collect();
    text::quote(&format!("[{}]", names.join(", ")))
}
