//! A rule of an HTTPRoute. Doc comments on its fields are what `kubectl explain` prints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Object, is_default};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteRule {
    /// As in an HTTPRoute.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub name: Option<String>,
    /// As in an HTTPRoute. Defaults to every request.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 64))]
    pub matches: Vec<Object>,
    /// As in an HTTPRoute.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 16))]
    pub filters: Vec<Object>,
    /// As in an HTTPRoute.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeouts: Option<Object>,
    /// As in an HTTPRoute.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<Object>,
    /// As in an HTTPRoute.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_persistence: Option<Object>,
}

/// The requests that reach the new revision at any weight.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    /// A request has to have all of these, each given as in an HTTPRoute's match.
    #[schemars(length(min = 1, max = 16))]
    pub headers: Vec<Object>,
}

/// One match of a rule, in a form that does not depend on the API server's defaults.
#[derive(PartialEq)]
pub struct Requests {
    pub path: String,
    is_prefix: bool,
    method: Value,
    /// The names and values of its headers and query parameters.
    pairs: Vec<(Value, Value)>,
}

impl RouteRule {
    pub fn for_prefix(path: &str) -> RouteRule {
        RouteRule {
            matches: vec![Object::of(
                json!({"path": {"type": "PathPrefix", "value": path}}),
            )],
            ..RouteRule::default()
        }
    }

    /// Gateway API refuses such a rule if it has backends.
    pub fn redirects(&self) -> bool {
        self.filters
            .iter()
            .any(|it| json!(it)["type"] == "RequestRedirect")
    }

    /// Whether `stored` has all of this rule. It may have more, such as the API server's defaults.
    pub fn is_within(&self, stored: &RouteRule) -> bool {
        is_within(&json!(self), &json!(stored))
    }

    /// The rule for those of its requests that ask for the preview. With more headers to match, it
    /// wins over this one.
    pub fn narrowed_to(&self, preview: &Preview) -> RouteRule {
        let narrowed = |mut matched: Value| {
            let mut headers = matched["headers"].as_array().cloned().unwrap_or_default();
            headers.extend(preview.headers.iter().map(|it| json!(it)));
            matched["headers"] = headers.into();
            Object::of(matched)
        };
        RouteRule {
            name: None,
            matches: self.matches_or_all().into_iter().map(narrowed).collect(),
            ..self.clone()
        }
    }

    pub fn requests(&self) -> Vec<Requests> {
        let of_match = |matched: Value| {
            let lists = ["headers", "queryParams"].map(|key| matched[key].as_array());
            let entries = lists.into_iter().flatten().flatten();
            Requests {
                path: matched["path"]["value"].as_str().unwrap_or("/").to_owned(),
                is_prefix: matched["path"]["type"]
                    .as_str()
                    .is_none_or(|it| it == "PathPrefix"),
                method: matched["method"].clone(),
                pairs: entries
                    .map(|it| (it["name"].clone(), it["value"].clone()))
                    .collect(),
            }
        };
        self.matches_or_all().into_iter().map(of_match).collect()
    }

    fn matches_or_all(&self) -> Vec<Value> {
        if self.matches.is_empty() {
            return vec![json!({})];
        }
        self.matches.iter().map(|it| json!(it)).collect()
    }
}

fn is_within(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(fields), _) => fields.iter().all(|(key, it)| is_within(it, &whole[key])),
        (Value::Array(items), Value::Array(stored)) => {
            items.len() == stored.len()
                && items
                    .iter()
                    .zip(stored)
                    .all(|(it, other)| is_within(it, other))
        }
        (Value::Array(items), Value::Null) => items.is_empty(),
        _ => part.is_null() || part == whole,
    }
}
