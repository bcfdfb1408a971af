//! Stands in for a Gateway's controller. It accepts every HTTPRoute, and carries no request.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use crate::lab::Lab;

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
                    testbed::accept_route(&lab.api, &change.object)?;
                }
            }
            Ok(())
        });
        let result = work();
        drop(working);
        router.join().expect("the router panicked").and(result)
    })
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
