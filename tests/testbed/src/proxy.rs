//! A loopback proxy in front of the real API server, with which a test steps between a program's
//! decision and its request.

use std::io;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use futures::{AsyncBufRead, AsyncBufReadExt, FutureExt, StreamExt, stream};
use http::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::task::AbortHandle;
use tokio::time::sleep;

use crate::api::{Api, RUNTIME};
use crate::clients::write_kubeconfig;

pub struct Call {
    pub method: Method,
    /// With the query.
    pub path: String,
    pub body: String,
}

#[derive(Clone, Copy, Debug)]
pub enum Treatment {
    Forward,
    /// Answers with this status code, and forwards nothing.
    Refuse(u16),
    /// Answers 403 with this message, as an admission plugin does.
    Forbid(&'static str),
    /// Forwards the request, and then answers as a gateway that timed out.
    LoseReply,
    DelayRequest(Duration),
    DelayReply(Duration),
    /// For a watch: each event comes `lag` late, and it breaks after `lasts`.
    Spoil {
        lag: Duration,
        lasts: Duration,
        end: Break,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Break {
    /// The connection is dropped.
    Cut,
    /// The last event is 410 Gone.
    Gone,
}

#[derive(Clone, Default)]
struct Ledger(Arc<Mutex<Vec<Treatment>>>);

impl Ledger {
    fn note(&self, verdict: Treatment) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(verdict);
    }
}

pub struct Proxy {
    kubeconfig: PathBuf,
    ledger: Ledger,
    task: AbortHandle,
}

impl Proxy {
    /// Forwards with the credentials of `kubeconfig`. `judge` sees each call first, and may block.
    pub fn start(
        kubeconfig: &Path,
        judge: impl Fn(&Call) -> Treatment + Send + Sync + 'static,
    ) -> Result<Proxy> {
        let (upstream, judge) = (Api::new(kubeconfig)?.client, Arc::new(judge));
        let namespace = upstream.default_namespace().to_owned();
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
        let server = json!({"server": format!("http://{}", listener.local_addr()?)});
        let ledger = Ledger::default();
        let notes = ledger.clone();
        let relay = async move |request: Request| {
            relay(&upstream, judge, notes, request)
                .await
                .unwrap_or_else(|error| refusal(502, &error.to_string()))
        };
        let task =
            RUNTIME.spawn(axum::serve(listener, Router::new().fallback(relay)).into_future());
        let dir = kubeconfig.parent().unwrap_or(Path::new("."));
        let kubeconfig = write_kubeconfig(dir, &server, &namespace, &json!({}))?;
        Ok(Proxy {
            kubeconfig,
            ledger,
            task: task.abort_handle(),
        })
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// The verdicts that took effect. That leaves out a lost reply to a request that failed anyway,
    /// and a watch that ended before it could be broken.
    pub fn faults(&self) -> Vec<Treatment> {
        self.ledger
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn relay(
    upstream: &kube::Client,
    judge: Arc<impl Fn(&Call) -> Treatment + Send + Sync + 'static>,
    ledger: Ledger,
    request: Request,
) -> Result<Response> {
    let (mut head, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await?;
    head.headers.remove(http::header::HOST);
    let call = Call {
        method: head.method.clone(),
        path: head.uri.to_string(),
        body: String::from_utf8_lossy(&body).into_owned(),
    };
    let verdict = tokio::task::spawn_blocking(move || judge(&call)).await?;
    let request = Request::from_parts(head, Vec::from(body));
    let forward = async |request: Request<Vec<u8>>| {
        anyhow::Ok(upstream.send(request.map(Into::into)).await?.map(Body::new))
    };
    let reply = match verdict {
        Treatment::Forward => return forward(request).await,
        Treatment::Refuse(code) => refusal(code, "refused by the test"),
        Treatment::Forbid(message) => refusal(403, message),
        Treatment::LoseReply => {
            if forward(request).await?.status().is_success() {
                ledger.note(verdict);
            }
            return Ok(refusal(504, "the reply was lost"));
        }
        Treatment::DelayRequest(span) => {
            sleep(span).await;
            forward(request).await?
        }
        Treatment::DelayReply(span) => {
            let reply = forward(request).await?;
            sleep(span).await;
            reply
        }
        Treatment::Spoil { lag, lasts, end } => {
            let events = upstream.request_stream(request).await?;
            return Ok(Response::new(spoiled(events, lag, lasts, end, move || {
                ledger.note(verdict)
            })));
        }
    };
    ledger.note(verdict);
    Ok(reply)
}

fn spoiled(
    events: impl AsyncBufRead + Send + 'static,
    lag: Duration,
    lasts: Duration,
    end: Break,
    on_break: impl FnOnce() + Send + 'static,
) -> Body {
    // The waits overlap, so that a burst is as late as one event.
    let late = events
        .lines()
        .map(move |line| sleep(lag).map(|()| Ok(line? + "\n")))
        .buffered(1000);
    let last = async move {
        on_break();
        match end {
            Break::Cut => Err(io::Error::from(io::ErrorKind::ConnectionReset)),
            Break::Gone => Ok(format!(
                "{}\n",
                json!({"type": "ERROR", "object": status(410, "too old")})
            )),
        }
    };
    Body::from_stream(late.take_until(sleep(lasts)).chain(stream::once(last)))
}

fn refusal(code: u16, message: &str) -> Response {
    (
        StatusCode::from_u16(code).unwrap_or(StatusCode::BAD_GATEWAY),
        status(code, message).to_string(),
    )
        .into_response()
}

fn status(code: u16, message: &str) -> Value {
    // A client takes a 409 with no reason to mean that the object exists.
    let reason = if code == 409 { "Conflict" } else { "" };
    json!({
        "apiVersion": "v1",
        "kind": "Status",
        "status": "Failure",
        "code": code,
        "reason": reason,
        "message": message,
    })
}
