//! A rollout that is held up says why, while it still runs.

use crate::kit::*;

under_both_executors!(
    each_fault_of_the_new_pods_is_named,
    the_final_reason_keeps_the_cause,
);

#[track_caller]
fn assert_named(project: &Project, name: &str, cause: &str, command: &str) {
    let condition = project.await_message(name, cause);
    assert_has(
        condition.text("/message"),
        &format!("run: kubectl -n {} {command}", project.namespace),
    );
    assert_eq!(project.get(&format!("rc/{name}-1")).phase(), "Running");
    assert_has(&project.await_event(name, "RolloutStalled"), cause);
    // A further pass gives the daemon the chance to repeat itself.
    project.reconciled(name);
    assert_eq!(project.events(name, "RolloutStalled").len(), 1);
}

fn each_fault_of_the_new_pods_is_named(project: Project) {
    let probe = json!({"readinessProbe": {"tcpSocket": {"port": 80}, "periodSeconds": 1}});
    let faults = [
        (
            "exit-42",
            r#""main" exited with code 42 (image: localhost/app:exit-42)"#,
            "logs exit-42-1-",
        ),
        (
            "oom",
            r#""main" ran out of memory (OOMKilled)"#,
            "logs oom-1-",
        ),
        (
            "no-pull",
            r#""main" cannot pull its image localhost/app:no-pull"#,
            "describe pod no-pull-1-",
        ),
        (
            "no-secret",
            r#""main" cannot start: secret "database" not found"#,
            "describe pod no-secret-1-",
        ),
        (
            "never-ready",
            r#""main" is running but has not passed its readiness probe"#,
            "describe pod never-ready-1-",
        ),
    ];
    for (tag, ..) in faults {
        project.apply(&config(tag).replicas(2).image(tag).container(probe.clone()));
    }
    for (tag, cause, command) in faults {
        assert_named(&project, tag, cause, command);
    }
}

#[test]
fn pods_that_find_no_node_are_named() {
    let project = Project::new();
    project.apply(&config("web").deployer_holding("start"));
    // The deployer takes the node selector too, so it is changed on the revision alone.
    project.await_phase("web-1", "Pending");
    project.patch(
        "rc/web-1",
        json!({"spec": {"template": {"spec": {"nodeSelector": {"simulated/pool": "none"}}}}}),
    );
    project.release("web-1-deploy");
    assert_named(
        &project,
        "web",
        "new pods: cannot be scheduled: 0/1 nodes are available",
        "describe pod web-1-",
    );
}

#[test]
fn a_quota_that_refuses_the_new_pods_is_named_until_it_is_lifted() {
    let project = Project::new();
    project.limit_pods(1);
    project.apply(&config("web"));
    assert_named(&project, "web", "exceeded quota: pods", "describe quota");
    let trouble = |rc: Value| rc.record("rolloutd.dev/attempt")["trouble"].take();
    assert!(trouble(project.get("rc/web-1")).is_object());
    project.limit_pods(2);
    assert_eq!(trouble(project.completes("web-1")), Value::Null);
}

fn the_final_reason_keeps_the_cause(project: Project) {
    project.apply(
        &config("web")
            .image("exit-42")
            .rolling(json!({"timeoutSeconds": 5})),
    );
    assert_has(&project.fails("web-1"), r#""main" exited with code 42"#);
    assert_eq!(
        project.await_message("web", "code 42")["reason"],
        "ProgressDeadlineExceeded"
    );
}
