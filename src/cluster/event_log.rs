//! The log of a rollout that has no deployer pod: its events, with each hook's log in its place.

use std::time::Duration;

use chrono::{TimeDelta, Utc};

use super::logs::{Follower, attempt_pods, story};
use super::{Error, Requests};
use crate::api::Time;
use crate::plan::{Observed, Pod, Revision, Role, after};

/// An event is written a moment after what it tells of, if at all.
const EVENT_DELAY: TimeDelta = TimeDelta::seconds(5);

pub struct EventLog {
    pub follower: Follower,
    told_until: Option<Time>,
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

    /// Queues what has happened since the last call. Returns whether that is the end.
    pub async fn catch_up(
        &mut self,
        requests: &Requests,
        seen: &Observed,
        revision: &Revision,
    ) -> Result<bool, Error> {
        let pods = attempt_pods(seen, revision);
        let story = if revision.is_reopening() {
            vec![]
        } else {
            story(requests, revision).await?
        };
        let ended_at = |pod: &Pod| match pod.role {
            Role::Hook(stage) | Role::HookIndex(stage, _) => {
                Some(revision.progress.hooks.get(&stage)?.outcome.as_ref()?.at)
            }
            _ => None,
        };
        let told_until = self.told_until;
        for event_line in story
            .iter()
            .skip_while(|event_line| Some(event_line.at) <= told_until)
        {
            pods.iter()
                .filter(|pod| ended_at(pod).is_some_and(|at| at <= event_line.at))
                .for_each(|pod| self.follower.follow(pod));
            self.follower.tell(event_line.line.clone());
            self.told_until = Some(event_line.at);
        }
        pods.iter().for_each(|pod| self.follower.follow(pod));
        let is_overdue = revision
            .attempt
            .phase_since
            .is_none_or(|ended| Utc::now() > after(ended, EVENT_DELAY));
        Ok(!revision.phase.is_in_progress()
            && (is_overdue || story.last().is_some_and(|last| last.is_last)))
    }

    pub fn has_told_any(&self) -> bool {
        self.told_until.is_some() || self.follower.has_followed_any()
    }
}
