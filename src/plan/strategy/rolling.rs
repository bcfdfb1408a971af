//! Rolling: replace pods a few at a time.

use std::ops::ControlFlow::{Break, Continue};

use super::super::scaling::Scaling;
use super::super::{Plan, Revision, after, hook};
use super::{Flow, Next, StrategyRun, Until};
use crate::api::{Amount, HookStage};

impl StrategyRun<'_> {
    pub(super) fn rolling(&self) -> Flow {
        match self.scaling(self.desired).other_revisions_shrunk() {
            Some(resizes) => self.resize(resizes)?,
            None => self.wait("the pods of older revisions have not been counted")?,
        }
        self.checkpoint(Until::Start)?;
        hook::run(self, HookStage::Pre)?;
        self.checkpoint(Until::Mid)?;

        if let Some(Until::Percent(percent @ ..100)) = self.assignment.until {
            let part = Amount::Percent(percent.into()).rounded_up(self.desired);
            self.roll_to(part.max(self.new.replicas.min(self.desired)))?;
            self.await_available(part)?;
            self.checkpoint(Until::Percent(percent))?;
        }
        self.roll_to(self.desired)?;
        self.await_available(self.desired)?;
        if self.others().all(Revision::is_empty) {
            Continue(())
        } else {
            self.wait("old pods have not been removed")
        }
    }

    fn scaling(&self, size: u32) -> Scaling<'_> {
        Scaling {
            target: self.new,
            size,
            bounds: self.strategy.bounds(self.desired),
            fallback: self.old,
            other_revisions: self.other_revisions.clone(),
        }
    }

    fn roll_to(&self, size: u32) -> Flow {
        let resizes = self.scaling(size).next();
        let resume_at = self
            .new
            .progress
            .stepped_at
            .zip(self.strategy.update_period())
            .map(|(at, period)| after(at, period));
        match resume_at {
            Some(at) if self.now < at && !resizes.is_empty() => Break(Next::Do(Plan::wake(at))),
            _ => self.resize(resizes),
        }
    }
}
