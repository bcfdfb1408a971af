//! The progress clock, which fails a rollout that gets no further for `timeoutSeconds`.

use chrono::SubsecRound;

use super::context::{Break, Continue, Exit, Flow, Next, StrategyRun};
use super::cursor;
use crate::api::{HighWater, Progress, SECOND, Time, after, total};
use crate::observed::{Observed, Pod, Read, Revision};
use crate::plan::{Change, Plan};

/// Waits until `size` new pods are available.
pub fn await_available(rollout: &StrategyRun, size: u32) -> Flow {
    let available = rollout.new.available();
    if rollout.new.counts.current && available >= size {
        return Continue(());
    }
    wait(
        rollout,
        &format!("{available} of {} new pods are available", rollout.desired),
    )
}

/// Call this while something that the rollout needs is missing, which `state` describes. It always
/// breaks: with a plan that waits, or after the timeout with a failure.
pub fn wait(rollout: &StrategyRun, state: &str) -> Flow {
    let stored = &rollout.new.progress;
    let current = progress(rollout, rollout.new.replicas);
    let Some(timeout) = rollout.spec.strategy.timeout() else {
        // With no timeout, only the cursor is worth a write.
        if current.cursor != stored.cursor {
            return Break(save(rollout.new, current).into());
        }
        return Break(Plan::idle().into());
    };
    let Some(progressed_at) = stored.at else {
        return Break(save(rollout.new, current).into());
    };
    if current != *stored {
        // Pods tend to become ready together, so save at most once a second.
        let save_at = after(progressed_at, SECOND);
        if rollout.now < save_at {
            return Break(Plan::wake(save_at).into());
        }
        return Break(save(rollout.new, current).into());
    }

    let deadline = after(progressed_at, timeout);
    if rollout.now < deadline {
        return Break(Plan::wake(deadline).into());
    }
    // The cache may have missed the progress that would save the rollout.
    rollout.read_first([Read::Revisions])?;
    let why = format!("no progress for {}s: {state}", timeout.num_seconds());
    Break(Next::Exit(Exit::NoProgress(why)))
}

/// The progress record once the new revision has `size` replicas.
///
/// The clock restarts only if the rollout is further than it has ever been, or is making up for
/// pods that were taken from it. So a pod that flaps between ready and unready cannot keep a
/// rollout alive.
pub fn progress(rollout: &StrategyRun, size: u32) -> Progress {
    let stored = &rollout.new.progress;
    let available = rollout.new.available();
    let old = total(rollout.older().map(|it| what_is_left_of(rollout.seen, it)));
    let is_replacing = is_replacing_lost_pods(rollout);
    let best = match &stored.best {
        Some(best) => HighWater {
            size: best.size.max(size),
            available: if is_replacing {
                available
            } else {
                best.available.max(available)
            },
            old: best.old.min(old),
        },
        None => HighWater {
            size,
            available,
            old,
        },
    };
    // More pods are no progress while earlier ones are unavailable. Otherwise an autoscaler
    // could put off the rollback of a release that never works.
    let is_further = stored.best.as_ref().is_none_or(|before| {
        available > before.available
            || old < before.old
            || (size > before.size && available >= rollout.new.replicas)
    });
    let unchanged_since = stored.at.filter(|_| !is_further && !is_replacing);
    Progress {
        at: unchanged_since.or(Some(rollout.now)),
        best: Some(best),
        cursor: Some(cursor::while_scaling(rollout)),
        ..stored.clone()
    }
}

/// Whether a pod that was available has been evicted or preempted since the last progress.
///
/// That pod may be gone before anyone sees why, so this goes by its replacement: a pod that is
/// newer than the last progress. Either it is starting while the revision has fewer available
/// pods than before, or it has just become ready. Both restart the clock, after which the pod
/// is no longer newer.
fn is_replacing_lost_pods(rollout: &StrategyRun) -> bool {
    let stored = &rollout.new.progress;
    let (Some(progressed_at), Some(best)) = (stored.at, &stored.best) else {
        return false;
    };
    let has_become_ready = |pod: &Pod| {
        let ready_since = pod.ready_since;
        ready_since.is_some_and(|since| progressed_at < since && since <= rollout.now)
    };
    let pods = || rollout.seen.live_pods(rollout.new);
    let is_short = rollout.new.counts.current && rollout.new.available() < best.available;
    // The count hides a loss if another pod has become ready at the same time.
    let may_have_lost_one = is_short || pods().any(has_become_ready);
    // The API server rounds a pod's times down to the second.
    let mut newer = pods().filter(|pod| pod.created >= progressed_at.trunc_subsecs(0));
    newer.any(|pod| has_become_ready(pod) || (!pod.ready && may_have_lost_one))
}

/// A number that falls when the revision is scaled down, and again when each pod has stopped.
fn what_is_left_of(seen: &Observed, revision: &Revision) -> u32 {
    let pods = seen.app_pods(revision).filter(|pod| !pod.is_terminal());
    revision.size().saturating_add(total(pods.map(|_| 1)))
}

/// Moves the clock forward by the length of the pause, so that the pause does not count.
pub fn resume(new: &Revision, now: Time, paused_at: Time) -> Plan {
    let stored = &new.progress;
    save(
        new,
        Progress {
            at: stored.at.map(|at| after(at, now - paused_at)),
            paused_at: None,
            ..stored.clone()
        },
    )
}

/// Even a rollout with nothing to scale writes to its revision once. If the daemon had already
/// decided that the deployer was too late, its write then meets a conflict, and it does not
/// fail a rollout that has succeeded.
pub fn write_at_least_once(rollout: &StrategyRun) -> Flow {
    if rollout.new.progress.at.is_some() {
        return Continue(());
    }
    Break(save(rollout.new, progress(rollout, rollout.new.replicas)).into())
}

pub fn save(new: &Revision, progress: Progress) -> Plan {
    Plan::change(new, Change::Progress(progress))
}

/// With no pods wanted, any rollout completes. One that is known not to work would then become
/// the last good revision, and would get all the pods when the workload is scaled up again.
pub fn fail_if_faulty_pods_are_scaled_away(new: &Revision, desired: u32) -> Flow {
    let best = new.progress.best.as_ref();
    let has_worked = new.available() > 0 || best.is_some_and(|best| best.available > 0);
    let is_faulty = new.replicas > 0 && new.attempt.trouble.is_some() && !has_worked;
    if desired == 0 && is_faulty {
        let why = "scaled to 0 before any new pod became available";
        return Break(Next::Exit(Exit::NoProgress(why.to_owned())));
    }
    Continue(())
}
