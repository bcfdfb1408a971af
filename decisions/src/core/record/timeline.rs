//! Puts into words what has happened to a rollout since its timeline was last written.

use chrono::TimeDelta;

use crate::api::{
    Happening, HookStage, Note, NotedRequest, Outcome, Passes, Phase, Provenance, Recorded,
    RecordedAttempt, Signature, SignedPromotion, Step, StepsRun, Time, TimelineEntry,
    WorkloadState, after,
};
use crate::core::{freeze, gates};
use crate::observed::{Observed, Record, Revision, RolloutState, Workload};
use crate::text;

/// A workload is often Blocked for a moment, as when Helm creates it before its policy.
const BLOCKED_FOR: TimeDelta = TimeDelta::seconds(30);

/// The entries that the timeline lacks, oldest first, and how much is recorded once it has them.
pub fn unrecorded(
    seen: &Observed,
    workload: &Workload,
    revision: &Revision,
    now: Time,
) -> (Vec<TimelineEntry>, Recorded) {
    let Some(record) = &revision.record else {
        return Default::default();
    };
    let (mut entries, mut recorded) = (vec![], record.ledger.recorded.clone());

    let mut attempt = match recorded
        .attempt
        .filter(|it| it.retries == revision.attempt.retries)
    {
        Some(attempt) => attempt,
        None => {
            entries.push(of_start(seen, revision, record));
            RecordedAttempt {
                retries: revision.attempt.retries,
                ..RecordedAttempt::default()
            }
        }
    };
    if !attempt.has_ended {
        // One that came before the start is listed before it.
        let at = if entries.is_empty() {
            now
        } else {
            revision.attempt_started()
        };
        let exception = freeze::exception(seen, workload, revision.number, revision.template, now);
        if let Some(order) = exception.filter(|_| !attempt.is_let_through) {
            attempt.is_let_through = true;
            let let_through = entry(at, Happening::LetThrough, "let it through the freeze");
            entries.insert(0, signed(let_through, &order.signature));
        }
        entries.extend(of_hooks(revision, &mut attempt));
        entries.extend(of_steps(revision, &mut attempt));
        entries.extend(of_end(seen, revision, &mut attempt, now));
    }
    recorded.attempt = Some(attempt);

    if record.promotion != recorded.promotion {
        entries.extend(
            record
                .promotion
                .as_deref()
                .map(|it| of_promotion(revision, it, now)),
        );
        recorded.promotion.clone_from(&record.promotion);
    }
    for (index, note) in record.notes.iter().enumerate() {
        if !record.notes[..index].contains(note) {
            entries.push(of_note(note, now));
        }
    }

    let is_latest = seen
        .siblings(revision)
        .all(|it| it.number < revision.number);
    let is_told = |since| {
        seen.revisions
            .iter()
            .flat_map(|it| &it.record)
            .any(|it| it.ledger.recorded.trouble_since == Some(since))
    };
    if let Some(trouble) = of_trouble(workload, now).filter(|it| is_latest && !is_told(it.time)) {
        recorded.trouble_since = Some(trouble.time);
        entries.push(trouble);
    }
    entries.sort_by_key(|it| it.time);
    (entries, recorded)
}

pub fn entry(time: Time, event: Happening, message: &str) -> TimelineEntry {
    TimelineEntry {
        time,
        event,
        message: text::line(message, text::MESSAGE),
        by: None,
        reason: None,
    }
}

fn signed(entry: TimelineEntry, signature: &Signature) -> TimelineEntry {
    let reason = Some(text::quote(&signature.reason)).filter(|it| !it.is_empty());
    TimelineEntry {
        by: Some(text::quote(&signature.by)),
        reason,
        ..entry
    }
}

/// Whether it only records the pods that were there when the workload became guarded.
fn is_adoption(seen: &Observed, revision: &Revision) -> bool {
    let has_run = revision.phase.is_in_progress() || revision.progress.at.is_some();
    let is_first = seen
        .siblings(revision)
        .all(|it| it.number > revision.number);
    revision.set.is_some() && !has_run && is_first && revision.phase == Phase::Complete
}

fn of_start(seen: &Observed, revision: &Revision, record: &Record) -> TimelineEntry {
    let (at, change) = (revision.attempt_started(), &record.ledger.change);
    let images = change.images.join(", ");
    match revision.attempt.retries {
        0 if is_adoption(seen, revision) => entry(
            at,
            Happening::Adopted,
            &format!("the pods that run {images}"),
        ),
        0 => entry(
            at,
            Happening::Started,
            &format!("{}, with {images}{}", revision.cause(), claims(change)),
        ),
        retries => entry(
            at,
            Happening::Started,
            &format!("retry {retries}, with {images}"),
        ),
    }
}

/// Nothing has checked these, so they are quoted.
fn claims(change: &Provenance) -> String {
    let claims = [
        ("tool", &change.tool),
        ("commit", &change.commit),
        ("change-cause", &change.change_cause),
    ];
    let known = claims
        .into_iter()
        .filter_map(|(what, it)| Some(format!("; {what} {:?}", it.as_ref()?)));
    known.collect()
}

fn of_hooks(revision: &Revision, recorded: &mut RecordedAttempt) -> Vec<TimelineEntry> {
    let hooks = revision.progress.hooks.iter();
    // A hook that has failed may run again. If it does not, the rollout's outcome or its going on tells.
    let succeeded = hooks.filter_map(|(stage, run)| {
        Some((
            stage,
            run.outcome.as_ref().filter(|it| it.failure.is_none())?.at,
        ))
    });
    let of_hook = |(stage, at): (HookStage, Time)| {
        entry(at, Happening::Hook, &format!("the {stage} hook succeeded"))
    };
    let entries = Vec::from_iter(succeeded.skip(recorded.hooks).map(of_hook));
    recorded.hooks += entries.len();
    entries
}

fn of_steps(revision: &Revision, recorded: &mut RecordedAttempt) -> Vec<TimelineEntry> {
    let Some(run) = revision.progress.steps.as_deref() else {
        return vec![];
    };
    let (mut entries, count) = (vec![], run.listed().count());
    // It has also waited if the approval was quicker than the recorder.
    let is_passed = |it: Passes| it.covers(run.number());
    let has_waited = revision.state() == RolloutState::InProgress
        && run.awaits_approval()
        && !revision.recorded_promotion().is_some_and(is_passed);
    for entered in run.entered.iter().skip(recorded.steps) {
        if !entered.findings.is_empty() {
            entries.push(entry(entered.at, Happening::Gates, &entered.findings));
        }
        let is_awaited = entered.position == run.position && has_waited;
        if let Some(step) = run
            .listed()
            .nth(entered.position)
            .filter(|it| !(is_awaited && it.is_approval()))
        {
            entries.push(entry(
                entered.at,
                Happening::Step,
                &format!("step {} of {count}: {step}", entered.position + 1),
            ));
        }
    }
    recorded.steps = run.entered.len();

    if has_waited && recorded.awaited_step != run.number() {
        recorded.awaited_step = run.number();
        let since = run.timed_out_at.unwrap_or(run.entered_at);
        entries.push(entry(
            since,
            Happening::AwaitingApproval,
            &why_it_waits(run),
        ));
    }
    entries
}

fn why_it_waits(run: &StepsRun) -> String {
    let mut message = format!(
        "waits for approval{} at {}, with weight {}%",
        run.by_whom(),
        run.place(),
        run.weight
    );
    let evidence = match run.current() {
        Some(Step::Approval(_)) => gates::all_findings(run),
        _ => format!(
            "the step has timed out: {}",
            gates::why_analysis_is_open(run)
        ),
    };
    if !evidence.is_empty() {
        message += &format!("; {evidence}");
    }
    message
}

fn of_end(
    seen: &Observed,
    revision: &Revision,
    recorded: &mut RecordedAttempt,
    now: Time,
) -> Option<TimelineEntry> {
    // A retry that has only been asked for leaves the outcome of the attempt before it.
    if revision.phase.is_in_progress() && !revision.is_reopening() {
        return None;
    }
    recorded.has_ended = true;
    let why = match revision.attempt.outcome.filter(|_| revision.is_reopening()) {
        Some(outcome) => <&str>::from(outcome).replace('_', " "),
        None => revision.why_it_failed(),
    };
    let (event, message) = match revision.attempt.outcome {
        _ if is_adoption(seen, revision) => return None,
        _ if revision.phase == Phase::Complete => (Happening::Complete, "rolled out"),
        Some(Outcome::Superseded) => (Happening::Superseded, "a newer change has replaced it"),
        Some(Outcome::Cancelled) => (Happening::Cancelled, why.as_str()),
        _ => (Happening::Failed, why.as_str()),
    };
    Some(entry(
        revision.attempt.phase_since.unwrap_or(now),
        event,
        message,
    ))
}

fn of_promotion(
    revision: &Revision,
    signed_promotion: &SignedPromotion,
    now: Time,
) -> TimelineEntry {
    let SignedPromotion {
        promotion,
        signature,
    } = signed_promotion;
    let what = match promotion.passes {
        Passes::Step(number) => format!("step {number}"),
        Passes::AllSteps => "all the steps that were left".to_owned(),
    };
    let mut ahead = revision
        .steps()
        .into_iter()
        .flat_map(StepsRun::approvers_ahead);
    let is_still_to_come = match (promotion.passes, revision.steps()) {
        (Passes::Step(number), Some(run)) => {
            let step = run.steps.get(number.saturating_sub(1));
            number >= run.number() && step.is_some_and(Step::is_hold)
        }
        _ => true,
    };
    let counts = revision.promoted() >= Some(promotion.passes) && revision.phase.is_in_progress();
    let (event, message) = if !counts || !is_still_to_come {
        (
            Happening::Requested,
            format!("asked to pass {what}, to no effect"),
        )
    } else if ahead.any(|(number, _)| promotion.passes.covers(number)) {
        (Happening::Approved, format!("approved {what}"))
    } else {
        (Happening::Promoted, format!("promoted it past {what}"))
    };
    signed(entry(now, event, &message), signature)
}

fn of_note(note: &Note, now: Time) -> TimelineEntry {
    let (event, message) = match note.asked {
        NotedRequest::Cancel => (Happening::Requested, "asked to cancel it"),
        NotedRequest::Retry => (Happening::Requested, "asked to retry it"),
        NotedRequest::Undo => (Happening::Requested, "asked to undo it"),
        NotedRequest::Latest => (Happening::Requested, "asked for a new rollout"),
        NotedRequest::TrialMessage => (Happening::Trial, "asked for a trial message"),
    };
    signed(entry(now, event, message), &note.signature)
}

/// When the workload will have been Blocked or Degraded for long enough to tell someone.
pub fn trouble_lasts_at(workload: &Workload) -> Option<Time> {
    let since = workload.reported.state_since?;
    match workload.reported.state? {
        WorkloadState::Blocked => Some(after(since, BLOCKED_FOR)),
        WorkloadState::Degraded => Some(since),
        _ => None,
    }
}

pub fn of_trouble(workload: &Workload, now: Time) -> Option<TimelineEntry> {
    trouble_lasts_at(workload).filter(|at| now >= *at)?;
    let reported = workload.reported;
    let event = if reported.state == Some(WorkloadState::Blocked) {
        Happening::Blocked
    } else {
        Happening::Degraded
    };
    Some(entry(reported.state_since?, event, reported.message))
}
