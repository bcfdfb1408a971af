//! Copies the logs of deployer and hook containers to a reader, each once and in order.

use std::collections::HashSet;
use std::time::Duration;

use futures::{AsyncBufReadExt, AsyncReadExt};
use k8s_openapi::api::core::v1 as core;
use kube::api::LogParams;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::Error;
use crate::observed::{Observed, Pod, Revision, State, Uid};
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
    /// The pod, container and restart count of each log that has been queued.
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
        let (queue, items) = mpsc::unbounded_channel();
        let copier = tokio::spawn(async move {
            let copier = Copier {
                client,
                style,
                extent,
                reader,
            };
            tokio::select! {
                is_whole = copier.copy_all(items) => is_whole,
                () = copier.reader.has_left() => false,
            }
        });
        Follower {
            begun: HashSet::new(),
            queue,
            copier,
        }
    }

    /// Queues the log of each run of the pod's own containers that has started and is not queued
    /// yet.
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
                // Sending fails only if the reader has gone, and then there is nobody to tell.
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

struct Copier {
    client: kube::Client,
    style: Style,
    extent: Extent,
    reader: Reader,
}

impl Copier {
    /// Returns whether every log could be read.
    async fn copy_all(&self, mut items: mpsc::UnboundedReceiver<Item>) -> bool {
        let mut is_whole = true;
        while let Some(item) = items.recv().await {
            match item {
                Item::Line(line) => self.reader.give(line).await,
                Item::Log(source) => {
                    if let Err(error) = self.copy(&source).await {
                        let why = text::quote(&error.to_string());
                        let line = format!("--> Cannot read the log of {}: {why}", source.pod);
                        self.reader.give(line).await;
                        is_whole = false;
                    }
                }
            }
        }
        is_whole
    }

    async fn copy(&self, source: &Source) -> anyhow::Result<()> {
        let params = LogParams {
            container: Some(source.container.clone()),
            follow: self.extent == Extent::ToTheEnd,
            ..LogParams::default()
        };
        let pods = kube::Api::<core::Pod>::namespaced(self.client.clone(), &source.namespace);
        let mut log = Box::pin(
            pods.log_stream(&source.pod, &params)
                .await
                .map_err(Error::from)?,
        );
        let mut bytes = vec![];
        while (&mut log)
            .take(MAX_LINE)
            .read_until(b'\n', &mut bytes)
            .await?
            > 0
        {
            let line = text::log_line(&String::from_utf8_lossy(&bytes));
            match self.style {
                Style::Plain => self.reader.give(line).await,
                Style::Prefixed => self.reader.give(format!("[{}] {line}", source.pod)).await,
            }
            bytes.clear();
        }
        Ok(())
    }
}

/// The deployer and hook pods of a revision's latest attempt, oldest first.
pub fn attempt_pods<'a>(seen: &'a Observed, revision: &'a Revision) -> Vec<&'a Pod> {
    let is_current =
        |pod: &&Pod| !revision.is_reopening() && pod.attempt_id.retries == revision.attempt.retries;
    let mut pods: Vec<_> = seen.rollout_pods(revision).filter(is_current).collect();
    pods.sort_by_key(|pod| (pod.created, &pod.id.name));
    pods
}
