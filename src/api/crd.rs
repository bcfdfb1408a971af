//! Generates `deploy/crd.yaml` from the Rust types, and fails when the file has drifted from them.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::*;

/// Leaves room in a 63-character label value for `-9999`.
const MAX_NAME: usize = 58;

fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let generator = settings
        .with_transform(RecursiveTransform(make_structural))
        .into_generator();
    generator.into_root_schema_for::<T>().to_value()
}

/// No field is nullable, so the API server drops a `null` and applies the default.
fn make_structural(schema: &mut Schema) {
    schema.remove("title");
    if let Some(Value::Array(types)) = schema.get("type") {
        schema.insert("type".into(), types[0].clone());
    }
    if let Some(Value::Array(variants)) = schema.get_mut("enum") {
        variants.retain(|variant| !variant.is_null());
    }
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
    match schema.get("format").and_then(Value::as_str) {
        Some("uint32") => {
            schema.insert("format".into(), json!("int32"));
            schema
                .ensure_object()
                .entry("maximum")
                .or_insert(json!(i32::MAX));
        }
        Some("uint64") => drop(schema.insert("format".into(), json!("int64"))),
        _ => {}
    }
}

fn add_rule(schema: &mut Value, path: &str, field: Option<&str>, rule: &str, message: &str) {
    let step = |name| {
        if name == "[]" {
            "/items".to_owned()
        } else {
            format!("/properties/{name}")
        }
    };
    let pointer: String = path
        .split('.')
        .filter(|name| !name.is_empty())
        .map(step)
        .collect();
    let mut entry = json!({"rule": rule, "message": message});
    if let Some(field) = field {
        entry["fieldPath"] = json!(format!(".{field}"));
    }
    let target = schema
        .pointer_mut(&pointer)
        .unwrap()
        .as_object_mut()
        .unwrap();
    target
        .entry("x-kubernetes-validations")
        .or_insert(json!([]))
        .as_array_mut()
        .unwrap()
        .push(entry);
}

fn add_rules(schema: &mut Value) {
    let mut rule =
        |path: &str, field, rule: &str, message: &str| add_rule(schema, path, field, rule, message);
    rule(
        "",
        None,
        &format!("self.metadata.name.size() <= {MAX_NAME}"),
        &format!(
            "metadata.name may have at most {MAX_NAME} characters, because NAME-REVISION is used as a label value"
        ),
    );
    let below_timeout = |kind: &str, params: &str| {
        let timeout =
            format!("self.strategy.?{params}.?timeoutSeconds.orValue({DEFAULT_TIMEOUT_SECONDS})");
        format!(
            "self.strategy.type != '{kind}' || {timeout} == 0 || self.minReadySeconds < {timeout}"
        )
    };
    for (kind, params) in [("Rolling", "rollingParams"), ("Recreate", "recreateParams")] {
        let message = format!(
            "must be less than strategy.{params}.timeoutSeconds, or no pod could become available in time"
        );
        rule(
            "spec",
            Some("minReadySeconds"),
            &below_timeout(kind, params),
            &message,
        );
    }
    rule(
        "spec.strategy",
        Some("customParams"),
        "self.type != 'Custom' || has(self.customParams)",
        "is required by the Custom strategy",
    );
    let is_zero = |field| {
        format!(
            "has(self.rollingParams.{field}) && string(self.rollingParams.{field}).matches('^0+%?$')"
        )
    };
    rule(
        "spec.strategy",
        Some("rollingParams.maxUnavailable"),
        &format!(
            "!(self.type == 'Rolling' && has(self.rollingParams) && {} && {})",
            is_zero("maxSurge"),
            is_zero("maxUnavailable")
        ),
        "may not be 0 when maxSurge is 0",
    );
    rule(
        "spec.strategy.rollingParams.maxUnavailable",
        None,
        "type(self) == int || self.matches('^0*([0-9]{1,2}|100)%$')",
        "must be a number of pods, or a percentage up to 100%",
    );
    rule(
        "spec.triggers.[]",
        Some("imageChangeParams"),
        "self.type != 'ImageChange' || has(self.imageChangeParams)",
        "is required by an ImageChange trigger",
    );
    for hook in [
        "rollingParams.pre",
        "rollingParams.post",
        "recreateParams.pre",
        "recreateParams.mid",
        "recreateParams.post",
    ] {
        rule(
            &format!("spec.strategy.{hook}"),
            None,
            "has(self.execNewPod) != (has(self.tagImages) && self.tagImages.size() > 0)",
            "needs exactly one of execNewPod and tagImages",
        );
        rule(
            &format!("spec.strategy.{hook}.execNewPod"),
            None,
            &format!(
                "has(self.steps) == (self.command.size() == 1 && self.command[0] == '{STEPS_PLACEHOLDER}')"
            ),
            "needs exactly one of command and steps",
        );
    }
}

fn column(name: &str, kind: &str, path: &str) -> Value {
    json!({"name": name, "type": kind, "jsonPath": path})
}

/// Stores `v1`, and serves the same under a second name.
fn definition(group: &str, kind: &str, short_name: &str, version: &Value) -> Value {
    let named = |name: &str| {
        let mut version = version.clone();
        (version["name"], version["served"], version["storage"]) =
            (json!(name), json!(true), json!(name == "v1"));
        version
    };
    let singular = kind.to_lowercase();
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{singular}s.{group}")},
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

fn configs() -> Value {
    let mut schema = json!({
        "description": "Runs a set of pods, and rolls out a new revision of them when the template changes.",
        "type": "object",
        "required": ["spec"],
        "properties": {"spec": schema_of::<Spec>(), "status": schema_of::<Status>()},
    });
    add_rules(&mut schema);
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
        ],
    });
    definition(GROUP, KIND, "dc", &version)
}

fn streams() -> Value {
    let mut schema = json!({
        "description": "A set of tags, each of which points to an image. Moving a tag can start a rollout.",
        "type": "object",
        "properties": {"spec": schema_of::<StreamSpec>(), "status": schema_of::<StreamStatus>()},
    });
    let kinds =
        "self.?kind.orValue('') in ['', 'DockerImage', 'ImageStreamTag', 'ImageStreamImage']";
    add_rule(
        &mut schema,
        "spec.tags.[].from",
        Some("kind"),
        kinds,
        "must be DockerImage, ImageStreamTag or ImageStreamImage",
    );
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

#[test]
fn the_crd_files_match_the_types() {
    for (file, definition) in [
        ("deploy/crd.yaml", configs()),
        ("deploy/stream-crd.yaml", streams()),
    ] {
        let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
        if std::env::var_os("WRITE_CRD").is_some() {
            let yaml = serde_saphyr::to_string(&definition).unwrap();
            std::fs::write(
                &path,
                format!("# Generated from src/api by `make crd`.\n{yaml}"),
            )
            .unwrap();
        }
        let on_disk: Value =
            serde_saphyr::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
        assert!(
            on_disk == definition,
            "{file} is out of date: run `make crd`"
        );
    }
}
