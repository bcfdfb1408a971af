//! What an outage of the API leaves in `oc`'s discovery cache. This takes one more cluster.

use super::start_daemon;
use crate::kit::*;

#[test]
fn listing_the_resources_mends_a_cache_that_was_filled_during_an_outage() {
    let project = Project::on(Site::installed);
    let address = project.site.route_oc_api_to_loopback();
    let turn_on = || {
        let daemon = start_daemon(&project.site, &["--oc-api", &address]);
        project.site.await_oc_api();
        daemon
    };
    let cache = tempfile::tempdir().unwrap();
    let oc = |words: &str| {
        let mut command = project.oc(words);
        command.arg("--cache-dir").arg(cache.path());
        command
    };

    let daemon = turn_on();
    project.deploy(&config("web"));
    daemon.stop();
    wait_until("discovery to drop v1", || {
        let (_, resources, _) = oc("api-resources").outcome();
        resources.contains("apps.openshift.io/v1direct")
    });

    let _daemon = turn_on();
    assert_has(
        &oc("rollout status dc/web").exits(1),
        r#"no kind "DeploymentConfig" is registered for version "apps.openshift.io/v1direct""#,
    );
    oc("api-resources").succeeds();
    assert_has(
        &oc("rollout status dc/web").succeeds(),
        "successfully rolled out",
    );
}
