//! Rolling: replaces pods a few at a time, within `maxSurge` and `maxUnavailable`.

use std::ops::ControlFlow::{Break, Continue};

use super::{Flow, StrategyRun, Until};
use crate::api::{Amount, Split, Stage, Time};
use crate::plan::scaling::{Scaling, Target};
use crate::plan::{Plan, Revision, after, total};

impl StrategyRun<'_> {
    /// Shrinks what failed and cancelled rollouts left, as far as the floor allows.
    pub(super) fn shrink_other_revisions(&self) -> Flow {
        let scaling = self.scaling(Split {
            new: self.desired,
            old: 0,
        });
        match scaling.shrink_other_revisions() {
            Some(targets) => self.resize(targets),
            None => self.wait("the pods of older revisions have not been counted"),
        }
    }

    pub(super) fn replace_pods(&self) -> Flow {
        self.cover_scale_up()?;
        self.shrink_other_revisions()?;
        if let Some(Until::Percent(percent @ ..100)) = self.until {
            let part = Amount::Percent(percent.into()).rounded_up(self.desired);
            // An earlier run may have been told to go further, and is not undone.
            let new = part.max(self.new.replicas.min(self.desired));
            self.step_towards(Split { new, old: 0 })?;
            self.await_available(part)?;
            self.stop_if_asked(Until::Percent(percent))?;
        }
        self.step_towards(Split {
            new: self.desired,
            old: 0,
        })?;
        self.await_available(self.desired)?;
        if !self.older().all(Revision::is_empty) {
            return self.wait("old pods have not been removed");
        }
        Continue(())
    }

    /// When `replicas` rises part-way, the old revision first grows to the new floor. Otherwise all
    /// the added pods would be new ones, which may never become available.
    ///
    /// This write leaves the cursor as it is, so the rise is still noticed if the write fails.
    fn cover_scale_up(&self) -> Flow {
        let cursor = self.new.progress.cursor.as_ref();
        let has_risen = cursor.is_some_and(|cursor| cursor.replicas < self.desired);
        let serving = self.old.filter(|old| old.available() > 0);
        let Some(old) = serving.filter(|_| has_risen && self.new.replicas > 0) else {
            return Continue(());
        };
        let bounds = self.spec.strategy.bounds(self.desired);
        let others = || {
            self.other_revisions
                .iter()
                .copied()
                .chain([self.new.as_ref()])
        };
        let needed = bounds
            .floor
            .saturating_sub(total(others().map(Revision::available)));
        let room = bounds
            .ceiling
            .saturating_sub(total(others().map(Revision::size)));
        let size = needed.min(room);
        if size <= old.replicas {
            return Continue(());
        }
        Break(self.write_sizes(&[Target::new(old, size)], None).into())
    }

    pub(super) fn scaling(&self, sizes: Split) -> Scaling<'_> {
        let mut bounds = self.spec.strategy.bounds(self.desired);
        // A step of a config with one replica has two pods, whatever maxSurge is.
        if self.stage == Stage::Steps {
            bounds.ceiling = bounds.ceiling.max(sizes.new.saturating_add(sizes.old));
        }
        Scaling {
            to: Target::new(self.new, sizes.new),
            from: self.old.map(|old| Target::new(old, sizes.old)),
            other_revisions: self.other_revisions.clone(),
            bounds,
        }
    }

    /// Moves as many pods to the new revision as the bounds allow now, up to `sizes`.
    pub(super) fn step_towards(&self, sizes: Split) -> Flow {
        let targets = self.scaling(sizes).next();
        match self.next_step_at() {
            Some(at) if self.now < at && !targets.is_empty() => Break(Plan::wake(at).into()),
            _ => self.resize(targets),
        }
    }

    /// When `updatePeriodSeconds` has passed since the last step.
    fn next_step_at(&self) -> Option<Time> {
        let stepped_at = self.new.progress.stepped_at?;
        Some(after(stepped_at, self.spec.strategy.update_period()?))
    }
}
