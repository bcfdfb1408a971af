//! How far a rollout has got through its policy's steps.

use serde::Serialize;

use super::gates::GateReport;
use crate::api::{Phase, Step, StepsRun, Time, Weight, after};
use crate::core::strategy::MAX_PROLONGATION;
use crate::core::{gates, waiting};
use crate::observed::Revision;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepsReport {
    pub policy: String,
    /// The number of the current step, or of the one at which the rollout ended. It counts from 1.
    pub step: usize,
    /// The percentage of the traffic that is meant for the new revision, or was at the end.
    pub weight: Weight,
    pub awaits: Option<Awaited>,
    /// When a timed pause has had its time, or when the wait for the gates times out.
    pub until: Option<Time>,
    /// Why a timed pause lasts longer than its duration.
    pub objection: Option<String>,
    pub steps: Vec<StepReport>,
    pub gates: Vec<GateReport>,
    /// Whether the current step is an analysis that has become a pause for approval.
    pub analysis_timed_out: bool,
    /// Once the steps are over, the gates that have measured nothing.
    pub blind_gates: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StepReport {
    pub description: String,
    pub state: StepState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum StepState {
    Done,
    Current,
    Waiting,
    Skipped,
    /// The rollout failed or was cancelled in this step.
    Stopped,
    /// It did so in an earlier step.
    #[serde(rename = "notRun")]
    #[strum(to_string = "not run")]
    NotRun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum Awaited {
    #[strum(to_string = "the step's pods")]
    Pods,
    #[strum(to_string = "the traffic to move")]
    Routing,
    #[strum(to_string = "the end of the pause")]
    Time,
    #[strum(to_string = "approval")]
    Approval,
    #[strum(to_string = "the gates")]
    Gates,
    #[strum(to_string = "a hook")]
    Hook,
    #[strum(to_string = "the old revision to drain")]
    Drain,
    #[strum(to_string = "a scale-up")]
    Replicas,
}

impl StepsReport {
    /// `None` if the rollout has no steps, or has not begun them.
    pub fn of(revision: &Revision) -> Option<StepsReport> {
        let run = revision.steps().filter(|run| run.is_worth_showing())?;
        let is_running = revision.phase.is_in_progress();
        let report = |(position, step): (usize, &Step)| StepReport {
            description: step.to_string(),
            state: match step {
                Step::Hook(_) if revision.skips_hooks => StepState::Skipped,
                _ => state(run, position, revision.phase),
            },
        };
        Some(StepsReport {
            policy: crate::text::quote(revision.policy.as_deref()?),
            step: run.number(),
            weight: run.weight,
            awaits: awaited(revision, run).filter(|_| is_running),
            until: until(run).filter(|_| is_running),
            objection: waiting::for_evidence(revision).filter(|_| is_running),
            steps: run.listed().enumerate().map(report).collect(),
            gates: GateReport::of_all(run),
            blind_gates: gates::blind_gates(run).map(str::to_owned).collect(),
            analysis_timed_out: run.timed_out_at.is_some() && run.prolonged_at.is_none(),
        })
    }

    /// Such as `step 2 of 4`.
    pub fn place(&self) -> String {
        format!("step {} of {}", self.step, self.steps.len())
    }
}

fn until(run: &StepsRun) -> Option<Time> {
    if run.awaits_approval() || run.stopped_at.is_some() {
        return None;
    }
    match (run.current()?, run.prolonged_at) {
        (Step::Wait(_), Some(at)) => Some(after(at, MAX_PROLONGATION.delta())),
        (Step::Wait(duration), None) => Some(after(run.entered_at, duration.delta())),
        (Step::Analysis(analysis), _) => Some(after(run.entered_at, analysis.timeout.delta())),
        (Step::SetWeight { .. } | Step::Approval(_) | Step::Hook(_), _) => None,
    }
}

fn state(run: &StepsRun, position: usize, phase: Phase) -> StepState {
    let skipped = run.skipped_from.unwrap_or(usize::MAX)..run.steps.len();
    if skipped.contains(&position) || run.skipped_in_outage.contains(&position) {
        return StepState::Skipped;
    }
    match position.cmp(&run.position) {
        std::cmp::Ordering::Less => StepState::Done,
        std::cmp::Ordering::Equal if phase == Phase::Failed => StepState::Stopped,
        std::cmp::Ordering::Equal if phase == Phase::Complete => StepState::Done,
        std::cmp::Ordering::Equal => StepState::Current,
        std::cmp::Ordering::Greater if phase == Phase::Failed => StepState::NotRun,
        std::cmp::Ordering::Greater => StepState::Waiting,
    }
}

fn awaited(revision: &Revision, run: &StepsRun) -> Option<Awaited> {
    if revision.progress.hooks.running().is_some() {
        return Some(Awaited::Hook);
    }
    let has_pods = revision.counts.current && revision.available() == revision.replicas;
    Some(match run.current() {
        _ if revision.awaits_scale_up() => Awaited::Replicas,
        _ if run.stopped_at.is_some() => Awaited::Pods,
        _ if run.timed_out_at.is_some() => Awaited::Approval,
        Some(Step::SetWeight { .. }) if revision.is_routed() && has_pods => Awaited::Routing,
        Some(Step::SetWeight { .. }) => Awaited::Pods,
        Some(Step::Wait(_)) if run.prolonged_at.is_none() => Awaited::Time,
        Some(Step::Wait(_)) if revision.is_down() => Awaited::Pods,
        Some(Step::Wait(_) | Step::Analysis(_)) => Awaited::Gates,
        Some(Step::Approval(_)) => Awaited::Approval,
        Some(Step::Hook(_)) => Awaited::Hook,
        None if revision.is_routed() => Awaited::Drain,
        None => return None,
    })
}
