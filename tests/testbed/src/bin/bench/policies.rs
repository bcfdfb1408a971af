//! What a RolloutPolicy costs: the time of a cancel, and the daemon's memory in a large cluster.
//!
//! The configs of a namespace share one policy.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::wait_until;

use crate::fleet::{self, Model, namespace_of};
use crate::lab::{Daemon, Lab, path};
use crate::memory::{start_twice, watch_idle};
use crate::router::{self, by_route, by_service};
use crate::{cancel, figures, procfs};

const POLICY: &str = "careful";
/// As in the part `memory`, this many configs have three revisions, and any further ones have one.
const CONFIGS: usize = 1000;
const MANY_CONFIGS: usize = 10_000;
const HELD: usize = 100;
/// The live one and the preview.
const SERVICES_EACH: usize = 2;
const IDLE: Duration = Duration::from_secs(30);

pub fn measure(rolloutd: &Path) -> Result<()> {
    let lab = Lab::simulated(rolloutd)?;
    router::during(&lab, || {
        cancel::at_each_weight(&lab)?;
        with_held_rollouts(&lab)
    })?;
    // Services outlive their policy, so a fleet without any needs a new cluster.
    drop(lab);
    with_many_configs(&Lab::simulated(rolloutd)?)
}

fn canary() -> Value {
    json!({"steps": [
        {"setWeight": 10},
        {"pause": {}},
        {"setWeight": 50},
        {"pause": {"duration": "5m"}},
    ]})
}

fn blue_green() -> Value {
    let steps = json!([
        {"setWeight": 0, "replicas": "100%"},
        {"pause": {}},
        {"setWeight": 100},
        {"pause": {"duration": "5m"}},
    ]);
    json!({"steps": steps, "traffic": by_service()})
}

fn with_held_rollouts(lab: &Lab) -> Result<()> {
    let mut policy = canary();
    policy["traffic"] = by_route();
    fill(lab, &policy, CONFIGS)?;
    let (mut figures, daemon) = start_twice(lab, &lab.rolloutd, |daemon| {
        await_rest(daemon, || count(lab, "httproutes") == Some(CONFIGS));
        hold_rollouts(lab)?;
        await_rest(daemon, || {
            daemon.configs_in("Healthy") == Some(CONFIGS - HELD)
        });
        Ok(())
    })?;
    figures.extend(watch_idle(&daemon, IDLE)?);
    figures.extend(procfs::memory(
        "after that, and being scraped",
        daemon.process.id(),
    )?);
    let held = daemon.configs_in("Paused");
    ensure!(held == Some(HELD), "{held:?} rollouts wait for approval");
    let heading =
        format!("{CONFIGS} configs with steps and a route, {HELD} of them held for approval");
    figures::print(&heading, &[figures]);
    Ok(())
}

fn with_many_configs(lab: &Lab) -> Result<()> {
    let measure = |heading: &str, services: usize| -> Result<()> {
        let (figures, daemon) = start_twice(lab, &lab.rolloutd, |daemon| {
            await_rest(daemon, || {
                daemon.configs_in("Healthy") == Some(MANY_CONFIGS)
                    && count(lab, "services") == Some(services)
            });
            Ok(())
        })?;
        daemon.stop();
        let heading = format!("{MANY_CONFIGS} configs with {heading}, and {services} Services");
        figures::print(&heading, &[figures]);
        Ok(())
    };
    fill(lab, &canary(), MANY_CONFIGS)?;
    measure("steps alone", 0)?;
    set_policies(lab, &blue_green())?;
    suspend_controller_manager(lab)?;
    measure("steps and traffic", SERVICES_EACH * MANY_CONFIGS)
}

fn fill(lab: &Lab, policy: &Value, configs: usize) -> Result<()> {
    lab.set_policy("default", POLICY, policy)?;
    let daemon = lab.daemon()?;
    let model = Model::roll_out(lab, Some(POLICY))?;
    daemon.stop();
    lab.api
        .delete(&format!("{}/model", path("deploymentconfigs", "default")))?;
    fleet::namespaces().try_for_each(|name| lab.namespace(&name))?;
    set_policies(lab, policy)?;
    model.copy(lab, 0..CONFIGS, 3)?;
    model.copy(lab, CONFIGS..configs, 1)
}

fn set_policies(lab: &Lab, spec: &Value) -> Result<()> {
    fleet::namespaces().try_for_each(|namespace| lab.set_policy(&namespace, POLICY, spec))
}

/// Gives some configs a pod each, because a rollout without pods skips its steps, and then a fourth
/// revision.
fn hold_rollouts(lab: &Lab) -> Result<()> {
    let url = |number| {
        format!(
            "{}/app{number}",
            path("deploymentconfigs", &namespace_of(number))
        )
    };
    let change = json!({"spec": {"template": {"metadata": {"annotations": {"release": "4"}}}}});
    lab.in_parallel(HELD, |number| {
        lab.api
            .patch(&url(number), &json!({"spec": {"replicas": 1}}))?;
        lab.await_status(&url(number), 3, "availableReplicas", 1);
        Ok(lab.api.patch(&url(number), &change).map(drop)?)
    })?;
    (0..HELD).for_each(|number| lab.await_status(&url(number), 4, "state", "Paused"));
    Ok(())
}

/// Returns once the daemon is quiet and `is_done`. One that waits for slow replies seems quiet too.
/// This gives up only if the requests stop, because the work outlasts any one wait.
fn await_rest(daemon: &Daemon, is_done: impl Fn() -> bool) {
    loop {
        daemon.await_quiet();
        if is_done() {
            return;
        }
        let before = daemon.requests();
        wait_until("the daemon to go on with its work", || {
            daemon.requests() > before || is_done()
        });
    }
}

/// How many of them the fleet's namespaces hold.
fn count(lab: &Lab, plural: &str) -> Option<usize> {
    let in_namespace = |namespace: String| {
        let list = lab.api.get(&path(plural, &namespace)).ok()?;
        list["items"].as_array().map(Vec::len)
    };
    fleet::namespaces().map(in_namespace).sum()
}

/// It would write two objects of endpoints for each Service, which takes minutes. The daemon reads
/// none of them without a route. The cluster is of no use for pods afterwards.
fn suspend_controller_manager(lab: &Lab) -> Result<()> {
    let folder = format!("{}/", lab.cluster.dir().display());
    let pid = procfs::process_with(&["kube-controller-manager", &folder]);
    let pid = pid.context("this cluster has no controller manager")?;
    let mut kill = Command::new("sh");
    let status = kill.args(["-c", &format!("kill -STOP {pid}")]).status()?;
    ensure!(status.success(), "cannot suspend the controller manager");
    Ok(())
}
