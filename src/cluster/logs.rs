//! Copies the logs of deployer and hook containers to a reader, each once and in order.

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
use crate::plan::{EventReason, Observed, Pod, Revision, State, Uid};
use crate::process::say;
use crate::text;

/// A longer line is split, so that a container cannot fill the deployer's memory.
const MAX_LINE: u64 = 16 * 1024;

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

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// What a container has written by now.
    SoFar,
    ToTheEnd,
}

enum Reader {
    StandardOutput,
    Remote(mpsc::Sender<String>),
}

impl Reader {
    async fn give(&self, line: String) {
        match self {
            Reader::StandardOutput => say(line),
            Reader::Remote(lines) => drop(lines.send(line + "\n").await),
        }
    }

    async fn has_left(&self) {
        match self {
            Reader::StandardOutput => std::future::pending().await,
            Reader::Remote(lines) => lines.closed().await,
        }
    }
}

pub struct Follower {
    begun: HashSet<(Uid, String, u32)>,
    queue: mpsc::UnboundedSender<Item>,
    copier: JoinHandle<bool>,
}

impl Follower {
    /// Copies to standard output.
    pub fn new(client: kube::Client, style: Style) -> Follower {
        Follower::start(client, style, Extent::ToTheEnd, Reader::StandardOutput)
    }

    /// Copies to `lines`, for as long as they are received.
    pub fn sending(
        client: kube::Client,
        style: Style,
        extent: Extent,
        lines: mpsc::Sender<String>,
    ) -> Follower {
        Follower::start(client, style, extent, Reader::Remote(lines))
    }

    fn start(client: kube::Client, style: Style, extent: Extent, reader: Reader) -> Follower {
        let (queue, mut items) = mpsc::unbounded_channel();
        let copier = tokio::spawn(async move {
            let copy_all = async {
                let mut whole = true;
                while let Some(item) = items.recv().await {
                    match item {
                        Item::Line(line) => reader.give(line).await,
                        Item::Log(source) => {
                            if let Err(error) = copy(&client, &source, style, extent, &reader).await
                            {
                                let why = text::quote(&error.to_string());
                                reader
                                    .give(format!(
                                        "--> Cannot read the log of {}: {why}",
                                        source.pod
                                    ))
                                    .await;
                                whole = false;
                            }
                        }
                    }
                }
                whole
            };
            tokio::select! {
                whole = copy_all => whole,
                () = reader.has_left() => false,
            }
        });
        Follower {
            begun: HashSet::new(),
            queue,
            copier,
        }
    }

    /// Queues each run of the pod's own containers that has a log by now.
    pub fn follow(&mut self, pod: &Pod) {
        for container in pod
            .containers()
            .iter()
            .filter(|container| container.is_ours())
        {
            let has_log = matches!(container.state, State::Running { .. } | State::Exited(_))
                || container.previous.is_some();
            if has_log
                && self.begun.insert((
                    pod.id.uid.clone(),
                    container.name.clone(),
                    container.restart_count,
                ))
            {
                let source = Source {
                    namespace: pod.id.namespace.clone(),
                    pod: pod.id.name.clone(),
                    container: container.name.clone(),
                };
                // The copier ends before the queue is closed only if nobody reads.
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
        tokio::time::timeout(limit, self.copier)
            .await
            .is_ok_and(|whole| whole.unwrap_or(false))
    }
}

async fn copy(
    client: &kube::Client,
    source: &Source,
    style: Style,
    extent: Extent,
    reader: &Reader,
) -> anyhow::Result<()> {
    let follow = extent == Extent::ToTheEnd;
    let params = LogParams {
        container: Some(source.container.clone()),
        follow,
        ..LogParams::default()
    };
    let pods = kube::Api::<core::Pod>::namespaced(client.clone(), &source.namespace);
    let mut log = Box::pin(
        pods.log_stream(&source.pod, &params)
            .await
            .map_err(Error::from)?,
    );
    let mut line = vec![];
    while (&mut log)
        .take(MAX_LINE)
        .read_until(b'\n', &mut line)
        .await?
        > 0
    {
        let text =
            String::from_utf8_lossy(&line).replace(|c| text::is_unprintable(c) && c != '\t', "");
        match style {
            Style::Plain => reader.give(text).await,
            Style::Prefixed => reader.give(format!("[{}] {text}", source.pod)).await,
        }
        line.clear();
    }
    Ok(())
}

/// The deployer and hook pods of a revision's latest attempt, oldest first.
pub fn attempt_pods<'a>(seen: &'a Observed, revision: &'a Revision) -> Vec<&'a Pod> {
    let is_current =
        |pod: &&Pod| !revision.is_reopening() && pod.attempt_id.retries == revision.attempt.retries;
    let mut pods: Vec<_> = seen.rollout_pods(revision).filter(is_current).collect();
    pods.sort_by_key(|pod| (pod.created, &pod.id.name));
    pods
}

/// One event of a revision, as a line of a deployer's log.
pub struct EventLine {
    pub at: Time,
    pub line: String,
    /// Whether it tells how the rollout ended.
    pub is_last: bool,
}

/// The story of a rollout's latest attempt, oldest first, for one that has no deployer pod to tell it.
pub async fn story(requests: &Requests, revision: &Revision) -> Result<Vec<EventLine>, Error> {
    let selection = ListParams::default().fields(&format!(
        "involvedObject.uid={},source=rolloutd",
        revision.id.uid.0
    ));
    let events: List<core::Event> = requests
        .list(Resource::Events, Some(&revision.id.namespace), &selection)
        .await?;
    let endings = [
        EventReason::RolloutComplete,
        EventReason::RolloutFailed,
        EventReason::RolloutCancelled,
    ]
    .map(<&str>::from);
    let event_line = |event: &core::Event| {
        let at = events::time_of(event).filter(|at| *at >= revision.attempt_started())?;
        let line = format!("--> {}", text::line(event.message.as_ref()?, text::MESSAGE));
        Some(EventLine {
            at,
            line,
            is_last: endings.contains(&event.reason.as_deref()?),
        })
    };
    let mut story: Vec<_> = events.items.iter().filter_map(event_line).collect();
    story.sort_by_key(|event_line| event_line.at);
    Ok(story)
}
