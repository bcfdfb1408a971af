//! The daemon in a large cluster.
//!
//! Filling the cluster takes most of the time, so two builds take turns on the same one.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::Builds;
use crate::figures::{self, Figure};
use crate::fleet::{self, Model, namespace_of};
use crate::lab::{Daemon, Lab, path};
use crate::procfs::{cpu_seconds, memory};
use crate::rolling::{Application, Contender};

/// How long the daemon is watched while it has nothing to do. Each watch is renewed in that time.
const IDLE: Duration = Duration::from_secs(60);
const ROUNDS: usize = 10;
/// A large cluster makes each start of a daemon slow, so a build's turn has several updates.
const TURNS: usize = 4;
const UPDATES_IN_A_TURN: usize = 5;

pub fn at_scale(lab: &Lab, builds: &Builds) -> Result<()> {
    let all = builds.all();
    let mut columns = figures::in_rounds(ROUNDS, all.len(), |_, build| {
        let daemon = lab.daemon_of(all[build])?;
        let figures = memory("after a start", daemon.process.id());
        daemon.stop();
        figures
    })?;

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
    let model = Model::roll_out(lab, None)?;
    daemon.stop();
    let times = time_rollouts(lab, builds, &mut probes)?;
    add_columns(&mut columns, times);
    figures::print("An empty cluster", &columns);

    fleet::namespaces().try_for_each(|name| lab.namespace(&name))?;
    model.copy(lab, 0..1000, 3)?;
    let columns = measure_each(lab, builds, 0..1000, |_| Ok(vec![]))?;
    figures::print(
        "1,000 configs with 20 env entries each, and 3,000 revisions",
        &columns,
    );

    add_unrelated_pods(lab, 10_000)?;
    // After a baseline's turn the current build writes every status again, so the baseline must too.
    let columns = measure_each(lab, builds, 0..1000, |_| Ok(vec![]))?;
    figures::print("The same, and 10,000 unrelated pods", &columns);

    model.copy(lab, 1000..10_000, 1)?;
    let mut columns = measure_each(lab, builds, 0..10_000, |daemon| {
        let mut figures = watch_idle(daemon, IDLE)?;
        for _ in 0..ROUNDS {
            update_each(&mut probes)?;
        }
        figures.extend(memory(
            "after that, and being scraped",
            daemon.process.id(),
        )?);
        Ok(figures)
    })?;
    add_columns(&mut columns, time_rollouts(lab, builds, &mut probes)?);
    figures::print("10,000 configs, and 12,000 revisions", &columns);
    Ok(())
}

/// Starts each build twice. The first daemon writes the statuses of `new_configs`, and the second
/// is given to `measure_more`.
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
        let (mut figures, second) = start_twice(lab, rolloutd, |_| Ok(()))?;
        figures.extend(measure_more(&second)?);
        second.stop();
        columns.push(figures);
    }
    Ok(columns)
}

/// The memory of two daemons in turn. The first does what is due, and runs through `work`. The
/// second starts on a cluster at rest, and is returned.
pub fn start_twice(
    lab: &Lab,
    rolloutd: &Path,
    work: impl FnOnce(&Daemon) -> Result<()>,
) -> Result<(Vec<Figure>, Daemon)> {
    let first = start_until_quiet(lab, rolloutd)?;
    work(&first)?;
    let mut figures = memory("after writing every new status", first.process.id())?;
    figures.push(Figure::count("requests until then", first.requests()));
    first.stop();

    let second = start_until_quiet(lab, rolloutd)?;
    figures.extend(memory("after a restart", second.process.id())?);
    Ok((figures, second))
}

fn start_until_quiet(lab: &Lab, rolloutd: &Path) -> Result<Daemon> {
    let daemon = lab.daemon_of(rolloutd)?;
    daemon.await_quiet();
    Ok(daemon)
}

pub fn watch_idle(daemon: &Daemon, span: Duration) -> Result<Vec<Figure>> {
    let (requests_before, writes_before) = (daemon.requests(), daemon.writes());
    let cpu_before = cpu_seconds(daemon.process.id())?;
    std::thread::sleep(span);
    let cpu = cpu_seconds(daemon.process.id())? - cpu_before;
    let requests = daemon.requests() - requests_before;
    Ok(vec![
        Figure::seconds(format!("idle for {span:?}: processor time"), cpu),
        Figure::count("idle: requests besides watches and the Lease", requests),
        Figure::count(
            "idle: writes besides the Lease's",
            daemon.writes() - writes_before,
        ),
    ])
}

/// Returns a column for each build.
fn time_rollouts(
    lab: &Lab,
    builds: &Builds,
    probes: &mut [Application],
) -> Result<Vec<Vec<Figure>>> {
    let all = builds.all();
    figures::in_rounds(TURNS, all.len(), |_, build| {
        let daemon = start_until_quiet(lab, all[build])?;
        let mut figures = vec![];
        for _ in 0..UPDATES_IN_A_TURN {
            figures.extend(update_each(probes)?);
        }
        daemon.stop();
        Ok(figures)
    })
}

fn update_each(probes: &mut [Application]) -> Result<Vec<Figure>> {
    let update = |probe: &mut Application| {
        let label = format!("{:?}: update of 10 replicas", probe.contender);
        Ok(Figure::seconds(label, probe.update()?))
    };
    probes.iter_mut().map(update).collect()
}

fn add_columns(columns: &mut [Vec<Figure>], more: Vec<Vec<Figure>>) {
    for (column, more) in columns.iter_mut().zip(more) {
        column.extend(more);
    }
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
