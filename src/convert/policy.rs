//! Gives a converted Deployment the policy that guards it, and that has its hooks.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::config::{note, refusal};
use crate::api::{POLICY_API_VERSION, POLICY_KIND, keys};
use crate::check::finding::Fault;
use crate::text;
use crate::yaml::Field;

/// The specs of the policies that are already there, by name and then by namespace.
#[derive(Default)]
pub struct Policies(HashMap<String, HashMap<String, Value>>);

fn text_at<'a>(object: &'a Value, key: &str) -> &'a str {
    object["metadata"][key].as_str().unwrap_or_default()
}

impl Policies {
    pub fn add(&mut self, policy: &Value) {
        let namesakes = self
            .0
            .entry(text_at(policy, "name").to_owned())
            .or_default();
        namesakes.insert(
            text_at(policy, "namespace").to_owned(),
            policy["spec"].clone(),
        );
    }

    /// An object with no namespace may be applied to any.
    fn find(&self, namespace: &str, name: &str) -> Option<&Value> {
        let namesakes = self.0.get(name)?;
        let sole = namesakes
            .values()
            .next()
            .filter(|_| namespace.is_empty() && namesakes.len() == 1);
        namesakes.get(namespace).or(namesakes.get("")).or(sole)
    }
}

/// Has the Deployment name a policy, and returns that if it is a new one.
pub fn for_deployment(
    deployment: &mut Value,
    hooks: Map<String, Value>,
    policies: &Policies,
    notes: &mut Vec<Fault>,
) -> Result<Option<Value>, Vec<Fault>> {
    let at = Field::of("metadata.annotations").key(keys::POLICY);
    let namespace = text_at(deployment, "namespace");
    let named = at
        .read(deployment)
        .as_str()
        .map(str::trim)
        .filter(|it| !it.is_empty());
    let mut spec = json!({});
    if let Some(named) = named {
        let found = policies.find(namespace, named);
        if found.is_some_and(|it| !it["track"]["configMaps"].is_null()) {
            let message = "names a policy that tracks ConfigMaps, and a Deployment's pods get no copies of those";
            notes.push(
                note(at.clone(), message).advise("A failed edit of one is no longer rolled back."),
            );
        }
        if hooks.is_empty() {
            return Ok(None);
        }
        let named = text::quote(named);
        let Some(found) =
            found.filter(|it| it["hooks"].is_null() && (it.is_object() || it.is_null()))
        else {
            let message = format!(
                "names the policy {named}, which has to be joined with the config's hooks, and is not in the input or has hooks of its own"
            );
            return Err(refusal(at, message));
        };
        spec = found.as_object().cloned().unwrap_or_default().into();
        let message =
            format!("now names a copy of the policy {named} that also has the config's hooks");
        notes.push(
            note(at, message).advise("Later edits of the original do not reach the Deployment."),
        );
    }
    if !hooks.is_empty() {
        spec["hooks"] = hooks.into();
    }
    // A policy of that name may guard something else. One that is equal is from an earlier run.
    let own = text_at(deployment, "name");
    let names = [own.to_owned(), format!("{own}-rollout")];
    let is_usable = |name: &&String| policies.find(namespace, name).is_none_or(|it| *it == spec);
    let Some(name) = names.iter().find(is_usable) else {
        let message = format!(
            "is taken by two other policies: {}",
            text::quote(&names.join(" and "))
        );
        return Err(refusal(Field::of("metadata.name"), message));
    };
    let is_new = policies.find(namespace, name).is_none();
    let mut metadata = json!({"name": name});
    for key in ["namespace", "labels"] {
        if let Some(value) = deployment["metadata"].get(key) {
            metadata[key] = value.clone();
        }
    }
    // Helm takes over an object that is already there only if that names its release.
    for key in [
        "meta.helm.sh/release-name",
        "meta.helm.sh/release-namespace",
    ] {
        if let Some(value) = deployment["metadata"]["annotations"].get(key) {
            metadata["annotations"][key] = value.clone();
        }
    }
    deployment["metadata"]["annotations"][keys::POLICY] = json!(name);
    Ok(is_new.then(|| json!({"apiVersion": POLICY_API_VERSION, "kind": POLICY_KIND, "metadata": metadata, "spec": spec})))
}
