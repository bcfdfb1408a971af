//! The API that an autoscaler reads pods' usage from, with figures that a test makes up.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use axum::extract::{Path, RawQuery, State};
use axum::response::IntoResponse;
use axum::routing::get;
use axum_server::tls_rustls::RustlsConfig;
use chrono::{SecondsFormat, Utc};
use http::{StatusCode, header};
use serde_json::{Value, json};
use tokio::task::{JoinSet, spawn_blocking};

use crate::api::RUNTIME;
use crate::credentials::Identity;
use crate::{Api, free_port, wait_until};

const VERSION: &str = "metrics.k8s.io/v1beta1";

/// Gives the usage of a pod's first container, such as `{"cpu": "80m"}`.
type Meter = Arc<dyn Fn(&Value) -> Value + Send + Sync>;

#[derive(Clone)]
struct Server {
    api: Api,
    /// By namespace.
    meters: Arc<Mutex<HashMap<String, Meter>>>,
}

/// It stays registered after a drop, and then breaks discovery. So keep it as long as its cluster.
pub struct MetricsApi {
    server: Server,
    _task: JoinSet<()>,
}

impl MetricsApi {
    pub(crate) fn start(api: Api, identity: &Identity) -> Result<MetricsApi> {
        let server = Server {
            api,
            meters: Arc::default(),
        };
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()?));
        let tls = RustlsConfig::from_pem_file(&identity.certificate, &identity.key);
        let tls = RUNTIME.block_on(tls)?;
        let pods_path = format!("/apis/{VERSION}/namespaces/{{namespace}}/pods");
        let routes = axum::Router::new()
            .route(&format!("/apis/{VERSION}"), get(discovery))
            .route(&pods_path, get(pods))
            .with_state(server.clone());
        let serve = async move {
            let listener = axum_server::bind_rustls(address, tls);
            let served = listener.serve(routes.into_make_service()).await;
            served.expect("cannot serve metrics");
        };
        let mut task = JoinSet::new();
        task.spawn_on(serve, RUNTIME.handle());
        register(&server.api, address)?;
        Ok(MetricsApi {
            server,
            _task: task,
        })
    }

    /// From now on, `meter` is asked for the usage of each pod in `namespace` that a client selects.
    /// It gives that of the pod's first container, such as `{"cpu": "80m"}`, and may block.
    pub fn measure(
        &self,
        namespace: &str,
        meter: impl Fn(&Value) -> Value + Send + Sync + 'static,
    ) {
        self.server
            .meters()
            .insert(namespace.to_owned(), Arc::new(meter));
    }
}

fn register(api: &Api, address: SocketAddr) -> Result<()> {
    let service = json!({
        "metadata": {"name": "metrics"},
        "spec": {"type": "ExternalName", "externalName": address.ip()},
    });
    api.post("/api/v1/namespaces/kube-system/services", &service)?;
    let registration = json!({
        "metadata": {"name": "v1beta1.metrics.k8s.io"},
        "spec": {
            "group": "metrics.k8s.io",
            "version": "v1beta1",
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
            "insecureSkipTLSVerify": true,
            "service": {"namespace": "kube-system", "name": "metrics", "port": address.port()},
        },
    });
    api.post("/apis/apiregistration.k8s.io/v1/apiservices", &registration)?;
    wait_until("the metrics API to be served", || {
        api.get(&format!("/apis/{VERSION}")).is_ok()
    });
    Ok(())
}

impl Server {
    fn meters(&self) -> MutexGuard<'_, HashMap<String, Meter>> {
        self.meters.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read(&self, namespace: &str, query: &str) -> Option<Value> {
        let meter = self.meters().get(namespace)?.clone();
        let path = format!("/api/v1/namespaces/{namespace}/pods?{query}");
        let selected = self.api.get(&path).ok()?;
        let reading = |pod: &Value| {
            json!({
                "metadata": {"name": pod["metadata"]["name"], "namespace": namespace},
                "timestamp": Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true),
                // An autoscaler ignores a pod's CPU until it has been ready for a whole window.
                "window": "0s",
                "containers": [{"name": pod["spec"]["containers"][0]["name"], "usage": meter(pod)}],
            })
        };
        let items: Vec<_> = selected["items"].as_array()?.iter().map(reading).collect();
        Some(json!({"apiVersion": VERSION, "kind": "PodMetricsList", "items": items}))
    }
}

async fn discovery() -> impl IntoResponse {
    let pods = json!({"name": "pods", "kind": "PodMetrics", "namespaced": true, "verbs": ["list"]});
    reply(json!({
        "apiVersion": "v1",
        "kind": "APIResourceList",
        "groupVersion": VERSION,
        "resources": [pods],
    }))
}

async fn pods(
    State(server): State<Server>,
    Path(namespace): Path<String>,
    RawQuery(query): RawQuery,
) -> impl IntoResponse {
    let list = spawn_blocking(move || server.read(&namespace, &query.unwrap_or_default())).await;
    list.ok()
        .flatten()
        .map(reply)
        .ok_or(StatusCode::SERVICE_UNAVAILABLE)
}

fn reply(body: Value) -> impl IntoResponse {
    (
        [(header::CONTENT_TYPE, "application/json")],
        body.to_string(),
    )
}
