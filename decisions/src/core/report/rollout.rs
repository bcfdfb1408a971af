//! The details of one revision's rollout: its hooks, its pods and its deadline.

use serde::Serialize;

use super::steps::StepsReport;
use crate::api::{HookStage, Phase, Step, StepsRun, Time, after, total};
use crate::core::{rollout, situation::Situation};
use crate::observed::{Job, Revision};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RolloutReport {
    pub revision: u64,
    pub phase: Phase,
    pub cause: String,
    pub seconds: Option<i64>,
    pub hooks: Vec<HookReport>,
    /// Present once the steps of a policy have begun.
    pub policy: Option<StepsReport>,
    pub pods: Pods,
    /// When it fails unless it gets further.
    pub times_out_at: Option<Time>,
    pub diagnosis: Option<String>,
    /// The command that shows more.
    pub advice: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HookReport {
    pub stage: HookStage,
    pub state: HookState,
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum HookState {
    Waiting,
    Running,
    Succeeded,
    Failed,
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Pods {
    pub desired: u32,
    pub new: u32,
    pub new_available: u32,
    pub old: u32,
}

impl RolloutReport {
    pub fn of(situation: &Situation, revision: &Revision) -> RolloutReport {
        let is_under_way = revision.phase.is_in_progress() && !revision.is_reopening();
        let trouble = revision.attempt.trouble.as_ref().filter(|_| is_under_way);
        let advice = trouble.map(|diagnosis| &diagnosis.advice);
        let is_other = |other: &&Revision| other.number != revision.number;
        let others = situation.history.iter().filter(is_other);
        let of_steps = revision.steps().into_iter().flat_map(StepsRun::hooks);
        let mut stages = HookStage::ALL.to_vec();
        stages.extend(of_steps.map(|(stage, _)| stage));
        stages.sort();
        let hooks = stages.iter().map(|stage| hook(situation, revision, *stage));
        RolloutReport {
            revision: revision.number,
            phase: revision.phase,
            cause: revision.cause().to_owned(),
            seconds: revision.duration(situation.now).map(|it| it.num_seconds()),
            hooks: hooks.flatten().collect(),
            policy: StepsReport::of(revision),
            pods: Pods {
                desired: revision.desired.unwrap_or(situation.spec.replicas),
                new: revision.counts.pods,
                new_available: revision.counts.available,
                old: total(others.map(|other| other.counts.pods)),
            },
            times_out_at: times_out_at(revision).filter(|_| is_under_way),
            diagnosis: trouble.map(|diagnosis| diagnosis.cause.clone()),
            advice: advice.filter(|advice| !advice.is_empty()).cloned(),
        }
    }
}

/// `None` if the revision has no hook at `stage`, or ended before reaching it.
fn hook(situation: &Situation, revision: &Revision, stage: HookStage) -> Option<HookReport> {
    let report = |state, detail| {
        Some(HookReport {
            stage,
            state,
            detail,
        })
    };
    if revision.skips_hooks {
        situation.spec.strategy.hook(stage)?;
        return report(HookState::Skipped, None);
    }
    let run = revision.progress.hooks.get(stage);
    let Some(run) = run.filter(|_| !revision.is_reopening()) else {
        revision.spec().and(revision.hook(stage))?;
        return report(HookState::Waiting, None);
    };
    match &run.outcome {
        Some(outcome) if outcome.failure.is_none() => report(HookState::Succeeded, None),
        Some(_) => report(HookState::Failed, None),
        None if revision.phase.is_in_progress() => {
            let job = situation.seen.hook_job(revision, stage);
            report(HookState::Running, job.map(Job::tally))
        }
        None => report(HookState::Failed, Some("stopped part-way".to_owned())),
    }
}

fn times_out_at(revision: &Revision) -> Option<Time> {
    if revision.phase != Phase::Running {
        return rollout::deadline(revision);
    }
    let step = revision.steps().and_then(StepsRun::current);
    if revision.paused
        || step.is_some_and(Step::is_hold)
        || revision.steps().is_some_and(|run| run.stopped_at.is_some())
        || revision.progress.hooks.running().is_some()
    {
        return None;
    }
    Some(after(
        revision.progress.at?,
        revision.spec()?.strategy.timeout()?,
    ))
}
