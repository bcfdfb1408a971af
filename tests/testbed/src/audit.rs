//! The API server's own record of who asked for what, kept for one namespace so that it slows no
//! other.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::Cluster;
use crate::component::Component;

pub const NAMESPACE: &str = "audited";
const LOG: &str = "audit.log";

pub struct Request {
    pub verb: String,
    pub resource: String,
    pub agent: String,
    pub code: u64,
}

impl Request {
    pub fn is_write(&self) -> bool {
        !matches!(self.verb.as_str(), "get" | "list" | "watch")
    }
}

pub(crate) fn configure(api_server: Component, dir: &Path) -> Result<Component> {
    let rule =
        json!({"level": "Metadata", "namespaces": [NAMESPACE], "omitStages": ["RequestReceived"]});
    let policy = dir.join("audit-policy.json");
    fs::write(
        &policy,
        json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]}).to_string(),
    )?;
    Ok(api_server
        .flag("audit-policy-file", policy)
        .flag("audit-log-path", dir.join(LOG)))
}

/// Every request in that namespace so far. `agent` is a service account's name, or else the user
/// agent.
pub fn requests(cluster: &Cluster) -> Result<Vec<Request>> {
    let log = fs::read_to_string(cluster.dir().join(LOG))?;
    // The last line may be half written.
    let entries = log
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    // A watch is logged when it starts and when it ends.
    let once =
        entries.filter(|entry| (entry["verb"] == "watch") == (entry["stage"] == "ResponseStarted"));
    let request = |entry: Value| {
        let text = |pointer| {
            entry
                .pointer(pointer)
                .and_then(Value::as_str)
                .unwrap_or_default()
        };
        let account = text("/user/username")
            .strip_prefix("system:serviceaccount:")
            .and_then(|it| it.rsplit(':').next());
        Request {
            verb: text("/verb").to_owned(),
            resource: text("/objectRef/resource").to_owned(),
            agent: account.unwrap_or(text("/userAgent")).to_owned(),
            code: entry["responseStatus"]["code"].as_u64().unwrap_or(0),
        }
    };
    Ok(once.map(request).collect())
}
