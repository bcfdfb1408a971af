//! Decides what a promotion comes to: one annotation on the revision, which names what it passes.

use super::answer::{Accepted, Rejected, accepted};
use super::controls::Controls;
use crate::api::{Passes, Promotion, Step, StepsRun};
use crate::observed::{Revision, RolloutState};
use crate::plan::{Action, Change};

/// What a user approves. What is left out is taken from the rollout as it stands.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Approval {
    pub revision: Option<u64>,
    pub retries: Option<u32>,
    pub passes: Option<Passes>,
}

/// Fills in what `asked` leaves out. A request that is decided again after a conflict then
/// still means the pause that the user saw, and not a later one.
pub fn approval_as_seen(controls: &dyn Controls, asked: Approval) -> Result<Approval, Rejected> {
    let revision = revision_to_promote(controls, asked)?;
    if asked.revision.is_none()
        && !revision.phase.is_in_progress()
        && controls.asked().is_revision_due
    {
        let why = "the next revision has not been made yet";
        return Err(Rejected::NothingToPromote(why.to_owned()));
    }
    let pause = revision.steps().filter(|run| run.is_at_pause());
    let at_pause = pause.map(|run| Passes::Step(run.number()));
    Ok(Approval {
        revision: Some(revision.number),
        retries: asked.retries.or(Some(revision.attempt.retries)),
        // Between two pauses, it can only be a repeat of the last promotion.
        passes: asked.passes.or(at_pause).or(revision.promoted()),
    })
}

pub fn promote(controls: &dyn Controls, approval: Approval) -> Result<Accepted, Rejected> {
    let revision = revision_to_promote(controls, approval)?;
    let (name, retries) = (&revision.id.name, revision.attempt.retries);
    let refuse = |why: String| Err(Rejected::NothingToPromote(why));
    let no_change = |message: String| Accepted {
        action: None,
        revision: Some(revision.number),
        message,
    };
    match revision.state() {
        _ if revision.policy.is_none() => return refuse(format!("{name} has no policy")),
        RolloutState::Complete => {
            return Ok(no_change(format!("{name} is already rolled out")));
        }
        RolloutState::InProgress => {}
        _ => return refuse(format!("the rollout of {name} has failed or was cancelled")),
    }
    if revision.is_reopening() || approval.retries.is_some_and(|seen| seen != retries) {
        return refuse(format!("the rollout of {name} has just been started again"));
    }
    let Some(passes) = approval.passes else {
        return refuse(match revision.steps() {
            Some(run) if matches!(run.current(), Some(Step::Analysis(_))) => format!(
                "{name} is at an analysis, and not at a pause. To skip the analysis, add --step {}",
                run.number()
            ),
            _ => format!("{name} is not at a pause"),
        });
    };
    if revision.promoted() == Some(Passes::AllSteps) {
        return Ok(no_change(format!("{name} is already promoted in full")));
    }
    let mut message = match (passes, revision.steps()) {
        (Passes::AllSteps, _) => format!("Promoting {name} in full"),
        (Passes::Step(number), Some(run)) if is_past(revision, run, number) => {
            return Ok(no_change(format!(
                "{name} is already promoted past step {number}"
            )));
        }
        (Passes::Step(number), Some(run)) if is_held_at(run, number) => {
            format!("Promoting {name} past {}", run.place())
        }
        (Passes::Step(number), _) => {
            return refuse(format!("{name} is not at a pause in step {number}"));
        }
    };
    let workload = controls.workload();
    if workload.spec.paused {
        message += &format!(", once the {} is resumed", workload.kind.noun());
    }
    let action = Action::edit(
        revision,
        vec![Change::Promote(Promotion { retries, passes })],
    );
    Ok(accepted(action, revision.number, message))
}

fn revision_to_promote(controls: &dyn Controls, approval: Approval) -> Result<&Revision, Rejected> {
    match approval.revision {
        Some(number) => controls
            .history()
            .numbered(number)
            .ok_or(Rejected::NoSuchRevision(number)),
        None => controls.history().latest().ok_or(Rejected::NoRevision),
    }
}

fn is_past(revision: &Revision, run: &StepsRun, number: usize) -> bool {
    number <= run.position || revision.promoted() == Some(Passes::Step(number))
}

fn is_held_at(run: &StepsRun, number: usize) -> bool {
    run.number() == number && run.current().is_some_and(Step::is_hold)
}
