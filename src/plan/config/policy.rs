//! What a config's policy means for its next revision, and for its status.

use chrono::TimeDelta;

use super::conditions::{self, ConditionUpdate};
use super::{NextRevision, Reconcile};
use crate::api::ConditionStatus::{False, True, Unknown};
use crate::api::{
    Cause, ConditionKind, HookStage, PolicyStatus, Reason, Status, Step, StepsRun, Time,
};
use crate::plan::policy::{self, Unusable};
use crate::plan::traffic::{self, Obstacle};
use crate::plan::{Plan, Read, RolloutState, SECOND, after};

/// How long a Service may take to be made, and a Gateway to accept a route.
const ROUTING_WITHIN: TimeDelta = TimeDelta::seconds(30);
/// The status names this many of the objects through which requests ignore the weights.
const MAX_BYPASSES: usize = 10;
/// How often they are looked for again, while they hold no revision back.
const READ_AGAIN_AFTER: TimeDelta = TimeDelta::seconds(30);

/// Why a policy is not ready for a rollout.
pub struct PolicyHold {
    /// AwaitingTraffic while it may still pass by itself, and PolicyNotReady after that.
    reason: Reason,
    pub message: String,
    changes_at: Option<Time>,
}

impl PolicyHold {
    pub fn is_lasting(&self) -> bool {
        self.changes_at.is_none()
    }
}

impl Reconcile<'_> {
    pub(super) fn policy_hold(&self) -> Option<PolicyHold> {
        let (message, patience) = match policy::of(self.seen, self.config, self.spec) {
            Ok(None) => return None,
            Err(why @ Unusable::Missing(_)) => (why.to_string(), Some(policy::APPLIED_WITHIN)),
            Err(why @ Unusable::Faulty { .. }) => (why.to_string(), None),
            // kubectl may apply a config just before its ConfigMap.
            Ok(Some(_)) if let Some((why, is_missing)) = self.tracking.obstacle() => {
                (why, is_missing.then_some(policy::APPLIED_WITHIN))
            }
            Ok(Some(_)) if !self.routing.is_asked_for() => return None,
            Ok(Some(_)) => match self.routing.obstacle()? {
                Obstacle::Passing(message) => (message, Some(ROUTING_WITHIN)),
                Obstacle::Lasting(message) => (message, None),
            },
        };
        let changes_at = patience.and_then(|patience| self.patient_until(&message, patience));
        Some(PolicyHold {
            reason: match changes_at {
                Some(_) => Reason::AwaitingTraffic,
                None => Reason::PolicyNotReady,
            },
            message,
            changes_at,
        })
    }

    /// `None` once the condition has given this message for longer than `patience`.
    fn patient_until(&self, message: &str, patience: TimeDelta) -> Option<Time> {
        let stored = self.config.status.condition(ConditionKind::PolicyReady);
        let since = match stored.filter(|stored| stored.message == message) {
            Some(stored) if stored.status == False => return None,
            Some(stored) => stored.last_update_time?,
            None => self.now,
        };
        // The stored time is rounded down to the second.
        Some(after(since, patience + SECOND)).filter(|until| self.now < *until)
    }

    /// Holds back the next revision, for as long as it would roll out unguarded.
    pub(super) fn hold_for_policy(&self, cause: Cause) -> Option<NextRevision> {
        if let Some(hold) = self.policy_hold() {
            return Some(NextRevision::Held {
                reason: hold.reason,
                message: hold.message,
                plan: Plan::idle(),
            });
        }
        let reads = self.routing.read_conflicts();
        if !reads.only_waits() {
            return Some(NextRevision::Create(reads));
        }
        let conflict = self.routing.conflict_for(self.will_split_requests(cause))?;
        Some(NextRevision::Held {
            reason: Reason::PolicyNotReady,
            message: conflict.to_string(),
            plan: Plan::wake(after(self.now, traffic::READ_AGAIN_AFTER)),
        })
    }

    /// Whether the next revision will have a weight below 100. A way back skips the steps, and so
    /// does a cure for an outage.
    fn will_split_requests(&self, cause: Cause) -> bool {
        let (Some(latest), Some(serving)) = (self.history.latest(), self.history.serving()) else {
            return false;
        };
        let is_return = latest.number > serving.number
            && cause != Cause::Manual
            && self.next_template() == serving.template
            && self.tracking.next.tracked.has_content_of(serving.tracked());
        let is_down = serving.replicas > 0 && serving.available() == 0;
        let policy = policy::of(self.seen, self.config, self.spec).ok().flatten();
        policy.is_some_and(|it| Step::any_splits(&it.steps))
            && !(is_return || is_down || self.config.has_undone(latest))
    }

    /// A rollout that has passed every step is left to finish its drain. Replacing it would send
    /// every client back a version.
    pub(super) fn hold_for_last_drain(&self) -> Option<NextRevision> {
        let (latest, serving) = (self.history.latest()?, self.history.serving()?);
        let post_hook = latest.progress.hooks.get(HookStage::Post);
        let only_drains = latest.state() == RolloutState::InProgress
            && latest.is_routed()
            && latest.steps()?.current().is_none()
            && (latest.hook(HookStage::Post).is_none()
                || post_hook.is_some_and(|it| it.outcome.is_some()));
        let is_way_back = self.config.has_undone(latest)
            || (self.next_template() == serving.template
                && self.tracking.next.tracked.has_content_of(serving.tracked()));
        (only_drains && !latest.is_down() && !is_way_back).then(|| NextRevision::Held {
            reason: Reason::AwaitingTraffic,
            message: format!("waiting for {} to finish its drain", latest.id.name),
            plan: Plan::idle(),
        })
    }

    /// A rollout without `traffic` would take pods from a revision that a Service still names.
    pub(super) fn hold_for_drain(&self) -> Option<NextRevision> {
        if self.routing.is_asked_for() || self.routing.is_at_rest() {
            return None;
        }
        let mut message = "waiting for the previous rollout's traffic to drain".to_owned();
        if let Some(why) = self.routing.why_route_is_behind() {
            message += &format!(": {why}");
        }
        Some(NextRevision::Held {
            reason: Reason::AwaitingTraffic,
            message,
            plan: Plan::idle(),
        })
    }

    pub(super) fn running_steps(&self) -> Option<&StepsRun> {
        let latest = self.history.latest()?;
        let is_running = latest.state() == RolloutState::InProgress;
        latest
            .steps()
            .filter(|run| is_running && run.is_worth_showing())
    }

    /// Writes the policy's part of `status`. If the plan has effects, they are reads that have to
    /// come before the status is written.
    pub(super) fn report_policy(&self, status: &mut Status) -> Plan {
        let hold = self.policy_hold();
        let update = match &hold {
            Some(PolicyHold {
                reason,
                message,
                changes_at,
            }) => {
                let value = if changes_at.is_some() { Unknown } else { False };
                ConditionUpdate::new(value, message).because(*reason)
            }
            None => ConditionUpdate::new(True, self.routing.kept_port().unwrap_or_default()),
        };
        match self.config.policy() {
            Some(_) => conditions::set(status, ConditionKind::PolicyReady, update, self.now),
            None => conditions::remove(status, ConditionKind::PolicyReady),
        }

        let run = self.running_steps();
        let of_rollout = || run.and(self.history.latest()?.policy.as_deref());
        let Some(name) = self.config.policy().or_else(of_rollout) else {
            status.policy = None;
            return Plan::idle();
        };
        let count = |number: usize| u32::try_from(number).unwrap_or(u32::MAX);
        let mut report = PolicyStatus {
            name: crate::text::quote(name),
            step: run.map(|run| count(run.number())),
            steps: run.map(|run| count(run.listed().count())),
            weight: run.map(|run| run.weight.into()),
            ..PolicyStatus::default()
        };
        let plan = self.report_bypasses(&mut report, status);
        status.policy = Some(Box::new(report));
        plan.and(Plan::wake(hold.and_then(|hold| hold.changes_at)))
    }

    /// They are looked for when the policy changes or becomes ready, at each new revision, and between rollouts for
    /// as long as there are any.
    fn report_bypasses(&self, report: &mut PolicyStatus, next: &Status) -> Plan {
        let Some(policy) = self
            .seen
            .policy
            .as_ref()
            .filter(|_| self.routing.is_asked_for())
        else {
            return Plan::idle();
        };
        report.observed_generation = policy.generation;
        let status = &self.config.status;
        let is_rolling_out = self.history.iter().any(|it| it.phase.is_in_progress());
        let current = status.policy.as_ref().filter(|stored| {
            (&stored.name, stored.observed_generation) == (&report.name, policy.generation)
                && status.latest_version == next.latest_version
                && status.is_true(ConditionKind::PolicyReady)
                    == next.is_true(ConditionKind::PolicyReady)
                && (stored.bypasses.is_empty() || is_rolling_out)
                && !self.seen.confirmed.contains(&Read::OtherServices)
        });
        if let Some(stored) = current {
            report.bypasses.clone_from(&stored.bypasses);
            return Plan::idle();
        }
        let conflicts = self.routing.conflicts().into_iter().take(MAX_BYPASSES);
        report.bypasses = conflicts.map(|it| it.to_string()).collect();
        let look_again_at =
            (!report.bypasses.is_empty()).then(|| after(self.now, READ_AGAIN_AFTER));
        self.routing.read_conflicts().and(Plan::wake(look_again_at))
    }
}
