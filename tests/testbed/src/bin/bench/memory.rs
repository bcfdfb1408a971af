//! The daemon in a large cluster.
//!
//! Filling the cluster takes most of the time, so two builds take turns on the same one.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::wait_until;

use crate::Builds;
use crate::figures::{self, Figure};
use crate::lab::{Daemon, Lab, config, path};
use crate::procfs::{cpu_seconds, memory};
use crate::rolling::{Application, Contender};

const NAMESPACES: usize = 50;
/// How long the daemon is watched while it has nothing to do. Two builds get half of it each.
const IDLE: Duration = Duration::from_secs(60);
const ROUNDS: usize = 10;

pub fn at_scale(lab: &Lab, builds: &Builds) -> Result<()> {
    let mut columns = vec![];
    for rolloutd in builds.all() {
        let daemon = lab.daemon_of(rolloutd)?;
        columns.push(memory("after a start", daemon.process.id())?);
        daemon.stop();
    }

    let daemon = lab.daemon()?;
    let mut probes = vec![Application::start(lab, Contender::Podless, "default", 10)?];
    if builds.baseline.is_none() {
        // A Deployment's time shows how much slower the cluster itself becomes as it fills.
        probes.push(Application::start(
            lab,
            Contender::Deployment,
            "default",
            10,
        )?);
    }
    let model = Model::roll_out(lab)?;
    daemon.stop();
    for (rolloutd, figures) in builds.all().into_iter().zip(&mut columns) {
        let daemon = lab.daemon_of(rolloutd)?;
        figures.extend(time_rollouts(&mut probes)?);
        daemon.stop();
    }
    figures::print("An empty cluster", &columns);

    (0..NAMESPACES).try_for_each(|number| lab.namespace(&format!("team{number}")))?;
    model.copy(lab, 0..1000, 3)?;
    let columns = measure_each(lab, builds, 0..1000, |_| Ok(vec![]))?;
    figures::print(
        "1,000 configs with 20 env entries each, and 3,000 revisions",
        &columns,
    );

    add_unrelated_pods(lab, 10_000)?;
    let columns = measure_each(lab, builds, 0..0, |_| Ok(vec![]))?;
    figures::print("The same, and 10,000 unrelated pods", &columns);

    model.copy(lab, 1000..10_000, 1)?;
    let idle = IDLE / builds.all().len() as u32;
    let columns = measure_each(lab, builds, 1000..10_000, |daemon| {
        let mut figures = watch_idle(daemon, idle)?;
        figures.extend(time_rollouts(&mut probes)?);
        figures.extend(memory(
            "after that, and being scraped",
            daemon.process.id(),
        )?);
        Ok(figures)
    })?;
    figures::print("10,000 configs, and 12,000 revisions", &columns);
    Ok(())
}

/// Starts each build twice. The first daemon writes the statuses of `new_configs`. The second
/// starts on a cluster at rest, and is then given to `measure_more`.
fn measure_each(
    lab: &Lab,
    builds: &Builds,
    new_configs: Range<usize>,
    mut measure_more: impl FnMut(&Daemon) -> Result<Vec<Figure>>,
) -> Result<Vec<Vec<Figure>>> {
    let mut columns = vec![];
    for rolloutd in builds.all() {
        if !columns.is_empty() {
            // The previous build has written these statuses, and this one must have the same work.
            clear_statuses(lab, new_configs.clone())?;
        }
        let first = start_until_quiet(lab, rolloutd)?;
        let mut figures = memory("after writing every new status", first.process.id())?;
        figures.push(Figure::count("requests until then", first.requests()));
        first.stop();

        let second = start_until_quiet(lab, rolloutd)?;
        figures.extend(memory("after a restart", second.process.id())?);
        figures.extend(measure_more(&second)?);
        second.stop();
        columns.push(figures);
    }
    Ok(columns)
}

fn start_until_quiet(lab: &Lab, rolloutd: &Path) -> Result<Daemon> {
    let daemon = lab.daemon_of(rolloutd)?;
    daemon.await_quiet();
    Ok(daemon)
}

fn watch_idle(daemon: &Daemon, span: Duration) -> Result<Vec<Figure>> {
    let requests_before = daemon.requests();
    let cpu_before = cpu_seconds(daemon.process.id())?;
    std::thread::sleep(span);
    let cpu = cpu_seconds(daemon.process.id())? - cpu_before;
    let requests = daemon.requests() - requests_before;
    Ok(vec![
        Figure::seconds(format!("idle for {span:?}: processor time"), cpu),
        Figure::count("idle: requests besides watches and the Lease", requests),
    ])
}

fn time_rollouts(probes: &mut [Application]) -> Result<Vec<Figure>> {
    let mut times = vec![vec![]; probes.len()];
    for _ in 0..ROUNDS {
        for (probe, times) in probes.iter_mut().zip(&mut times) {
            times.push(probe.update()?);
        }
    }
    let figures = probes.iter().zip(&times).map(|(probe, times)| {
        Figure::median_seconds(
            format!("{:?}: update of 10 replicas", probe.contender),
            times,
        )
    });
    Ok(figures.collect())
}

fn namespace_of(number: usize) -> String {
    format!("team{}", number % NAMESPACES)
}

fn add_unrelated_pods(lab: &Lab, count: usize) -> Result<()> {
    let pod = json!({
        "metadata": {"generateName": "other-"},
        "spec": {"schedulerName": "none", "containers": [{"name": "a", "image": "a"}]},
    });
    lab.in_parallel(count, |number| {
        lab.api.post(&path("pods", &namespace_of(number)), &pod)?;
        Ok(())
    })
}

fn clear_statuses(lab: &Lab, numbers: Range<usize>) -> Result<()> {
    lab.in_parallel(numbers.len(), |offset| {
        let number = numbers.start + offset;
        let configs = path("deploymentconfigs", &namespace_of(number));
        lab.api.patch(
            &format!("{configs}/app{number}/status"),
            &json!({"status": null}),
        )?;
        Ok(())
    })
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
            let variable = |number| {
                json!({
                    "name": format!("SETTING_NUMBER_{number}"),
                    "value": format!("a value of version {version} for model"),
                })
            };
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

    /// Creates a copy of the config for each of `numbers`, with its newest `revisions` revisions.
    fn copy(&self, lab: &Lab, numbers: Range<usize>, revisions: usize) -> Result<()> {
        lab.in_parallel(numbers.len(), |offset| {
            let number = numbers.start + offset;
            let name = format!("app{number}");
            let namespace = namespace_of(number);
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
