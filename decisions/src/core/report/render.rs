//! Says where a rollout stands, for someone who is waiting on it.
//!
//! A command may see a change before the daemon has, so it also says when the status is behind.

use std::sync::Arc;

use super::rollout::RolloutReport;
use super::summary::{Outlook, Report};
use super::{advice, stored, warnings};
use crate::api::{Diagnosis, Phase, Time, WorkloadState};
use crate::core::Situation;
use crate::core::request::{Controls, Rejected};
use crate::core::standing::{Fallback, Hold, HoldKind, PodsHealth, Release, Standing, words};
use crate::observed::{Pod, Revision};

/// Reports on revision `number`, or else on the one that the current spec asks for.
pub fn of(controls: &dyn Controls, number: Option<u64>, now: Time) -> Result<Report, Rejected> {
    let workload = controls.workload();
    let situation = &Situation::of(controls.seen(), &workload, now);
    if let Some(revision) = number.and_then(|it| controls.history().numbered(it)) {
        let standing = stored::of_revision(controls, situation, revision);
        return Ok(render(controls, situation, standing));
    }
    let report = match controls.standing(situation) {
        Ok(standing) => render(controls, situation, standing),
        Err(awaited) => Report::awaiting_daemon(controls, &awaited),
    };
    // A revision after the latest is worth waiting for if one is about to be made.
    match number {
        Some(number)
            if number <= controls.history().latest_number() || report.rollout.is_some() =>
        {
            Err(Rejected::NoSuchRevision(number))
        }
        _ => Ok(report),
    }
}

/// The report while the daemon has yet to see an edit.
pub fn of_unseen_change(controls: &dyn Controls) -> Report {
    Report::awaiting_daemon(controls, stored::UNSEEN_CHANGE)
}

fn render(controls: &dyn Controls, situation: &Situation, standing: Standing) -> Report {
    let mut report = match (&standing.hold, &standing.rollout) {
        (Some(hold), _) => of_hold(controls, hold),
        (None, Some((revision, release))) => of_release(controls, situation, revision, release),
        (None, None) => of_unseen_change(controls),
    };
    report.advice = advice::of(controls, situation, &standing);
    report.warnings = warnings::of(controls, situation, &standing);
    if let Some((revision, _)) = standing.rollout {
        report.rollout = Some(RolloutReport::of(situation, revision));
        report.awaits_daemon |= stored::is_daemon_behind(situation, revision);
    }
    report
}

fn of_hold(controls: &dyn Controls, hold: &Hold) -> Report {
    let outlook = match hold.kind.meaning() {
        (WorkloadState::Progressing, _) => Outlook::Waiting,
        _ => Outlook::HeldBack,
    };
    Report {
        may_be_outdated: matches!(
            hold.kind,
            HoldKind::Policy | HoldKind::Untracked | HoldKind::Freeze | HoldKind::OrderBlocked
        ),
        ..Report::new(controls, outlook, &hold.message)
    }
}

fn of_release(
    controls: &dyn Controls,
    situation: &Situation,
    revision: &Revision,
    release: &Release,
) -> Report {
    let (name, reported) = (&revision.id.name, situation.workload.reported.message);
    let (outlook, mut message) = match release {
        Release::Running => {
            let activity = match revision.phase {
                Phase::New if revision.is_podless() => "is about to start",
                Phase::New | Phase::Pending => "is waiting for its deployer pod",
                _ => "is rolling out",
            };
            (Outlook::Progressing, format!("{name} {activity}"))
        }
        Release::Cancelling => (Outlook::Progressing, format!("{name} is being cancelled")),
        // A rollout that has completed is a success only once the status has judged its pods.
        Release::Complete(_) if stored::is_unreported(situation, revision) => {
            return Report::awaiting_daemon(controls, &format!("{name} is rolling out"));
        }
        Release::Complete(PodsHealth::Down) => (Outlook::Degraded, reported.to_owned()),
        Release::Complete(PodsHealth::Starting(_)) => (Outlook::Progressing, reported.to_owned()),
        Release::Complete(_) => (Outlook::Complete, format!("{name} is rolled out")),
        Release::Cancelled(_) => (
            Outlook::Cancelled,
            format!("{name} was stopped: {}", revision.reason),
        ),
        Release::Failed(_) => (
            Outlook::Failed,
            format!(
                "{name} failed: {}",
                cause_of_failure(revision, &situation.seen.pods)
            ),
        ),
        Release::Undone => (Outlook::HeldBack, words::why_undone_is_held(revision)),
    };
    if let Some(stand_in) = release.stand_in() {
        message += &format!("; {} serves in its place", stand_in.id.name);
    }
    let rolled_back_to = match release {
        Release::Failed(Fallback::Serves(good)) | Release::Cancelled(Fallback::Serves(good)) => {
            Some(good.id.name.clone())
        }
        _ => None,
    };
    Report {
        rolled_back_to,
        ..Report::new(controls, outlook, &message)
    }
}

/// Why the revision failed, for a reader who may come after its pods have gone. A command that
/// names a pod is shown only if that is among `pods`.
pub fn cause_of_failure(revision: &Revision, pods: &[Arc<Pod>]) -> String {
    Diagnosis::without_stale_advice(&revision.why_it_failed(), |name| {
        pods.iter()
            .any(|pod| pod.id.name == name && pod.deletion_deadline.is_none())
    })
}
