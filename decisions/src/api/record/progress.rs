//! A strategy's record of the current attempt: the annotation `rolloutd.dev/progress`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::StepsRun;
use crate::api::{HookStage, Time, is_default};

/// How far a built-in strategy has got. A retry starts again from an empty record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Progress {
    /// When the rollout last got further than ever before. The timeout counts from here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best: Option<HighWater>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused_at: Option<Time>,
    /// When the rollout last scaled. It is stored only if `updatePeriodSeconds` is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stepped_at: Option<Time>,
    #[serde(skip_serializing_if = "is_default")]
    pub hooks: HookRuns,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<Cursor>,
    /// Present once the first step of a policy has begun.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Box<StepsRun>>,
}

/// One part of a built-in strategy. A strategy is a list of these, which run in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    /// Scales down the revisions that earlier failed or cancelled rollouts left with pods.
    Prepare,
    /// Rolling, under a policy: goes through its steps.
    Steps,
    /// Rolling: replaces old pods with new ones, a few at a time.
    Replace,
    /// Recreate: stops every old pod.
    StopOld,
    /// Recreate: starts one new pod, and waits until it is available.
    FirstPod,
    /// Recreate: starts the rest.
    AllPods,
    /// Checks that every new pod is still available after the post hook.
    Verify,
    #[serde(untagged)]
    Hook(HookStage),
}

impl Stage {
    /// The stage in which a hook runs.
    pub fn of_hook(hook: HookStage) -> Stage {
        match hook {
            HookStage::Step(_) => Stage::Steps,
            HookStage::Pre | HookStage::Mid | HookStage::Post => Stage::Hook(hook),
        }
    }
}

/// The stage that a rollout is in. The stages before it are not run again.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cursor {
    pub stage: Stage,
    pub entered_at: Time,
    /// The config's `replicas` for which the revisions' sizes were chosen.
    pub replicas: u32,
    /// Those sizes. They are stored when `replicas` first changes during a pause or a hook, and
    /// each later size is worked out from them, so that the shares outlast rounding and a size of
    /// 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub split: Option<Split>,
}

/// How many pods the new revision has, and how many the older ones have together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Split {
    pub new: u32,
    pub old: u32,
}

/// The furthest that a rollout has ever got, by each of three measures.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HighWater {
    /// The largest size of the new revision.
    pub size: u32,
    /// The most new pods that were available.
    pub available: u32,
    /// The least that was left of older revisions: their sizes plus their pods.
    pub old: u32,
}

/// The hooks that have been started, in the order in which they run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HookRuns(BTreeMap<HookStage, HookRun>);

impl HookRuns {
    pub fn get(&self, stage: HookStage) -> Option<&HookRun> {
        self.0.get(&stage)
    }

    pub fn insert(&mut self, stage: HookStage, run: HookRun) {
        self.0.insert(stage, run);
    }

    pub fn iter(&self) -> impl Iterator<Item = (HookStage, &HookRun)> {
        self.0.iter().map(|(stage, run)| (*stage, run))
    }

    /// The hook that has started and has no outcome yet.
    pub fn running(&self) -> Option<(HookStage, &HookRun)> {
        self.iter().find(|(_, run)| run.outcome.is_none())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HookRun {
    pub started_at: Time,
    /// When the first run started, if this is a Retry hook's later one. The deadline counts from
    /// there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_started_at: Option<Time>,
    /// The process that recorded the start. No other process may create the hook's pod.
    pub started_by: String,
    /// Why the API server refuses to create the pod, for as long as it does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<HookOutcome>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HookOutcome {
    pub at: Time,
    /// Absent if the hook succeeded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// Whether the API server refused the hook's pod as invalid.
    #[serde(default, skip_serializing_if = "is_default")]
    pub invalid: bool,
}
