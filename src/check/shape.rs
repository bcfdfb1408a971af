//! The part of OpenAPI's schema language that the CRDs and Kubernetes' own types use.

use std::collections::BTreeMap;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::rules::Validation;
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    /// This is the default because it is the only schema that has no `type`.
    #[default]
    IntOrString,
    Quantity,
    /// For a part that is not checked.
    Any,
}

/// The schema of one value. An unknown keyword is an error, so that a constraint which is added to
/// a CRD cannot go unchecked.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Shape {
    #[serde(rename = "type")]
    pub kind: Type,
    pub format: String,
    pub properties: BTreeMap<String, Shape>,
    pub additional_properties: Option<Box<Shape>>,
    pub items: Option<Box<Shape>>,
    pub required: Vec<String>,
    pub default: Option<Value>,
    #[serde(rename = "enum")]
    pub choices: Vec<String>,
    pub minimum: Option<f64>,
    pub maximum: Option<f64>,
    pub min_length: Option<usize>,
    pub max_length: Option<usize>,
    pub min_items: Option<usize>,
    pub max_items: Option<usize>,
    pub pattern: Option<Pattern>,
    #[serde(rename = "x-kubernetes-list-map-keys")]
    pub unique_by: Vec<String>,
    #[serde(rename = "x-kubernetes-validations")]
    pub rules: Vec<Validation>,
    /// The CRD stores this part unchecked, and it is first read when a pod is made from it.
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    pub passed_on: bool,
    #[serde(rename = "$ref")]
    pub reference: Option<String>,
    #[serde(rename = "description")]
    pub _description: Ignored,
    #[serde(rename = "x-kubernetes-int-or-string")]
    pub _int_or_string: Ignored,
    #[serde(rename = "x-kubernetes-list-type")]
    pub _list_type: Ignored,
    #[serde(rename = "x-kubernetes-map-type")]
    pub _map_type: Ignored,
}

type Ignored = serde::de::IgnoredAny;

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        Regex::new(&pattern).map(Pattern)
    }
}
