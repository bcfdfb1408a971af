//! What is recorded about a policy's steps: on a revision, and on the objects that carry traffic.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{GateRun, GatesRun};
use crate::api::{
    Approvers, DEFAULT_DRAIN, DEFAULT_MAX_RESTARTS, FULL_WEIGHT, Hook, HookStage, Port, Span, Step,
    Time, Weight, is_default,
};

/// The policy as it was when an attempt's first step began, and how far the attempt has got.
///
/// It leaves out ports, hostnames and Gateways, because anyone who may edit the revision can write it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StepsRun {
    /// The policy's steps. There are none if the rollout skips them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub steps: Vec<Step>,
    pub router: Router,
    pub drain: Span,
    pub max_restarts: u32,
    /// The index of the current step. The implied weight of 100 comes after those of `steps`.
    pub position: usize,
    pub entered_at: Time,
    /// The weight that the new revision is to have. It is raised only once the pods are available.
    pub weight: Weight,
    /// If `promote --full` skipped steps, the index of the first of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped_from: Option<usize>,
    /// The indexes of the steps that were skipped because the application was down.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skipped_in_outage: BTreeSet<usize>,
    /// For each new pod that has been available, how often it had restarted by then. The key is the
    /// random end of the pod's name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub restarts_before: BTreeMap<String, u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gates: Option<Box<GatesRun>>,
    /// Present if the current step is a timed pause that has had its time, and lasts until no gate
    /// objects to the new revision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prolonged_at: Option<Time>,
    /// Present if the current step is an analysis or a prolonged pause that has run out of time,
    /// and has become a pause for approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timed_out_at: Option<Time>,
    /// Present from when `replicas` became 0 until the serving revision runs again. No step is
    /// taken meanwhile, and that time does not count towards a pause or an analysis.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped_at: Option<Time>,
    /// Present while the new revision has weight, and none of its pods is ready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub down_since: Option<Time>,
    /// Each step that has been entered. The timeline is written from this, so it misses no short step.
    #[serde(default, skip_serializing_if = "is_default")]
    pub entered: Vec<EnteredStep>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EnteredStep {
    pub position: usize,
    pub at: Time,
    /// What the gates had measured by then.
    #[serde(default, skip_serializing_if = "is_default")]
    pub findings: String,
}

/// What turns a weight into a share of the requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Router {
    /// The user's own Service spreads requests over the pods of both revisions.
    Pods,
    /// The live Service, which switches at weight 100.
    Service,
    /// The HTTPRoute, beside the live Service.
    Route,
}

impl StepsRun {
    /// Before its first step, with no traffic and no gates.
    pub fn new(steps: Vec<Step>, now: Time) -> StepsRun {
        StepsRun {
            steps,
            router: Router::Pods,
            drain: DEFAULT_DRAIN,
            max_restarts: DEFAULT_MAX_RESTARTS,
            position: 0,
            entered_at: now,
            weight: 0,
            skipped_from: None,
            skipped_in_outage: BTreeSet::new(),
            restarts_before: BTreeMap::new(),
            gates: None,
            prolonged_at: None,
            timed_out_at: None,
            stopped_at: None,
            down_since: None,
            entered: vec![],
        }
    }

    /// Begins the step at `position`.
    pub fn enter(&mut self, now: Time, findings: String) {
        self.entered_at = now;
        (self.prolonged_at, self.timed_out_at, self.stopped_at) = (None, None, None);
        if !self.steps.is_empty() {
            self.entered.push(EnteredStep {
                position: self.position,
                at: now,
                findings,
            });
        }
    }

    /// The approvers of each step that has yet to be passed, with the step's number.
    pub fn approvers_ahead(&self) -> impl Iterator<Item = (usize, &Approvers)> {
        Step::approvers_of(&self.steps).filter(|(number, _)| *number > self.position)
    }

    /// `None` once the last step is done.
    pub fn current(&self) -> Option<&Step> {
        let implied = (self.position == self.steps.len()).then_some(&Step::LAST);
        self.steps.get(self.position).or(implied)
    }

    /// The steps as users count them. The implied one is among them unless it has nothing to do.
    pub fn listed(&self) -> impl Iterator<Item = &Step> {
        let taken = self.skipped_from.unwrap_or(usize::MAX);
        let mut weights = self.steps.iter().take(taken).filter_map(Step::weight);
        let reaches_full_weight = weights.any(|weight| weight == FULL_WEIGHT);
        let implied = (!reaches_full_weight).then_some(&Step::LAST);
        self.steps.iter().chain(implied)
    }

    /// The current step's number among those listed, from 1.
    pub fn number(&self) -> usize {
        self.position.saturating_add(1).min(self.listed().count())
    }

    /// Such as `step 2 of 4`.
    pub fn place(&self) -> String {
        format!("step {} of {}", self.number(), self.listed().count())
    }

    /// Whether there is more to tell of it than of a plain rolling update.
    pub fn is_worth_showing(&self) -> bool {
        !self.steps.is_empty() || self.router != Router::Pods
    }

    pub fn awaits_approval(&self) -> bool {
        self.current().is_some_and(Step::is_approval) || self.timed_out_at.is_some()
    }

    /// Such as ` by the group release-managers`, if the current step names approvers.
    pub fn by_whom(&self) -> String {
        match self.current() {
            Some(Step::Approval(Some(approvers))) => format!(" by {approvers}"),
            _ => String::new(),
        }
    }

    /// Whether it is at a step that a plain `promote` passes.
    pub fn is_at_pause(&self) -> bool {
        self.awaits_approval() || matches!(self.current(), Some(Step::Wait(_)))
    }

    /// The gates that are checked at its present weight.
    pub fn counting_gates(&self) -> impl Iterator<Item = &GateRun> {
        let gates = self.gates.iter();
        gates.flat_map(|gates| gates.counting_at(self.weight))
    }

    pub fn hooks(&self) -> impl Iterator<Item = (HookStage, &Hook)> {
        let numbered = (1..=u8::MAX).zip(&self.steps);
        numbered.filter_map(|(number, step)| match step {
            Step::Hook(hook) => Some((HookStage::Step(number), hook.as_ref())),
            _ => None,
        })
    }
}

/// A user's approval: the annotation `rolloutd.dev/promote`. It names what the user saw, so it
/// passes nothing else, however late it arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Promotion {
    /// The attempt's [`super::Attempt::retries`].
    pub retries: u32,
    pub passes: Passes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Passes {
    /// The step with this number, from 1.
    Step(usize),
    AllSteps,
}

impl Passes {
    pub fn covers(self, number: usize) -> bool {
        self == Passes::AllSteps || self == Passes::Step(number)
    }
}

/// The annotation `rolloutd.dev/routing`, on a Service or a route.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RoutingRecord {
    /// Absent on a Service between rollouts, and on a route until its first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written_for: Option<RolloutTurn>,
    /// When the daemon saw the present weights in place. A drain counts from here. The write that
    /// changes the weights removes it, so a slow write cannot shorten a drain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settled_at: Option<Time>,
    /// On a route: a digest of the policy's `rules`, by which a field that was removed is noticed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<u32>,
}

impl RoutingRecord {
    /// Since when a route's weights have been in effect. One that no rollout has written to has nothing
    /// to drain.
    pub fn in_effect_since(self) -> Option<Time> {
        let always = self.written_for.is_none().then_some(Time::UNIX_EPOCH);
        self.settled_at.or(always)
    }
}

/// An entry of the annotation `rolloutd.dev/earlier-ports`, on a live Service whose `targetPort` has
/// moved with a release.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EarlierPorts {
    /// The number of the last revision that is reached by these ports.
    pub until: u64,
    pub ports: Vec<Port>,
}

/// One attempt at a rollout, before or after its end. Pods are added or removed only once the
/// routing has been written for the current turn. That gives each object a new resourceVersion, so
/// a write that was decided in an earlier turn, and is still on its way, fails with a 409.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RolloutTurn {
    pub revision: u64,
    pub retries: u32,
    pub ended: bool,
}
