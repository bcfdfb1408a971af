//! Recreate: stop every old pod, then start the new ones. Two versions never run at once.

use std::ops::ControlFlow::{Break, Continue};

use super::super::{Action, OwnerRevision, Plan, Pod, Read, Revision, Role, hook};
use super::{Flow, Next, StrategyRun, Until};
use crate::api::{HookStage, names};

impl StrategyRun<'_> {
    pub(super) fn recreate(&self) -> Flow {
        self.resize(self.other_revisions.iter().map(|stray| (*stray, 0)))?;
        self.checkpoint(Until::Start)?;
        hook::run(self, HookStage::Pre)?;
        self.checkpoint(Until::Pre)?;

        // A retry may find new pods running, and the mid hook is promised that none do.
        let mid_is_due = hook::is_due(self, HookStage::Mid);
        let unwanted: Vec<_> = self
            .others()
            .chain(mid_is_due.then_some(self.new.as_ref()))
            .collect();
        self.resize(unwanted.iter().map(|revision| (*revision, 0)))?;
        self.await_stopped(&unwanted)?;
        // The pod cache can lag behind the revisions' counts.
        if self.new.replicas == 0
            && !unwanted.is_empty()
            && !self.seen.confirmed.contains(&Read::AppPods)
        {
            return Break(Next::Do(Plan::act(Action::Read(Read::AppPods))));
        }
        self.checkpoint(Until::Percent(0))?;
        hook::run(self, HookStage::Mid)?;
        self.checkpoint(Until::Mid)?;

        // One pod goes first, so that a broken revision fails without starting all of them.
        if self.old.is_some() && self.desired > 0 {
            if self.new.replicas <= 1 {
                self.resize([(self.new.as_ref(), 1)])?;
                self.await_available(1)?;
            }
            self.checkpoint(Until::Percent(99))?;
        }
        self.resize([(self.new.as_ref(), self.desired)])?;
        self.await_available(self.desired)
    }

    /// Terminating pods count, however long they take. Finished ones, such as evicted ones, do not.
    fn await_stopped(&self, revisions: &[&Revision]) -> Flow {
        let is_old = |pod: &Pod| match &pod.owner {
            _ if pod.owner.is(self.new) => revisions
                .iter()
                .any(|revision| revision.number == self.new.number),
            // Its revision may have been deleted.
            OwnerRevision::Revision { name, .. } => {
                names::split_revision(name).is_some_and(|(config, _)| config == self.new.config)
            }
            OwnerRevision::Other => false,
        };
        let running = self
            .seen
            .pods
            .iter()
            .find(|pod| pod.role == Role::App && !pod.is_terminal() && is_old(pod));
        match running {
            Some(pod) => self.wait(&format!("the old pod {:?} has not stopped", pod.id.name)),
            None if revisions.iter().all(|revision| revision.is_empty()) => Continue(()),
            None => self.wait("old pods have not stopped"),
        }
    }
}
