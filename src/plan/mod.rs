//! Every decision, as a pure function from what was observed, and the time, to a [`Plan`].
//!
//! Nothing here has a client, a clock or randomness. The [driver](crate::driver) carries a plan
//! out and then asks for the next one. A process that dies between two writes therefore leaves
//! only another state to decide on.

mod action;
pub mod config;
mod diagnosis;
pub mod follower;
pub mod gates;
pub mod hook;
mod notice;
mod observed;
pub mod policy;
pub mod report;
pub mod request;
pub mod rollout;
mod scaling;
pub mod strategy;
pub mod stream;
pub mod tracking;
pub mod traffic;
mod waiting;

pub use action::*;
use chrono::TimeDelta;
pub use notice::*;
pub use observed::*;

use crate::api::Time;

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
}

impl Plan {
    pub fn idle() -> Plan {
        Plan::default()
    }

    pub fn effect(action: Action, notices: Vec<Notice>) -> Plan {
        Plan {
            effects: vec![Effect { action, notices }],
            wake_at: None,
        }
    }

    pub fn act(action: Action) -> Plan {
        Plan::effect(action, vec![])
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

/// The earlier of two times, where `None` means never.
pub fn earliest(first: Option<Time>, second: Option<Time>) -> Option<Time> {
    first.into_iter().chain(second).min()
}

/// `span` after `time`. Both may come from an annotation, so the sum saturates.
pub fn after(time: Time, span: TimeDelta) -> Time {
    time.checked_add_signed(span).unwrap_or(Time::MAX_UTC)
}

/// A sum of pod counts. They come from users' objects, so the sum saturates.
fn total(counts: impl Iterator<Item = u32>) -> u32 {
    counts.fold(0, u32::saturating_add)
}

pub const SECOND: TimeDelta = TimeDelta::seconds(1);
