//! Captures what a release stores in each scenario, as the fixtures of a format version.

use std::path::PathBuf;
use std::sync::Arc;

use chrono::{SubsecRound, Utc};

use super::fixture::{self, Fixture};
use super::reports::Reports;
use super::{for_each_case, scenarios};
use crate::kit::*;

const COLLECTIONS: [&str; 13] = [
    "rolloutpolicies",
    "failurelogs",
    "configmaps?fieldSelector=metadata.name!=kube-root-ca.crt",
    "secrets",
    "services",
    "httproutes",
    "dc",
    "is",
    "rc",
    "jobs",
    "pods",
    "serviceaccounts?labelSelector=app.kubernetes.io/managed-by=rolloutd",
    "rolebindings?labelSelector=app.kubernetes.io/managed-by=rolloutd",
];

/// The binary of the commit whose format is captured, which the make target builds.
fn release() -> PathBuf {
    std::env::var_os("ROLLOUTD_RELEASE")
        .expect("set ROLLOUTD_RELEASE to the path that scripts/build-release.sh prints")
        .into()
}

#[test]
#[ignore = "it writes fixtures: run make capture-format"]
fn stored_data() {
    let folder = std::env::var("ROLLOUTD_FIXTURES").unwrap_or_default();
    assert!(!folder.is_empty(), "name a FOLDER for the fixtures");
    let folder = repository(&folder);
    let site = Arc::new(Site::with_deployer(&release()));
    site.install_program(&release());
    site.cluster.install_gateway_api().unwrap();
    std::fs::create_dir(&folder).expect("FOLDER must be new, as fixtures are never overwritten");

    for_each_case(scenarios::all(), |name, scenario| {
        let file = folder.join(format!("{name}.yaml"));
        let mut project = Project::named(&fixture::namespace_of(&file), || site.clone());
        project.program = release();
        let expected = scenario.reach(&project);
        // A deployer or a controller of Kubernetes may still have a write to make.
        let (objects, reports) = wait_for("the namespace to hold still", || {
            let (before, reports) = (objects(&project), Reports::of(&project));
            (objects(&project) == before).then_some((before, reports))
        });
        let fixture = Fixture {
            captured_at: Utc::now().trunc_subsecs(0),
            expected,
            reports,
            objects,
        };
        fixture.write(&file);
    });
}

fn objects(project: &Project) -> Vec<Value> {
    let mut objects = vec![];
    for collection in COLLECTIONS {
        let list = project.get(collection);
        for mut object in list.list("/items").iter().cloned() {
            // The items of a built-in kind's list do not name their type.
            object["apiVersion"] = list["apiVersion"].clone();
            object["kind"] = json!(list.text("/kind").trim_end_matches("List"));
            let noise = json!({"metadata": {"managedFields": null}});
            json_patch::merge(&mut object, &noise);
            if object["kind"] == "Pod" {
                remove_admission_defaults(&mut object);
            }
            objects.push(object);
        }
    }
    objects
}

/// The API server adds these to every pod again. No scenario has volumes or tolerations of its own.
fn remove_admission_defaults(pod: &mut Value) {
    let added = json!({
        "volumes": null, "tolerations": null, "priority": null, "preemptionPolicy": null,
    });
    json_patch::merge(&mut pod["spec"], &added);
    for container in pod["spec"]["containers"].as_array_mut().unwrap() {
        json_patch::merge(container, &json!({"volumeMounts": null}));
    }
}
