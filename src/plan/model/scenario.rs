//! The bounds of one exhaustive search.

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::bugs::Bug;
use super::user::Request;
use crate::api::{Executor, FailurePolicy, Stage};
use crate::plan::fixtures::{hook, merged, recreate, rolling};

pub const TIMEOUT: TimeDelta = TimeDelta::seconds(60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// A pass is held up before a request, for as long as anything else takes.
    Stall,
    /// One watch of one process delivers nothing for a while.
    Lag,
    Crash,
    FormerLeader,
    Refusal,
    LostReply,
    /// A timeout's worth of time passes, whatever is waiting to happen.
    Delay,
    PodFailure,
    Eviction,
}

impl Fault {
    pub const ALL: &[Fault] = {
        use Fault::*;
        &[Stall, Lag, Crash, FormerLeader, Refusal, LostReply, Delay, PodFailure, Eviction]
    };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strategy {
    /// Rolling, with one pod over and none unavailable.
    Surge,
    /// Rolling, with none over and one unavailable.
    Dip,
    Recreate,
}

#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: &'static str,
    pub executor: Executor,
    pub strategy: Strategy,
    pub replicas: u32,
    pub hooks: &'static [Stage],
    pub policy: FailurePolicy,
    /// The revision whose pods never become ready.
    pub broken: Option<u64>,
    /// What the user does, in this order, each at any moment or never.
    pub script: &'static [Request],
    pub faults: &'static [Fault],
    /// How many faults one history may have.
    pub budget: u8,
    /// What the search has to come across, by the names in [`super::witnesses`].
    pub reaches: &'static [&'static str],
    pub excuses_late_writes: bool,
    pub bug: Option<Bug>,
}

impl Scenario {
    /// One replica is replaced by a deployer pod, with one fault of any kind.
    pub const PLAIN: Scenario = Scenario {
        name: "plain",
        executor: Executor::Pod,
        strategy: Strategy::Surge,
        replicas: 1,
        hooks: &[],
        policy: FailurePolicy::Abort,
        broken: None,
        script: &[],
        faults: Fault::ALL,
        budget: 1,
        reaches: &[],
        excuses_late_writes: true,
        bug: None,
    };

    /// The surge, and the pods that may be unavailable.
    pub fn rolling_bounds(&self) -> Option<(u32, u32)> {
        match self.strategy {
            Strategy::Surge => Some((1, 0)),
            Strategy::Dip => Some((0, 1)),
            Strategy::Recreate => None,
        }
    }

    pub fn spec(&self) -> Value {
        let mut params = json!({"timeoutSeconds": TIMEOUT.num_seconds()});
        self.hooks.iter().for_each(|stage| params[stage.to_string()] = hook(&format!("{:?}", self.policy)));
        let strategy = match self.rolling_bounds() {
            Some((surge, dip)) => rolling(merged(params, json!({"maxSurge": surge, "maxUnavailable": dip}))),
            None => recreate(params),
        };
        merged(strategy, json!({"replicas": self.replicas, "strategy": {"executor": self.executor}}))
    }
}
