//! The API for `oc`, with the real `oc`. It changes who serves `v1`, so these tests have a cluster
//! of their own.

mod access;
mod edits;
mod images;
mod kubernetes;
mod limits;
mod outage;
mod ownership;
mod review;
mod rollouts;
mod switch;
mod unreachable;

use std::sync::{Arc, LazyLock};

use testbed::Registry;

use crate::kit::*;

const HOME: &str = "rolloutd-system";
const PASSWORD: &str = "correct-horse";

struct Shared {
    site: Arc<Site>,
    registry: Registry,
    /// Of the daemon's API.
    address: String,
    daemon: Daemon,
}

static SHARED: LazyLock<Shared> = LazyLock::new(|| {
    let (site, registry) = (
        Site::installed(),
        Registry::start("builder", PASSWORD).unwrap(),
    );
    let address = site.route_oc_api_to_loopback();
    let daemon = start_daemon(
        &site,
        &[
            "--oc-api",
            &address,
            "--plain-http-registry",
            &registry.host(),
        ],
    );
    site.await_oc_api();
    Shared {
        site,
        registry,
        address,
        daemon,
    }
});

fn project() -> Project {
    Project::on(|| SHARED.site.clone())
}

fn start_daemon(site: &Site, flags: &[&str]) -> Daemon {
    Daemon::start(
        &site.cluster.kubeconfig_for(HOME, "rolloutd").unwrap(),
        flags,
    )
}

/// A config without triggers, so that editing it starts no rollout.
fn idle(name: &str) -> Config {
    config(name).spec(json!({"triggers": []}))
}

/// The config as the CRD has it.
fn stored(project: &Project, name: &str) -> Value {
    project
        .api
        .get(&project.direct_path(&format!("dc/{name}")))
        .unwrap()
}

/// Waits until revision `latest` is Complete and the daemon has nothing more to write, and asserts
/// that there is no later revision.
#[track_caller]
fn settles_at(project: &Project, latest: u64) -> Value {
    let revision = project.completes(&format!("web-{latest}"));
    let replicas = project.get("dc/web")["spec"]["replicas"].clone();
    project.await_that("dc/web", "to count only new pods", |dc| {
        ["replicas", "updatedReplicas", "availableReplicas"]
            .iter()
            .all(|count| dc["status"][count] == replicas)
    });
    assert_eq!(project.reconciled("web")["status"]["latestVersion"], latest);
    assert_eq!(project.names("rc").len() as u64, latest);
    revision
}
