//! Reading objects.

use chrono::{DateTime, Utc};

use super::{PHASE, Value};

pub trait Object {
    /// The string at a JSON pointer, or an empty one.
    fn text(&self, pointer: &str) -> &str;
    fn list(&self, pointer: &str) -> &[Value];
    fn annotation(&self, key: &str) -> Option<&str>;

    fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    /// It panics if there is none, because two missing ones would compare as equal.
    #[track_caller]
    fn uid(&self) -> &str {
        let uid = self.text("/metadata/uid");
        assert!(!uid.is_empty(), "{:?} has no uid", self.name());
        uid
    }

    fn created(&self) -> DateTime<Utc> {
        self.text("/metadata/creationTimestamp").parse().unwrap()
    }

    /// The phase of a revision's rollout.
    fn phase(&self) -> &str {
        self.annotation(PHASE).unwrap_or_default()
    }

    /// The image of a config's or a revision's first container.
    fn image(&self) -> &str {
        self.text("/spec/template/spec/containers/0/image")
    }

    /// An annotation that holds JSON, or null.
    fn record(&self, key: &str) -> Value {
        self.annotation(key)
            .map_or(Value::Null, |json| serde_json::from_str(json).unwrap())
    }

    fn condition(&self, kind: &str) -> &Value {
        self.list("/status/conditions")
            .iter()
            .find(|it| it["type"] == kind)
            .unwrap_or(&Value::Null)
    }

    /// The names in the list at `pointer`.
    fn names(&self, pointer: &str) -> Vec<&str> {
        self.list(pointer)
            .iter()
            .map(|item| item.text("/name"))
            .collect()
    }
}

impl Object for Value {
    fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer)
            .and_then(Value::as_str)
            .unwrap_or_default()
    }

    fn list(&self, pointer: &str) -> &[Value] {
        self.pointer(pointer)
            .and_then(Value::as_array)
            .map_or(&[], Vec::as_slice)
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }
}
