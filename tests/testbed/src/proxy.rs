//! A loopback proxy in front of the real API server, with which a test steps between a program's
//! decision and its request.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::{Method, StatusCode};
use serde_json::json;
use tokio::task::AbortHandle;

use crate::api::{Api, RUNTIME};
use crate::clients::write_kubeconfig;

pub struct Call {
    pub method: Method,
    /// With the query.
    pub path: String,
    pub body: String,
}

pub enum Verdict {
    Forward,
    /// Answers with this status code, and forwards nothing.
    Refuse(u16),
    /// Forwards the request, and then answers as a gateway that timed out.
    LoseReply,
}

pub struct Proxy {
    kubeconfig: PathBuf,
    task: AbortHandle,
}

impl Proxy {
    /// Forwards with the credentials of `kubeconfig`. `judge` sees each call first, and may block.
    pub fn start(kubeconfig: &Path, judge: impl Fn(&Call) -> Verdict + Send + Sync + 'static) -> Result<Proxy> {
        let (upstream, judge) = (Api::new(kubeconfig)?.client, Arc::new(judge));
        let namespace = upstream.default_namespace().to_owned();
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
        let server = json!({"server": format!("http://{}", listener.local_addr()?)});
        let relay = async move |request: Request| {
            relay(&upstream, judge, request).await.unwrap_or_else(|error| refusal(502, &error.to_string()))
        };
        let task = RUNTIME.spawn(axum::serve(listener, Router::new().fallback(relay)).into_future());
        let dir = kubeconfig.parent().unwrap_or(Path::new("."));
        Ok(Proxy { kubeconfig: write_kubeconfig(dir, &server, &namespace, &json!({}))?, task: task.abort_handle() })
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn relay(
    upstream: &kube::Client,
    judge: Arc<impl Fn(&Call) -> Verdict + Send + Sync + 'static>,
    request: Request,
) -> Result<Response> {
    let (mut head, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await?;
    head.headers.remove(http::header::HOST);
    let call =
        Call { method: head.method.clone(), path: head.uri.to_string(), body: String::from_utf8(body.to_vec())? };
    let verdict = tokio::task::spawn_blocking(move || judge(&call)).await?;
    if let Verdict::Refuse(code) = verdict {
        return Ok(refusal(code, "refused by the test"));
    }
    let reply = upstream.send(Request::from_parts(head, body.into())).await?;
    Ok(if let Verdict::LoseReply = verdict { refusal(504, "the reply was lost") } else { reply.map(Body::new) })
}

fn refusal(code: u16, message: &str) -> Response {
    let status = json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "message": message});
    (StatusCode::from_u16(code).unwrap_or(StatusCode::BAD_GATEWAY), status.to_string()).into_response()
}
