//! Three hundred rollouts at once.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use serde_json::{Value, json};
use testbed::{Recording, audit, wait_for, wait_until};

use crate::figures::{self, Figure};
use crate::lab::{Lab, config, path, template};
use crate::procfs::cpu_seconds;

const COUNT: usize = 300;
const PHASE: &str = "openshift.io/deployment.phase";
const TIMEOUT_SECONDS: i64 = 30;

pub fn of_configs(labs: &[Lab]) -> Result<()> {
    let columns = labs
        .iter()
        .map(roll_out_configs)
        .collect::<Result<Vec<_>>>()?;
    let heading = format!("{COUNT} new configs of 1 replica, whose deployer pods succeed at once");
    figures::print(&heading, &columns);
    Ok(())
}

pub fn of_timeouts(labs: &[Lab]) -> Result<()> {
    let columns = labs
        .iter()
        .map(time_out_rollouts)
        .collect::<Result<Vec<_>>>()?;
    figures::print(
        &format!("{COUNT} rollouts that time out in the same second"),
        &columns,
    );
    Ok(())
}

fn roll_out_configs(lab: &Lab) -> Result<Vec<Figure>> {
    // The API for oc is off, so that the processor time is that of the controllers alone.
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
    daemon.await_quiet();
    let cpu = cpu_seconds(daemon.process.id())? - cpu;

    let mut figures = vec![
        Figure::seconds("time until all are Complete", took),
        Figure::seconds("the daemon's processor time", cpu),
    ];
    figures.extend(writes_for_each_rollout(lab)?);
    Ok(figures)
}

/// The total, and then each combination of verb, resource and status code.
fn writes_for_each_rollout(lab: &Lab) -> Result<Vec<Figure>> {
    let mut writes = BTreeMap::<String, usize>::new();
    for request in audit::requests(&lab.cluster)? {
        if request.agent == "rolloutd" && request.is_write() {
            let kind = format!("  {} {} {}", request.verb, request.resource, request.code);
            *writes.entry(kind).or_default() += 1;
        }
    }
    ensure!(
        !writes.is_empty(),
        "the audit log has none of the daemon's writes"
    );
    let total = ("writes for each rollout".to_owned(), writes.values().sum());
    let average =
        |(label, count): (String, usize)| Figure::number(label, count as f64 / COUNT as f64);
    Ok([total].into_iter().chain(writes).map(average).collect())
}

fn time_out_rollouts(lab: &Lab) -> Result<Vec<Figure>> {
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

    // The revisions cannot all be created in one second, so each is given the same start time.
    let revisions = path("replicationcontrollers", "default");
    let started = Utc::now().trunc_subsecs(0);
    lab.in_parallel(COUNT, |number| {
        let revision = new_revision(&format!("web{number}"), started);
        Ok(lab.api.post(&revisions, &revision).map(drop)?)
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
    // The daemon adds a second, because a stored start time is rounded down.
    let due = started + TimeDelta::seconds(TIMEOUT_SECONDS + 1);
    // Looking any sooner would only take the processor from what is measured.
    std::thread::sleep(
        (due + TimeDelta::seconds(5) - Utc::now())
            .to_std()
            .unwrap_or_default(),
    );
    let failed_at = wait_for("the timeouts", || {
        Some(failure_times(&changes)).filter(|times| times.len() == COUNT)
    });
    let first = *failed_at.values().min().context("nothing failed")?;
    let last = *failed_at.values().max().context("nothing failed")?;
    Ok(vec![
        Figure::seconds(
            "the first, after the deadline",
            (first - due).as_seconds_f64(),
        ),
        Figure::seconds(
            "the last, after the deadline",
            (last - due).as_seconds_f64(),
        ),
        Figure::seconds("the API server's time for that many writes", floor),
    ])
}

/// The first revision of the config `name`, in phase New since `started`.
fn new_revision(name: &str, started: DateTime<Utc>) -> Value {
    let strategy = json!({"rollingParams": {"timeoutSeconds": TIMEOUT_SECONDS}});
    json!({
        "metadata": {
            "name": format!("{name}-1"),
            "labels": {"openshift.io/deployment-config.name": name},
            "annotations": {
                PHASE: "New",
                "openshift.io/encoded-deployment-config": config(name, 1, &strategy).to_string(),
                "rolloutd.dev/attempt": json!({ "startedAt": started }).to_string(),
            },
        },
        "spec": {"replicas": 0, "template": template(name, 1)},
    })
}

/// When each revision was first seen as Failed.
fn failure_times(revisions: &Recording) -> HashMap<String, DateTime<Utc>> {
    let mut times = HashMap::new();
    for change in revisions.changes() {
        let metadata = &change.object["metadata"];
        if metadata["annotations"][PHASE] == "Failed" {
            times
                .entry(metadata["name"].to_string())
                .or_insert(change.seen_at);
        }
    }
    times
}
