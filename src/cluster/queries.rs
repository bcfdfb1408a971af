//! Runs plans' queries in the background, and remembers the answers.
//!
//! A slow server therefore holds up no rollout. To add a kind of query, give [`Question`] a variant
//! and answer it in [`Queries::find`].

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::{FairShare, Requests, Retry, pull_secrets};
use crate::plan::{
    Answer, Finding, Found, Query, QueryFailure, Question, Registries, WorkloadKey, after,
};
use crate::registry;

const MAX_QUERIES_PER_NAMESPACE: usize = 4;
const MAX_QUERIES: usize = 32;
/// An answer is dropped once it is this much older than the poll interval. If a plan still needed
/// it, the plan would have asked again by then.
const FORGET_AFTER: TimeDelta = TimeDelta::hours(1);

pub struct Queries {
    pub registries: Registries,
    registry_client: registry::Client,
    asked: Mutex<HashMap<WorkloadKey, HashMap<Query, Asked>>>,
    fair_share: FairShare,
    answered: mpsc::UnboundedSender<Arc<WorkloadKey>>,
}

struct Asked {
    is_running: bool,
    answer: Option<Answer>,
    retry: Retry,
}

/// A reason in the style of a condition's, and a message.
type Failure = (&'static str, String);

impl Queries {
    /// The receiver gives each workload that has a new answer.
    pub fn new(
        options: &registry::Options,
        poll_interval: Duration,
    ) -> anyhow::Result<(Arc<Queries>, mpsc::UnboundedReceiver<Arc<WorkloadKey>>)> {
        let (answered, receiver) = mpsc::unbounded_channel();
        let queries = Queries {
            registries: Registries {
                integrated: options.integrated_registry.as_deref().map(Arc::from),
                poll_interval: TimeDelta::from_std(poll_interval)?,
            },
            registry_client: registry::Client::new(options)?,
            asked: Mutex::default(),
            fair_share: FairShare::new(MAX_QUERIES_PER_NAMESPACE, MAX_QUERIES),
            answered,
        };
        Ok((Arc::new(queries), receiver))
    }

    pub(super) fn answers_for(&self, workload: &WorkloadKey) -> Vec<Answer> {
        let asked = self.asked.lock();
        let asked = asked.get(workload).into_iter().flat_map(HashMap::values);
        asked.filter_map(|asked| asked.answer.clone()).collect()
    }

    pub(super) fn forget(&self, workload: &WorkloadKey) {
        self.asked.lock().remove(workload);
    }

    /// Does nothing if the workload's last try at the same query is still running.
    pub(super) fn ask(
        self: &Arc<Self>,
        requests: &Requests,
        workload: &WorkloadKey,
        query: &Query,
    ) {
        if !self.mark_running(workload, query) {
            return;
        }
        let (queries, requests) = (self.clone(), requests.clone());
        let (workload, query) = (workload.clone(), query.clone());
        tokio::spawn(async move {
            let find = queries.find(&requests, &workload.namespace, &query.question);
            let result = queries.fair_share.run(&workload.namespace, find).await;
            queries.record(workload, query, result);
        });
    }

    async fn find(
        &self,
        requests: &Requests,
        namespace: &str,
        question: &Question,
    ) -> Result<Finding, Failure> {
        match question {
            Question::ImageDigest(image) => {
                let keyring =
                    pull_secrets::keyring(requests, namespace)
                        .await
                        .map_err(|error| {
                            (
                                "SecretsUnavailable",
                                format!("cannot read the pull secrets: {error}"),
                            )
                        })?;
                match self.registry_client.resolve(image, &keyring).await {
                    Ok(resolved) => Ok(Finding::Image(resolved.reference)),
                    Err(error) => Err((error.reason(), error.to_string())),
                }
            }
        }
    }

    /// Returns false if it was running already.
    fn mark_running(&self, workload: &WorkloadKey, query: &Query) -> bool {
        let mut all = self.asked.lock();
        let own = all.entry(workload.clone()).or_default();
        own.retain(|_, asked| {
            asked.is_running
                || asked
                    .answer
                    .as_ref()
                    .is_some_and(|answer| self.is_recent(answer))
        });
        let asked = own.entry(query.clone()).or_insert_with(|| Asked {
            is_running: false,
            answer: None,
            retry: Retry::after_queries(),
        });
        !std::mem::replace(&mut asked.is_running, true)
    }

    fn is_recent(&self, answer: &Answer) -> bool {
        let next_poll = after(answer.at, self.registries.poll_interval);
        Utc::now() < after(next_poll, FORGET_AFTER)
    }

    fn record(&self, workload: WorkloadKey, query: Query, result: Result<Finding, Failure>) {
        let mut all = self.asked.lock();
        // The workload may have been deleted meanwhile.
        let Some(asked) = all.get_mut(&workload).and_then(|own| own.get_mut(&query)) else {
            return;
        };
        let now = Utc::now();
        let mut found = asked.answer.take().and_then(|answer| answer.found);
        let mut failure = None;
        match result {
            Ok(finding) => {
                asked.retry.reset();
                if found.as_ref().is_none_or(|last| last.finding != finding) {
                    found = Some(Found {
                        finding,
                        since: now,
                    });
                }
            }
            Err((reason, message)) => {
                let retry_at = now + asked.retry.delay();
                failure = Some(QueryFailure {
                    reason,
                    message,
                    retry_at,
                });
            }
        }
        asked.answer = Some(Answer {
            query,
            at: now,
            found,
            failure,
        });
        asked.is_running = false;
        // Nobody listens once the daemon is stopping.
        let _ = self.answered.send(Arc::new(workload));
    }
}
