//! Serves `oc logs dc/NAME`. That is the application's log if the latest revision is Complete, and
//! otherwise the log of the rollout.

use std::time::Duration;

use axum::body::Body;
use http::{HeaderValue, Request, Response, header};
use kube::api::ListParams;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::access::{Permission, Verb};
use super::call::Call;
use super::live_config::LiveConfig;
use super::proxy;
use super::response::{ApiResult, StatusError};
use super::upstream::Upstream;
use crate::api::{Phase, Spec, keys, names};
use crate::cluster::logs::{Extent, Follower, Style, attempt_pods};
use crate::cluster::{EventLog, Resource};
use crate::config::request::Rejected;
use crate::observed::{Kind, Observed, Pod, PodPhase, Revision, Role, WorkloadKey};
use crate::wire::raw::Raw;
use crate::wire::view;

/// How long a revision and its deployer pod may take to appear.
const START_TIMEOUT: Duration = Duration::from_secs(50);
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// The query parameters that are passed on to the pod's log.
const OPTIONS: [&str; 6] = [
    "follow",
    "sinceSeconds",
    "sinceTime",
    "timestamps",
    "tailLines",
    "limitBytes",
];

pub async fn serve(call: &Call, config: &WorkloadKey) -> ApiResult {
    let version = match call.parameter("version").map(|text| text.parse::<u64>()) {
        None => None,
        Some(Ok(number)) => Some(number),
        Some(Err(_)) => {
            return Err(StatusError::bad_request(
                "the version has to be a revision's number",
            ));
        }
    };
    let timeout = if call.flag("nowait") {
        Duration::ZERO
    } else {
        START_TIMEOUT
    };
    let give_up_at = Instant::now() + timeout;
    loop {
        let may_wait = Instant::now() < give_up_at;
        if let Some(response) = try_serve(call, config, version, may_wait).await? {
            // A log may be followed for hours, and is passed on line by line.
            call.upstream.memory.keep(0);
            return Ok(response);
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// Returns `None` if the log has not begun yet.
async fn try_serve(
    call: &Call,
    config: &WorkloadKey,
    version: Option<u64>,
    may_wait: bool,
) -> Result<Option<Response<Body>>, StatusError> {
    let live = LiveConfig::read(&call.upstream, config).await?;
    let request = live.request()?;
    let newest = request.history.latest_number();
    // Right after a change, the caller means the revision that is about to be made.
    let status = &request.config.status;
    let is_due = status.observed_generation < request.config.generation
        || (request.is_revision_due() && status.held_back().is_none());
    if may_wait && is_due && version.is_none_or(|number| number > newest) {
        return Ok(None);
    }
    let mut number = version.unwrap_or(newest);
    if call.flag("previous") {
        number = number.saturating_sub(1);
    }
    let revision = match request.history.numbered(number) {
        Some(revision) => revision,
        None if newest == 0 => return Err(Rejected::NoRevision.into()),
        None => return Err(Rejected::NoSuchRevision(number).into()),
    };

    if number == newest && revision.phase == Phase::Complete {
        let seen = pods(&call.upstream, revision, keys::REVISION_LABEL).await?;
        let Some(pod) = best_app_pod(&seen, revision) else {
            return Err(StatusError::bad_request(format!(
                "{} has no pods",
                revision.id.name
            )));
        };
        let container = default_container(&live.config, request.spec);
        return pod_log(call, pod, container).await.map(Some);
    }
    if revision.is_podless() {
        return podless_log(call, config, revision).await.map(Some);
    }
    let seen = pods(&call.upstream, revision, keys::DEPLOYER_FOR).await?;
    let deployer = attempt_pods(&seen, revision)
        .into_iter()
        .find(|pod| pod.role == Role::Deployer);
    if may_wait && revision.phase.is_in_progress() && !deployer.is_some_and(has_begun) {
        return Ok(None);
    }
    let deployer = deployer.ok_or_else(|| no_logs(revision))?;
    pod_log(call, deployer, names::DEPLOYER_CONTAINER)
        .await
        .map(Some)
}

/// The container that kubectl would choose: the annotated one, or else the first.
fn default_container<'a>(config: &'a Value, spec: &'a Spec) -> &'a str {
    let annotations = &config["spec"]["template"]["metadata"]["annotations"];
    if let Some(name) = annotations["kubectl.kubernetes.io/default-container"].as_str() {
        return name;
    }
    let Ok(outline) = &spec.template.outline else {
        return "";
    };
    outline.containers.first().map_or("", |first| &first.name)
}

async fn pod_log(call: &Call, pod: &Pod, default_container: &str) -> ApiResult {
    let namespace = &pod.id.namespace;
    let name = &pod.id.name;
    call.require(Permission {
        subresource: "log",
        ..Permission::to_get("pods", namespace, name)
    })
    .await?;
    let container = call.parameter("container");
    let query = url::form_urlencoded::Serializer::new(call.query_of(&OPTIONS))
        .append_pair(
            "container",
            container.as_deref().unwrap_or(default_container),
        )
        .finish();
    let head = Request::get(format!(
        "/api/v1/namespaces/{namespace}/pods/{name}/log?{query}"
    ));
    Ok(proxy::verbatim(call.upstream.send(head, vec![]).await?))
}

fn no_logs(revision: &Revision) -> StatusError {
    StatusError::bad_request(format!(
        "{} has no logs: its pods never ran, or have been removed",
        revision.id.name
    ))
}

/// The log of a rollout that has no deployer pod: its events, with its hooks' logs between them.
async fn podless_log(call: &Call, config: &WorkloadKey, revision: &Revision) -> ApiResult {
    call.require(Permission {
        subresource: "log",
        ..Permission::to_get("pods", &config.namespace, "")
    })
    .await?;
    call.require(Permission {
        verb: Verb::List,
        ..Permission::to_get("events", &config.namespace, "")
    })
    .await?;
    let upstream = call.upstream.clone();
    let (lines, mut received) = mpsc::channel(1);
    let extent = if call.flag("follow") {
        Extent::ToTheEnd
    } else {
        Extent::SoFar
    };
    let mut event_log = EventLog::new(Follower::sending(
        upstream.requests.client.clone(),
        Style::Prefixed,
        extent,
        lines.clone(),
    ));
    let seen = pods(&upstream, revision, keys::DEPLOYER_FOR).await?;
    let has_ended = event_log
        .catch_up(&upstream.requests, &seen, revision)
        .await?;
    if has_ended && !event_log.has_told_any() {
        return Err(no_logs(revision));
    }
    if !has_ended && extent == Extent::ToTheEnd {
        let config = config.clone();
        let number = revision.number;
        tokio::spawn(async move {
            let followed = tokio::select! {
                followed = follow(&upstream, &config, number, &mut event_log) => followed,
                // The caller has disconnected.
                () = lines.closed() => return,
            };
            if let Err(error) = followed {
                let line = format!("--> Cannot follow the rollout any further: {error}");
                event_log.follower.tell(line);
            }
        });
    }
    let lines = futures::stream::poll_fn(move |context| {
        received
            .poll_recv(context)
            .map(|line| line.map(Ok::<_, StatusError>))
    });
    let mut response = Response::new(Body::from_stream(lines));
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    Ok(response)
}

async fn follow(
    upstream: &Upstream,
    config: &WorkloadKey,
    number: u64,
    event_log: &mut EventLog,
) -> Result<(), StatusError> {
    loop {
        tokio::time::sleep(EventLog::INTERVAL).await;
        let live = LiveConfig::read(upstream, config).await?;
        let revision = live.request()?.history.numbered(number);
        let revision = revision.ok_or(Rejected::NoSuchRevision(number))?;
        let seen = pods(upstream, revision, keys::DEPLOYER_FOR).await?;
        let has_ended = event_log
            .catch_up(&upstream.requests, &seen, revision)
            .await?;
        if has_ended {
            return Ok(());
        }
    }
}

/// Lists the pods that have the revision's name as the value of `label`.
async fn pods(
    upstream: &Upstream,
    revision: &Revision,
    label: &str,
) -> Result<Observed, StatusError> {
    let selection = ListParams::default().labels(&format!("{label}={}", revision.id.name));
    let mut pods = upstream.list(Resource::Pods, Some(&revision.id.namespace), selection)?;
    let mut seen = Observed::default();
    while let Some(raw) = pods.next::<Raw>().await? {
        if let Some(entry) = view::of(&raw, Kind::Pod) {
            seen.insert(entry.object);
        }
    }
    Ok(seen)
}

/// Prefers a pod that is not terminating, then one that is ready or started, and then the oldest.
fn best_app_pod<'a>(seen: &'a Observed, revision: &'a Revision) -> Option<&'a Pod> {
    seen.app_pods(revision).max_by_key(|pod| {
        (
            pod.deletion_deadline.is_none(),
            pod.ready,
            has_begun(pod),
            std::cmp::Reverse(pod.created),
        )
    })
}

fn has_begun(pod: &Pod) -> bool {
    pod.phase != PodPhase::Pending
}
