//! A scripted HTTP server that remembers what it was asked.

use std::sync::Arc;

use axum::Router;
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, Method, StatusCode, Uri};
use parking_lot::Mutex;
use tokio::net::TcpListener;

use super::{MANIFEST, digest};

#[derive(Clone)]
pub struct Asked {
    pub method: Method,
    pub uri: Uri,
    headers: HeaderMap,
}

impl Asked {
    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }
}

/// Lives as long as the test's runtime.
pub struct Server {
    pub host: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Server {
    pub async fn start(
        answer: impl Fn(&Asked) -> Response + Clone + Send + Sync + 'static,
    ) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Server {
            host: listener.local_addr().unwrap().to_string(),
            asked: Arc::default(),
        };
        let log = server.asked.clone();
        let routes =
            Router::new().fallback(async move |method: Method, uri: Uri, headers: HeaderMap| {
                let asked = Asked {
                    method,
                    uri,
                    headers,
                };
                log.lock().push(asked.clone());
                answer(&asked)
            });
        tokio::spawn(axum::serve(listener, routes).into_future());
        server
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().clone()
    }

    pub fn authorizations(&self) -> Vec<String> {
        self.asked()
            .iter()
            .map(|asked| asked.header("authorization").to_owned())
            .collect()
    }
}

pub fn manifest() -> Response {
    ([("docker-content-digest", digest())], MANIFEST).into_response()
}

/// With a body that no error may repeat.
pub fn status(code: u16) -> Response {
    (StatusCode::from_u16(code).unwrap(), "SECRET").into_response()
}

pub fn challenge(text: &str) -> Response {
    ([("www-authenticate", text)], status(401)).into_response()
}

pub fn redirect(to: &str) -> Response {
    ([("location", to)], status(307)).into_response()
}
