//! Three hundred rollouts at once.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use anyhow::Result;
use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use serde_json::json;
use testbed::{audit, wait_for, wait_until};

use crate::figures::cpu_seconds;
use crate::lab::{Lab, config, path, template};

const COUNT: usize = 300;
const PHASE: &str = "openshift.io/deployment.phase";

pub fn of_configs(lab: &Lab) -> Result<()> {
    // Without the API for oc, because the figure to compare with is for OpenShift's controller alone.
    let daemon = lab.daemon_with(&["--deployer-image", "localhost/rolloutd:instant"])?;
    let (began, cpu) = (Instant::now(), cpu_seconds(daemon.process.id())?);
    let configs = path("deploymentconfigs", audit::NAMESPACE);
    let changes = lab.api.record(&configs)?;
    lab.in_parallel(COUNT, |number| {
        Ok(lab
            .api
            .post(&configs, &config(&format!("web{number}"), 1, &json!({})))
            .map(drop)?)
    })?;
    for name in (0..COUNT).map(|number| format!("web{number}")) {
        wait_for(&name, || {
            changes.find(0, |it| {
                it["metadata"]["name"] == name && it["status"]["phase"] == "Complete"
            })
        });
    }
    let took = began.elapsed().as_secs_f64();
    daemon.settle();
    let cpu = cpu_seconds(daemon.process.id())? - cpu;

    let mut writes = BTreeMap::<_, f64>::new();
    for request in audit::requests(&lab.cluster)?
        .into_iter()
        .filter(|it| it.agent == "rolloutd" && it.is_write())
    {
        *writes
            .entry(format!(
                "{} {} {}",
                request.verb, request.resource, request.code
            ))
            .or_default() += 1. / COUNT as f64;
    }
    println!("{COUNT} new configs of 1 replica, whose deployer pods succeed at once");
    println!(
        "  {took:.1} s to all Complete, {cpu:.2} CPU s, {:.1} writes a rollout: {writes:.1?}",
        writes.values().sum::<f64>()
    );
    Ok(())
}

pub fn of_timeouts(lab: &Lab) -> Result<()> {
    let quotas = path("resourcequotas", "default");
    lab.api.post(
        &quotas,
        &json!({"metadata": {"name": "none"}, "spec": {"hard": {"pods": "0"}}}),
    )?;
    wait_until("the quota", || {
        lab.api
            .get(&format!("{quotas}/none"))
            .is_ok_and(|quota| quota["status"]["hard"].is_object())
    });

    // Revisions cannot all be made in one second, so each is given the same start, as a retry would.
    let (revisions, started) = (
        path("replicationcontrollers", "default"),
        Utc::now().trunc_subsecs(0),
    );
    lab.in_parallel(COUNT, |number| {
        let name = format!("web{number}");
        let frozen = config(&name, 1, &json!({"rollingParams": {"timeoutSeconds": 30}}));
        let annotations = json!({
            PHASE: "New",
            "openshift.io/encoded-deployment-config": frozen.to_string(),
            "rolloutd.dev/attempt": json!({ "startedAt": started }).to_string(),
        });
        let metadata = json!({"name": format!("{name}-1"), "labels": {"openshift.io/deployment-config.name": name}, "annotations": annotations});
        Ok(lab.api.post(&revisions, &json!({"metadata": metadata, "spec": {"replicas": 0, "template": template(&name, 1)}})).map(drop)?)
    })?;
    let changes = lab.api.record(&revisions)?;
    let began = Instant::now();
    let note = json!({"metadata": {"annotations": {"example.com/note": "a"}}});
    lab.in_parallel(COUNT, |number| {
        Ok(lab
            .api
            .patch(&format!("{revisions}/web{number}-1"), &note)
            .map(drop)?)
    })?;
    let floor = began.elapsed().as_secs_f64();

    let _daemon = lab.daemon()?;
    let due = started + TimeDelta::seconds(31);
    // Looking any sooner would only take the processor from what is measured.
    std::thread::sleep(
        (due + TimeDelta::seconds(5) - Utc::now())
            .to_std()
            .unwrap_or_default(),
    );
    let failed_at = wait_for("the timeouts", || {
        let failures = changes
            .changes()
            .into_iter()
            .rev()
            .filter(|it| it.object["metadata"]["annotations"][PHASE] == "Failed");
        let firsts: HashMap<_, DateTime<Utc>> = failures
            .map(|it| (it.object["metadata"]["name"].to_string(), it.seen_at))
            .collect();
        (firsts.len() == COUNT).then_some(firsts)
    });
    let [first, last] = [failed_at.values().min(), failed_at.values().max()]
        .map(|at| at.map_or(0., |at| (*at - due).as_seconds_f64()));
    println!("{COUNT} rollouts that time out in the same second");
    println!(
        "  the first {first:.3} s and the last {last:.3} s after the deadline; the API server needs {floor:.3} s for that many writes"
    );
    Ok(())
}
