//! The writes that change a rollout's phase, and the events and metrics that follow each.

use chrono::SubsecRound;

use super::failure::{self, Failure};
use super::{cleanup, context::Rollout, culprit, deadline::deadline};
use crate::api::{Attempt, Outcome, Phase, Progress, Time, names};
use crate::core::{diagnosis, removal::still_acting};
use crate::observed::{Cancellation, Pod, Read, Revision};
use crate::plan::{Action, Change, DeployerTimes, EventReason, Notice, Plan};
use crate::text;

/// Limits the record, and the Warning events, of a rollout whose fault keeps changing.
const MAX_REPORTS: usize = 8;

/// Moves a rollout that is under way on to the phase `to`, and keeps its diagnosis current.
pub fn advance(rollout: &Rollout, to: Phase, deployer: Option<&Pod>) -> Plan {
    let mut attempt = rollout.revision.attempt.clone();
    let mut changes = vec![];
    let mut notices = vec![];
    if to > rollout.revision.phase {
        attempt.phase_since = Some(rollout.now);
        changes.push(Change::Phase(to));
        changes.extend(deployer.map(times_of));
        notices.push(moved(rollout.revision, rollout.now, to));
    }
    if let Some(replacement) = &mut attempt.replacement
        && !replacement.created
    {
        replacement.created = true;
        changes.extend(deployer.map(times_of));
    }
    notices.extend(update_diagnosis(rollout, &mut attempt, deployer));
    let diagnose_again_at = diagnosis::next_change(rollout.seen, rollout.revision, rollout.now);
    record(rollout.revision, attempt, changes, notices).and(Plan::wake(diagnose_again_at))
}

/// Returns a Warning event the first time that each kind of fault is seen.
fn update_diagnosis(
    rollout: &Rollout,
    attempt: &mut Attempt,
    deployer: Option<&Pod>,
) -> Option<Notice> {
    let revision = rollout.revision;
    let Some(found) = diagnosis::of_rollout(rollout.seen, revision, deployer, rollout.now) else {
        attempt.trouble = None;
        return None;
    };
    if attempt.trouble.iter().any(|known| known.kind == found.kind) {
        return None;
    }
    attempt.trouble = Some(found.clone());
    if attempt.reported.contains(&found.kind) || attempt.reported.len() >= MAX_REPORTS {
        return None;
    }
    let message = format!("Rollout of {:?} is held up: {found}", revision.id.name);
    attempt.reported.push(found.kind);
    Some(EventReason::RolloutStalled.event(revision, &message))
}

pub fn complete(revision: &Revision, now: Time, deployer: Option<&Pod>) -> Plan {
    let name = &revision.id.name;
    let mut changes = vec![Change::Phase(Phase::Complete), Change::Desired(None)];
    changes.extend(deployer.map(times_of));
    let mut notices = ended(revision, now, Phase::Complete, Outcome::Complete);
    if revision.cancellation.is_some() {
        changes.push(Change::Uncancel);
        changes.push(Change::Reason(revision.cause().to_owned()));
        let message = format!("Rollout of {name:?} succeeded before it could be cancelled");
        notices.extend(EventReason::FailedCancellation.events(revision, &message));
    }
    let seconds = (now - revision.attempt_started()).num_seconds().max(0);
    let message = format!("Rollout of {name:?} completed in {seconds}s");
    notices.extend(EventReason::RolloutComplete.events(revision, &message));
    let attempt = Attempt {
        outcome: Some(Outcome::Complete),
        phase_since: Some(now),
        trouble: None,
        ..revision.attempt.clone()
    };
    record(revision, attempt, changes, notices)
}

/// The same write closes the attempt, so that the phase New can afterwards only mean a retry.
pub fn fail(rollout: &Rollout, failure: Failure) -> Plan {
    let revision = rollout.revision;
    let (outcome, reason) = failure::outcome_of(rollout, failure);
    let (event, message) = failure::event_for(rollout.revision, failure, &reason);
    let mut changes = vec![
        Change::Phase(Phase::Failed),
        Change::Reason(text::line(&reason, text::MESSAGE)),
    ];
    let mut notices = ended(rollout.revision, rollout.now, Phase::Failed, outcome);
    notices.extend(event.events(revision, &message));
    if let Failure::NotCreated | Failure::NotStarted(_) = failure {
        let late = deadline(revision).map(|deadline| rollout.now - deadline);
        notices.push(Notice::TimedOut {
            waiting_in: revision.phase,
            late: late.unwrap_or_default(),
        });
    }
    let mut attempt = Attempt {
        closed: true,
        outcome: Some(outcome),
        spec_at_fault: culprit::is_spec_at_fault(rollout, outcome),
        phase_since: Some(rollout.now),
        ..revision.attempt.clone()
    };
    // Every other reason includes its cause. This one is OpenShift's text, word for word, so
    // the API server's refusal has to be kept beside it.
    if !matches!(failure, Failure::NotCreated) {
        attempt.trouble = None;
    }
    let keep_log = culprit::keep_log(rollout, outcome);
    if let Failure::Deployer(pod) = failure {
        changes.push(times_of(pod));
        // A pod that has failed stays failed, so the cache is proof enough.
        return keep_log.and(record(rollout.revision, attempt, changes, notices));
    }
    keep_log
        .and(record(rollout.revision, attempt, changes, notices))
        .resting_on(read_of_deployer(rollout.revision))
}

/// A cancelled rollout ends only when nothing can act for it any more.
pub fn finish_cancelling(rollout: &Rollout) -> Plan {
    match still_acting(rollout.seen, rollout.revision, rollout.now) {
        Some(waiting) => cleanup::stop_pods(rollout).and(waiting),
        None => fail(rollout, Failure::Cancelled),
    }
}

/// Closes the attempt of a rollout that something else failed, such as OpenShift before a
/// migration, so that a retry of it is recognised. Only the latest rollout can be retried.
pub fn close_attempt(rollout: &Rollout) -> Plan {
    if rollout.has_newer_sibling() {
        return Plan::idle();
    }
    let attempt = Attempt {
        closed: true,
        ..rollout.revision.attempt.clone()
    };
    record(rollout.revision, attempt, vec![], vec![])
}

/// Starts a retry, with a new deadline and no record of hooks.
pub fn open_attempt(revision: &Revision, now: Time) -> Plan {
    let attempt = Attempt {
        retries: revision.attempt.retries.saturating_add(1),
        started_at: Some(now.trunc_subsecs(0)),
        ..Attempt::default()
    };
    let frozen_replicas = revision.spec().map(|spec| spec.replicas);
    let changes = vec![
        Change::Phase(Phase::New),
        Change::Progress(Progress::default()),
        Change::Deployer(DeployerTimes::default()),
        Change::Desired(revision.desired.or(frozen_replicas)),
    ];
    let mut message = format!("Retrying the rollout of {:?}", revision.id.name);
    if revision.skips_hooks {
        message += ", without its hooks";
    }
    let mut notices = EventReason::RolloutRetried.events(revision, &message);
    notices.push(Notice::Moved {
        from: Phase::Failed,
        to: Phase::New,
        after: now - revision.attempt.phase_since.unwrap_or(now),
    });
    record(revision, attempt, changes, notices)
}

/// The deployer pod may exist, or have got further, without the cache knowing yet. So a write that
/// gives up on it rests on this read.
pub fn read_of_deployer(revision: &Revision) -> Option<Read> {
    let name = names::deployer(&revision.id.name);
    (!revision.is_podless()).then_some(Read::Pod(name))
}

/// One edit of the revision, or none if it would change nothing.
pub fn record(
    revision: &Revision,
    attempt: Attempt,
    mut changes: Vec<Change>,
    notices: Vec<Notice>,
) -> Plan {
    if attempt != revision.attempt {
        changes.push(Change::Attempt(attempt));
    }
    if changes.is_empty() {
        return Plan::idle();
    }
    Plan::effect(Action::edit(revision, changes), notices)
}

fn moved(revision: &Revision, now: Time, to: Phase) -> Notice {
    let since = revision.attempt.phase_since;
    Notice::Moved {
        from: revision.phase,
        to,
        after: now - since.unwrap_or(revision.attempt_started()),
    }
}

/// The metrics of a rollout's end. Hooks are counted here because the daemon serves the
/// metrics, while a deployer pod may be what ran them.
fn ended(revision: &Revision, now: Time, to: Phase, outcome: Outcome) -> Vec<Notice> {
    let mut notices = vec![
        moved(revision, now, to),
        Notice::Ended {
            strategy: revision.spec().map(|spec| spec.strategy.kind),
            outcome,
            after: now - revision.attempt_started(),
        },
    ];
    for (stage, run) in revision.progress.hooks.iter() {
        if let Some(outcome) = &run.outcome {
            notices.push(Notice::HookEnded {
                stage,
                succeeded: outcome.failure.is_none(),
                after: outcome.at - run.started_at,
            });
        }
    }
    notices
}

fn times_of(deployer: &Pod) -> Change {
    Change::Deployer(DeployerTimes {
        created: Some(deployer.created),
        started: deployer.started,
        completed: deployer.own_exit().and_then(|exit| exit.at),
    })
}

/// Cancels the rollout to make way for a newer one.
pub fn supersede(revision: &Revision) -> Plan {
    let name = &revision.id.name;
    let message = format!("Cancelled the rollout of {name:?}: a newer revision replaces it");
    Plan::effect(
        Action::edit(revision, vec![Change::Cancel(Cancellation::Superseded)]),
        vec![EventReason::DeploymentCancelled.event(revision, &message)],
    )
}

pub fn record_pause(revision: &Revision, now: Time) -> Plan {
    let mut attempt = revision.attempt.clone();
    match attempt.paused_at.take() {
        None => attempt.paused_at = Some(now),
        Some(paused_at) => {
            // It is rounded up, for the deadline must not be early.
            let seconds = (now - paused_at).num_seconds().max(0) + 1;
            let seconds = u32::try_from(seconds).unwrap_or(u32::MAX);
            attempt.paused_seconds = attempt.paused_seconds.saturating_add(seconds);
        }
    }
    record(revision, attempt, vec![], vec![])
}
