//! Single requests, each with a timeout and counted once.

use std::sync::Arc;
use std::time::Duration;

use futures::Stream;
use kube::api::{
    DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, WatchEvent, WatchParams,
};
use kube::core::{Request, Status};
use parking_lot::Mutex;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tokio::time::Instant;

use super::Observer;
use crate::api::{DIRECT_VERSION, GROUP, STREAM_GROUP};
use crate::plan::Kind;
use crate::wire::Invalid;

const WRITE_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const FIELD_MANAGER: &str = "rolloutd";

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Resource {
    DeploymentConfigs,
    ImageStreams,
    Secrets,
    ReplicationControllers,
    Pods,
    Jobs,
    Events,
    ServiceAccounts,
    RoleBindings,
    Leases,
    ApiServices,
}

impl From<Kind> for Resource {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Config => Resource::DeploymentConfigs,
            Kind::Revision => Resource::ReplicationControllers,
            Kind::Pod => Resource::Pods,
            Kind::Job => Resource::Jobs,
            Kind::Stream => Resource::ImageStreams,
        }
    }
}

impl Resource {
    fn at(self, namespace: Option<&str>) -> Request {
        let group = match self {
            Resource::DeploymentConfigs => &format!("apis/{GROUP}/{DIRECT_VERSION}"),
            Resource::ImageStreams => &format!("apis/{STREAM_GROUP}/{DIRECT_VERSION}"),
            Resource::ReplicationControllers
            | Resource::Secrets
            | Resource::Pods
            | Resource::Events
            | Resource::ServiceAccounts => "api/v1",
            Resource::Jobs => "apis/batch/v1",
            Resource::RoleBindings => "apis/rbac.authorization.k8s.io/v1",
            Resource::Leases => "apis/coordination.k8s.io/v1",
            Resource::ApiServices => "apis/apiregistration.k8s.io/v1",
        };
        let scope = namespace
            .map(|namespace| format!("/namespaces/{namespace}"))
            .unwrap_or_default();
        Request::new(format!("/{group}{scope}/{self}"))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", .0.message)]
    Refused(Box<Status>),
    #[error("cannot reach the API server: {0:#}")]
    Transport(anyhow::Error),
    #[error("the API server did not answer in time")]
    Timeout,
    #[error("this replica does not hold the lease")]
    NotLeader,
    /// Found before anything was sent.
    #[error("{0}")]
    Invalid(String),
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Error::Refused(status),
            other => Error::Transport(anyhow::anyhow!(
                "{}",
                anyhow::Error::new(other).root_cause()
            )),
        }
    }
}

impl From<Invalid> for Error {
    fn from(Invalid(why): Invalid) -> Self {
        Error::Invalid(why)
    }
}

impl Error {
    pub fn code(&self) -> Option<u16> {
        match self {
            Error::Refused(status) => Some(status.code),
            _ => None,
        }
    }

    /// Whether sending the same object again is pointless.
    pub fn is_invalid(&self) -> bool {
        matches!(self, Error::Invalid(_)) || matches!(self.code(), Some(400 | 413 | 422))
    }
}

type Built = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

#[derive(Clone)]
pub struct Requests {
    pub client: kube::Client,
    observer: Arc<dyn Observer>,
    /// If set, no write starts after this, and none is waited for beyond it.
    fence: Arc<Mutex<Option<Instant>>>,
}

impl Requests {
    pub fn new(client: kube::Client, observer: Arc<dyn Observer>) -> Requests {
        Requests {
            client,
            observer,
            fence: Arc::default(),
        }
    }

    pub fn allow_writes_until(&self, instant: Instant) {
        *self.fence.lock() = Some(instant);
    }

    /// The same connection with a fence of its own.
    pub fn unfenced(&self) -> Requests {
        Requests::new(self.client.clone(), self.observer.clone())
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<T>, Error> {
        match self
            .read(
                "get",
                resource,
                resource.at(namespace).get(name, &GetParams::default()),
            )
            .await
        {
            Err(error) if error.code() == Some(404) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn list<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        params: &ListParams,
    ) -> Result<T, Error> {
        self.read("list", resource, resource.at(namespace).list(params))
            .await
    }

    pub async fn watch<T: Clone + DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        params: &WatchParams,
        version: &str,
    ) -> Result<impl Stream<Item = kube::Result<WatchEvent<T>>> + use<T>, Error> {
        let request = resource
            .at(namespace)
            .watch(params, version)
            .map_err(invalid)?;
        self.send(
            "watch",
            resource,
            Instant::now() + READ_TIMEOUT,
            self.client.request_events(request),
        )
        .await
    }

    pub async fn create<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: &str,
        object: &Value,
    ) -> Result<T, Error> {
        let params = PostParams {
            field_manager: Some(FIELD_MANAGER.to_owned()),
            ..Default::default()
        };
        self.write(
            "create",
            resource,
            resource
                .at(Some(namespace))
                .create(&params, object.to_string().into_bytes()),
        )
        .await
    }

    /// A JSON merge patch. One that names a resourceVersion applies to that version only.
    pub async fn patch<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: &str,
        name: &str,
        patch: &Value,
    ) -> Result<T, Error> {
        self.write(
            "patch",
            resource,
            resource
                .at(Some(namespace))
                .patch(name, &patch_params(), &Patch::Merge(patch)),
        )
        .await
    }

    /// A server-side apply, which creates the object if need be and takes over the fields that it names.
    pub async fn apply<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: &str,
        name: &str,
        manager: &str,
        object: &Value,
    ) -> Result<T, Error> {
        let request = resource.at(Some(namespace)).patch(
            name,
            &PatchParams::apply(manager).force(),
            &Patch::Apply(object),
        );
        self.write("apply", resource, request).await
    }

    pub async fn patch_status<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: &str,
        name: &str,
        patch: &Value,
    ) -> Result<T, Error> {
        let request = resource.at(Some(namespace)).patch_subresource(
            "status",
            name,
            &patch_params(),
            &Patch::Merge(patch),
        );
        self.write("patch", resource, request).await
    }

    pub async fn delete(
        &self,
        resource: Resource,
        namespace: &str,
        name: &str,
        params: &DeleteParams,
    ) -> Result<(), Error> {
        self.write::<IgnoredAny>(
            "delete",
            resource,
            resource.at(Some(namespace)).delete(name, params),
        )
        .await
        .map(drop)
    }

    async fn read<T: DeserializeOwned>(
        &self,
        verb: &'static str,
        resource: Resource,
        request: Built,
    ) -> Result<T, Error> {
        self.send(
            verb,
            resource,
            Instant::now() + READ_TIMEOUT,
            self.client.request(request.map_err(invalid)?),
        )
        .await
    }

    async fn write<T: DeserializeOwned>(
        &self,
        verb: &'static str,
        resource: Resource,
        request: Built,
    ) -> Result<T, Error> {
        let now = Instant::now();
        let limit = self
            .fence
            .lock()
            .map_or(now + WRITE_TIMEOUT, |fence| fence.min(now + WRITE_TIMEOUT));
        if limit <= now {
            return Err(Error::NotLeader);
        }
        self.send(
            verb,
            resource,
            limit,
            self.client.request(request.map_err(invalid)?),
        )
        .await
    }

    async fn send<T>(
        &self,
        verb: &'static str,
        resource: Resource,
        limit: Instant,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, Error> {
        // Boxed, or every caller's future would be as large as the HTTP stack's.
        let reply = tokio::time::timeout_at(limit, Box::pin(request)).await;
        let result = reply
            .map_err(|_| Error::Timeout)
            .and_then(|reply| Ok(reply?));
        self.observer.requested(
            verb,
            resource,
            result.as_ref().map_or_else(Error::code, |_| Some(200)),
        );
        result
    }
}

fn patch_params() -> PatchParams {
    PatchParams {
        field_manager: Some(FIELD_MANAGER.to_owned()),
        ..Default::default()
    }
}

fn invalid(error: kube::core::request::Error) -> Error {
    Error::Invalid(error.to_string())
}
