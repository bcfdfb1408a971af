//! Where kubectl fails on a config, and the remedies that `docs/configs.md` and `docs/hooks.md` give.

use crate::kit::*;

#[test]
fn the_commands_that_cannot_take_a_config_have_a_stand_in() {
    let project = Project::new();
    project.deploy(&config("web"));
    for words in [
        "rollout status dc/web",
        "set image dc/web main=localhost/app:2",
        "logs dc/web",
        "exec dc/web -- true",
    ] {
        assert_has(
            &project.kubectl(words).exits(1),
            r#"no kind "DeploymentConfig" is registered for version "apps.openshift.io/v1""#,
        );
    }
    let path = "/spec/template/spec/containers/0/image";
    let patch = json!([{"op": "replace", "path": path, "value": "localhost/app:2"}]);
    project
        .kubectl("patch dc/web --type json -p")
        .arg(patch.to_string())
        .succeeds();
    assert_has(&project.rolloutd("status web").succeeds(), "web-2");
    for words in ["logs -l deploymentconfig=web", "logs rc/web-2"] {
        assert_has(&project.kubectl(words).succeeds(), "localhost/app:2");
    }
}

#[test]
fn a_drain_stops_at_a_running_hook_unless_it_leaves_the_rollouts_pods_alone() {
    let project = Project::new();
    project.deploy(&config("web"));
    // Other tests share the node, so this is a dry run, and only of this test's pods.
    let labels = json!({"labels": {"test": project.namespace}});
    let drain = |selector: &str| {
        let selector = format!("test={}{selector}", project.namespace);
        project.kubectl(&format!(
            "drain simulated --dry-run=client --pod-selector {selector}"
        ))
    };
    let web = config("web")
        .spec(json!({"template": {"metadata": labels}}))
        .strategy(labels)
        .rolling(json!({"post": hook("Abort", &["hold"])}));
    project.apply(&web);
    project.await_running("web-2-hook-post");
    let application = project.pods_of("web-2").remove(0);

    let refusal = drain("").exits(1);
    assert_has(&refusal, "Pods that declare no controller");
    assert_has(&refusal, "web-2-hook-post");
    let evicted = drain(",!openshift.io/deployer-pod-for.name").succeeds();
    assert_has(&evicted, application.name());
    assert!(!evicted.contains("web-2-hook-post"), "{evicted}");

    project.finish("web-2-hook-post", 0);
    project.completes("web-2");
    project.await_that("pods/web-2-deploy", "to end", |pod| {
        pod["status"]["phase"] == "Succeeded"
    });
    assert_has(&drain("").succeeds(), "web-2-hook-post");
}
