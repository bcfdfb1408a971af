//! The CRDs that `rolloutd manifests` prints: their names, versions, columns and fields.

use std::path::Path;
use std::process::Command;

use super::Lines;
use crate::kit::*;

pub fn observe(program: &Path) -> Lines {
    let yaml = Command::new(program)
        .args(["manifests", "--image", "localhost/rolloutd:dev"])
        .succeeds();
    let objects: Vec<Value> = serde_saphyr::from_multiple(&yaml).unwrap();
    let mut lines = Lines::new();
    for crd in &objects {
        if crd["kind"] == "CustomResourceDefinition" {
            add_crd(&mut lines, crd);
        }
    }
    lines
}

fn add_crd(lines: &mut Lines, crd: &Value) {
    let kind = crd.text("/spec/names/kind");
    lines.insert(format!("{kind} name: {}", crd.name()));
    lines.insert(format!("{kind} scope: {}", crd.text("/spec/scope")));
    for list in ["shortNames", "categories"] {
        for name in crd.list(&format!("/spec/names/{list}")) {
            lines.insert(format!("{kind} {list}: {}", name.text("")));
        }
    }
    for version in crd.list("/spec/versions") {
        if version["served"] != true {
            continue;
        }
        let subject = format!("{kind} {}", version.text("/name"));
        for column in version.list("/additionalPrinterColumns") {
            let [name, path] = ["/name", "/jsonPath"].map(|field| column.text(field));
            lines.insert(format!("{subject} column: {name} {path}"));
        }
        for (name, _) in version["subresources"].as_object().into_iter().flatten() {
            lines.insert(format!("{subject} subresource: {name}"));
        }
        let schema = &version["schema"]["openAPIV3Schema"];
        add_children(lines, &format!("{subject} "), schema);
    }
}

fn add_children(lines: &mut Lines, path: &str, schema: &Value) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        add_field(lines, &format!("{path}.{name}"), property);
    }
    if schema["items"].is_object() {
        add_field(lines, &format!("{path}[]"), &schema["items"]);
    }
    if schema["additionalProperties"].is_object() {
        add_field(lines, &format!("{path}.*"), &schema["additionalProperties"]);
    }
}

fn add_field(lines: &mut Lines, path: &str, schema: &Value) {
    if schema["x-kubernetes-int-or-string"] == true {
        lines.insert(format!("{path} integer"));
        lines.insert(format!("{path} string"));
    } else {
        let kind = schema["type"].as_str().unwrap_or("any");
        lines.insert(format!("{path} {kind}"));
    }
    if schema["x-kubernetes-preserve-unknown-fields"] == true {
        lines.insert(format!("{path} keeps any field"));
    }
    for value in schema.list("/enum") {
        lines.insert(format!("{path} value: {value}"));
    }
    // The default of an object gains a key whenever the object gains a field with a default.
    if !schema["default"].is_null() && !schema["default"].is_object() {
        lines.insert(format!("{path} default: {}", schema["default"]));
    }
    add_children(lines, path, schema);
}
