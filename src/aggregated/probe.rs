//! Finds out whether the API server can reach the daemon, without putting `v1` at risk.
//!
//! Only the API server knows, and it says so only of an APIService. So the probe is an APIService
//! for a group with no resources. It exists for seconds, because while any APIService is
//! unavailable no namespace can be deleted.

use std::time::Duration;

use http::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::Replica;
use super::format::Format;
use super::registration::{API_SERVICES, Outlook, Registration};
use super::response::StatusError;
use super::upstream::Upstream;

pub const GROUP: &str = "probe.rolloutd.dev";
/// How long the API server has to find a ready replica. Its own check times out after 5 s.
const VERDICT_TIMEOUT: Duration = Duration::from_secs(15);
const POLL_INTERVAL: Duration = Duration::from_millis(200);

fn path() -> String {
    format!("{API_SERVICES}/v1.{GROUP}")
}

pub enum Reachability {
    Reachable,
    /// With the API server's reason.
    Unreachable(String),
}

/// Leaves the probe in place. Another replica may be waiting on it too, and has to find `v1` taken
/// over before it finds the probe gone.
pub async fn run(
    registration: &Registration,
    replica: &Replica,
) -> Result<Reachability, StatusError> {
    let upstream = &registration.upstream;
    let mut give_up_at = Instant::now() + VERDICT_TIMEOUT;
    let mut probe = create(registration).await?;
    loop {
        let Outlook::Unavailable(why) = Outlook::of(&probe) else {
            return Ok(Reachability::Reachable);
        };
        // The Service has no endpoint until a replica is ready.
        if probe["status"]["conditions"][0].is_object() {
            replica.checked.notify_one();
        }
        if !(replica.is_ready)() {
            give_up_at = Instant::now() + VERDICT_TIMEOUT;
        }
        if Instant::now() >= give_up_at {
            return Ok(Reachability::Unreachable(why));
        }
        sleep(POLL_INTERVAL).await;
        probe = match upstream.find(&path()).await? {
            Some(probe) => probe,
            None if registration.standing().await? == Outlook::Available => {
                return Ok(Reachability::Reachable);
            }
            // Another replica has given up, or has stopped. Its verdict may have come too early.
            None => create(registration).await?,
        };
    }
}

/// It is applied, because RBAC can limit that kind of creation to one name.
async fn create(registration: &Registration) -> Result<Value, StatusError> {
    let mut probe = json!({
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": {"name": format!("v1.{GROUP}")},
        "spec": {"group": GROUP, "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1},
    });
    json_patch::merge(&mut probe, &registration.fields());
    let path = format!("{}?fieldManager=rolloutd&force=true", path());
    registration
        .upstream
        .write(Method::PATCH, &path, Format::Apply, &probe)
        .await
}

pub async fn remove(upstream: &Upstream) -> Result<(), StatusError> {
    match upstream
        .write(Method::DELETE, &path(), Format::Json, &json!({}))
        .await
    {
        // An account that may not delete the probe cannot have made one.
        Err(error) if [StatusCode::NOT_FOUND, StatusCode::FORBIDDEN].contains(&error.code) => {
            Ok(())
        }
        removed => removed.map(drop),
    }
}
