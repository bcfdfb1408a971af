//! The daemon in a large cluster.

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::wait_until;

use crate::figures::{cpu_seconds, memory, spread};
use crate::lab::{Daemon, Lab, config, path};
use crate::rolling::{Application, Contender};

const NAMESPACES: usize = 50;
const IDLE: Duration = Duration::from_secs(60);

pub fn at_scale(lab: &Lab) -> Result<()> {
    let daemon = lab.daemon()?;
    println!("An empty cluster: {}", memory(daemon.process.id())?);
    let mut probes = vec![];
    for contender in [Contender::Deployment, Contender::Podless] {
        probes.push(Application::start(lab, contender, "default", 10)?);
    }
    time_rollouts(&mut probes)?;
    let model = Model::roll_out(lab)?;
    daemon.stop();

    (0..NAMESPACES).try_for_each(|number| lab.namespace(&format!("team{number}")))?;
    model.copy(lab, 0..1000, 3)?;
    restart(
        lab,
        "1,000 configs with 20 env entries each, and 3,000 revisions",
    )?
    .stop();

    let pod = json!({"schedulerName": "none", "containers": [{"name": "a", "image": "a"}]});
    let pods = |number| path("pods", &format!("team{}", number % NAMESPACES));
    lab.in_parallel(10_000, |number| {
        Ok(lab
            .api
            .post(
                &pods(number),
                &json!({"metadata": {"generateName": "other-"}, "spec": pod}),
            )
            .map(drop)?)
    })?;
    restart(lab, "The same, and 10,000 unrelated pods")?.stop();

    model.copy(lab, 1000..10_000, 1)?;
    let daemon = restart(lab, "10,000 configs, and 12,000 revisions")?;
    let requests = daemon.requests();
    let cpu = cpu_seconds(daemon.process.id())?;
    std::thread::sleep(IDLE);
    let cpu = cpu_seconds(daemon.process.id())? - cpu;
    println!(
        "  idle for {IDLE:?}: {cpu:.2} CPU s, and {} requests besides its watches and the Lease",
        daemon.requests() - requests
    );
    time_rollouts(&mut probes)?;
    println!(
        "  after that, and being scraped: {}",
        memory(daemon.process.id())?
    );
    Ok(())
}

/// A Deployment's time shows how much slower the cluster itself has become.
fn time_rollouts(probes: &mut [Application]) -> Result<()> {
    let mut times = [vec![], vec![]];
    for _ in 0..10 {
        for (probe, times) in probes.iter_mut().zip(&mut times) {
            times.push(probe.update()?);
        }
    }
    println!(
        "  10 replicas: a Deployment {}, podless {}",
        spread(&times[0]),
        spread(&times[1])
    );
    Ok(())
}

/// The first daemon writes the new configs' statuses, and the second starts on a cluster at rest.
fn restart(lab: &Lab, heading: &str) -> Result<Daemon> {
    let first = lab.daemon()?;
    first.settle();
    println!(
        "{heading}\n  after writing every new status: {}",
        memory(first.process.id())?
    );
    first.stop();
    let second = lab.daemon()?;
    second.settle();
    println!("  after a restart: {}", memory(second.process.id())?);
    Ok(second)
}

/// A config and its three revisions, as the daemon really made them.
struct Model {
    config: Value,
    revisions: Vec<Value>,
}

impl Model {
    fn roll_out(lab: &Lab) -> Result<Model> {
        let url = format!("{}/model", path("deploymentconfigs", "default"));
        let mut model = Model {
            config: config("model", 0, &json!({})),
            revisions: vec![],
        };
        for version in 1..=3 {
            let variable = |number| json!({"name": format!("SETTING_NUMBER_{number}"), "value": format!("a value of version {version} for model")});
            model.config["spec"]["template"]["spec"]["containers"][0]["env"] =
                (0..20).map(variable).collect();
            lab.api.apply(&url, &model.config)?;
            wait_until("the model", || {
                lab.api.get(&url).is_ok_and(|it| {
                    it["status"]["latestVersion"] == version && it["status"]["phase"] == "Complete"
                })
            });
            model.revisions.push(lab.api.get(&format!(
                "{}/model-{version}",
                path("replicationcontrollers", "default")
            ))?);
        }
        Ok(model)
    }

    fn copy(&self, lab: &Lab, numbers: Range<usize>, revisions: usize) -> Result<()> {
        lab.in_parallel(numbers.len(), |offset| {
            let (name, namespace) = (
                format!("app{}", numbers.start + offset),
                format!("team{}", offset % NAMESPACES),
            );
            let renamed = |object: &Value| {
                serde_json::from_str::<Value>(&object.to_string().replace("model", &name))
            };
            let config = lab.api.post(
                &path("deploymentconfigs", &namespace),
                &renamed(&self.config)?,
            )?;
            for revision in &self.revisions[3 - revisions..] {
                let mut revision = renamed(revision)?;
                let metadata = &mut revision["metadata"];
                metadata["ownerReferences"][0]["uid"] = config["metadata"]["uid"].clone();
                ["namespace", "uid", "resourceVersion", "managedFields"]
                    .iter()
                    .for_each(|field| metadata[field] = Value::Null);
                lab.api
                    .post(&path("replicationcontrollers", &namespace), &revision)?;
            }
            Ok(())
        })
    }
}
