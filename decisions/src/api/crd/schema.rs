//! Turns a Rust type into the schema of a CRD, and that into its definition.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::api::*;

pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let generator = settings
        .with_transform(RecursiveTransform(make_structural))
        .into_generator();
    generator.into_root_schema_for::<T>().to_value()
}

/// Rewrites one schema in the form that a CRD requires. No field is nullable, so the API server
/// drops a `null` and applies the default.
fn make_structural(schema: &mut Schema) {
    schema.remove("title");
    // A doc comment is wrapped for the source file, and `kubectl explain` does its own wrapping.
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    if let Some(Value::Array(types)) = schema.get("type") {
        schema.insert("type".into(), types[0].clone());
    }
    if let Some(Value::Array(variants)) = schema.get_mut("enum") {
        variants.retain(|variant| !variant.is_null());
    }
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
    // The API server stores 1.0 as 1, and a tool that compares the two would see a difference.
    for key in ["default", "minimum", "maximum"] {
        if let Some(number) = schema.get(key).and_then(Value::as_f64)
            && number.fract() == 0.
        {
            schema.insert(key.into(), json!(number as i64));
        }
    }
    match schema.get("format").and_then(Value::as_str) {
        Some("uint32") => {
            schema.insert("format".into(), json!("int32"));
            schema
                .ensure_object()
                .entry("maximum")
                .or_insert(json!(i32::MAX));
        }
        Some("uint64") => {
            schema.insert("format".into(), json!("int64"));
        }
        _ => {}
    }
}

pub fn add_entry(schema: &mut Value, path: &str, entry: Value) {
    let target = schema_at(schema, path).as_object_mut().unwrap();
    let rules = target
        .entry("x-kubernetes-validations")
        .or_insert(json!([]));
    rules.as_array_mut().unwrap().push(entry);
}

pub fn schema_at<'a>(mut schema: &'a mut Value, path: &str) -> &'a mut Value {
    for name in path.split_terminator('.') {
        schema = match name {
            "[]" => &mut schema["items"],
            _ => &mut schema["properties"][name],
        };
    }
    schema
}

pub fn column(name: &str, kind: &str, path: &str) -> Value {
    json!({"name": name, "type": kind, "jsonPath": path})
}

/// Deleting a CRD deletes every object of its kind, so Helm, Argo CD and Flux are told to keep it.
pub fn metadata(name: &str) -> Value {
    json!({
        "name": name,
        "annotations": {
            "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
            "helm.sh/resource-policy": "keep",
            "kustomize.toolkit.fluxcd.io/prune": "disabled",
        },
    })
}

/// Stores `v1`, and serves the same under a second name.
pub fn definition(group: &str, kind: &str, short_name: &str, version: &Value) -> Value {
    let named = |name: &str| {
        let mut version = version.clone();
        version["name"] = json!(name);
        version["served"] = json!(true);
        version["storage"] = json!(name == "v1");
        version
    };
    let singular = kind.to_lowercase();
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": metadata(&format!("{singular}s.{group}")),
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {
                "kind": kind, "plural": format!("{singular}s"), "singular": singular,
                "shortNames": [short_name], "categories": ["all"],
            },
            "versions": [named("v1"), named(DIRECT_VERSION)],
        },
    })
}
