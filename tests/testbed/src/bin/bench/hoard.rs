//! One namespace stores more than its limit in the cache, while another rolls out.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::hostile;

use crate::figures::{self, Figure, median};
use crate::lab::{Daemon, Lab, path, template};
use crate::procfs::{memory, peak_mebibytes};
use crate::rolling::{Application, Contender};
use crate::tenants::{QUIET_ROUNDS, config_with, time_rollouts};

const NAMESPACE: &str = "hoard";
/// Each is 95 KiB, and within every limit.
const LARGE_CONFIGS: usize = 400;
const TINY_OBJECTS: usize = 2000;
const FULL_STREAMS: usize = 10;
/// Each takes 200 KiB in the cache, and belongs to a config that is served. So together they take
/// the namespace past all the room that such configs have.
const REVISIONS: usize = 150;

pub fn past_the_limit(lab: &Lab) -> Result<()> {
    let daemon = lab.daemon()?;
    lab.namespace(NAMESPACE)?;
    // A Deployment's time shows how much the API server itself is slowed.
    let mut probes = vec![];
    for contender in [Contender::Pod, Contender::Deployment] {
        probes.push(Application::start(lab, contender, "default", 10)?);
    }
    let usual = time_rollouts(&mut probes, |rounds| rounds < QUIET_ROUNDS)?;

    let (began, is_over) = (Instant::now(), AtomicBool::new(false));
    let (filled, meanwhile) = std::thread::scope(|scope| {
        let filling = scope.spawn(|| {
            let result = fill(lab, &daemon);
            is_over.store(true, Ordering::SeqCst);
            result
        });
        let meanwhile = time_rollouts(&mut probes, |rounds| {
            rounds == 0 || !is_over.load(Ordering::SeqCst)
        });
        (filling.join().expect("filling panicked"), meanwhile)
    });
    let (mut figures, meanwhile) = (filled?, meanwhile?);
    figures.push(Figure::seconds(
        "filling took",
        began.elapsed().as_secs_f64(),
    ));
    let once_full = time_rollouts(&mut probes, |rounds| rounds < QUIET_ROUNDS)?;
    ensure_full(&daemon)?;
    figures.extend(memory("the daemon", daemon.process.id())?);

    daemon.stop();
    let daemon = lab.daemon()?;
    let after_restart = time_rollouts(&mut probes, |rounds| {
        rounds < QUIET_ROUNDS || daemon.configs_in("Paused").unwrap_or(0) == 0
    })?;
    ensure_full(&daemon)?;
    figures.extend(memory("after a restart", daemon.process.id())?);

    for (index, probe) in probes.iter().enumerate() {
        let name = format!("{:?}", probe.contender);
        let usual = &usual[index];
        figures.push(Figure::median_seconds(
            format!("{name}: usual update of 10 replicas"),
            usual,
        ));
        for (when, times) in [
            ("while it is filled", &meanwhile),
            ("once it is full", &once_full),
            ("after a restart", &after_restart),
        ] {
            let ratio = median(&times[index]) / median(usual);
            figures.push(Figure::number(
                format!("{name}: {when}, divided by the usual"),
                ratio,
            ));
        }
    }
    figures::print("One namespace past its limit in the cache", &[figures]);
    Ok(())
}

fn ensure_full(daemon: &Daemon) -> Result<()> {
    let full = daemon.sum("rolloutd_namespace_cache_full", &[]);
    ensure!(full == Some(1.), "the namespace has not reached its limit");
    Ok(())
}

/// It sends one request at a time, as `kubectl apply` does.
fn fill(lab: &Lab, daemon: &Daemon) -> Result<Vec<Figure>> {
    let store = |plural: &str, object: Value| lab.api.post(&path(plural, NAMESPACE), &object);
    let before = peak_mebibytes(daemon.process.id())?;
    for number in 0..LARGE_CONFIGS {
        store(
            "deploymentconfigs",
            config_with(&format!("large{number}"), &hostile::short_words()),
        )?;
    }
    let growth = peak_mebibytes(daemon.process.id())? - before;
    for number in 0..TINY_OBJECTS {
        let name = format!("tiny{number}");
        store(
            "deploymentconfigs",
            config_with(&name, &json!({"paused": true})),
        )?;
        store("imagestreams", hostile::stream(&name, 0, 0))?;
        lab.set_policy(NAMESPACE, &name, &json!({}))?;
    }
    for number in 0..FULL_STREAMS {
        store(
            "imagestreams",
            hostile::stream(&format!("full{number}"), 1000, 0),
        )?;
    }
    for number in 0..REVISIONS {
        store(
            "replicationcontrollers",
            revision(&format!("large{number}")),
        )?;
    }
    let label = format!("growth from {LARGE_CONFIGS} configs that are 37 MiB in all");
    Ok(vec![Figure::mebibytes(label, growth)])
}

/// A rollout that waits for a deployer which never comes, so the daemon keeps its frozen config.
fn revision(config: &str) -> Value {
    let mut template = template(config, 1);
    let mut frozen = config_with(config, &json!({}));
    frozen["spec"]["template"]["spec"]["containers"][0]["args"] = json!(["a".repeat(200 << 10)]);
    template["metadata"]["labels"]["deployment"] = json!(format!("{config}-1"));
    json!({
        "metadata": {
            "name": format!("{config}-1"),
            "labels": {"openshift.io/deployment-config.name": config},
            "annotations": {
                "openshift.io/deployment.phase": "New",
                "openshift.io/encoded-deployment-config": frozen.to_string(),
                "deploy.openshift.io/deployer-pod.ignore": "true",
            },
        },
        "spec": {"replicas": 0, "template": template},
    })
}
