//! What happened in a run, which shows that its checks had something to judge.

use std::collections::BTreeMap;
use std::fmt;

use strum::IntoEnumIterator;

use super::history::{Event, Executor, Outcome, Role, State, Subject};
use super::network::{Client, Fault};
use super::user::Act;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    Ended(Executor, Outcome),
    HookPod,
    /// A version of a config, a revision or a pod.
    Version,
    Act(Act),
    Kill,
    Fault(Client, Fault),
}

#[derive(Clone, Default)]
pub struct Tally(BTreeMap<Item, usize>);

impl Tally {
    pub fn count(&mut self, item: Item) {
        *self.0.entry(item).or_default() += 1;
    }

    pub fn add(&mut self, other: Tally) {
        other
            .0
            .into_iter()
            .for_each(|(item, count)| *self.0.entry(item).or_default() += count);
    }

    pub fn observe(&mut self, before: &State, event: &Event) {
        self.count(Item::Version);
        match &event.subject {
            Subject::Revision(new) if !new.is_in_progress() => {
                let ends = before
                    .revisions
                    .get(&new.number)
                    .is_some_and(|old| old.is_in_progress());
                if let Some(outcome) = new.attempt.outcome.filter(|_| ends) {
                    self.count(Item::Ended(new.frozen.executor, outcome));
                }
            }
            Subject::Pod(pod)
                if matches!(pod.role, Role::Hook(_)) && !before.pods.contains_key(&pod.uid) =>
            {
                self.count(Item::HookPod);
            }
            _ => {}
        }
    }

    /// The attempts that have ended.
    pub fn rollouts(&self) -> usize {
        self.0
            .iter()
            .filter(|(item, _)| matches!(item, Item::Ended(..)))
            .map(|(_, count)| count)
            .sum()
    }

    /// What every run has to include, and this one has not.
    pub fn missing(&self) -> Vec<Item> {
        // Deployers send few requests, so waiting for every fault to meet one would make a short
        // run long.
        let faults = Fault::iter().map(|it| Item::Fault(Client::Daemon, it));
        let faults = faults.chain(
            [Fault::CutWatch, Fault::ServerError].map(|it| Item::Fault(Client::Deployer, it)),
        );
        let completed =
            [Executor::Pod, Executor::Controller].map(|it| Item::Ended(it, Outcome::Complete));
        let wanted = faults
            .chain(Act::iter().map(Item::Act))
            .chain(completed)
            .chain([Item::HookPod, Item::Kill]);
        let timeouts = [
            Outcome::DeployerNotCreated,
            Outcome::DeployerNotStarted,
            Outcome::NoProgress,
        ];
        let timed_out = self
            .0
            .keys()
            .any(|it| matches!(it, Item::Ended(_, outcome) if timeouts.contains(outcome)));
        let timeout = (!timed_out).then_some(Item::Ended(Executor::Pod, Outcome::NoProgress));
        wanted
            .filter(|item| !self.0.contains_key(item))
            .chain(timeout)
            .collect()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:>7} rollouts", self.rollouts())?;
        self.0
            .iter()
            .try_for_each(|(item, count)| writeln!(f, "{count:>7} {item:?}"))
    }
}
