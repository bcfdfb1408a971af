//! The status of a config, which `oc rollout status` and Argo CD act on.

use super::conditions::{self, ConditionUpdate};
use super::verdict::Verdict;
use super::{NextRevision, Reconcile, requested, selector};
use crate::api::ConditionKind::{Available, ImageTriggers, Progressing};
use crate::api::ConditionStatus::{False, True, Unknown};
use crate::api::{Cause, ConfigState, Phase, Reason, Status, Time, keys, names};
use crate::plan::request::Hooks;
use crate::plan::{
    Action, Config, Creation, EventReason, Notice, Plan, Read, Revision, RolloutState, total,
    waiting,
};

impl Reconcile<'_> {
    pub(super) fn update_status(&self, next_revision: Option<&NextRevision>) -> Plan {
        let mut status = self.status_without_new_conditions();
        conditions::set(&mut status, Available, self.availability(), self.now);
        conditions::set(
            &mut status,
            Progressing,
            self.progressing(next_revision),
            self.now,
        );
        if self.images.has_triggers() {
            conditions::set(&mut status, ImageTriggers, self.image_triggers(), self.now);
        } else {
            conditions::remove(&mut status, ImageTriggers);
        }
        let of_policy = self
            .report_policy(&mut status)
            .and(self.report_content(&mut status));
        if !of_policy.only_waits() {
            return of_policy;
        }
        let mut verdict = self.with_outage(self.verdict(next_revision, &status), &status);
        if let Some(refusal) = self.refused_housekeeping()
            && !verdict.message.contains(&refusal)
        {
            verdict.note += &format!("; {refusal}");
        }
        verdict.record(&mut status, self.spec.paused, self.now);
        let generation = self.config.generation;
        let is_new_edit = generation > 1 && self.config.status.observed_generation != generation;
        let is_ready_at_once = is_new_edit && status.ready_generation().is_some();
        let mut plan = write(self.config, status);
        if is_ready_at_once {
            // If an edit has been reverted, a stale list could miss the revision that it started.
            plan = self.seen.confirm(Read::Revisions, plan);
        }
        plan.and(of_policy).and(Plan::wake(verdict.changes_at))
    }

    fn status_without_new_conditions(&self) -> Status {
        let (config, latest) = (self.config, self.history.latest());
        // Until a manual rollout's revision exists, the latest one is not the one to report on.
        let current = latest.filter(|_| requested(config, latest).is_none());
        let sum = |count: fn(&Revision) -> u32| total(self.history.iter().map(count));
        let available = sum(|revision| revision.counts.available);
        let mut selector = selector::of_running_pods(&config.id.name, self.spec, &self.history);
        if let Some(number) = self.revision_for_autoscalers() {
            // The config's selector may have changed since that revision was made.
            let revision = names::revision(&config.id.name, number);
            selector.clear();
            selector.insert(keys::CONFIG_LABEL.to_owned(), config.id.name.clone());
            selector.insert(keys::REVISION_LABEL.to_owned(), revision);
        }
        let selector: Vec<String> = selector
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        let details = current.and_then(|current| current.details.as_ref());
        Status {
            latest_version: current.map_or(config.status.latest_version, |current| current.number),
            observed_generation: config.generation,
            phase: current.map(|current| current.phase),
            selector: selector.join(","),
            replicas: sum(|revision| revision.counts.pods),
            updated_replicas: current.map_or(0, |current| current.counts.pods),
            ready_replicas: sum(|revision| revision.counts.ready),
            available_replicas: available,
            unavailable_replicas: sum(|revision| revision.replicas).saturating_sub(available),
            details: details.or(config.status.details.as_ref()).cloned(),
            images: self.images.report(),
            warnings: self.warnings(current),
            skip_hooks_of: config.status.skip_hooks_of.filter(|_| current.is_none()),
            streak: self.streak(),
            refused_template: self.refused_template().map(Box::new),
            // A state that came back from a backup has not lasted since the time that it gives.
            state: config.status.state.filter(|_| self.has_own_status()),
            ..config.status.clone()
        }
    }

    /// The API server gives its warnings only in the reply that creates a revision.
    fn warnings(&self, current: Option<&Revision>) -> Vec<String> {
        let stored = &self.config.status;
        let Some(current) = current else {
            return vec![];
        };
        if let Some(tried) = &self.seen.tried
            && let Creation::Revision { config, number, .. } = &tried.creation
            && (&config.id.uid, *number) == (&self.config.id.uid, current.number)
        {
            return tried.warnings.clone();
        }
        if stored.latest_version == current.number {
            return stored.warnings.clone();
        }
        vec![]
    }

    fn availability(&self) -> ConditionUpdate {
        if self.is_available() {
            ConditionUpdate::new(True, "Deployment config has minimum availability.")
        } else {
            ConditionUpdate::new(
                False,
                "Deployment config does not have minimum availability.",
            )
        }
    }

    fn progressing(&self, next_revision: Option<&NextRevision>) -> ConditionUpdate {
        if let Some(NextRevision::Held {
            reason, message, ..
        }) = next_revision
        {
            return ConditionUpdate::held(*reason, message);
        }
        let Some(latest) = self.history.latest() else {
            let message = "the config has no automatic trigger, so only a manual rollout starts it";
            return ConditionUpdate::held(Reason::AwaitingManualRollout, message);
        };
        let latest = match self.refusal_behind(latest) {
            Some(refused) if refused.is_undone => return refused.progressing_after_undo(),
            Some(refused) => refused.revision(),
            None => latest,
        };
        let subject = format!("replication controller {:?}", latest.id.name);
        match latest.state() {
            RolloutState::Complete => {
                ConditionUpdate::new(True, format!("{subject} successfully rolled out"))
                    .because(Reason::NewReplicationControllerAvailable)
            }
            RolloutState::Cancelled => {
                ConditionUpdate::new(False, format!("rollout of {subject} was cancelled"))
                    .because(Reason::RolloutCancelled)
            }
            RolloutState::Failed => {
                let why = latest.why_it_failed();
                ConditionUpdate::new(False, format!("{subject} has failed progressing: {why}"))
                    .because(Reason::ProgressDeadlineExceeded)
            }
            RolloutState::InProgress | RolloutState::Cancelling => self.under_way(latest, &subject),
        }
    }

    fn under_way(&self, latest: &Revision, subject: &str) -> ConditionUpdate {
        let note = self.note_on(latest);
        if self.spec.paused {
            let message = format!("rollout of {subject} is paused{note}");
            return ConditionUpdate::held(Reason::DeploymentConfigPaused, message);
        }
        match latest.phase {
            Phase::New => ConditionUpdate::new(True, format!("created new {subject}{note}"))
                .because(Reason::NewReplicationControllerCreated),
            Phase::Pending => {
                let message = format!("{subject} is waiting for its deployer pod to run{note}");
                ConditionUpdate::new(Unknown, message)
            }
            _ => ConditionUpdate::new(True, format!("{subject} is progressing{note}"))
                .because(Reason::ReplicationControllerUpdated),
        }
    }

    /// What holds the rollout up or which hook is running, as the end of a message.
    pub(super) fn note_on(&self, latest: &Revision) -> String {
        if let Some(diagnosis) = &latest.attempt.trouble {
            return format!(": {diagnosis}");
        }
        let Some((stage, _)) = latest.progress.hooks.running() else {
            return self
                .note_on_steps(latest)
                .map(|note| format!(": {note}"))
                .unwrap_or_default();
        };
        let job = self.seen.job(&names::hook_job(&latest.id.name, stage));
        match job.filter(|job| job.owner.is(latest)) {
            Some(job) => format!(": running the {stage} hook ({})", job.tally()),
            None => format!(": running the {stage} hook"),
        }
    }

    fn note_on_steps(&self, latest: &Revision) -> Option<String> {
        let Some(run) = self.running_steps() else {
            let is_before_steps = latest.policy.is_some() && latest.steps().is_none();
            return Some(self.policy_hold().filter(|_| is_before_steps)?.message);
        };
        let (place, weight) = (run.place(), run.weight);
        let note = match run.current() {
            Some(_) if run.stopped_at.is_some() && self.spec.replicas == 0 => {
                return Some(format!("{place} waits for a scale-up from 0 replicas"));
            }
            Some(_) if run.stopped_at.is_some() => {
                return Some(format!("{place} waits for the serving revision to start"));
            }
            Some(_) if run.listed().nth(run.position).is_none() => "its steps are done".to_owned(),
            Some(step) if step.weight().is_some() => format!("{place}: {step}"),
            Some(step) => format!("{place}: {step}, with weight {weight}%"),
            None if latest.is_routed() => "the old revision is draining".to_owned(),
            None => return None,
        };
        let lack = waiting::for_evidence(latest).or_else(|| run.lack_of_data());
        Some(match lack {
            Some(lack) => format!("{note}; {lack}"),
            None => note,
        })
    }

    fn image_triggers(&self) -> ConditionUpdate {
        if !self.spec.paused
            && let Some((message, _)) = self.images.moving(self.now)
        {
            return ConditionUpdate::held(Reason::TagMoving, message);
        }
        let Some(note) = self.images.first_note() else {
            return ConditionUpdate::new(True, "Each container has its tag's image.");
        };
        let reason = if self.images.has_failing_tag() {
            Reason::AwaitingImage
        } else {
            Reason::AwaitingManualRollout
        };
        ConditionUpdate::new(False, note).because(reason)
    }
}

/// The status that asks for a manual rollout. The same write resets the conditions. Otherwise a
/// tool that waits would take the last revision's success for this one's.
pub fn requesting(config: &Config, number: u64, hooks: Hooks, now: Time) -> Status {
    let mut status = Status {
        latest_version: number,
        skip_hooks_of: (hooks == Hooks::Skip).then_some(number),
        warnings: vec![],
        phase: None,
        refused_template: None,
        details: Some(Cause::Manual.into()),
        ..config.status.clone()
    };
    let message = format!("a manual rollout has asked for revision {number}");
    Verdict::new(ConfigState::Progressing, &message).record(&mut status, false, now);
    conditions::set(
        &mut status,
        Progressing,
        ConditionUpdate::new(Unknown, message),
        now,
    );
    status
}

/// Reports that the config's spec cannot be read.
pub fn unreadable(config: &Config, why: &str, now: Time) -> Plan {
    let mut status = Status {
        observed_generation: config.generation,
        ..config.status.clone()
    };
    let message = format!("the spec cannot be read: {why}");
    Verdict::new(ConfigState::Blocked, &message).record(&mut status, false, now);
    let update = ConditionUpdate::held(Reason::ReplicationControllerCreateError, message);
    conditions::set(&mut status, Progressing, update, now);
    write(config, status)
}

pub(super) fn write(config: &Config, status: Status) -> Plan {
    if status == config.status {
        return Plan::idle();
    }
    let events = [
        event_for_hold(config, &status),
        event_for_health(config, &status),
        event_for_warnings(config, &status),
        event_for_policy(config, &status),
        event_for_lost_copy(config, &status),
    ];
    let mut notices: Vec<_> = events.into_iter().flatten().collect();
    notices.extend(events_for_bypasses(config, &status));
    let action = Action::SetStatus {
        config: config.id.clone(),
        status: Box::new(status),
    };
    Plan::effect(action, notices)
}

/// An event always follows a write. A revision that is held back has no write of its own, so its
/// event follows the status that first reports it.
fn event_for_hold(config: &Config, status: &Status) -> Option<Notice> {
    let condition = status.condition(Progressing)?;
    let before = config.status.condition(Progressing);
    if before.is_some_and(|before| before.message == condition.message) {
        return None;
    }
    let reason = match condition.reason()? {
        Reason::ReplicationControllerCreateError => EventReason::DeploymentCreationFailed,
        Reason::AwaitingCancellation => EventReason::DeploymentAwaitingCancellation,
        Reason::AwaitingRestore => EventReason::DeploymentAwaitingRestore,
        _ => return None,
    };
    Some(config.event(reason, &condition.message))
}

fn event_for_warnings(config: &Config, status: &Status) -> Option<Notice> {
    let is_told = config.status.latest_version == status.latest_version
        && config.status.warnings == status.warnings;
    if is_told || status.warnings.is_empty() {
        return None;
    }
    let message = format!(
        "The API server warns about the template of {:?}: {}",
        names::revision(&config.id.name, status.latest_version),
        status.warnings.join("; ")
    );
    Some(config.event(EventReason::TemplateWarning, &message))
}

fn event_for_policy(config: &Config, status: &Status) -> Option<Notice> {
    let fault = status.policy_fault();
    let message = fault.filter(|_| fault != config.status.policy_fault())?;
    Some(config.event(EventReason::PolicyNotReady, message))
}

fn event_for_lost_copy(config: &Config, status: &Status) -> Option<Notice> {
    let loss = status.lost_copy();
    let message = loss.filter(|_| loss != config.status.lost_copy())?;
    Some(config.event(EventReason::CopyLost, message))
}

/// Each is told when it is found, and again at each rollout, since that is when it matters.
fn events_for_bypasses(config: &Config, status: &Status) -> Vec<Notice> {
    let stored = &config.status;
    let is_told = |bypass: &&String| {
        stored.latest_version == status.latest_version && stored.bypasses().contains(bypass)
    };
    let untold = status.bypasses().iter().filter(|bypass| !is_told(bypass));
    untold
        .map(|bypass| config.event(EventReason::TrafficBypassed, bypass))
        .collect()
}

/// Each cause of Degraded is told once, and so is the recovery.
fn event_for_health(config: &Config, status: &Status) -> Option<Notice> {
    let was_degraded = config.status.state == Some(ConfigState::Degraded);
    let reason = match status.state? {
        ConfigState::Degraded if !was_degraded || config.status.fault != status.fault => {
            EventReason::Degraded
        }
        ConfigState::Healthy if was_degraded => EventReason::Recovered,
        _ => return None,
    };
    Some(config.event(reason, &status.message))
}
