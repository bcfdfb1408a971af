//! Rollouts on a real API server, while requests fail, the daemon is killed and users meddle.
//!
//! A seed fixes every random choice. It cannot fix timing, so a replay may take a few tries.
//!
//! A recorder watches the API server directly, and judges the history by the promises that always
//! hold. Then the faults stop, and it judges the rest, with 2 s of silence standing for "no further
//! writes". Each judge has a test with a history that breaks it, and a run fails if one of its
//! faults never happened. `ROLLOUTD_FAULT_SEED` repeats the seed that a failure prints.

mod history;
mod network;
mod policies;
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
    std::env::var(SEED)
        .ok()
        .map(|seed| seed.parse().expect("a seed is a number"))
}

#[test]
fn a_short_run_breaks_no_promise() {
    let (tally, broken) = run::run(given_seed().unwrap_or(1), 30);
    println!("{tally}");
    assert!(broken.is_empty(), "{}", broken.join("\n\n"));
}

/// It is split into several runs, because the promises about the final state are checked only once
/// in each, after its faults have stopped.
#[test]
#[ignore = "takes many minutes"]
fn soak() {
    let (began, mut total) = (std::time::Instant::now(), Tally::default());
    let mut seed = given_seed().unwrap_or_else(|| fastrand::u32(..).into());
    let mut failed = vec![];
    while total.rollouts() < 1000 {
        let (tally, broken) = run::run(seed, (1000 - total.rollouts()).min(200));
        // It goes on after a violation, so that one long wait shows them all.
        broken.iter().for_each(|account| println!("{account}\n"));
        if !broken.is_empty() {
            failed.push(seed);
        }
        assert!(tally.rollouts() > 0, "no rollout ended");
        total.add(tally);
        println!(
            "{} rollouts after {:.0?}",
            total.rollouts(),
            began.elapsed()
        );
        seed += 1;
    }
    println!("{total}");
    assert!(
        failed.is_empty(),
        "the runs with these seeds failed: {failed:?}"
    );
}
