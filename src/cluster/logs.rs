//! Copies the logs of deployer and hook containers to standard output, each once and in order.

use std::collections::HashSet;
use std::time::Duration;

use futures::{AsyncBufReadExt, AsyncReadExt};
use k8s_openapi::List;
use k8s_openapi::api::core::v1 as core;
use kube::api::{ListParams, LogParams};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::{Error, Requests, Resource, events};
use crate::api::Time;
use crate::plan::{EventReason, Pod, Revision, State, Uid};
use crate::process::say;
use crate::text;

/// A longer line is split, so that a container cannot fill the deployer's memory.
const LONGEST_LINE: u64 = 16 * 1024;

enum Item {
    Line(String),
    Log(Source),
}

struct Source {
    namespace: String,
    pod: String,
    container: String,
}

#[derive(Clone, Copy)]
pub enum Style {
    Plain,
    /// Each line names its pod.
    Prefixed,
}

pub struct Follower {
    begun: HashSet<(Uid, String, u32)>,
    queue: mpsc::UnboundedSender<Item>,
    copier: JoinHandle<bool>,
}

impl Follower {
    pub fn new(client: kube::Client, style: Style) -> Follower {
        let (queue, mut items) = mpsc::unbounded_channel();
        let copier = tokio::spawn(async move {
            let mut whole = true;
            while let Some(item) = items.recv().await {
                let source = match item {
                    Item::Line(line) => {
                        say(line);
                        continue;
                    }
                    Item::Log(source) => source,
                };
                if let Err(error) = copy(&client, &source, style).await {
                    say(format_args!("--> Cannot read the log of {}: {}", source.pod, text::quote(&error.to_string())));
                    whole = false;
                }
            }
            whole
        });
        Follower { begun: HashSet::new(), queue, copier }
    }

    /// Queues each run of the pod's own containers that has a log by now.
    pub fn follow(&mut self, pod: &Pod) {
        for container in pod.containers().iter().filter(|container| container.is_ours()) {
            let has_log =
                matches!(container.state, State::Running { .. } | State::Exited(_)) || container.previous.is_some();
            if has_log && self.begun.insert((pod.id.uid.clone(), container.name.clone(), container.restart_count)) {
                let source = Source {
                    namespace: pod.id.namespace.clone(),
                    pod: pod.id.name.clone(),
                    container: container.name.clone(),
                };
                // The copier only ends after the queue is closed.
                let _ = self.queue.send(Item::Log(source));
            }
        }
    }

    /// Prints a line once the logs that are queued have ended.
    pub fn tell(&self, line: String) {
        let _ = self.queue.send(Item::Line(line));
    }

    pub fn has_followed_any(&self) -> bool {
        !self.begun.is_empty()
    }

    /// Waits for the logs to end, but no longer than `limit`. Returns whether all were copied.
    pub async fn finish(self, limit: Duration) -> bool {
        drop(self.queue);
        tokio::time::timeout(limit, self.copier).await.is_ok_and(|whole| whole.unwrap_or(false))
    }
}

async fn copy(client: &kube::Client, source: &Source, style: Style) -> anyhow::Result<()> {
    let params = LogParams { container: Some(source.container.clone()), follow: true, ..LogParams::default() };
    let pods = kube::Api::<core::Pod>::namespaced(client.clone(), &source.namespace);
    let mut log = Box::pin(pods.log_stream(&source.pod, &params).await.map_err(Error::from)?);
    let mut line = vec![];
    while (&mut log).take(LONGEST_LINE).read_until(b'\n', &mut line).await? > 0 {
        let text = String::from_utf8_lossy(&line).replace(|c| text::is_unprintable(c) && c != '\t', "");
        match style {
            Style::Plain => say(text),
            Style::Prefixed => say(format_args!("[{}] {text}", source.pod)),
        }
        line.clear();
    }
    Ok(())
}

/// One event of a revision, as a line of a deployer's log.
pub struct Happening {
    pub at: Time,
    pub line: String,
    /// Whether it tells how the rollout ended.
    pub is_last: bool,
}

/// The story of a rollout's latest attempt, oldest first, for one that has no deployer pod to tell it.
pub async fn story(requests: &Requests, revision: &Revision) -> Result<Vec<Happening>, Error> {
    let selection = ListParams::default().fields(&format!("involvedObject.uid={},source=rolloutd", revision.id.uid.0));
    let events: List<core::Event> = requests.list(Resource::Events, Some(&revision.id.namespace), &selection).await?;
    let endings =
        [EventReason::RolloutComplete, EventReason::RolloutFailed, EventReason::RolloutCancelled].map(<&str>::from);
    let happening = |event: &core::Event| {
        let at = events::time_of(event).filter(|at| *at >= revision.attempt_started())?;
        let line = format!("--> {}", text::line(event.message.as_ref()?, text::MESSAGE));
        Some(Happening { at, line, is_last: endings.contains(&event.reason.as_deref()?) })
    };
    let mut story: Vec<_> = events.items.iter().filter_map(happening).collect();
    story.sort_by_key(|happening| happening.at);
    Ok(story)
}
