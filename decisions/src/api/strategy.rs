//! How one revision replaces another, with the defaults of each strategy.

use chrono::TimeDelta;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Amount, EnvVar, Fingerprint, Hook, HookStage, Labels, Object, PackedLabels, PackedList,
    PolicyHooks, Template, Words, is_default,
};

pub const DEFAULT_TIMEOUT_SECONDS: i64 = 600;
const DEFAULT_BOUND: Amount = Amount::Percent(25);

/// How a new revision replaces the old one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Strategy {
    /// Rolling replaces pods a few at a time, Recreate stops all old pods first, and Custom runs
    /// your own deployer.
    #[serde(rename = "type")]
    pub kind: StrategyKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rolling_params: Option<RollingParams>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recreate_params: Option<RecreateParams>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom_params: Option<CustomParams>,
    /// Who runs the rollout: a deployer Pod, or the Controller itself. Defaults to the daemon's
    /// setting. With customParams it is always a pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub executor: Option<Executor>,
    /// Requests and limits of the deployer pod.
    #[serde(skip_serializing_if = "is_default")]
    pub resources: Object,
    /// Labels for deployer and hook pods.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Labels")]
    pub labels: PackedLabels,
    /// Annotations for deployer and hook pods.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Labels")]
    pub annotations: PackedLabels,
    /// How long a deployer or hook pod may run.
    #[schemars(range(min = 1))]
    pub active_deadline_seconds: u32,
}

impl Default for Strategy {
    fn default() -> Self {
        Strategy {
            kind: StrategyKind::Rolling,
            rolling_params: None,
            recreate_params: None,
            custom_params: None,
            executor: None,
            resources: Object::default(),
            labels: PackedLabels::default(),
            annotations: PackedLabels::default(),
            active_deadline_seconds: 21_600,
        }
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
    strum::EnumIter,
)]
#[strum(serialize_all = "lowercase")]
pub enum StrategyKind {
    Rolling,
    Recreate,
    Custom,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::EnumString,
)]
#[strum(ascii_case_insensitive)]
pub enum Executor {
    #[default]
    Pod,
    Controller,
}

// Most configs have no hook, and a box keeps an absent one to the size of a pointer.
/// Settings of the Rolling strategy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RollingParams {
    /// How long the rollout may wait for its deployer, or go without progress. Defaults to 600; 0
    /// means no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub timeout_seconds: Option<i64>,
    /// How many pods may run above the desired number. A percentage rounds up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_surge: Option<Amount>,
    /// How many of the desired pods may be unavailable. A percentage rounds down.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_unavailable: Option<Amount>,
    /// A pause between scaling steps. By default there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub update_period_seconds: Option<u32>,
    /// Has no effect on the built-in deployer, which watches instead of polling.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval_seconds: Option<u32>,
    /// Runs before any pod is replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pre: Option<Box<Hook>>,
    /// Runs once every new pod is available.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub post: Option<Box<Hook>>,
}

/// Settings of the Recreate strategy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecreateParams {
    /// How long the rollout may wait for its deployer, or go without progress. Defaults to 600; 0
    /// means no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub timeout_seconds: Option<i64>,
    /// Runs before the old pods are stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pre: Option<Box<Hook>>,
    /// Runs while no pod of the application does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mid: Option<Box<Hook>>,
    /// Runs once every new pod is available.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub post: Option<Box<Hook>>,
}

/// Your own deployer. It may accompany any type of strategy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CustomParams {
    /// Replaces the deployer's image.
    #[serde(skip_serializing_if = "is_default")]
    pub image: String,
    /// Replaces the deployer's command.
    #[serde(skip_serializing_if = "is_default")]
    pub command: Words,
    /// Added to the deployer's environment.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(length(max = 1000))]
    pub environment: PackedList<EnvVar>,
}

/// The limits that maxSurge and maxUnavailable put on the number of pods during a rollout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// The most pods that may exist.
    pub ceiling: u32,
    /// The fewest pods that must stay available.
    pub floor: u32,
}

/// The part of a strategy that can change while a rollout runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    Rolling {
        /// maxSurge and maxUnavailable.
        bounds: (Amount, Amount),
        timeout_seconds: Option<i64>,
    },
    Recreate {
        timeout_seconds: Option<i64>,
    },
}

impl Strategy {
    pub fn active_deadline(&self) -> TimeDelta {
        TimeDelta::seconds(self.active_deadline_seconds.into())
    }

    /// The timeout of the selected type, or `None` if it is turned off.
    pub fn timeout(&self) -> Option<TimeDelta> {
        let (rolling, recreate) = (self.rolling_params.as_ref(), self.recreate_params.as_ref());
        let seconds = match self.kind {
            StrategyKind::Rolling => rolling.and_then(|params| params.timeout_seconds),
            StrategyKind::Recreate => recreate.and_then(|params| params.timeout_seconds),
            StrategyKind::Custom => None,
        };
        // A timeout too long to represent is as good as none.
        TimeDelta::try_seconds(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS))
            .filter(|span| *span > TimeDelta::zero())
    }

    /// How long a pod is given to start. A rollout without a timeout still must not wait for ever on
    /// the way back to a revision that works.
    pub fn startup_allowance(&self) -> TimeDelta {
        let default = TimeDelta::seconds(DEFAULT_TIMEOUT_SECONDS);
        self.timeout().unwrap_or(default)
    }

    pub fn bounds(&self, desired: u32) -> Bounds {
        if self.kind != StrategyKind::Rolling {
            return Bounds {
                ceiling: desired,
                floor: desired,
            };
        }
        let (surge, unavailable) = self.surge_and_unavailable();
        let surge = surge.rounded_up(desired);
        let mut unavailable = unavailable.rounded_down(desired);
        // With both at zero, no pod could ever be replaced.
        if surge == 0 && unavailable == 0 {
            unavailable = 1;
        }
        Bounds {
            ceiling: desired.saturating_add(surge),
            floor: desired.saturating_sub(unavailable),
        }
    }

    /// maxSurge and maxUnavailable, with their defaults. If only one is given the other is 0,
    /// unless that would make both 0.
    fn surge_and_unavailable(&self) -> (Amount, Amount) {
        let default_beside = |given: Amount| {
            if given.is_zero() {
                DEFAULT_BOUND
            } else {
                Amount::Pods(0)
            }
        };
        let Some(params) = &self.rolling_params else {
            return (DEFAULT_BOUND, DEFAULT_BOUND);
        };
        match (params.max_surge, params.max_unavailable) {
            (Some(surge), Some(unavailable)) => (surge, unavailable),
            (Some(surge), None) => (surge, default_beside(surge)),
            (None, Some(unavailable)) => (default_beside(unavailable), unavailable),
            (None, None) => (DEFAULT_BOUND, DEFAULT_BOUND),
        }
    }

    pub fn update_period(&self) -> Option<TimeDelta> {
        if self.kind != StrategyKind::Rolling {
            return None;
        }
        match self.rolling_params.as_ref()?.update_period_seconds? {
            0 => None,
            seconds => Some(TimeDelta::seconds(seconds.into())),
        }
    }

    /// The hook of the selected type at `stage`.
    pub fn hook(&self, stage: HookStage) -> Option<&Hook> {
        let (rolling, recreate) = (self.rolling_params.as_ref(), self.recreate_params.as_ref());
        match (self.kind, stage) {
            (StrategyKind::Rolling, HookStage::Pre) => rolling?.pre.as_deref(),
            (StrategyKind::Rolling, HookStage::Post) => rolling?.post.as_deref(),
            (StrategyKind::Recreate, HookStage::Pre) => recreate?.pre.as_deref(),
            (StrategyKind::Recreate, HookStage::Mid) => recreate?.mid.as_deref(),
            (StrategyKind::Recreate, HookStage::Post) => recreate?.post.as_deref(),
            (StrategyKind::Rolling, HookStage::Mid)
            | (StrategyKind::Custom, _)
            | (_, HookStage::Step(_)) => None,
        }
    }

    pub fn hooks(&self) -> impl Iterator<Item = (HookStage, &Hook)> {
        HookStage::ALL
            .into_iter()
            .filter_map(|stage| Some((stage, self.hook(stage)?)))
    }

    /// Adds a policy's hooks, at the points where the strategy has none.
    pub fn add_hooks(&mut self, hooks: PolicyHooks) {
        if hooks.is_empty() {
            return;
        }
        for (own, more) in [
            (&mut self.labels, hooks.labels),
            (&mut self.annotations, hooks.annotations),
        ] {
            *own = Labels::from_iter(more.into_iter().chain(own.unpack())).into();
        }
        if let Some(seconds) = hooks.active_deadline_seconds {
            self.active_deadline_seconds = seconds;
        }
        let slots = match self.kind {
            StrategyKind::Rolling => {
                let own = self.rolling_params.get_or_insert_default();
                vec![(&mut own.pre, hooks.pre), (&mut own.post, hooks.post)]
            }
            StrategyKind::Recreate => {
                let own = self.recreate_params.get_or_insert_default();
                let (pre, post) = ((&mut own.pre, hooks.pre), (&mut own.post, hooks.post));
                vec![pre, (&mut own.mid, hooks.mid), post]
            }
            StrategyKind::Custom => vec![],
        };
        for (slot, hook) in slots {
            *slot = slot.take().or(hook);
        }
    }

    pub fn remove_hooks(&mut self) {
        if let Some(params) = &mut self.rolling_params {
            (params.pre, params.post) = (None, None);
        }
        if let Some(params) = &mut self.recreate_params {
            (params.pre, params.mid, params.post) = (None, None, None);
        }
    }

    /// It is the same for a spec and for its frozen copy, in which the defaults are spelled out.
    /// It leaves the executor out, because its default is the daemon's.
    pub fn fingerprint(&self, template: &Template) -> Fingerprint {
        let mut strategy = self.clone();
        let outline = template.outline.as_ref().ok();
        strategy.spell_out(outline.and_then(|outline| outline.sole_container()));
        strategy.executor = None;
        Fingerprint::of(&serde_json::json!(strategy))
    }

    pub fn pace(&self) -> Pace {
        let rolling = self.rolling_params.as_ref();
        let recreate = self.recreate_params.as_ref();
        match self.kind {
            StrategyKind::Rolling => Pace::Rolling {
                bounds: self.surge_and_unavailable(),
                timeout_seconds: rolling.and_then(|it| it.timeout_seconds),
            },
            _ => Pace::Recreate {
                timeout_seconds: recreate.and_then(|it| it.timeout_seconds),
            },
        }
    }

    /// For a Deployment, whose runs follow every other edit of the strategy.
    pub fn fingerprint_of_kind(&self) -> Fingerprint {
        Fingerprint::of(&serde_json::json!(self.kind))
    }

    pub fn executor_or(&self, default: Executor) -> Executor {
        if self.custom_params.is_some() {
            Executor::Pod
        } else {
            self.executor.unwrap_or(default)
        }
    }

    /// Whether a policy's steps and traffic can be part of it.
    pub fn takes_steps(&self) -> bool {
        self.kind == StrategyKind::Rolling && self.custom_params.is_none()
    }

    /// Whether the deployer is ours, and so known to be safe to run again.
    pub fn is_built_in(&self) -> bool {
        self.custom_params
            .as_ref()
            .is_none_or(|custom| custom.image.is_empty() && custom.command.is_empty())
    }

    /// Fills in every default of the selected type. OpenShift's deployer crashes on a missing one.
    pub fn spell_out(&mut self, sole_container: Option<&str>) {
        let (surge, unavailable) = self.surge_and_unavailable();
        let hooks = match self.kind {
            StrategyKind::Rolling => {
                let params = self.rolling_params.get_or_insert_default();
                params
                    .timeout_seconds
                    .get_or_insert(DEFAULT_TIMEOUT_SECONDS);
                params.update_period_seconds.get_or_insert(0);
                params.interval_seconds.get_or_insert(1);
                params.max_surge = Some(surge);
                params.max_unavailable = Some(unavailable);
                vec![&mut params.pre, &mut params.post]
            }
            StrategyKind::Recreate => {
                let params = self.recreate_params.get_or_insert_default();
                params
                    .timeout_seconds
                    .get_or_insert(DEFAULT_TIMEOUT_SECONDS);
                vec![&mut params.pre, &mut params.mid, &mut params.post]
            }
            StrategyKind::Custom => vec![],
        };
        for hook in hooks.into_iter().flatten() {
            if let Some(exec) = &mut hook.exec_new_pod
                && exec.container_name.is_empty()
            {
                exec.container_name = sole_container.unwrap_or_default().to_owned();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn rolling(params: Value) -> Strategy {
        serde_json::from_value(json!({ "rollingParams": params })).unwrap()
    }

    #[test]
    fn bounds_follow_the_defaults_and_the_rounding() {
        for (params, desired, ceiling, floor) in [
            (json!({}), 10, 13, 8),
            (json!({}), 1, 2, 1),
            (json!({}), 0, 0, 0),
            (json!({"maxSurge": 2}), 10, 12, 10),
            (json!({"maxUnavailable": "50%"}), 5, 5, 3),
            (json!({"maxSurge": "0%"}), 8, 8, 6),
            (json!({"maxUnavailable": 0}), 8, 10, 8),
            (json!({"maxSurge": 0, "maxUnavailable": "10%"}), 4, 4, 3),
            (
                json!({"maxSurge": "4000000000%", "maxUnavailable": 99}),
                1000,
                u32::MAX,
                901,
            ),
        ] {
            assert_eq!(
                rolling(params.clone()).bounds(desired),
                Bounds { ceiling, floor },
                "{params} of {desired}"
            );
        }
    }

    #[test]
    fn only_the_selected_type_is_spelled_out() {
        let mut strategy =
            rolling(json!({"pre": {"failurePolicy": "aBORT", "execNewPod": {"command": ["x"]}}}));
        strategy.spell_out(Some("main"));
        let expected = json!({
            "type": "Rolling",
            "activeDeadlineSeconds": 21600,
            "rollingParams": {
                "timeoutSeconds": 600, "updatePeriodSeconds": 0, "intervalSeconds": 1,
                "maxSurge": "25%", "maxUnavailable": "25%",
                "pre": {
                    "failurePolicy": "Abort",
                    "execNewPod": {"command": ["x"], "containerName": "main"},
                },
            },
        });
        assert_eq!(serde_json::to_value(strategy).unwrap(), expected);
    }
}
