//! Writes events in the background. One that cannot be written is logged, and fails nothing.
//!
//! kube's recorder merges events whose messages differ, which would misreport a rollout's steps.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use chrono::{SecondsFormat, Utc};
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::{Notify, Semaphore};

use super::{Budget, Error, Requests, Resource, Share};
use crate::api::{self, Time, keys};
use crate::observed::{Kind, Subject};
use crate::plan::Event;

const MAX_WAITING: usize = 10_000;
/// How many namespaces have an event being written at once. They take turns.
const MAX_WRITES: usize = 8;
/// How many distinct events are remembered, to count their repeats.
const MAX_REMEMBERED: usize = 2_000;

/// Each namespace has a queue of its own, so that its events keep their order and delay no other's.
pub struct Recorder {
    requests: Requests,
    room: Budget,
    /// A namespace is here for as long as a task is writing its events.
    queues: Mutex<HashMap<String, VecDeque<Waiting>>>,
    turns: Semaphore,
    queue_emptied: Notify,
    written: Mutex<HashMap<Event, Written>>,
}

struct Waiting {
    event: Event,
    at: Time,
    _room: Share,
}

#[derive(Clone)]
struct Written {
    name: String,
    count: u32,
    at: Time,
}

impl Recorder {
    pub(super) fn new(requests: Requests) -> Arc<Recorder> {
        Arc::new(Recorder {
            requests,
            room: Budget::new(MAX_WAITING),
            queues: Mutex::default(),
            turns: Semaphore::new(MAX_WRITES),
            queue_emptied: Notify::new(),
            written: Mutex::default(),
        })
    }

    pub(super) fn record(self: &Arc<Self>, event: Event) {
        let namespace = event.about.namespace.clone();
        let Ok(room) = self.room.take(&namespace, 1) else {
            tracing::warn!(
                namespace,
                "dropped an event: too many are waiting to be written"
            );
            return self.requests.observer.dropped_event();
        };
        let mut queues = self.queues.lock();
        if !queues.contains_key(&namespace) {
            tokio::spawn(self.clone().write_queue(namespace.clone()));
        }
        queues.entry(namespace).or_default().push_back(Waiting {
            event,
            at: Utc::now(),
            _room: room,
        });
    }

    /// Waits, for at most `limit`, until what has been recorded is written.
    pub async fn flush(&self, limit: Duration) {
        let flush = async {
            loop {
                let emptied = self.queue_emptied.notified();
                if self.queues.lock().is_empty() {
                    return;
                }
                emptied.await;
            }
        };
        if tokio::time::timeout(limit, flush).await.is_err() {
            tracing::warn!("some events were not written");
        }
    }

    async fn write_queue(self: Arc<Self>, namespace: String) {
        while let Some(waiting) = self.next_or_retire(&namespace) {
            self.write_in_turn(&waiting.event, waiting.at).await;
        }
        self.queue_emptied.notify_waiters();
    }

    /// For a caller that has more events than a queue would hold, and can wait for each.
    pub(super) async fn write_in_turn(&self, event: &Event, at: Time) {
        let _turn = self.turns.acquire().await;
        if let Err(error) = Box::pin(self.write(event, at)).await {
            let Subject {
                namespace, name, ..
            } = &event.about;
            tracing::warn!(namespace, name, %error, "cannot write an event");
        }
    }

    fn next_or_retire(&self, namespace: &str) -> Option<Waiting> {
        let mut queues = self.queues.lock();
        let next = queues.get_mut(namespace)?.pop_front();
        if next.is_none() {
            queues.remove(namespace);
        }
        next
    }

    /// A repeat raises the count of the earlier event, as Kubernetes' own controllers do.
    async fn write(&self, event: &Event, at: Time) -> Result<(), Error> {
        let about = &event.about;
        let timestamp = at.to_rfc3339_opts(SecondsFormat::Secs, true);
        let earlier = self.written.lock().get(event).cloned();
        if let Some(mut written) = earlier {
            written.count = written.count.saturating_add(1);
            written.at = at;
            self.remember(event, written.clone());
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
            Kind::Config | Kind::PeerConfig => (api::API_VERSION, api::KIND),
            Kind::Revision => ("v1", "ReplicationController"),
            Kind::Deployment | Kind::PeerDeployment => ("apps/v1", "Deployment"),
            Kind::ReplicaSet => ("apps/v1", "ReplicaSet"),
            Kind::Run | Kind::Companion => (api::POLICY_API_VERSION, api::RUN_KIND),
            Kind::ClusterPolicy => (api::POLICY_API_VERSION, api::CLUSTER_POLICY_KIND),
            Kind::Freeze => (api::POLICY_API_VERSION, api::FREEZE_KIND),
            Kind::Namespace => ("v1", "Namespace"),
            Kind::Autoscaler => ("autoscaling/v2", "HorizontalPodAutoscaler"),
            Kind::Pod => ("v1", "Pod"),
            Kind::Job => ("batch/v1", "Job"),
            Kind::Stream => (api::STREAM_API_VERSION, api::STREAM_KIND),
            Kind::Policy => (api::POLICY_API_VERSION, api::POLICY_KIND),
            Kind::Service => ("v1", "Service"),
            Kind::ConfigMap | Kind::Copy => ("v1", "ConfigMap"),
            Kind::Secret => ("v1", "Secret"),
            Kind::Follower(kind) => (kind.api_version(), kind.into()),
            Kind::Endpoints => ("discovery.k8s.io/v1", "EndpointSlice"),
            Kind::Route | Kind::OtherRoute => (api::GATEWAY_API_VERSION, "HTTPRoute"),
            Kind::TlsPolicy => (api::GATEWAY_API_VERSION, "BackendTLSPolicy"),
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
        self.remember(event, Written { name, count: 1, at });
        Ok(())
    }

    /// Forgets the older half of the events once the limit is reached.
    fn remember(&self, event: &Event, written: Written) {
        let mut all = self.written.lock();
        if all.len() >= MAX_REMEMBERED {
            let mut times: Vec<_> = all.values().map(|written| written.at).collect();
            let median = *times.select_nth_unstable(MAX_REMEMBERED / 2).1;
            all.retain(|_, written| written.at > median);
        }
        all.insert(event.clone(), written);
    }
}
