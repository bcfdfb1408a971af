//! An outage shows, whatever else the status has to say.

use serde_json::{Value, json};

use crate::api::WorkloadState::{self, *};
use crate::api::{Topic, keys};
use crate::core::report::{self, Outlook};
use crate::core::request::{self, Hooks};
use crate::plan::EventReason;
use crate::testing::fixtures::{World, assert_says, at, controls, kubelet, merged};

type Scene = fn(&mut World) -> &mut World;

fn policy() -> Value {
    json!({"steps": [{"setWeight": 25}, {"pause": {}}], "notify": [{"secret": "chat", "format": "slack", "events": ["Degraded"]}]})
}

fn both(spec: Value) -> [World; 2] {
    [
        World::under(policy(), json!({})),
        World::guarded(policy(), spec),
    ]
    .map(World::recording)
}

fn freeze(world: &mut World) -> &mut World {
    let frozen = merged(policy(), json!({"freeze": [{"until": at(72_000)}]}));
    world.set_policy(frozen).set_image("shop:2")
}

fn ask_in_freeze(world: &mut World) -> &mut World {
    let now = freeze(world).wait(10).now;
    world.command(|it| it.roll_out(Hooks::Run, now))
}

fn cancel(world: &mut World) -> &mut World {
    world.set_image("shop:2").wait(10).command(request::cancel)
}

fn break_pods(world: &mut World, container: Value) -> &mut World {
    world.make_unready(&world.holder("web-1"));
    for pod in world.replicas(&world.holder("web-1")) {
        world.patch(&pod.id.name, kubelet::pod("Running", [container.clone()]));
    }
    world
}

fn state(world: &World) -> WorkloadState {
    world.joined().workload().unwrap().reported.state.unwrap()
}

#[test]
fn a_crash_loop_is_told_once_beside_a_change_that_waits_or_a_release_that_was_stopped() {
    let scenes: [(Scene, _, _, _); 3] = [
        (freeze, Paused, Outlook::HeldBack, "releases are frozen"),
        (
            ask_in_freeze,
            Paused,
            Outlook::HeldBack,
            "releases are frozen",
        ),
        (
            cancel,
            Cancelled,
            Outlook::Cancelled,
            "web-2 was cancelled, and",
        ),
    ];
    for (scene, before, outlook, words) in scenes {
        for mut world in both(json!({})) {
            assert_eq!(state(scene(&mut world).wait(600)), before);
            for _ in 0..2 {
                break_pods(world.wait(5), kubelet::crash_looping("main", 3)).wait_with(5, |_| ());
                assert_eq!(state(&world), Degraded);
            }
            let seen = world.joined();
            let message = seen.workload().unwrap().reported.message;
            assert_eq!(message.matches(words).count(), 1, "{message}");
            assert_says(message, "web-1 is not available");
            let report = report::of(&*controls(&seen), None, world.now).unwrap();
            assert_eq!(report.standing, outlook);
            assert_says(&report.warnings.concat(), "code 3");

            let told = world.receive(Ok(())).unwrap();
            assert_eq!(told.event, Topic::Degraded);
            assert!(told.revision != Some(2) && told.images != ["shop:2"]);
            assert_eq!(state(world.wait(60)), before);
            assert_eq!(world.receive(Ok(())), None);
            for reason in [EventReason::Degraded, EventReason::Recovered] {
                assert_eq!(world.events(reason).len(), 1, "{reason:?}");
            }
        }
    }
}

#[test]
fn a_fault_that_may_pass_gets_its_30_seconds_there_too() {
    for scene in [freeze as Scene, cancel] {
        for mut world in both(json!({})) {
            let before = state(scene(&mut world).wait(600));
            let cannot_pull = kubelet::waiting("main", "ImagePullBackOff", "not found");
            assert_eq!(
                state(break_pods(&mut world, cannot_pull).wait_with(29, |_| ())),
                before
            );
            assert_eq!(state(world.wait_with(2, |_| ())), Degraded);
        }
    }
}

#[test]
fn a_deployment_that_kubernetes_calls_available_without_pods_is_degraded_all_the_same() {
    let [_, mut world] = both(json!({"strategy": {"rollingUpdate": {"maxUnavailable": "100%"}}}));
    let available = json!({"type": "Available", "status": "True", "lastTransitionTime": at(0)});
    world.patch(
        &world.workload(),
        json!({"status": {"conditions": [available]}}),
    );
    let cannot_pull = kubelet::waiting("main", "ImagePullBackOff", "not found");
    assert_eq!(
        state(break_pods(world.wait(60), cannot_pull).wait_with(29, |_| ())),
        Progressing
    );
    assert_eq!(state(world.wait_with(2, |_| ())), Degraded);
}

#[test]
fn an_autoscaler_does_not_make_an_outage_flap_beside_a_blocked_order() {
    for mut world in both(json!({})) {
        let workload = world.workload();
        world
            .annotate(&workload, keys::AFTER, "deployment/missing")
            .set_image("shop:2")
            .wait(60);
        break_pods(&mut world, kubelet::crash_looping("main", 3)).wait_with(5, |_| ());
        world
            .edit_spec(json!({"replicas": 3}))
            .wait_with(60, |_| ());
        assert_eq!(world.events(EventReason::Degraded).len(), 1);
    }
}
