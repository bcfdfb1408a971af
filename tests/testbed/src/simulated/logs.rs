//! The part of the kubelet's API that `kubectl logs` reaches.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use axum::body::Body;
use axum::extract::{self, RawQuery, State};
use axum::routing::get;
use axum_server::tls_rustls::RustlsConfig;
use http::StatusCode;
use k8s_openapi::api::core::v1::{Container, Pod};
use kube::ResourceExt;

use crate::credentials::Identity;

/// A namespace, a pod and a container.
type Key = (String, String, String);

#[derive(Clone)]
struct Log {
    file: PathBuf,
    growing: bool,
    previous_is_gone: bool,
}

#[derive(Clone, Default)]
pub(super) struct Logs(Arc<Mutex<HashMap<Key, Log>>>);

impl Logs {
    /// Starts a container's log. A scripted container's one line is its command.
    pub fn begin(&self, dir: &Path, pod: &Pod, container: &Container, scripted: bool) -> PathBuf {
        let file = dir.join(format!(
            "{}-{}.log",
            pod.uid().unwrap_or_default(),
            container.name
        ));
        let command = container.command.clone().unwrap_or_default().join(" ");
        let line = format!(
            "simulating {} {command}\n",
            container.image.as_deref().unwrap_or_default()
        );
        // The folder is gone if the cluster is stopping.
        let _ = std::fs::write(&file, if scripted { &line } else { "" });
        self.all().insert(
            key(pod, container),
            Log {
                file: file.clone(),
                growing: true,
                previous_is_gone: (container.image.as_deref())
                    .is_some_and(|image| image.ends_with(":no-previous-log")),
            },
        );
        file
    }

    pub fn end(&self, pod: &Pod, container: &Container) {
        let uid = pod.uid().unwrap_or_default();
        let mut all = self.all();
        // A later pod of the same name may have taken the entry over.
        if let Some(log) = all
            .get_mut(&key(pod, container))
            .filter(|log| log.file.to_string_lossy().contains(&uid))
        {
            log.growing = false;
        }
    }

    pub fn close(&self, pod: &Pod) {
        let containers = pod.spec.iter().flat_map(|spec| {
            spec.init_containers
                .iter()
                .flatten()
                .chain(&spec.containers)
        });
        containers.for_each(|container| self.end(pod, container));
    }

    /// The port, and the server to run on it.
    pub async fn server(
        &self,
        identity: &Identity,
    ) -> Result<(u16, impl Future<Output = ()> + use<>)> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, crate::free_port()?));
        let tls = RustlsConfig::from_pem_file(&identity.certificate, &identity.key).await?;
        let routes = axum::Router::new()
            .route("/containerLogs/{namespace}/{pod}/{container}", get(read))
            .with_state(self.clone());
        let serve = axum_server::bind_rustls(address, tls).serve(routes.into_make_service());
        Ok((address.port(), async {
            serve.await.expect("cannot serve logs")
        }))
    }

    fn all(&self) -> MutexGuard<'_, HashMap<Key, Log>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn key(pod: &Pod, container: &Container) -> Key {
    (
        pod.namespace().unwrap_or_default(),
        pod.name_any(),
        container.name.clone(),
    )
}

async fn read(
    State(logs): State<Logs>,
    extract::Path(key): extract::Path<Key>,
    RawQuery(query): RawQuery,
) -> Result<Body, StatusCode> {
    let log = logs.all().get(&key).cloned().ok_or(StatusCode::NOT_FOUND)?;
    let query = query.unwrap_or_default();
    if log.previous_is_gone && query.contains("previous=true") {
        return Ok("unable to retrieve container logs for containerd://4ece2248".into());
    }
    let (file, follow) = (log.file, query.contains("follow=true"));
    let chunks = futures::stream::unfold(Some(0), move |offset| {
        let growing = follow
            && logs
                .all()
                .get(&key)
                .is_some_and(|log| log.growing && log.file == file);
        let bytes = std::fs::read(&file).unwrap_or_default();
        async move {
            let new = bytes.get(offset?..)?.to_vec();
            if growing && new.is_empty() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            Some((Ok::<_, std::io::Error>(new), growing.then_some(bytes.len())))
        }
    });
    Ok(Body::from_stream(chunks))
}
