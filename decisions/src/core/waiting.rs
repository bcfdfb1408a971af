//! Says what a rollout waits for, in the same words for the workload's status and the command line.

use super::strategy::serving_revision_if_down;
use super::{diagnosis, gates};
use crate::api::{Phase, Step, StepsRun, Time};
use crate::observed::{Observed, Revision, last_good};

pub fn for_approval(seen: &Observed, revision: &Revision) -> String {
    let name = &revision.id.name;
    let Some(run) = revision.steps() else {
        return format!("{name} waits for approval");
    };
    let (place, weight) = (run.place(), run.weight);
    let mut message = format!(
        "{name} waits for approval{} at {place}, with weight {weight}%",
        run.by_whom()
    );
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
    let promotion = revision.steps().zip(revision.promoted());
    let is_promoted = promotion.is_some_and(|(run, it)| it.covers(run.number()));
    let place = if is_promoted {
        format!("{place}, which is approved")
    } else {
        place
    };
    format!(
        "{} waits at {place}, because the {} has 0 replicas; a scale-up starts {first}the steps",
        revision.id.name,
        revision.workload_kind.noun()
    )
}

/// Why the last good revision is short of pods, while a release that has not completed has some.
pub fn for_old_pods(seen: &Observed, revision: &Revision, now: Time) -> Option<String> {
    let old = last_good(seen.siblings(revision)).filter(|_| revision.phase != Phase::Complete)?;
    let old = Some(old).filter(|it| it.replicas > 0)?;
    let mut all = seen.siblings(revision).chain([revision]);
    let other = all.find(|it| it.number != old.number && it.available() > 0)?;
    let fault = diagnosis::of_refused_pods(old)
        .or_else(|| diagnosis::first_fault(seen.live_pods(old), now))?;
    let has = |it: &Revision| format!("{} has {}", it.id.name, it.available());
    let (size, old, other) = (old.replicas, has(old), has(other));
    Some(format!(
        "{old} of its {size} pods available, and {other}: {fault}"
    ))
}

/// Why a timed pause lasts longer than its duration, if it does.
pub fn for_evidence(revision: &Revision) -> Option<String> {
    revision.steps()?.prolonged_at?;
    Some(gates::objection::to_pause(revision)?.to_string())
}
