//! The states in which an upgrade can find a config, and how to bring the config `web` into each.

use serde::{Deserialize, Serialize};
use testbed::Prometheus;

use super::{ATTEMPT, PROGRESS, has_finished, policy_scenarios};
use crate::kit::*;

#[derive(Clone, Copy, Debug)]
enum Executor {
    Pod,
    Controller,
}

#[derive(Clone, Copy, Debug)]
enum Strategy {
    Rolling,
    Recreate,
}

/// What is left to happen. A scenario states it, so it does not depend on the records under test.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Expected {
    /// The phase in which the latest revision ends.
    pub phase: String,
    /// The hook pods that have yet to be created, in order of name and without a random suffix.
    pub hooks_to_run: Vec<String>,
    /// The step at which the rollout stays until someone promotes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waits_at_step: Option<u64>,
    /// A line that `rolloutd logs` prints, although its pod is gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_log: Option<String>,
}

pub fn completes(hooks_to_run: &[&str]) -> Expected {
    Expected {
        phase: "Complete".to_owned(),
        hooks_to_run: hooks_to_run.iter().map(|&name| name.to_owned()).collect(),
        waits_at_step: None,
        kept_log: None,
    }
}

pub fn fails() -> Expected {
    Expected {
        phase: "Failed".to_owned(),
        ..completes(&[])
    }
}

pub type Steps = fn(&mut Scene) -> Expected;

pub struct Scenario {
    executor: Executor,
    strategy: Strategy,
    steps: Steps,
}

/// Every scenario, with a name such as `paused-rolling-pod`.
pub fn all() -> Vec<(String, Scenario)> {
    use Executor::{Controller, Pod};
    use Strategy::{Recreate, Rolling};
    #[rustfmt::skip]
    let table: &[(&str, Steps, &[Strategy], &[Executor])] = &[
        ("new",               new,               &[Rolling],           &[Pod, Controller]),
        ("pending",           pending,           &[Recreate],          &[Pod]),
        ("in-hook",           in_hook,           &[Rolling, Recreate], &[Pod, Controller]),
        ("in-indexed-hook",   in_indexed_hook,   &[Rolling],           &[Pod, Controller]),
        ("scaling",           scaling,           &[Rolling, Recreate], &[Pod, Controller]),
        ("paused",            paused,            &[Rolling, Recreate], &[Pod, Controller]),
        ("replaced-deployer", replaced_deployer, &[Rolling],           &[Pod]),
        ("complete",          complete,          &[Rolling],           &[Pod, Controller]),
        ("failed",            failed,            &[Recreate],          &[Pod, Controller]),
        ("rolling-back",      rolling_back,      &[Rolling, Recreate], &[Pod, Controller]),
        ("cancel-requested",  cancel_requested,  &[Rolling],           &[Controller]),
        ("cancelled",         cancelled,         &[Rolling],           &[Pod, Controller]),
        ("retry-requested",   retry_requested,   &[Rolling],           &[Pod, Controller]),
        ("retried",           retried,           &[Recreate],          &[Pod, Controller]),
        ("change-held-back",  change_held_back,  &[Rolling],           &[Pod]),
        ("image-trigger",     image_trigger,     &[Rolling],           &[Pod]),
        ("undone",            undone,            &[Rolling],           &[Controller]),
        ("crashed",           crashed,           &[Rolling],           &[Pod]),
        ("no-replicas",       no_replicas,       &[Rolling],           &[Controller]),
    ];
    let mut scenarios = vec![];
    for &(state, steps, strategies, executors) in table {
        for &strategy in strategies {
            for &executor in executors {
                let name = format!("{state}-{strategy:?}-{executor:?}").to_lowercase();
                let scenario = Scenario {
                    executor,
                    strategy,
                    steps,
                };
                scenarios.push((name, scenario));
            }
        }
    }
    for (name, steps) in policy_scenarios::ALL {
        let scenario = Scenario {
            executor: Controller,
            strategy: Rolling,
            steps,
        };
        scenarios.push((name.to_owned(), scenario));
    }
    scenarios
}

impl Scenario {
    /// Runs the project's daemon until the state is reached, and stops it there.
    pub fn reach(&self, project: &Project) -> Expected {
        let mut scene = Scene {
            project,
            scenario: self,
            daemon: Some(project.start_daemon()),
        };
        let expected = (self.steps)(&mut scene);
        scene.stop_daemon();
        expected
    }
}

pub struct Scene<'a> {
    pub project: &'a Project,
    scenario: &'a Scenario,
    daemon: Option<Daemon>,
}

impl Scene<'_> {
    /// Two replicas, which a rolling update replaces one at a time.
    pub fn web(&self, hooks: Value) -> Config {
        let executor = format!("{:?}", self.scenario.executor);
        let web = config("web")
            .replicas(2)
            .strategy(json!({ "executor": executor }));
        match self.scenario.strategy {
            Strategy::Rolling => web
                .rolling(json!({"maxSurge": 1, "maxUnavailable": 0}))
                .rolling(hooks),
            Strategy::Recreate => web.recreate(hooks),
        }
    }

    fn deploy_first(&self) {
        self.project.deploy(&self.web(json!({})));
    }

    /// Deploys the first revision, and starts the second.
    fn start_second(&self, hooks: Value) {
        self.deploy_first();
        self.project.apply(&self.web(hooks).image("2"));
    }

    /// The daemon and the deployer each have their part to record.
    pub fn await_hook(&self, pod: &str) {
        self.project.await_running(pod);
        self.project.await_phase("web-2", "Running");
    }

    pub fn await_pods(&self, revision: &str, existing: u64, ready: u64) {
        let count = |rc: &Value, field: &str| rc["status"][field].as_u64().unwrap_or(0);
        let what = format!("to have {ready} of {existing} pods ready");
        self.project
            .await_that(&format!("rc/{revision}"), &what, |rc| {
                (count(rc, "replicas"), count(rc, "readyReplicas")) == (existing, ready)
            });
    }

    pub fn await_only_pods(&self, revision: &str, count: usize) {
        self.project.await_size(revision, count as u64);
        wait_until("the other pods to go", || {
            self.project.list("pods?labelSelector=app=web").len() == count
        });
    }

    pub fn run(&self, words: &str) {
        self.project.rolloutd(words).succeeds();
    }

    pub fn stop_daemon(&mut self) {
        if let Some(daemon) = self.daemon.take() {
            daemon.stop();
        }
    }

    pub fn restart_daemon_with_prometheus(&mut self) -> Prometheus {
        self.stop_daemon();
        let prometheus = self.project.start_prometheus();
        self.daemon = Some(self.project.start_daemon_asking(&prometheus));
        prometheus
    }
}

pub fn quick() -> Value {
    hook("Abort", &["true"])
}

/// A hook that runs until the test ends it.
pub fn slow() -> Value {
    hook("Abort", &["hold"])
}

fn new(scene: &mut Scene) -> Expected {
    let project = scene.project;
    scene.deploy_first();
    let second = scene.web(json!({"pre": quick()})).image("2");
    match scene.scenario.executor {
        Executor::Pod => {
            project.limit_pods(0);
            project.apply(&second);
            project.await_message("web", "exceeded quota");
            scene.stop_daemon();
            project.delete("resourcequotas/pods");
        }
        // With no pod to wait for, a rollout stays in New only while the next write fails.
        Executor::Controller => {
            scene.stop_daemon();
            let (daemon, _proxy) = project.start_daemon_behind(|call| {
                if call.body.contains(r#"phase":"Running""#) {
                    Treatment::Refuse(500)
                } else {
                    Treatment::Forward
                }
            });
            project.apply(&second);
            project.await_that("dc/web", "to catch up", |dc| {
                dc["status"]["latestVersion"] == 2
            });
            daemon.stop();
        }
    }
    project.await_phase("web-2", "New");
    completes(&["web-2-hook-pre"])
}

fn pending(scene: &mut Scene) -> Expected {
    scene.deploy_first();
    let second = scene.web(json!({"mid": quick()})).image("2");
    scene.project.apply(&second.deployer_holding("start"));
    scene.project.await_phase("web-2", "Pending");
    completes(&["web-2-hook-mid"])
}

fn in_hook(scene: &mut Scene) -> Expected {
    let expected = match scene.scenario.strategy {
        Strategy::Rolling => {
            scene.start_second(json!({"pre": quick(), "post": slow()}));
            scene.await_hook("web-2-hook-post");
            scene.await_only_pods("web-2", 2);
            completes(&[])
        }
        Strategy::Recreate => {
            scene.start_second(json!({"pre": quick(), "mid": slow(), "post": quick()}));
            scene.await_hook("web-2-hook-mid");
            completes(&["web-2-hook-post"])
        }
    };
    // This leaves the record on the revision as the only sign that the pre hook has run.
    scene.project.delete("pods/web-2-hook-pre");
    scene.project.await_gone("pods/web-2-hook-pre");
    expected
}

/// Index 0 has succeeded, 1 is running, and 2 has not started.
fn in_indexed_hook(scene: &mut Scene) -> Expected {
    let project = scene.project;
    let mut indexed = slow();
    indexed["execNewPod"]["indexed"] = json!({"completions": 3});
    scene.start_second(json!({ "pre": indexed }));
    let pod_of = |index: u32| {
        let prefix = format!("web-2-hook-pre-{index}-");
        wait_for(&prefix, || {
            let mut names = project.names("pods").into_iter();
            names.find(|name| name.starts_with(&prefix))
        })
    };
    project.finish(&pod_of(0), 0);
    scene.await_hook(&pod_of(1));
    project.await_message("web", "completed indexes: 0;");
    completes(&["web-2-hook-pre-2"])
}

/// One new pod is ready, and the other is not.
fn scaling(scene: &mut Scene) -> Expected {
    let project = scene.project;
    scene.deploy_first();
    let second = scene.web(json!({"pre": quick(), "post": quick()}));
    project.apply(&second.image("2").holding("ready"));
    let first_pod = wait_for("a new pod", || project.pods_of("web-2").pop());
    project.release(first_pod.name());
    scene.await_pods("web-2", 2, 1);
    let old_pods = match scene.scenario.strategy {
        Strategy::Rolling => 1,
        Strategy::Recreate => 0,
    };
    project.await_size("web-1", old_pods);
    project.await_phase("web-2", "Running");
    completes(&["web-2-hook-post"])
}

fn paused(scene: &mut Scene) -> Expected {
    let expected = scaling(scene);
    scene.run("pause web");
    scene
        .project
        .await_that("rc/web-2", "to stop its clock", |rc| {
            rc.record(PROGRESS)["pausedAt"].is_string()
        });
    expected
}

fn replaced_deployer(scene: &mut Scene) -> Expected {
    scene.start_second(json!({"pre": slow()}));
    scene.await_hook("web-2-hook-pre");
    scene.project.evict("web-2-deploy");
    scene
        .project
        .await_that("rc/web-2", "to have a new deployer", |rc| {
            rc.record(ATTEMPT)["replacement"]["created"] == true
        });
    scene.project.await_running("web-2-deploy");
    completes(&[])
}

fn complete(scene: &mut Scene) -> Expected {
    let ignored = hook("Ignore", &["exit", "3"]);
    scene.start_second(json!({"pre": quick(), "post": ignored}));
    scene.project.completes("web-2");
    scene.await_only_pods("web-2", 2);
    completes(&[])
}

fn failed(scene: &mut Scene) -> Expected {
    scene.start_second(json!({"pre": slow()}));
    scene.project.finish("web-2-hook-pre", 1);
    scene.project.fails("web-2");
    fails()
}

/// The post hook fails, so the rollback has every pod to replace.
fn rolling_back(scene: &mut Scene) -> Expected {
    let project = scene.project;
    project.apply(&scene.web(json!({})).holding("ready"));
    wait_until("the first revision", || {
        let pods = project.pods_of("web-1");
        pods.iter().for_each(|pod| project.release(pod.name()));
        pods.len() == 2
    });
    project.completes("web-1");
    let second = scene.web(json!({"post": slow()})).image("2");
    project.apply(&second.holding("stop"));
    scene.await_hook("web-2-hook-post");
    scene.await_only_pods("web-2", 2);
    project.finish("web-2-hook-post", 1);
    project.fails("web-2");
    match scene.scenario.strategy {
        // The first old pod is back, and is not ready.
        Strategy::Rolling => scene.await_pods("web-1", 1, 0),
        // The new pods are terminating.
        Strategy::Recreate => scene.await_pods("web-2", 0, 0),
    }
    fails()
}

fn cancel_requested(scene: &mut Scene) -> Expected {
    scene.start_second(json!({"pre": slow(), "post": quick()}));
    scene.await_hook("web-2-hook-pre");
    scene.stop_daemon();
    scene.run("cancel web");
    fails()
}

fn cancelled(scene: &mut Scene) -> Expected {
    scene.start_second(json!({"pre": slow(), "post": quick()}));
    scene.await_hook("web-2-hook-pre");
    scene.run("cancel web");
    scene.project.fails("web-2");
    scene.project.await_gone("pods/web-2-hook-pre");
    fails()
}

fn retry_requested(scene: &mut Scene) -> Expected {
    failed(scene);
    scene.stop_daemon();
    scene.run("retry web");
    completes(&["web-2-hook-pre"])
}

/// The second attempt is in its hook.
fn retried(scene: &mut Scene) -> Expected {
    failed(scene);
    scene.run("retry web");
    scene
        .project
        .await_that("pods/web-2-hook-pre", "to run again", |pod| {
            !has_finished(pod)
        });
    scene.await_hook("web-2-hook-pre");
    completes(&[])
}

/// The config is paused, and its template has changed since its only rollout.
fn change_held_back(scene: &mut Scene) -> Expected {
    scene.deploy_first();
    let changed = scene.web(json!({})).image("2");
    scene.project.apply(&changed.spec(json!({"paused": true})));
    scene.project.await_message("web", "paused");
    completes(&[])
}

/// The stream has a tag with a history, and a tag whose import has failed.
fn image_trigger(scene: &mut Scene) -> Expected {
    let project = scene.project;
    project.apply(&scene.web(json!({"pre": quick()})).triggered());
    scene.run("tag localhost/app:1 app:latest --reference --wait");
    let digest = format!("localhost/app@sha256:{}", "a".repeat(64));
    scene.run(&format!("tag {digest} app:latest --reference --wait"));
    // The daemon does not allow this registry, so it fails the import without contacting it.
    project
        .rolloutd("tag localhost/app:3 app:refused --wait")
        .exits(3);
    project.completes("web-2");
    scene.await_only_pods("web-2", 2);
    completes(&[])
}

/// The undo has turned the trigger off, so the tag is ahead of the latest revision.
fn undone(scene: &mut Scene) -> Expected {
    image_trigger(scene);
    scene.run("undo web");
    scene.project.completes("web-3");
    scene.await_only_pods("web-3", 2);
    completes(&[])
}

/// The new pod has crashed and is gone, and the end of its log has been kept.
fn crashed(scene: &mut Scene) -> Expected {
    scene.deploy_first();
    let second = scene.web(json!({"timeoutSeconds": 10})).image("exit-42");
    scene.project.apply(&second);
    scene.project.fails("web-2");
    scene.await_only_pods("web-1", 2);
    Expected {
        kept_log: Some("simulating localhost/app:exit-42".to_owned()),
        ..fails()
    }
}

/// Its manifest has no `replicas`, so it has the size that the release gave such a config.
fn no_replicas(scene: &mut Scene) -> Expected {
    let web = scene.web(json!({})).spec(json!({"replicas": null}));
    scene.project.deploy(&web);
    scene.project.apply(&web.image("2"));
    scene.project.completes("web-2");
    completes(&[])
}
