//! Says how a config stands. The state, the conditions that Helm and Flux wait on, `rolloutd list`,
//! the metrics and the alerts all show this one answer.

use chrono::{SubsecRound, TimeDelta};

use super::conditions::{self, ConditionUpdate};
use super::{NextRevision, Reconcile};
use crate::api::ConditionKind::{ImageTriggers, Progressing, Ready, Reconciling, Stalled};
use crate::api::{ConditionStatus, ConfigState, Reason, Status, Time};
use crate::plan::traffic::State;
use crate::plan::{Revision, RolloutState, SECOND, after, waiting};
use crate::text;

/// How long a hold that often ends by itself lasts before tools are told to stop waiting. Helm, for
/// one, may create a config before the image stream that it needs.
const STALLED_AFTER: TimeDelta = TimeDelta::seconds(30);

pub struct Verdict {
    pub state: ConfigState,
    /// One line, which stays the same while a rollout only makes progress.
    pub message: String,
    /// What the rollout is doing or waiting for just now, as an ending for the message.
    pub note: String,
    /// For Degraded: the [`crate::api::Diagnosis::kind`] of the fault.
    pub fault: String,
    /// Whether a tool that waits for the config should go on waiting.
    pub is_worth_waiting: bool,
    /// When the verdict changes even if no object does.
    pub changes_at: Option<Time>,
}

impl Verdict {
    pub fn new(state: ConfigState, message: impl Into<String>) -> Verdict {
        Verdict {
            state,
            message: message.into(),
            note: String::new(),
            fault: String::new(),
            is_worth_waiting: state == ConfigState::Progressing,
            changes_at: None,
        }
    }

    /// Writes the verdict into a status.
    pub fn record(&self, status: &mut Status, is_spec_paused: bool, now: Time) {
        if status.state != Some(self.state) {
            status.state_since = Some(now.trunc_subsecs(0));
        }
        status.state = Some(self.state);
        status.message = text::line(&format!("{}{}", self.message, self.note), text::MESSAGE);
        status.fault.clone_from(&self.fault);

        // Helm waits while Ready is not True, and gives up at Stalled. Neither is right for a
        // config that waits for a person, so it has none of the three conditions. An approval is
        // different, as it is part of a rollout that has not succeeded yet.
        let is_waited_for =
            !is_spec_paused && (self.state != ConfigState::Paused || self.is_worth_waiting);
        let is_ready = self.state == ConfigState::Healthy;
        let ready = if is_ready {
            ConditionStatus::True
        } else {
            ConditionStatus::False
        };
        for (kind, value, is_present) in [
            (Ready, ready, true),
            (Reconciling, ConditionStatus::True, self.is_worth_waiting),
            (
                Stalled,
                ConditionStatus::True,
                !is_ready && !self.is_worth_waiting,
            ),
        ] {
            if is_waited_for && is_present {
                let update = ConditionUpdate::new(value, &self.message).because(self.state);
                conditions::set(status, kind, update, now);
            } else {
                conditions::remove(status, kind);
            }
        }
    }
}

impl Reconcile<'_> {
    /// `status` is the one that is about to be written, with its other conditions up to date.
    pub(super) fn verdict(&self, next_revision: Option<&NextRevision>, status: &Status) -> Verdict {
        if let Some(NextRevision::Held {
            reason, message, ..
        }) = next_revision
        {
            return self.of_hold(*reason, message, status);
        }
        let Some(latest) = self.history.latest() else {
            let message = "the config has no automatic trigger, so only a manual rollout starts it";
            return Verdict::new(ConfigState::Paused, message);
        };
        let name = &latest.id.name;
        match latest.state() {
            RolloutState::Cancelling => Verdict::new(
                ConfigState::Progressing,
                format!("{name} is being cancelled"),
            ),
            RolloutState::InProgress if self.spec.paused => Verdict {
                note: self.note_on(latest),
                ..Verdict::new(
                    ConfigState::Paused,
                    format!("the rollout of {name} is paused"),
                )
            },
            RolloutState::InProgress if self.spec.replicas == 0 && latest.awaits_scale_up() => {
                Verdict::new(
                    ConfigState::Paused,
                    waiting::for_scale_up(self.seen, latest),
                )
            }
            RolloutState::InProgress if latest.awaits_approval() => self.of_approval(latest),
            RolloutState::InProgress => Verdict {
                note: self.note_on(latest),
                ..Verdict::new(ConfigState::Progressing, format!("{name} is rolling out"))
            },
            _ if latest.template != self.images.wanted().template && self.refused().is_none() => {
                let message = "the template has changed, and no ConfigChange trigger rolls it out";
                Verdict::new(ConfigState::Paused, message)
            }
            _ if let Some(moving) = status.moving_tag() => {
                Verdict::new(ConfigState::Progressing, &moving.message)
            }
            RolloutState::Failed => {
                let (serves, why) = (self.what_serves(), latest.why_it_failed());
                let mut message = format!("{name} failed{serves}: {why}");
                // Helm shows only this, and it would seem that the edit has not helped.
                if latest.has_other_strategy_than(self.spec) {
                    message = format!("the edited strategy awaits a manual rollout, as {message}");
                }
                Verdict::new(ConfigState::Failed, message)
            }
            RolloutState::Cancelled => Verdict::new(
                ConfigState::Cancelled,
                format!("{name} was cancelled{}", self.what_serves()),
            ),
            RolloutState::Complete => self.of_complete(latest, status),
        }
    }

    fn of_approval(&self, latest: &Revision) -> Verdict {
        let trouble = latest.attempt.trouble.as_ref().map(ToString::to_string);
        let trouble = trouble
            .or_else(|| waiting::for_evidence(latest))
            .or_else(|| latest.steps()?.lack_of_data());
        Verdict {
            note: trouble.map(|it| format!(": {it}")).unwrap_or_default(),
            is_worth_waiting: true,
            ..Verdict::new(
                ConfigState::Paused,
                waiting::for_approval(self.seen, latest),
            )
        }
    }

    fn of_complete(&self, latest: &Revision, status: &Status) -> Verdict {
        let health = self.health(latest, status);
        if let Some(refused) = self
            .refused()
            .filter(|_| health.state != ConfigState::Degraded)
        {
            return refused.verdict(latest);
        }
        match self
            .images
            .moved_since_undo()
            .or_else(|| self.why_not_tracked(latest))
        {
            Some(message) if health.state != ConfigState::Degraded => {
                Verdict::new(ConfigState::Blocked, message)
            }
            _ => health,
        }
    }

    fn of_hold(&self, reason: Reason, message: &str, status: &Status) -> Verdict {
        let triggers = status
            .condition(ImageTriggers)
            .and_then(|condition| condition.reason());
        let state = match (reason, triggers) {
            (Reason::DeploymentConfigPaused, _) => ConfigState::Paused,
            (Reason::AwaitingImage, Some(Reason::AwaitingManualRollout)) => ConfigState::Paused,
            (Reason::AwaitingImage, Some(Reason::TagMoving)) => ConfigState::Progressing,
            (
                Reason::AwaitingCancellation
                | Reason::AwaitingChanges
                | Reason::AwaitingRestore
                | Reason::AwaitingTraffic,
                _,
            ) => ConfigState::Progressing,
            _ => ConfigState::Blocked,
        };
        let mut verdict = Verdict::new(state, message);
        if state == ConfigState::Blocked
            && (matches!(reason, Reason::AwaitingImage | Reason::PolicyNotReady)
                || self.is_refused_for_now())
        {
            let held_since = status
                .condition(Progressing)
                .and_then(|condition| condition.last_update_time);
            // The stored time is rounded down to the second.
            let stalls_at = after(held_since.unwrap_or(self.now), STALLED_AFTER + SECOND);
            if self.now < stalls_at {
                verdict.is_worth_waiting = true;
                verdict.changes_at = Some(stalls_at);
            }
        }
        verdict
    }

    /// Whether the API server refused the revision through no fault of its own, as in an outage.
    fn is_refused_for_now(&self) -> bool {
        let refusal = self
            .seen
            .tried
            .as_ref()
            .and_then(|tried| tried.result.as_ref().err());
        refusal.is_some_and(|refusal| !refusal.invalid) || !self.seen.refused_writes.is_empty()
    }

    fn why_rollback_waits(&self) -> Option<String> {
        waiting::for_old_pods(self.seen, self.history.latest()?, self.now)
    }

    fn what_serves(&self) -> String {
        match self.history.serving() {
            Some(serving) if let State::Stranded { refused: other, .. } = self.routing.state() => {
                format!(
                    ", but {} still gets requests, until {} has available pods",
                    other.id.name, serving.id.name
                )
            }
            Some(_) if let Some(why) = self.why_rollback_waits() => format!(", but {why}"),
            Some(serving) if !self.spec.test => format!(", so {} serves", serving.id.name),
            _ => ", and no revision serves".to_owned(),
        }
    }
}
