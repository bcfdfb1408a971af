//! Turns an [`Action`] into requests, and their replies into observations.

use chrono::Utc;
use kube::api::{DeleteParams, Preconditions};

use super::{Cluster, Error, Scope, Watch, tags};
use crate::plan::WorkloadKey;
use crate::plan::{Action, Creation, Grace, Identity, Kind, Observed, Read, Role, rollout};
use crate::wire::render;
use crate::wire::view::{self, Raw};

impl Cluster {
    pub async fn perform(
        &self,
        action: &Action,
        workload: &WorkloadKey,
        seen: &mut Observed,
    ) -> Result<(), Error> {
        let (requests, namespace) = (&self.requests, &workload.namespace);
        let (kind, reply): (Kind, Raw) = match action {
            Action::Read(read) => return self.read(read, workload, seen).await,
            Action::Delete { object, grace } => return self.delete(object, *grace).await,
            Action::Create(Creation::Hook(revision, stage))
                if let Some(wanted) = tags::of_hook(revision, *stage) =>
            {
                for (name, tag) in wanted? {
                    tags::set(requests, &name, &tag).await?;
                }
                return Ok(());
            }
            Action::Create(creation) => self.create(creation, namespace).await?,
            Action::SetTags { stream, status } => {
                let patch = render::guarded(stream, serde_json::json!({ "status": status }));
                (
                    stream.kind,
                    requests
                        .patch_status(stream.kind.into(), namespace, &stream.name, &patch)
                        .await?,
                )
            }
            Action::Edit { revision, changes } => {
                let patch = render::edit(revision, changes);
                (
                    revision.kind,
                    requests
                        .patch(revision.kind.into(), namespace, &revision.name, &patch)
                        .await?,
                )
            }
            Action::SetSelector { config, selector } => {
                let patch =
                    render::guarded(config, serde_json::json!({"spec": {"selector": selector}}));
                (
                    config.kind,
                    requests
                        .patch(config.kind.into(), namespace, &config.name, &patch)
                        .await?,
                )
            }
            Action::Amend { config, amendments } => {
                let patch = render::amend(config, amendments);
                (
                    config.id.kind,
                    requests
                        .patch(config.id.kind.into(), namespace, &config.id.name, &patch)
                        .await?,
                )
            }
            Action::SetStatus { config, status } => {
                let patch = render::status(config, status);
                (
                    config.kind,
                    requests
                        .patch_status(config.kind.into(), namespace, &config.name, &patch)
                        .await?,
                )
            }
        };
        self.take_in(kind, &action.target(), Some(&reply), seen);
        Ok(())
    }

    async fn create(&self, creation: &Creation, namespace: &str) -> Result<(Kind, Raw), Error> {
        let (kind, object) = match creation {
            Creation::Revision {
                config,
                number,
                cause,
                images,
                default_executor,
            } => (
                Kind::Revision,
                render::revision(config, *number, *cause, images, *default_executor)?,
            ),
            Creation::Hook(revision, stage) => render::hook(revision, *stage)?,
            Creation::Deployer(revision) => {
                let image = self
                    .daemon
                    .as_ref()
                    .map_or("", |daemon| &daemon.deployer_image);
                let pod = render::deployer(revision, image)?;
                let create = async {
                    self.accounts.provide(&self.requests, namespace).await?;
                    Ok((
                        Kind::Pod,
                        self.requests
                            .create(Kind::Pod.into(), namespace, &pod)
                            .await?,
                    ))
                };
                // A slow admission webhook must not make the timeout late.
                return match rollout::deadline(revision) {
                    Some(deadline) => {
                        let left = (deadline - Utc::now()).to_std().unwrap_or_default();
                        tokio::time::timeout(left, create)
                            .await
                            .unwrap_or(Err(Error::Timeout))
                    }
                    None => create.await,
                };
            }
        };
        Ok((
            kind,
            self.requests
                .create(kind.into(), namespace, &object)
                .await?,
        ))
    }

    /// With the version as a precondition, a pod that has just succeeded is not deleted unseen.
    async fn delete(&self, object: &Identity, grace: Grace) -> Result<(), Error> {
        let preconditions = Preconditions {
            uid: Some(object.uid.0.clone()),
            resource_version: Some(object.version.0.clone()),
        };
        // ReplicationControllers and Jobs would leave their pods behind by default.
        let mut params = DeleteParams::background().preconditions(preconditions);
        params.grace_period_seconds = (grace == Grace::None).then_some(0);
        self.requests
            .delete(object.kind.into(), &object.namespace, &object.name, &params)
            .await
    }

    pub async fn read(
        &self,
        read: &Read,
        workload: &WorkloadKey,
        seen: &mut Observed,
    ) -> Result<(), Error> {
        let home = &workload.namespace;
        match read {
            Read::Config => {
                self.get(Kind::Config, home, &workload.name, read, seen)
                    .await?
            }
            Read::Revision(name) => self.get(Kind::Revision, home, name, read, seen).await?,
            Read::Pod(name) => self.get(Kind::Pod, home, name, read, seen).await?,
            Read::Job(name) => self.get(Kind::Job, home, name, read, seen).await?,
            Read::Stream(stream) => {
                self.get(Kind::Stream, &stream.namespace, &stream.name, read, seen)
                    .await?
            }
            Read::Revisions => self.list(Watch::Revisions, workload, seen).await?,
            Read::AppPods => self.list(Watch::AppPods, workload, seen).await?,
            Read::Image(lookup) => self
                .daemon
                .iter()
                .for_each(|daemon| daemon.imports.ask(&self.requests, workload, lookup)),
        }
        seen.confirmed.push(read.clone());
        Ok(())
    }

    async fn get(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
        read: &Read,
        seen: &mut Observed,
    ) -> Result<(), Error> {
        let found: Option<Raw> = self
            .requests
            .get(kind.into(), Some(namespace), name)
            .await?;
        self.take_in(kind, read, found.as_ref(), seen);
        Ok(())
    }

    async fn list(
        &self,
        watch: Watch,
        workload: &WorkloadKey,
        seen: &mut Observed,
    ) -> Result<(), Error> {
        let scope = Scope::Config {
            namespace: workload.namespace.clone(),
            name: workload.name.clone(),
        };
        let (entries, _) = watch.list(&self.requests, &scope).await?;
        match watch {
            Watch::Revisions => seen.revisions.clear(),
            _ => seen.pods.retain(|pod| pod.role != Role::App),
        }
        entries
            .into_iter()
            .for_each(|entry| entry.object.join(seen));
        Ok(())
    }

    fn take_in(&self, kind: Kind, read: &Read, raw: Option<&Raw>, seen: &mut Observed) {
        let entry = raw.and_then(|raw| raw.view(kind));
        view::replace(seen, read, entry.as_ref().map(|entry| entry.object.clone()));
        entry.into_iter().for_each(|entry| self.cache.learn(entry));
    }
}
