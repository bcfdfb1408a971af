//! Lifecycle hooks, each of which runs at most once unless its policy or a user says otherwise.
//!
//! A start is recorded on the revision before the pod is made, and the outcome before the rollout
//! moves on. Only the process that recorded the start makes the pod, and only once.

mod merge;
#[cfg(test)]
mod tests;
mod work;

use std::ops::ControlFlow::{Break, Continue};

use chrono::TimeDelta;
pub use merge::merge_by;
use work::Work;
pub use work::target;

use super::strategy::{Exit, Flow, Next, StrategyRun};
use super::{Action, Change, Creation, EventReason, Notice, Plan, SECOND, after};
use crate::api::{FailurePolicy, Hook, HookOutcome, HookRun, HookStage, Progress};

/// The least time between two pods of a Retry hook. Within one pod, the kubelet backs off.
const RELAUNCH_INTERVAL: TimeDelta = TimeDelta::seconds(5);

pub(super) fn is_due(rollout: &StrategyRun, stage: HookStage) -> bool {
    rollout.strategy.hook(stage).is_some() && !rollout.new.progress.hooks.contains_key(&stage)
}

/// Starts the hook at `stage`, if there is one and it has not been started.
pub(super) fn run(rollout: &StrategyRun, stage: HookStage) -> Flow {
    match rollout
        .strategy
        .hook(stage)
        .filter(|_| is_due(rollout, stage))
    {
        Some(hook) => Break(Next::Do(
            Running {
                rollout,
                stage,
                hook,
            }
            .start(),
        )),
        None => Continue(()),
    }
}

/// Follows a started hook to its outcome, and ends the rollout if that is what the outcome means.
pub(super) fn follow(rollout: &StrategyRun) -> Flow {
    for (stage, hook) in rollout.strategy.hooks() {
        let Some(run) = rollout.new.progress.hooks.get(&stage) else {
            continue;
        };
        match &run.outcome {
            None => {
                return Break(Next::Do(
                    Running {
                        rollout,
                        stage,
                        hook,
                    }
                    .follow(run),
                ));
            }
            Some(HookOutcome {
                failure: Some(why), ..
            }) if hook.failure_policy != FailurePolicy::Ignore => {
                return Break(Next::Exit(Exit::HookFailed(why.clone())));
            }
            Some(_) => {}
        }
    }
    Continue(())
}

struct Running<'a> {
    rollout: &'a StrategyRun<'a>,
    stage: HookStage,
    hook: &'a Hook,
}

impl Running<'_> {
    fn start(&self) -> Plan {
        let StrategyRun { seen, now, .. } = self.rollout;
        let run = HookRun {
            started_at: *now,
            started_by: seen.actor.clone(),
            refusal: None,
            outcome: None,
        };
        match self.work() {
            // Otherwise it would be taken for the pod of the run that is about to be recorded.
            Work::Running
            | Work::Succeeded
            | Work::Failed(_)
            | Work::Interrupted(_)
            | Work::Obsolete => self.clear_away(),

            Work::Absent | Work::Leaving | Work::Unrelated => self.record(run, vec![]),
        }
    }

    fn follow(&self, run: &HookRun) -> Plan {
        let StrategyRun { seen, now, .. } = self.rollout;
        let creation = Creation::Hook(self.rollout.new.clone(), self.stage);
        // Setting a tag twice does no harm, so whoever finds it unfinished does it.
        if self.hook.exec_new_pod.is_none() {
            return if self.was_made(&creation, run) {
                self.end(run, None)
            } else {
                self.create(creation, run)
            };
        }
        let is_unmade = run.started_by == seen.actor && !self.was_made(&creation, run);
        match self.work() {
            Work::Running if run.refusal.is_some() => self.record(
                HookRun {
                    refusal: None,
                    ..run.clone()
                },
                vec![],
            ),
            Work::Running => Plan::wake(self.written_off_at()),
            Work::Succeeded => self.end(run, None),
            Work::Failed(why) => self.end(run, Some(why)),
            Work::Interrupted(why) => self.lost(run, why),
            Work::Absent if is_unmade => self.create(creation, run),
            Work::Obsolete if is_unmade => self.clear_away(),
            // Such an object need not carry our labels, so no watch reports when it goes.
            Work::Leaving if is_unmade => Plan::wake(after(*now, SECOND)),
            Work::Unrelated if is_unmade => self.end(
                run,
                Some(format!("an unrelated {} already exists", self.describe())),
            ),
            Work::Absent | Work::Obsolete | Work::Leaving | Work::Unrelated => seen.confirm(
                self.read(),
                self.lost(
                    run,
                    format!("its {} is gone, and left no outcome", self.describe()),
                ),
            ),
        }
    }

    /// Whether this process has made the pod of this very run.
    fn was_made(&self, creation: &Creation, run: &HookRun) -> bool {
        let made_for = |earlier: &Creation| match earlier {
            Creation::Hook(revision, stage) => {
                revision.progress.hooks.get(stage).map(|run| run.started_at)
            }
            _ => None,
        };
        let tried = self
            .rollout
            .seen
            .tried
            .as_ref()
            .filter(|tried| tried.creation.is_same(creation));
        tried.is_some_and(|tried| {
            tried.result.is_ok() && made_for(&tried.creation) == Some(run.started_at)
        })
    }

    fn create(&self, creation: Creation, run: &HookRun) -> Plan {
        let StrategyRun {
            seen,
            new,
            strategy,
            now,
            ..
        } = self.rollout;
        let give_up_at = strategy
            .timeout()
            .map(|timeout| after(run.started_at, timeout));
        let refused = match seen.refusal_of(&creation) {
            Some(refusal) if refusal.invalid || give_up_at.is_some_and(|at| *now >= at) => {
                self.end(run, Some(format!("cannot be created: {}", refusal.message)))
            }
            Some(refusal) if run.refusal.is_none() => self.record(
                HookRun {
                    refusal: Some(refusal.message.clone()),
                    ..run.clone()
                },
                vec![],
            ),
            Some(refusal) if *now < refusal.retry_at => {
                Plan::wake(refusal.retry_at).and(Plan::wake(give_up_at))
            }
            _ => {
                let how = if self.hook.exec_new_pod.is_some() {
                    format!(" as {}", self.describe())
                } else {
                    String::new()
                };
                let message = format!("Started the {} hook of {:?}{how}", self.stage, new.id.name);
                return Plan::effect(
                    Action::Create(creation),
                    vec![new.event(EventReason::Started, &message)],
                );
            }
        };
        // Only the reply may have been lost. By the next try, the pod could have run and been deleted.
        seen.confirm(self.read(), refused)
    }

    /// The hook was cut short, and nobody knows how far it got.
    fn lost(&self, run: &HookRun, why: String) -> Plan {
        let relaunch_at = after(run.started_at, RELAUNCH_INTERVAL);
        match self.hook.failure_policy {
            FailurePolicy::Retry if self.rollout.now < relaunch_at => Plan::wake(relaunch_at),
            FailurePolicy::Retry => self.start(),
            FailurePolicy::Abort | FailurePolicy::Ignore => self.end(run, Some(why)),
        }
    }

    fn end(&self, run: &HookRun, failure: Option<String>) -> Plan {
        let (new, stage) = (self.rollout.new, self.stage);
        let failure = failure
            .map(|why| crate::text::line(&format!("{stage} hook: {why}"), crate::text::MESSAGE));
        let event = match (&failure, self.hook.failure_policy) {
            (None, _) => new.event(
                EventReason::Completed,
                &format!("The {stage} hook of {:?} succeeded", new.id.name),
            ),
            (Some(why), FailurePolicy::Ignore) => new.event(
                EventReason::Failed,
                &format!("Ignoring a failure of the {why}"),
            ),
            (Some(why), _) => new.event(EventReason::Failed, why),
        };
        let outcome = Some(HookOutcome {
            at: self.rollout.now,
            failure,
        });
        self.record(
            HookRun {
                refusal: None,
                outcome,
                ..run.clone()
            },
            vec![event],
        )
    }

    /// Restarts the progress clock too, as time in a hook does not count.
    fn record(&self, run: HookRun, notices: Vec<Notice>) -> Plan {
        let new = self.rollout.new;
        let mut progress = Progress {
            at: Some(self.rollout.now),
            paused_at: None,
            ..new.progress.clone()
        };
        progress.hooks.insert(self.stage, run);
        Plan::effect(new.edit(vec![Change::Progress(progress)]), notices)
    }
}
