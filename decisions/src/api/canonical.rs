//! Reduces a pod template to a canonical form, so that two templates compare equal if they make the
//! same pods.
//!
//! `oc`, exports and editors add defaults, drop empty fields and rewrite quantities. None of that
//! may start a rollout.

use serde_json::{Map, Value, json};

use super::{keys, quantity};

/// Maps whose keys are the user's, and in which an empty value is still an entry.
const STRING_MAPS: [&str; 6] = [
    "labels",
    "annotations",
    "nodeSelector",
    "matchLabels",
    "volumeAttributes",
    "options",
];
/// Fields for which an empty value means something other than an absent one.
const MEANINGFUL_WHEN_EMPTY: [&str; 5] = [
    "labelSelector",
    "namespaceSelector",
    "selector",
    "downwardAPI",
    "storageClassName",
];

pub fn canonical(mut template: Value) -> Value {
    // Each revision overwrites these, so their values in the template do not affect the pods.
    for (map, key) in [
        ("/metadata/labels", keys::CONFIG_LABEL),
        ("/metadata/labels", keys::REVISION_LABEL),
        ("/metadata/annotations", keys::CONFIG_NAME),
        ("/metadata/annotations", keys::LATEST_VERSION),
        ("/metadata/annotations", keys::REVISION_NAME),
    ] {
        if let Some(Value::Object(map)) = template.pointer_mut(map) {
            map.remove(key);
        }
    }
    normalize("", &mut template);
    template
}

/// The form in which two templates are equal just if Kubernetes' Deployment controller finds them
/// so. The API server has filled in the defaults of both, and an empty field is not an absent one.
pub fn as_kubernetes_compares(name: &str, value: &mut Value) {
    match value {
        Value::Array(items) => {
            for item in items {
                as_kubernetes_compares(name, item);
            }
        }
        Value::Object(_) if STRING_MAPS.contains(&name) => {}
        Value::Object(fields) if matches!(name, "limits" | "requests" | "overhead") => {
            fields.values_mut().for_each(normalize_quantity);
        }
        Value::Object(fields) => fields.retain(|key, field| {
            as_kubernetes_compares(key, field);
            // Some versions of the API server print `creationTimestamp: null`, and others do not.
            let is_empty_map = STRING_MAPS.contains(&key.as_str()) && *field == json!({});
            !field.is_null() && !is_empty_map
        }),
        _ if matches!(name, "sizeLimit" | "divisor") => normalize_quantity(value),
        _ => {}
    }
}

/// Removes defaults and empty fields. `value` is the field `name`, or an item of the list `name`.
fn normalize(name: &str, value: &mut Value) {
    match value {
        Value::Array(items) => {
            for item in items {
                normalize(name, item);
            }
        }
        Value::Object(_) if STRING_MAPS.contains(&name) => {}
        Value::Object(fields) if matches!(name, "limits" | "requests" | "overhead") => {
            fields.retain(|_, amount| !amount.is_null());
            for amount in fields.values_mut() {
                normalize_quantity(amount);
            }
        }
        Value::Object(fields) => {
            merge_account_fields(name, fields);
            let pull_policy = default_pull_policy(fields);
            fields.retain(|key, field| {
                normalize(key, field);
                let default = if key == "imagePullPolicy" {
                    Some(json!(pull_policy))
                } else {
                    default(name, key)
                };
                !equals_absent(key, field) && default.as_ref() != Some(field)
            });
        }
        _ if matches!(name, "sizeLimit" | "divisor") => normalize_quantity(value),
        _ => {}
    }
}

/// Whether the field could be left out. That includes an empty `emptyDir`, because a volume with no
/// source defaults to one.
fn equals_absent(key: &str, value: &Value) -> bool {
    let empty = match value {
        Value::Null => return true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    };
    empty && !MEANINGFUL_WHEN_EMPTY.contains(&key)
}

/// The value that the API server gives `key` when `parent` leaves it out.
fn default(parent: &str, key: &str) -> Option<Value> {
    let probe = parent.ends_with("Probe");
    Some(match (parent, key) {
        ("spec", "restartPolicy") => json!("Always"),
        ("spec", "dnsPolicy") => json!("ClusterFirst"),
        ("spec", "schedulerName") => json!("default-scheduler"),
        ("spec", "terminationGracePeriodSeconds") => json!(30),
        ("spec", "enableServiceLinks") => json!(true),
        ("spec", "hostNetwork" | "hostPID" | "hostIPC") => json!(false),
        (_, "terminationMessagePath") => json!("/dev/termination-log"),
        (_, "terminationMessagePolicy") => json!("File"),
        (_, "stdin" | "stdinOnce" | "tty") => json!(false),
        ("volumeMounts" | "persistentVolumeClaim" | "nfs", "readOnly") => json!(false),
        ("ports", "protocol") => json!("TCP"),
        ("ports", "hostPort") => json!(0),
        (_, "initialDelaySeconds") if probe => json!(0),
        (_, "timeoutSeconds" | "successThreshold") if probe => json!(1),
        (_, "periodSeconds") if probe => json!(10),
        (_, "failureThreshold") if probe => json!(3),
        ("httpGet", "scheme") => json!("HTTP"),
        ("httpGet", "path") => json!("/"),
        (_, "defaultMode") => json!(0o644),
        ("fieldRef", "apiVersion") => json!("v1"),
        ("resourceFieldRef", "divisor") => json!("0n"),
        ("serviceAccountToken", "expirationSeconds") => json!(3600),
        _ => return None,
    })
}

fn default_pull_policy(container: &Map<String, Value>) -> &'static str {
    let image = container
        .get("image")
        .and_then(Value::as_str)
        .unwrap_or_default();
    let (name, has_digest) = match image.split_once('@') {
        Some((name, _)) => (name, true),
        None => (image, false),
    };
    // A colon before the last slash belongs to the registry's port.
    let last_segment = name.rsplit('/').next().unwrap_or(name);
    match last_segment.split_once(':') {
        Some((_, "latest")) => "Always",
        None if !has_digest => "Always",
        _ => "IfNotPresent",
    }
}

/// `serviceAccount` is the old name of `serviceAccountName`, and an export gives both.
fn merge_account_fields(name: &str, fields: &mut Map<String, Value>) {
    if name == "spec"
        && let Some(account) = fields.remove("serviceAccount")
        && fields
            .get("serviceAccountName")
            .is_none_or(|given| equals_absent("", given))
    {
        fields.insert("serviceAccountName".to_owned(), account);
    }
}

fn normalize_quantity(value: &mut Value) {
    let text = value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned);
    if let Some(nanos) = quantity::nanos(&text) {
        *value = json!(format!("{nanos}n"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(spec: Value) -> Value {
        canonical(json!({ "spec": spec }))
    }

    fn container(container: Value) -> Value {
        pod(json!({ "containers": [container] }))
    }

    #[test]
    fn an_export_is_the_same_template_as_what_was_written() {
        let written = json!({
            "metadata": {"labels": {"app": "web"}},
            "spec": {
                "serviceAccountName": "web",
                "containers": [{
                    "name": "main", "image": "registry:5000/web:1",
                    "ports": [{"containerPort": 80}],
                    "env": [
                        {"name": "EMPTY", "value": ""},
                        {"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
                    ],
                    "resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}},
                    "readinessProbe": {"httpGet": {"port": 80}},
                }],
                "volumes": [
                    {"name": "a", "secret": {"secretName": "s"}},
                    {"name": "b", "emptyDir": {"medium": ""}},
                ],
            },
        });
        let exported = json!({
            "metadata": {
                "creationTimestamp": null,
                "annotations": {},
                "labels": {"app": "web", "deploymentconfig": "web"},
            },
            "spec": {
                "serviceAccount": "web",
                "serviceAccountName": "web",
                "restartPolicy": "Always",
                "dnsPolicy": "ClusterFirst",
                "schedulerName": "default-scheduler",
                "terminationGracePeriodSeconds": 30,
                "securityContext": {},
                "containers": [{
                    "name": "main",
                    "image": "registry:5000/web:1",
                    "imagePullPolicy": "IfNotPresent",
                    "args": [],
                    "terminationMessagePath": "/dev/termination-log",
                    "terminationMessagePolicy": "File",
                    "ports": [{"containerPort": 80, "protocol": "TCP"}],
                    "env": [
                        {"name": "EMPTY"},
                        {
                            "name": "IP",
                            "valueFrom": {
                                "fieldRef": {"apiVersion": "v1", "fieldPath": "status.podIP"},
                            },
                        },
                    ],
                    "resources": {"limits": {"cpu": "500m", "memory": "1Gi"}},
                    "readinessProbe": {
                        "httpGet": {"port": 80, "path": "/", "scheme": "HTTP"},
                        "timeoutSeconds": 1,
                        "periodSeconds": 10,
                        "successThreshold": 1,
                        "failureThreshold": 3,
                    },
                }],
                "volumes": [
                    {"name": "a", "secret": {"secretName": "s", "defaultMode": 420}},
                    {"name": "b", "emptyDir": {}},
                ],
            },
        });
        assert_eq!(canonical(written), canonical(exported));
    }

    #[test]
    fn the_default_pull_policy_follows_the_tag() {
        for (image, default, other) in [
            ("web", "Always", "IfNotPresent"),
            ("registry:5000/web", "Always", "IfNotPresent"),
            ("web:latest", "Always", "IfNotPresent"),
            ("web:1", "IfNotPresent", "Always"),
            ("web@sha256:abc", "IfNotPresent", "Always"),
        ] {
            let with = |policy| container(json!({"image": image, "imagePullPolicy": policy}));
            assert_eq!(
                container(json!({ "image": image })),
                with(default),
                "{image}"
            );
            assert_ne!(container(json!({ "image": image })), with(other), "{image}");
        }
    }

    #[test]
    fn what_changes_the_pod_is_a_difference() {
        assert_ne!(
            container(json!({"args": ["a", "b"]})),
            container(json!({"args": ["b", "a"]}))
        );
        assert_ne!(
            container(json!({"args": ["a", ""]})),
            container(json!({"args": ["a"]}))
        );
        assert_ne!(
            container(json!({"securityContext": {"runAsUser": 0}})),
            container(json!({}))
        );
        assert_ne!(
            pod(json!({"automountServiceAccountToken": false})),
            pod(json!({}))
        );
        assert_ne!(pod(json!({"nodeSelector": {"edge": ""}})), pod(json!({})));
        assert_ne!(
            pod(json!({"initContainers": [{"restartPolicy": "Always"}]})),
            pod(json!({"initContainers": [{}]}))
        );
        let spread = |constraint| pod(json!({ "topologySpreadConstraints": [constraint] }));
        assert_ne!(spread(json!({"labelSelector": {}})), spread(json!({})));
        let volume = |source: &str| pod(json!({"volumes": [{"name": "v", source: {}}]}));
        assert_ne!(volume("emptyDir"), volume("downwardAPI"));
    }
}
