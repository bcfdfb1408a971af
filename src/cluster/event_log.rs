//! Makes a log for a rollout that has no deployer pod: its events, with each hook's log in between.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use k8s_openapi::api::core::v1::Event;
use kube::api::ListParams;

use super::logs::{Follower, attempt_pods};
use super::{Error, Requests, Resource};
use crate::api::{Time, after, keys};
use crate::observed::{Observed, Pod, Revision};
use crate::plan::EventReason;
use crate::text;

/// How long the last event is waited for after a rollout has ended. Events are written in the
/// background, and one may never be.
const LAST_EVENT_TIMEOUT: TimeDelta = TimeDelta::seconds(5);
const ENDINGS: [EventReason; 3] = [
    EventReason::RolloutComplete,
    EventReason::RolloutFailed,
    EventReason::RolloutCancelled,
];

pub struct EventLog {
    pub follower: Follower,
    /// The time of the last event that has been queued.
    told_until: Option<Time>,
}

/// One event, as a deployer's log would show it.
struct EventLine {
    at: Time,
    line: String,
    /// Whether it says how the rollout ended.
    is_last: bool,
}

impl EventLog {
    /// How long to wait between calls of [`EventLog::catch_up`].
    pub const INTERVAL: Duration = Duration::from_millis(500);

    pub fn new(follower: Follower) -> EventLog {
        EventLog {
            follower,
            told_until: None,
        }
    }

    /// Queues what has happened since the last call. Returns whether the log is complete.
    pub async fn catch_up(
        &mut self,
        requests: &Requests,
        seen: &Observed,
        revision: &Revision,
    ) -> Result<bool, Error> {
        let pods = attempt_pods(seen, revision);
        let events = event_lines(requests, revision).await?;
        let told_until = self.told_until;
        for event in events.iter().filter(|event| Some(event.at) > told_until) {
            // A hook's log goes before the first event that followed the hook's end.
            for pod in &pods {
                if hook_ended_at(revision, pod).is_some_and(|at| at <= event.at) {
                    self.follower.follow(pod);
                }
            }
            self.follower.tell(event.line.clone());
            self.told_until = Some(event.at);
        }
        for pod in pods {
            self.follower.follow(pod);
        }

        if revision.phase.is_in_progress() {
            return Ok(false);
        }
        let ended_at = revision.attempt.phase_since;
        let is_overdue = ended_at.is_none_or(|at| Utc::now() > after(at, LAST_EVENT_TIMEOUT));
        Ok(is_overdue || events.last().is_some_and(|event| event.is_last))
    }

    pub fn has_told_any(&self) -> bool {
        self.told_until.is_some() || self.follower.has_followed_any()
    }
}

fn hook_ended_at(revision: &Revision, pod: &Pod) -> Option<Time> {
    let run = revision.progress.hooks.get(pod.role.hook_stage()?)?;
    Some(run.outcome.as_ref()?.at)
}

/// The events of a rollout's latest attempt, oldest first.
async fn event_lines(requests: &Requests, revision: &Revision) -> Result<Vec<EventLine>, Error> {
    if revision.is_reopening() {
        return Ok(vec![]);
    }
    let fields = format!("involvedObject.uid={},source=rolloutd", revision.id.uid.0);
    let selection = ListParams::default().fields(&fields);
    let mut events = requests.list(Resource::Events, Some(&revision.id.namespace), selection);
    let mut lines = vec![];
    while let Some(event) = events.next().await? {
        lines.extend(event_line(&event));
    }
    lines.retain(|line| line.at >= revision.attempt_started());
    lines.sort_by_key(|line| line.at);
    Ok(lines)
}

fn event_line(event: &Event) -> Option<EventLine> {
    let annotations = event.metadata.annotations.as_ref()?;
    Some(EventLine {
        at: annotations.get(keys::OCCURRED_AT)?.parse().ok()?,
        line: format!("--> {}", text::line(event.message.as_ref()?, text::MESSAGE)),
        is_last: ENDINGS
            .map(<&str>::from)
            .contains(&event.reason.as_deref()?),
    })
}
