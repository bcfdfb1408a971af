//! Sends a [`Request`] to the API server, and puts the object in its reply into the cache.

use std::borrow::Cow;

use chrono::Utc;
use kube::api::{DeleteParams, Patch, Preconditions};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Cluster, Error, Resource, Scope};
use crate::api::{Time, names};
use crate::observed::{Identity, Kind, Object, ObjectName, WorkloadKey};
use crate::plan::{Action, Grace};
use crate::wire::raw::Raw;
use crate::wire::render::{self, Fallback};
use crate::wire::request::{self, Part, Reply, Request};
use crate::wire::{Watch, view};

impl Cluster {
    /// Carries out one action without a driver, for a command that deals with conflicts itself.
    pub async fn perform(&self, action: &Action, workload: &WorkloadKey) -> Result<Reply, Error> {
        let request = request::of(action, &self.context(workload))?;
        self.send(&request, workload).await
    }

    /// The name may be any text from an annotation, and must not become part of another path.
    pub(super) async fn get(&self, name: &ObjectName) -> Result<Option<Raw>, Error> {
        if !names::is_dns(&name.name) {
            return Ok(None);
        }
        let namespace = Some(name.namespace.as_str());
        self.requests
            .get(name.kind.into(), namespace, &name.name)
            .await
    }

    pub(super) async fn send(
        &self,
        request: &Request,
        workload: &WorkloadKey,
    ) -> Result<Reply, Error> {
        match request {
            Request::Get(name) if matches!(name.kind, Kind::ConfigMap | Kind::Secret) => {
                self.read_tracked(name, workload).await
            }
            Request::Copy {
                source,
                digest,
                copy,
            } => self.copy(source, digest, copy).await,
            Request::Get(name) => {
                let raw = self.get(name).await?;
                Ok(Reply::Object(
                    raw.and_then(|raw| self.learn(name.kind, &raw)),
                ))
            }
            Request::GetFrozenSpec(name) => {
                let namespace = Some(name.namespace.as_str());
                let revision = self.requests.get(name.kind.into(), namespace, &name.name);
                Ok(Reply::frozen_spec(revision.await?, name.kind))
            }
            // Without the cached Deployment's selector, this would miss the sets that have no marks yet.
            Request::List(Watch::ReplicaSets) if !self.cache.serves(workload) => Err(
                Error::Invalid("its namespace has reached its limit in the cache".to_owned()),
            ),
            Request::List(watch) => {
                let (entries, _) = Scope::of(workload, self.cache.deployment(workload).as_deref())
                    .list(*watch, &self.requests)
                    .await?;
                Ok(Reply::List(
                    entries.into_iter().map(|entry| entry.object).collect(),
                ))
            }
            Request::Create {
                name,
                object,
                fallbacks,
                needs_deployer_account,
                deadline,
            } => {
                let (raw, warnings) = before(
                    *deadline,
                    self.create(name, object, fallbacks, *needs_deployer_account),
                )
                .await?;
                let object = self.learn(name.kind, &raw);
                Ok(Reply::Created { object, warnings })
            }
            Request::Patch {
                object,
                part,
                patch,
            } => {
                let raw = self.patch(object, *part, patch).await?;
                Ok(Reply::Object(self.learn(object.kind, &raw)))
            }
            Request::Apply(objects) => {
                for object in objects {
                    self.requests.apply::<IgnoredAny>(object).await?;
                }
                Ok(Reply::Empty)
            }
            Request::Delete { object, grace } => {
                self.delete(object, *grace).await?;
                Ok(Reply::Empty)
            }
            Request::CopyLog { log, object } => {
                self.requests
                    .copy_log(&workload.namespace, log, object)
                    .await;
                Ok(Reply::Empty)
            }
            Request::ProbeFences(set) => {
                let tried =
                    self.requests
                        .try_to_create(Resource::ReplicaSets, &workload.namespace, set);
                match tried.await {
                    Ok(()) => Ok(Reply::Fences(false)),
                    // Admission stops at the first refusal. Whatever refuses this set refuses Kubernetes' too.
                    Err(error) if matches!(error.code(), Some(400 | 403 | 422)) => {
                        Ok(Reply::Fences(true))
                    }
                    Err(error) => Err(error),
                }
            }
            Request::Ask(query) => {
                if let Some(daemon) = &self.daemon {
                    daemon.queries.ask(&self.requests, workload, query);
                }
                Ok(Reply::Empty)
            }
        }
    }

    async fn create(
        &self,
        name: &ObjectName,
        object: &Value,
        fallbacks: &[Fallback],
        needs_account: bool,
    ) -> Result<(Raw, Vec<String>), Error> {
        let (requests, resource, namespace) = (&self.requests, name.kind.into(), &name.namespace);
        let mut object = Cow::Borrowed(object);
        if needs_account {
            let pull_secrets = self.accounts.provide(requests, namespace).await?;
            render::add_pull_secrets(object.to_mut(), &pull_secrets);
        }
        let mut unused: Vec<_> = fallbacks.iter().collect();
        loop {
            let result = requests
                .create_with_warnings(resource, namespace, &object)
                .await;
            let refusal = match &result {
                // After a 403 the object certainly does not exist, so another form may be sent.
                Err(Error::Refused(status)) if status.code == 403 => &status.message,
                _ => return result,
            };
            if render::is_owner_unknown(&object, refusal) {
                render::unblock_owner(object.to_mut());
            } else if let Some(position) = unused.iter().position(|it| it.answers(refusal)) {
                unused.remove(position).apply_to(object.to_mut());
            } else {
                return result;
            }
        }
    }

    async fn patch(&self, object: &Identity, part: Part, patch: &Value) -> Result<Raw, Error> {
        let Identity {
            kind,
            namespace,
            name,
            ..
        } = object;
        let (requests, resource) = (&self.requests, (*kind).into());
        match part {
            Part::Object => requests.patch(resource, namespace, name, patch).await,
            Part::Containers => {
                let patch = Patch::Strategic(patch);
                requests.patch_by(resource, namespace, name, &patch).await
            }
            Part::Operations => {
                let operations = serde_json::from_value(patch.clone());
                let patch = Patch::Json(operations.map_err(|why| Error::Invalid(why.to_string()))?);
                requests.patch_by(resource, namespace, name, &patch).await
            }
            Part::Status => {
                requests
                    .patch_status(resource, namespace, name, patch)
                    .await
            }
        }
    }

    async fn delete(&self, object: &Identity, grace: Grace) -> Result<(), Error> {
        // By default, ReplicationControllers and Jobs would leave their pods behind.
        let mut params = DeleteParams::background().preconditions(Preconditions {
            uid: Some(object.uid.0.clone()),
            resource_version: Some(object.version.0.clone()),
        });
        if grace == Grace::None {
            params.grace_period_seconds = Some(0);
        }
        self.requests
            .delete(object.kind.into(), &object.namespace, &object.name, &params)
            .await
    }

    pub(super) fn learn(&self, kind: Kind, raw: &Raw) -> Option<Object> {
        let entry = view::of(raw, kind)?;
        let object = entry.object.clone();
        self.cache.learn(entry);
        Some(object)
    }
}

async fn before<T>(
    deadline: Option<Time>,
    request: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let Some(deadline) = deadline else {
        return request.await;
    };
    let left = (deadline - Utc::now()).to_std().unwrap_or_default();
    tokio::time::timeout(left, request)
        .await
        .unwrap_or(Err(Error::Timeout))
}
