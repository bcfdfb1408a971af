//! What an earlier release stored opens whole.
//!
//! A fixture is one namespace as a release's binary left it, in one scenario. It holds the objects,
//! what that release's `history` and `status` said of them, and what has yet to happen. Loading one
//! changes only what it has to:
//!
//! - The API server assigns new uids, resourceVersions and addresses, and references follow.
//! - Stored times move forward by the fixture's age, so each deadline is as far off as it was.
//! - The statuses of configs, streams, finished pods and routes are written back. Kubernetes works
//!   out the others.
//! - A deployer pod that was running runs the current deployer.

mod capture;
mod finish;
mod fixture;
mod policy_scenarios;
mod reports;
mod restore;
mod scenarios;
mod upgrade;

use std::panic::resume_unwind;
use std::sync::Mutex;
use std::thread;

use json_patch::PatchOperation;

use crate::kit::*;

const ATTEMPT: &str = "rolloutd.dev/attempt";
const PROGRESS: &str = "rolloutd.dev/progress";

fn has_finished(pod: &Value) -> bool {
    matches!(pod.text("/status/phase"), "Succeeded" | "Failed")
}

fn has_ended(revision: &Value) -> bool {
    matches!(revision.phase(), "Complete" | "Failed")
}

/// Runs a few cases at a time, each in a thread of its name, so that a failure names its case.
/// No case is started after one has failed, because a failure may take a long wait.
fn for_each_case<T: Send>(cases: Vec<(String, T)>, run: impl Fn(&str, T) + Sync) {
    const AT_A_TIME: usize = 3;
    assert!(!cases.is_empty(), "there are no cases");
    let waiting = Mutex::new(cases);
    let next = || waiting.lock().unwrap().pop();
    let run = &run;
    thread::scope(|scope| {
        for _ in 0..AT_A_TIME {
            scope.spawn(|| {
                while let Some((name, case)) = next() {
                    let named = thread::Builder::new().name(name.clone());
                    let running = named.spawn_scoped(scope, move || run(&name, case));
                    if let Err(panic) = running.unwrap().join() {
                        waiting.lock().unwrap().clear();
                        resume_unwind(panic);
                    }
                }
            });
        }
    });
}

/// Checks that all of `earlier` is still in `later`, which may have gained fields.
#[track_caller]
fn assert_contains(later: &Value, earlier: &Value) {
    let differences = json_patch::diff(earlier, later).0;
    let is_loss = |change: &&PatchOperation| !matches!(change, PatchOperation::Add(_));
    let losses: Vec<_> = differences.iter().filter(is_loss).collect();
    assert!(
        earlier.is_null() || losses.is_empty(),
        "{earlier}\nhas become\n{later}\nby {losses:?}"
    );
}
