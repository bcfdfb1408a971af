//! Says where a config's rollout stands, for someone who is waiting on it.
//!
//! [`stored`] recovers the config's [`Standing`] from its status and its revisions, and this
//! renders it. A command may see a change before the daemon has, so it also says when the status is
//! behind.

mod advice;
mod stored;
mod summary;
#[cfg(test)]
mod tests;
mod versions;
mod warnings;

use std::sync::Arc;

pub use advice::Advice;
pub use summary::{Outlook, Report};
pub use versions::{ReadVersion, has_daemon_seen};

use super::request::{Rejected, Request};
use crate::api::{Diagnosis, Phase, Time, WorkloadState};
use crate::core::standing::{Hold, HoldKind, PodsHealth, Release, Standing, words};
use crate::core::{Situation, report::RolloutReport};
use crate::observed::{Config, Pod, Revision};

/// Reports on revision `number`, or else on the one that the current spec asks for.
pub fn of(request: &Request, number: Option<u64>, now: Time) -> Result<Report, Rejected> {
    let workload = request.config.workload(request.spec);
    let situation = &Situation::of(request.seen, &workload, now);
    if let Some(revision) = number.and_then(|it| request.history.numbered(it)) {
        let standing = stored::of_revision(situation, revision);
        return Ok(render(request, situation, standing));
    }
    let report = match stored::of_current_spec(request, situation) {
        Ok(standing) => render(request, situation, standing),
        Err(awaited) => Report::awaiting_daemon(request.config, &awaited),
    };
    // A revision after the latest is worth waiting for if one is about to be made.
    match number {
        Some(number) if number <= request.history.latest_number() || report.rollout.is_some() => {
            Err(Rejected::NoSuchRevision(number))
        }
        _ => Ok(report),
    }
}

/// The report while [`has_daemon_seen`] is false.
pub fn of_unseen_change(config: &Config) -> Report {
    Report::awaiting_daemon(config, stored::UNSEEN_CHANGE)
}

fn render(request: &Request, situation: &Situation, standing: Standing) -> Report {
    let config = request.config;
    let mut report = match (&standing.hold, &standing.rollout) {
        (Some(hold), _) => of_hold(config, hold),
        (None, Some((revision, release))) => of_release(config, situation, revision, release),
        (None, None) => of_unseen_change(config),
    };
    report.advice = advice::of(request, situation, &standing);
    report.warnings = warnings::of(config, situation, &standing);
    if let Some((revision, _)) = standing.rollout {
        report.rollout = Some(RolloutReport::of(situation, revision));
        report.awaits_daemon |= stored::is_daemon_behind(situation, revision);
    }
    report
}

fn of_hold(config: &Config, hold: &Hold) -> Report {
    let outlook = match hold.kind.meaning() {
        (WorkloadState::Progressing, _) => Outlook::Waiting,
        _ => Outlook::HeldBack,
    };
    Report {
        may_be_outdated: matches!(hold.kind, HoldKind::Policy | HoldKind::Untracked),
        ..Report::new(config, outlook, &hold.message)
    }
}

fn of_release(
    config: &Config,
    situation: &Situation,
    revision: &Revision,
    release: &Release,
) -> Report {
    let name = &revision.id.name;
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
            return Report::awaiting_daemon(config, &format!("{name} is rolling out"));
        }
        Release::Complete(PodsHealth::Down) => (Outlook::Degraded, config.status.message.clone()),
        Release::Complete(PodsHealth::Starting(_)) => {
            (Outlook::Progressing, config.status.message.clone())
        }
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
    Report::new(config, outlook, &message)
}

/// Why the revision failed, for a reader who may come after its pods have gone. A command that
/// names a pod is shown only if that is among `pods`.
pub fn cause_of_failure(revision: &Revision, pods: &[Arc<Pod>]) -> String {
    Diagnosis::without_stale_advice(&revision.why_it_failed(), |name| {
        pods.iter()
            .any(|pod| pod.id.name == name && pod.deletion_deadline.is_none())
    })
}
