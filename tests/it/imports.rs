//! Tags that are resolved in a real registry, which has a password.

use testbed::Registry;

use crate::kit::*;

pub const PASSWORD: &str = "correct-horse";

pub fn log_in(project: &Project, registry: &Registry, password: &str) {
    let auths = json!({"auths": {registry.host(): {"username": "builder", "password": password}}});
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"},
        "type": "kubernetes.io/dockerconfigjson",
        "stringData": {".dockerconfigjson": auths.to_string()},
    });
    project
        .api
        .apply(&project.path("secrets/login"), &secret)
        .unwrap();
}

/// Returns the message, once the condition and an event have it.
#[track_caller]
fn await_failure(project: &Project, reason: &str) -> String {
    let stream = project.await_that("is/app", reason, |stream| {
        stream.text("/status/tags/0/conditions/0/reason") == reason
    });
    let message = stream.text("/status/tags/0/conditions/0/message");
    assert!(!message.is_empty(), "{reason} has no message");
    wait_until("the event", || {
        project
            .events("app", "ImportFailed")
            .iter()
            .any(|event| event.text("/message").contains(message))
    });
    message.to_owned()
}

#[test]
fn a_scheduled_tag_rolls_out_by_digest_and_each_failure_is_named() {
    let (project, registry) = (
        Project::without_daemon(),
        Registry::start("builder", PASSWORD).unwrap(),
    );
    let host = registry.host();
    let daemon =
        project.start_daemon_with(&["--plain-http-registry", &host, "--import-interval", "1s"]);
    project.apply(&config("web").triggered());
    log_in(&project, &registry, "wrong-horse");
    let tagged = project
        .rolloutd(&format!(
            "tag {host}/shop/app:stable app --scheduled --wait"
        ))
        .exits(3);
    assert_has(&tagged, &await_failure(&project, "Unauthorized"));
    log_in(&project, &registry, PASSWORD);
    project.await_message("web", &await_failure(&project, "NotFound"));

    let mut image = String::new();
    for number in ["1", "2"] {
        image = format!(
            "{host}/shop/app@{}",
            registry.push("shop/app", "stable", number).unwrap()
        );
        assert_eq!(project.completes(&format!("web-{number}")).image(), image);
    }
    registry.stop();
    assert_has(&await_failure(&project, "RegistryUnavailable"), &host);
    assert_eq!(
        project
            .get("is/app")
            .text("/status/tags/0/items/0/dockerImageReference"),
        image
    );
    registry.start_again().unwrap();
    project.await_that("is/app", "to recover", |stream| {
        stream.list("/status/tags/0/conditions").is_empty()
    });
    assert_eq!(project.reconciled("web")["status"]["latestVersion"], 2);

    for text in [
        daemon.log(),
        project.kubectl("get events,is,dc -o json").succeeds(),
    ] {
        assert_has(&text, "ImportFailed");
        assert!(!text.contains("-horse"), "a password was revealed");
    }
}

#[test]
fn named_pull_secrets_need_no_right_to_list_and_a_missing_right_is_named() {
    let (project, registry) = (
        Project::without_daemon(),
        Registry::start("builder", PASSWORD).unwrap(),
    );
    let (host, kubeconfig) = (registry.host(), project.daemon_kubeconfig());
    project.delete("rolebindings/rolloutd-pull-secrets");
    project.withhold_secrets();
    let account = format!("{}:rolloutd", project.namespace);
    let may = |request: &str| {
        let words = format!("auth can-i {request} --as system:serviceaccount:{account}");
        project.kubectl(&words).outcome().0 == 0
    };
    wait_until("the rights to go", || {
        !may("list secrets") && !may("get secrets")
    });
    let flags = [
        "--namespace",
        &project.namespace,
        "--plain-http-registry",
        &host,
        "--pull-secret",
        "login",
    ];
    let _daemon = Daemon::start(&kubeconfig, &flags);
    registry.push("shop/app", "stable", "1").unwrap();
    log_in(&project, &registry, PASSWORD);
    let import = || project.rolloutd(&format!("tag {host}/shop/app:stable app --wait"));
    assert_has(&import().exits(3), "no right to read them");

    project
        .kubectl("create role login --verb get --resource secrets --resource-name login")
        .succeeds();
    project
        .kubectl("create rolebinding login --role login --serviceaccount")
        .arg(&account)
        .succeeds();
    wait_until("the right", || may("get secrets/login"));
    import().succeeds();
    project.delete("secrets/login");
    assert_has(&import().exits(3), "reads only those named login");
}

fn with_integrated_registry(more_flags: &[&str]) -> (Project, Registry, Daemon) {
    let project = Project::without_daemon();
    let registry = Registry::start("builder", PASSWORD).unwrap();
    log_in(&project, &registry, PASSWORD);
    let host = registry.host();
    let flags = [
        "--plain-http-registry",
        &host,
        "--integrated-registry",
        &host,
    ];
    let daemon = project.start_daemon_with(&[&flags, more_flags].concat());
    (project, registry, daemon)
}

#[test]
fn the_integrated_registry_serves_a_trigger_that_has_no_stream() {
    let (project, registry, _daemon) = with_integrated_registry(&[]);
    let (host, repository) = (registry.host(), format!("{}/app", project.namespace));
    let first = registry.push(&repository, "latest", "1").unwrap();
    project.apply(&config("web").triggered());
    project.rolloutd("status web").succeeds();
    assert_eq!(
        project.get("rc/web-1").image(),
        format!("{host}/{repository}@{first}")
    );

    // The next poll is a minute away, and a manual rollout does not wait for it.
    let second = registry.push(&repository, "latest", "2").unwrap();
    project.rolloutd("latest web").succeeds();
    assert_eq!(
        project.completes("web-2").image(),
        format!("{host}/{repository}@{second}")
    );
}

#[test]
fn a_registry_that_the_operator_has_not_allowed_is_not_contacted() {
    let project = Project::new();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let output = project
        .rolloutd(&format!(
            "tag {}/app:1 app --wait",
            listener.local_addr().unwrap()
        ))
        .exits(3);
    assert_has(&output, "--allow-registry");
    assert_eq!(
        listener.accept().unwrap_err().kind(),
        std::io::ErrorKind::WouldBlock
    );
}

#[test]
fn a_pushed_tag_stays_current_in_its_stream_after_its_trigger_has_gone() {
    let (project, registry, _daemon) = with_integrated_registry(&["--import-interval", "1s"]);
    let repository = format!("{}/app", project.namespace);
    let stream = json!({"apiVersion": "image.openshift.io/v1", "kind": "ImageStream", "metadata": {"name": "app"}});
    project.post("is", stream);
    let first = registry.push(&repository, "latest", "1").unwrap();
    project.deploy(&config("web").triggered());
    assert_eq!(
        project.get("is/app").text("/status/tags/0/items/0/image"),
        first
    );

    project.delete("dc/web");
    let second = registry.push(&repository, "latest", "2").unwrap();
    project.await_that("is/app", "to have the second push", |stream| {
        stream.text("/status/tags/0/items/0/image") == second
    });
}
