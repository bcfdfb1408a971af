//! The RolloutPolicy. Doc comments on its types are what `kubectl explain` prints.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Amount, DEFAULT_MAX_RESTARTS, Freeze, Gate, Hook, HookStage, Labels, MAX_FREEZES, MAX_GATES,
    MAX_RECEIVERS, MAX_RULES_WITH_PREVIEW, Receiver, Span, Step, Track, Traffic, is_default,
};

pub const POLICY_API_VERSION: &str = "rolloutd.dev/v1";
pub const POLICY_KIND: &str = "RolloutPolicy";

pub const CLUSTER_POLICY_KIND: &str = "ClusterRolloutPolicy";
pub const MAX_STEPS: usize = 50;
/// Each rollout keeps a copy of the steps, gates and hooks in an annotation.
pub const MAX_STEPS_BYTES: usize = 24 * 1024;
const DEFAULT_INTERVAL: Span = Span(20);

/// How the workloads that name this policy release a new revision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PolicySpec {
    /// What happens between the pre hook and the post hook, in order. A weight of 100 is implied at
    /// the end.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = MAX_STEPS))]
    pub steps: Vec<Step>,
    /// Has rolloutd move requests itself, through two Services and a route. Without it, a
    /// weight is the new revision's share of the pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traffic: Option<Traffic>,
    /// During the steps, a new pod that has been available and then restarts this many times fails
    /// the rollout.
    #[serde(default = "default_max_restarts")]
    #[schemars(range(min = 1))]
    pub max_restarts: u32,
    /// Checks on Prometheus' metrics, from the first step to the last. One that fails rolls the
    /// release back, and an analysis waits until all have passed.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = MAX_GATES))]
    pub gates: Vec<Gate>,
    /// How often the gates are checked. Defaults to 20s. Where Prometheus scrapes less often, a
    /// gate waits for the next scrape.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<Span>,
    /// The gates leave a pod out until it has been ready for this long. Defaults to the interval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warm_up: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub track: Option<Box<Track>>,
    /// Commands that run at fixed points of a rollout, each at most once. A DeploymentConfig may not have its
    /// own hook at the same point.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hooks: Option<Box<PolicyHooks>>,
    /// The times in which no release begins. An undo, a rollout that is under way and scaling go on.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = MAX_FREEZES))]
    pub freeze: Vec<Freeze>,
    /// Who is told when a rollout needs a person, or has ended.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = MAX_RECEIVERS))]
    pub notify: Vec<Receiver>,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PolicyHooks {
    /// Runs before any pod is replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pre: Option<Box<Hook>>,
    /// Runs while no pod of the application does. It needs the strategy Recreate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mid: Option<Box<Hook>>,
    /// Runs once every new pod is available.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub post: Option<Box<Hook>>,
    /// They are put on the pods of all hooks, also of those among the steps.
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: Labels,
    /// They are put on the pods of all hooks, also of those among the steps.
    #[serde(default, skip_serializing_if = "is_default")]
    pub annotations: Labels,
    /// A hook that has not ended after this long fails. Defaults to 21600.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub active_deadline_seconds: Option<u32>,
}

impl PolicyHooks {
    pub fn is_empty(&self) -> bool {
        *self == PolicyHooks::default()
    }

    pub fn iter(&self) -> impl Iterator<Item = (HookStage, &Hook)> {
        let hooks = HookStage::ALL
            .into_iter()
            .zip([&self.pre, &self.mid, &self.post]);
        hooks.filter_map(|(stage, hook)| Some((stage, hook.as_deref()?)))
    }
}

fn default_max_restarts() -> u32 {
    DEFAULT_MAX_RESTARTS
}

/// The rules that involve several fields of a policy. `crd.rs` states each in CEL as well, so that
/// the API server refuses such a policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
pub enum PolicyRule {
    WeightsNeverFall,
    ReplicasNeedTraffic,
    ReplicasInRange,
    SplitNeedsRoute,
    RoutePortExists,
    PortsHaveNames,
    PortsOrService,
    RulesOrPath,
    PreviewHasRoom,
    GatesNeedSteps,
    GatesHaveNames,
    AnalysisNeedsGates,
    IntervalIsNotZero,
}

impl PolicyRule {
    pub fn message(self) -> &'static str {
        match self {
            PolicyRule::WeightsNeverFall => "a setWeight may not be lower than one before it",
            PolicyRule::ReplicasNeedTraffic => {
                "a step's replicas needs traffic, as the weight is otherwise the share of the pods"
            }
            PolicyRule::ReplicasInRange => {
                "a step's replicas may be at most 100%, and may be 0 only beside setWeight: 0"
            }
            PolicyRule::SplitNeedsRoute => {
                "a Service cannot split traffic, so without traffic.route a weight must be 0 or 100"
            }
            PolicyRule::RoutePortExists => "traffic.route.port must be one of traffic.ports",
            PolicyRule::PortsHaveNames => "each of several traffic.ports needs a name of its own",
            PolicyRule::PortsOrService => {
                "traffic needs ports, or a Service of your own in service"
            }
            PolicyRule::RulesOrPath => {
                "traffic.route has either a path or rules, whose matches give the paths"
            }
            PolicyRule::PreviewHasRoom => "with a preview, traffic.route may have at most 8 rules",
            PolicyRule::GatesNeedSteps => "gates need steps, as they are checked only during those",
            PolicyRule::GatesHaveNames => "each gate needs a name of its own",
            PolicyRule::AnalysisNeedsGates => "an analysis needs gates",
            PolicyRule::IntervalIsNotZero => "interval must be at least 1s",
        }
    }

    fn holds(self, spec: &PolicySpec) -> bool {
        let mut weights = spec.steps.iter().filter_map(Step::weight);
        let is_sized =
            |step: &Step| matches!(step, Step::SetWeight { replicas, .. } if replicas.is_some());
        match (self, &spec.traffic) {
            (PolicyRule::WeightsNeverFall, _) => weights.is_sorted(),
            (PolicyRule::ReplicasNeedTraffic, None) => !spec.steps.iter().any(is_sized),
            (PolicyRule::ReplicasInRange, _) => spec.steps.iter().all(|step| match *step {
                Step::SetWeight {
                    weight,
                    replicas: Some(replicas),
                } => {
                    !matches!(replicas, Amount::Percent(101..))
                        && (weight == 0 || !replicas.is_zero())
                }
                _ => true,
            }),
            (PolicyRule::SplitNeedsRoute, Some(traffic)) => {
                traffic.route.is_some() || weights.all(|weight| weight == 0 || weight == 100)
            }
            (PolicyRule::RoutePortExists, Some(traffic)) => {
                let asked = traffic.route.as_ref().and_then(|route| route.port);
                let has = |asked| traffic.ports.iter().any(|port| port.port == asked);
                traffic.ports.is_empty() || asked.is_none_or(has)
            }
            (PolicyRule::PortsOrService, Some(traffic)) => {
                !traffic.ports.is_empty() || traffic.service.is_some()
            }
            (
                PolicyRule::RulesOrPath,
                Some(Traffic {
                    route: Some(route), ..
                }),
            ) => route.rules.is_empty() || route.path == "/",
            (
                PolicyRule::PreviewHasRoom,
                Some(Traffic {
                    route: Some(route), ..
                }),
            ) => route.preview.is_none() || route.rules.len() <= MAX_RULES_WITH_PREVIEW,
            (PolicyRule::PortsHaveNames, Some(Traffic { ports, .. })) => {
                let count = |name: &str| ports.iter().filter(|port| port.name == name).count();
                let mut names = ports.iter().map(|port| port.name.as_str());
                ports.len() == 1 || names.all(|name| !name.is_empty() && count(name) == 1)
            }
            (PolicyRule::GatesNeedSteps, _) => spec.gates.is_empty() || !spec.steps.is_empty(),
            (PolicyRule::GatesHaveNames, _) => {
                let names: BTreeSet<_> = spec.gates.iter().map(|gate| &gate.name).collect();
                names.len() == spec.gates.len()
            }
            (PolicyRule::AnalysisNeedsGates, _) => {
                let is_analysis = |step| matches!(step, &Step::Analysis(_));
                !spec.gates.is_empty() || !spec.steps.iter().any(is_analysis)
            }
            (PolicyRule::IntervalIsNotZero, _) => spec.interval != Some(Span(0)),
            _ => true,
        }
    }
}

impl PolicySpec {
    pub fn tracks(&self) -> bool {
        self.track.as_ref().is_some_and(|track| !track.is_empty())
    }

    pub fn only_tracks(&self) -> bool {
        self.tracks() && self.steps.is_empty() && self.traffic.is_none()
    }

    pub fn interval(&self) -> Span {
        self.interval.unwrap_or(DEFAULT_INTERVAL)
    }

    /// Says what is wrong with a policy that the API server has stored all the same.
    pub fn check(&self) -> Result<(), String> {
        let mut rules = <PolicyRule as strum::IntoEnumIterator>::iter();
        if let Some(broken) = rules.find(|rule| !rule.holds(self)) {
            return Err(broken.message().to_owned());
        }
        let bytes = serde_json::json!((&self.steps, &self.gates, &self.hooks))
            .to_string()
            .len();
        if bytes > MAX_STEPS_BYTES {
            return Err(format!(
                "its steps, gates and hooks take {} KiB as JSON, and the limit is {} KiB",
                bytes.div_ceil(1024),
                MAX_STEPS_BYTES / 1024
            ));
        }
        self.check_gates()
    }

    /// A wrong freeze is no part of [`PolicySpec::check`], because an undo must still go by the policy.
    pub fn check_freezes(&self) -> Result<(), String> {
        if self.freeze.len() > MAX_FREEZES {
            return Err(format!("it has more than {MAX_FREEZES} freezes"));
        }
        self.freeze
            .iter()
            .enumerate()
            .try_for_each(|(index, freeze)| {
                freeze
                    .check()
                    .map_err(|why| format!("freeze[{index}]: {why}"))
            })
    }

    fn check_gates(&self) -> Result<(), String> {
        if self.gates.len() > MAX_GATES {
            return Err(format!("it has more than {MAX_GATES} gates"));
        }
        self.gates.iter().try_for_each(Gate::check)?;
        let (mut weight, mut held_weights) = (0, vec![]);
        for (number, step) in (1..).zip(&self.steps) {
            weight = step.weight().unwrap_or(weight);
            if step.weight().is_none() {
                held_weights.push(weight);
            }
            let has_gate = self.gates.iter().any(|gate| gate.counts_at(weight));
            if matches!(step, Step::Analysis(_)) && !has_gate {
                return Err(format!(
                    "the analysis in step {number} needs a threshold gate, \
                     as there is nothing to compare at weight {weight}"
                ));
            }
        }
        let has_time = |gate: &&Gate| held_weights.iter().any(|weight| gate.counts_at(*weight));
        match self.gates.iter().find(|gate| !has_time(gate)) {
            Some(gate) => Err(format!(
                "the gate {:?} has no time to measure anything: it needs an analysis, a pause or a hook{}",
                gate.name,
                if gate.is_comparison() {
                    " at a weight from 1 to 99"
                } else {
                    ""
                }
            )),
            None => Ok(()),
        }
    }
}
