//! What `rolloutd check` finds and repairs in manifests that are built here.

mod findings;
mod policies;
mod printing;
mod project;
mod properties;
mod reading;
mod routes;
mod slips;

use serde_json::{Value, json};

use super::finding::{Code, Finding, Severity};
use super::source::Origin;
use super::*;
use crate::testing::fixtures::{pointers, seeded};
use crate::yaml;

const SHOP: &str = include_str!("../../../tests/fixtures/check/shop.yaml");
const EXPORT: &str = include_str!("../../../tests/fixtures/migration/export.yaml");
const SAMPLES: [&str; 4] = [
    SHOP,
    include_str!("../../../tests/fixtures/check/export.json"),
    include_str!("../../../tests/fixtures/check/template.yml"),
    include_str!("../../../tests/fixtures/check/stuck.yaml"),
];

fn attempt(bytes: &[u8], mode: Mode) -> anyhow::Result<(Report, String)> {
    run(
        [Source {
            name: "in.yaml".into(),
            origin: Origin::Named,
            bytes: Ok(bytes.to_vec()),
        }],
        mode,
        None,
    )
}

fn findings(text: impl ToString) -> Vec<Finding> {
    attempt(text.to_string().as_bytes(), Mode::Check)
        .unwrap()
        .0
        .findings
}

fn found(text: impl ToString) -> Vec<(Code, String)> {
    findings(text)
        .into_iter()
        .map(|finding| (finding.code, finding.field.unwrap_or_default()))
        .collect()
}

#[track_caller]
fn only(text: impl ToString) -> Finding {
    let mut all = findings(text);
    assert_eq!(all.len(), 1, "{all:#?}");
    all.remove(0)
}

fn fixed(text: impl ToString) -> String {
    attempt(text.to_string().as_bytes(), Mode::Fix).unwrap().1
}

fn values(text: &str) -> Vec<Value> {
    yaml::parse(text.as_bytes())
        .unwrap()
        .into_iter()
        .map(|document| document.value)
        .collect()
}

fn config(spec: Value) -> Value {
    let pod = json!({"containers": [{"name": "main", "image": "app:1"}]});
    let mut config = json!({
        "apiVersion": "apps.openshift.io/v1",
        "kind": "DeploymentConfig",
        "metadata": {"name": "web"},
        "spec": {"template": {"metadata": {"labels": {"app": "web"}}, "spec": pod}},
    });
    json_patch::merge(&mut config["spec"], &spec);
    config
}

fn pod(fields: Value) -> Value {
    config(json!({"template": {"spec": fields}}))
}

fn container(fields: Value) -> Value {
    let mut config = config(json!({}));
    json_patch::merge(
        &mut config["spec"]["template"]["spec"]["containers"][0],
        &fields,
    );
    config
}

fn following(from: Value) -> Value {
    let mut config = container(json!({"image": " "}));
    config["spec"]["triggers"] = json!([
        {"type": "ImageChange", "imageChangeParams": {"containerNames": ["main"], "from": from}},
    ]);
    config
}

fn stream(metadata: Value, spec: Value) -> Value {
    json!({
        "apiVersion": "image.openshift.io/v1",
        "kind": "ImageStream",
        "metadata": metadata,
        "spec": spec,
    })
}

/// The findings on `object` inside a Template that has the parameter P.
fn in_template(object: Value) -> Vec<(Code, String)> {
    let template = json!({
        "apiVersion": "template.openshift.io/v1",
        "kind": "Template",
        "parameters": [{"name": "P"}],
        "objects": [object],
    });
    found(template)
        .into_iter()
        .filter(|(code, _)| *code != Code::Template)
        .collect()
}
