//! The CRDs' CEL rules. The CRD says where each applies and how it is worded; the test is restated here.
//!
//! kube's `cel` feature cannot parse their optional fields (`self.?kind`), and would put a parser
//! generator into every deployer pod. A rule that is missing here fails every test of this module,
//! and an integration test holds the restatements to the API server's verdicts.

use serde::Deserialize;
use serde_json::Value;

use crate::api::{Amount, DEFAULT_TIMEOUT_SECONDS, STEPS_PLACEHOLDER};

/// `None` if the verdict depends on a value that is unknown, which the stored form has as null.
type Test = fn(&Value) -> Option<bool>;

#[derive(Deserialize)]
#[serde(try_from = "Wire")]
pub struct Rule {
    pub message: String,
    /// The keys from the value that it tests to the field that it blames.
    pub blames: String,
    test: Test,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Wire {
    message: String,
    #[serde(default)]
    field_path: String,
}

impl Rule {
    pub fn refuses(&self, stored: &Value) -> bool {
        (self.test)(stored) == Some(false)
    }
}

const TESTS: [(&str, Test); 10] = [
    ("metadata.name may have at most 58 characters", |it| {
        Some(it["metadata"]["name"].as_str()?.len() <= 58)
    }),
    (
        "must be less than strategy.rollingParams.timeoutSeconds",
        |it| ready_in_time(it, "Rolling", "rollingParams"),
    ),
    (
        "must be less than strategy.recreateParams.timeoutSeconds",
        |it| ready_in_time(it, "Recreate", "recreateParams"),
    ),
    ("is required by the Custom strategy", |it| {
        Some(it["type"] != "Custom" || has(it, "customParams"))
    }),
    ("may not be 0 when maxSurge is 0", |it| {
        let is_zero = |key| {
            Some(
                Amount::deserialize(&it["rollingParams"][key])
                    .ok()?
                    .is_zero(),
            )
        };
        Some(!(it["type"] == "Rolling" && is_zero("maxSurge")? && is_zero("maxUnavailable")?))
    }),
    (
        "must be a number of pods, or a percentage up to 100%",
        |it| {
            Some(!matches!(
                Amount::deserialize(it).ok()?,
                Amount::Percent(101..)
            ))
        },
    ),
    ("is required by an ImageChange trigger", |it| {
        Some(it["type"] != "ImageChange" || has(it, "imageChangeParams"))
    }),
    ("needs exactly one of execNewPod and tagImages", |it| {
        let tags = it
            .get("tagImages")
            .map_or(Some(0), |tags| Some(tags.as_array()?.len()))?;
        Some(has(it, "execNewPod") != (tags > 0))
    }),
    ("needs exactly one of command and steps", |it| {
        Some(has(it, "steps") == (*it["command"].as_array()? == [STEPS_PLACEHOLDER]))
    }),
    (
        "must be DockerImage, ImageStreamTag or ImageStreamImage",
        |it| {
            Some(
                ["", "DockerImage", "ImageStreamTag", "ImageStreamImage"]
                    .contains(&it["kind"].as_str()?),
            )
        },
    ),
];

impl TryFrom<Wire> for Rule {
    type Error = String;

    fn try_from(
        Wire {
            message,
            field_path,
        }: Wire,
    ) -> Result<Self, Self::Error> {
        match TESTS
            .into_iter()
            .find(|(opening, _)| message.starts_with(opening))
        {
            Some((_, test)) => Ok(Rule {
                message,
                blames: field_path,
                test,
            }),
            None => Err(format!(
                "src/check/rules.rs has no test for the rule {message:?}"
            )),
        }
    }
}

fn has(value: &Value, key: &str) -> bool {
    value.get(key).is_some()
}

fn ready_in_time(spec: &Value, kind: &str, params: &str) -> Option<bool> {
    let timeout = match spec["strategy"].get(params) {
        Some(params) => params.as_object()?.get("timeoutSeconds"),
        None => None,
    };
    let timeout = timeout.map_or(Some(DEFAULT_TIMEOUT_SECONDS), Value::as_i64)?;
    Some(
        spec["strategy"]["type"] != kind
            || timeout == 0
            || spec["minReadySeconds"].as_i64()? < timeout,
    )
}
