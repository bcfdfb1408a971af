//! `oc logs dc/NAME`: the application's log once the latest revision is Complete, and otherwise the rollout's.

use std::time::Duration;

use http::Request;
use kube::api::ListParams;
use tokio::time::Instant;

use super::access::Right;
use super::call::Call;
use super::forward;
use super::refusal::{Answer, Refusal};
use super::rollouts::Look;
use crate::api::{Phase, keys, names};
use crate::cluster::view::Page;
use crate::cluster::{Family, Resource};
use crate::plan::request::Objection;
use crate::plan::{Kind, Observed, Pod, PodPhase, Revision, Role};

/// How long a revision and its deployer pod may take to appear.
const PATIENCE: Duration = Duration::from_secs(50);
const POLL: Duration = Duration::from_millis(250);
const OPTIONS: [&str; 6] = ["follow", "sinceSeconds", "sinceTime", "timestamps", "tailLines", "limitBytes"];

#[derive(Clone, Copy)]
enum Subject {
    Application,
    Rollout,
}

pub async fn serve(call: &Call, config: &Family) -> Answer {
    let version = call.parameter("version").map(|text| text.parse::<u64>()).transpose();
    let version = version.map_err(|_| Refusal::bad_request("the version has to be a revision's number"))?;
    let give_up_at = Instant::now() + if call.flag("nowait") { Duration::ZERO } else { PATIENCE };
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
    config: &Family,
    version: Option<u64>,
    may_wait: bool,
) -> Result<Option<http::Response<axum::body::Body>>, Refusal> {
    let look = Look::take(call, config).await?;
    let request = look.request()?;
    let (status, newest) = (&request.config.status, request.history.latest().map_or(0, |latest| latest.number));
    // Right after a change, the latest revision is one that is about to be made.
    let is_due = status.observed_generation < request.config.generation
        || status.latest_version > newest && status.held_back().is_none();
    if may_wait && is_due && version.is_none_or(|number| number > newest) {
        return Ok(None);
    }
    let number = version.unwrap_or(newest).saturating_sub(call.flag("previous").into());
    let missing = if newest == 0 { Objection::NoRevision } else { Objection::NoSuchRevision(number) };
    let revision = request.history.numbered(number).ok_or(missing)?;
    let subject =
        if number == newest && revision.phase == Phase::Complete { Subject::Application } else { Subject::Rollout };

    let seen = pods(call, revision, subject).await?;
    let (pod, container) = match (choose(&seen, revision, subject), subject) {
        (Some(pod), Subject::Application) => {
            let first = request.spec.template.outline.as_ref().ok().and_then(|outline| outline.containers.first());
            let annotations = &look.config["spec"]["template"]["metadata"]["annotations"];
            let default = annotations["kubectl.kubernetes.io/default-container"].as_str();
            (pod, default.or(first.map(|container| container.name.as_str())).unwrap_or_default())
        }
        (None, Subject::Application) => return Err(Refusal::bad_request(format!("{} has no pods", revision.id.name))),
        (pod, Subject::Rollout) if may_wait && revision.phase.is_active() && !pod.is_some_and(has_begun) => {
            return Ok(None);
        }
        (Some(pod), Subject::Rollout) => (pod, names::DEPLOYER_CONTAINER),
        (None, Subject::Rollout) => return without_deployer(revision).map(Some),
    };
    let Family { namespace, .. } = config;
    call.require(Right { subresource: "log", ..Right::to_get("pods", namespace, &pod.id.name) }).await?;
    let container = call.parameter("container").unwrap_or_else(|| container.to_owned());
    let query =
        url::form_urlencoded::Serializer::new(call.query_of(&OPTIONS)).append_pair("container", &container).finish();
    let head = Request::get(format!("/api/v1/namespaces/{namespace}/pods/{}/log?{query}", pod.id.name));
    Ok(Some(forward::verbatim(call.upstream.send(head, vec![]).await?)))
}

/// The log of a rollout that has no deployer pod.
fn without_deployer(revision: &Revision) -> Answer {
    let name = &revision.id.name;
    Err(Refusal::bad_request(format!("{name} has no logs: its deployer pod never ran, or has been removed")))
}

async fn pods(call: &Call, revision: &Revision, subject: Subject) -> Result<Observed, Refusal> {
    let label = match subject {
        Subject::Application => keys::REVISION_LABEL,
        Subject::Rollout => keys::DEPLOYER_FOR,
    };
    let selection = ListParams::default().labels(&format!("{label}={}", revision.id.name));
    let page: Page = call.upstream.requests.list(Resource::Pods, Some(&revision.id.namespace), &selection).await?;
    let mut seen = Observed::default();
    page.items.iter().filter_map(|raw| raw.view(Kind::Pod)).for_each(|entry| entry.object.join(&mut seen));
    Ok(seen)
}

fn choose<'a>(seen: &'a Observed, revision: &'a Revision, subject: Subject) -> Option<&'a Pod> {
    match subject {
        Subject::Application => seen.app_pods(revision).max_by_key(|pod| {
            (pod.deletion_deadline.is_none(), pod.ready, has_begun(pod), std::cmp::Reverse(pod.created))
        }),
        // A retry has yet to clear the last attempt's pod away.
        Subject::Rollout if revision.phase.is_active() && revision.attempt.closed => None,
        Subject::Rollout => seen
            .rollout_pods(revision)
            .find(|pod| pod.role == Role::Deployer && pod.ticket.retries == revision.attempt.retries),
    }
}

fn has_begun(pod: &Pod) -> bool {
    pod.phase != PodPhase::Pending
}
