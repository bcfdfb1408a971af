//! Lifecycle hooks. Each runs at most once, unless its policy is Retry or a user retries.
//!
//! Three rules make that so. A hook's start is recorded on the revision before its pod is created.
//! Only the process that recorded the start creates the pod, and only once. The outcome is
//! recorded before the rollout moves on.

mod context;
mod merge;
#[cfg(test)]
mod tests;
mod validate;
mod work;

use chrono::TimeDelta;
pub use context::HookContext;
pub use merge::merge_by;
pub use validate::{InvalidHook, check_hook};
use work::Work;

use crate::api::{FailurePolicy, HookOutcome, HookRun, Progress, SECOND, Time, after};
use crate::observed::{Refusal, Revision};
use crate::plan::{Action, Change, Creation, EventReason, Notice, Plan};
use crate::text;

/// The least time between two pods of a Retry hook. Within one pod, the kubelet backs off.
const RELAUNCH_INTERVAL: TimeDelta = TimeDelta::seconds(5);

/// The recorded failure of a hook that ends the rollout, if there is one.
pub fn fatal_failure(revision: &Revision) -> Option<&str> {
    let failure = |stage| {
        let outcome = revision.progress.hooks.get(stage)?.outcome.as_ref()?;
        outcome.failure.as_deref()
    };
    let hooks = revision.hooks();
    let mut fatal = hooks.filter(|(_, hook)| hook.failure_policy != FailurePolicy::Ignore);
    fatal.find_map(|(stage, _)| failure(stage))
}

/// Records the start of a run. `follow` then creates its pod.
pub fn start(context: &HookContext) -> Plan {
    match work::find(context) {
        Work::Absent | Work::Leaving | Work::Spent | Work::Unrelated => {}
        // An earlier run's pod has the same name, and would be mistaken for this run's.
        Work::Running
        | Work::Succeeded
        | Work::Failed(_)
        | Work::Interrupted(_)
        | Work::Obsolete => {
            return work::clear_away(context);
        }
    }
    let earlier = context.revision.progress.hooks.get(context.stage);
    let run = HookRun {
        started_at: context.now,
        first_started_at: earlier.map(|run| run.first_started_at.unwrap_or(run.started_at)),
        started_by: context.seen.actor.clone(),
        refusal: None,
        outcome: None,
    };
    record(context, run, vec![])
}

/// Takes a run that has started to its outcome.
///
/// The deadline is kept here because a kubelet keeps it only for a pod that it has accepted, and
/// only while its node is up.
pub fn follow(context: &HookContext, run: &HookRun) -> Plan {
    let deadline = deadline(context, run);
    let has_ended = matches!(work::find(context), Work::Succeeded | Work::Failed(_));
    if context.now >= deadline && !has_ended {
        return time_out(context, run);
    }
    let plan = match context.hook.exec_new_pod {
        Some(_) => follow_pod(context, run),
        None => follow_tag_images(context, run),
    };
    plan.and(Plan::wake(deadline))
}

fn deadline(context: &HookContext, run: &HookRun) -> Time {
    let began = run.first_started_at.unwrap_or(run.started_at);
    after(began, context.active_deadline)
}

fn time_out(context: &HookContext, run: &HookRun) -> Plan {
    let mut why = format!(
        "ran past activeDeadlineSeconds ({}s)",
        context.active_deadline.num_seconds()
    );
    if let Some(cause) = run.refusal.clone().or_else(|| work::hindrance(context)) {
        why += &format!(": {cause}");
    }
    // It may have ended just in time, without the cache knowing yet.
    end(context, run, Some(why)).resting_on([creation(context).read()])
}

/// If a hook that has timed out may still act, the plan that stops it.
pub fn stop_if_abandoned(context: &HookContext, run: &HookRun) -> Option<Plan> {
    let has_timed_out = run.outcome.as_ref()?.at >= deadline(context, run);
    (has_timed_out && matches!(work::find(context), Work::Running))
        .then(|| work::clear_away(context))
}

fn follow_pod(context: &HookContext, run: &HookRun) -> Plan {
    let is_ours_to_create = run.started_by == context.seen.actor && !was_created(context);
    match work::find(context) {
        Work::Running if run.refusal.is_some() => record_refusal(context, run, None),
        Work::Running => Plan::wake(work::written_off_at(context)),
        Work::Succeeded => end(context, run, None),
        Work::Failed(why) => end(context, run, Some(why)),
        Work::Interrupted(why) => lost(context, run, why),
        Work::Absent if is_ours_to_create => create(context, run),
        Work::Obsolete if is_ours_to_create => work::clear_away(context),
        // Such an object need not have rolloutd's labels, so no watch reports when it is gone.
        Work::Leaving if is_ours_to_create => Plan::wake(after(context.now, SECOND)),
        Work::Spent if is_ours_to_create => work::clear_away(context),
        Work::Unrelated if is_ours_to_create => {
            let why = format!("an unrelated {} already exists", work::describe(context));
            end(context, run, Some(why))
        }
        Work::Absent | Work::Obsolete | Work::Leaving | Work::Spent | Work::Unrelated => {
            let why = format!(
                "its {} is gone, and left no outcome",
                work::describe(context)
            );
            let read = Plan::reading(context.seen, [creation(context).read()]);
            read.unwrap_or_else(|| lost(context, run, why))
        }
    }
}

/// Setting a tag twice does no harm, so any process that finds the hook unfinished does it.
fn follow_tag_images(context: &HookContext, run: &HookRun) -> Plan {
    if was_created(context) {
        return end(context, run, None);
    }
    create(context, run)
}

fn creation(context: &HookContext) -> Creation {
    Creation::Hook(context.revision.clone(), context.stage)
}

/// Whether this process has created the pod of this run, as opposed to an earlier run's.
fn was_created(context: &HookContext) -> bool {
    let tried = context.seen.try_at(&creation(context).key());
    tried.is_some_and(|tried| tried.result.is_ok())
}

fn create(context: &HookContext, run: &HookRun) -> Plan {
    let creation = creation(context);
    let refusal = context.seen.refusal_of(&creation.key());
    if let Some(plan) = refusal.and_then(|refusal| after_refusal(context, run, refusal)) {
        // The pod may exist, if only the reply was lost. Look for it now, because by the next
        // try it could have run and been deleted.
        return Plan::reading(context.seen, [creation.read()]).unwrap_or(plan);
    }
    let mut message = format!(
        "Started the {} hook of {:?}",
        context.stage, context.revision.id.name
    );
    if context.hook.exec_new_pod.is_some() {
        message += &format!(" as {}", work::describe(context));
    }
    let event = EventReason::Started.event(context.revision, &message);
    Plan::effect(Action::Create(creation), vec![event])
}

/// `None` once it is time to try again.
fn after_refusal(context: &HookContext, run: &HookRun, refusal: &Refusal) -> Option<Plan> {
    let give_up_at = context
        .timeout
        .map(|timeout| after(run.started_at, timeout));
    if refusal.invalid || give_up_at.is_some_and(|at| context.now >= at) {
        let why = format!("cannot be created: {}", refusal.message);
        let outcome = HookOutcome {
            invalid: refusal.invalid,
            ..outcome(context, Some(why))
        };
        return Some(end_with(context, run, outcome));
    }
    if run.refusal.is_none() {
        return Some(record_refusal(context, run, Some(refusal.message.clone())));
    }
    if context.now < refusal.retry_at {
        return Some(Plan::wake(refusal.retry_at).and(Plan::wake(give_up_at)));
    }
    None
}

/// The hook was cut short, and nobody knows how far it got.
fn lost(context: &HookContext, run: &HookRun, why: String) -> Plan {
    let relaunch_at = after(run.started_at, RELAUNCH_INTERVAL);
    match context.hook.failure_policy {
        FailurePolicy::Retry if context.now < relaunch_at => Plan::wake(relaunch_at),
        FailurePolicy::Retry => start(context),
        FailurePolicy::Abort | FailurePolicy::Ignore => end(context, run, Some(why)),
    }
}

fn end(context: &HookContext, run: &HookRun, failure: Option<String>) -> Plan {
    end_with(context, run, outcome(context, failure))
}

fn outcome(context: &HookContext, failure: Option<String>) -> HookOutcome {
    let stage = context.stage;
    HookOutcome {
        at: context.now,
        failure: failure.map(|why| text::line(&format!("{stage} hook: {why}"), text::MESSAGE)),
        invalid: false,
    }
}

fn end_with(context: &HookContext, run: &HookRun, outcome: HookOutcome) -> Plan {
    let (stage, revision) = (context.stage, context.revision);
    let notices = match &outcome.failure {
        None => {
            let message = format!("The {stage} hook of {:?} succeeded", revision.id.name);
            vec![EventReason::Completed.event(revision, &message)]
        }
        Some(why) if context.hook.failure_policy == FailurePolicy::Ignore => {
            let message = format!("Ignoring a failure of the {why}");
            vec![EventReason::Failed.event(revision, &message)]
        }
        // The rollout is about to fail, and its event gives this same cause.
        Some(_) => vec![],
    };
    let run = HookRun {
        refusal: None,
        outcome: Some(outcome),
        ..run.clone()
    };
    record(context, run, notices)
}

fn record_refusal(context: &HookContext, run: &HookRun, refusal: Option<String>) -> Plan {
    record(
        context,
        HookRun {
            refusal,
            ..run.clone()
        },
        vec![],
    )
}

/// This also restarts the progress clock, because time in a hook does not count.
fn record(context: &HookContext, run: HookRun, notices: Vec<Notice>) -> Plan {
    let mut progress = Progress {
        at: Some(context.now),
        paused_at: None,
        cursor: Some(context.cursor.clone()),
        ..context.revision.progress.clone()
    };
    progress.hooks.insert(context.stage, run);
    Plan::effect(
        Action::edit(context.revision, vec![Change::Progress(progress)]),
        notices,
    )
}
