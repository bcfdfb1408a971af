//! One run: a storm, a calm, and the verdict on what was recorded.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use fastrand::Rng;
use parking_lot::Mutex;
use strum::IntoEnumIterator;

use super::history::{History, Strategy};
use super::network::{Client, Network};
use super::recorder::Recorder;
use super::supervisor::Supervisor;
use super::tally::{Item, Tally};
use super::user::{Context, Paths, User};
use super::{SEED, properties};
use crate::kit::Project;

const CONFIGS: usize = 15;
const STRATEGIES: [Strategy; 5] = [
    Strategy::Rolling {
        surge: 25,
        unavailable: 25,
    },
    Strategy::Rolling {
        surge: 0,
        unavailable: 50,
    },
    Strategy::Rolling {
        surge: 100,
        unavailable: 0,
    },
    Strategy::Recreate,
    Strategy::Recreate,
];
/// Limits on the time with faults, and on the wait after them. Only a failing run reaches either.
const MAX_STORM: Duration = Duration::from_secs(1200);
const MAX_CALM: Duration = Duration::from_secs(150);
const SILENCE: Duration = Duration::from_secs(2);

/// Goes on until `rollouts` have ended and everything has happened at least once.
/// Returns what happened, and an account of each promise that was broken.
pub fn run(seed: u64, rollouts: usize) -> (Tally, Vec<String>) {
    // Printed first, so that it is there whatever goes wrong.
    println!("{SEED}={seed} replays this run");
    let mut rng = Rng::with_seed(seed);
    let project = Project::without_daemon();
    let (recorder, network) = (
        Recorder::start(&project),
        Network::start(&project, rng.fork()),
    );
    let supervisor = Supervisor::start(&project, network.kubeconfig(Client::Daemon), vec![]);
    let paths = Paths {
        configs: project.path("dc"),
        revisions: project.path("rc"),
        pods: project.path("pods"),
    };
    let deployer_kubeconfig = network.kubeconfig(Client::Deployer);
    let context = Context {
        api: project.api.clone(),
        paths,
        recorder: &recorder,
        deployer_kubeconfig,
    };
    let user = |(number, strategy)| {
        User::new(
            format!("web{number}"),
            strategy,
            context.clone(),
            rng.fork(),
        )
    };
    let mut users: Vec<_> = STRATEGIES
        .into_iter()
        .cycle()
        .take(CONFIGS)
        .enumerate()
        .map(user)
        .collect();

    let actions = Mutex::default();
    let mut run = Run {
        recorder: &recorder,
        network: &network,
        supervisor,
        actions: &actions,
    };
    run.storm(&mut users, rollouts, &mut rng);
    let silent_since = run.calm(&users);
    let (tally, writes) = (run.tally(), network.writes());
    assert!(!writes.is_empty(), "the proxy recorded no writes");
    run.supervisor.assert_healthy();

    let users: Vec<_> = users
        .into_iter()
        .map(|user| (user.name, user.strategy, user.retries))
        .collect();
    let mut events = recorder.finish(&project);
    let mut broken = vec![];
    for (name, strategy, retries) in users {
        let history = History {
            strategy,
            events: events.remove(&name).unwrap(),
            retries,
        };
        broken.extend(
            properties::check(&history)
                .map(|it| format!("{name}, {strategy:?}: {}", it.report(&history))),
        );
    }
    broken.extend(properties::no_further_writes(&writes, silent_since).err());
    if tally.rollouts() < rollouts || !tally.missing().is_empty() {
        broken.push(format!(
            "the run proves too little, with {} rollouts and no {:?}",
            tally.rollouts(),
            tally.missing()
        ));
    }
    (
        tally,
        broken
            .into_iter()
            .map(|account| format!("{account}\n{SEED}={seed} replays this run"))
            .collect(),
    )
}

struct Run<'a> {
    recorder: &'a Recorder,
    network: &'a Network,
    supervisor: Supervisor<'a>,
    /// What the users and the supervisor have done.
    actions: &'a Mutex<Tally>,
}

/// Tells the users' threads to stop when dropped, so that a panic does not wait for them for ever.
pub struct StopOnDrop<'a>(pub &'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Run<'_> {
    fn storm(&mut self, users: &mut [User], rollouts: usize, rng: &mut Rng) {
        let (began, is_over, actions) = (Instant::now(), &AtomicBool::new(false), self.actions);
        scope(|scope| {
            let _stop_users = StopOnDrop(is_over);
            for user in users {
                scope.spawn(move || {
                    let _stop_users = StopOnDrop(is_over);
                    while !is_over.load(Ordering::Relaxed) {
                        let act = user.interfere();
                        actions.lock().count(Item::Act(act));
                    }
                    user.leave();
                });
            }
            while !is_over.load(Ordering::Relaxed) && began.elapsed() < MAX_STORM {
                sleep(Duration::from_millis(rng.u64(1000..10_000)));
                let tally = self.tally();
                if tally.rollouts() >= rollouts && tally.missing().is_empty() {
                    break;
                }
                // One kill in four leaves the cluster without a daemon for a while.
                let outage = if rng.u32(..4) == 0 {
                    rng.u64(..3000)
                } else {
                    0
                };
                self.supervisor.kill_for(Duration::from_millis(outage));
                actions.lock().count(Item::Kill);
            }
            self.network.heal();
        });
    }

    /// Waits until every config is in its final state and nothing is written any more, first by the
    /// daemon that lived through the faults and then by a restarted one. Returns when that silence
    /// began. If it never does, it returns the start of the wait, so that every later write is
    /// reported.
    fn calm(&mut self, users: &[User]) -> Instant {
        let (began, recorder, network) = (Instant::now(), self.recorder, self.network);
        let is_settled = || {
            users
                .iter()
                .all(|user| properties::is_settled(&recorder.state(&user.name)))
        };
        while began.elapsed() < MAX_CALM {
            let since = Instant::now();
            let stays_calm = || {
                let until = Instant::now() + SILENCE;
                loop {
                    sleep(Duration::from_millis(100));
                    let is_calm = is_settled() && network.last_write() < Some(since);
                    if !is_calm || Instant::now() >= until {
                        return is_calm;
                    }
                }
            };
            // The restart comes only after the old daemon has finished. A new one reconciles
            // everything, which would hide a wake-up that the old one lost.
            if stays_calm() {
                self.supervisor.kill_for(Duration::ZERO);
                self.supervisor.await_passes(users.len());
                if stays_calm() {
                    return since;
                }
            }
        }
        began
    }

    fn tally(&self) -> Tally {
        let mut tally = self.recorder.tally();
        tally.add(self.actions.lock().clone());
        for client in Client::iter() {
            self.network
                .injected(client)
                .into_iter()
                .for_each(|fault| tally.count(Item::Fault(client, fault)));
        }
        tally
    }
}
