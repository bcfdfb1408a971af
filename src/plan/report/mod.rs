//! Says where a config's rollout stands, for someone who is waiting on it.

mod advice;
mod content;
mod gates;
mod rollout;
mod steps;
#[cfg(test)]
mod tests;
mod versions;

pub use advice::Advice;
pub use gates::GateReport;
pub use rollout::{HookReport, HookState, Pods, Rollout};
use serde::Serialize;
pub use steps::{Awaited, StepState, StepsReport};
pub use versions::{ReadVersion, has_daemon_seen};

use super::gates::Check;
use super::request::{Rejected, Request};
use super::{Action, Change, Effect, Observed, Revision, RolloutState, waiting};
use crate::api::{ConditionKind, ConfigState, Phase, Reason, StepsRun, Time};
use crate::text;

const UNSEEN_CHANGE: &str = "waiting for rolloutd to see the change";

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub namespace: String,
    pub name: String,
    pub standing: Standing,
    /// The config's `status.state`. It is absent until the daemon has seen the current spec.
    pub state: Option<ConfigState>,
    pub message: String,
    /// The API server's warnings about the revision's template, and those about its policy.
    pub warnings: Vec<String>,
    /// Absent while the revision that is waited for does not exist.
    pub rollout: Option<Rollout>,
    /// The daemon has something to do here, and has not done it yet.
    #[serde(skip)]
    pub awaits_daemon: bool,
    /// It is held back by a policy that may have been mended a moment ago. That leaves the config's
    /// generation as it is, so nothing shows whether the daemon has seen it.
    #[serde(skip)]
    pub may_be_outdated: bool,
    /// What to do next.
    #[serde(skip)]
    pub advice: Vec<Advice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Standing {
    Waiting,
    Progressing,
    Complete,
    Failed,
    Cancelled,
    HeldBack,
    Degraded,
}

impl Standing {
    /// Whether waiting any longer is pointless.
    pub fn is_final(self) -> bool {
        !matches!(self, Standing::Waiting | Standing::Progressing)
    }
}

/// Reports on revision `number`, or else on the one that the current spec asks for.
pub fn of(request: &Request, number: Option<u64>, now: Time) -> Result<Report, Rejected> {
    let reporter = Reporter {
        seen: request.seen,
        request,
        now,
    };
    let Some(number) = number else {
        return Ok(reporter.on_current_spec());
    };
    if let Some(revision) = request.history.numbered(number) {
        return Ok(reporter.on(revision));
    }
    // A revision after the latest is worth waiting for if one is about to be made.
    let report = reporter.on_current_spec();
    if number > request.history.latest_number() && report.rollout.is_none() {
        return Ok(report);
    }
    Err(Rejected::NoSuchRevision(number))
}

/// The report while [`has_daemon_seen`] is false.
pub fn of_unseen_change(request: &Request, now: Time) -> Report {
    let seen = request.seen;
    Reporter { seen, request, now }.awaiting_daemon(UNSEEN_CHANGE)
}

struct Reporter<'a> {
    seen: &'a Observed,
    request: &'a Request<'a>,
    now: Time,
}

impl Reporter<'_> {
    fn on_current_spec(&self) -> Report {
        let Request {
            config, history, ..
        } = self.request;
        if config.status.observed_generation != config.generation {
            return self.awaiting_daemon(UNSEEN_CHANGE);
        }
        if let Some(entry) = config
            .status
            .images
            .iter()
            .find(|entry| self.request.is_behind_its_tag(entry))
        {
            return self.awaiting_daemon(&format!("waiting for the tag {}", entry.tag));
        }
        if let Some(condition) = config.status.moving_tag() {
            return self.report(Standing::Waiting, &condition.message);
        }
        if let Some(progressing) = config.status.condition(ConditionKind::Progressing) {
            if let Some(reason) = config.status.held_back() {
                return Report {
                    may_be_outdated: reason == Reason::PolicyNotReady,
                    warnings: Vec::from_iter(
                        config
                            .status
                            .lost_copy()
                            .map(|it| text::line(it, text::MESSAGE)),
                    ),
                    ..self.held_back(&progressing.message, self.advice_for_hold(reason))
                };
            }
            if let Some(
                Reason::AwaitingCancellation
                | Reason::AwaitingChanges
                | Reason::AwaitingRestore
                | Reason::AwaitingTraffic,
            ) = progressing.reason()
            {
                return self.report(Standing::Waiting, &progressing.message);
            }
        }

        let Some(latest) = history.latest().filter(|_| !self.request.is_revision_due()) else {
            return self.awaiting_daemon("waiting for the next revision");
        };
        let wanted = self.request.wanted();
        if latest.template != wanted.template && !wanted.is_refused {
            let message = "the template has changed, and no ConfigChange trigger rolls it out";
            return self.held_back(message, Some(Advice::Latest));
        }
        if let Some(report) = self.on_held_back(latest) {
            return report;
        }
        // With no revision due, the reasons for Blocked are a tag that has moved since an undo, and
        // a policy that can no longer track.
        if config.status.state == Some(ConfigState::Blocked) && latest.phase == Phase::Complete {
            let is_policy = config.status.policy_fault().is_some();
            return Report {
                may_be_outdated: is_policy,
                ..self.held_back(
                    &config.status.message,
                    (!is_policy).then_some(Advice::Latest),
                )
            };
        }
        self.on(latest)
    }

    fn on(&self, revision: &Revision) -> Report {
        let name = &revision.id.name;
        let report = match revision.state() {
            RolloutState::Complete => self.on_complete(revision),
            RolloutState::Cancelled => self.stopped(
                Standing::Cancelled,
                &format!("{name} was stopped: {}", revision.reason),
                revision,
            ),
            RolloutState::Failed => self.stopped(
                Standing::Failed,
                &format!(
                    "{name} failed: {}",
                    revision.cause_of_failure(&self.seen.pods)
                ),
                revision,
            ),
            RolloutState::Cancelling => {
                self.report(Standing::Progressing, &format!("{name} is being cancelled"))
            }
            RolloutState::InProgress if self.request.spec.paused => {
                self.held_back(&format!("the rollout of {name} is paused"), None)
            }
            RolloutState::InProgress
                if self.request.spec.replicas == 0 && revision.awaits_scale_up() =>
            {
                let message = waiting::for_scale_up(self.seen, revision);
                self.held_back(&message, Some(Advice::PromoteFully))
            }
            RolloutState::InProgress if revision.awaits_approval() => Report {
                advice: self.advice_for_approval(revision),
                ..self.report(
                    Standing::HeldBack,
                    &waiting::for_approval(self.seen, revision),
                )
            },
            RolloutState::InProgress => {
                let activity = match revision.phase {
                    Phase::New if revision.is_podless() => "is about to start",
                    Phase::New | Phase::Pending => "is waiting for its deployer pod",
                    _ => "is rolling out",
                };
                self.report(Standing::Progressing, &format!("{name} {activity}"))
            }
        };
        let status = &self.request.config.status;
        let warnings = status
            .warnings
            .iter()
            .filter(|_| status.latest_version == revision.number);
        let blind_gates = revision.steps().into_iter().flat_map(StepsRun::blind_gates);
        let of_gates = blind_gates.map(|name| format!("the gate {name} never measured anything"));
        let delay = Check::of(self.seen, revision).and_then(|check| check.delay(self.now));
        Report {
            warnings: warnings
                .chain(status.bypasses())
                .chain(status.policy_remark())
                .map(String::as_str)
                .chain(status.policy_fault())
                .chain(delay)
                .chain(status.lost_copy())
                .map(|warning| text::line(warning, text::MESSAGE))
                .chain(of_gates)
                .chain(waiting::for_old_pods(self.seen, revision, self.now))
                .chain(self.warnings_of_content(revision))
                .collect(),
            rollout: Some(Rollout::of(self.request, revision, self.now)),
            awaits_daemon: report.awaits_daemon || self.is_daemon_behind(revision),
            ..report
        }
    }

    /// A rollout that has completed is a success only if the config's own verdict agrees.
    fn on_complete(&self, revision: &Revision) -> Report {
        let config = self.request.config;
        let status = &config.status;
        let rolled_out = self.report(
            Standing::Complete,
            &format!("{} is rolled out", revision.id.name),
        );
        // The verdict is about the latest revision, and earlier releases of the daemon give none.
        if revision.number != self.request.history.latest_number() || status.state.is_none() {
            return rolled_out;
        }
        if status.latest_version < revision.number
            || status.phase.is_some_and(|phase| phase != Phase::Complete)
        {
            return self.awaiting_daemon(&format!("{} is rolling out", revision.id.name));
        }
        let is_available = status.is_true(ConditionKind::Available);
        match status.state_at(config.generation) {
            Some(ConfigState::Degraded) => Report {
                advice: self.advice_for_degraded(revision),
                ..self.report(Standing::Degraded, &status.message)
            },
            Some(ConfigState::Progressing) if !is_available => {
                self.report(Standing::Progressing, &status.message)
            }
            _ => rolled_out,
        }
    }

    /// Whether the state machine has a step to take, which a running daemon would take at once.
    fn is_daemon_behind(&self, revision: &Revision) -> bool {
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
            return is_at_approval
                && !revision.awaits_approval()
                && !revision.paused
                && !is_stopped;
        }
        // While the API server refuses the deployer pod, creating it is always the next step.
        if revision.phase == Phase::New && revision.attempt.trouble.is_some() {
            return false;
        }
        // The same goes for a hook's pod, and only the daemon remembers that it may still create
        // it.
        if revision
            .progress
            .hooks
            .running()
            .is_some_and(|(_, run)| run.refusal.is_some())
        {
            return false;
        }
        // A diagnosis depends on the time, so it may differ here without the daemon being behind.
        let only_diagnoses = |effect: &Effect| match &effect.action {
            Action::Edit { changes, .. } => matches!(changes[..], [Change::Attempt(_)]),
            _ => false,
        };
        let plan = super::rollout::next(self.seen, self.now);
        !plan.effects.iter().all(only_diagnoses)
    }

    fn awaiting_daemon(&self, message: &str) -> Report {
        Report {
            awaits_daemon: true,
            ..self.report(Standing::Waiting, message)
        }
    }

    fn held_back(&self, message: &str, advice: Option<Advice>) -> Report {
        let mut advice = self.that_would_work(advice);
        // A pause stops the timeout, so nothing else would roll a bad release back.
        if let Some(latest) = self.request.history.latest()
            && self.request.spec.paused
            && latest.state() == RolloutState::InProgress
            && latest.attempt.trouble.is_some()
        {
            advice.push(Advice::Cancel);
        }
        Report {
            advice,
            ..self.report(Standing::HeldBack, message)
        }
    }

    fn stopped(&self, standing: Standing, message: &str, revision: &Revision) -> Report {
        Report {
            advice: self.advice_after_stop(revision),
            ..self.report(standing, message)
        }
    }

    fn report(&self, standing: Standing, message: &str) -> Report {
        let id = &self.request.config.id;
        Report {
            namespace: id.namespace.clone(),
            name: id.name.clone(),
            standing,
            state: self
                .request
                .config
                .status
                .state_at(self.request.config.generation),
            message: text::line(message, 2 * text::MESSAGE),
            rollout: None,
            awaits_daemon: false,
            may_be_outdated: false,
            warnings: vec![],
            advice: vec![],
        }
    }
}
