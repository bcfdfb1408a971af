//! Sends requests to the API server with the daemon's own credentials. Bodies are untyped, so that
//! fields which this program does not know pass through.

use std::time::Duration;

use futures::TryStreamExt;
use http::{Method, Request, Response, StatusCode, header, request};
use kube::api::{ListParams, WatchEvent};
use kube::client::Body;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::timeout;

use super::format::Format;
use super::memory::{Memory, ONE_OBJECT};
use super::response::StatusError;
use crate::cluster::{Error, Listing, Requests, Resource};
use crate::wire::raw::Raw;

/// A little longer than the minute after which the API server itself gives up on a request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(65);
/// How many times a write is tried before its conflict is returned to the caller.
pub const MAX_CONFLICTS: usize = 10;

#[derive(Clone)]
pub struct Upstream {
    pub requests: Requests,
    /// What is read from a reply is charged to this.
    pub memory: Memory,
}

impl Upstream {
    /// Every replica serves this API, so `requests` must not depend on holding the leader's Lease.
    pub fn new(requests: &Requests) -> Upstream {
        Upstream {
            requests: requests.clone(),
            memory: Memory::default(),
        }
    }

    /// Returns the reply with its body unread. Only a 401 is turned into an error.
    pub async fn send(
        &self,
        head: request::Builder,
        body: Vec<u8>,
    ) -> Result<Response<Body>, StatusError> {
        let request = head.body(body).map_err(StatusError::bad_request)?;
        let send = |request: Request<Vec<u8>>| {
            Box::pin(self.requests.client.send(request.map(Into::into)))
        };
        let reply = timeout(
            REQUEST_TIMEOUT,
            self.requests.large_writes.in_turn(request, send),
        )
        .await;
        let reply = reply.map_err(|_| Error::Timeout)??;
        if reply.status() == StatusCode::UNAUTHORIZED {
            return Err(StatusError::relayed(reply.status(), &[]));
        }
        Ok(reply)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, StatusError> {
        self.read(self.send(Request::get(path), vec![]).await?)
            .await
    }

    /// As [`Upstream::get`], for an object of any size.
    pub async fn get_raw(&self, path: &str) -> Result<Raw, StatusError> {
        self.read_raw(self.send(Request::get(path), vec![]).await?)
            .await
    }

    pub fn list(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        params: ListParams,
    ) -> Result<Listing, StatusError> {
        self.memory.reserve(ONE_OBJECT)?;
        Ok(self.requests.list(resource, namespace, params))
    }

    pub async fn find<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, StatusError> {
        if_found(self.get(path).await)
    }

    pub async fn find_raw(&self, path: &str) -> Result<Option<Raw>, StatusError> {
        if_found(self.get_raw(path).await)
    }

    pub async fn read<T: DeserializeOwned>(&self, reply: Response<Body>) -> Result<T, StatusError> {
        let body = self.body_of(reply).await?;
        self.memory.reserve_to_parse(&body, "the object")?;
        parse(&body)
    }

    pub async fn read_raw(&self, reply: Response<Body>) -> Result<Raw, StatusError> {
        let body = self.body_of(reply).await?;
        self.memory.reserve_to_view(&body)?;
        parse(&body)
    }

    /// For the reply to a write that has been made. It is never answered with 429, because the
    /// caller would then repeat the write.
    pub async fn read_written(&self, reply: Response<Body>) -> Result<Value, StatusError> {
        Upstream::new(&self.requests).read(reply).await
    }

    async fn body_of(&self, reply: Response<Body>) -> Result<Vec<u8>, StatusError> {
        let code = reply.status();
        let mut chunks = axum::body::Body::new(reply.into_body()).into_data_stream();
        let mut body = vec![];
        let collect = async {
            while let Some(chunk) = chunks.try_next().await.map_err(StatusError::unavailable)? {
                self.memory.reserve(body.len() + chunk.len())?;
                body.extend_from_slice(&chunk);
            }
            Ok::<_, StatusError>(())
        };
        timeout(REQUEST_TIMEOUT, collect)
            .await
            .map_err(|_| Error::Timeout)??;
        if !code.is_success() {
            return Err(StatusError::relayed(code, &body));
        }
        Ok(body)
    }

    pub async fn write(
        &self,
        method: Method,
        path: &str,
        format: Format,
        body: &Value,
    ) -> Result<Value, StatusError> {
        let head = Request::builder()
            .method(method)
            .uri(path)
            .header(header::USER_AGENT, "rolloutd");
        let head = head.header(header::CONTENT_TYPE, <&str>::from(format));
        self.read_written(self.send(head, body.to_string().into_bytes()).await?)
            .await
    }

    /// The object once `holds` is true of it, or `None` if that takes longer than `limit`.
    pub async fn await_object(
        &self,
        collection: &str,
        name: &str,
        limit: Duration,
        holds: impl Fn(&Value) -> bool,
    ) -> Result<Option<Value>, StatusError> {
        let selection = format!("{collection}?fieldSelector=metadata.name%3D{name}");
        // List first. A watch with no resourceVersion waits for the API server's cache, and with an
        // older etcd it times out.
        let list: Value = self.get(&selection).await?;
        if let Some(object) = list["items"].get(0).filter(|object| holds(object)) {
            return Ok(Some(object.clone()));
        }
        let version = list["metadata"]["resourceVersion"]
            .as_str()
            .unwrap_or_default();
        let request = Request::get(format!("{selection}&watch=true&resourceVersion={version}"));
        let request = request.body(vec![]).map_err(StatusError::bad_request)?;
        let watch = async {
            let mut events =
                Box::pin(Box::pin(self.requests.client.request_events(request)).await?);
            while let Some(event) = events.try_next().await? {
                match event {
                    WatchEvent::Added(object) | WatchEvent::Modified(object) if holds(&object) => {
                        return Ok(Some(object));
                    }
                    WatchEvent::Error(status) => return Err(Error::Refused(status).into()),
                    _ => {}
                }
            }
            Err(StatusError::unavailable("the API server has ended a watch"))
        };
        timeout(limit, watch).await.unwrap_or(Ok(None))
    }
}

fn if_found<T>(result: Result<T, StatusError>) -> Result<Option<T>, StatusError> {
    match result {
        Err(error) if error.code == StatusCode::NOT_FOUND => Ok(None),
        found => found.map(Some),
    }
}

/// The parser's message is dropped, because it could quote a Secret.
fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, StatusError> {
    serde_json::from_slice(body)
        .map_err(|_| StatusError::unavailable("the API server's reply cannot be read"))
}
