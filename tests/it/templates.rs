//! Without the API for `oc`, the API server's verdict on a template comes after the apply.

use crate::kit::*;

#[test]
fn an_unknown_field_and_pod_security_are_warned_of_in_an_event_and_in_status() {
    let project = Project::new();
    project.warn_of_pod_security();
    project.apply(&config("web").container(json!({"readynessProbe": {}})));
    let status = project.rolloutd("status web").succeeds();
    let event = project.await_event("web", "TemplateWarning");
    for told in [&status, &event] {
        assert_has(
            told,
            r#"unknown field "spec.template.spec.containers[0].readynessProbe""#,
        );
        assert_has(told, r#"would violate PodSecurity "restricted:latest""#);
    }
}

#[test]
fn a_template_that_can_never_run_is_blocked_with_the_api_servers_words() {
    let project = Project::new();
    project.apply(&config("web").container(json!({"imagePullPolicy": "Sometimes"})));
    let cause = r#"imagePullPolicy: Unsupported value: "Sometimes""#;
    assert_has(&project.rolloutd("status web").exits(5), cause);
    assert_has(
        &project.await_event("web", "DeploymentCreationFailed"),
        cause,
    );
}

#[test]
fn a_label_that_changes_rolls_out_unless_the_user_has_put_it_in_the_selector() {
    let project = Project::new();
    let chart = |version| {
        config("web").spec(json!({"template": {"metadata": {"labels": {"chart": version}}}}))
    };
    project.deploy(&chart("1"));
    project.apply(&chart("2"));
    assert_has(
        &project.rolloutd("status web").succeeds(),
        "web-2 is rolled out",
    );
    let selector = project
        .get("dc/web/scale")
        .text("/status/selector")
        .to_owned();
    let pods = project.names(&format!("pods?labelSelector={selector}"));
    assert!(pods.iter().any(|pod| pod.starts_with("web-2-")), "{pods:?}");
    project.rolloutd("undo web").succeeds();
    project.rolloutd("status web").succeeds();

    project.apply(&chart("4").spec(json!({"selector": {"chart": "3"}})));
    assert_has(&project.rolloutd("status web").exits(5), "lack chart=3");
}

#[test]
fn latest_is_refused_until_the_tag_has_an_image() {
    let project = Project::new();
    project.apply(
        &config("web")
            .container(json!({"image": " "}))
            .trigger("app:live", "main", false),
    );
    assert_has(
        &project.rolloutd("latest web").exits(1),
        "awaits the tag app:live",
    );
    project
        .rolloutd("tag --reference localhost/app:1 app:live")
        .succeeds();
    assert_eq!(project.reconciled("web")["status"]["latestVersion"], 0);
    project.rolloutd("latest web").succeeds();
    project.completes("web-1");
}
