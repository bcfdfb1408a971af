use serde_json::{Value, json};

use super::{blame, next_change, of_rollout};
use crate::plan::Grace;
use crate::testing::fixtures::kubelet::{after_exit, crash_looping, exited, started, waiting};
use crate::testing::fixtures::{
    QUOTA, World, assert_says, at, hook, just_before, kubelet, merged, rolling,
};
use crate::text;

const HOOK: &str = "web-1-hook-pre";
const POD: &str = "web-1-pod0";
const DESCRIBE: &str = "for details run: kubectl -n shop describe pod web-1-pod0";
const LOGS: &str = "for logs run: kubectl -n shop logs web-1-pod0 -c main";

/// A running rollout with two new pods, whose spec has this patch.
fn with_pods(spec: Value) -> World {
    let mut world = World::running(json!({"template": {"spec": spec}}));
    world.scale("web-1", 2).sync("web-1");
    world
}

fn diagnosis(world: &World) -> Option<String> {
    let found = of_rollout(
        &world.seen(),
        &world.revision("web-1"),
        Some(&world.pod("web-1-deploy")),
        world.now,
    );
    found.map(|found| found.to_string())
}

fn in_steps() -> World {
    let step = json!({"command": ["run"]});
    let steps = json!([step, step, {"name": "a-named", "command": ["run"]}, step]);
    let mut world = World::running(rolling(
        json!({"pre": {"failurePolicy": "Abort", "execNewPod": {"steps": steps}}}),
    ));
    world.deploy();
    world
}

fn orders(items: &[Value]) -> Vec<Vec<Value>> {
    if items.is_empty() {
        return vec![vec![]];
    }
    let starting_with = |first: usize| {
        let rest = [&items[..first], &items[first + 1..]].concat();
        orders(&rest)
            .into_iter()
            .map(move |rest| [vec![items[first].clone()], rest].concat())
    };
    (0..items.len()).flat_map(starting_with).collect()
}

#[test]
fn the_first_failed_step_in_the_spec_is_blamed_under_every_order_of_statuses() {
    let ended_earlier = |name| {
        merged(
            exited(name, 1),
            json!({"state": {"terminated": {"finishedAt": at(0)}}}),
        )
    };
    let never_ran = |name| waiting(name, "PodInitializing", "");
    for later in [&ended_earlier as &dyn Fn(_) -> _, &never_ran] {
        for injected in [false, true] {
            let mut world = in_steps();
            let mut statuses = vec![
                exited("step-unnamed-0", 0),
                exited("step-unnamed-1", 7),
                later("step-a-named"),
            ];
            let mut last = vec![later("step-unnamed-3")];
            if injected {
                world.inject(HOOK, "initContainers", "mesh-init").inject(
                    HOOK,
                    "containers",
                    "a-proxy",
                );
                statuses.push(exited("mesh-init", 0));
                last.push(later("a-proxy"));
            }
            for order in orders(&statuses) {
                world.patch(HOOK, kubelet::pod("Failed", last.clone()));
                world.patch(HOOK, json!({"status": {"initContainerStatuses": order}}));
                assert_eq!(
                    blame(&world.pod(HOOK), world.now).unwrap().to_string(),
                    "\"step-unnamed-1\" exited with code 7 (image: shop:1); \
                     for logs run: kubectl -n shop logs web-1-hook-pre -c step-unnamed-1"
                );
            }
        }
    }
}

#[test]
fn an_injected_container_is_blamed_in_its_place() {
    let mut world = in_steps();
    let statuses = [
        waiting("step-unnamed-0", "PodInitializing", ""),
        exited("z-init", 9),
    ];
    world.inject(HOOK, "initContainers", "z-init");
    world.patch(
        HOOK,
        json!({"status": {"phase": "Failed", "initContainerStatuses": statuses}}),
    );
    assert_says(
        &blame(&world.pod(HOOK), world.now).unwrap().cause,
        r#""z-init" exited with code 9"#,
    );
}

#[test]
fn each_fault_of_a_new_pod_is_named_with_the_command_to_run() {
    let main = |status| kubelet::pod("Running", [status]);
    let killed = merged(
        exited("main", 137),
        json!({"state": {"terminated": {"reason": "OOMKilled"}}}),
    );
    let previous = &format!("{LOGS} --previous");
    for (status, cause, advice) in [
        (
            main(exited("main", 42)),
            r#""main" exited with code 42 (image: shop:1)"#,
            LOGS,
        ),
        (
            main(crash_looping("main", 42)),
            r#""main" exited with code 42 (image: shop:1)"#,
            previous,
        ),
        (
            main(crash_looping("main", 0)),
            r#""main" exited with code 0 (image: shop:1)"#,
            previous,
        ),
        (
            main(killed),
            r#""main" ran out of memory (OOMKilled) and exited with code 137 (image: shop:1)"#,
            LOGS,
        ),
        (
            main(waiting("main", "ErrImagePull", "denied")),
            r#""main" cannot pull its image shop:1: denied"#,
            DESCRIBE,
        ),
        (
            main(waiting(
                "main",
                "CreateContainerConfigError",
                r#"secret "db" not found"#,
            )),
            r#""main" cannot start: secret "db" not found"#,
            DESCRIBE,
        ),
        (
            kubelet::unschedulable("0/3 nodes are available"),
            "cannot be scheduled: 0/3 nodes are available",
            DESCRIBE,
        ),
        (
            kubelet::evicted(),
            "stopped by its node: The node was low on memory.",
            DESCRIBE,
        ),
    ] {
        let found = diagnosis(with_pods(json!({})).patch(POD, status));
        assert_eq!(found, Some(format!("new pods: {cause}; {advice}")));
    }
}

#[test]
fn a_fault_keeps_its_kind_through_its_back_off() {
    let kind = |status| {
        blame(
            &with_pods(json!({}))
                .patch(POD, kubelet::pod("Running", [status]))
                .pod(POD),
            at(0),
        )
    };
    let kind = |status| kind(status).unwrap().kind;
    assert_eq!(kind(exited("main", 42)), kind(crash_looping("main", 42)));
    assert_eq!(
        kind(exited("main", 42)),
        kind(after_exit(42, started("main")))
    );
    assert_eq!(
        kind(waiting("main", "ErrImagePull", "a")),
        kind(waiting("main", "ImagePullBackOff", "b"))
    );
    assert_ne!(kind(exited("main", 42)), kind(exited("main", 43)));
}

#[test]
fn a_pod_that_is_starting_or_has_recovered_is_not_blamed() {
    let recovered = merged(after_exit(1, started("main")), json!({"ready": true}));
    for status in [
        waiting("main", "ContainerCreating", ""),
        started("main"),
        recovered,
    ] {
        assert_eq!(
            diagnosis(
                with_pods(json!({}))
                    .patch(POD, kubelet::pod("Running", [status]))
                    .at(500)
            ),
            None
        );
    }
}

#[test]
fn a_probe_is_blamed_once_it_has_had_its_time() {
    for (probes, due) in [
        (json!({"readinessProbe": {}}), 10),
        (
            json!({"readinessProbe": {"initialDelaySeconds": 20, "periodSeconds": 1}}),
            23,
        ),
        (
            json!({"startupProbe": {"periodSeconds": 10, "failureThreshold": 30}}),
            300,
        ),
    ] {
        let mut world = with_pods(
            json!({"containers": [merged(json!({"name": "main", "image": "shop:1"}), probes)]}),
        );
        world
            .patch(POD, kubelet::pod("Running", [started("main")]))
            .now = just_before(due);
        assert_eq!(diagnosis(&world), None);
        assert_eq!(
            next_change(&world.seen(), &world.revision("web-1"), world.now),
            Some(at(due))
        );
        assert_says(
            &diagnosis(world.at(due)).unwrap(),
            r#""main" is running but has not passed its readiness probe"#,
        );
        assert_eq!(
            next_change(&world.seen(), &world.revision("web-1"), world.now),
            None
        );
    }
}

#[test]
fn a_pod_that_its_node_cannot_set_up_names_what_it_mounts() {
    let mut world = with_pods(json!({"volumes": [
        {"name": "keys", "secret": {"secretName": "tls"}},
        {"name": "scratch", "emptyDir": {}},
        {"name": "conf", "configMap": {"name": "settings"}},
        {"name": "data", "persistentVolumeClaim": {"claimName": "db"}},
    ]}));
    let condition = json!({"type": "PodReadyToStartContainers", "status": "False"});
    world.patch(
        POD,
        json!({"status": {"phase": "Pending", "conditions": [condition]}}),
    );
    assert_eq!(diagnosis(world.at(9)), None);
    assert_says(
        &diagnosis(world.at(10)).unwrap(),
        r#"still waiting for volumes or network (it mounts Secret "tls", ConfigMap "settings", claim "db")"#,
    );
}

#[test]
fn a_quota_that_refuses_new_pods_or_a_hook_is_named() {
    let words =
        format!("cannot be created: {QUOTA}; for details run: kubectl -n shop describe quota");
    let condition = json!({"type": "ReplicaFailure", "status": "True", "message": QUOTA});
    let mut world = with_pods(json!({}));
    world.patch("web-1", json!({"status": {"conditions": [condition]}}));
    assert_eq!(diagnosis(&world), Some(format!("new pods: {words}")));

    let mut world = World::running(rolling(json!({"pre": hook("Abort")})));
    world.refuse(QUOTA).deploy();
    assert_eq!(diagnosis(&world), Some(format!("pre hook: {words}")));
}

#[test]
fn a_retry_hook_is_blamed_between_and_during_its_runs() {
    let mut world = World::running(rolling(json!({"pre": hook("Retry")})));
    world.deploy();
    let running_again = merged(after_exit(3, started("lifecycle")), json!({"ready": true}));
    for status in [crash_looping("lifecycle", 3), running_again] {
        let found = diagnosis(world.patch(HOOK, kubelet::pod("Running", [status])));
        assert_says(
            &found.unwrap(),
            r#"pre hook: "lifecycle" exited with code 3"#,
        );
    }
}

#[test]
fn the_oldest_faulty_pod_is_blamed_unless_it_is_leaving() {
    let mut world = with_pods(json!({}));
    world.remove(POD).at(5).sync("web-1");
    world
        .patch(POD, kubelet::unschedulable("younger"))
        .patch("web-1-pod1", kubelet::unschedulable("older"));
    assert_says(&diagnosis(&world).unwrap(), "older");
    assert_says(
        &diagnosis(world.delete("web-1-pod1", Grace::Usual)).unwrap(),
        "younger",
    );
}

#[test]
fn an_evicted_pod_does_not_hide_the_fault_of_its_replacement() {
    let mut world = with_pods(json!({}));
    world.patch(POD, kubelet::evicted()).at(5).sync("web-1");
    world.patch(
        "web-1-pod2",
        kubelet::pod("Running", [crash_looping("main", 42)]),
    );
    assert_says(&diagnosis(&world).unwrap(), "exited with code 42");
}

#[test]
fn text_from_outside_is_bounded_and_stripped_and_the_advice_survives() {
    let hostile = format!("\u{1b}[2J\r\nforged\u{202e}\0{}", "é".repeat(5000));
    for status in [
        kubelet::failed("main", 1, &hostile),
        kubelet::pod("Pending", [waiting("main", "ErrImagePull", &hostile)]),
        kubelet::pod("Pending", [waiting("main", &hostile, "")]),
        kubelet::unschedulable(&hostile),
        merged(kubelet::evicted(), json!({"status": {"message": hostile}})),
    ] {
        let mut world = with_pods(json!({"containers": [{"name": "main", "image": hostile}]}));
        let found = diagnosis(world.patch(POD, status)).unwrap();
        assert!(
            found.len() <= text::MESSAGE && !found.contains(text::is_unprintable),
            "{found:?}"
        );
        assert_says(&found, "[2J forged é");
        assert!(found.ends_with(DESCRIBE) || found.ends_with(LOGS));
    }
}
