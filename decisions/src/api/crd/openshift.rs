//! The CRDs of DeploymentConfigs and ImageStreams.

use serde_json::{Value, json};

use super::rules::add_rule;
use super::schema::*;
use crate::api::*;

pub fn configs() -> Value {
    let mut schema = json!({
        "description": "Runs a set of pods, and rolls out a new revision of them \
                        when the template changes.",
        "type": "object",
        "required": ["spec"],
        "properties": {"spec": schema_of::<Spec>(), "status": schema_of::<Status>()},
    });
    // Helm and Flux take an object with no status at all for one that is ready.
    schema["properties"]["status"]["default"] = json!({"observedGeneration": -1});
    for rule in Rule::all() {
        if rule != Rule::TagSourceKind {
            add_rule(&mut schema, rule);
        }
    }
    let version = json!({
        "schema": {"openAPIV3Schema": schema},
        "subresources": {
            "status": {},
            "scale": {
                "specReplicasPath": ".spec.replicas",
                "statusReplicasPath": ".status.replicas",
                "labelSelectorPath": ".status.selector",
            },
        },
        "additionalPrinterColumns": [
            column("Revision", "integer", ".status.latestVersion"),
            column("Desired", "integer", ".spec.replicas"),
            column("Current", "integer", ".status.replicas"),
            column("Ready", "integer", ".status.readyReplicas"),
            column("Phase", "string", ".status.phase"),
            column("State", "string", ".status.state"),
            // `kubectl get -o wide` shows a column with a priority above 0.
            {"name": "Message", "type": "string", "jsonPath": ".status.message", "priority": 1},
        ],
    });
    definition(GROUP, KIND, "dc", &version)
}

pub fn streams() -> Value {
    let mut schema = json!({
        "description": "A set of tags, each of which points to an image. \
                        Moving a tag can start a rollout.",
        "type": "object",
        "properties": {"spec": schema_of::<StreamSpec>(), "status": schema_of::<StreamStatus>()},
    });
    add_rule(&mut schema, Rule::TagSourceKind);
    let version = json!({
        "schema": {"openAPIV3Schema": schema},
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            column("First tag", "string", ".status.tags[0].tag"),
            column("Image", "string", ".status.tags[0].items[0].dockerImageReference"),
        ],
    });
    definition(STREAM_GROUP, STREAM_KIND, "is", &version)
}
