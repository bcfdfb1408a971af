//! An API server that is down.

use std::path::Path;
use std::time::{Duration, Instant};

use testbed::{free_port, http_get};

use crate::kit::*;

/// A replica would be restarted if it exited, or if its liveness probe failed.
fn no_replica_restarts_during(outage: Duration) {
    let project = Project::on(Site::installed);
    let site = &project.site;
    let kubeconfig = site
        .cluster
        .kubeconfig_for("rolloutd-system", "rolloutd")
        .unwrap();
    let address = site.route_oc_api_to_loopback();
    let mut replicas = vec![Daemon::start(&kubeconfig, &["--oc-api", &address])];
    site.await_oc_api();
    project.deploy(&config("web"));

    let meanwhile = || {
        let address = format!("127.0.0.1:{}", free_port().unwrap());
        let late = Daemon::spawn(Path::new(ROLLOUTD), &kubeconfig, &["--oc-api", &address]);
        wait_until("the new replica to fail", || {
            late.log().contains("cannot start yet")
        });
        assert!(http_get(&late.address, "/readyz").is_err());
        replicas.push(late);
        let began = Instant::now();
        loop {
            for replica in &replicas {
                http_get(&replica.address, "/healthz").unwrap();
            }
            if began.elapsed() >= outage {
                break;
            }
            std::thread::sleep(Duration::from_secs(1));
        }
    };
    site.cluster.without_api_server(meanwhile).unwrap();

    replicas
        .iter()
        .for_each(|replica| replica.await_ok("/readyz"));
    site.await_oc_api();
    project.rolloutd("latest web").succeeds();
    project.rolloutd("status web").succeeds();
    replicas.into_iter().for_each(Daemon::stop);
}

#[test]
fn a_replica_that_starts_during_an_outage_waits_for_its_end() {
    no_replica_restarts_during(Duration::ZERO);
}

#[test]
#[ignore = "takes minutes: run by `make soak`"]
fn slowly_through_four_minutes() {
    no_replica_restarts_during(Duration::from_secs(240));
}
