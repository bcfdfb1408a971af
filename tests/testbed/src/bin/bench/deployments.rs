//! The daemon's memory beside many Deployments, first unguarded and then guarded.

use anyhow::Result;
use serde_json::json;

use crate::figures::{self, Figure};
use crate::fleet::{namespace_of, namespaces};
use crate::lab::{Lab, deployment, path};
use crate::memory::start_twice;
use crate::procfs::memory;

const DEPLOYMENTS: usize = 10_000;

pub fn at_scale(lab: &Lab) -> Result<()> {
    let url = |number| path("deployments", &namespace_of(number));
    let daemon = lab.daemon()?;
    daemon.await_quiet();
    let mut figures = memory("in an empty cluster", daemon.process.id())?;
    for namespace in namespaces() {
        lab.namespace(&namespace)?;
        lab.set_policy(&namespace, "empty", &json!({}))?;
    }
    lab.in_parallel(DEPLOYMENTS, |number| {
        let mut object = deployment(&format!("app{number}"), 1);
        let variable = |it| json!({"name": format!("SETTING_NUMBER_{it}"), "value": format!("a value for app{number}")});
        object["spec"]["template"]["spec"]["containers"][0]["env"] = (0..20).map(variable).collect();
        Ok(lab.api.post(&url(number), &object).map(drop)?)
    })?;
    lab.in_parallel(DEPLOYMENTS, |number| {
        let url = format!("{}/app{number}", url(number));
        // Kubernetes takes minutes over so many.
        while lab.api.get(&url)?["status"]["availableReplicas"] != 1 {
            std::thread::sleep(std::time::Duration::from_secs(2));
        }
        Ok(())
    })?;
    figures.extend(memory("after seeing them made", daemon.process.id())?);
    daemon.stop();
    let daemon = lab.daemon()?;
    daemon.await_quiet();
    figures.extend(memory("after a restart", daemon.process.id())?);
    daemon.stop();
    figures::print(
        "10,000 unguarded Deployments, with 20 env entries and a pod each",
        &[figures],
    );

    let annotation = json!({"metadata": {"annotations": {"rolloutd.dev/policy": "empty"}}});
    lab.in_parallel(DEPLOYMENTS, |number| {
        Ok(lab
            .api
            .patch(&format!("{}/app{number}", url(number)), &annotation)
            .map(drop)?)
    })?;
    let (mut figures, daemon) = start_twice(lab, &lab.rolloutd, |_| Ok(()))?;
    let healthy = daemon.configs_in("Healthy").unwrap_or(0);
    figures.push(Figure::count("Healthy", healthy));
    figures::print("The same, guarded", &[figures]);
    Ok(())
}
