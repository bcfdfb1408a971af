//! Recovers a config's standing from what the daemon has stored.

use crate::api::{Phase, WorkloadState};
use crate::config::request::{self, Request};
use crate::config::{due, status};
use crate::core::standing::{self, Hold, HoldKind, PodsHealth, Release, Standing};
use crate::core::{Situation, rollout};
use crate::observed::{Revision, RolloutState};
use crate::plan::{Action, Change, Effect};

pub const UNSEEN_CHANGE: &str = "waiting for rolloutd to see the change";

/// The error says what the daemon has yet to do before the status is about the current spec.
pub fn of_current_spec<'a>(
    request: &Request<'a>,
    situation: &Situation<'a>,
) -> Result<Standing<'a>, String> {
    let status = &request.config.status;
    if status.observed_generation != request.config.generation {
        return Err(UNSEEN_CHANGE.to_owned());
    }
    let mut images = status.images.iter();
    if let Some(entry) = images.find(|it| request::is_behind_its_tag(request, it)) {
        return Err(format!("waiting for the tag {}", entry.tag));
    }
    if let Some(hold) = status::reported_hold(status) {
        return Ok(Standing::held(hold));
    }
    let is_due = request.is_revision_due();
    let latest = request.history.latest().filter(|_| !is_due);
    let latest = latest.ok_or("waiting for the next revision")?;
    let wanted = request.wanted();
    if latest.template != wanted.template && !wanted.is_refused {
        return Ok(Standing::held(due::untriggered()));
    }
    Ok(match (status.state, request.held_back()) {
        (Some(WorkloadState::Failed | WorkloadState::Cancelled), Some(refused)) => Standing {
            rollout: Some(refused.release(latest)),
            ..Standing::default()
        },
        // With no revision due, only these two holds make the state Blocked.
        (Some(WorkloadState::Blocked), _) if latest.phase == Phase::Complete => {
            let kind = match status.policy_fault() {
                Some(_) => HoldKind::Untracked,
                None => HoldKind::TagMovedSinceUndo,
            };
            Standing::held(Hold::new(kind, &status.message))
        }
        _ => of_revision(situation, latest),
    })
}

pub fn of_revision<'a>(situation: &Situation<'a>, revision: &'a Revision) -> Standing<'a> {
    let mut standing = standing::of_rollout(situation, revision);
    // The status says nothing about the pods of an earlier revision.
    let is_latest = revision.number == situation.history.latest_number();
    if let Some((_, Release::Complete(pods))) = &mut standing.rollout
        && is_latest
        && !is_unreported(situation, revision)
    {
        let config = situation.seen.config.as_ref();
        match config.and_then(|it| it.status.state_at(it.generation)) {
            Some(WorkloadState::Degraded) => *pods = PodsHealth::Down,
            Some(WorkloadState::Progressing) if !situation.workload.reported.is_available => {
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
