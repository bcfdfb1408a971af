//! `rolloutd list` beside `kubectl get`, over a large fleet.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use testbed::wait_for;

use crate::figures::{self, Figure, median};
use crate::lab::{Lab, config, path};

const CONFIGS: usize = 10_000;
const NAMESPACES: usize = 50;
const ROUNDS: usize = 5;

pub fn of_fleet(lab: &Lab) -> Result<()> {
    fill(lab)?;
    let (mut ours, mut kubectls) = (vec![], vec![]);
    for _ in 0..ROUNDS {
        ours.push(seconds_to_list(&mut lab.command("list -A"))?);
        kubectls.push(seconds_to_list(
            lab.cluster.kubectl().args(["get", "dc", "-A"]),
        )?);
    }
    let figures = vec![
        Figure::median_seconds("rolloutd list -A", &ours),
        Figure::median_seconds("kubectl get dc -A", &kubectls),
        Figure::number(
            "the first, divided by the second",
            median(&ours) / median(&kubectls),
        ),
    ];
    figures::print("Listing 10,000 configs", &[figures]);
    Ok(())
}

/// Each config gets the status that the daemon has written for the first one.
fn fill(lab: &Lab) -> Result<()> {
    (0..NAMESPACES).try_for_each(|number| lab.namespace(&format!("team{number}")))?;
    let create = |number: usize| -> Result<String> {
        let configs = path("deploymentconfigs", &format!("team{}", number % NAMESPACES));
        let name = format!("app{number}");
        lab.api.post(&configs, &config(&name, 1, &json!({})))?;
        Ok(format!("{configs}/{name}"))
    };
    let daemon = lab.daemon_with(&["--deployer-image", "none", "--executor", "controller"])?;
    let first = create(0)?;
    let status = wait_for("the first config", || {
        let status = lab.api.get(&first).ok()?["status"].take();
        (status["state"] == "Healthy").then_some(status)
    });
    daemon.stop();
    lab.in_parallel(CONFIGS - 1, |number| {
        let path = format!("{}/status", create(number + 1)?);
        lab.api.patch(&path, &json!({ "status": status }))?;
        Ok(())
    })
}

fn seconds_to_list(command: &mut Command) -> Result<f64> {
    let began = Instant::now();
    let output = command.output()?;
    let seconds = began.elapsed().as_secs_f64();
    let rows = String::from_utf8(output.stdout)?.matches("Healthy").count();
    ensure!(rows == CONFIGS, "{command:?} lists {rows} healthy configs");
    Ok(seconds)
}
