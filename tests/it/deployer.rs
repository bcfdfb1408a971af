//! The deployer pod: where it runs, what it may do, and what happens when it is lost.

use crate::kit::*;

#[test]
fn deployers_and_hooks_tolerate_what_the_application_does() {
    let project = Project::new();
    let placement = json!({
        "nodeSelector": {"simulated/pool": "tainted"},
        "tolerations": [{"key": "dedicated", "operator": "Exists"}],
    });
    project.deploy(
        &config("web")
            .pod(placement)
            .rolling(json!({"pre": hook("Abort", &["true"])})),
    );
    for pod in ["pods/web-1-deploy", "pods/web-1-hook-pre"] {
        assert_eq!(
            project.get(pod)["spec"]["nodeSelector"]["simulated/pool"],
            "tainted",
            "{pod}"
        );
    }

    project
        .deploy(&config("windows").pod(json!({"nodeSelector": {"kubernetes.io/os": "windows"}})));
    assert_eq!(
        project.get("pods/windows-1-deploy")["spec"]["nodeSelector"],
        json!({"kubernetes.io/os": "linux"})
    );
}

#[test]
fn the_deployer_passes_restricted_pod_security_and_a_quota_on_resources() {
    let project = Project::new();
    let labels =
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    project
        .api
        .patch(
            &format!("/api/v1/namespaces/{}", project.namespace),
            &labels,
        )
        .unwrap();
    project
        .kubectl("create quota sized --hard")
        .arg("limits.cpu=1,limits.memory=1Gi,requests.cpu=1,requests.memory=1Gi")
        .succeeds();
    project.await_that("resourcequotas/sized", "to bite", |quota| {
        quota["status"]["hard"].is_object()
    });
    project.deploy(&config("web").replicas(0));

    // The application's own pods show that the policy is in force.
    project.apply(&config("lax"));
    project.await_message("lax", "violates PodSecurity");
}

#[test]
fn an_account_that_exists_is_used_as_it_is_and_gets_no_secrets() {
    let project = Project::new();
    let account = project.post(
        "serviceaccounts",
        json!({"metadata": {"name": "deployer"}, "automountServiceAccountToken": false}),
    );
    project.deploy(&config("web"));
    assert_eq!(project.get("serviceaccounts/deployer"), account);

    // The daemon reads the Secrets that a policy names, by roles of their own.
    project.withhold_secrets();
    let daemon = format!("--as system:serviceaccount:{}:rolloutd", project.namespace);
    wait_until("the right to go", || {
        project
            .kubectl(&format!("auth can-i get secrets {daemon}"))
            .outcome()
            .0
            == 1
    });
    for account in ["deployer", "rolloutd"] {
        let user = format!("--as system:serviceaccount:{}:{account}", project.namespace);
        project
            .kubectl(&format!("auth can-i patch rc {user}"))
            .succeeds();
        for right in [
            "get secrets",
            "create pods --subresource exec",
            "update rolebindings",
            "bind clusterroles/admin",
            "list rc -n default",
            "update is --subresource status",
        ] {
            let (code, answer, warnings) = project
                .kubectl(&format!("auth can-i {right} {user}"))
                .outcome();
            assert_eq!((code, answer.as_str()), (1, "no\n"), "{right}: {warnings}");
            // kubectl also answers no for a misspelt resource.
            assert!(
                !warnings.contains("doesn't have a resource type"),
                "{warnings}"
            );
        }
    }
}

#[test]
fn a_lost_deployer_is_replaced_three_times() {
    let project = Project::new();
    project.apply(&config("web").holding("ready"));
    let mut lost = vec![];
    for round in 0..4 {
        let pod = project.await_that("pods/web-1-deploy", "to be new", |pod| {
            pod["status"]["phase"] == "Running" && !lost.iter().any(|uid| uid == pod.uid())
        });
        project.await_that("rc/web-1", "to know its deployer", |rc| {
            let replacement = &rc.record("rolloutd.dev/attempt")["replacement"];
            let is_known =
                round == 0 || (replacement["number"] == round && replacement["created"] == true);
            rc.phase() == "Running" && is_known
        });
        lost.push(pod.uid().to_owned());
        match round {
            0 => project.evict("web-1-deploy"),
            1 => project.annotate("pods/web-1-deploy", "simulated/evict", ""),
            _ => project.delete("pods/web-1-deploy"),
        }
    }
    assert_eq!(project.fails("web-1"), "deployer pod no longer exists");
    project.await_event("web", "DeployerReplaced");
}

#[test]
fn a_custom_deployer_is_never_run_twice() {
    let project = Project::new();
    project.apply(&config("web").strategy(
        json!({"type": "Custom", "customParams": {"image": "mine", "command": ["hold"]}}),
    ));
    project.await_phase("web-1", "Running");
    project.evict("web-1-deploy");
    assert_eq!(project.fails("web-1"), "deployer pod no longer exists");
}

#[test]
fn an_unrelated_pod_of_the_deployers_name_is_left_alone() {
    let project = Project::new();
    let pod = project.post(
        "pods",
        json!({
            "metadata": {"name": "web-1-deploy"},
            "spec": {"containers": [{"name": "a", "image": "a"}]},
        }),
    );
    project.apply(&config("web"));
    assert_eq!(
        project.fails("web-1"),
        "unrelated pod with the same name as this deployment is already running"
    );
    assert_eq!(project.get("pods/web-1-deploy").uid(), pod.uid());
}

#[test]
fn a_namespace_that_cannot_pull_rolloutds_image_still_rolls_out() {
    let project = Project::without_daemon();
    let _daemon = project.start_daemon_with(&["--deployer-image", "localhost/rolloutd:no-pull"]);
    let web = config("web").rolling(json!({"pre": hook("Abort", &["true"])}));
    project.deploy(&web);
    assert_has(
        &project.await_event("web", "DeployerReplaced"),
        "localhost/rolloutd:no-pull",
    );
    project.apply(&web.image("2"));
    project.completes("web-2");
    project.await_size("web-1", 0);
    assert!(project.find("pods/web-2-hook-pre").is_some());
    assert!(project.find("pods/web-2-deploy").is_none());
    assert_has(
        &project.rolloutd("logs web").succeeds(),
        "Scaling web-2 to 1",
    );
}
