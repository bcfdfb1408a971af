//! Recreate: stops every old pod, then starts the new ones. Two versions never run at once.

use std::ops::ControlFlow::{Break, Continue};

use super::{Flow, StrategyRun};
use crate::api::{HookStage, names};
use crate::plan::scaling::Target;
use crate::plan::{Action, OwnerRevision, Plan, Pod, Read, Revision, Role};

impl StrategyRun<'_> {
    pub(super) fn stop_other_revisions(&self) -> Flow {
        self.resize(self.other_revisions.iter().copied().map(Target::empty))
    }

    pub(super) fn stop_old_pods(&self) -> Flow {
        let mut stopping: Vec<&Revision> = self.older().collect();
        // After a retry the new revision may have pods, and no pod may run beside the mid hook.
        let stops_new = self.is_hook_due(HookStage::Mid);
        if stops_new {
            stopping.push(self.new);
        }
        self.resize(stopping.iter().copied().map(Target::empty))?;

        let mut pods = self.running_pods();
        if let Some(pod) = pods.find(|pod| stops_new || !pod.owner.is(self.new)) {
            return self.wait(&format!("the old pod {:?} has not stopped", pod.id.name));
        }
        if !stopping.iter().all(|revision| revision.is_empty()) {
            return self.wait("old pods have not stopped");
        }
        // The cache of pods can be behind that of revisions, so list the pods before any starts.
        let is_about_to_start = self.new.replicas == 0 && !stopping.is_empty();
        if is_about_to_start && !self.seen.confirmed.contains(&Read::AppPods) {
            return Break(Plan::act(Action::Read(Read::AppPods)).into());
        }
        Continue(())
    }

    /// One pod goes first, so that a broken revision fails without starting all of them. As on
    /// OpenShift, a config's first rollout skips this.
    pub(super) fn checks_first_pod(&self) -> bool {
        self.old.is_some() && self.desired > 0
    }

    pub(super) fn start_first_pod(&self) -> Flow {
        if !self.checks_first_pod() || self.new.replicas > 1 {
            return Continue(());
        }
        self.start_pods(1)
    }

    pub(super) fn start_all_pods(&self) -> Flow {
        self.start_pods(self.desired)
    }

    fn start_pods(&self, size: u32) -> Flow {
        // Someone may have scaled an old revision up since it was stopped.
        self.stop_old_pods()?;
        self.resize([Target::new(self.new, size)])?;
        self.await_available(size)
    }

    /// The pods of every revision of the config, deleted revisions included. A terminating pod
    /// counts however long it takes to stop, and one that has finished or was evicted does not.
    pub(super) fn running_pods(&self) -> impl Iterator<Item = &Pod> {
        let is_of_config = |pod: &Pod| match &pod.owner {
            OwnerRevision::Revision { name, .. } => {
                names::split_revision(name).is_some_and(|(config, _)| config == self.new.config)
            }
            OwnerRevision::Other => false,
        };
        let pods = self.seen.pods.iter().map(AsRef::as_ref);
        pods.filter(move |pod: &&Pod| {
            pod.role == Role::App && !pod.is_terminal() && is_of_config(pod)
        })
    }
}
