mod first_release;
mod going_back;
mod guarding;
mod like_kubernetes;
mod tracking;

use serde_json::{Value, json};

use crate::api::DeploymentCondition::*;
use crate::api::{Phase, Template, keys};
use crate::core::report::{self, Outlook};
use crate::core::request::{self, Hooks};
use crate::observed::{Kind, Object};
use crate::plan::EventReason;
use crate::testing::fixtures::{DEPLOYMENT, World, assert_says, controls, hook, kubelet, routed};

const FAILED: &str = "ProgressDeadlineExceeded";

fn canary() -> Value {
    json!({"steps": [{"setWeight": 25}, {"pause": {}}]})
}

fn recreate() -> Value {
    json!({"strategy": {"rollingUpdate": null}})
}

/// `web-2` waits for approval with one pod of four.
fn in_canary() -> World {
    let mut world = World::guarded(canary(), json!({}));
    world.set_image("shop:2").wait(5);
    assert_eq!(world.running_images(), "shop:1=3 shop:2=1");
    world
}

/// `web-2` has been cancelled, and the spec still has its template.
fn cancelled() -> World {
    let mut world = in_canary();
    world.command(request::cancel).wait(1);
    assert_eq!(world.running_images(), "shop:1=4");
    world
}

fn outlook(world: &World) -> Outlook {
    let seen = world.joined();
    report::of(&*controls(&seen), None, world.now)
        .unwrap()
        .standing
}

fn is_observed(world: &World) -> bool {
    world.json(DEPLOYMENT)["metadata"]["generation"]
        == world.deployment_status().observed_generation
}

fn fence_of(world: &World, run: &str) -> Value {
    world.json(&world.holder(run))["metadata"]["labels"][keys::SIZE].clone()
}

fn message(world: &World) -> String {
    world
        .deployment_status()
        .condition(Guarded)
        .unwrap()
        .message
        .clone()
}

fn undo(world: &mut World) -> &mut World {
    let seen = world.joined();
    let target = request::undo_target(&*controls(&seen), None)
        .unwrap()
        .clone();
    let (template, _) = Template::of_deployment(
        world.json(&target.id.name)["status"]["release"]["template"].clone(),
    );
    world.command(|it| it.undo(&target, &template, Hooks::Run))
}

#[test]
fn a_release_waits_for_an_edit_of_its_policy_and_then_takes_that_policys_hooks() {
    let mut world = World::guarded(json!({}), json!({}));
    world.set_image("shop:2").wait(2);
    assert_eq!(
        (world.sizes(), outlook(&world)),
        (vec![4], Outlook::Waiting)
    );
    world
        .set_policy(json!({"hooks": {"pre": hook("Abort")}}))
        .wait(1);
    assert_eq!(world.sizes(), [4, 0]);
    world.patch("web-2-hook-pre", kubelet::succeeded()).wait(0);
    assert_eq!(world.sizes(), [0, 4]);
    assert_eq!(
        (fence_of(&world, "web-1"), fence_of(&world, "web-2")),
        (json!("0"), json!("follow"))
    );
}

#[test]
fn tools_are_kept_waiting_while_the_counts_could_pass_for_success_and_only_then() {
    let mut policy = canary();
    policy["hooks"] = json!({"post": hook("Abort")});
    let mut world = World::guarded(policy, json!({}));
    world.set_image("shop:2").wait(5);
    assert!(is_observed(&world));
    world.promote().wait(0);
    assert_eq!(world.running_images(), "shop:2=4");
    assert!(!is_observed(&world));

    // Helm 3 would take the failed release's ready pods for a success.
    world
        .patch("web-2-hook-post", kubelet::failed("lifecycle", 1, ""))
        .wait_with(0, |_| {});
    assert_eq!(
        (world.reason(Progressing), is_observed(&world)),
        (FAILED.into(), false)
    );
    world.wait(0);
    assert_eq!(world.running_images(), "shop:1=4");
    assert_eq!(
        (world.reason(Progressing), is_observed(&world)),
        (FAILED.into(), true)
    );
    assert_says(&message(&world), "web-2 failed, so web-1 serves: post hook");
}

#[test]
fn a_second_edit_replaces_a_canary() {
    let mut world = in_canary();
    world.set_image("shop:3").wait(5);
    assert!(world.revision("web-2").is_superseded());
    assert_eq!(world.running_images(), "shop:1=3 shop:3=1");
}

#[test]
fn a_missing_policy_holds_the_release_back_while_the_old_pods_scale() {
    let mut world = World::guarded(json!({}), json!({}));
    world.remove("policy/careful").set_image("shop:2").wait(10);
    assert_eq!(
        (outlook(&world), world.reason(Progressing)),
        (Outlook::HeldBack, "ReplicaSetUpdated".into())
    );
    world.edit_spec(json!({"replicas": 6})).wait(40);
    assert_eq!(
        (world.running_images(), world.reason(Progressing)),
        ("shop:1=6".into(), FAILED.into())
    );
    assert_eq!(world.events(EventReason::PolicyNotReady).len(), 1);
    assert_eq!(
        world.set_policy(json!({})).wait(0).running_images(),
        "shop:2=6"
    );
}

#[test]
fn a_policy_that_does_not_fit_names_the_cause() {
    for (policy, spec, why) in [
        (
            json!({"hooks": {"mid": hook("Abort")}}),
            json!({}),
            "the mid hook needs the strategy Recreate",
        ),
        (
            canary(),
            recreate(),
            "steps and traffic need the strategy RollingUpdate",
        ),
        (
            routed(json!([])),
            json!({"selector": {"matchExpressions": [{"key": "app", "operator": "Exists"}]}}),
            "a selector without matchExpressions",
        ),
    ] {
        let mut world = World::guarded(policy, spec);
        assert_eq!(
            world.set_image("shop:2").wait(10).running_images(),
            "shop:1=4"
        );
        assert_says(&message(&world), why);
    }
}

#[test]
fn recreate_runs_its_mid_hook_beside_no_pod() {
    let mut world = World::guarded(json!({"hooks": {"mid": hook("Abort")}}), recreate());
    world.set_image("shop:2").wait(5);
    assert_eq!(world.names(Kind::Pod), ["web-2-hook-mid"]);
    world.patch("web-2-hook-mid", kubelet::succeeded()).wait(0);
    assert_eq!(world.running_images(), "shop:2=4");
}

#[test]
fn a_paused_deployment_has_the_reason_that_kubernetes_looks_for() {
    let mut world = World::guarded(json!({}), json!({"paused": true}));
    world.set_image("shop:2").wait(60);
    assert_eq!(
        (world.running_images(), world.reason(Progressing)),
        ("shop:1=4".into(), "DeploymentPaused".into())
    );
    assert_eq!(
        world.command(request::resume).wait(5).running_images(),
        "shop:2=4"
    );
}

#[test]
fn a_newer_api_servers_form_of_the_template_starts_no_release() {
    let mut world = World::guarded(json!({}), json!({}));
    let served = json!({"template": {"metadata": {"creationTimestamp": null}, "spec": {"newDefault": true}}});
    world.lag("replicaset/web-first").edit_spec(served.clone());
    world
        .patch("replicaset/web-first", json!({"spec": served}))
        .wait(10);
    assert_eq!(
        (world.sizes(), world.names(Kind::ReplicaSet).len()),
        (vec![4], 1)
    );
}

#[test]
fn a_stale_run_never_puts_an_earlier_size_back() {
    let mut world = in_canary();
    let earlier = world.json("web-2")["status"]["size"].clone();
    world.command(request::cancel).wait(1);
    // The cache is given the run as it was, and then misses its last change.
    world
        .patch("web-2", json!({"status": {"size": earlier}}))
        .lag("web-2");
    let ticket =
        world.json(&world.holder("web-2"))["metadata"]["labels"][keys::SIZE_TICKET].clone();
    world.patch(
        "web-2",
        json!({"status": {"size": {"replicas": 0, "ticket": ticket}}}),
    );
    world.clear_record().reconcile();
    let mut resizes = world.resizes();
    resizes.retain(|it| !it.contains("web-first"));
    assert_eq!(resizes, [""; 0]);
}

#[test]
fn a_deleted_set_is_put_back_if_it_serves() {
    let mut world = cancelled();
    for pod in world.names(Kind::Pod) {
        world.remove(&pod);
    }
    assert_eq!(
        world
            .remove("replicaset/web-first")
            .wait(5)
            .running_images(),
        "shop:1=4"
    );
}

#[test]
fn a_route_leads_to_each_set_by_its_hash_and_back_after_a_cancel() {
    let mut world = World::guarded(routed(json!([{"setWeight": 20}, {"pause": {}}])), json!({}));
    world.set_image("shop:2").wait(5);
    assert_eq!(
        (world.backends(), world.behind("web-live")),
        ("web-1=80 web-2=20".into(), vec![1])
    );
    world.command(request::cancel).wait(0);
    assert_eq!(
        (world.backends(), world.sizes()),
        ("web-1=100".into(), vec![4, 1])
    );
    // The return takes over the set that the live Service names.
    world.set_image("shop:1").wait(0);
    assert_eq!(
        (world.backends(), world.sizes()),
        ("web-3=100".into(), vec![0, 1, 4])
    );
    assert_eq!(
        (world.wait(60).backends(), world.sizes()),
        ("web-live=100".into(), vec![0, 0, 4])
    );
    assert_eq!(
        world.json("service/web-live")["spec"]["selector"],
        json!({"app": "web"})
    );
}

#[test]
fn an_autoscaler_grows_both_revisions_for_load_and_not_for_their_own_pods() {
    let preview = json!([{"setWeight": 0, "replicas": "100%"}, {"pause": {}}]);
    for (resource, percent, replicas, size) in [
        ("memory", 80, 7, 4),
        ("memory", 150, 12, 6),
        ("cpu", 54, 5, 4),
        ("cpu", 75, 6, 6),
    ] {
        let mut world = World::guarded(routed(preview.clone()), json!({}));
        assert_eq!(world.set_image("shop:2").wait(5).sizes(), [4, 4]);
        let metric = |side: &str, percent| json!([{"resource": {"name": resource, side: {"averageUtilization": percent}}}]);
        let autoscaler = json!({
            "metadata": {"name": "web"},
            "spec": {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "metrics": metric("target", 100)},
            "status": {"desiredReplicas": replicas, "currentMetrics": metric("current", percent)},
        });
        let manager = json!({"manager": "kube-controller-manager", "fieldsV1": {"f:spec": {"f:replicas": {}}}});
        let scale =
            json!({"metadata": {"managedFields": [manager]}, "spec": {"replicas": replicas}});
        world
            .create(Kind::Autoscaler, autoscaler)
            .patch(DEPLOYMENT, scale);
        assert_eq!(
            world.wait(60).sizes(),
            [size, size],
            "{resource} at {percent}%"
        );
    }
}

#[test]
fn a_blank_image_waits_for_its_trigger_and_is_no_release() {
    let mut world = World::guarded(json!({}), json!({}));
    assert_eq!(world.set_image(" ").wait(10).sizes(), [4]);
    assert_says(&message(&world), "has no image");
    world.set_image("shop:1").wait(10);
    assert_eq!(
        (world.sizes(), world.reason(Guarded)),
        (vec![4], "Healthy".into())
    );
}

#[test]
fn status_does_not_take_the_health_from_before_a_scale_up_for_current() {
    let mut world = World::guarded(json!({}), json!({"replicas": 0}));
    assert_eq!(outlook(&world), Outlook::Complete);
    assert_eq!(
        outlook(world.edit_spec(json!({"replicas": 2}))),
        Outlook::Waiting
    );
}

#[test]
fn pods_stay_cached_until_a_stopped_rollouts_traffic_has_gone_back() {
    let steps = json!([{"setWeight": 100}, {"pause": {}}]);
    let mut world = World::guarded(routed(steps), json!({}));
    world.set_image("shop:2").wait(120);
    world.command(request::cancel).roll();
    assert_eq!(world.revision("web-2").phase, Phase::Failed);
    assert_eq!(world.running_images(), "shop:1=4 shop:2=4");
    assert!(super::needs_pods(&world.seen()));

    assert_eq!(world.wait(120).running_images(), "shop:1=4");
    assert!(!super::needs_pods(&world.seen()));
}
