//! Evaluates the CRDs' CEL rules. The CRD says where each rule applies, and its logic is restated
//! here.
//!
//! kube's `cel` feature cannot parse optional fields (`self.?kind`), and would add a parser
//! generator to every deployer pod. An integration test compares these verdicts with the API
//! server's.

use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use strum::IntoEnumIterator;

use crate::api::{
    self, Amount, DEFAULT_TIMEOUT_SECONDS, MAX_CONFIG_NAME, ParamsField, PolicyRule, Rule,
    STEPS_PLACEHOLDER,
};

/// One entry of `x-kubernetes-validations`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Validation {
    /// A CRD gives its rules no names, so each is identified by its message.
    /// It is `None` for a rule of policies alone, which the daemon's own check of a policy restates.
    #[serde(rename = "message", deserialize_with = "rule_with_message")]
    rule: Option<Rule>,
    /// The field that an error names, relative to the value that is tested.
    #[serde(default)]
    pub field_path: String,
}

fn rule_with_message<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Rule>, D::Error> {
    let message = String::deserialize(deserializer)?;
    let when_parsed = [
        api::STEP_HAS_ONE_ACTION,
        api::REPLICAS_NEED_WEIGHT,
        api::APPROVERS_NEED_NO_DURATION,
        api::APPROVERS_ARE_NAMED,
        api::GATE_HAS_ONE_TEST,
        api::COMPARE_HAS_ONE_PART,
        api::MARGIN_IN_RANGE,
        api::THRESHOLD_HAS_BOUNDS,
        api::FREEZE_HAS_ONE_FORM,
        api::FREEZE_HAS_LENGTH,
        api::SCHEDULE_IS_CRON,
        api::RANGE_GOES_UPWARDS,
        api::DAY_EXISTS,
        api::ZONE_IS_KNOWN,
    ];
    let mut of_policies = PolicyRule::iter()
        .map(PolicyRule::message)
        .chain(when_parsed);
    if of_policies.any(|known| known == message) {
        return Ok(None);
    }
    let rule = Rule::all()
        .into_iter()
        .find(|rule| rule.message() == message);
    rule.map(Some)
        .ok_or_else(|| de::Error::custom(format!("no rule has the message {message:?}")))
}

impl Validation {
    /// The rule's message, if the value breaks it.
    pub fn refusal(&self, stored: &Value) -> Option<String> {
        let rule = self.rule?;
        (holds(rule, stored) == Some(false)).then(|| rule.message())
    }
}

/// `None` if the verdict depends on a value that is unknown, which is null in the stored form.
fn holds(rule: Rule, value: &Value) -> Option<bool> {
    let has = |key: &str| value.get(key).is_some();
    Some(match rule {
        Rule::NameLength => value["metadata"]["name"].as_str()?.len() <= MAX_CONFIG_NAME,
        Rule::ReadyBeforeTimeout(params) => is_ready_before_timeout(value, params)?,
        Rule::CustomHasParams => value["type"] != "Custom" || has("customParams"),
        Rule::RollingCanProgress => {
            let params = &value["rollingParams"];
            let is_stuck = value["type"] == "Rolling"
                && amount(&params["maxSurge"])?.is_zero()
                && amount(&params["maxUnavailable"])?.is_zero();
            !is_stuck
        }
        Rule::MaxUnavailableRange => !matches!(amount(value)?, Amount::Percent(101..)),
        Rule::ImageChangeHasParams => value["type"] != "ImageChange" || has("imageChangeParams"),
        Rule::ImageChangeHasFrom => {
            let params = value["imageChangeParams"].as_object()?;
            value["type"] != "ImageChange" || params.contains_key("from")
        }
        Rule::HookHasOneAction => {
            let has_tags = has("tagImages") && !value["tagImages"].as_array()?.is_empty();
            has("execNewPod") != has_tags
        }
        Rule::CommandOrSteps => {
            let has_command =
                has("command") && *value["command"].as_array()? != [STEPS_PLACEHOLDER];
            has("steps") != has_command
        }
        Rule::TagSourceKind => matches!(
            value["kind"].as_str()?,
            "" | "DockerImage" | "ImageStreamTag" | "ImageStreamImage"
        ),
    })
}

fn amount(value: &Value) -> Option<Amount> {
    Amount::deserialize(value).ok()
}

fn is_ready_before_timeout(spec: &Value, params: ParamsField) -> Option<bool> {
    let strategy = &spec["strategy"];
    let mut timeout = DEFAULT_TIMEOUT_SECONDS;
    if let Some(given) = strategy.get(params.name)
        && let Some(seconds) = given.as_object()?.get("timeoutSeconds")
    {
        timeout = seconds.as_i64()?;
    }
    if !params.is_selected_by(strategy) || timeout == 0 {
        return Some(true);
    }
    Some(spec["minReadySeconds"].as_i64()? < timeout)
}
