//! Three hundred rollouts at once.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::{Context, Result};
use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use serde_json::{Value, json};
use testbed::{Recording, audit, wait_for, wait_until};

use crate::Builds;
use crate::figures::{self, Figure};
use crate::lab::{Lab, config, path, template};
use crate::procfs::cpu_seconds;
use crate::requests;

const COUNT: usize = 300;
/// Two bursts of the same build can differ by a tenth.
const ROUNDS: usize = 4;
const PHASE: &str = "openshift.io/deployment.phase";
const TIMEOUT_SECONDS: i64 = 30;

pub fn of_configs(builds: &Builds) -> Result<()> {
    let heading = format!("{COUNT} new configs of 1 replica, whose deployer pods succeed at once");
    figures::print(&heading, &on_new_clusters(builds, roll_out_configs)?);
    Ok(())
}

pub fn of_timeouts(builds: &Builds) -> Result<()> {
    let heading = format!("{COUNT} rollouts that time out in the same second");
    figures::print(&heading, &on_new_clusters(builds, time_out_rollouts)?);
    Ok(())
}

/// Measures in rounds. Returns a column for each build.
fn on_new_clusters(
    builds: &Builds,
    measure: fn(&Lab) -> Result<Vec<Figure>>,
) -> Result<Vec<Vec<Figure>>> {
    let mut columns: Vec<_> = builds.all().iter().map(|_| vec![]).collect();
    for round in 0..ROUNDS {
        let labs = Lab::one_for_each(builds)?;
        for build in figures::turns(round, labs.len()) {
            figures::add_round(&mut columns[build], measure(&labs[build])?);
        }
    }
    Ok(columns)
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
    let mut requests = audit::requests(&lab.cluster)?;
    requests.retain(|request| request.agent == "rolloutd");
    figures.extend(requests::for_each_rollout("", &[requests], COUNT)?);
    Ok(figures)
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
