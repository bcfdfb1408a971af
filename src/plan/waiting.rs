//! Says what a rollout waits for, in the same words for the config's status and the command line.

use super::strategy::serving_revision_if_down;
use super::{Observed, Revision, last_good};
use crate::api::{Step, StepsRun};

pub fn for_approval(seen: &Observed, revision: &Revision) -> String {
    let name = &revision.id.name;
    let Some(run) = revision.steps() else {
        return format!("{name} waits for approval");
    };
    let (place, weight) = (run.place(), run.weight);
    let mut message = format!("{name} waits for approval at {place}, with weight {weight}%");
    message += match run.current() {
        _ if revision.is_down() => ", but has no available pod",
        Some(Step::Analysis(_)) => ", as its analysis has timed out",
        Some(Step::Wait(_)) => ", as its pause has not given the evidence to go on",
        _ => "",
    };
    if let Some(old) = serving_revision_if_down(seen, revision) {
        let old = &old.id.name;
        message += &format!("; the application is down, as {old} has no available pod");
        if weight > 0 && !revision.is_down() {
            message += &format!(", and only {name} answers");
        }
    }
    message
}

pub fn for_scale_up(seen: &Observed, revision: &Revision) -> String {
    let place = revision.steps().map(StepsRun::place).unwrap_or_default();
    let first = match last_good(seen.siblings(revision)) {
        Some(old) => format!("{}, and then ", old.id.name),
        None => String::new(),
    };
    format!(
        "{} waits at {place}, because the config has 0 replicas; a scale-up starts {first}the steps",
        revision.id.name
    )
}

/// Why a timed pause lasts longer than its duration, if it does.
pub fn for_evidence(revision: &Revision) -> Option<String> {
    revision.steps()?.prolonged_at?;
    Some(revision.objection()?.to_string())
}
