//! The status of a config, which `oc rollout status` and Argo CD act on.

use chrono::SubsecRound;

use super::super::scaling::total;
use super::super::{Action, Config, EventReason, Plan, Revision};
use super::{NextRevision, Reconcile, selector};
use crate::api::{
    Cause, Condition, ConditionKind, ConditionStatus, Phase, Reason, Status, Time, TriggeredImage,
    names,
};
use crate::text;

/// A condition, less its type and times.
struct ConditionUpdate(ConditionStatus, Option<Reason>, String);

impl Reconcile<'_> {
    pub(super) fn report(&self, next_revision: Option<&NextRevision>) -> Plan {
        let (config, latest) = (self.config, self.history.latest());
        let sum = |count: fn(&Revision) -> u32| total(self.history.iter().map(count));
        let available = sum(|revision| revision.counts.available);
        let pairs = selector(&config.id.name, self.spec)
            .into_iter()
            .map(|(key, value)| format!("{key}={value}"));
        // During a manual rollout's first moments, the newest revision is not the one asked for.
        let current = latest.filter(|latest| latest.number >= config.status.latest_version);
        let mut status = Status {
            latest_version: current.map_or(config.status.latest_version, |current| current.number),
            observed_generation: config.generation,
            phase: current.map(|current| current.phase),
            selector: pairs.collect::<Vec<_>>().join(","),
            replicas: sum(|revision| revision.counts.pods),
            updated_replicas: current.map_or(0, |current| current.counts.pods),
            ready_replicas: sum(|revision| revision.counts.ready),
            available_replicas: available,
            unavailable_replicas: sum(|revision| revision.replicas).saturating_sub(available),
            details: current
                .and_then(|current| current.details.clone())
                .or_else(|| config.status.details.clone()),
            images: self.images.report(),
            conditions: config.status.conditions.clone(),
        };
        let progressing = match (next_revision, latest) {
            (
                Some(NextRevision::Held {
                    reason, message, ..
                }),
                _,
            ) => held(*reason, message.clone()),
            (_, Some(latest)) => self.progress_of(latest),
            (_, None) => self.never_started(),
        };
        set(
            &mut status,
            ConditionKind::Available,
            Some(self.availability(available)),
            self.now,
        );
        set(
            &mut status,
            ConditionKind::Progressing,
            Some(progressing),
            self.now,
        );
        let triggers = self.image_triggers(&status.images);
        set(
            &mut status,
            ConditionKind::ImageTriggers,
            triggers,
            self.now,
        );
        write(config, status)
    }

    fn availability(&self, available: u32) -> ConditionUpdate {
        if available > 0 && available >= self.spec.strategy.bounds(self.spec.replicas).floor {
            ConditionUpdate(
                ConditionStatus::True,
                None,
                "Deployment config has minimum availability.".into(),
            )
        } else {
            ConditionUpdate(
                ConditionStatus::False,
                None,
                "Deployment config does not have minimum availability.".into(),
            )
        }
    }

    fn progress_of(&self, latest: &Revision) -> ConditionUpdate {
        let subject = format!("replication controller {:?}", latest.id.name);
        let trouble = latest
            .attempt
            .trouble
            .as_ref()
            .map(|found| format!(": {found}"));
        let note = trouble
            .or_else(|| self.running_hook(latest))
            .unwrap_or_default();
        let (truth, reason, message) = match latest.phase {
            Phase::Complete => (
                ConditionStatus::True,
                Reason::NewReplicationControllerAvailable,
                format!("{subject} successfully rolled out"),
            ),
            Phase::Failed if latest.cancelled => (
                ConditionStatus::False,
                Reason::RolloutCancelled,
                format!("rollout of {subject} was cancelled"),
            ),
            Phase::Failed => {
                let why = latest.why_it_failed();
                (
                    ConditionStatus::False,
                    Reason::ProgressDeadlineExceeded,
                    format!("{subject} has failed progressing: {why}"),
                )
            }
            _ if self.spec.paused => (
                ConditionStatus::Unknown,
                Reason::DeploymentConfigPaused,
                format!("rollout of {subject} is paused"),
            ),
            Phase::New => (
                ConditionStatus::True,
                Reason::NewReplicationControllerCreated,
                format!("created new {subject}{note}"),
            ),
            Phase::Pending => {
                return ConditionUpdate(
                    ConditionStatus::Unknown,
                    None,
                    format!("{subject} is waiting for its deployer pod to run{note}"),
                );
            }
            Phase::Running => (
                ConditionStatus::True,
                Reason::ReplicationControllerUpdated,
                format!("{subject} is progressing{note}"),
            ),
        };
        ConditionUpdate(truth, Some(reason), message)
    }

    fn running_hook(&self, latest: &Revision) -> Option<String> {
        let (stage, _) = latest
            .progress
            .hooks
            .iter()
            .find(|(_, run)| run.outcome.is_none())?;
        let job = self
            .seen
            .job(&names::hook_job(&latest.id.name, *stage))
            .filter(|job| job.owner.is(latest));
        Some(format!(
            ": running the {stage} hook{}",
            job.map(|job| format!(" ({})", job.tally()))
                .unwrap_or_default()
        ))
    }

    fn never_started(&self) -> ConditionUpdate {
        held(
            Reason::AwaitingManualRollout,
            "the config has no automatic trigger, so only a manual rollout starts it".into(),
        )
    }

    fn image_triggers(&self, images: &[TriggeredImage]) -> Option<ConditionUpdate> {
        let note = images
            .iter()
            .map(|entry| &entry.message)
            .find(|message| !message.is_empty());
        Some(match (self.images.moving(self.now), note) {
            _ if images.is_empty() => return None,
            (Some((message, _)), _) if !self.spec.paused => held(Reason::TagMoving, message),
            (_, Some(note)) if self.images.lack_one() => ConditionUpdate(
                ConditionStatus::False,
                Some(Reason::AwaitingImage),
                note.clone(),
            ),
            (_, Some(note)) => ConditionUpdate(
                ConditionStatus::False,
                Some(Reason::AwaitingManualRollout),
                note.clone(),
            ),
            (_, None) => ConditionUpdate(
                ConditionStatus::True,
                None,
                "Each container has its tag's image.".into(),
            ),
        })
    }
}

/// The status that asks for a manual rollout. Progressing is reset in the same write, or a waiter
/// would take the last revision's success for this one's.
pub fn requesting(config: &Config, number: u64, now: Time) -> Status {
    let details = Some(Cause::Manual.into());
    let mut status = Status {
        latest_version: number,
        phase: None,
        details,
        ..config.status.clone()
    };
    let claim = ConditionUpdate(
        ConditionStatus::Unknown,
        None,
        format!("a manual rollout has asked for revision {number}"),
    );
    set(&mut status, ConditionKind::Progressing, Some(claim), now);
    status
}

pub fn unreadable(config: &Config, why: &str, now: Time) -> Plan {
    let mut status = Status {
        observed_generation: config.generation,
        ..config.status.clone()
    };
    let claim = held(
        Reason::ReplicationControllerCreateError,
        format!("the spec cannot be read: {why}"),
    );
    set(&mut status, ConditionKind::Progressing, Some(claim), now);
    write(config, status)
}

fn held(reason: Reason, message: String) -> ConditionUpdate {
    let truth = if reason == Reason::ReplicationControllerCreateError {
        ConditionStatus::False
    } else {
        ConditionStatus::Unknown
    };
    ConditionUpdate(truth, Some(reason), message)
}

/// Times move only when something else does, or every pass would be a write.
fn set(status: &mut Status, kind: ConditionKind, claim: Option<ConditionUpdate>, now: Time) {
    let Some(ConditionUpdate(truth, reason, message)) = claim else {
        return status
            .conditions
            .retain(|condition| condition.kind != kind.as_ref());
    };
    let now = Some(now.trunc_subsecs(0));
    let new = Condition {
        kind: kind.as_ref().to_owned(),
        status: truth,
        reason: reason
            .map(|reason| reason.as_ref().to_owned())
            .unwrap_or_default(),
        message: text::line(&message, text::MESSAGE),
        last_update_time: now,
        last_transition_time: now,
    };
    match status
        .conditions
        .iter_mut()
        .find(|old| old.kind == new.kind)
    {
        None => status.conditions.push(new),
        Some(old) if old.status != new.status => *old = new,
        Some(old) if (&old.reason, &old.message) != (&new.reason, &new.message) => {
            *old = Condition {
                last_transition_time: old.last_transition_time,
                ..new
            };
        }
        Some(_) => {}
    }
}

/// A revision that cannot start yet has no write of its own, so its event follows this one.
fn write(config: &Config, status: Status) -> Plan {
    if status == config.status {
        return Plan::idle();
    }
    let before = config
        .status
        .condition(ConditionKind::Progressing)
        .map(|condition| &condition.message);
    let news = status
        .condition(ConditionKind::Progressing)
        .filter(|condition| Some(&condition.message) != before);
    let event = news.and_then(|condition| {
        let reason = match condition.reason()? {
            Reason::ReplicationControllerCreateError => EventReason::DeploymentCreationFailed,
            Reason::AwaitingCancellation => EventReason::DeploymentAwaitingCancellation,
            _ => return None,
        };
        Some(config.event(reason, &condition.message))
    });
    Plan::effect(
        Action::SetStatus {
            config: config.id.clone(),
            status: Box::new(status),
        },
        event.into_iter().collect(),
    )
}
