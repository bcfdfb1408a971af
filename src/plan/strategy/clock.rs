//! Scaling and waiting, and the progress clock that both keep on the revision.

use std::ops::ControlFlow::{Break, Continue};

use super::super::scaling::{Resize, total};
use super::super::{Change, Plan, Read, SECOND, after};
use super::{Exit, Flow, Next, StrategyRun};
use crate::api::{HighWater, Progress};

impl StrategyRun<'_> {
    /// Sets each size that is not already so.
    pub(super) fn resize<'r>(&self, resizes: impl IntoIterator<Item = Resize<'r>>) -> Flow {
        let changed = resizes
            .into_iter()
            .filter(|(revision, size)| revision.replicas != *size);
        let (own, others): (Vec<_>, Vec<_>) =
            changed.partition(|(revision, _)| revision.number == self.new.number);
        let size = own.first().map(|(_, size)| *size);
        if size.is_none() && others.is_empty() {
            return Continue(());
        }
        let stepped_at = self.strategy.update_period().map(|_| self.now);
        let mut plan = Plan::idle();
        if size.is_some() || stepped_at.is_some() {
            let progress = Progress {
                stepped_at,
                ..self.progress(size.unwrap_or(self.new.replicas))
            };
            plan = Plan::act(
                self.new.edit(
                    size.map(Change::Replicas)
                        .into_iter()
                        .chain([Change::Progress(progress)])
                        .collect(),
                ),
            );
        }
        plan = others
            .iter()
            .map(|(revision, size)| revision.change(Change::Replicas(*size)))
            .fold(plan, Plan::and);
        // A write to another revision meets no conflict when this rollout is cancelled or taken over.
        if !others.is_empty() {
            plan = self.seen.confirm(self.new.id.read(), plan);
        }
        // A deployer's cache is filled after its predecessors have stopped. A new leader's may be older.
        if self.new.is_podless() && self.new.number > 1 {
            // Whatever came before a Complete revision has no pods.
            let predecessor = self.old.filter(|old| old.number == self.new.number - 1);
            plan = self.seen.confirm(
                predecessor.map_or(Read::Revisions, |old| old.id.read()),
                plan,
            );
        }
        Break(Next::Do(plan))
    }

    /// Waits for pods, and gives up after the timeout without progress. `state` says what for.
    pub(super) fn wait(&self, state: &str) -> Flow {
        let (stored, current) = (&self.new.progress, self.progress(self.new.replicas));
        let plan = match (stored.at, self.strategy.timeout()) {
            (_, None) => Plan::idle(),
            // Fifty pods that become ready together are worth one write, not fifty.
            (Some(at), _) if current != *stored && self.now < after(at, SECOND) => {
                Plan::wake(after(at, SECOND))
            }
            (Some(at), Some(timeout)) if current == *stored => {
                if self.now < after(at, timeout) {
                    Plan::wake(after(at, timeout))
                } else if self.seen.confirmed.contains(&Read::Revisions) {
                    return Break(Next::Exit(Exit::NoProgress(format!(
                        "no progress for {}s: {state}",
                        timeout.num_seconds()
                    ))));
                } else {
                    self.seen.confirm(Read::Revisions, Plan::idle())
                }
            }
            _ => return self.save(current),
        };
        Break(Next::Do(plan))
    }

    /// The record, with the clock restarted if the rollout is further than ever before. A pod that
    /// flaps between ready and not therefore cannot keep a rollout alive.
    fn progress(&self, size: u32) -> Progress {
        let stored = &self.new.progress;
        let left = |revision| {
            u32::try_from(
                self.seen
                    .app_pods(revision)
                    .filter(|pod| !pod.is_terminal())
                    .count(),
            )
        };
        let old = total(
            self.others()
                .flat_map(|revision| [revision.size(), left(revision).unwrap_or(u32::MAX)]),
        );
        let here = HighWater {
            size,
            available: self.new.available(),
            old,
        };
        let best = stored.best.map_or(here, |best| HighWater {
            size: best.size.max(here.size),
            available: best.available.max(here.available),
            old: best.old.min(here.old),
        });
        let at = stored
            .at
            .filter(|_| stored.best == Some(best))
            .unwrap_or(self.now);
        Progress {
            at: Some(at),
            best: Some(best),
            ..stored.clone()
        }
    }

    pub(super) fn hold_while_paused(&self) -> Flow {
        let stored = &self.new.progress;
        match (self.new.paused, stored.paused_at) {
            (false, None) => Continue(()),
            (true, Some(_)) => Break(Next::Do(Plan::idle())),
            (true, None) => self.save(Progress {
                paused_at: Some(self.now),
                ..stored.clone()
            }),
            (false, Some(since)) => self.save(Progress {
                at: stored.at.map(|at| after(at, self.now - since)),
                paused_at: None,
                ..stored.clone()
            }),
        }
    }

    /// Even a rollout with nothing to do writes once. A timeout that was decided before its deployer
    /// started then meets a conflict, instead of failing a rollout that has succeeded.
    pub(super) fn leave_a_mark(&self) -> Flow {
        if self.new.progress.at.is_some() {
            Continue(())
        } else {
            self.save(self.progress(self.new.replicas))
        }
    }

    fn save(&self, progress: Progress) -> Flow {
        Break(Next::Do(self.new.change(Change::Progress(progress))))
    }
}
