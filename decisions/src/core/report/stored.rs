//! Recovers a rollout's standing from what the daemon has stored.

use crate::api::{Phase, WorkloadState};
use crate::core::request::Controls;
use crate::core::standing::{self, Hold, HoldKind, PodsHealth, Release, Standing};
use crate::core::{Situation, rollout};
use crate::observed::{Revision, RolloutState};
use crate::plan::{Action, Change, Effect};

pub const UNSEEN_CHANGE: &str = "waiting for rolloutd to see the change";

pub fn of_revision<'a>(
    controls: &dyn Controls,
    situation: &Situation<'a>,
    revision: &'a Revision,
) -> Standing<'a> {
    let mut standing = standing::of_rollout(situation, revision);
    let reported = situation.workload.reported;
    // Most users may not read a freeze that a command has set.
    if revision.is_approved_to_start() && reported.awaits_turn && standing.hold.is_none() {
        standing.hold = Some(Hold::new(HoldKind::Freeze, reported.message));
    }
    // The status says nothing about the pods of an earlier revision.
    let is_latest = revision.number == situation.history.latest_number();
    if let Some((_, Release::Complete(pods))) = &mut standing.rollout
        && is_latest
        && !is_unreported(situation, revision)
    {
        match controls.state() {
            Some(WorkloadState::Degraded) => *pods = PodsHealth::Down,
            Some(WorkloadState::Progressing) if !reported.is_available => {
                *pods = PodsHealth::Starting(None)
            }
            _ => {}
        }
    }
    standing
}

/// Whether this is the latest revision, and the status has yet to say that it is Complete.
pub fn is_unreported(situation: &Situation, revision: &Revision) -> bool {
    let (number, phase) = situation.workload.reported.latest;
    revision.number == situation.history.latest_number()
        && (number < revision.number || phase.is_some_and(|it| it != Phase::Complete))
}

/// Whether the state machine has a step to take, which a running daemon would take at once.
pub fn is_daemon_behind(situation: &Situation, revision: &Revision) -> bool {
    if !revision.phase.is_in_progress() {
        return false;
    }
    // The next step under a policy depends on objects that a command does not read.
    if revision.policy.is_some()
        && revision.state() == RolloutState::InProgress
        && revision.phase == Phase::Running
    {
        let is_at_approval = revision.steps().is_some_and(|run| run.awaits_approval());
        let is_stopped = revision.steps().is_some_and(|run| run.stopped_at.is_some());
        return is_at_approval && !revision.awaits_approval() && !revision.paused && !is_stopped;
    }
    // While the API server refuses the deployer pod, creating it is always the next step.
    if revision.phase == Phase::New && revision.attempt.trouble.is_some() {
        return false;
    }
    // The same goes for a hook's pod, and only the daemon remembers that it may still create
    // it.
    let hook = revision.progress.hooks.running();
    if hook.is_some_and(|(_, run)| run.refusal.is_some()) {
        return false;
    }
    // A diagnosis depends on the time, so it may differ here without the daemon being behind.
    let only_diagnoses = |effect: &Effect| match &effect.action {
        Action::Edit { changes, .. } if effect.rests_on.is_empty() => {
            matches!(changes[..], [Change::Attempt(_)])
        }
        _ => false,
    };
    let plan = rollout::next(situation.seen, situation.now);
    !plan.effects.iter().all(only_diagnoses)
}
