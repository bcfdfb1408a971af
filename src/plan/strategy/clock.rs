//! The progress clock, which fails a rollout that gets no further for `timeoutSeconds`.

use std::ops::ControlFlow::{Break, Continue};

use chrono::SubsecRound;

use super::{Exit, Flow, Next, StrategyRun};
use crate::api::{HighWater, Progress, Time, UnknownFields};
use crate::plan::{Action, Change, Plan, Pod, Read, Revision, SECOND, after, total};

impl StrategyRun<'_> {
    /// Waits until `size` new pods are available.
    pub(super) fn await_available(&self, size: u32) -> Flow {
        let available = self.new.available();
        if self.new.counts.current && available >= size {
            return Continue(());
        }
        self.wait(&format!(
            "{available} of {} new pods are available",
            self.desired
        ))
    }

    /// Waits for pods, and gives up after the timeout. `state` says how things stand meanwhile.
    pub(super) fn wait(&self, state: &str) -> Flow {
        let stored = &self.new.progress;
        let current = self.progress(self.new.replicas);
        let Some(timeout) = self.spec.strategy.timeout() else {
            // With no timeout, only the cursor is worth a write.
            if current.cursor != stored.cursor {
                return Break(self.save(current).into());
            }
            return Break(Plan::idle().into());
        };
        let Some(progressed_at) = stored.at else {
            return Break(self.save(current).into());
        };
        if current != *stored {
            // Pods tend to become ready together, so save at most once a second.
            let save_at = after(progressed_at, SECOND);
            if self.now < save_at {
                return Break(Plan::wake(save_at).into());
            }
            return Break(self.save(current).into());
        }

        let deadline = after(progressed_at, timeout);
        if self.now < deadline {
            return Break(Plan::wake(deadline).into());
        }
        // The cache may have missed the progress that would save the rollout.
        if !self.seen.confirmed.contains(&Read::Revisions) {
            return Break(Plan::act(Action::Read(Read::Revisions)).into());
        }
        let why = format!("no progress for {}s: {state}", timeout.num_seconds());
        Break(Next::Exit(Exit::NoProgress(why)))
    }

    /// The progress record once the new revision has `size` replicas.
    ///
    /// The clock restarts only if the rollout is further than it has ever been, or is making up for
    /// pods that were taken from it. So a pod that flaps between ready and unready cannot keep a
    /// rollout alive.
    pub(super) fn progress(&self, size: u32) -> Progress {
        let stored = &self.new.progress;
        let available = self.new.available();
        let old = total(self.older().map(|revision| self.what_is_left_of(revision)));
        let is_replacing = self.is_replacing_lost_pods();
        let best = match &stored.best {
            Some(best) => HighWater {
                size: best.size.max(size),
                available: if is_replacing {
                    available
                } else {
                    best.available.max(available)
                },
                old: best.old.min(old),
                unknown: best.unknown.clone(),
            },
            None => HighWater {
                size,
                available,
                old,
                unknown: UnknownFields::default(),
            },
        };
        // More pods are no progress while earlier ones are unavailable. Otherwise an autoscaler
        // could put off the rollback of a release that never works.
        let is_further = stored.best.as_ref().is_none_or(|before| {
            available > before.available
                || old < before.old
                || (size > before.size && available >= self.new.replicas)
        });
        Progress {
            at: if is_further || is_replacing {
                Some(self.now)
            } else {
                stored.at.or(Some(self.now))
            },
            best: Some(best),
            cursor: Some(self.cursor_while_scaling()),
            ..stored.clone()
        }
    }

    /// Whether a pod that was available has been evicted or preempted since the last progress.
    ///
    /// That pod may be gone before anyone sees why, so this goes by its replacement: a pod that is
    /// newer than the last progress. Either it is starting while the revision has fewer available
    /// pods than before, or it has just become ready. Both restart the clock, after which the pod
    /// is no longer newer.
    fn is_replacing_lost_pods(&self) -> bool {
        let stored = &self.new.progress;
        let (Some(progressed_at), Some(best)) = (stored.at, &stored.best) else {
            return false;
        };
        let has_become_ready = |pod: &Pod| {
            let ready_since = pod.ready_since;
            ready_since.is_some_and(|since| progressed_at < since && since <= self.now)
        };
        let pods = || self.seen.live_pods(self.new);
        let is_short = self.new.counts.current && self.new.available() < best.available;
        // The count hides a loss if another pod has become ready at the same time.
        let may_have_lost_one = is_short || pods().any(has_become_ready);
        // The API server rounds a pod's times down to the second.
        let mut newer = pods().filter(|pod| pod.created >= progressed_at.trunc_subsecs(0));
        newer.any(|pod| has_become_ready(pod) || (!pod.ready && may_have_lost_one))
    }

    /// A number that falls when the revision is scaled down, and again when each pod has stopped.
    fn what_is_left_of(&self, revision: &Revision) -> u32 {
        let pods = self
            .seen
            .app_pods(revision)
            .filter(|pod| !pod.is_terminal());
        revision.size().saturating_add(total(pods.map(|_| 1)))
    }

    /// Moves the clock forward by the length of the pause, so that the pause does not count.
    pub(super) fn resume(&self, paused_at: Time) -> Plan {
        let stored = &self.new.progress;
        self.save(Progress {
            at: stored.at.map(|at| after(at, self.now - paused_at)),
            paused_at: None,
            ..stored.clone()
        })
    }

    /// Even a rollout with nothing to scale writes to its revision once. If the daemon had already
    /// decided that the deployer was too late, its write then meets a conflict, and it does not
    /// fail a rollout that has succeeded.
    pub(super) fn write_at_least_once(&self) -> Flow {
        if self.new.progress.at.is_some() {
            return Continue(());
        }
        Break(self.save(self.progress(self.new.replicas)).into())
    }

    pub(super) fn save(&self, progress: Progress) -> Plan {
        self.new.change(Change::Progress(progress))
    }
}
