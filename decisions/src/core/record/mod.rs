//! Writes each rollout's timeline, and sends the messages that a policy asks for.
//!
//! It runs as a controller of its own, so a slow receiver holds up no rollout. One write adds entries
//! to the timeline and their messages to the outbox, and a message leaves the outbox only once it has
//! been delivered. So a crash can repeat a message, and cannot lose one.

mod outbox;
#[cfg(test)]
mod tests;
mod timeline;

pub use outbox::{images_of, receivers, why_undelivered};
pub use timeline::unrecorded;

use crate::api::{
    Happening, Ledger, NotedRequest, Passes, Phase, Promotion, Step, StepApprovers, Time,
    TimelineEntry,
};
use crate::core::history::History;
use crate::core::{namespace_policy, policy};
use crate::observed::{Kind, Observed, Policy, Read, Record, Revision, Workload};
use crate::plan::{Action, Plan, RecordEdit};

/// Anyone with `edit` can add entries, and the run has to stay small enough to be written.
const MAX_ENTRIES: usize = 200;
/// Past the first limit there is still room for approvals, so that nobody can crowd those out.
const MAX_WITH_APPROVALS: usize = 400;

pub fn next(seen: &Observed, now: Time) -> Plan {
    let Ok(workload) = &seen.workload() else {
        return Plan::idle();
    };
    let history = History::of(seen, workload.id);
    let update = |revision: &Revision| {
        Some(update(
            seen,
            workload,
            revision,
            revision.record.as_ref()?,
            now,
        ))
    };
    let writes: Plan = history
        .iter()
        .filter(|it| !it.deleting)
        .filter_map(update)
        .collect();
    let letters = match history.latest() {
        Some(_) => history.iter().flat_map(Revision::outbox).cloned().collect(),
        None => outbox::without_revision(seen, workload, now),
    };
    writes
        .and(outbox::send(seen, &letters, now))
        .and(Plan::wake(
            timeline::trouble_lasts_at(workload).filter(|at| now < *at),
        ))
}

/// At most one write to the revision's RolloutRun.
fn update(
    seen: &Observed,
    workload: &Workload,
    revision: &Revision,
    record: &Record,
    now: Time,
) -> Plan {
    let Some(run) = seen.run_of(revision) else {
        return Plan::idle();
    };
    let (mut entries, recorded) = unrecorded(seen, workload, revision, now);
    let mut ledger = Ledger {
        approvers: approvers_ahead(seen, workload, revision),
        awaits: awaited_promotion(revision),
        recorded,
        ..record.ledger.clone()
    };
    outbox::post(seen, workload, revision, &entries, &mut ledger, now);
    let (given_up, notices) = outbox::take_in_results(seen, workload, &mut ledger.outbox, now);
    entries.extend(given_up);

    // Each write here can make one of the rollout's own meet a conflict. So while it is only moving
    // pods, entries that nobody waits for are left to a later write.
    let only_moves_pods = revision.phase.is_in_progress()
        && !revision
            .steps()
            .is_some_and(|it| it.current().is_some_and(Step::is_hold));
    let only_adds_entries = Ledger {
        recorded: record.ledger.recorded.clone(),
        ..ledger.clone()
    } == record.ledger;
    let is_of_user = entries.iter().any(|it| it.by.is_some());
    if (ledger == record.ledger || (only_moves_pods && only_adds_entries)) && !is_of_user {
        return Plan::idle();
    }

    let mut edits = vec![
        RecordEdit::Append(record.entries, as_many_as_fit(record.entries, entries)),
        RecordEdit::Ledger(Box::new(ledger)),
    ];
    edits.extend((!record.notes.is_empty()).then_some(RecordEdit::Notes(vec![])));
    if run.kind == Kind::Companion {
        edits.push(RecordEdit::Phase(revision.phase.max(Phase::Running)));
    }
    let run = run.clone();
    Plan::effect(Action::EditRecord { run, edits }, notices)
        .resting_on(reads_for_trial(seen, workload, record))
}

/// A trial message is asked for straight after a receiver has been added or corrected.
fn reads_for_trial(seen: &Observed, workload: &Workload, record: &Record) -> Vec<Read> {
    if !record
        .notes
        .iter()
        .any(|it| it.asked == NotedRequest::TrialMessage)
    {
        return vec![];
    }
    let own = workload.policy.map(|name| Read::Policy(name.to_owned()));
    let of_namespace = seen.cluster_policy.as_ref().map(|it| it.id.read());
    Vec::from_iter(
        [workload.id.read()]
            .into_iter()
            .chain(own)
            .chain(of_namespace),
    )
}

fn as_many_as_fit(mut count: usize, mut entries: Vec<TimelineEntry>) -> Vec<TimelineEntry> {
    entries.retain(|entry| {
        let limit = if entry.event == Happening::Approved {
            MAX_WITH_APPROVALS
        } else {
            MAX_ENTRIES
        };
        let fits = count < limit;
        count += usize::from(fits);
        fits
    });
    entries
}

fn approvers_ahead(
    seen: &Observed,
    workload: &Workload,
    revision: &Revision,
) -> Vec<StepApprovers> {
    match revision.steps() {
        _ if !revision.phase.is_in_progress() || revision.policy.is_none() => vec![],
        Some(run) => run.approvers_ahead().map(StepApprovers::from).collect(),
        None => expected_approvers(seen, workload),
    }
}

/// Those that a rollout will have once its steps begin, unless the policy is changed before that.
pub fn expected_approvers(seen: &Observed, workload: &Workload) -> Vec<StepApprovers> {
    let gives_steps =
        |it: &&Policy| it.id.kind == Kind::Policy || namespace_policy::sets_steps(it, workload);
    let policy = policy::all(seen, workload).into_iter().find(gives_steps);
    let specs = policy.into_iter().flat_map(|it| &it.spec);
    specs
        .flat_map(|it| Step::approvers_of(&it.steps))
        .map(StepApprovers::from)
        .collect()
}

fn awaited_promotion(revision: &Revision) -> Option<Promotion> {
    let run = revision.steps().filter(|_| revision.awaits_approval())?;
    Some(Promotion {
        retries: revision.attempt.retries,
        passes: Passes::Step(run.number()),
    })
}
