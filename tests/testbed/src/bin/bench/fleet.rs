//! Fills a cluster with configs that have been rolled out, faster than a daemon could.

use std::ops::Range;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::wait_for;

use crate::lab::{Lab, config, path, under_policy};

const NAMESPACES: usize = 50;

pub fn namespaces() -> impl Iterator<Item = String> {
    (0..NAMESPACES).map(namespace_of)
}

pub fn namespace_of(number: usize) -> String {
    format!("team{}", number % NAMESPACES)
}

/// A config of no replicas and its three revisions, as the daemon really made them.
pub struct Model {
    config: Value,
    revisions: Vec<Value>,
}

impl Model {
    /// `policy` names one in the namespace `default` whose steps pause for approval.
    pub fn roll_out(lab: &Lab, policy: Option<&str>) -> Result<Model> {
        let url = format!("{}/model", path("deploymentconfigs", "default"));
        let mut config = match policy {
            // A rollout without pods would skip the steps, and its revision would keep no copy.
            Some(policy) => under_policy(config("model", 1, &json!({})), policy),
            None => config("model", 0, &json!({})),
        };
        for version in 1..=3 {
            let variable = |number| {
                json!({
                    "name": format!("SETTING_NUMBER_{number}"),
                    "value": format!("a value of version {version} for model"),
                })
            };
            config["spec"]["template"]["spec"]["containers"][0]["env"] =
                (0..20).map(variable).collect();
            lab.api.apply(&url, &config)?;
            if policy.is_some() && version > 1 {
                lab.await_status(&url, version, "state", "Paused");
                let promoted = lab.command("promote model --full").output()?;
                ensure!(promoted.status.success(), "{promoted:?}");
            }
            lab.await_status(&url, version, "phase", "Complete");
        }
        config["spec"]["replicas"] = json!(0);
        lab.api.apply(&url, &config)?;
        let emptied = |version| {
            let url = format!(
                "{}/model-{version}",
                path("replicationcontrollers", "default")
            );
            wait_for("the model to have no pods", || {
                lab.api
                    .get(&url)
                    .ok()
                    .filter(|it| it["spec"]["replicas"] == 0)
            })
        };
        let revisions = (1..=3).map(emptied).collect();
        Ok(Model { config, revisions })
    }

    /// Creates a copy of the config for each of `numbers`, with its newest `revisions` revisions.
    pub fn copy(&self, lab: &Lab, numbers: Range<usize>, revisions: usize) -> Result<()> {
        lab.in_parallel(numbers.len(), |offset| {
            let number = numbers.start + offset;
            let name = format!("app{number}");
            let namespace = namespace_of(number);
            let renamed = |object: &Value| {
                serde_json::from_str::<Value>(&object.to_string().replace("model", &name))
            };
            let config = lab.api.post(
                &path("deploymentconfigs", &namespace),
                &renamed(&self.config)?,
            )?;
            for revision in &self.revisions[3 - revisions..] {
                let mut revision = renamed(revision)?;
                let metadata = &mut revision["metadata"];
                metadata["ownerReferences"][0]["uid"] = config["metadata"]["uid"].clone();
                ["namespace", "uid", "resourceVersion", "managedFields"]
                    .iter()
                    .for_each(|field| metadata[field] = Value::Null);
                lab.api
                    .post(&path("replicationcontrollers", &namespace), &revision)?;
            }
            Ok(())
        })
    }
}
