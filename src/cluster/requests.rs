//! Sends single requests. Each has a timeout, is counted in the metrics, and is never repeated.

use std::sync::Arc;
use std::time::Duration;

use futures::{AsyncBufRead, Stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::api::{
    DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, WatchEvent, WatchParams,
};
use parking_lot::Mutex;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tokio::time::Instant;

use super::large_writes::LargeWrites;
use super::{Error, Observer, Resource, warnings};
use crate::api::names::FIELD_MANAGER;
use crate::observed::{ObjectName, Version};
use crate::wire::render::Apply;

const WRITE_TIMEOUT: Duration = Duration::from_secs(10);
pub(super) const READ_TIMEOUT: Duration = Duration::from_secs(30);

type Built = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

#[derive(Clone)]
pub struct Requests {
    pub client: kube::Client,
    pub large_writes: Arc<LargeWrites>,
    pub(super) observer: Arc<dyn Observer>,
    /// When this replica's Lease runs out. No write starts after that, and none is waited for
    /// beyond it. It is `None` in a process that needs no Lease.
    fence: Arc<Mutex<Option<Instant>>>,
}

impl Requests {
    pub fn new(client: kube::Client, observer: Arc<dyn Observer>) -> Requests {
        Requests {
            client,
            observer,
            large_writes: Arc::default(),
            fence: Arc::default(),
        }
    }

    /// For writes that do not depend on holding the Lease. They may use another connection.
    pub fn unfenced(&self, client: kube::Client) -> Requests {
        Requests {
            client,
            fence: Arc::default(),
            ..self.clone()
        }
    }

    pub fn allow_writes_until(&self, instant: Instant) {
        *self.fence.lock() = Some(instant);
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

    /// The body of one page of a list, unread.
    pub(super) async fn open_page(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        params: &ListParams,
    ) -> Result<impl AsyncBufRead + use<>, Error> {
        let request = resource.at(namespace).list(params).map_err(invalid)?;
        let reply = self.client.request_stream(request);
        self.send("list", resource, Instant::now() + READ_TIMEOUT, reply)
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

    /// As [`Requests::watch`], but each event has only the object's metadata.
    pub(super) async fn watch_metadata<T: Clone + DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        params: &WatchParams,
        version: &str,
    ) -> Result<impl Stream<Item = kube::Result<WatchEvent<T>>> + use<T>, Error> {
        let request = resource.at(namespace).watch_metadata(params, version);
        let events = self.client.request_events(request.map_err(invalid)?);
        self.send("watch", resource, Instant::now() + READ_TIMEOUT, events)
            .await
    }

    /// The version from which a watch sees every later change.
    pub(super) async fn current_version(
        &self,
        resource: Resource,
        namespace: Option<&str>,
    ) -> Result<Version, Error> {
        let request = resource
            .at(namespace)
            .list_metadata(&ListParams::default().limit(1));
        Ok(self
            .read::<Versioned>("list", resource, request)
            .await?
            .version())
    }

    /// An object's version, without its content. `None` if it does not exist.
    pub async fn version_of(
        &self,
        resource: Resource,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Version>, Error> {
        let request = resource
            .at(Some(namespace))
            .get_metadata(name, &GetParams::default());
        match self.read::<Versioned>("get", resource, request).await {
            Err(error) if error.code() == Some(404) => Ok(None),
            found => Ok(Some(found?.version())),
        }
    }

    /// As [`Requests::create`], but a large object waits for its namespace's turn.
    pub(super) async fn create_in_turn<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: &str,
        object: &Value,
    ) -> Result<T, Error> {
        let request = resource
            .at(Some(namespace))
            .create(&post_params(), object.to_string().into_bytes());
        self.write("create", resource, request).await
    }

    pub async fn create<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: &str,
        object: &Value,
    ) -> Result<T, Error> {
        let (created, _) = self
            .create_with_warnings(resource, namespace, object)
            .await?;
        Ok(created)
    }

    /// Also returns what the API server warns of, such as a field that it has dropped.
    pub async fn create_with_warnings<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: &str,
        object: &Value,
    ) -> Result<(T, Vec<String>), Error> {
        let request = resource
            .at(Some(namespace))
            .create(&post_params(), object.to_string().into_bytes());
        let reply = warnings::request(&self.client, request.map_err(invalid)?);
        self.send("create", resource, self.write_limit()?, reply)
            .await
    }

    /// A dry run, which goes through admission and stores nothing.
    pub(super) async fn try_to_create(
        &self,
        resource: Resource,
        namespace: &str,
        object: &Value,
    ) -> Result<(), Error> {
        let params = PostParams {
            dry_run: true,
            ..post_params()
        };
        let request = resource
            .at(Some(namespace))
            .create(&params, object.to_string().into_bytes());
        self.read::<IgnoredAny>("create", resource, request)
            .await
            .map(drop)
    }

    /// A JSON merge patch. One that names a resourceVersion applies to that version only.
    pub async fn patch<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: &str,
        name: &str,
        patch: &Value,
    ) -> Result<T, Error> {
        self.patch_by(resource, namespace, name, &Patch::Merge(patch))
            .await
    }

    pub(super) async fn patch_by<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: &str,
        name: &str,
        patch: &Patch<&Value>,
    ) -> Result<T, Error> {
        // A misspelt field in a policy's rules would otherwise be dropped without a word.
        let params = match resource {
            Resource::HttpRoutes => patch_params().validation_strict(),
            _ => patch_params(),
        };
        let request = resource.at(Some(namespace)).patch(name, &params, patch);
        self.write("patch", resource, request).await
    }

    /// A server-side apply. It creates the object if need be, and takes over the fields it names.
    pub async fn apply<T: DeserializeOwned>(&self, apply: &Apply) -> Result<T, Error> {
        let ObjectName {
            kind,
            namespace,
            name,
        } = &apply.name;
        let resource = Resource::from(*kind);
        let params = PatchParams::apply(&apply.field_manager).force();
        let request =
            resource
                .at(Some(namespace))
                .patch(name, &params, &Patch::Apply(&apply.object));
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
        let send = |request| async move {
            let reply = self.client.request(request);
            self.send(verb, resource, self.write_limit()?, reply).await
        };
        self.large_writes
            .in_turn(request.map_err(invalid)?, send)
            .await
    }

    /// Until when the reply to a write that starts now is waited for.
    fn write_limit(&self) -> Result<Instant, Error> {
        let now = Instant::now();
        let limit = match *self.fence.lock() {
            Some(fence) => fence.min(now + WRITE_TIMEOUT),
            None => now + WRITE_TIMEOUT,
        };
        if limit <= now {
            return Err(Error::NotLeader);
        }
        Ok(limit)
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
        let result = match reply {
            Ok(reply) => reply.map_err(Error::from),
            Err(_elapsed) => Err(Error::Timeout),
        };
        let code = match &result {
            Ok(_) => Some(200),
            Err(error) => error.code(),
        };
        self.observer.requested(verb, resource, code);
        result
    }
}

/// An object or a list, of which only the version is read.
#[derive(serde::Deserialize)]
struct Versioned {
    metadata: ListMeta,
}

impl Versioned {
    fn version(self) -> Version {
        Version(self.metadata.resource_version.unwrap_or_default())
    }
}

fn post_params() -> PostParams {
    PostParams {
        field_manager: Some(FIELD_MANAGER.to_owned()),
        ..Default::default()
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
