//! Writes events in the background. One that cannot be written is logged, and fails nothing.
//!
//! kube's recorder merges events whose messages differ, which would misreport a rollout's steps.

use std::collections::HashMap;
use std::time::Duration;

use chrono::{SecondsFormat, Utc};
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use super::{Error, Requests, Resource};
use crate::api::{self, Time, keys};
use crate::plan::{Event, Kind, Subject};

const QUEUE_LENGTH: usize = 10_000;
/// How many distinct events are remembered, to count their repeats.
const MAX_REMEMBERED: usize = 2_000;

enum Message {
    Write(Box<Event>, Time),
    Flush(oneshot::Sender<()>),
}

pub struct Recorder(mpsc::Sender<Message>);

impl Recorder {
    pub(super) fn start(requests: Requests) -> Recorder {
        let (sender, receiver) = mpsc::channel(QUEUE_LENGTH);
        let writer = Writer {
            requests,
            written: HashMap::new(),
        };
        tokio::spawn(writer.run(receiver));
        Recorder(sender)
    }

    pub(super) fn record(&self, event: Event) {
        if self
            .0
            .try_send(Message::Write(Box::new(event), Utc::now()))
            .is_err()
        {
            tracing::warn!("dropped an event: too many are waiting to be written");
        }
    }

    /// Waits, for at most `limit`, until what has been recorded is written.
    pub async fn flush(&self, limit: Duration) {
        let (done, flushed) = oneshot::channel();
        let flush =
            async { self.0.send(Message::Flush(done)).await.is_ok() && flushed.await.is_ok() };
        if tokio::time::timeout(limit, flush).await.is_err() {
            tracing::warn!("some events were not written");
        }
    }
}

struct Writer {
    requests: Requests,
    written: HashMap<Event, Written>,
}

struct Written {
    name: String,
    count: u32,
    at: Time,
}

impl Writer {
    async fn run(mut self, mut receiver: mpsc::Receiver<Message>) {
        while let Some(message) = receiver.recv().await {
            match message {
                Message::Flush(done) => drop(done.send(())),
                Message::Write(event, at) => {
                    if let Err(error) = self.write(&event, at).await {
                        let Subject {
                            namespace, name, ..
                        } = &event.about;
                        tracing::warn!(namespace, name, %error, "cannot write an event");
                    }
                }
            }
        }
    }

    /// A repeat raises the count of the earlier event, as Kubernetes' own controllers do.
    async fn write(&mut self, event: &Event, at: Time) -> Result<(), Error> {
        let about = &event.about;
        let timestamp = at.to_rfc3339_opts(SecondsFormat::Secs, true);
        if let Some(written) = self.written.get_mut(event) {
            written.count = written.count.saturating_add(1);
            written.at = at;
            let patch = json!({
                "metadata": {"annotations": {keys::OCCURRED_AT: at}},
                "count": written.count,
                "lastTimestamp": timestamp,
            });
            let namespace = &about.namespace;
            match self
                .requests
                .patch::<IgnoredAny>(Resource::Events, namespace, &written.name, &patch)
                .await
            {
                // The earlier event has expired, so this one is created afresh.
                Err(error) if error.code() == Some(404) => {}
                result => return result.map(drop),
            }
        }
        // Within one second, `kubectl describe` lists events in the order of their names.
        let name = format!(
            "{}.{:x}",
            about.name,
            at.timestamp_nanos_opt().unwrap_or_default()
        );
        let (api_version, kind) = match about.kind {
            Kind::Config => (api::API_VERSION, api::KIND),
            Kind::Revision => ("v1", "ReplicationController"),
            Kind::Pod => ("v1", "Pod"),
            Kind::Job => ("batch/v1", "Job"),
            Kind::Stream => (api::STREAM_API_VERSION, api::STREAM_KIND),
        };
        let object = json!({
            "metadata": {"name": name, "annotations": {keys::OCCURRED_AT: at}},
            "involvedObject": {
                "apiVersion": api_version, "kind": kind,
                "namespace": about.namespace, "name": about.name, "uid": about.uid,
            },
            "type": if event.reason.is_warning() { "Warning" } else { "Normal" },
            "reason": <&str>::from(event.reason),
            "message": event.message,
            "source": {"component": "rolloutd"},
            "count": 1,
            "firstTimestamp": timestamp,
            "lastTimestamp": timestamp,
        });
        self.requests
            .create::<IgnoredAny>(Resource::Events, &about.namespace, &object)
            .await?;
        self.make_room();
        self.written
            .insert(event.clone(), Written { name, count: 1, at });
        Ok(())
    }

    /// Forgets the older half of the events once the limit is reached.
    fn make_room(&mut self) {
        if self.written.len() >= MAX_REMEMBERED {
            let mut times: Vec<_> = self.written.values().map(|written| written.at).collect();
            let median = *times.select_nth_unstable(MAX_REMEMBERED / 2).1;
            self.written.retain(|_, written| written.at > median);
        }
    }
}
