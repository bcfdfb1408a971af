//! Turns one config into a Deployment and its policy.

use serde_json::{Value, json};

use super::policy::{self, Policies};
use super::{strategy, triggers};
use crate::api::keys;
use crate::check::conform::{Reader, conform};
use crate::check::exported;
use crate::check::finding::{Code, Fault, Severity};
use crate::check::parameters::Parameters;
use crate::check::schema::Schemas;
use crate::observed::NO_DEPLOYER;
use crate::yaml::Field;

pub struct Converted {
    pub deployment: Value,
    /// Absent if the config names a policy that will do as it is.
    pub policy: Option<Value>,
    /// What has been dropped, and what will behave differently.
    pub notes: Vec<Fault>,
}

pub fn note(field: Field, message: impl Into<String>) -> Fault {
    Fault::warning(Code::Invalid, field, message)
}

pub fn refusal(field: Field, message: impl Into<String>) -> Vec<Fault> {
    vec![Fault::error(Code::Invalid, field, message)]
}

/// The config is changed field by field, so that its file can be edited in place.
pub fn convert(
    config: &Value,
    schemas: &Schemas,
    parameters: &Parameters,
    policies: &Policies,
) -> Result<Converted, Vec<Fault>> {
    let (mut object, mut notes) = (config.clone(), vec![]);
    read(&mut object, schemas, parameters, &mut notes)?;
    let name = config["metadata"]["name"].as_str().unwrap_or_default();
    if name.is_empty() {
        return Err(refusal(Field::of("metadata.name"), "is required"));
    }
    refuse_what_has_no_equal(&mut object)?;
    let hooks = strategy::convert(&mut object["spec"], &mut notes)?;
    triggers::convert(&mut object, parameters, &mut notes)?;
    convert_labels(&mut object["spec"], name, &mut notes);
    drop_records(&mut object, &mut notes);
    let policy = policy::for_deployment(&mut object, hooks, policies, &mut notes)?;
    (object["apiVersion"], object["kind"]) = (json!("apps/v1"), json!("Deployment"));
    Ok(Converted {
        deployment: object,
        policy,
        notes,
    })
}

/// Holds the config to its schema, so that each field is known to have its type from here on.
fn read(
    object: &mut Value,
    schemas: &Schemas,
    parameters: &Parameters,
    notes: &mut Vec<Fault>,
) -> Result<(), Vec<Fault>> {
    let mut faults = vec![];
    object["apiVersion"] = json!(crate::api::API_VERSION);
    exported::strip_metadata(object, &mut faults);
    faults.extend(exported::drop_status(object));
    Field::of("status").take_from(object);
    conform(
        object,
        &schemas.config,
        parameters,
        Reader::Crd,
        &mut faults,
    );
    let is_fatal = |it: &Fault| it.severity == Severity::Error && !it.repaired;
    let (fatal, others): (Vec<_>, _) = faults.into_iter().partition(is_fatal);
    if !fatal.is_empty() {
        return Err(fatal);
    }
    for fault in others {
        // The config's pods went without such a field, and a Deployment is refused for it.
        let is_dropped =
            fault.code == Code::UnknownField && fault.field.take_from(object).is_some();
        let advice = match (is_dropped, fault.repaired) {
            (true, _) => "It has been dropped.",
            _ if fault.code == Code::ExportedField => "It has been dropped.",
            (_, true) => "That has been mended.",
            _ => &fault.advice,
        };
        notes.push(Fault::warning(fault.code, fault.field.clone(), &fault.message).advise(advice));
    }
    // A parameter may stand for a whole map, and there is then no telling what it has.
    for path in MAPS {
        let at = Field::of(path);
        if !matches!(at.read(object), Value::Object(_) | Value::Null) {
            return Err(depends_on_parameter(at));
        }
    }
    Ok(())
}

/// The maps that a conversion looks into, each after the one around it.
const MAPS: [&str; 11] = [
    "metadata",
    "metadata.annotations",
    "spec",
    "spec.selector",
    "spec.strategy",
    "spec.strategy.rollingParams",
    "spec.strategy.recreateParams",
    "spec.template",
    "spec.template.metadata",
    "spec.template.metadata.labels",
    "spec.template.spec",
];

pub fn depends_on_parameter(field: Field) -> Vec<Fault> {
    refusal(
        field,
        "depends on a parameter, so process the Template first, or write its value there",
    )
}

fn refuse_what_has_no_equal(object: &mut Value) -> Result<(), Vec<Fault>> {
    let test = Field::of("spec.test");
    match test.take_from(object) {
        Some(Value::Bool(true)) => {
            return Err(refusal(
                test,
                "is true, and a Deployment cannot run its pods only during a rollout",
            ));
        }
        Some(Value::String(_)) => return Err(depends_on_parameter(test)),
        _ => {}
    }
    let no_deployer = Field::of("metadata.annotations").key(NO_DEPLOYER);
    if !no_deployer.read(object).is_null() {
        return Err(refusal(
            no_deployer,
            "leaves the rollout to another program, and a Deployment has no such mode",
        ));
    }
    Ok(())
}

/// Well-known labels that change from one release to the next.
const VERSION_LABELS: [&str; 5] = [
    "version",
    "app.kubernetes.io/version",
    "app.openshift.io/runtime-version",
    "chart",
    "helm.sh/chart",
];

/// Every pod of a config has the label `deploymentconfig`, whatever its template says. Services
/// select by it, and it tells the Deployment's pods from those of others with the same labels.
fn convert_labels(spec: &mut Value, name: &str, notes: &mut Vec<Fault>) {
    for map in ["selector", "template.metadata.labels"] {
        let of_revision = Field::of(map).key(keys::REVISION_LABEL);
        if of_revision.take_from(spec).is_some() {
            let message =
                "has been dropped, because each of the config's pods had its revision's name there";
            notes.push(note(
                Field::of("spec").keys(map).key(keys::REVISION_LABEL),
                message,
            ));
        }
    }
    let mut selector = spec["selector"].take();
    if selector.as_object().is_none_or(|it| it.is_empty()) {
        selector = spec["template"]["metadata"]["labels"].clone();
        let message =
            "was absent, and now has the template's labels, as OpenShift would have given it";
        let advice = "A Deployment's selector can never change, so take out any label that does.";
        notes.extend(
            (!selector.is_null()).then(|| note(Field::of("spec.selector"), message).advise(advice)),
        );
    }
    for label in VERSION_LABELS {
        if Field::default()
            .key(label)
            .take_from(&mut selector)
            .is_some()
        {
            let message = "has been left out, because a Deployment's selector can never change";
            notes.push(note(Field::of("spec.selector").key(label), message));
        }
    }
    selector[keys::CONFIG_LABEL] = json!(name);
    spec["selector"] = json!({"matchLabels": selector});
    spec["template"]["metadata"]["labels"][keys::CONFIG_LABEL] = json!(name);

    let pod = spec["template"]["spec"].to_string();
    if [
        "labels['deployment']",
        "annotations['openshift.io/deployment",
    ]
    .iter()
    .any(|it| pod.contains(it))
    {
        let message =
            "reads a label or an annotation of the revision, which a Deployment's pods do not have";
        let advice =
            "Use the label pod-template-hash, or deploymentconfig for the application's name.";
        notes.push(note(Field::of("spec.template.spec"), message).advise(advice));
    }
}

/// What kubectl and rolloutd have noted on the config would mislead them on the Deployment.
fn drop_records(object: &mut Value, notes: &mut Vec<Fault>) {
    let at = Field::of("metadata.annotations");
    if let Some(Value::Object(annotations)) = at.find_in(object) {
        annotations.retain(|key, _| {
            let is_record = key == "kubectl.kubernetes.io/last-applied-configuration"
                || (key.starts_with("rolloutd.dev/")
                    && ![keys::POLICY, keys::AFTER].contains(&key.as_str()));
            if is_record {
                notes.push(note(
                    at.key(key),
                    "has been dropped, because it is a record about the config",
                ));
            }
            !is_record
        });
    }
}
