//! Other versions of Kubernetes. An upgrade changes the form in which the API server gives a template.

use testbed::Binaries;

use super::refuse_release;
use crate::kit::*;

/// It estimates the cost of a CRD's rules differently, and knows less of CEL.
#[test]
fn the_oldest_supported_version_takes_the_manifests_and_a_canary() {
    let project = Project::on(|| Site::installed_on("1.30.3")).with_daemon();
    refuse_release(&project);
    project.await_tags("1=4");
}

#[test]
#[ignore = "fetches Kubernetes 1.33: run by `make test-versions`"]
fn an_upgrade_from_1_33_to_1_34_starts_no_release_and_frees_no_refused_template() {
    let at_rest = Project::on(|| Site::installed_on("1.33.4")).with_daemon();
    let refused = at_rest.neighbour().with_daemon();
    at_rest.guard(&super::web(json!({})), json!({}));
    at_rest.set_tag("2");
    at_rest.await_tags("2=4");
    refuse_release(&refused);
    let (template, pods) = (
        at_rest.get(WEB)["spec"]["template"].take(),
        at_rest.pod_uids(),
    );

    let newer = Binaries::of_version("1.34.3").unwrap();
    at_rest.site.cluster.upgrade_api_server(&newer).unwrap();
    assert_ne!(at_rest.get(WEB)["spec"]["template"], template);
    for (project, tags, state) in [(&at_rest, "2=5", "Healthy"), (&refused, "1=5", "Cancelled")] {
        project.patch(WEB, json!({"spec": {"replicas": 5}}));
        project.await_tags(tags);
        // The daemon has to have acted on the new form, before what it has not done means anything.
        project.set_policy(json!({"hooks": {"mid": hook("Abort", &["true"])}}));
        project.await_event("web", "PolicyNotReady");
        project.await_guarded(state);
        assert_eq!(project.names("rolloutruns"), ["web-1", "web-2"]);
        assert_eq!(project.names("replicasets").len(), 2);
    }
    assert!(at_rest.pod_uids().is_superset(&pods));
}
