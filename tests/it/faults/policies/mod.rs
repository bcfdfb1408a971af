//! The same faults, for rollouts under policies with steps, traffic, gates and tracking.

mod deployments;
mod history;
mod promises;
mod tests;
mod user;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use fastrand::Rng;
use history::History;
use user::{Kind, User};

use super::network::{Client, Network};
use super::properties::no_further_writes;
use super::run::StopOnDrop;
use super::supervisor::Supervisor;
use super::{SEED, given_seed};
use crate::kit::*;

/// Half are configs, and half are Deployments.
const WORKLOADS: usize = 16;
const MAX_STORM: Duration = Duration::from_secs(1800);
/// Longer than a drain, at whose end the daemon may still have a write to make.
const SILENCE: Duration = Duration::from_secs(4);
const RECORDED: [&str; 8] = [
    "dc",
    "rc",
    "deployments",
    // Those with this label only keep the timeline of a config's revision.
    "rolloutruns?labelSelector=!rolloutd.dev/record-of",
    "replicasets",
    "pods",
    "services",
    "httproutes",
];
/// A run proves too little unless some rollout has ended in each of these ways.
const OUTCOMES: [&str; 4] = ["complete", "cancelled", "superseded", "gate_failed"];

#[test]
fn a_short_run_breaks_no_promise() {
    run(given_seed().unwrap_or(1), 40);
}

#[test]
#[ignore = "takes many minutes"]
fn soak() {
    run(
        given_seed().unwrap_or_else(|| fastrand::u32(..).into()),
        300,
    );
}

fn run(seed: u64, rollouts: usize) {
    println!("{SEED}={seed} replays this run");
    let mut rng = Rng::with_seed(seed);
    let project = Project::without_daemon();
    let prometheus = project.start_prometheus();
    let recordings = RECORDED.map(|it| project.record(it));
    let network = Network::start(&project, rng.fork());
    let flags = vec!["--prometheus".to_owned(), prometheus.url()];
    let mut supervisor = Supervisor::start(&project, network.kubeconfig(Client::Daemon), flags);
    let kinds = Kind::ALL.into_iter().cycle().take(WORKLOADS).enumerate();
    let user = |(number, kind)| {
        let workload = [Workload::Config, Workload::Deployment][2 * number / WORKLOADS];
        User::new(&project, format!("web{number}"), kind, workload, rng.fork())
    };
    let mut users = Vec::from_iter(kinds.map(user));
    let histories = || History::of_each_config(recordings.iter().flat_map(|it| it.changes()));

    let (is_calm, is_over) = (&AtomicBool::new(false), &AtomicBool::new(false));
    let (api, routes) = (&project.api, &project.path("httproutes"));
    let mut gateway = rng.fork();
    scope(|scope| {
        let _stop = (StopOnDrop(is_calm), StopOnDrop(is_over));
        scope.spawn(move || {
            while !is_over.load(Ordering::Relaxed) {
                // The Gateway answers late, and so at times for a route that has changed since.
                let routes = api.get(routes).unwrap();
                sleep(Duration::from_millis(gateway.u64(50..700)));
                for route in routes.list("/items") {
                    testbed::accept_route(api, route).unwrap();
                }
            }
        });
        let meddlers = Vec::from_iter(
            users
                .iter_mut()
                .map(|user| scope.spawn(|| user.meddle_until(is_calm))),
        );
        let began = Instant::now();
        let has_failed = || meddlers.iter().any(|it| it.is_finished());
        while !has_enough(&outcomes(&histories()), rollouts)
            && began.elapsed() < MAX_STORM
            && !has_failed()
        {
            sleep(Duration::from_millis(rng.u64(1000..10_000)));
            supervisor.kill_for(Duration::from_millis(rng.u64(..4) / 3 * rng.u64(..3000)));
        }
        network.heal();
        is_calm.store(true, Ordering::Relaxed);
        meddlers.into_iter().for_each(|it| it.join().unwrap());
        wait_until("the daemon to fall silent", || {
            network
                .last_write()
                .is_some_and(|at| at.elapsed() > SILENCE)
        });
    });

    // A restarted daemon finds nothing that the last one has missed.
    let silent_since = Instant::now();
    supervisor.kill_for(Duration::ZERO);
    supervisor.await_passes(WORKLOADS / 2);
    wait_until("the silence to last", || silent_since.elapsed() > SILENCE);
    supervisor.assert_healthy();

    let histories = histories();
    let copies = project.list("configmaps");
    let mut broken = Vec::from_iter(no_further_writes(&network.writes(), silent_since).err());
    for (name, history) in &histories {
        let accounts = promises::broken(history, &copies).into_iter();
        broken.extend(accounts.map(|account| format!("{name}: {account}")));
    }
    let outcomes = outcomes(&histories);
    println!(
        "{outcomes:?}, under {} faults",
        network.injected(Client::Daemon).len()
    );
    assert!(broken.is_empty(), "{}", broken.join("\n\n"));
    assert!(has_enough(&outcomes, rollouts), "the run proves too little");
}

fn outcomes(histories: &BTreeMap<String, History>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for outcome in histories.values().flat_map(History::outcomes) {
        *counts.entry(outcome).or_default() += 1;
    }
    counts
}

fn has_enough(outcomes: &BTreeMap<String, usize>, rollouts: usize) -> bool {
    outcomes.values().sum::<usize>() >= rollouts
        && OUTCOMES.iter().all(|it| outcomes.contains_key(*it))
}
