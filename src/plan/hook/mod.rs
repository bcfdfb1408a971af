//! Lifecycle hooks. Each runs at most once, unless its policy is Retry or a user retries.
//!
//! Three rules make that so. A hook's start is recorded on the revision before its pod is created.
//! Only the process that recorded the start creates the pod, and only once. The outcome is
//! recorded before the rollout moves on.

mod merge;
#[cfg(test)]
mod tests;
mod work;

use std::sync::Arc;

use chrono::TimeDelta;
pub use merge::merge_by;
use work::Work;

use super::{
    Action, Change, Creation, EventReason, Notice, Observed, Plan, Refusal, Revision, SECOND, after,
};
use crate::api::{
    Cursor, FailurePolicy, Hook, HookOutcome, HookRun, HookStage, Progress, Time, UnknownFields,
};
use crate::text;

/// The least time between two pods of a Retry hook. Within one pod, the kubelet backs off.
const RELAUNCH_INTERVAL: TimeDelta = TimeDelta::seconds(5);

/// The recorded failure of a hook that ends the rollout, if there is one.
pub(super) fn fatal_failure(revision: &Revision) -> Option<&str> {
    let failure = |stage| {
        let outcome = revision.progress.hooks.get(stage)?.outcome.as_ref()?;
        outcome.failure.as_deref()
    };
    revision
        .hooks()
        .filter(|(_, hook)| hook.failure_policy != FailurePolicy::Ignore)
        .find_map(|(stage, _)| failure(stage))
}

/// All that one hook needs to know about the rollout that it is part of.
pub(super) struct HookContext<'a> {
    pub hook: &'a Hook,
    pub stage: HookStage,
    pub seen: &'a Observed,
    pub revision: &'a Arc<Revision>,
    /// How long the API server may go on refusing the hook's pod.
    pub timeout: Option<TimeDelta>,
    /// How long the hook may take in all.
    pub active_deadline: TimeDelta,
    /// The strategy's position, which is stored with each of the hook's records.
    pub cursor: Cursor,
    pub now: Time,
}

impl HookContext<'_> {
    /// Records the start of a run. [`HookContext::follow`] then creates its pod.
    pub fn start(&self) -> Plan {
        match self.work() {
            Work::Absent | Work::Leaving | Work::Unrelated => {}
            // An earlier run's pod has the same name, and would be mistaken for this run's.
            Work::Running
            | Work::Succeeded
            | Work::Failed(_)
            | Work::Interrupted(_)
            | Work::Obsolete => {
                return self.clear_away();
            }
        }
        let earlier = self.revision.progress.hooks.get(self.stage);
        let run = HookRun {
            started_at: self.now,
            first_started_at: earlier.map(|run| run.first_started_at.unwrap_or(run.started_at)),
            started_by: self.seen.actor.clone(),
            refusal: None,
            outcome: None,
            unknown: UnknownFields::default(),
        };
        self.record(run, vec![])
    }

    /// Takes a run that has started to its outcome.
    ///
    /// The deadline is kept here because a kubelet keeps it only for a pod that it has accepted, and
    /// only while its node is up.
    pub fn follow(&self, run: &HookRun) -> Plan {
        let deadline = self.deadline(run);
        let has_ended = matches!(self.work(), Work::Succeeded | Work::Failed(_));
        if self.now >= deadline && !has_ended {
            return self.time_out(run);
        }
        let plan = match self.hook.exec_new_pod {
            Some(_) => self.follow_pod(run),
            None => self.follow_tag_images(run),
        };
        plan.and(Plan::wake(deadline))
    }

    fn deadline(&self, run: &HookRun) -> Time {
        let began = run.first_started_at.unwrap_or(run.started_at);
        after(began, self.active_deadline)
    }

    fn time_out(&self, run: &HookRun) -> Plan {
        let mut why = format!(
            "ran past activeDeadlineSeconds ({}s)",
            self.active_deadline.num_seconds()
        );
        if let Some(cause) = run.refusal.clone().or_else(|| self.hindrance()) {
            why += &format!(": {cause}");
        }
        // It may have ended just in time, without the cache knowing yet.
        self.seen
            .confirm(self.creation().read(), self.end(run, Some(why)))
    }

    /// If a hook that has timed out may still act, the plan that stops it.
    pub fn stop_if_abandoned(&self, run: &HookRun) -> Option<Plan> {
        let has_timed_out = run.outcome.as_ref()?.at >= self.deadline(run);
        (has_timed_out && matches!(self.work(), Work::Running)).then(|| self.clear_away())
    }

    fn follow_pod(&self, run: &HookRun) -> Plan {
        let is_ours_to_create = run.started_by == self.seen.actor && !self.was_created(run);
        match self.work() {
            Work::Running if run.refusal.is_some() => self.record_refusal(run, None),
            Work::Running => Plan::wake(self.written_off_at()),
            Work::Succeeded => self.end(run, None),
            Work::Failed(why) => self.end(run, Some(why)),
            Work::Interrupted(why) => self.lost(run, why),
            Work::Absent if is_ours_to_create => self.create(run),
            Work::Obsolete if is_ours_to_create => self.clear_away(),
            // Such an object need not have rolloutd's labels, so no watch reports when it is gone.
            Work::Leaving if is_ours_to_create => Plan::wake(after(self.now, SECOND)),
            Work::Unrelated if is_ours_to_create => {
                let why = format!("an unrelated {} already exists", self.describe());
                self.end(run, Some(why))
            }
            Work::Absent | Work::Obsolete | Work::Leaving | Work::Unrelated => {
                let why = format!("its {} is gone, and left no outcome", self.describe());
                self.seen
                    .confirm(self.creation().read(), self.lost(run, why))
            }
        }
    }

    /// Setting a tag twice does no harm, so any process that finds the hook unfinished does it.
    fn follow_tag_images(&self, run: &HookRun) -> Plan {
        if self.was_created(run) {
            return self.end(run, None);
        }
        self.create(run)
    }

    fn creation(&self) -> Creation {
        Creation::Hook(self.revision.clone(), self.stage)
    }

    /// Whether this process has created the pod of this run, as opposed to an earlier run's.
    fn was_created(&self, run: &HookRun) -> bool {
        let Some(tried) = self.seen.try_at(&self.creation()) else {
            return false;
        };
        let Creation::Hook(revision_then, stage) = &tried.creation else {
            return false;
        };
        let run_then = revision_then.progress.hooks.get(*stage);
        tried.result.is_ok() && run_then.is_some_and(|then| then.started_at == run.started_at)
    }

    fn create(&self, run: &HookRun) -> Plan {
        let creation = self.creation();
        let refusal = self.seen.refusal_of(&creation);
        if let Some(plan) = refusal.and_then(|refusal| self.after_refusal(run, refusal)) {
            // The pod may exist, if only the reply was lost. Look for it now, because by the next
            // try it could have run and been deleted.
            return self.seen.confirm(creation.read(), plan);
        }
        let mut message = format!(
            "Started the {} hook of {:?}",
            self.stage, self.revision.id.name
        );
        if self.hook.exec_new_pod.is_some() {
            message += &format!(" as {}", self.describe());
        }
        let event = self.revision.event(EventReason::Started, &message);
        Plan::effect(Action::Create(creation), vec![event])
    }

    /// `None` once it is time to try again.
    fn after_refusal(&self, run: &HookRun, refusal: &Refusal) -> Option<Plan> {
        let give_up_at = self.timeout.map(|timeout| after(run.started_at, timeout));
        if refusal.invalid || give_up_at.is_some_and(|at| self.now >= at) {
            let why = format!("cannot be created: {}", refusal.message);
            let outcome = HookOutcome {
                invalid: refusal.invalid,
                ..self.outcome(Some(why))
            };
            return Some(self.end_with(run, outcome));
        }
        if run.refusal.is_none() {
            return Some(self.record_refusal(run, Some(refusal.message.clone())));
        }
        if self.now < refusal.retry_at {
            return Some(Plan::wake(refusal.retry_at).and(Plan::wake(give_up_at)));
        }
        None
    }

    /// The hook was cut short, and nobody knows how far it got.
    fn lost(&self, run: &HookRun, why: String) -> Plan {
        let relaunch_at = after(run.started_at, RELAUNCH_INTERVAL);
        match self.hook.failure_policy {
            FailurePolicy::Retry if self.now < relaunch_at => Plan::wake(relaunch_at),
            FailurePolicy::Retry => self.start(),
            FailurePolicy::Abort | FailurePolicy::Ignore => self.end(run, Some(why)),
        }
    }

    fn end(&self, run: &HookRun, failure: Option<String>) -> Plan {
        self.end_with(run, self.outcome(failure))
    }

    fn outcome(&self, failure: Option<String>) -> HookOutcome {
        let stage = self.stage;
        HookOutcome {
            at: self.now,
            failure: failure.map(|why| text::line(&format!("{stage} hook: {why}"), text::MESSAGE)),
            invalid: false,
            unknown: UnknownFields::default(),
        }
    }

    fn end_with(&self, run: &HookRun, outcome: HookOutcome) -> Plan {
        let (stage, revision) = (self.stage, self.revision);
        let notices = match &outcome.failure {
            None => {
                let message = format!("The {stage} hook of {:?} succeeded", revision.id.name);
                vec![revision.event(EventReason::Completed, &message)]
            }
            Some(why) if self.hook.failure_policy == FailurePolicy::Ignore => {
                let message = format!("Ignoring a failure of the {why}");
                vec![revision.event(EventReason::Failed, &message)]
            }
            // The rollout is about to fail, and its event gives this same cause.
            Some(_) => vec![],
        };
        let run = HookRun {
            refusal: None,
            outcome: Some(outcome),
            ..run.clone()
        };
        self.record(run, notices)
    }

    fn record_refusal(&self, run: &HookRun, refusal: Option<String>) -> Plan {
        self.record(
            HookRun {
                refusal,
                ..run.clone()
            },
            vec![],
        )
    }

    /// This also restarts the progress clock, because time in a hook does not count.
    fn record(&self, run: HookRun, notices: Vec<Notice>) -> Plan {
        let mut progress = Progress {
            at: Some(self.now),
            paused_at: None,
            cursor: Some(self.cursor.clone()),
            ..self.revision.progress.clone()
        };
        progress.hooks.insert(self.stage, run);
        Plan::effect(
            self.revision.edit(vec![Change::Progress(progress)]),
            notices,
        )
    }
}
