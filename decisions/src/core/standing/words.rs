//! Puts a [`Standing`] into the words of a workload's status.

use super::value::{Fallback, PodsHealth, Release, Standing};
use crate::api::{HoldKind, StepsRun};
use crate::core::hold::Hold;
use crate::core::situation::Situation;
use crate::core::{gates, waiting};
use crate::observed::{Revision, WorkloadSpec};

/// One line, which stays the same while a rollout only makes progress.
pub fn summary(standing: &Standing, spec: Option<&WorkloadSpec>) -> String {
    let outage = standing.outage.as_ref();
    let words = match (&standing.hold, &standing.rollout) {
        // Such a message already has these words.
        _ if outage.is_some_and(|it| it.is_carried_over) => None,
        (Some(hold), _) => Some(hold.message.clone()),
        (None, Some((_, release)))
            if outage.is_some()
                && (release.stand_in().is_some() || matches!(release, Release::Undone)) =>
        {
            None
        }
        (None, Some((revision, release))) => of_release(revision, release, spec),
        (None, None) => None,
    };
    let outage = outage.map(|it| it.message.clone());
    Vec::from_iter(words.into_iter().chain(outage)).join(", and ")
}

fn of_release(
    revision: &Revision,
    release: &Release,
    spec: Option<&WorkloadSpec>,
) -> Option<String> {
    let name = &revision.id.name;
    Some(match release {
        Release::Running => format!("{name} is rolling out"),
        Release::Cancelling => format!("{name} is being cancelled"),
        Release::Complete(PodsHealth::Available) => format!("{name} is rolled out"),
        Release::Complete(PodsHealth::ScaledToZero) => {
            format!("{name} is rolled out, and scaled to 0")
        }
        Release::Complete(PodsHealth::Starting(_)) => format!("the pods of {name} are starting"),
        Release::Complete(PodsHealth::Down) => return None,
        Release::Cancelled(fallback) => format!("{name} was cancelled{}", of_fallback(fallback)),
        Release::Failed(fallback) => {
            let (serves, why) = (of_fallback(fallback), revision.why_it_failed());
            // Helm shows only this, and it would seem that the edit has not helped.
            let is_edited = spec.is_some_and(|spec| revision.has_other_strategy_than(spec))
                && !matches!(fallback, Fallback::StandIn(_));
            let preface = is_edited.then_some("the edited strategy awaits a manual rollout, as ");
            format!("{}{name} failed{serves}: {why}", preface.unwrap_or(""))
        }
        Release::Undone => why_undone_is_held(revision),
    })
}

fn of_fallback(fallback: &Fallback) -> String {
    match fallback {
        Fallback::Serves(it) | Fallback::StandIn(it) => format!(", so {} serves", it.id.name),
        Fallback::Stranded { refused, serving } => format!(
            ", but {} still gets requests, until {} has available pods",
            refused.id.name, serving.id.name
        ),
        Fallback::ShortOfPods(why) => format!(", but {why}"),
        Fallback::Kept(it) => format!(
            ", and {} keeps its pods, as no revision has completed",
            it.id.name
        ),
        Fallback::Down => String::new(),
        Fallback::Nothing => ", and no revision serves".to_owned(),
    }
}

pub fn why_undone_is_held(revision: &Revision) -> String {
    format!(
        "the template of {} was undone and has been applied again, so it is held back; revert the \
         manifest to what serves, correct it, or release it again with `rolloutd latest`",
        revision.id.name
    )
}

/// What follows the summary, and changes as the rollout goes on. `activity` is from [`activity`].
pub fn detail(standing: &Standing, activity: Option<String>) -> Option<String> {
    let (revision, release) = standing.rollout.as_ref()?;
    match (standing.hold.as_ref().map(|hold| hold.kind), release) {
        _ if standing.outage.is_some() => None,
        (None | Some(HoldKind::RolloutPaused), Release::Running) => activity,
        (Some(HoldKind::Approval), _) => {
            let trouble = revision.attempt.trouble.as_ref().map(ToString::to_string);
            trouble
                .or_else(|| waiting::for_evidence(revision))
                .or_else(|| gates::lack_of_data(revision.steps()?))
        }
        (None, Release::Complete(PodsHealth::Starting(fault))) => Some(fault.as_ref()?.to_string()),
        _ => None,
    }
}

/// What holds the latest rollout up, or which hook or step it is at. `of_policy` is the hold that
/// its policy has, if that is not ready.
pub fn activity(situation: &Situation, of_policy: Option<&Hold>) -> Option<String> {
    let latest = situation.history.latest()?;
    if let Some(diagnosis) = &latest.attempt.trouble {
        return Some(diagnosis.to_string());
    }
    if let Some((stage, _)) = latest.progress.hooks.running() {
        return Some(match situation.seen.hook_job(latest, stage) {
            Some(job) => format!("running the {stage} hook ({})", job.tally()),
            None => format!("running the {stage} hook"),
        });
    }
    if let Some(run) = situation.running_steps() {
        return of_steps(latest, run, situation.spec.replicas);
    }
    let is_before_steps = latest.policy.is_some() && latest.steps().is_none();
    Some(of_policy.filter(|_| is_before_steps)?.message.clone())
}

fn of_steps(revision: &Revision, run: &StepsRun, replicas: u32) -> Option<String> {
    let (place, weight) = (run.place(), run.weight);
    let words = match run.current() {
        Some(_) if run.stopped_at.is_some() && replicas == 0 => {
            return Some(format!("{place} waits for a scale-up from 0 replicas"));
        }
        Some(_) if run.stopped_at.is_some() => {
            return Some(format!("{place} waits for the serving revision to start"));
        }
        Some(_) if run.listed().nth(run.position).is_none() => "its steps are done".to_owned(),
        Some(step) if step.weight().is_some() => format!("{place}: {step}"),
        Some(step) => format!("{place}: {step}, with weight {weight}%"),
        None if revision.is_routed() => "the old revision is draining".to_owned(),
        None => return None,
    };
    let lack = waiting::for_evidence(revision).or_else(|| gates::lack_of_data(run));
    Some(match lack {
        Some(lack) => format!("{words}; {lack}"),
        None => words,
    })
}
