//! The contents of an object on the model's API server: its JSON, and the view that is read from
//! it.
//!
//! A search applies the same patch to the same contents many thousands of times. Each result is
//! therefore computed once and remembered, which is what makes storing real JSON affordable.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde_json::Value;

use super::digest;
use crate::observed::{Kind, Object};
use crate::testing::api_server::{entry, key, patched};

pub struct Stored {
    /// Without a resourceVersion, which differs from one history to another.
    json: String,
    /// Equal only for equal JSON.
    id: u64,
    pub view: Object,
    /// See [`key`].
    pub key: String,
    pub generation: i64,
    /// Equal for contents that no decision can tell apart.
    pub digest: u64,
}

thread_local! {
    /// By the hash of an object's JSON.
    static KNOWN: RefCell<HashMap<u64, Arc<Stored>>> = RefCell::default();
    /// By the hash of a patch and of the contents that it was applied to.
    static PATCHED: RefCell<HashMap<u64, Arc<Stored>>> = RefCell::default();
}

impl Stored {
    pub fn new(kind: Kind, object: &Value) -> Arc<Stored> {
        let id = hash_of(0, object);
        let parse = || {
            let view = entry(kind, object)
                .expect("the model stores only objects with a view")
                .object;
            Arc::new(Stored {
                json: object.to_string(),
                id,
                generation: object["metadata"]["generation"].as_i64().unwrap(),
                digest: digest::of_object(&view),
                key: key(kind, &view.id().name),
                view,
            })
        };
        KNOWN.with_borrow_mut(|known| known.entry(id).or_insert_with(parse).clone())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.json).unwrap()
    }

    pub fn patched(&self, patch: &Value) -> Arc<Stored> {
        let apply = || {
            let mut object = patched(&self.json(), patch);
            object["metadata"]
                .as_object_mut()
                .unwrap()
                .remove("resourceVersion");
            Stored::new(self.view.id().kind, &object)
        };
        let key = hash_of(self.id, patch);
        PATCHED.with_borrow_mut(|results| results.entry(key).or_insert_with(apply).clone())
    }

    pub fn is_same(&self, other: &Stored) -> bool {
        self.id == other.id
    }
}

fn hash_of(seed: u64, json: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    digest::hash_json(json, &mut hasher);
    hasher.finish()
}
