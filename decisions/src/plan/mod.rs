//! What a decision comes to: a [`Plan`].
//!
//! A decision is a pure function from what was observed, and the time. The [driver](crate::driver)
//! carries its plan out and then asks for the next one. A process that dies between two writes
//! therefore leaves only another state to decide on.

mod action;
mod notice;
mod origin;
mod wanted;

pub use action::*;
pub use notice::*;
pub use origin::*;
pub use wanted::*;

use crate::api::{Time, earliest};
use crate::observed::{Identity, Observed, Read, Revision};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// They are carried out in order. None may depend on another, because any of them can fail or
    /// be lost in a crash.
    pub effects: Vec<Effect>,
    /// When to decide again, even if no object changes before then.
    pub wake_at: Option<Time>,
}

/// Something to do, and what to tell users once it is done.
#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub action: Action,
    /// These are published only if the action succeeds.
    pub notices: Vec<Notice>,
    /// The action is right only if these objects are as the decision saw them, and the cache may be
    /// behind. So the driver first reads each that it has not read in this pass, in order, and then
    /// has the decision made again.
    pub rests_on: Vec<Read>,
    /// As `rests_on`, but this one has to be the last thing that was read before the action.
    pub read_last: Option<Read>,
}

impl Effect {
    pub fn new(action: Action, notices: Vec<Notice>) -> Effect {
        Effect {
            action,
            notices,
            rests_on: vec![],
            read_last: None,
        }
    }

    /// The reads that have yet to be made before the action, given those of this pass so far.
    pub fn outstanding_reads(&self, made: &[Read]) -> Vec<Read> {
        let mut reads = vec![];
        for read in &self.rests_on {
            if !made.contains(read) && !reads.contains(read) {
                reads.push(read.clone());
            }
        }
        if !reads.is_empty() || made.last() != self.read_last.as_ref() {
            reads.extend(self.read_last.clone());
        }
        reads
    }
}

impl Plan {
    pub fn idle() -> Plan {
        Plan::default()
    }

    pub fn effect(action: Action, notices: Vec<Notice>) -> Plan {
        Plan {
            effects: vec![Effect::new(action, notices)],
            wake_at: None,
        }
    }

    pub fn act(action: Action) -> Plan {
        Plan::effect(action, vec![])
    }

    pub fn change(revision: &Revision, change: Change) -> Plan {
        Plan::act(Action::edit(revision, vec![change]))
    }

    pub fn delete(object: &Identity, grace: Grace) -> Plan {
        let object = object.clone();
        Plan::act(Action::Delete { object, grace })
    }

    pub fn read(read: Read) -> Plan {
        Plan::act(Action::Read(read))
    }

    /// For a decision that cannot be made at all without these reads. It is `None` once they have
    /// been made.
    pub fn reading(seen: &Observed, reads: impl IntoIterator<Item = Read>) -> Option<Plan> {
        let outstanding = reads.into_iter().filter(|it| !seen.confirmed.contains(it));
        outstanding.map(Plan::read).reduce(Plan::and)
    }

    pub fn wake(at: impl Into<Option<Time>>) -> Plan {
        Plan {
            effects: vec![],
            wake_at: at.into(),
        }
    }

    /// Whether there is nothing to do but wait.
    pub fn only_waits(&self) -> bool {
        self.effects.is_empty()
    }

    /// Adds to [`Effect::rests_on`] of each write, ahead of the reads that are there.
    pub fn resting_on(mut self, reads: impl IntoIterator<Item = Read>) -> Plan {
        let reads = Vec::from_iter(reads);
        for effect in self.writes() {
            effect.rests_on.splice(0..0, reads.clone());
        }
        self
    }

    /// Sets [`Effect::read_last`] of each write.
    pub fn right_after(mut self, read: Read) -> Plan {
        for effect in self.writes() {
            effect.read_last = Some(read.clone());
        }
        self
    }

    fn writes(&mut self) -> impl Iterator<Item = &mut Effect> {
        let effects = self.effects.iter_mut();
        effects.filter(|effect| !matches!(effect.action, Action::Read(_)))
    }

    /// The effects of both plans, and the earlier of their wake-up times.
    pub fn and(mut self, other: Plan) -> Plan {
        self.effects.extend(other.effects);
        self.wake_at = earliest(self.wake_at, other.wake_at);
        self
    }
}

impl FromIterator<Plan> for Plan {
    fn from_iter<I: IntoIterator<Item = Plan>>(plans: I) -> Plan {
        plans.into_iter().fold(Plan::idle(), Plan::and)
    }
}
