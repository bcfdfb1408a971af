//! One step of a policy. Doc comments on [`StepFields`] are what `kubectl explain` prints.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{APPROVERS_ARE_NAMED, Amount, Approvers, Hook, Span};

pub const STEP_HAS_ONE_ACTION: &str = "needs exactly one of setWeight, pause, hook and analysis; \
     a pause for approval is written pause: {}";
pub const APPROVERS_NEED_NO_DURATION: &str =
    "a pause with a duration ends by itself, so it cannot have approvers";
pub const REPLICAS_NEED_WEIGHT: &str = "replicas may stand only beside setWeight";

pub const DEFAULT_MAX_RESTARTS: u32 = 3;

/// A percentage of the traffic, from 0 to 100.
pub type Weight = u8;
pub const FULL_WEIGHT: Weight = 100;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "StepFields", into = "StepFields")]
#[schemars(with = "StepFields")]
pub enum Step {
    SetWeight {
        weight: Weight,
        replicas: Option<Amount>,
    },
    Wait(Span),
    Approval(Option<Arc<Approvers>>),
    Hook(Arc<Hook>),
    Analysis(Analysis),
}

/// Holds the rollout at its weight until every gate has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Analysis {
    /// How long the gates have to decide. Defaults to 30m.
    #[serde(default = "default_analysis_timeout")]
    pub timeout: Span,
    /// What happens after the timeout: Pause for `rolloutd promote`, Fail or Pass.
    /// Under Pass, it still pauses if a gate has no data or looks bad.
    #[serde(default)]
    pub on_timeout: OnTimeout,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum OnTimeout {
    #[default]
    Pause,
    Fail,
    Pass,
}

fn default_analysis_timeout() -> Span {
    Span(30 * 60)
}

impl Step {
    /// The step that is implied at the end of every list.
    pub const LAST: Step = Step::SetWeight {
        weight: FULL_WEIGHT,
        replicas: None,
    };

    pub fn weight(&self) -> Option<Weight> {
        match self {
            Step::SetWeight { weight, .. } => Some(*weight),
            Step::Wait(_) | Step::Approval(_) | Step::Hook(_) | Step::Analysis(_) => None,
        }
    }

    pub fn is_approval(&self) -> bool {
        matches!(self, Step::Approval(_))
    }

    /// Each of these that names approvers, with its number.
    pub fn approvers_of(steps: &[Step]) -> impl Iterator<Item = (usize, &Approvers)> {
        (1..).zip(steps).filter_map(|(number, step)| match step {
            Step::Approval(approvers) => Some((number, approvers.as_deref()?)),
            _ => None,
        })
    }

    /// Whether one of these keeps some requests from the new revision.
    pub fn any_splits(steps: &[Step]) -> bool {
        let mut weights = steps.iter().filter_map(Step::weight);
        weights.any(|it| it < FULL_WEIGHT)
    }

    /// Whether it waits outside the rollout's timeout. Only such a step takes `promote --step`.
    pub fn is_hold(&self) -> bool {
        match self {
            Step::Wait(_) | Step::Approval(_) | Step::Analysis(_) => true,
            Step::SetWeight { .. } | Step::Hook(_) => false,
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Step::SetWeight { weight, replicas } => {
                write!(f, "set weight {weight}%")?;
                match replicas {
                    Some(Amount::Pods(pods)) => write!(f, ", with replicas {pods}"),
                    Some(Amount::Percent(percent)) => write!(f, ", with replicas {percent}%"),
                    None => Ok(()),
                }
            }
            Step::Wait(span) => write!(f, "pause for {span}"),
            Step::Approval(None) => f.write_str("pause for approval"),
            Step::Approval(Some(approvers)) => write!(f, "pause for approval by {approvers}"),
            Step::Hook(_) => f.write_str("run a hook"),
            Step::Analysis(analysis) => write!(f, "analyse for up to {}", analysis.timeout),
        }
    }
}

/// One step of a rollout. It has exactly one action.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StepFields {
    /// Gives the new revision this percentage of the traffic, once its pods are available.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 100))]
    set_weight: Option<u32>,
    /// Beside setWeight, and only with traffic: the new revision's size, as a number of pods or a
    /// percentage of the workload's replicas. Defaults to the weight's share, rounded up.
    #[serde(skip_serializing_if = "Option::is_none")]
    replicas: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pause: Option<Pause>,
    /// Runs a lifecycle hook, which has the same fields as a strategy's.
    #[serde(skip_serializing_if = "Option::is_none")]
    hook: Option<Arc<Hook>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    analysis: Option<Analysis>,
}

/// Holds the rollout at its weight.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Pause {
    /// How long, such as 90s or 1h30m. Without it, the rollout waits for `rolloutd promote`.
    #[serde(skip_serializing_if = "Option::is_none")]
    duration: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approvers: Option<Arc<Approvers>>,
}

impl TryFrom<StepFields> for Step {
    type Error = &'static str;

    fn try_from(fields: StepFields) -> Result<Step, Self::Error> {
        let replicas = fields.replicas;
        match (
            fields.set_weight,
            fields.pause,
            fields.hook,
            fields.analysis,
        ) {
            (Some(weight), None, None, None) => match Weight::try_from(weight) {
                Ok(weight @ ..=FULL_WEIGHT) => Ok(Step::SetWeight { weight, replicas }),
                _ => Err("setWeight must be from 0 to 100"),
            },
            (None, ..) if replicas.is_some() => Err(REPLICAS_NEED_WEIGHT),
            (None, Some(pause), None, None) => match (pause.duration, pause.approvers) {
                (Some(_), Some(_)) => Err(APPROVERS_NEED_NO_DURATION),
                (Some(duration), None) => Ok(Step::Wait(duration)),
                (None, Some(approvers)) if *approvers == Approvers::default() => {
                    Err(APPROVERS_ARE_NAMED)
                }
                (None, approvers) => Ok(Step::Approval(approvers)),
            },
            (None, None, Some(hook), None) => Ok(Step::Hook(hook)),
            (None, None, None, Some(analysis)) => Ok(Step::Analysis(analysis)),
            _ => Err(STEP_HAS_ONE_ACTION),
        }
    }
}

impl From<Step> for StepFields {
    fn from(step: Step) -> StepFields {
        let mut fields = StepFields::default();
        match step {
            Step::SetWeight { weight, replicas } => {
                fields.set_weight = Some(weight.into());
                fields.replicas = replicas;
            }
            Step::Wait(span) => fields.pause.get_or_insert_default().duration = Some(span),
            Step::Approval(approvers) => fields.pause.get_or_insert_default().approvers = approvers,
            Step::Hook(hook) => fields.hook = Some(hook),
            Step::Analysis(analysis) => fields.analysis = Some(analysis),
        }
        fields
    }
}
