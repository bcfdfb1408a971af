//! Runs plans' queries in the background, and remembers the answers.
//!
//! A slow server therefore holds up no rollout. To add a kind of query, give [`Question`] a variant
//! and start it in [`Queries::ask`].

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{TimeDelta, Utc};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::background::{Runner, Task};
use super::deliveries::Deliveries;
use super::gate_checks::GateChecks;
use super::pull_secrets::PullSecrets;
use super::{Requests, Retry};
use crate::api::after;
use crate::observed::{
    Answer, Finding, Found, Query, QueryFailure, Question, Registries, WorkloadKey,
};
use crate::{notify, prometheus_api, registry};

/// An answer is dropped once its next try is this much overdue. If a plan still needed
/// it, the plan would have asked again by then.
const FORGET_AFTER: TimeDelta = TimeDelta::hours(1);

pub struct Queries {
    pub registries: Registries,
    pub(super) gate_checks: Arc<GateChecks>,
    pub(super) deliveries: Arc<Deliveries>,
    registry_client: registry::Client,
    pull_secrets: PullSecrets,
    asked: Mutex<HashMap<WorkloadKey, HashMap<Query, Asked>>>,
    runner: Runner,
}

struct Asked {
    at: Instant,
    /// Present while a try is running, or waits for its turn.
    task: Option<Task>,
    answer: Option<Answer>,
    retry: Retry,
}

impl Asked {
    fn is_running(&self) -> bool {
        self.task.as_ref().is_some_and(Task::is_running)
    }
}

struct Failure {
    /// In the style of a condition's.
    reason: &'static str,
    message: String,
    /// How long there is no point in asking again.
    retry_after: Duration,
}

impl Queries {
    /// The receiver gives each workload that has a new answer.
    pub fn new(
        options: &registry::Options,
        poll_interval: Duration,
        prometheus: &prometheus_api::Options,
        notifications: &notify::Options,
        home: &str,
    ) -> anyhow::Result<(Arc<Queries>, mpsc::UnboundedReceiver<Arc<WorkloadKey>>)> {
        let (answered, receiver) = mpsc::unbounded_channel();
        let queries = Queries {
            registries: Registries {
                integrated: options.integrated_registry.as_deref().map(Arc::from),
                poll_interval: TimeDelta::from_std(poll_interval)?,
            },
            gate_checks: GateChecks::new(
                prometheus_api::Client::new(prometheus)?,
                Runner::new(answered.clone()),
            ),
            deliveries: Deliveries::new(
                notify::Client::new(notifications)?,
                home.to_owned(),
                Runner::new(answered.clone()),
            ),
            registry_client: registry::Client::new(options)?,
            pull_secrets: PullSecrets {
                names: options.pull_secret.clone(),
            },
            asked: Mutex::default(),
            runner: Runner::new(answered),
        };
        Ok((Arc::new(queries), receiver))
    }

    pub(super) fn answers_for(&self, workload: &WorkloadKey) -> HashMap<Query, Answer> {
        let all = self.asked.lock();
        let own = all.get(workload).into_iter().flatten();
        own.filter_map(|(query, asked)| Some((query.clone(), asked.answer.clone()?)))
            .chain(self.gate_checks.answers_for(workload))
            .collect()
    }

    /// Forgets the queries of a workload that were asked the longest ago, and ends their tries.
    pub(super) fn keep_at_most(&self, workload: &WorkloadKey, count: usize) {
        let mut all = self.asked.lock();
        let Some(own) = all.get_mut(workload).filter(|own| own.len() > count) else {
            return;
        };
        let mut newest_first = Vec::from_iter(std::mem::take(own));
        newest_first.sort_by_key(|(_, asked)| Reverse(asked.at));
        for (_, asked) in newest_first.split_off(count) {
            asked.task.inspect(Task::abort);
        }
        own.extend(newest_first);
        if own.is_empty() {
            all.remove(workload);
        }
    }

    /// Does nothing if the workload's last try at the same query is still running.
    pub(super) fn ask(
        self: &Arc<Self>,
        requests: &Requests,
        workload: &WorkloadKey,
        query: &Query,
    ) {
        let image = match &query.question {
            Question::ImageDigest(image) => image.clone(),
            Question::Delivery(to, message) => {
                return self
                    .deliveries
                    .send(requests, workload, to, message, &query.purpose);
            }
            Question::GateCheck(probes) | Question::GateTrial(probes) => {
                return self.gate_checks.ask(workload, query, probes);
            }
        };
        let mut all = self.asked.lock();
        let asked = self.entry(all.entry(workload.clone()).or_default(), query);
        if asked.is_running() {
            return;
        }
        let (queries, requests) = (self.clone(), requests.clone());
        let (asker, query) = (workload.clone(), query.clone());
        let task = self.runner.start(workload, async move {
            // It is boxed only when its turn has come, so that a query which waits is small.
            let find =
                async { Box::pin(queries.resolve(&requests, &asker.namespace, &image)).await };
            let result = queries.runner.turns.run(&asker.namespace, find).await;
            queries.record(&asker, query, result.map(Finding::Image));
        });
        (asked.at, asked.task) = (Instant::now(), Some(task));
    }

    /// The image by its digest, for a caller who waits. It is `None` if the registry has no such tag.
    pub async fn resolve_now(
        &self,
        requests: &Requests,
        namespace: &str,
        image: &str,
    ) -> Result<Option<String>, String> {
        let find = async { Box::pin(self.resolve(requests, namespace, image)).await };
        match self.runner.turns.run(namespace, find).await {
            Ok(reference) => Ok(Some(reference)),
            Err(failure) if failure.reason == "NotFound" => Ok(None),
            Err(failure) => Err(failure.message),
        }
    }

    async fn resolve(
        &self,
        requests: &Requests,
        namespace: &str,
        image: &str,
    ) -> Result<String, Failure> {
        let logins = self.pull_secrets.logins(requests, namespace).await;
        let logins = logins.map_err(|error| Failure {
            reason: "SecretsUnavailable",
            message: format!("cannot read the pull secrets: {error}"),
            retry_after: Duration::ZERO,
        })?;
        let client = self.registry_client.for_namespace(namespace);
        match client.resolve(image, &logins.keyring).await {
            Ok(resolved) => Ok(resolved.reference),
            Err(error) => Err(Failure {
                reason: error.reason(),
                message: match (&error, logins.restriction) {
                    (registry::Error::NoPullSecret(_), Some(why)) => format!("{error}: {why}"),
                    _ => error.to_string(),
                },
                retry_after: error.retry_after().unwrap_or_default(),
            }),
        }
    }

    fn entry<'a>(&self, own: &'a mut HashMap<Query, Asked>, query: &Query) -> &'a mut Asked {
        // Doing this only when the map would have to grow keeps the cost linear.
        if own.len() == own.capacity() {
            own.retain(|_, asked| {
                asked.is_running() || asked.answer.as_ref().is_some_and(|it| self.is_recent(it))
            });
            own.reserve(own.len());
        }
        own.entry(query.clone()).or_insert_with(|| Asked {
            at: Instant::now(),
            task: None,
            answer: None,
            retry: Retry::after_queries(),
        })
    }

    fn is_recent(&self, answer: &Answer) -> bool {
        let next_try = match &answer.failure {
            Some(failure) => failure.retry_at,
            None => after(answer.at, self.registries.poll_interval),
        };
        Utc::now() < after(next_try, FORGET_AFTER)
    }

    fn record(&self, workload: &WorkloadKey, query: Query, result: Result<Finding, Failure>) {
        let mut all = self.asked.lock();
        // The workload may have been deleted meanwhile.
        let Some(asked) = all.get_mut(workload).and_then(|own| own.get_mut(&query)) else {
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
            Err(Failure {
                reason,
                message,
                retry_after,
            }) => {
                let retry_at = now + asked.retry.delay().max(retry_after);
                failure = Some(QueryFailure {
                    reason,
                    message,
                    retry_at,
                });
            }
        }
        asked.answer = Some(Answer {
            at: now,
            found,
            failure,
        });
        asked.task = None;
    }
}
