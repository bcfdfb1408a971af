//! A part of a pod or a route that the CRD stores without a schema.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

/// A piece of a pod or a route that is passed on as it is, so that fields newer than this program survive.
///
/// It is kept as text, which takes far less memory than a tree. An empty map has no text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Object(Box<str>);

impl Object {
    /// `fields` has to be a JSON object.
    pub fn of(fields: Value) -> Object {
        Object::deserialize(fields).unwrap_or_default()
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields: Map<String, Value> = serde_json::from_str(&self.0).unwrap_or_default();
        fields.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fields = Map::deserialize(deserializer)?;
        if fields.is_empty() {
            return Ok(Object::default());
        }
        Ok(Object(Value::Object(fields).to_string().into()))
    }
}

impl JsonSchema for Object {
    fn schema_name() -> Cow<'static, str> {
        "Object".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
    }
}
