//! Tools that wait for a Deployment see a release's true outcome.

use std::process::Stdio;

use super::{begin_canary, canary, web};
use crate::kit::*;

#[test]
fn kubectl_waits_through_hooks_and_a_long_pause_and_succeeds_only_after_the_post_hook() {
    let project = Project::new();
    let mut policy = canary();
    policy["hooks"] = json!({"pre": hook("Abort", &["hold"]), "post": hook("Abort", &["hold"])});
    project.guard(&web(json!({"progressDeadlineSeconds": 8})), policy);
    project.set_tag("2");
    let spec = project.get(WEB)["spec"].clone();
    let mut status = project.kubectl("rollout status deployment/web --timeout 2m");
    let mut status = status.stdout(Stdio::null()).spawn().unwrap();

    project.await_running("web-2-hook-pre");
    assert_eq!(project.tags(), "1=4");
    project.finish("web-2-hook-pre", 0);
    assert_has(
        &project.await_guarded("Paused"),
        "web-2 waits for approval at step 2 of 3",
    );
    let paused_at = std::time::Instant::now();
    let runs = project
        .kubectl("get rolloutrun web-2 --no-headers")
        .succeeds();
    assert_eq!(
        Vec::from_iter(runs.split_whitespace().take(4)),
        ["web-2", "Running", "2/3", "25"]
    );
    wait_until("the progress deadline to pass", || {
        paused_at.elapsed().as_secs() > 9
    });
    let advice = project.await_event("web", "AwaitingApproval");
    project.follow_advice(&advice, "to go on");

    project.await_running("web-2-hook-post");
    project.await_that(WEB, "to count every new pod", |it| {
        it["status"]["updatedReplicas"] == 4 && it["status"]["replicas"] == 4
    });
    assert_eq!(status.try_wait().unwrap(), None);
    project.finish("web-2-hook-post", 0);
    assert!(status.wait().unwrap().success());
    assert_eq!(
        project.get("rolloutruns/web-2")["status"]["phase"],
        "Complete"
    );
    assert_eq!(project.get(WEB)["spec"], spec);
    project.await_event("web", "RolloutComplete");
    assert_has(
        &project.kubectl("describe deployment web").succeeds(),
        "Rollout of \"web-2\" completed",
    );
}

#[test]
fn an_empty_policy_rolls_a_bad_release_back_and_says_why_and_an_undo_is_healthy() {
    for strategy in ["RollingUpdate", "Recreate"] {
        let project = Project::new();
        project.guard(&web(json!({"strategy": {"type": strategy}})), json!({}));
        project.set_tag("exit-3");
        project.fail_once_diagnosed("code 3");
        assert_has(
            &project
                .kubectl("rollout status deployment/web --timeout 90s")
                .exits(1),
            "exceeded its progress deadline",
        );
        project.await_tags("1=4");
        assert_has(
            project.get(WEB).condition("Progressing").text("/message"),
            "code 3",
        );
        assert_eq!(project.get(WEB).image(), "localhost/app:exit-3");
        let history = project.kubectl("rollout history deployment/web").succeeds();
        assert_eq!(
            Vec::from_iter(
                history
                    .lines()
                    .skip(2)
                    .filter_map(|it| it.split(' ').next())
            )
            .concat(),
            "12"
        );

        let pods = project.pod_uids();
        project.kubectl("rollout undo deployment/web").succeeds();
        project
            .kubectl("rollout status deployment/web --timeout 60s")
            .succeeds();
        project.await_guarded("Healthy");
        assert_eq!(
            project.get(WEB).annotation("rolloutd.dev/policy"),
            Some("careful")
        );
        assert_eq!(project.pod_uids(), pods, "{strategy}");
    }
}

#[test]
fn a_failed_post_hook_fails_kubectl_and_brings_the_old_pods_back() {
    let project = Project::new();
    project.guard(
        &web(json!({})),
        json!({"hooks": {"post": hook("Abort", &["exit", "7"])}}),
    );
    project.set_tag("2");
    project
        .kubectl("rollout status deployment/web --timeout 90s")
        .exits(1);
    assert_has(&project.await_guarded("Failed"), "post hook");
    project.await_tags("1=4");
}

#[test]
fn kubectl_scales_pauses_resumes_and_restarts_in_mid_canary_and_after_a_cancel() {
    let project = Project::new();
    begin_canary(&project);
    project
        .kubectl("scale deployment web --replicas 8")
        .succeeds();
    project.await_tags("1=6 2=2");
    project.kubectl("rollout pause deployment/web").succeeds();
    project.await_that(WEB, "to be paused", |it| {
        it.condition("Progressing")["reason"] == "DeploymentPaused"
    });
    project.kubectl("rollout resume deployment/web").succeeds();
    project.rolloutd("cancel web").succeeds();
    project.await_tags("1=8");

    let pods = project.pod_uids();
    project.kubectl("rollout restart deployment/web").succeeds();
    project.await_tags("1=2 1=6");
    project.await_guarded("Paused");
    project.rolloutd("promote web").succeeds();
    project.await_tags("1=8");
    assert_has(
        &project.await_guarded("Cancelled"),
        "web-2 was cancelled, so web-3 serves",
    );
    assert!(project.pod_uids().is_disjoint(&pods));
}

#[test]
fn a_new_deployment_that_is_applied_with_its_policy_rolls_out_with_its_hook() {
    let project = Project::new();
    project
        .api
        .apply(
            &project.path(WEB),
            &config("web").careful().as_deployment(json!({})),
        )
        .unwrap();
    project.set_policy(json!({"hooks": {"pre": hook("Abort", &["true"])}}));
    project
        .kubectl("rollout status deployment/web --timeout 60s")
        .succeeds();
    assert_eq!(
        project.get("pods/web-1-hook-pre")["status"]["phase"],
        "Succeeded"
    );
    assert_eq!(project.list("replicasets").len(), 1);
}
