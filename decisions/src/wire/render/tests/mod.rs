//! What is sent to the API server.

mod deployer;
mod hook;
mod patch;
mod revision;

use serde_json::{Value, json};

use crate::api::keys;
use crate::testing::fixtures::{World, assert_says, merged, recreate, rolling};
use crate::wire::render;

/// A config whose template sets much, so that tests can tell what is inherited from what is not.
fn elaborate(spec: Value) -> World {
    let main = json!({
        "name": "main", "image": "shop:1", "imagePullPolicy": "Always", "workingDir": "/srv",
        "command": ["serve"], "args": ["--all"], "ports": [{"containerPort": 80}],
        "readinessProbe": {"httpGet": {"port": 80}},
        "env": [{"name": "HOST", "value": "db"}, {"name": "URL", "value": "pg://$(HOST)"}],
        "envFrom": [{"secretRef": {"name": "settings"}}],
        "resources": {"limits": {"memory": "1Gi"}},
        "securityContext": {"runAsUser": 1000},
        "volumeMounts": [
            {"name": "data", "mountPath": "/data"}, {"name": "cache", "mountPath": "/cache"},
        ],
    });
    let pod = json!({
        "containers": [main],
        "initContainers": [{"name": "prepare", "image": "tools:1"}],
        "volumes": [{"name": "data", "emptyDir": {}}, {"name": "cache", "emptyDir": {}}],
        "nodeSelector": {"zone": "a"},
        "tolerations": [{"operator": "Exists"}],
        "affinity": {"nodeAffinity": {"some": "rule"}, "podAntiAffinity": {"some": "rule"}},
        "dnsPolicy": "None",
        "dnsConfig": {"searches": ["shop.example"]},
        "imagePullSecrets": [{"name": "pull"}],
        "serviceAccountName": "shop",
        "securityContext": {"fsGroup": 2000},
        "fieldFromTheFuture": true,
    });
    let strategy = json!({
        "labels": {"net": "db"}, "annotations": {"team": "a"}, "activeDeadlineSeconds": 900,
    });
    World::first_rollout(merged(
        json!({"template": {"spec": pod}, "strategy": strategy}),
        spec,
    ))
}

fn template(world: &World) -> &Value {
    &world.json("web")["spec"]["template"]["spec"]
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item["name"].as_str().unwrap())
        .collect()
}

#[track_caller]
fn assert_inherits(object: &Value, from: &Value, fields: &[&str]) {
    for field in fields {
        assert!(!from[field].is_null(), "there is no {field} to inherit");
        assert_eq!(object[field], from[field], "{field}");
    }
}

#[track_caller]
fn assert_lacks(object: &Value, fields: &[&str]) {
    assert!(object.is_object(), "{object} is not an object");
    for field in fields {
        assert_eq!(object[field], Value::Null, "{field}");
    }
}
