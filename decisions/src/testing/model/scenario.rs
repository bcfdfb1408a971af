//! The bounds of one exhaustive search.

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::bugs::Bug;
use super::policies::Release;
use super::user::Request;
use super::witnesses::Witness;
use crate::api::{Executor, FailurePolicy, HookStage};
use crate::observed::WorkloadKind;
use crate::testing::fixtures::{hook, merged, recreate, rolling};

pub const TIMEOUT: TimeDelta = TimeDelta::seconds(60);

#[derive(Clone, Copy, Debug, PartialEq, strum::VariantArray)]
pub enum Fault {
    /// A pass is held up before a request, for as long as anything else takes.
    Stall,
    /// One watch of one process delivers nothing for a while.
    Lag,
    /// The same at the standby, which may then take over.
    StaleStandby,
    Crash,
    /// Another daemon takes over, and this one still finishes its passes.
    FormerLeader,
    Refusal,
    LostReply,
    /// A timeout's worth of time passes, whatever is waiting to happen.
    Delay,
    PodFailure,
    Eviction,
}

pub const ANY: &[Fault] = <Fault as strum::VariantArray>::VARIANTS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strategy {
    /// Rolling, with one pod over and none unavailable.
    Surge,
    /// Rolling, with none over and one unavailable.
    Dip,
    Recreate,
}

#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    pub name: &'static str,
    pub kind: WorkloadKind,
    pub executor: Executor,
    pub strategy: Strategy,
    pub replicas: u32,
    pub hooks: &'static [HookStage],
    pub policy: FailurePolicy,
    /// The config's RolloutPolicy.
    pub release: Option<Release>,
    /// Whether it has a policy that only tracks a ConfigMap.
    pub tracks: bool,
    /// The revision whose pods never become ready.
    pub broken: Option<u64>,
    /// What the user does, in this order, each at any moment or never.
    pub script: &'static [Request],
    /// What the first fault of a history may be, what the second may be, and so on.
    pub faults: &'static [&'static [Fault]],
    pub reaches: &'static [Witness],
    /// See [`super::audit::Audit::overtaken`].
    pub excuses_late_writes: bool,
    /// Whether each change of the Ready condition is written at once, which multiplies the states.
    pub follows_readiness: bool,
    pub bug: Option<Bug>,
}

impl Scenario {
    pub fn podless(self) -> Scenario {
        Scenario {
            executor: Executor::Controller,
            ..self
        }
    }

    /// The same story, for a guarded Deployment.
    pub fn guarded(self) -> Scenario {
        Scenario {
            kind: WorkloadKind::Deployment,
            ..self.podless()
        }
    }

    pub fn is_deployment(&self) -> bool {
        self.kind == WorkloadKind::Deployment
    }

    pub fn under(self, faults: &'static [&'static [Fault]]) -> Scenario {
        Scenario { faults, ..self }
    }

    pub fn following_readiness(self) -> Scenario {
        Scenario {
            follows_readiness: true,
            ..self
        }
    }

    pub fn reaching(self, reaches: &'static [Witness]) -> Scenario {
        Scenario { reaches, ..self }
    }

    pub fn witnesses(&self) -> impl Iterator<Item = Witness> {
        self.reaches
            .iter()
            .copied()
            .filter(|witness| self.executor == Executor::Pod || !witness.needs_deployer_pod())
    }

    /// The surge, and the pods that may be unavailable.
    pub fn rolling_bounds(&self) -> Option<(u32, u32)> {
        match self.strategy {
            Strategy::Surge => Some((1, 0)),
            Strategy::Dip => Some((0, 1)),
            Strategy::Recreate => None,
        }
    }

    pub fn hooks(&self) -> Value {
        let with_hook =
            |stage: &HookStage| (stage.to_string(), hook(&format!("{:?}", self.policy)));
        self.hooks.iter().map(with_hook).collect()
    }

    pub fn spec(&self) -> Value {
        let params = merged(
            self.hooks(),
            json!({"timeoutSeconds": TIMEOUT.num_seconds()}),
        );
        let strategy = match self.rolling_bounds() {
            Some((surge, dip)) => rolling(merged(
                params,
                json!({"maxSurge": surge, "maxUnavailable": dip}),
            )),
            None => recreate(params),
        };
        merged(
            strategy,
            json!({"replicas": self.replicas, "strategy": {"executor": self.executor}}),
        )
    }
}
