//! The guides' commands, as they are printed, on the simulated node. Those that need real pods are
//! in `in_cluster`.

use std::fs;

use http::StatusCode;

use crate::kit::*;

const NEW_IMAGE: &str = "localhost/app:2";

fn web() -> Config {
    config("web").replicas(4)
}

/// Has Kubernetes roll out the Deployment that most guides begin with.
fn running(project: Project, web: Config) -> Project {
    let deployment = web.as_deployment(json!({}));
    project.api.apply(&project.path(WEB), &deployment).unwrap();
    project.kubectl("rollout status deployment/web").succeeds();
    project
}

#[test]
fn the_readmes_two_commands_guard_a_deployment() {
    let project = running(Project::new(), web());
    Guide::sections("README.md", &["Guard"]).run(&project);
    project.await_guarded("Healthy");
}

#[test]
fn guard_a_deployment() {
    let project = running(Project::new(), web());
    let guide = Guide::page("docs/deployments.md").with("IMAGE", NEW_IMAGE);
    let printed = guide.run(&project);
    assert_has(&printed, "web-2   Complete");
    assert!(!printed.contains("are starting"), "{printed}");
    project.await_handed_back();
    assert_eq!(project.tags(), "2=4");
}

#[test]
fn release_in_steps() {
    let project = running(Project::new(), web());
    Guide::page("docs/steps.md")
        .with("IMAGE", NEW_IMAGE)
        .run(&project);
    project.await_tags("2=4");
}

#[test]
fn move_traffic() {
    let project = running(Project::new(), web());
    let guide = Guide::page("docs/traffic.md").with("IMAGE", NEW_IMAGE);
    assert_has(&guide.run(&project), "exit code 5");
    project.await_tags("2=4");
}

#[test]
fn judge_a_release_by_its_metrics() {
    let project = running(Project::without_daemon(), web());
    let prometheus = project.start_prometheus();
    let _daemon = project.start_daemon_asking(&prometheus);
    // The guide's application has been running for a while.
    let scraped = "/api/v1/query?query=count_over_time(queue_depth[1m])%3E25";
    wait_until("a history of samples", || {
        testbed::http_get(&prometheus.address, scraped).is_ok_and(|it| it.contains("web-"))
    });
    Guide::page("docs/gates.md")
        .with("IMAGE", &format!("localhost/app:{FAULTY}"))
        .run(&project);
    project.await_tags("1=4");
}

#[test]
fn run_a_migration() {
    let project = running(Project::new(), web());
    Guide::page("docs/hooks.md")
        .with("IMAGE", NEW_IMAGE)
        .run(&project);
    assert_eq!(
        project.get("pods/web-2-hook-pre")["status"]["phase"],
        "Succeeded"
    );
}

#[test]
fn release_a_change_of_configuration() {
    let project = Project::new();
    project.post("configmaps", settings("first"));
    let reads = json!({"envFrom": [{"configMapRef": {"name": "settings"}}]});
    let project = running(project, web().container(reads));
    Guide::page("docs/tracking.md").run(&project);
}

#[test]
fn work_as_a_team() {
    let (project, receiver) = (running(Project::without_daemon(), web()), Receiver::start());
    receiver.inbox.lock().status = Some(StatusCode::OK);
    let home = project.neighbour();
    let daemon = project.start_daemon_from(&home, &["--plain-http-receiver", &receiver.address]);
    daemon.await_metric("rolloutd_leader", 1.);
    Guide::page("docs/teams.md")
        .with("NAMESPACE", &project.namespace)
        .with("APPROVERS", "system:masters")
        .with("IMAGE", NEW_IMAGE)
        .with("WEBHOOK_URL", &receiver.url())
        .run(&project);
    project.await_object("rolloutruns/web-3");
    assert!(!receiver.taken().is_empty());
}

#[test]
fn pipelines_helm_and_gitops() {
    let project = Project::named("argocd", Site::shared).with_daemon();
    project.post("configmaps", json!({"metadata": {"name": "argocd-cm"}}));
    project.set_policy(json!({}));
    let manifest = |name| config(name).careful().as_deployment(json!({})).to_string();
    Guide::page("docs/pipelines.md")
        .file("web.yaml", &manifest("web"))
        .file(
            "chart/Chart.yaml",
            "{apiVersion: v2, name: web, version: 1.0.0}",
        )
        .file("chart/templates/blog.yaml", &manifest("blog"))
        .run(&project);
    assert_eq!(project.names("rolloutruns"), ["blog-1", "web-1"]);
    let settings = project.get("configmaps/argocd-cm");
    assert_eq!(settings["data"].as_object().unwrap().len(), 2);
}

#[test]
fn run_deployment_configs() {
    let project = Project::new();
    Guide::page("docs/configs.md").run(&project);
    assert_eq!(project.names("rc"), ["web-1", "web-2"]);
}

#[test]
fn release_by_moving_a_tag() {
    let project = Project::without_daemon();
    // The example follows a public registry, which a test must not contact.
    let _daemon = project.start_daemon_with(&["--allow-registry", "registry.invalid"]);
    Guide::page("docs/images.md")
        .with("IMAGE", NEW_IMAGE)
        .run(&project);
    let revision = project.get("rc/site-1");
    assert_eq!(
        revision.text("/spec/template/spec/containers/0/image"),
        NEW_IMAGE
    );
}

/// An empty CRD stands in for OpenShift's Routes.
#[test]
fn export_a_project() {
    let project = Project::on(Site::installed);
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let routes = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "routes.route.openshift.io"},
        "spec": {
            "group": "route.openshift.io",
            "scope": "Namespaced",
            "names": {"kind": "Route", "plural": "routes"},
            "versions": [version],
        },
    });
    project.site.apply(&routes.to_string());
    wait_until("the Routes", || project.oc("get routes").outcome().0 == 0);
    project.apply(&web());
    let guide = Guide::sections("docs/openshift.md", &["1."]).with("PROJECT", &project.namespace);
    guide.run(&project);
    let exported = fs::read_to_string(guide.folder.path().join("export.yaml")).unwrap();
    assert_has(&exported, "kind: DeploymentConfig");
}

#[test]
fn find_out_what_went_wrong() {
    let project = Project::new();
    project.guard(&web().as_deployment(json!({})), json!({}));
    project.set_tag("exit-42");
    project.fail_once_diagnosed("code 42");
    project.await_guarded("Failed");
    let printed = Guide::page("docs/troubleshooting.md").run(&project);
    assert_has(&printed, "exited with code 42");
}

for_both_kinds!(operate);

fn operate(kind: Workload) {
    let project = Project::new().of(kind);
    project.set_policy(json!({}));
    project.deploy(&web().careful());
    project.apply(&web().careful().image("2"));
    let name = project.argument("web");
    project.completes("web-2");
    project.await_that(&project.run_of("web-2"), "to be recorded", |run| {
        run.list("/status/timeline")
            .iter()
            .any(|it| it["event"] == "Complete")
    });
    let timeline = || {
        project
            .rolloutd(&format!("history {name} --timeline"))
            .succeeds()
    };
    let before = timeline();

    let guide = Guide::page("docs/operating.md");
    assert_has(&guide.run(&project), "replicationcontrollers");
    let workload = project.web();
    project
        .kubectl(&format!(
            "delete {workload} rolloutpolicy/careful --cascade=foreground"
        ))
        .succeeds();
    wait_until("the runs to go", || project.list("rolloutruns").is_empty());
    let backup = guide.folder.path().join("backup.yaml");
    project.kubectl("create -f").arg(backup).succeeds();
    assert_has(
        &project.rolloutd(&format!("status {name}")).succeeds(),
        "web-2 is rolled out",
    );
    wait_until("the timeline to be whole again", || timeline() == before);
}

/// A block of YAML that begins at a policy's `spec`, or at a field of it, is a part of a policy.
#[test]
fn the_guides_policies_are_accepted() {
    let project = Project::without_daemon();
    let mut accepted = 0;
    for page in ["traffic", "gates", "teams"] {
        for block in Guide::page(&format!("docs/{page}.md")).blocks("yaml") {
            let yaml: Value = serde_saphyr::from_str(block).unwrap();
            if yaml.get("metadata").is_none() {
                let mut spec = json!({"steps": [{"setWeight": 25}, {"analysis": {}}], "gates": [errors_gate()]});
                json_patch::merge(&mut spec, yaml.get("spec").unwrap_or(&yaml));
                let policy = policy(spec);
                project.post("rolloutpolicies?dryRun=All&fieldValidation=Strict", policy);
                accepted += 1;
            }
        }
    }
    assert_eq!(accepted, 3);
}
