//! Checks a value against a schema's limits: its range, length, choices, pattern and unique keys.

use std::collections::BTreeSet;

use serde_json::{Number, Value};

use super::finding::describe;
use super::shape::Shape;
use crate::api::Span;

/// Describes the first limit that the value violates. The value already has the right type.
pub fn violation(value: &Value, shape: &Shape) -> Option<String> {
    match value {
        Value::Number(number) => out_of_range(number, shape),
        Value::String(text) => {
            if !shape.choices.is_empty() && !shape.choices.contains(text) {
                let choices = shape.choices.join(", ");
                return Some(format!(
                    "must be one of {choices}, but is {}",
                    describe(value)
                ));
            }
            if let Some(pattern) = &shape.pattern
                && !pattern.0.is_match(text)
            {
                let demand = match pattern.0.as_str() {
                    Span::PATTERN => "be a time such as 90s, 5m or 1h30m".to_owned(),
                    other => format!("match {other}"),
                };
                return Some(format!("must {demand}, but is {}", describe(value)));
            }
            let length = text.chars().count();
            wrong_size(length, shape.min_length, shape.max_length, "characters")
        }
        Value::Array(items) => wrong_size(items.len(), shape.min_items, shape.max_items, "items")
            .or_else(|| duplicate_item(items, &shape.unique_by)),
        _ => None,
    }
}

fn out_of_range(number: &Number, shape: &Shape) -> Option<String> {
    let value = number.as_f64()?;
    let (type_min, type_max) = match shape.format.as_str() {
        "int32" => (i32::MIN.into(), i32::MAX.into()),
        _ => (f64::MIN, f64::MAX),
    };
    let min = shape.minimum.unwrap_or(type_min);
    if value < min {
        return Some(format!("must be at least {min}, but is {number}"));
    }
    let max = shape.maximum.unwrap_or(type_max);
    if value > max {
        return Some(format!("must be at most {max}, but is {number}"));
    }
    None
}

fn wrong_size(size: usize, min: Option<usize>, max: Option<usize>, unit: &str) -> Option<String> {
    if let Some(min) = min
        && size < min
    {
        return Some(format!("has {size} {unit}, and needs at least {min}"));
    }
    if let Some(max) = max
        && size > max
    {
        return Some(format!("has {size} {unit}, and may have at most {max}"));
    }
    None
}

fn duplicate_item(items: &[Value], keys: &[String]) -> Option<String> {
    if keys.is_empty() {
        return None;
    }
    let mut seen = BTreeSet::new();
    for identity in items.iter().filter_map(|item| identity(item, keys)) {
        if !seen.insert(identity.clone()) {
            return Some(format!("has two items with the {identity}"));
        }
    }
    None
}

/// Such as `name "latest"`, or `None` if the item lacks one of the keys.
fn identity(item: &Value, keys: &[String]) -> Option<String> {
    keys.iter()
        .map(|key| Some(format!("{key} {}", item.get(key)?)))
        .collect()
}
