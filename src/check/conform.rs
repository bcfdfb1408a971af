//! Validates an object against its schema, and applies defaults, as the API server does.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::finding::{Code, Fault, describe};
use super::limits;
use super::parameters::{Parameters, placeholders};
use super::schema::Schema;
use super::shape::{Shape, Type};
use crate::yaml::Field;

/// Repairs `object`, and returns it as the API server would store it: with defaults, and without
/// nulls or unknown fields. A null in the result marks a value that is unknown, because it is
/// invalid or depends on a Template's parameter.
pub fn conform(
    object: &mut Value,
    schema: &Schema,
    parameters: &Parameters,
    reader: Reader,
    faults: &mut Vec<Fault>,
) -> Value {
    Walk {
        schema,
        parameters,
        faults,
    }
    .value(object, &schema.shape, &Field::default(), reader)
}

/// The same for the pod `at` of a Deployment or its like. The result is the pod's spec alone.
pub fn conform_pod(
    object: &mut Value,
    at: &Field,
    schema: &Schema,
    parameters: &Parameters,
    faults: &mut Vec<Fault>,
) -> Value {
    let Some(pod) = at.find_in(object) else {
        return Value::Null;
    };
    Walk {
        schema,
        parameters,
        faults,
    }
    .value(pod, &schema.shape, at, Reader::Workload)
}

/// What first parses a part of the object. The CRD refuses an unknown field, whereas a pod silently
/// goes without it.
#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    /// The CRD of a kind that OpenShift has served.
    Crd,
    /// The CRD of policies. A fix removes nothing from one, as that could remove a step or a gate.
    Policy,
    /// The API server, as it reads one of its own kinds, apart from a pod's spec.
    BuiltIn,
    Pod,
    /// The API server, as it reads the pod of one of its own kinds.
    Workload,
}

impl Reader {
    fn is_crd(self) -> bool {
        matches!(self, Reader::Crd | Reader::Policy)
    }
}

/// What becomes of one field of an object.
enum Conformance {
    /// The API server would store this value.
    Store(Value),
    /// The field stays in the manifest, but would not be stored.
    Ignore,
    /// A fix removes the field from the manifest.
    Remove,
}

struct Walk<'a> {
    schema: &'a Schema,
    parameters: &'a Parameters,
    faults: &'a mut Vec<Fault>,
}

impl Walk<'_> {
    /// Checks one value, and returns it as it would be stored.
    fn value(&mut self, value: &mut Value, shape: &Shape, at: &Field, reader: Reader) -> Value {
        if shape.kind == Type::Any {
            return value.clone();
        }
        if let Value::String(text) = value
            && self.parameters.occur_in(text)
        {
            // Free text is valid whatever the parameter holds. Anything else is unknown until then.
            let is_free_text = shape.kind == Type::String
                && shape.choices.is_empty()
                && shape.pattern.is_none()
                && at.names().last() != Some("kind");
            return if is_free_text {
                value.clone()
            } else {
                Value::Null
            };
        }
        if !self.check_type(value, shape, at) {
            return Value::Null;
        }
        let violation = limits::violation(value, shape);
        let reader = if shape.passed_on { Reader::Pod } else { reader };
        let stored = match (&mut *value, shape.items.as_deref()) {
            (Value::Object(fields), _) => self.object(fields, shape, at, reader).into(),
            (Value::Array(items), Some(item_shape)) => self.list(items, item_shape, at, reader),
            (scalar, _) => scalar.clone(),
        };
        if let Some(why) = violation {
            let advice = undeclared_parameter(value).unwrap_or_default();
            self.faults
                .push(Fault::error(Code::Invalid, at.clone(), why).advise(advice));
            return Value::Null;
        }
        for validation in &shape.rules {
            if let Some(why) = validation.refusal(&stored) {
                let field = at.keys(&validation.field_path);
                self.faults.push(Fault::error(Code::Invalid, field, why));
            }
        }
        stored
    }

    fn list(&mut self, items: &mut [Value], shape: &Shape, at: &Field, reader: Reader) -> Value {
        let mut stored = Vec::new();
        for (index, item) in items.iter_mut().enumerate() {
            // Go reads a null item as an empty string, which is a valid argument.
            if item.is_null() && !reader.is_crd() && shape.kind == Type::String {
                stored.push("".into());
            } else {
                stored.push(self.value(item, shape, &at.index(index), reader));
            }
        }
        stored.into()
    }

    fn object(
        &mut self,
        fields: &mut Map<String, Value>,
        shape: &Shape,
        at: &Field,
        reader: Reader,
    ) -> Map<String, Value> {
        if shape.properties.is_empty() && shape.additional_properties.is_none() {
            return fields.clone();
        }
        let mut stored = Map::new();
        fields.retain(
            |key, field| match self.field(key, field, shape, at, reader) {
                Conformance::Store(value) => {
                    stored.insert(key.clone(), value);
                    true
                }
                Conformance::Ignore => true,
                Conformance::Remove => false,
            },
        );
        for (key, property) in &shape.properties {
            if let Some(default) = &property.default {
                stored.entry(key).or_insert_with(|| default.clone());
            }
        }
        for key in &shape.required {
            if !stored.contains_key(key) {
                let fault = Fault::error(Code::MissingField, at.key(key), "is required");
                self.faults.push(fault.advise("Add it."));
            }
        }
        stored
    }

    /// Checks the field `key` of the object `at`, whose shape is `parent`.
    fn field(
        &mut self,
        key: &str,
        value: &mut Value,
        parent: &Shape,
        at: &Field,
        reader: Reader,
    ) -> Conformance {
        let Some(shape) = parent
            .properties
            .get(key)
            .or(parent.additional_properties.as_deref())
        else {
            return self.unknown_field(key, parent, at, reader);
        };
        if value.is_null() {
            // A pod reads a label with no value as an empty label, whereas a CRD drops it.
            let is_string_map = parent.properties.is_empty() && shape.kind == Type::String;
            if !reader.is_crd() && is_string_map {
                return Conformance::Store("".into());
            }
            let is_required = parent.required.iter().any(|required| required == key);
            if reader == Reader::Policy && at.names().next() == Some("spec") && !is_required {
                let fault = Fault::warning(
                    Code::EmptyField,
                    at.key(key),
                    "has no value, and so no effect",
                );
                self.faults
                    .push(fault.advise("Give it one, such as {}, or remove it."));
            }
            if reader == Reader::Crd && at.names().next() == Some("spec") && !is_required {
                let message = "has no value, which server-side apply may refuse";
                return self.remove(Fault::warning(Code::EmptyField, at.key(key), message));
            }
            return Conformance::Ignore;
        }
        if reader == Reader::Crd
            && *value == ""
            && !shape.choices.is_empty()
            && shape.default.is_some()
        {
            let message = "is empty, which only OpenShift takes for unset";
            return self.remove(Fault::error(Code::Invalid, at.key(key), message));
        }
        Conformance::Store(self.value(value, shape, &at.key(key), reader))
    }

    fn remove(&mut self, fault: Fault) -> Conformance {
        self.faults.push(fault.advise("Remove it.").repaired());
        Conformance::Remove
    }

    fn unknown_field(
        &mut self,
        key: &str,
        parent: &Shape,
        at: &Field,
        reader: Reader,
    ) -> Conformance {
        if self.parameters.occur_in(key) {
            return Conformance::Ignore;
        }
        let hint = self.schema.fields.hint(key, at, parent);
        match reader {
            Reader::Policy => {
                let fault = Fault::error(
                    Code::UnknownField,
                    at.key(key),
                    "is an unknown field, which kubectl refuses",
                );
                self.faults
                    .push(fault.advise(hint.as_deref().unwrap_or("Remove it.")));
                Conformance::Ignore
            }
            // A field that is misspelt or misplaced is not one that Kubernetes has added since.
            Reader::Crd | Reader::BuiltIn if reader == Reader::Crd || hint.is_some() => {
                let message = "is an unknown field: OpenShift ignores it, kubectl refuses it";
                let advice = match hint {
                    Some(hint) => format!("{hint} Removing it keeps what OpenShift did."),
                    None => "Remove it.".to_owned(),
                };
                let fault = Fault::error(Code::UnknownField, at.key(key), message);
                self.faults.push(fault.advise(advice).repaired());
                Conformance::Remove
            }
            // The field may be newer than this program, so a fix leaves it in.
            _ => {
                let message = match reader {
                    Reader::Pod => "is an unknown field, which pods will not get",
                    _ => "is an unknown field, which kubectl refuses",
                };
                let advice = hint
                    .as_deref()
                    .unwrap_or("Remove it, unless your version of Kubernetes has added it.");
                let fault = Fault::warning(Code::UnknownField, at.key(key), message);
                self.faults.push(fault.advise(advice));
                Conformance::Ignore
            }
        }
    }

    /// Returns whether the value has the right type, once needless quotes have been removed.
    fn check_type(&mut self, value: &mut Value, shape: &Shape, at: &Field) -> bool {
        // Where a number or a string will do, a string is a name, a percentage or a time.
        let is_quoted_number =
            shape.kind == Type::IntOrString && unquoted(value).is_some_and(|it| it.is_i64());
        if fits(value, shape.kind) && !is_quoted_number {
            return true;
        }
        let kind = if is_quoted_number {
            Type::Integer
        } else {
            shape.kind
        };
        let fault = Fault::error(
            Code::WrongType,
            at.clone(),
            format!("must be {}, but is {}", type_name(kind), describe(value)),
        );
        if let Some(unquoted) = unquoted(value).filter(|unquoted| fits(unquoted, shape.kind)) {
            self.faults
                .push(fault.advise("Remove the quotes.").repaired());
            *value = unquoted;
            return true;
        }
        let advice = match (shape.kind, &*value) {
            // This is not repaired, because parsing has lost the text: 1.10 is now 1.1, and `on` is
            // true.
            (Type::String, Value::Bool(_) | Value::Number(_)) => "Put it in quotes.",
            (Type::String, _) if at.names().eq(["spec", "selector", "matchLabels"]) => {
                "A config's selector is a plain map: put the labels directly in it."
            }
            (Type::Array, Value::Object(_) | Value::String(_)) => "Start each item with \"- \".",
            (_, Value::Null) => "Remove it.",
            _ => "",
        };
        self.faults
            .push(fault.advise(undeclared_parameter(value).unwrap_or(advice.into())));
        false
    }
}

fn fits(value: &Value, kind: Type) -> bool {
    match kind {
        Type::Object => value.is_object(),
        Type::Array => value.is_array(),
        Type::String => value.is_string(),
        Type::Integer => value.is_i64(),
        Type::Number => value.is_number(),
        Type::Any => true,
        Type::Boolean => value.is_boolean(),
        Type::IntOrString => value.is_i64() || value.is_string(),
        Type::Quantity => value.is_number() || value.as_str().is_some_and(is_quantity),
    }
}

fn type_name(kind: Type) -> &'static str {
    match kind {
        Type::Object => "a map",
        Type::Array => "a list",
        Type::String => "a string",
        Type::Integer => "an integer",
        Type::Number => "a number",
        Type::Any => "anything",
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

/// The number or boolean in a string, such as `oc process` makes of `${REPLICAS}`. Only an
/// unambiguous spelling counts: "0644" could be octal or decimal.
pub fn unquoted(value: &Value) -> Option<Value> {
    let text = value.as_str()?;
    if let Ok(number) = text.parse::<serde_json::Number>()
        && number.to_string() == text
    {
        return Some(number.into());
    }
    text.parse::<bool>().ok().map(Value::from)
}

/// Advice for a value that looks like a parameter which no Template declares.
fn undeclared_parameter(value: &Value) -> Option<String> {
    let name = placeholders(value.as_str()?).next()?;
    Some(format!(
        "No Template here has the parameter {name}: declare it, or fill it in before the check."
    ))
}
