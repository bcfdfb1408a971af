//! Writes a document as YAML that kubectl reads back to the same values, in the author's order.
//!
//! The YAML library's writer leaves bare some strings that Go takes for numbers (`0X1F`) or that
//! act on a terminal, and cannot be made to quote a key. This one quotes whatever is in doubt.

use serde_json::Value;

use super::document::{Document, Layout};
use super::field::Step;
use crate::text;

const RESERVED: [&str; 12] = [
    "y", "n", "yes", "no", "on", "off", "true", "false", "null", "inf", "infinity", "nan",
];
/// YAML looks no further than 1,024 characters for the colon after a key.
const MAX_SIMPLE_KEY: usize = 1000;

pub fn yaml(document: &Document) -> String {
    let mut out = String::new();
    node(&mut out, &document.value, Some(&document.layout), 0);
    out + "\n"
}

/// Writes from where the line has got to. Its further lines are `depth` levels in.
fn node(out: &mut String, value: &Value, layout: Option<&Layout>, depth: usize) {
    let child = |step| layout.and_then(|layout| layout.children.get(&step));
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let mut entries: Vec<_> = fields
                .iter()
                .map(|(key, field)| (key, field, child(Step::Key(key.clone()))))
                .collect();
            // A field that a repair added has no rank and goes first, as apiVersion and kind do.
            entries.sort_by_key(|(_, _, layout)| layout.map(|layout| layout.rank));
            for (index, (key, field, layout)) in entries.into_iter().enumerate() {
                if index > 0 {
                    new_line(out, depth);
                }
                entry(out, key, field, layout, depth);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    new_line(out, depth);
                }
                out.push_str("- ");
                node(out, item, child(Step::Index(index)), depth + 1);
            }
        }
        Value::String(text) if depth > 0 && suits_a_block(text) => {
            out.push_str(if text.ends_with('\n') { "|" } else { "|-" });
            for line in text.lines() {
                new_line(out, if line.is_empty() { 0 } else { depth });
                out.push_str(line);
            }
        }
        Value::String(text) => out.push_str(&inline(text)),
        other => out.push_str(&other.to_string()),
    }
}

fn entry(out: &mut String, key: &str, field: &Value, layout: Option<&Layout>, depth: usize) {
    let key = inline(key);
    if key.len() > MAX_SIMPLE_KEY {
        out.push_str(&format!("? {key}"));
        new_line(out, depth);
    } else {
        out.push_str(&key);
    }
    out.push(':');
    match field {
        Value::Object(fields) if !fields.is_empty() => new_line(out, depth + 1),
        Value::Array(items) if !items.is_empty() => new_line(out, depth + 1),
        _ => out.push(' '),
    }
    node(out, field, layout, depth + 1);
}

fn new_line(out: &mut String, depth: usize) {
    out.push('\n');
    out.push_str(&"  ".repeat(depth));
}

/// Several lines, which need neither an escape nor an indicator for the space around them.
fn suits_a_block(text: &str) -> bool {
    let body = text.strip_suffix('\n').unwrap_or(text);
    text.contains('\n')
        && !body.is_empty()
        && body.trim() == body
        && !body.contains(|c| c != '\n' && needs_escape(c))
}

fn inline(text: &str) -> String {
    if is_plainly_text(text) {
        return text.to_owned();
    }
    // A JSON string is a YAML string too.
    let escape = |c: char| {
        if needs_escape(c) {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.to_string()
        }
    };
    Value::from(text).to_string().chars().map(escape).collect()
}

fn is_plainly_text(text: &str) -> bool {
    // No number or date has these letters, and most quantities have one.
    let has_unit =
        text.starts_with(|c: char| c.is_ascii_digit()) && text.contains(['m', 'M', 'G', 'i', '%']);
    (has_unit || text.starts_with(|c: char| c.is_ascii_alphabetic() || "/$".contains(c)))
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || " -_./:@=,%${}()".contains(c))
        && !text.contains(": ")
        && !text.ends_with([':', ' '])
        && !RESERVED.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// What would act on a terminal, and what kubectl's parser takes for a line break or refuses.
fn needs_escape(c: char) -> bool {
    text::is_unprintable(c)
        || matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}
