//! Lifecycle hooks on the simulated node.

use crate::kit::*;

under_both_executors!(
    hooks_run_in_order_and_ignore_goes_on,
    the_first_failed_step_is_blamed_with_or_without_an_injected_container,
    an_indexed_hook_names_the_indexes_that_failed_and_a_retry_starts_over,
    a_cancel_removes_an_indexed_hooks_job,
    a_retry_hook_lets_the_rollout_go_on_once_after_its_real_success,
    a_hook_has_the_strategys_labels_and_the_applications_security_and_settings,
    a_hook_is_done_when_its_own_container_is,
    a_hook_whose_pod_is_lost_runs_again_only_under_retry,
);

/// The same, with the hooks in the policy of a Deployment.
mod deployment {
    use crate::kit::*;

    macro_rules! for_a_deployment {
        ($($test:ident),*) => {
            $(#[test] fn $test() { super::$test(Project::new().of(Workload::Deployment)) })*
        };
    }

    for_a_deployment!(
        hooks_run_in_order_and_ignore_goes_on,
        an_indexed_hook_names_the_indexes_that_failed_and_a_retry_starts_over,
        a_cancel_removes_an_indexed_hooks_job,
        a_retry_hook_lets_the_rollout_go_on_once_after_its_real_success,
        a_hook_whose_pod_is_lost_runs_again_only_under_retry
    );
}

fn exec(policy: &str, exec: Value) -> Value {
    json!({"failurePolicy": policy, "execNewPod": exec})
}

fn hooks_run_in_order_and_ignore_goes_on(project: Project) {
    project.deploy(&config("web").recreate(json!({})));
    let history = PodHistory::start(&project);
    let hooks = json!({
        "pre": hook("abort", &["true"]),
        "mid": hook("IGNORE", &["exit", "3"]),
        "post": hook("Abort", &["true"]),
    });
    project.apply(&config("web").image("2").recreate(hooks));
    project.completes("web-2");
    let beside =
        ["pre", "mid", "post"].map(|stage| history.most_beside(&format!("web-2-hook-{stage}")));
    assert_eq!(beside, [Some(1), Some(0), Some(1)]);
    assert_has(
        &project.await_event("web", "Failed"),
        r#"Ignoring a failure of the mid hook: "lifecycle" exited with code 3"#,
    );
    project.await_event("web-2", "RolloutComplete");
    assert_eq!(
        (
            project.events("web", "Started").len(),
            project.events("web", "Completed").len()
        ),
        (3, 2)
    );
    assert_has(
        &project.rolloutd("logs web").succeeds(),
        "simulating localhost/app:2 exit 3",
    );
    project
        .daemon()
        .await_metric(r#"rolloutd_hooks_total{result="failed",stage="mid"}"#, 1.);
}

fn the_first_failed_step_is_blamed_with_or_without_an_injected_container(project: Project) {
    let steps = json!([
        {"command": ["true"]},
        {"command": ["exit", "7"]},
        {"name": "a-named", "command": ["true"]},
        {"command": ["true"]},
    ]);
    for mesh in ["off", "on"] {
        let pre = exec("Abort", json!({ "steps": steps }));
        // The deployer is given the sidecar too.
        project.apply(
            &config(mesh)
                .rolling(json!({ "pre": pre }))
                .strategy(json!({"labels": {"mesh": mesh}})),
        );
        let blame = format!(
            "pre hook: \"step-unnamed-1\" exited with code 7 (image: localhost/app:1); \
             for logs run: kubectl -n {} logs {mesh}-1-hook-pre -c step-unnamed-1",
            project.namespace
        );
        assert_eq!(project.fails(&format!("{mesh}-1")), blame);
        project.await_message(mesh, &blame);
        assert_has(&project.await_event(mesh, "RolloutFailed"), &blame);
        assert_has(
            &project
                .kubectl(&format!("logs {mesh}-1-hook-pre -c step-unnamed-1"))
                .succeeds(),
            "exit 7",
        );
        project.oc(&format!("describe dc {mesh}")).succeeds();
    }
    assert_eq!(
        project.get("pods/on-1-hook-pre").names("/spec/containers"),
        ["mesh", "step-unnamed-3"]
    );
}

fn an_indexed_hook_names_the_indexes_that_failed_and_a_retry_starts_over(project: Project) {
    let pre = exec(
        "Abort",
        json!({
            "command": ["fail-indexes", "2,3,5"],
            "indexed": {"completions": 6, "parallelism": 3},
        }),
    );
    project.apply(&config("web").rolling(json!({ "pre": pre })));
    assert_has(
        &project.fails("web-1"),
        "pre hook: failed indexes: 2-3,5; completed: 0-1,4; \
         index 2: \"lifecycle\" exited with code 1",
    );
    project.await_message("web", "2-3,5");

    let first = project.get("jobs/web-1-hook-pre");
    project.rolloutd("retry web").succeeds();
    project.await_that("jobs/web-1-hook-pre", "to be new", |job| {
        job.uid() != first.uid()
    });
    assert_has(&project.fails("web-1"), "2-3,5");
}

fn a_cancel_removes_an_indexed_hooks_job(project: Project) {
    project.apply(&config("web").rolling(
        json!({"pre": exec("Abort", json!({"command": ["hold"], "indexed": {"completions": 3}}))}),
    ));
    let pod = wait_for("index 0", || {
        project
            .names("pods")
            .into_iter()
            .find(|name| name.starts_with("web-1-hook-pre-0"))
    });
    project.finish(&pod, 0);
    project.await_message(
        "web",
        "running the pre hook (completed indexes: 0; pending: 1-2)",
    );
    let hook_is_running = || {
        let pods = project.list("pods?labelSelector=job-name=web-1-hook-pre");
        pods.iter().any(|pod| pod["status"]["phase"] == "Running")
    };
    wait_until("the next index to run", hook_is_running);
    assert_eq!(project.names("jobs"), ["web-1-hook-pre"]);
    project.rolloutd("cancel web").succeeds();
    assert_eq!(project.fails("web-1"), "cancelled by the user");
    assert_eq!(project.names("jobs").len(), 0);
    assert!(
        project
            .list("pods")
            .iter()
            .all(|pod| pod["status"]["phase"] != "Running")
    );
}

fn a_retry_hook_lets_the_rollout_go_on_once_after_its_real_success(project: Project) {
    let history = PodHistory::start(&project);
    project.deploy(&config("web").rolling(json!({"pre": hook("Retry", &["fail-times", "2"])})));
    assert_eq!(
        project.get("pods/web-1-hook-pre")["status"]["containerStatuses"][0]["restartCount"],
        2
    );
    assert_eq!(history.most_beside("web-1-hook-pre"), Some(0));
    assert_eq!(history.runs_of("web-1-hook-pre"), 1);
    project.await_event("web", "RolloutComplete");
    assert_eq!(project.events("web", "Completed").len(), 1);
}

fn a_hook_has_the_strategys_labels_and_the_applications_security_and_settings(project: Project) {
    let own = json!({
        "name": "TOKEN",
        "valueFrom": {"secretKeyRef": {"name": "migration", "key": "token"}},
    });
    let container = json!({
        "envFrom": [{"configMapRef": {"name": "settings"}}],
        "securityContext": {"readOnlyRootFilesystem": true},
    });
    let web = config("web")
        .pod(json!({"securityContext": {"runAsUser": 1234}}))
        .container(container.clone());
    let pre = exec("Abort", json!({"command": ["true"], "env": [own]}));
    project.deploy(
        &web.rolling(json!({ "pre": pre }))
            .strategy(json!({"labels": {"may-reach": "database"}})),
    );

    let selector = "may-reach=database,openshift.io/deployer-pod.type=hook-pre,!app,!deployment";
    let [pod] = &project.list(&format!("pods?labelSelector={selector}"))[..] else {
        panic!("the selector does not find just the hook");
    };
    let lifecycle = &pod["spec"]["containers"][0];
    assert_eq!(pod["spec"]["securityContext"]["runAsUser"], 1234);
    assert_eq!(
        (&lifecycle["securityContext"], &lifecycle["envFrom"]),
        (&container["securityContext"], &container["envFrom"])
    );
    assert_eq!(lifecycle["env"][0], own);
}

fn a_hook_is_done_when_its_own_container_is(project: Project) {
    project.deploy(
        &config("web")
            .rolling(json!({"pre": hook("Abort", &["true"])}))
            .strategy(json!({"labels": {"mesh": "on"}})),
    );
    // Its sidecar would run on, and hold its quota, until the active deadline.
    let pod = project.await_that("pods/web-1-hook-pre", "to be ended", |pod| {
        pod["status"]["reason"] == "DeadlineExceeded"
    });
    assert_eq!(pod.names("/spec/containers"), ["mesh", "lifecycle"]);
    assert_has(
        &project
            .kubectl("logs web-1-hook-pre -c lifecycle")
            .succeeds(),
        "true",
    );
    project.await_state("web", "Healthy");
}

#[test]
fn a_replaced_deployer_follows_the_hook_that_is_running() {
    let project = Project::new();
    let history = PodHistory::start(&project);
    project.apply(&config("web").rolling(json!({"pre": hook("Abort", &["hold"])})));
    project.await_running("web-1-hook-pre");
    let first = project.await_running("web-1-deploy");
    project.evict("web-1-deploy");
    project.await_that("pods/web-1-deploy", "to be replaced", |pod| {
        pod.uid() != first.uid()
    });
    project.finish("web-1-hook-pre", 0);
    project.completes("web-1");
    assert_eq!(history.runs_of("web-1-hook-pre"), 1);
}

fn a_hook_whose_pod_is_lost_runs_again_only_under_retry(project: Project) {
    let history = PodHistory::start(&project);
    let mut lost = Value::Null;
    for (name, policy) in [("abort", "Abort"), ("retry", "Retry")] {
        project.apply(&config(name).rolling(json!({"pre": hook(policy, &["hold"])})));
        lost = project.await_running(&format!("{name}-1-hook-pre"));
        project.delete(&format!("pods/{name}-1-hook-pre"));
    }
    assert_has(&project.fails("abort-1"), "pre hook: its pod");
    project.await_that("pods/retry-1-hook-pre", "to be made again", |pod| {
        pod.uid() != lost.uid()
    });
    project.finish("retry-1-hook-pre", 0);
    project.completes("retry-1");
    assert_eq!(
        (
            history.runs_of("abort-1-hook-pre"),
            history.runs_of("retry-1-hook-pre")
        ),
        (1, 2)
    );
}
