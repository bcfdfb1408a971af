//! A webhook that takes notifications, or fails to.

use std::sync::Arc;

use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;

use super::*;

pub const TOKEN: &str = "s3cr3t-path";

#[derive(Default)]
pub struct Inbox {
    /// Without one, the receiver never answers.
    pub status: Option<StatusCode>,
    pub tried: Vec<Value>,
    pub taken: Vec<(HeaderMap, String)>,
}

pub struct Receiver {
    pub address: String,
    pub inbox: Arc<Mutex<Inbox>>,
    _runtime: tokio::runtime::Runtime,
}

impl Receiver {
    pub fn start() -> Receiver {
        let (runtime, inbox) = (
            tokio::runtime::Runtime::new().unwrap(),
            Arc::<Mutex<Inbox>>::default(),
        );
        let listener = runtime
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        let (address, shared) = (listener.local_addr().unwrap().to_string(), inbox.clone());
        let answer = async move |headers: HeaderMap, body: String| {
            shared
                .lock()
                .tried
                .push(serde_json::from_str(&body).unwrap());
            let Some(status) = shared.lock().status else {
                return std::future::pending().await;
            };
            shared
                .lock()
                .taken
                .extend(status.is_success().then_some((headers, body)));
            status
        };
        let routes = axum::Router::new().route(&format!("/{TOKEN}"), axum::routing::post(answer));
        runtime.spawn(axum::serve(listener, routes).into_future());
        Receiver {
            address,
            inbox,
            _runtime: runtime,
        }
    }

    pub fn url(&self) -> String {
        format!("http://{}/{TOKEN}", self.address)
    }

    pub fn store_in(&self, project: &Project) {
        let values = json!({"url": self.url() + "\n", "key": "whsec_c2VjcmV0"});
        project.post(
            "secrets",
            json!({"metadata": {"name": "chat"}, "stringData": values}),
        );
    }

    pub fn taken(&self) -> Vec<Value> {
        self.inbox
            .lock()
            .taken
            .iter()
            .map(|(_, body)| serde_json::from_str(body).unwrap())
            .collect()
    }
}
