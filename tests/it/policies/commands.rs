//! The commands, during and after a rollout in steps.

use super::*;

for_both_kinds!(
    every_command_tells_of_a_pause_and_the_printed_command_passes_only_that_one,
    a_promotion_that_meets_a_conflict_does_not_pass_the_next_pause,
    hook_steps_run_as_pods_and_jobs_and_a_retry_takes_the_mended_policy,
    a_missing_policy_is_named_and_status_straight_after_its_apply_follows_the_rollout,
);

fn every_command_tells_of_a_pause_and_the_printed_command_passes_only_that_one(workload: Workload) {
    let project = Project::new().of(workload);
    hold_second_revision(&project, json!({"steps": two_pauses()}));
    assert_eq!(sizes(&project), [3, 1]);
    let waiting = "web-2 waits for approval at step 2 of 4, with weight 25%";
    let status = project.rolloutd("status web").exits(5);
    for line in [
        waiting,
        "step 1 of 4, set weight 25%: done",
        "step 2 of 4, pause for approval: waiting for approval",
        "step 4 of 4, pause for approval: not begun",
    ] {
        assert_has(&status, line);
    }
    assert_has(&project.rolloutd("list").succeeds(), waiting);
    assert_has(
        &project.rolloutd("history web").succeeds(),
        "Running at step 2 of 4",
    );
    assert_has(
        &project.await_event("web", "AwaitingApproval"),
        &format!("promote {}", project.argument("web")),
    );
    let (_, json, _) = project.rolloutd("status web -o json").outcome();
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(
        (json.text("/state"), json.text("/rollout/policy/awaits")),
        ("Paused", "approval")
    );
    assert_eq!(json["rollout"]["policy"]["weight"], 25);

    assert_has(
        &project.follow_advice(&status, "To go on"),
        "Promoting web-2 past step 2 of 4",
    );
    assert_has(
        &project.rolloutd("status web").exits(5),
        "at step 4 of 4, with weight 100%",
    );
    assert_has(
        &project.follow_advice(&status, "To go on"),
        "already promoted past step 2",
    );
    assert_eq!(project.reconciled("web")["status"]["state"], "Paused");

    project.rolloutd("promote web").succeeds();
    project.rolloutd("status web").succeeds();
    assert_eq!(sizes(&project), [0, 4]);
    assert_has(
        &project.rolloutd("logs web").succeeds(),
        "is at step 3 of 4: set weight 100%",
    );
    assert_has(
        &project.rolloutd("history web --revision 2").succeeds(),
        "4. pause for approval: done",
    );
}

fn a_promotion_that_meets_a_conflict_does_not_pass_the_next_pause(workload: Workload) {
    let project = Project::new().of(workload);
    hold_second_revision(&project, json!({"steps": two_pauses()}));
    let (arrived, has_arrived) = std::sync::mpsc::channel();
    let gate = std::sync::Arc::new(std::sync::RwLock::new(()));
    let closed = gate.write().unwrap();
    let judge = {
        let gate = gate.clone();
        move |call: &Call| {
            if call.method == "PATCH" {
                arrived.send(()).unwrap();
                drop(gate.read());
            }
            Treatment::Forward
        }
    };
    let proxy = testbed::Proxy::start(&project.site.cluster.admin_kubeconfig(), judge).unwrap();
    let mut late = project.rolloutd("promote web");
    late.env("KUBECONFIG", proxy.kubeconfig());
    let late = std::thread::spawn(move || late.succeeds());
    has_arrived.recv().unwrap();
    project.rolloutd("promote web").succeeds();
    project.await_approval(2, 4);
    drop(closed);
    assert_has(&late.join().unwrap(), "already promoted past step 2");
    assert_eq!(project.reconciled("web")["status"]["policy"]["step"], 4);
}

fn hook_steps_run_as_pods_and_jobs_and_a_retry_takes_the_mended_policy(workload: Workload) {
    let project = Project::new().of(workload);
    let mut indexed = hook("Abort", &["true"]);
    indexed["execNewPod"]["indexed"] = json!({"completions": 2});
    let steps = |last: &[&str]| json!({"steps": [{"setWeight": 50}, {"hook": indexed}, {"hook": hook("Abort", last)}]});
    project.set_policy(steps(&["exit", "9"]));
    project.deploy(&web());
    project.apply(&web().image("2"));
    let status = project.rolloutd("status web").exits(3);
    assert_has(&status, "step-3 hook: \"lifecycle\" exited with code 9");
    assert_has(&status, "step 3 of 4, run a hook: stopped");
    assert_eq!(
        project.get("jobs/web-2-hook-step-2")["status"]["succeeded"],
        2
    );
    project.await_size("web-1", 4);

    project.set_policy(steps(&["true"]));
    project.follow_advice(&status, "to try it again");
    project.rolloutd("status web").succeeds();
}

#[test]
fn oc_cancels_a_canary_and_its_undo_skips_the_steps() {
    let project = Project::on(Site::installed);
    let address = project.site.route_oc_api_to_loopback();
    let kubeconfig = project
        .site
        .cluster
        .kubeconfig_for("rolloutd-system", "rolloutd");
    let _daemon = Daemon::start(&kubeconfig.unwrap(), &["--oc-api", &address]);
    project.site.await_oc_api();
    hold_second_revision(&project, json!({"steps": two_pauses()}));
    project.oc("rollout cancel dc/web").succeeds();
    project.await_rest("web-1");

    project.oc("rollout retry dc/web").succeeds();
    project.await_approval(2, 2);
    project.rolloutd("promote web --full").succeeds();
    project.oc("rollout status dc/web").succeeds();
    project.oc("rollout undo dc/web").succeeds();
    project.rolloutd("status web").succeeds();
    assert_eq!(project.get("rc/web-3").image(), "localhost/app:1");
}

fn a_missing_policy_is_named_and_status_straight_after_its_apply_follows_the_rollout(
    workload: Workload,
) {
    let project = Project::new().of(workload);
    project.apply(&web());
    assert_has(
        &project.rolloutd("status web").exits(5),
        "the RolloutPolicy \"careful\" does not exist",
    );
    assert_has(&project.rolloutd("promote web").exits(1), "no revision yet");
    project.set_policy(json!({"steps": two_pauses()}));
    project.rolloutd("status web").succeeds();
}
