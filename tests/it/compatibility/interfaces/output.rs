//! The fields of a command's JSON output, with their types.

use super::Lines;
use crate::kit::*;

/// The fields whose values are a closed set, which scripts compare with.
const CLOSED_FIELDS: [&str; 7] = [
    ".code",
    ".outcome",
    ".phase",
    ".severity",
    ".stage",
    ".standing",
    ".state",
];

pub fn fields(command: &str, json: &str) -> Lines {
    let value = serde_json::from_str(json)
        .unwrap_or_else(|error| panic!("{command} printed no JSON ({error}):\n{json}"));
    let mut lines = Lines::new();
    add(&mut lines, &format!("{command} $"), &value);
    lines
}

fn add(lines: &mut Lines, path: &str, value: &Value) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => {
            if CLOSED_FIELDS.iter().any(|field| path.ends_with(field)) {
                lines.insert(format!("{path} value: {value}"));
            }
            "string"
        }
        Value::Array(items) => {
            for item in items {
                add(lines, &format!("{path}[]"), item);
            }
            "array"
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                add(lines, &format!("{path}.{name}"), field);
            }
            "object"
        }
    };
    lines.insert(format!("{path} {kind}"));
}
