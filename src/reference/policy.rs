//! Every field of the policies, from their CRDs, which `make crd` generates from the types.

use std::fs;

use serde_json::Value;

use super::{cell, repository, table};

/// The fields within these are Kubernetes' or Gateway API's own, or are listed under `hooks.pre`.
const NOT_EXPANDED: [&str; 7] = ["env", "parentRefs", "ports", "to", "mid", "post", "hook"];

pub fn generate() -> String {
    let policy = fields_of_spec("deploy/policy-crd.yaml");
    let (groups, plain): (Vec<_>, Vec<_>) = policy
        .iter()
        .partition(|(_, schema)| !within(schema).is_empty());
    let mut page = format!("\n## Settings\n\n{}", table_of(&plain));
    for (name, schema) in groups {
        let fields = within(schema);
        let fields = table_of(&Vec::from_iter(&fields));
        page += &format!("\n## {name}\n\n{}\n\n{fields}", description(schema));
    }

    let of_cluster = fields_of_spec("deploy/cluster-policy-crd.yaml");
    let (shared, own): (Vec<_>, Vec<_>) = of_cluster
        .iter()
        .partition(|(name, _)| policy.iter().any(|(other, _)| other == name));
    let shared = Vec::from_iter(shared.iter().map(|(name, _)| format!("`{name}`"))).join(", ");
    let own = table_of(&own);
    page + &format!("\n## ClusterRolloutPolicy\n\nIt has {shared}, as above, and:\n\n{own}")
}

type Field = (String, Value);

fn fields_of_spec(file: &str) -> Vec<Field> {
    let crd: Value =
        serde_saphyr::from_str(&fs::read_to_string(repository(file)).unwrap()).unwrap();
    within(&crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"])
}

/// The fields of an object, or of a list's items.
fn within(schema: &Value) -> Vec<Field> {
    let object = schema.get("items").unwrap_or(schema);
    let fields = object["properties"].as_object().cloned();
    let mut fields = Vec::from_iter(fields.unwrap_or_default());
    for (name, field) in &mut fields {
        field["isRequired"] = object["required"]
            .as_array()
            .is_some_and(|it| it.contains(&name.as_str().into()))
            .into();
    }
    fields.sort_by(|(one, _), (other, _)| one.cmp(other));
    fields
}

fn table_of(fields: &[&Field]) -> String {
    let rows = fields.iter().flat_map(|field| rows("", field));
    table(["Field", "Type", "Meaning"], rows)
}

fn rows(prefix: &str, (name, schema): &Field) -> Vec<[String; 3]> {
    let path = format!("{prefix}{name}");
    let mut all = vec![[format!("`{path}`"), type_of(schema), description(schema)]];
    if !NOT_EXPANDED.contains(&name.as_str()) {
        let prefix = format!(
            "{path}{}.",
            if schema["type"] == "array" { "[]" } else { "" }
        );
        all.extend(within(schema).iter().flat_map(|field| rows(&prefix, field)));
    }
    all
}

fn type_of(schema: &Value) -> String {
    let name = match schema["type"].as_str() {
        Some("array") => "list",
        Some(other) => other,
        None => "integer or string",
    };
    let is_required = schema["isRequired"] == true;
    format!("{name}{}", if is_required { ", required" } else { "" })
}

fn description(schema: &Value) -> String {
    let words = cell(schema["description"].as_str().unwrap());
    match &schema["default"] {
        Value::Null | Value::Array(_) => words,
        default => format!("{words} Defaults to `{default}`."),
    }
}
