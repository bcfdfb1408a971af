//! Decides what a promotion comes to: one write, which names what it passes and who passes it.

use super::answer::{Accepted, Rejected, accepted};
use super::controls::Controls;
use crate::api::{Approvers, Passes, Promotion, Signature, SignedPromotion, Step, StepsRun};
use crate::observed::{Revision, RolloutState};
use crate::plan::{Action, Change, RecordEdit};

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

/// `signature` has all of the user's groups. The API server decides whether they make an approver.
pub fn promote(
    controls: &dyn Controls,
    approval: Approval,
    signature: Option<&Signature>,
) -> Result<Accepted, Rejected> {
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
    let promotion = Promotion { retries, passes };
    let action = match (controls.seen().run_of(revision), signature) {
        (Some(run), Some(signature)) => {
            let signature = with_only_approving_groups(revision, signature);
            let edits = vec![RecordEdit::Promote(SignedPromotion {
                promotion,
                signature,
            })];
            Action::EditRecord {
                run: run.clone(),
                edits,
            }
        }
        _ if approvers_ahead(revision).any(|(number, _)| passes.covers(number)) => {
            return refuse(format!(
                "{name} has approvers, and you cannot see the RolloutRun in which they sign"
            ));
        }
        _ => Action::edit(revision, vec![Change::Promote(promotion)]),
    };
    Ok(accepted(action, revision.number, message))
}

fn approvers_ahead(revision: &Revision) -> impl Iterator<Item = (usize, &Approvers)> {
    revision
        .steps()
        .into_iter()
        .flat_map(StepsRun::approvers_ahead)
}

/// The user's other groups are nobody's business.
fn with_only_approving_groups(revision: &Revision, signature: &Signature) -> Signature {
    let expected = revision
        .record
        .iter()
        .flat_map(|it| &it.ledger.approvers)
        .map(|it| &it.approvers);
    let all = Vec::from_iter(expected.chain(approvers_ahead(revision).map(|(_, it)| it)));
    let mut signature = signature.clone();
    signature
        .groups
        .retain(|group| all.iter().any(|it| it.groups.contains(group)));
    signature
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
