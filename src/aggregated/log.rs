//! `oc logs dc/NAME`: the application's log once the latest revision is Complete, and otherwise the rollout's.

use std::time::Duration;

use axum::body::Body;
use http::{HeaderValue, Request, Response, header};
use kube::api::ListParams;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::access::{Right, Verb};
use super::call::Call;
use super::forward;
use super::refusal::{Answer, Refusal};
use super::rollouts::Look;
use super::upstream::Upstream;
use crate::api::{Phase, keys, names};
use crate::cluster::logs::{Extent, Follower, Style, attempt_pods};
use crate::cluster::{EventLog, Resource};
use crate::plan::WorkloadKey;
use crate::plan::request::Rejected;
use crate::plan::{Kind, Observed, Pod, PodPhase, Revision, Role};
use crate::wire::view::Page;

/// How long a revision and its deployer pod may take to appear.
const PATIENCE: Duration = Duration::from_secs(50);
const POLL: Duration = Duration::from_millis(250);
const OPTIONS: [&str; 6] = [
    "follow",
    "sinceSeconds",
    "sinceTime",
    "timestamps",
    "tailLines",
    "limitBytes",
];

#[derive(Clone, Copy)]
enum Subject {
    Application,
    Rollout,
}

pub async fn serve(call: &Call, config: &WorkloadKey) -> Answer {
    let version = call
        .parameter("version")
        .map(|text| text.parse::<u64>())
        .transpose();
    let version =
        version.map_err(|_| Refusal::bad_request("the version has to be a revision's number"))?;
    let give_up_at = Instant::now()
        + if call.flag("nowait") {
            Duration::ZERO
        } else {
            PATIENCE
        };
    loop {
        let may_wait = Instant::now() < give_up_at;
        if let Some(answer) = attempt(call, config, version, may_wait).await.transpose() {
            return answer;
        }
        tokio::time::sleep(POLL).await;
    }
}

/// `None` if the log is yet to begin.
async fn attempt(
    call: &Call,
    config: &WorkloadKey,
    version: Option<u64>,
    may_wait: bool,
) -> Result<Option<Response<Body>>, Refusal> {
    let look = Look::take(&call.upstream, config).await?;
    let request = look.request()?;
    let (status, newest) = (
        &request.config.status,
        request.history.latest().map_or(0, |latest| latest.number),
    );
    // Right after a change, the latest revision is one that is about to be made.
    let is_due = status.observed_generation < request.config.generation
        || status.latest_version > newest && status.held_back().is_none();
    if may_wait && is_due && version.is_none_or(|number| number > newest) {
        return Ok(None);
    }
    let number = version
        .unwrap_or(newest)
        .saturating_sub(call.flag("previous").into());
    let missing = if newest == 0 {
        Rejected::NoRevision
    } else {
        Rejected::NoSuchRevision(number)
    };
    let revision = request.history.numbered(number).ok_or(missing)?;
    let subject = if number == newest && revision.phase == Phase::Complete {
        Subject::Application
    } else {
        Subject::Rollout
    };

    if matches!(subject, Subject::Rollout) && revision.is_podless() {
        return story(call, config, revision).await.map(Some);
    }
    let seen = pods(&call.upstream, revision, subject).await?;
    let (pod, container) = match (choose(&seen, revision, subject), subject) {
        (Some(pod), Subject::Application) => {
            let first = request
                .spec
                .template
                .outline
                .as_ref()
                .ok()
                .and_then(|outline| outline.containers.first());
            let annotations = &look.config["spec"]["template"]["metadata"]["annotations"];
            let default = annotations["kubectl.kubernetes.io/default-container"].as_str();
            (
                pod,
                default
                    .or(first.map(|container| container.name.as_str()))
                    .unwrap_or_default(),
            )
        }
        (None, Subject::Application) => {
            return Err(Refusal::bad_request(format!(
                "{} has no pods",
                revision.id.name
            )));
        }
        (pod, Subject::Rollout)
            if may_wait && revision.phase.is_in_progress() && !pod.is_some_and(has_begun) =>
        {
            return Ok(None);
        }
        (Some(pod), Subject::Rollout) => (pod, names::DEPLOYER_CONTAINER),
        (None, Subject::Rollout) => return Err(no_logs(revision)),
    };
    let WorkloadKey { namespace, .. } = config;
    call.require(Right {
        subresource: "log",
        ..Right::to_get("pods", namespace, &pod.id.name)
    })
    .await?;
    let container = call
        .parameter("container")
        .unwrap_or_else(|| container.to_owned());
    let query = url::form_urlencoded::Serializer::new(call.query_of(&OPTIONS))
        .append_pair("container", &container)
        .finish();
    let head = Request::get(format!(
        "/api/v1/namespaces/{namespace}/pods/{}/log?{query}",
        pod.id.name
    ));
    Ok(Some(forward::verbatim(
        call.upstream.send(head, vec![]).await?,
    )))
}

fn no_logs(revision: &Revision) -> Refusal {
    Refusal::bad_request(format!(
        "{} has no logs: its pods never ran, or have been removed",
        revision.id.name
    ))
}

/// The log of a rollout that has no deployer pod.
async fn story(call: &Call, config: &WorkloadKey, revision: &Revision) -> Answer {
    call.require(Right {
        subresource: "log",
        ..Right::to_get("pods", &config.namespace, "")
    })
    .await?;
    call.require(Right {
        verb: Verb::List,
        ..Right::to_get("events", &config.namespace, "")
    })
    .await?;
    let (upstream, (lines, mut received)) = (call.upstream.clone(), mpsc::channel(1));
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
    let seen = pods(&upstream, revision, Subject::Rollout).await?;
    let has_ended = event_log
        .catch_up(&upstream.requests, &seen, revision)
        .await?;
    if has_ended && !event_log.has_told_any() {
        return Err(no_logs(revision));
    }
    if !has_ended && extent == Extent::ToTheEnd {
        let (config, number) = (config.clone(), revision.number);
        tokio::spawn(async move {
            tokio::select! {
                followed = follow(&upstream, &config, number, &mut event_log) => if let Err(refusal) = followed {
                    event_log.follower.tell(format!("--> Cannot follow the rollout any further: {refusal}"));
                },
                () = lines.closed() => {}
            }
        });
    }
    let lines = futures::stream::poll_fn(move |context| {
        received
            .poll_recv(context)
            .map(|it| it.map(Ok::<_, Refusal>))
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
) -> Result<(), Refusal> {
    loop {
        tokio::time::sleep(EventLog::INTERVAL).await;
        let look = Look::take(upstream, config).await?;
        let revision = look
            .request()?
            .history
            .numbered(number)
            .ok_or(Rejected::NoSuchRevision(number))?;
        if event_log
            .catch_up(
                &upstream.requests,
                &pods(upstream, revision, Subject::Rollout).await?,
                revision,
            )
            .await?
        {
            return Ok(());
        }
    }
}

async fn pods(
    upstream: &Upstream,
    revision: &Revision,
    subject: Subject,
) -> Result<Observed, Refusal> {
    let label = match subject {
        Subject::Application => keys::REVISION_LABEL,
        Subject::Rollout => keys::DEPLOYER_FOR,
    };
    let selection = ListParams::default().labels(&format!("{label}={}", revision.id.name));
    let page: Page = upstream
        .requests
        .list(Resource::Pods, Some(&revision.id.namespace), &selection)
        .await?;
    let mut seen = Observed::default();
    page.items
        .iter()
        .filter_map(|raw| raw.view(Kind::Pod))
        .for_each(|entry| seen.insert(entry.object));
    Ok(seen)
}

fn choose<'a>(seen: &'a Observed, revision: &'a Revision, subject: Subject) -> Option<&'a Pod> {
    match subject {
        Subject::Application => seen.app_pods(revision).max_by_key(|pod| {
            (
                pod.deletion_deadline.is_none(),
                pod.ready,
                has_begun(pod),
                std::cmp::Reverse(pod.created),
            )
        }),
        Subject::Rollout => attempt_pods(seen, revision)
            .into_iter()
            .find(|pod| pod.role == Role::Deployer),
    }
}

fn has_begun(pod: &Pod) -> bool {
    pod.phase != PodPhase::Pending
}
