//! The states in which an upgrade can find a config that has a policy.

use super::PROGRESS;
use super::scenarios::{Expected, Scene, Steps, completes, fails, quick, slow};
use crate::kit::*;

pub const ALL: [(&str, Steps); 14] = [
    ("step-weight", step_weight),
    ("step-approval", step_approval),
    ("step-timed-pause", step_timed_pause),
    ("step-hook", step_hook),
    ("step-analysis", step_analysis),
    ("analysis-timed-out", analysis_timed_out),
    ("gate-failed", gate_failed),
    ("traffic-preview", traffic_preview),
    ("traffic-shifting", traffic_shifting),
    ("traffic-draining", traffic_draining),
    ("traffic-draining-back", traffic_draining_back),
    ("tracked-canary", tracked_canary),
    ("tracked-cancelled", tracked_cancelled),
    ("tracked-undone", tracked_undone),
];

impl Scene<'_> {
    fn careful(&self) -> Config {
        self.web(json!({})).careful()
    }

    /// Deploys the first revision under the policy, and starts the second.
    fn release(&self, policy: Value, second: &Config) {
        self.project.set_policy(policy);
        self.project.deploy(&self.careful());
        self.project.apply(second);
    }

    fn await_steps(&self, what: &str, holds: impl Fn(&Value) -> bool) {
        wait_until(what, || {
            self.project.accept_routes();
            let revision = self.project.find("rc/web-2");
            revision.is_some_and(|it| holds(&it.record(PROGRESS)["steps"]))
        });
    }

    fn set_password(&self, password: &str) {
        let secret = json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "database"},
            "stringData": {"user": "shop", "password": password},
        });
        let path = self.project.path("secrets/database");
        self.project.api.apply(&path, &secret).unwrap();
    }

    fn set_mode(&self, mode: &str) {
        let path = self.project.path("configmaps/settings");
        self.project.api.apply(&path, &settings(mode)).unwrap();
    }
}

/// The rollout stays at this step until someone promotes it.
fn waits_at(step: u64, hooks_to_run: &[&str]) -> Expected {
    Expected {
        waits_at_step: Some(step),
        ..completes(hooks_to_run)
    }
}

fn half_and(step: Value) -> Value {
    json!([{"setWeight": 50}, step])
}

/// The step's pod is not ready yet, and every other kind of step is still to come.
fn step_weight(scene: &mut Scene) -> Expected {
    let steps = json!([
        {"setWeight": 50}, {"pause": {"duration": "1s"}}, {"hook": quick()}, {"pause": {}},
    ]);
    let second = scene.careful().image("2").holding("ready");
    scene.release(json!({ "steps": steps }), &second);
    scene.await_pods("web-2", 1, 0);
    completes(&["web-2-hook-step-3"])
}

fn step_approval(scene: &mut Scene) -> Expected {
    let steps = json!([{"setWeight": 50}, {"pause": {}}, {"pause": {}}, {"hook": quick()}]);
    scene.release(json!({ "steps": steps }), &scene.careful().image("2"));
    scene.project.await_approval(2, 2);
    scene.run("promote web");
    scene.project.await_approval(2, 3);
    waits_at(3, &["web-2-hook-step-4"])
}

fn step_timed_pause(scene: &mut Scene) -> Expected {
    let steps = half_and(json!({"pause": {"duration": "1h"}}));
    scene.release(json!({ "steps": steps }), &scene.careful().image("2"));
    scene.project.await_message("web", "pause for 1h");
    waits_at(2, &[])
}

fn step_hook(scene: &mut Scene) -> Expected {
    let steps = half_and(json!({"hook": slow()}));
    scene.release(json!({ "steps": steps }), &scene.careful().image("2"));
    scene.await_hook("web-2-hook-step-2");
    completes(&[])
}

fn both_kinds_of_gate() -> [Value; 2] {
    let threshold = json!({"query": "max(queue_depth)", "max": 100});
    [
        errors_gate(),
        json!({"name": "backlog", "threshold": threshold}),
    ]
}

/// Both gates have measured, and the comparison has yet to pass.
fn step_analysis(scene: &mut Scene) -> Expected {
    let _prometheus = scene.restart_daemon_with_prometheus();
    let policy = gated(half_and(json!({"analysis": {}})), &both_kinds_of_gate());
    scene.release(policy, &scene.careful().image("2"));
    scene.await_steps("two periods of the analysis", |steps| {
        steps["gates"]["gates"][0]["evidence"]["safety"]["periods"].as_u64() >= Some(2)
    });
    scene.stop_daemon();
    scene.project.await_phase("web-2", "Running");
    completes(&[])
}

/// Its gate has no data, because the metric is misspelt.
fn analysis_timed_out(scene: &mut Scene) -> Expected {
    let _prometheus = scene.restart_daemon_with_prometheus();
    let gate = json!({"name": "backlog", "threshold": {"query": "max(queue_dept)", "max": 100}});
    let policy = gated(half_and(json!({"analysis": {"timeout": "6s"}})), &[gate]);
    scene.release(policy, &scene.careful().image("2"));
    scene.project.await_approval(2, 2);
    scene.stop_daemon();
    waits_at(2, &[])
}

/// The log of one new pod has been kept.
fn gate_failed(scene: &mut Scene) -> Expected {
    let _prometheus = scene.restart_daemon_with_prometheus();
    let policy = gated(half_and(json!({"analysis": {}})), &[errors_gate()]);
    scene.release(policy, &scene.careful().image(FAULTY));
    scene.project.fails("web-2");
    scene.await_only_pods("web-1", 2);
    Expected {
        kept_log: Some(format!("simulating localhost/app:{FAULTY}")),
        ..fails()
    }
}

fn traffic_preview(scene: &mut Scene) -> Expected {
    let steps = json!([{"setWeight": 0, "replicas": "100%"}, {"pause": {}}]);
    scene.release(switched(steps), &scene.careful().image("2"));
    scene.project.await_approval(2, 2);
    waits_at(2, &[])
}

/// `web-2` waits at weight 20 behind a route.
fn routed_canary(scene: &Scene, drain: &str) {
    let steps = json!([{"setWeight": 20}, {"pause": {}}, {"setWeight": 60}]);
    let mut policy = routed(steps);
    policy["traffic"]["drain"] = json!(drain);
    scene.project.set_policy(policy);
    scene.project.apply(&scene.careful());
    scene.project.await_rest("web-1");
    scene.project.apply(&scene.careful().image("2"));
    scene.project.await_approval(2, 2);
}

/// The route has the next weight, and the Gateway has not answered for it.
fn traffic_shifting(scene: &mut Scene) -> Expected {
    routed_canary(scene, "1s");
    scene.run("promote web");
    wait_until("the next weight", || {
        scene.project.backends() == "web-1=40 web-2=60"
    });
    completes(&[])
}

/// The route has had this weight since a time that it records.
fn await_drain(scene: &Scene, backends: &str) {
    wait_until("the drain to begin", || {
        scene.project.accept_routes();
        let has_weights = scene.project.backends() == backends;
        let route = scene.project.get("httproutes/web");
        has_weights && route.record("rolloutd.dev/routing")["settledAt"].is_string()
    });
}

/// The old revision has no weight, and still has its pods.
fn traffic_draining(scene: &mut Scene) -> Expected {
    routed_canary(scene, "10s");
    scene.run("promote web");
    await_drain(scene, "web-2=100");
    scene.project.await_message("web", "draining");
    completes(&[])
}

/// The same is true of the new revision, after a cancel.
fn traffic_draining_back(scene: &mut Scene) -> Expected {
    routed_canary(scene, "10s");
    scene.run("cancel web");
    scene.project.fails("web-2");
    await_drain(scene, "web-1=100");
    fails()
}

/// The ConfigMap and the Secret have both changed, and each revision has its own copy.
fn tracked_canary(scene: &mut Scene) -> Expected {
    let mut policy = json!({"track": {"configMaps": ["*"], "secrets": ["*"]}});
    policy["steps"] = half_and(json!({"pause": {}}));
    scene.project.set_policy(policy);
    scene.set_mode("first");
    scene.set_password("first");
    let from = json!([{"configMapRef": {"name": "settings"}}, {"secretRef": {"name": "database"}}]);
    let web = scene.careful().container(json!({ "envFrom": from }));
    scene.project.deploy(&web);
    scene.set_mode("second");
    scene.set_password("second");
    scene.project.await_approval(2, 2);
    waits_at(2, &[])
}

/// The serving pods have older content than the ConfigMap and the Secret.
fn tracked_cancelled(scene: &mut Scene) -> Expected {
    tracked_canary(scene);
    scene.run("cancel web");
    scene.project.fails("web-2");
    scene.await_only_pods("web-1", 2);
    fails()
}

/// The undo has brought back content that the user's ConfigMap no longer has.
fn tracked_undone(scene: &mut Scene) -> Expected {
    tracked_canary(scene);
    scene.run("promote web");
    scene.project.completes("web-2");
    scene.run("undo web");
    scene.project.completes("web-3");
    scene.await_only_pods("web-3", 2);
    completes(&[])
}
