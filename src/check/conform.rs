//! Holds a value to its shape, as the API server does.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::field::Field;
use super::finding::{Code, Fault, describe};
use super::parameters::{Parameters, placeholders};
use super::shape::{Schema, Shape, Type};

/// Repairs `object`, and returns it as it would be stored: with defaults, and without nulls or
/// unknown fields. A null in the result stands for a value that is faulty, or awaits a parameter.
pub fn conform(
    object: &mut Value,
    schema: &Schema,
    parameters: &Parameters,
    faults: &mut Vec<Fault>,
) -> Value {
    Walk {
        schema,
        parameters,
        faults,
    }
    .value(object, &schema.shape, &Field::default(), Reader::Crd)
}

/// Who first reads a part of the object, which decides what becomes of an unknown field.
#[derive(Clone, Copy)]
enum Reader {
    Crd,
    Pod,
}

struct Walk<'a> {
    schema: &'a Schema,
    parameters: &'a Parameters,
    faults: &'a mut Vec<Fault>,
}

impl Walk<'_> {
    fn value(&mut self, value: &mut Value, shape: &Shape, at: &Field, reader: Reader) -> Value {
        if value
            .as_str()
            .is_some_and(|text| self.parameters.occur_in(text))
        {
            let is_free_text =
                shape.kind == Type::String && shape.choices.is_empty() && shape.pattern.is_none();
            return if is_free_text && at.names().last() != Some("kind") {
                value.clone()
            } else {
                Value::Null
            };
        }
        if !self.has_type(value, shape, at) {
            return Value::Null;
        }
        let breach = breach(value, shape);
        let reader = if shape.passed_on { Reader::Pod } else { reader };
        let stored = match (&mut *value, shape.items.as_deref()) {
            (Value::Object(fields), _) => self.object(fields, shape, at, reader).into(),
            (Value::Array(items), Some(item_shape)) => (items.iter_mut().enumerate())
                .map(|(index, item)| match (reader, item_shape.kind, &item) {
                    // Go reads an empty item as an empty string, which makes a good argument.
                    (Reader::Pod, Type::String, Value::Null) => "".into(),
                    _ => self.value(item, item_shape, &at.index(index), reader),
                })
                .collect(),
            (scalar, _) => scalar.clone(),
        };
        if let Some(why) = breach {
            self.faults.push(
                Fault::error(Code::Invalid, at.clone(), why)
                    .advise(unexpanded(value).unwrap_or_default()),
            );
            return Value::Null;
        }
        for rule in shape.rules.iter().filter(|rule| rule.refuses(&stored)) {
            self.faults.push(Fault::error(
                Code::Invalid,
                at.keys(&rule.blames),
                &rule.message,
            ));
        }
        stored
    }

    fn object(
        &mut self,
        fields: &mut Map<String, Value>,
        shape: &Shape,
        at: &Field,
        by: Reader,
    ) -> Map<String, Value> {
        if shape.properties.is_empty() && shape.additional_properties.is_none() {
            return fields.clone();
        }
        let is_optional_in_spec = |key: &String| {
            matches!(by, Reader::Crd)
                && at.names().next() == Some("spec")
                && !shape.required.contains(key)
        };
        let mut stored = Map::new();
        fields.retain(|key, field| {
            match shape
                .properties
                .get(key)
                .or(shape.additional_properties.as_deref())
            {
                None if self.parameters.occur_in(key) => {}
                None => return self.keeps_unknown(key, shape, at, by),
                // A label with no value is an empty label to a pod, and no label to a CRD.
                Some(Shape {
                    kind: Type::String, ..
                }) if field.is_null()
                    && shape.properties.is_empty()
                    && matches!(by, Reader::Pod) =>
                {
                    stored.insert(key.clone(), "".into());
                }
                Some(_) if field.is_null() && is_optional_in_spec(key) => {
                    let fault = Fault::warning(
                        Code::EmptyField,
                        at.key(key),
                        "has no value, which server-side apply may refuse",
                    );
                    self.faults.push(fault.advise("Remove it.").repaired());
                    return false;
                }
                Some(_) if field.is_null() => {}
                Some(inner)
                    if *field == "" && !inner.choices.is_empty() && inner.default.is_some() =>
                {
                    let fault = Fault::error(
                        Code::Invalid,
                        at.key(key),
                        "is empty, which only OpenShift takes for unset",
                    );
                    self.faults.push(fault.advise("Remove it.").repaired());
                    return false;
                }
                Some(inner) => {
                    drop(stored.insert(key.clone(), self.value(field, inner, &at.key(key), by)))
                }
            }
            true
        });
        for (key, inner) in &shape.properties {
            if let Some(default) = &inner.default {
                stored.entry(key).or_insert_with(|| default.clone());
            }
        }
        for key in shape
            .required
            .iter()
            .filter(|key| !stored.contains_key(*key))
        {
            self.faults.push(
                Fault::error(Code::MissingField, at.key(key), "is required").advise("Add it."),
            );
        }
        stored
    }

    fn keeps_unknown(&mut self, key: &str, parent: &Shape, at: &Field, reader: Reader) -> bool {
        let hint = self.schema.homes.hint(key, at, parent);
        let fault = match reader {
            Reader::Crd => Fault::error(
                Code::UnknownField,
                at.key(key),
                "is an unknown field: OpenShift ignores it, kubectl refuses it",
            )
            .advise(hint.map_or("Remove it.".into(), |hint| {
                format!("{hint} Removing it keeps what OpenShift did.")
            }))
            .repaired(),
            // It stops nothing and may be newer than this program, so it is not for a fix to remove.
            Reader::Pod => Fault::warning(
                Code::UnknownField,
                at.key(key),
                "is an unknown field, which pods will not get",
            )
            .advise(
                hint.unwrap_or("Remove it, unless your version of Kubernetes has added it.".into()),
            ),
        };
        let keeps = !fault.repaired;
        self.faults.push(fault);
        keeps
    }

    fn has_type(&mut self, value: &mut Value, shape: &Shape, at: &Field) -> bool {
        if fits(value, shape.kind) {
            return true;
        }
        let fault = Fault::error(
            Code::WrongType,
            at.clone(),
            format!("must be {}, but is {}", name(shape.kind), describe(value)),
        );
        if let Some(unquoted) = unquoted(value).filter(|unquoted| fits(unquoted, shape.kind)) {
            self.faults
                .push(fault.advise("Remove the quotes.").repaired());
            *value = unquoted;
            return true;
        }
        let advice = match (shape.kind, &*value) {
            // Not repaired, because what was written is lost: 1.10 has become 1.1, and `on` true.
            (Type::String, Value::Bool(_) | Value::Number(_)) => "Put it in quotes.",
            (Type::String, _) if at.names().eq(["spec", "selector", "matchLabels"]) => {
                "A config's selector is a plain map: put the labels directly in it."
            }
            (Type::Array, Value::Object(_) | Value::String(_)) => "Start each item with \"- \".",
            (_, Value::Null) => "Remove it.",
            _ => "",
        };
        self.faults
            .push(fault.advise(unexpanded(value).unwrap_or(advice.into())));
        false
    }
}

fn fits(value: &Value, kind: Type) -> bool {
    match kind {
        Type::Object => value.is_object(),
        Type::Array => value.is_array(),
        Type::String => value.is_string(),
        Type::Integer => value.is_i64(),
        Type::Boolean => value.is_boolean(),
        Type::IntOrString => value.is_i64() || value.is_string(),
        Type::Quantity => value.is_number() || value.as_str().is_some_and(is_quantity),
    }
}

fn name(kind: Type) -> &'static str {
    match kind {
        Type::Object => "a map",
        Type::Array => "a list",
        Type::String => "a string",
        Type::Integer => "an integer",
        Type::Boolean => "true or false",
        Type::IntOrString => "an integer or a string",
        Type::Quantity => "a quantity such as 500m or 512Mi",
    }
}

fn is_quantity(text: &str) -> bool {
    static QUANTITY: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        Regex::new(r"^[+-]?[0-9]*\.?[0-9]*([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$")
    });
    !text.trim().is_empty()
        && QUANTITY
            .as_ref()
            .is_ok_and(|pattern| pattern.is_match(text.trim()))
}

/// The integer or boolean that a string spells in the one way, as `oc process` leaves `${REPLICAS}`.
/// "0644" is not among them: it could be octal or decimal.
fn unquoted(value: &Value) -> Option<Value> {
    let text = value.as_str()?;
    let integer = text
        .parse::<i64>()
        .ok()
        .filter(|number| number.to_string() == text);
    integer
        .map(Value::from)
        .or(text.parse::<bool>().ok().map(Value::from))
}

fn unexpanded(value: &Value) -> Option<String> {
    let name = placeholders(value.as_str()?).next()?;
    Some(format!(
        "No Template here has the parameter {name}: declare it, or fill it in before the check."
    ))
}

/// The first of the shape's limits that a value of the right type is outside.
fn breach(value: &Value, shape: &Shape) -> Option<String> {
    let outside =
        |size: usize, least: Option<usize>, most: Option<usize>, unit: &str| match (least, most) {
            (Some(least), _) if size < least => {
                Some(format!("has {size} {unit}, and needs at least {least}"))
            }
            (_, Some(most)) if size > most => {
                Some(format!("has {size} {unit}, and may have at most {most}"))
            }
            _ => None,
        };
    match value {
        Value::Number(number) => {
            let (least, most) = match shape.format.as_str() {
                "int32" => (i32::MIN.into(), i32::MAX.into()),
                _ => (i64::MIN, i64::MAX),
            };
            let (number, least, most) = (
                number.as_i64()?,
                shape.minimum.unwrap_or(least),
                shape.maximum.unwrap_or(most),
            );
            (number < least)
                .then(|| format!("must be at least {least}, but is {number}"))
                .or((number > most).then(|| format!("must be at most {most}, but is {number}")))
        }
        Value::String(text) if !shape.choices.is_empty() && !shape.choices.contains(text) => {
            Some(format!(
                "must be one of {}, but is {}",
                shape.choices.join(", "),
                describe(value)
            ))
        }
        Value::String(text) => match &shape.pattern {
            Some(pattern) if !pattern.0.is_match(text) => Some(format!(
                "must match {}, but is {}",
                pattern.0,
                describe(value)
            )),
            _ => outside(
                text.chars().count(),
                shape.min_length,
                shape.max_length,
                "characters",
            ),
        },
        Value::Array(items) => outside(items.len(), shape.min_items, shape.max_items, "items")
            .or_else(|| repeated(items, &shape.unique_by)),
        _ => None,
    }
}

fn repeated(items: &[Value], keys: &[String]) -> Option<String> {
    let mut seen = BTreeSet::new();
    let identity = |item: &Value| {
        keys.iter()
            .map(|key| Some(format!("{key} {}", item.get(key)?)))
            .collect()
    };
    let mut identities = items
        .iter()
        .filter_map(identity)
        .filter(|identity: &String| !identity.is_empty());
    identities
        .find(|identity| !seen.insert(identity.clone()))
        .map(|identity| format!("has two items with the {identity}"))
}
