//! Moves a running application from a config to a guarded Deployment.
//!
//! Each step follows from what is in the cluster, so a second run carries on where the first one
//! stopped. The config serves until one write scales it to 0. Under Rolling the Deployment is
//! available by then. Under Recreate the daemon is waiting for just that, and starts the new pods
//! whether or not this command still runs.

mod cluster;
mod source;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
pub use cluster::Namespace;
use cluster::{CONFIGS, DEPLOYMENTS, PODS, POLICIES, REVISIONS};
use serde_json::{Value, json};
pub use source::Move;

use crate::api::DeploymentCondition::{Guarded, Progressing, ReleaseHeld};
use crate::api::{ConditionStatus, DeploymentStatus, HoldKind, keys};
use crate::process::say;
use crate::yaml::Field;

const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(250);
/// A daemon that runs has answered long before this, also if a standby has to take over.
const DAEMON_WITHIN: Duration = Duration::from_secs(30);

pub struct Mover<'a> {
    pub namespace: &'a Namespace,
    pub name: &'a str,
}

impl Mover<'_> {
    /// `None` if the config is gone, and at most the last step is left.
    pub async fn plan(&self) -> Result<Option<Move>> {
        let (name, namespace) = (self.name, self.namespace);
        let deployment = namespace.get(DEPLOYMENTS, name).await?;
        let Some(config) = namespace.get(CONFIGS, name).await? else {
            ensure!(
                deployment.is_some(),
                "there is no config {name:?} in the namespace {:?}",
                namespace.name
            );
            return Ok(None);
        };
        ensure!(
            deployment.is_none_or(|it| !origin(&it).is_null()),
            "there is already a Deployment {name:?}, which this command has not made"
        );
        source::read(namespace, config).await.map(Some)
    }

    pub async fn carry_out(&self, planned: &Move) -> Result<()> {
        self.create_deployment(planned).await?;
        if let Err(why) = self.hand_over(planned).await? {
            self.go_back().await?;
            bail!("the move was taken back, and the config serves. {why}");
        }
        for (kind, name, patch) in &planned.autoscalers {
            self.namespace.patch(*kind, name, patch).await?;
            say(format_args!(
                "The {} {name} now scales the Deployment",
                kind.kind
            ));
        }
        self.await_no_pods(&format!(
            "{}={},{}",
            keys::CONFIG_LABEL,
            self.name,
            keys::REVISION_LABEL
        ))
        .await?;
        // Whatever else the config owns is left alone.
        self.namespace.delete_alone(CONFIGS, self.name).await
    }

    /// What is left once the config has been deleted.
    pub async fn clean_up(&self) -> Result<()> {
        if origin(&self.deployment().await?).is_null() {
            return Ok(());
        }
        while self.namespace.get(CONFIGS, self.name).await?.is_some() {
            tokio::time::sleep(LOOK_AGAIN_AFTER).await;
        }
        let of_config = format!("{}={}", keys::CONFIG_NAME, self.name);
        for revision in self.namespace.list(REVISIONS, &of_config).await? {
            if revision["spec"]["replicas"] == 0 {
                self.namespace
                    .delete(REVISIONS, cluster::name_of(&revision))
                    .await?;
            }
        }
        let done = json!({"metadata": {"annotations": {keys::CONVERTED_FROM: null}}});
        for name in self.provisional_policies().await? {
            self.namespace.patch(POLICIES, &name, &done).await?;
        }
        self.namespace.patch(DEPLOYMENTS, self.name, &done).await
    }

    async fn deployment(&self) -> Result<Value> {
        let found = self.namespace.get(DEPLOYMENTS, self.name).await?;
        found.with_context(|| format!("someone has deleted the Deployment {:?}", self.name))
    }

    /// It is paused at first, so that Kubernetes starts no pod if it turns out not to be guarded.
    async fn create_deployment(&self, planned: &Move) -> Result<()> {
        let earlier = self.namespace.get(DEPLOYMENTS, self.name).await?;
        if let Some(earlier) = earlier {
            let is_deleted = !earlier["metadata"]["deletionTimestamp"].is_null();
            if *origin(&earlier) == planned.fingerprint && !is_deleted {
                return Ok(());
            }
            self.go_back().await?;
        }
        self.delete_provisional_policies().await?;
        let manager = planned.applier.as_ref().map(|it| it.manager.as_str());
        if let Some(mut policy) = planned.policy.clone() {
            policy["metadata"]["annotations"][keys::CONVERTED_FROM] = json!(self.name);
            self.namespace.create(POLICIES, &policy, manager).await?;
            say(format_args!(
                "Created the RolloutPolicy {}",
                cluster::name_of(&policy)
            ));
        }
        let mut deployment = planned.deployment.clone();
        deployment["metadata"]["annotations"][keys::CONVERTED_FROM] = json!(planned.fingerprint);
        deployment["spec"]["paused"] = json!(true);
        // Its next apply would reset a size that it owned. The write that resumes it sets one.
        if planned.applier.as_ref().is_some_and(|it| !it.sets_replicas) {
            Field::of("spec.replicas").take_from(&mut deployment);
        }
        self.namespace
            .create(DEPLOYMENTS, &deployment, manager)
            .await?;
        say(format_args!("Created the Deployment {}", self.name));
        Ok(())
    }

    async fn provisional_policies(&self) -> Result<Vec<String>> {
        let all = self.namespace.list(POLICIES, "").await?;
        let own = all
            .iter()
            .filter(|it| source::is_provisional(it, self.name));
        Ok(own.map(|it| cluster::name_of(it).to_owned()).collect())
    }

    async fn delete_provisional_policies(&self) -> Result<()> {
        for name in self.provisional_policies().await? {
            self.namespace.delete(POLICIES, &name).await?;
        }
        Ok(())
    }

    /// The inner error says why the Deployment cannot take over.
    async fn hand_over(&self, planned: &Move) -> Result<Result<(), String>> {
        let began = Instant::now();
        loop {
            let deployment = self.deployment().await?;
            match stage(&deployment) {
                Stage::Unseen if began.elapsed() > DAEMON_WITHIN => {
                    return Ok(Err(
                        "No rolloutd daemon has taken the Deployment on".to_owned()
                    ));
                }
                Stage::Paused => {
                    let replicas = &planned.deployment["spec"]["replicas"];
                    let resume = json!({"spec": {"paused": null, "replicas": replicas}});
                    self.namespace
                        .patch(DEPLOYMENTS, self.name, &resume)
                        .await?;
                }
                Stage::Failed(why) => {
                    return Ok(Err(format!("The Deployment had said: {why}")));
                }
                stage @ (Stage::AwaitsConfig | Stage::Available) => {
                    match self.stop_config(planned, &deployment).await? {
                        Stop::Done if stage == Stage::Available => return Ok(Ok(())),
                        Stop::HasChanged => {
                            return Ok(Err(
                                "It has been edited or rolled out meanwhile, so run this again"
                                    .to_owned(),
                            ));
                        }
                        Stop::Done | Stop::NotYet => {}
                    }
                }
                Stage::Unseen | Stage::Starting => {}
            }
            tokio::time::sleep(LOOK_AGAIN_AFTER).await;
        }
    }

    async fn stop_config(&self, planned: &Move, deployment: &Value) -> Result<Stop> {
        let config = self
            .namespace
            .get(CONFIGS, self.name)
            .await?
            .context("someone has deleted the config")?;
        let replicas = config["spec"]["replicas"].as_u64().unwrap_or(0);
        if source::fingerprint(&config) != planned.fingerprint {
            return Ok(Stop::HasChanged);
        }
        if replicas == 0 {
            return Ok(Stop::Done);
        }
        // An autoscaler may have scaled the config since the Deployment was made.
        if deployment["spec"]["replicas"] != replicas {
            let size = json!({"spec": {"replicas": replicas}});
            self.namespace.patch(DEPLOYMENTS, self.name, &size).await?;
            return Ok(Stop::NotYet);
        }
        let version = &config["metadata"]["resourceVersion"];
        let stop = json!({"metadata": {"resourceVersion": version}, "spec": {"replicas": 0}});
        if self
            .namespace
            .patch_unless_changed(CONFIGS, self.name, &stop)
            .await?
        {
            say(format_args!("Scaled the config {} to 0", self.name));
        }
        Ok(Stop::NotYet)
    }

    /// Has the config serve again, and removes the Deployment. It keeps its size until the config
    /// has that back, so a second run still knows it.
    async fn go_back(&self) -> Result<()> {
        let deployment = self.deployment().await?;
        let config = self
            .namespace
            .get(CONFIGS, self.name)
            .await?
            .unwrap_or_default();
        if config["spec"]["replicas"] == 0 {
            if deployment["spec"]["strategy"]["type"] == "Recreate" {
                let stop = json!({"metadata": {"annotations": {keys::CONVERTED_REPLICAS: size_of(&deployment).to_string()}}, "spec": {"replicas": 0}});
                self.namespace.patch(DEPLOYMENTS, self.name, &stop).await?;
                self.await_no_pods(&self.pods_of_deployment()).await?;
            }
            let size = json!({"spec": {"replicas": size_of(&deployment)}});
            self.namespace.patch(CONFIGS, self.name, &size).await?;
        }
        if deployment["spec"]["strategy"]["type"] != "Recreate" {
            self.await_config(&deployment).await?;
        }
        self.namespace.delete(DEPLOYMENTS, self.name).await?;
        self.await_no_pods(&self.pods_of_deployment()).await?;
        self.delete_provisional_policies().await
    }

    /// The Deployment's pods may be the only ones that serve.
    async fn await_config(&self, deployment: &Value) -> Result<()> {
        let available = |it: &Value| it["status"]["availableReplicas"].as_u64().unwrap_or(0);
        while let Some(config) = self.namespace.get(CONFIGS, self.name).await?
            && available(&config) < available(deployment).min(size_of(&config))
        {
            tokio::time::sleep(LOOK_AGAIN_AFTER).await;
        }
        Ok(())
    }

    fn pods_of_deployment(&self) -> String {
        format!(
            "{}={},{}",
            keys::CONFIG_LABEL,
            self.name,
            keys::POD_TEMPLATE_HASH
        )
    }

    async fn await_no_pods(&self, labels: &str) -> Result<()> {
        let runs = |pod: &Value| {
            !matches!(
                pod["status"]["phase"].as_str(),
                Some("Succeeded" | "Failed")
            )
        };
        while self.namespace.list(PODS, labels).await?.iter().any(runs) {
            tokio::time::sleep(LOOK_AGAIN_AFTER).await;
        }
        Ok(())
    }
}

enum Stop {
    Done,
    NotYet,
    HasChanged,
}

#[derive(PartialEq)]
enum Stage {
    Unseen,
    Paused,
    Starting,
    /// Under Recreate, the daemon starts its pods once the config has none.
    AwaitsConfig,
    Available,
    Failed(String),
}

fn origin(deployment: &Value) -> &Value {
    &deployment["metadata"]["annotations"][keys::CONVERTED_FROM]
}

fn stopped_size(deployment: &Value) -> Option<u64> {
    deployment["metadata"]["annotations"][keys::CONVERTED_REPLICAS]
        .as_str()?
        .parse()
        .ok()
}

fn size_of(deployment: &Value) -> u64 {
    stopped_size(deployment)
        .or(deployment["spec"]["replicas"].as_u64())
        .unwrap_or(0)
}

fn stage(deployment: &Value) -> Stage {
    let status: DeploymentStatus =
        serde_json::from_value(deployment["status"].clone()).unwrap_or_default();
    let Some(guarded) = status.condition(Guarded) else {
        return Stage::Unseen;
    };
    let has_failed = status
        .condition(Progressing)
        .is_some_and(|it| it.status == ConditionStatus::False);
    if guarded.status == ConditionStatus::False || has_failed || stopped_size(deployment).is_some()
    {
        return Stage::Failed(guarded.message.clone());
    }
    let replicas = &deployment["spec"]["replicas"];
    let is_rolled_out = deployment["metadata"]["generation"] == status.observed_generation
        && status
            .condition(Progressing)
            .is_some_and(|it| it.reason == DeploymentStatus::ROLLED_OUT)
        && *replicas == status.available_replicas;
    match status.reason(ReleaseHeld) {
        _ if deployment["spec"]["paused"] == true => Stage::Paused,
        Some((HoldKind::Predecessor, _)) => Stage::AwaitsConfig,
        _ if is_rolled_out => Stage::Available,
        _ => Stage::Starting,
    }
}
