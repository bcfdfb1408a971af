//! A blocking JSON client, so that a test reads as a plain sequence of steps.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use anyhow::Result;
use chrono::{DateTime, Utc};
use futures::{AsyncBufReadExt, TryStreamExt};
use http::{Method, Request, header};
use kube::config::Kubeconfig;
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio::task::AbortHandle;

pub(crate) static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Runtime::new().expect("cannot start a runtime"));

/// The API server's answer to a request that it did not carry out. Code 0 means that there was
/// none.
#[derive(Debug)]
pub struct Refusal {
    pub code: u16,
    pub message: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}

impl std::error::Error for Refusal {}

pub type Reply = Result<Value, Refusal>;

#[derive(Clone)]
pub struct Api {
    pub(crate) client: kube::Client,
}

impl Api {
    pub fn new(kubeconfig: &Path) -> Result<Api> {
        RUNTIME.block_on(async {
            let file = Kubeconfig::read_from(kubeconfig)?;
            let mut config =
                kube::Config::from_custom_kubeconfig(file, &Default::default()).await?;
            config.proxy_url = None;
            config.default_retry = false;
            Ok(Api {
                client: config.try_into()?,
            })
        })
    }

    pub fn get(&self, path: &str) -> Reply {
        RUNTIME.block_on(self.send(Method::GET, path, "json", &Value::Null))
    }

    pub fn post(&self, path: &str, object: &Value) -> Reply {
        RUNTIME.block_on(self.send(Method::POST, path, "json", object))
    }

    pub fn post_yaml(&self, path: &str, yaml: &str) -> Reply {
        RUNTIME.block_on(self.send_bytes(Method::POST, path, "yaml", yaml.into()))
    }

    pub fn put(&self, path: &str, object: &Value) -> Reply {
        RUNTIME.block_on(self.send(Method::PUT, path, "json", object))
    }

    /// A JSON merge patch.
    pub fn patch(&self, path: &str, patch: &Value) -> Reply {
        RUNTIME.block_on(self.send(Method::PATCH, path, "merge-patch+json", patch))
    }

    /// A server-side apply, which takes over any field that someone else manages.
    pub fn apply(&self, path: &str, object: &Value) -> Reply {
        let path = format!("{path}?fieldManager=test&force=true");
        RUNTIME.block_on(self.send(Method::PATCH, &path, "apply-patch+yaml", object))
    }

    pub fn delete(&self, path: &str) -> Reply {
        RUNTIME.block_on(self.send(Method::DELETE, path, "json", &Value::Null))
    }

    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        format: &str,
        body: &Value,
    ) -> Reply {
        let body = if body.is_null() {
            vec![]
        } else {
            body.to_string().into_bytes()
        };
        self.send_bytes(method, path, format, body).await
    }

    async fn send_bytes(&self, method: Method, path: &str, format: &str, body: Vec<u8>) -> Reply {
        let request = Request::builder().method(method).uri(path);
        let request = request
            .header(header::CONTENT_TYPE, format!("application/{format}"))
            .body(body);
        self.client
            .request(request.expect("the path is not a URL"))
            .await
            .map_err(|error| match error {
                kube::Error::Api(status) => Refusal {
                    code: status.code,
                    message: status.message,
                },
                other => Refusal {
                    code: 0,
                    message: other.to_string(),
                },
            })
    }

    /// Records every version of every object in a collection, starting with what is there now.
    pub fn record(&self, collection: &str) -> Result<Recording> {
        let list = self.get(collection)?;
        let present = list["items"].as_array().into_iter().flatten();
        let changes = present.map(|object| Change {
            object: object.clone(),
            deleted: false,
            seen_at: Utc::now(),
        });
        let changes = Arc::new(Mutex::new(changes.collect::<Vec<_>>()));

        let version_of = |object: &Value| {
            object["metadata"]["resourceVersion"]
                .as_str()
                .expect("a stored object has a version")
                .to_owned()
        };
        let joint = if collection.contains('?') { '&' } else { '?' };
        let (watch, mut version) = (
            format!("{collection}{joint}watch=true&resourceVersion="),
            version_of(&list),
        );
        let (client, sink) = (self.client.clone(), changes.clone());
        let task = RUNTIME.spawn(async move {
            // The API server drops a watcher that falls behind. Going on from the last version
            // leaves no gap.
            loop {
                let request = Request::get(format!("{watch}{version}"))
                    .body(vec![])
                    .expect("the path is not a URL");
                let Ok(events) = client.request_stream(request).await else {
                    return;
                };
                let mut lines = Box::pin(events).lines();
                while let Ok(Some(line)) = lines.try_next().await {
                    let mut event: Value =
                        serde_json::from_str(&line).expect("a watch event is JSON");
                    if event["type"] == "ERROR" {
                        return;
                    }
                    version = version_of(&event["object"]);
                    let change = Change {
                        deleted: event["type"] == "DELETED",
                        object: event["object"].take(),
                        seen_at: Utc::now(),
                    };
                    sink.lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .push(change);
                }
            }
        });
        Ok(Recording {
            changes,
            task: task.abort_handle(),
        })
    }
}

#[derive(Clone, Debug)]
pub struct Change {
    pub object: Value,
    pub deleted: bool,
    pub seen_at: DateTime<Utc>,
}

pub struct Recording {
    changes: Arc<Mutex<Vec<Change>>>,
    task: AbortHandle,
}

impl Recording {
    /// The first change for which `holds`, from position `start` on.
    pub fn find(&self, start: usize, holds: impl Fn(&Value) -> bool) -> Option<Change> {
        let changes = self.changes.lock().unwrap_or_else(PoisonError::into_inner);
        changes[start..]
            .iter()
            .find(|change| holds(&change.object))
            .cloned()
    }

    pub fn position(&self) -> usize {
        self.changes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .len()
    }

    /// # Panics
    ///
    /// If the watch has ended, as a history with a gap would prove nothing.
    pub fn changes(&self) -> Vec<Change> {
        assert!(!self.task.is_finished(), "the recording's watch has ended");
        self.changes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// As [`Recording::changes`], but it forgets them, so that a long run need not hold them all.
    pub fn drain(&self) -> Vec<Change> {
        assert!(!self.task.is_finished(), "the recording's watch has ended");
        std::mem::take(&mut self.changes.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// The body of a successful plain-HTTP GET from `address`, such as `127.0.0.1:8080`.
pub fn http_get(address: &str, path: &str) -> Result<String> {
    http(address, Request::get(path).body(vec![])?)
}

pub(crate) fn http(address: &str, request: Request<Vec<u8>>) -> Result<String> {
    RUNTIME.block_on(async {
        let mut config = kube::Config::new(format!("http://{address}").parse()?);
        config.default_retry = false;
        Ok(kube::Client::try_from(config)?
            .request_text(request)
            .await?)
    })
}
