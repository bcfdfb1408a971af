//! The guide to moving a project, on a real node.

use std::fs;

use testbed::{Gateway, Load};

use crate::kit::*;

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn an_exported_project_answers_after_the_guides_commands() {
    let project = super::project();
    let disk = tempfile::tempdir().unwrap();
    let export = fs::read_to_string(repository("tests/fixtures/migration/export.yaml")).unwrap();
    // The test's cluster has no provisioner, so this stands in for its storage class.
    let volume = json!({
        "metadata": {"name": "disk"},
        "spec": {
            "storageClassName": "standard", "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "1Gi"}, "hostPath": {"path": disk.path()},
        },
    });
    project
        .api
        .post("/api/v1/persistentvolumes", &volume)
        .unwrap();

    Guide::sections("docs/openshift.md", &["2.", "3.", "4."])
        .file("export.yaml", &export)
        .with("PROJECT", "shop")
        .with("WEB_IMAGE", "localhost/app:2")
        .with("DATABASE_IMAGE", "localhost/app:1")
        .run(&project);

    let router = Gateway::start(&project.site.cluster, "shop", "public").unwrap();
    wait_until("the application to answer through its Ingress", || {
        Load::request(router.address(), "shop.example.com").is_ok_and(|body| body == "clerk 2")
    });
    let kubectl = |words: &str| {
        let mut command = project.site.cluster.kubectl();
        command
            .args(["-n", "shop"])
            .args(words.split(' '))
            .succeeds()
    };
    assert_eq!(kubectl("logs web-1-hook-pre"), "migrated as clerk\n");
    assert_eq!(kubectl("get rc -o name").lines().count(), 2);
    assert!(disk.path().join("index.html").exists());
    kubectl("wait hpa/web --for condition=AbleToScale --timeout 60s");
    kubectl("create job now --from cronjob/report");
    kubectl("wait job/now --for condition=Complete --timeout 60s");
    assert_eq!(kubectl("logs job/now"), "report of 2\n");
}
