//! Every decision, as a pure function from what was observed, and the time, to a [`Plan`].
//!
//! Nothing here has a client, a clock or randomness. A driver carries a plan out, observes again
//! and asks again, so a crash between any two writes is just another state to decide on.

mod action;
pub mod config;
mod diagnosis;
pub mod hook;
mod notice;
mod observed;
pub mod report;
pub mod request;
pub mod rollout;
mod scaling;
pub mod strategy;
pub mod stream;

pub use action::*;
use chrono::TimeDelta;
pub use notice::*;
pub use observed::*;

use crate::api::Time;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// Independent of each other: any of them may fail, or be lost in a crash.
    pub effects: Vec<Effect>,
    /// When the decision changes even if nothing else does.
    pub wake_at: Option<Time>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub action: Action,
    /// Published once the action has succeeded, and never otherwise.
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

    /// The steps of both, and the earlier wake-up.
    pub fn and(mut self, other: Plan) -> Plan {
        self.effects.extend(other.effects);
        self.wake_at = self.wake_at.into_iter().chain(other.wake_at).min();
        self
    }
}

impl FromIterator<Plan> for Plan {
    fn from_iter<I: IntoIterator<Item = Plan>>(plans: I) -> Plan {
        plans.into_iter().fold(Plan::idle(), Plan::and)
    }
}

/// `span` after `time`. Both may come from an annotation, so the sum saturates.
pub fn after(time: Time, span: TimeDelta) -> Time {
    time.checked_add_signed(span).unwrap_or(Time::MAX_UTC)
}

pub const SECOND: TimeDelta = TimeDelta::seconds(1);
