//! Decides the requests that stop, retry and pause a rollout, and what others have to check first.

use super::answer::{Accepted, Hooks, Rejected, accepted, unchanged};
use super::controls::Controls;
use crate::api::{FreezeException, Note, Phase, Time};
use crate::core::history::History;
use crate::core::refused::Refused;
use crate::core::{freeze, policy};
use crate::observed::{Cancellation, Read, Revision, RolloutState, last_good};
use crate::plan::{Action, Change, RecordEdit};

/// Asks the daemon to try the policy's gates on the revision that serves.
pub fn try_gates(controls: &dyn Controls) -> Result<Accepted, Rejected> {
    let Some(serving) = controls.history().serving() else {
        let why = "no revision serves yet, so there is nothing to try the gates on";
        return Err(Rejected::Invalid(why.to_owned()));
    };
    let message = format!("Trying the gates on {}", serving.id.name);
    let action = Action::edit(serving, vec![Change::Trial(None)]);
    Ok(accepted(action, serving.number, message))
}

pub fn cancel(controls: &dyn Controls) -> Result<Accepted, Rejected> {
    let Some(running) = controls
        .history()
        .iter()
        .rfind(|it| it.phase.is_in_progress())
    else {
        return Ok(unchanged("No rollout is running"));
    };
    // A cancellation that makes way for another template is left as it is, since overwriting it
    // could keep that revision from being made. One that makes way for the same template, as
    // after the rotation of a Secret, would bring back what the user wants to stop.
    let asked = controls.asked();
    let would_return =
        running.is_superseded() && running.template == asked.template && !asked.is_undo_pending;
    let action = (running.cancellation.is_none() || would_return)
        .then(|| Action::edit(running, vec![Change::Cancel(Cancellation::ByUser)]));
    Ok(Accepted {
        action,
        revision: Some(running.number),
        message: format!("Cancelling the rollout of {}", running.id.name),
    })
}

/// Sets the phase back to New. The state machine then removes the failed attempt's pods, and
/// opens the next attempt.
pub fn retry(controls: &dyn Controls, hooks: Hooks) -> Result<Accepted, Rejected> {
    let workload = controls.workload();
    unless_paused(workload.spec.paused)?;
    let latest = controls.history().latest().ok_or(Rejected::NoRevision)?;
    if let Some(refused) = held_back(controls) {
        return Err(Rejected::HeldBack(refused.revision().number));
    }
    if latest.phase != Phase::Failed {
        return Err(Rejected::NotFailed(latest.number, latest.phase));
    }
    hooks.can_be_honoured(latest.has_custom_deployer)?;
    if !workload.kind.retries_with_old_strategy() && latest.has_other_strategy_than(&workload.spec)
    {
        return Err(Rejected::OtherStrategy(latest.number));
    }
    let retry = Change::Retry {
        failed: latest.attempt.clone(),
        cause: latest.cause().to_owned(),
        skips_hooks: hooks == Hooks::Skip,
    };
    let mut message = format!(
        "Retrying the rollout of {}{}",
        latest.id.name,
        hooks.ending()
    );
    if latest.has_other_strategy_than(&workload.spec) {
        let noun = workload.kind.noun();
        message +=
            &format!(", with the strategy that it was made with, and not the {noun}'s present one");
    }
    Ok(accepted(
        Action::edit(latest, vec![retry]),
        latest.number,
        message,
    ))
}

/// The daemon would fail such a retry, and the cause of the first failure would be lost.
pub fn unless_frozen(controls: &dyn Controls, now: Time) -> Result<(), Rejected> {
    let latest = controls.history().latest().ok_or(Rejected::NoRevision)?;
    let (seen, reported) = (controls.seen(), controls.workload().reported);
    // The status lags, so it counts only for a user who may not read the freezes.
    let reported = (reported.why_no_retry).filter(|_| !seen.confirmed.contains(&Read::Freezes));
    let known = freeze::hold_on_retry(seen, latest, now).map(|it| it.message);
    match known.or(reported.map(str::to_owned)) {
        Some(why) => Err(Rejected::Freeze(why)),
        None => Ok(()),
    }
}

/// The rollout that `rolloutd unfreeze NAME` lets through: the one that is due, or else one that
/// has yet to start, or a retry.
pub fn rollout_to_let_through(controls: &dyn Controls) -> Result<FreezeException, Rejected> {
    let (asked, history) = (controls.asked(), controls.history());
    let (number, template) = match history.latest() {
        _ if asked.is_revision_due => (history.latest_number() + 1, asked.template),
        Some(latest) if matches!(latest.phase, Phase::New | Phase::Failed) => {
            (latest.number, latest.template)
        }
        _ => {
            return Err(Rejected::Invalid(
                "no change waits to be released, so apply it first".to_owned(),
            ));
        }
    };
    Ok(freeze::exception_for(
        &controls.workload(),
        number,
        template,
    ))
}

/// The write that leaves a user's note in the latest rollout's timeline, if that has one.
pub fn leave_note(controls: &dyn Controls, note: &Note) -> Option<Action> {
    let latest = controls.history().latest()?;
    let mut notes = latest.record.as_ref()?.notes.clone();
    notes.push(note.clone());
    Some(Action::EditRecord {
        run: controls.seen().run_of(latest)?.clone(),
        edits: vec![RecordEdit::Notes(notes)],
    })
}

pub fn pause(controls: &dyn Controls) -> Result<Accepted, Rejected> {
    if controls.workload().spec.paused {
        return Ok(unchanged("Already paused"));
    }
    Ok(set_paused(controls, true, "Paused"))
}

pub fn resume(controls: &dyn Controls) -> Result<Accepted, Rejected> {
    if !controls.workload().spec.paused {
        return Ok(unchanged("Not paused"));
    }
    Ok(set_paused(controls, false, "Resumed"))
}

fn set_paused(controls: &dyn Controls, paused: bool, message: &str) -> Accepted {
    Accepted {
        action: Some(controls.set_paused(paused)),
        revision: None,
        message: message.to_owned(),
    }
}

/// The revision that an undo goes back to: `number`, or the last good one before the latest.
pub fn undo_target(controls: &dyn Controls, number: Option<u64>) -> Result<&Revision, Rejected> {
    let history = controls.history();
    if let Some(number) = number {
        return history
            .numbered(number)
            .ok_or(Rejected::NoSuchRevision(number));
    }
    let latest = history.latest().ok_or(Rejected::NothingToUndo)?;
    // While the spec asks for an undone template, an undo must not be what releases it.
    let is_refused = controls.asked().refused.is_some();
    let earlier = history.iter().filter(|revision| {
        revision.number < latest.number && !(is_refused && latest.holds_back(revision))
    });
    let target = last_good(earlier);
    // The user may mean the change that waits, and would then take a good release out of service.
    if latest.phase == Phase::Complete && controls.workload().reported.awaits_turn {
        let go_back = history
            .way_back()
            .map(|it| format!(", or --to-revision {} to go back from that", it.number));
        return Err(Rejected::Invalid(format!(
            "a change is waiting to be released, so add --to-revision {} to withdraw it and keep what serves{}",
            latest.number,
            go_back.unwrap_or_default()
        )));
    }
    target.ok_or(Rejected::NothingToUndo)
}

/// The failed or cancelled revision that the spec still asks for, if a later one has rolled out in
/// its place.
pub fn held_back(controls: &dyn Controls) -> Option<Refused<'_>> {
    controls
        .history()
        .latest()
        .filter(|it| it.phase == Phase::Complete)?;
    controls.asked().refused.filter(|it| !it.is_undone)
}

pub fn unless_paused(is_paused: bool) -> Result<(), Rejected> {
    if is_paused {
        return Err(Rejected::Paused);
    }
    Ok(())
}

/// A restart in place of a refused release does not count. Mending a tracked Secret starts one,
/// which must not keep the release out.
pub fn unless_under_way(history: &History) -> Result<(), Rejected> {
    let running = history
        .latest()
        .filter(|it| it.state() == RolloutState::InProgress);
    match running.filter(|it| it.restarts_in_place_of().is_none()) {
        Some(latest) => Err(Rejected::UnderWay(latest.number)),
        None => Ok(()),
    }
}

/// The end of a message about a new revision, if its policy will hold that back.
pub fn note_on_policy(fault: Option<&str>) -> String {
    let note = |why| {
        format!(
            ", once its policy can be used ({})",
            crate::text::quote(why)
        )
    };
    fault.map(note).unwrap_or_default()
}

/// As [`note_on_policy`], for an undo, which does not wait for the namespace's policy.
pub fn note_on_policy_for_undo(controls: &dyn Controls) -> String {
    let (seen, workload) = (controls.seen(), &controls.workload());
    let goes_without = policy::of(seen, workload, &workload.spec).is_err()
        && policy::without_steps(seen, workload, &workload.spec).is_ok();
    note_on_policy(workload.reported.policy_fault.filter(|_| !goes_without))
}
