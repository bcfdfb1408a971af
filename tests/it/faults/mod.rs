//! Rollouts on a real API server, while requests fail, the daemon is killed and users meddle.
//!
//! A seed fixes every random choice. It cannot fix timing, so a replay may take a few tries.

mod history;
mod network;
mod properties;
mod reading;
mod recorder;
mod run;
mod supervisor;
mod tally;
mod user;

use tally::Tally;

const SEED: &str = "ROLLOUTD_FAULT_SEED";

fn given_seed() -> Option<u64> {
    std::env::var(SEED).ok().map(|seed| seed.parse().expect("a seed is a number"))
}

#[test]
fn a_short_run_breaks_no_promise() {
    println!("{}", run::run(given_seed().unwrap_or(1), 30));
}

/// It takes many runs, because what holds once the faults stop is checked only at the end of each.
#[test]
#[ignore = "takes many minutes"]
fn soak() {
    let (began, mut total) = (std::time::Instant::now(), Tally::default());
    let mut seed = given_seed().unwrap_or_else(|| fastrand::u32(..).into());
    while total.rollouts() < 1000 {
        total.add(run::run(seed, 125));
        println!("{} rollouts after {:.0?}", total.rollouts(), began.elapsed());
        seed += 1;
    }
    println!("{total}");
}
