//! Works out what a running config becomes, and refuses a move that would change what is served.

use std::fmt;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use super::cluster::{
    AUTOSCALERS, DEPLOYMENTS, Kind, Namespace, POLICIES, REVISIONS, SERVICES, has_code, name_of,
};
use crate::api::{Fingerprint, Phase, Template, keys, names};
use crate::check::finding::{Code, Fault};
use crate::check::{parameters::Parameters, schema::Schemas};
use crate::convert::policy::Policies;
use crate::convert::{config, neighbours};
use crate::text;
use crate::yaml::Field;

const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];

pub struct Move {
    pub deployment: Value,
    pub policy: Option<Value>,
    /// Each has its name, and the patch that has it scale the Deployment.
    pub autoscalers: Vec<(Kind, String, Value)>,
    pub notes: Vec<String>,
    /// Of the config that all this follows from.
    pub fingerprint: String,
    pub applier: Option<Applier>,
}

/// What applies the config on the server, such as Helm 4. It gets the fields of the new objects
/// too, or its first edit of one would be a conflict.
pub struct Applier {
    pub manager: String,
    pub sets_replicas: bool,
}

fn applier(config: &Value) -> Option<Applier> {
    let managers = config["metadata"]["managedFields"].as_array()?;
    let found = managers.iter().find(|it| {
        it["operation"] == "Apply" && !it["fieldsV1"]["f:spec"]["f:template"].is_null()
    })?;
    Some(Applier {
        manager: found["manager"].as_str()?.to_owned(),
        sets_replicas: !found["fieldsV1"]["f:spec"]["f:replicas"].is_null(),
    })
}

/// It changes with every edit and every rollout of the config, but not with its size.
pub fn fingerprint(config: &Value) -> String {
    let (metadata, mut spec) = (&config["metadata"], config["spec"].clone());
    Field::of("replicas").take_from(&mut spec);
    let version = &config["status"]["latestVersion"];
    let all = json!([
        metadata["uid"],
        metadata["labels"],
        metadata["annotations"],
        spec,
        version
    ]);
    Fingerprint::of(&all).to_string()
}

/// Whether a move of this config has made the policy, and has not finished.
pub fn is_provisional(policy: &Value, config: &str) -> bool {
    policy["metadata"]["annotations"][keys::CONVERTED_FROM] == config
}

pub async fn read(namespace: &Namespace, mut config: Value) -> Result<Move> {
    let name = name_of(&config).to_owned();
    let (fingerprint, applier) = (fingerprint(&config), applier(&config));
    ensure!(
        config["spec"]["paused"] != true,
        "the config is paused; resume it first"
    );
    let latest_version = config["status"]["latestVersion"].as_u64().unwrap_or(0);
    let revision = names::revision(&name, latest_version);
    let serving = namespace.get(REVISIONS, &revision).await?;
    let is_complete =
        |it: &Value| it["metadata"]["annotations"][keys::PHASE] == Phase::Complete.to_string();
    let Some(serving) = serving.filter(is_complete) else {
        bail!(
            "the config's latest rollout is not Complete; let it end, or roll back to what serves, and try again"
        );
    };
    take_images(&mut config, &serving)?;

    let mut policies = Policies::default();
    let stored = namespace.list(POLICIES, "").await?;
    stored
        .iter()
        .filter(|it| !is_provisional(it, &name))
        .for_each(|it| policies.add(it));
    let named = &config["metadata"]["annotations"][keys::POLICY];
    ensure!(
        !stored
            .iter()
            .any(|it| *named == name_of(it) && !it["spec"]["traffic"].is_null()),
        "its policy has traffic, whose Services and route belong to the config; take traffic out of the policy for the move, and put it back afterwards"
    );
    // Whoever owns or finalizes the config would make it again, or keep it from being deleted.
    if let Some(owner) = config["metadata"]["ownerReferences"]
        .as_array()
        .and_then(|all| all.iter().find(|it| it["controller"] == true))
    {
        bail!(
            "the config belongs to the {} {}, so convert it there",
            owner["kind"],
            owner["name"]
        );
    }
    Field::of("metadata.finalizers").take_from(&mut config);
    let converted = config::convert(
        &config,
        Schemas::embedded()?,
        &Parameters::default(),
        &policies,
    )
    .map_err(|faults| anyhow!("{}", Vec::from_iter(faults.iter().map(describe)).join("; ")))?;
    check_services(namespace, &serving, &converted.deployment).await?;
    if let Some(policy) = &converted.policy {
        namespace.try_out(POLICIES, policy).await?;
    }
    namespace
        .try_out(DEPLOYMENTS, &converted.deployment)
        .await?;

    let is_news = |it: &&Fault| it.code != Code::ExportedField;
    let mut notes = Vec::from_iter(converted.notes.iter().filter(is_news).map(describe));
    Ok(Move {
        autoscalers: autoscalers(namespace, &name, &mut notes).await?,
        deployment: converted.deployment,
        policy: converted.policy,
        notes,
        fingerprint,
        applier,
    })
}

fn describe(fault: &Fault) -> String {
    let mut text = format!("{} {}", fault.field, fault.message);
    if !fault.advice.is_empty() {
        text += &format!(". {}", fault.advice);
    }
    text::line(&text, text::MESSAGE)
}

/// Gives the config's spec the images that its triggers have given the revision. With those, the
/// two have to have one template, or the move would be a release that no hook or gate has seen.
fn take_images(config: &mut Value, serving: &Value) -> Result<()> {
    let frozen = serving["metadata"]["annotations"][keys::FROZEN_CONFIG]
        .as_str()
        .unwrap_or_default();
    let frozen: Value = serde_json::from_str(frozen)
        .context("the revision that serves has no readable copy of its config")?;
    let triggers = config["spec"]["triggers"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    let triggered = triggers
        .iter()
        .filter_map(|it| it["imageChangeParams"]["containerNames"].as_array())
        .flatten();
    let triggered = Vec::from_iter(triggered);
    for list in CONTAINER_LISTS {
        let running = frozen["spec"]["template"]["spec"][list]
            .as_array()
            .into_iter()
            .flatten();
        let own = config
            .pointer_mut(&format!("/spec/template/spec/{list}"))
            .and_then(Value::as_array_mut);
        for (container, running) in own.into_iter().flatten().zip(running) {
            if container.is_object() && triggered.contains(&&container["name"]) {
                container["image"] = running["image"].clone();
            }
        }
    }
    let fingerprint = |it: &Value| {
        serde_json::from_str::<Template>(&it["spec"]["template"].to_string())
            .map(|it| it.fingerprint)
    };
    ensure!(
        fingerprint(config)? == fingerprint(&frozen)?,
        "the config's template is not the one that serves; roll it out, or revert it, and try again"
    );
    Ok(())
}

/// A Service that reaches the config's pods has to reach the Deployment's too.
async fn check_services(namespace: &Namespace, serving: &Value, deployment: &Value) -> Result<()> {
    for service in namespace.list(SERVICES, "").await? {
        let selects = |workload: &Value| {
            let labels = &workload["spec"]["template"]["metadata"]["labels"];
            let selector = service["spec"]["selector"].as_object();
            selector.is_some_and(|it| {
                !it.is_empty() && it.iter().all(|(key, value)| labels[key] == *value)
            })
        };
        ensure!(
            !selects(serving) || selects(deployment),
            "the Service {} selects one revision, and would lose its pods; have it select by the label deploymentconfig",
            name_of(&service)
        );
    }
    Ok(())
}

async fn autoscalers(
    namespace: &Namespace,
    name: &str,
    notes: &mut Vec<String>,
) -> Result<Vec<(Kind, String, Value)>> {
    let mut found = vec![];
    for kind in AUTOSCALERS {
        let all = match namespace.list(kind, "").await {
            // The role `edit` does not cover the kinds that other operators add.
            Err(error) if error.downcast_ref().is_some_and(|it| has_code(it, 403)) => {
                notes.push(format!("you may not list {}, so point any that names the config at the Deployment yourself", kind.plural));
                continue;
            }
            all => all?,
        };
        for mut autoscaler in all {
            let before = autoscaler["spec"].clone();
            neighbours::retarget(&mut autoscaler, |it| it == name);
            let fields = autoscaler["spec"].as_object().into_iter().flatten();
            let changed = Value::from_iter(
                fields
                    .filter(|(key, it)| before[key] != **it)
                    .map(|(key, it)| (key.clone(), it.clone())),
            );
            if autoscaler["spec"] != before {
                found.push((
                    kind,
                    name_of(&autoscaler).to_owned(),
                    json!({"spec": changed}),
                ));
            }
        }
    }
    Ok(found)
}

/// The steps, for a dry run.
impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = name_of(&self.deployment);
        if let Some(policy) = &self.policy {
            writeln!(f, "It would create the RolloutPolicy {}.", name_of(policy))?;
        }
        writeln!(f, "It would create the Deployment {name}, and run no hook.")?;
        match self.deployment["spec"]["strategy"]["type"] == "Recreate" {
            true => writeln!(
                f,
                "It would scale the config to 0, and the application would be down until the Deployment's pods have started."
            ),
            false => writeln!(
                f,
                "It would wait until that is available, and then scale the config to 0."
            ),
        }?;
        for (kind, name, _) in &self.autoscalers {
            writeln!(
                f,
                "It would have the {} {name} scale the Deployment.",
                kind.kind
            )?;
        }
        write!(f, "It would delete the config {name} and its revisions.")
    }
}
