//! Stands in for a Gateway's controller. It accepts every HTTPRoute, and carries no request.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::lab::{Lab, path};

const LOOK_EVERY: Duration = Duration::from_millis(20);

/// Installs Gateway API, and answers for each route for as long as `work` runs.
pub fn during<T>(lab: &Lab, work: impl FnOnce() -> Result<T>) -> Result<T> {
    lab.cluster.install_gateway_api()?;
    let routes = lab
        .api
        .record("/apis/gateway.networking.k8s.io/v1/httproutes")?;
    std::thread::scope(|scope| {
        // The sender is dropped at a panic too, so the thread always ends.
        let (working, ended) = mpsc::channel::<()>();
        let router = scope.spawn(move || -> Result<()> {
            while ended.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout) {
                for change in routes.drain().iter().filter(|change| !change.deleted) {
                    accept(lab, &change.object)?;
                }
            }
            Ok(())
        });
        let result = work();
        drop(working);
        router.join().expect("the router panicked").and(result)
    })
}

fn accept(lab: &Lab, route: &Value) -> Result<()> {
    let metadata = &route["metadata"];
    let answered = &route["status"]["parents"][0]["conditions"][0]["observedGeneration"];
    if *answered == metadata["generation"] {
        return Ok(());
    }
    let parent = json!({
        "parentRef": route["spec"]["parentRefs"][0],
        "controllerName": "example.com/router",
        "conditions": [{
            "type": "Accepted",
            "status": "True",
            "reason": "Accepted",
            "message": "",
            "observedGeneration": metadata["generation"],
            "lastTransitionTime": metadata["creationTimestamp"],
        }],
    });
    let text = |field| metadata[field].as_str().context("a route has no name");
    let routes = path("httproutes", text("namespace")?);
    lab.api.patch(
        &format!("{routes}/{}/status", text("name")?),
        &json!({"status": {"parents": [parent]}}),
    )?;
    Ok(())
}

/// A policy's `traffic`, by a Service that switches. The drain is short to keep the run short.
pub fn by_service() -> Value {
    json!({"ports": [{"name": "http", "port": 80, "targetPort": 8080}], "drain": "1s"})
}

/// A policy's `traffic`, by a weighted route.
pub fn by_route() -> Value {
    let mut traffic = by_service();
    traffic["route"] = json!({"parentRefs": [{"name": "public"}]});
    traffic
}
