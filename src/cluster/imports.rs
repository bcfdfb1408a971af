//! Asks registries in the background, so that a slow one holds up no rollout, and remembers the answers.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use k8s_openapi::List;
use k8s_openapi::api::core::v1::Secret;
use kube::api::ListParams;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, mpsc};

use super::{Error, Requests, Resource, Retry};
use crate::plan::WorkloadKey;
use crate::plan::{Answer, Found, Lookup, LookupFailure, Registries, after};
use crate::registry::{self, Keyring};

const LOOKUPS_PER_NAMESPACE: usize = 4;
const LOOKUPS: usize = 32;
/// An answer that is still wanted is renewed sooner than this, beyond the poll interval.
const FORGET: TimeDelta = TimeDelta::hours(1);

pub struct Imports {
    client: registry::Client,
    settings: Registries,
    ledger: Mutex<Ledger>,
    places: Semaphore,
    answered: mpsc::UnboundedSender<Arc<WorkloadKey>>,
}

#[derive(Default)]
struct Ledger {
    questions: HashMap<WorkloadKey, HashMap<Lookup, Question>>,
    lanes: HashMap<String, Weak<Semaphore>>,
}

struct Question {
    is_open: bool,
    answer: Option<Answer>,
    failures: Retry,
}

impl Imports {
    /// Also returns the workloads that get an answer, as they do.
    pub fn new(
        options: &registry::Options,
        poll_interval: Duration,
    ) -> anyhow::Result<(Arc<Imports>, mpsc::UnboundedReceiver<Arc<WorkloadKey>>)> {
        let (answered, answers) = mpsc::unbounded_channel();
        let integrated = options.integrated_registry.as_deref().map(Arc::from);
        let settings = Registries {
            integrated,
            poll_interval: TimeDelta::from_std(poll_interval)?,
            answers: vec![],
        };
        let client = registry::Client::new(options)?;
        Ok((
            Arc::new(Imports {
                client,
                settings,
                ledger: Mutex::default(),
                places: Semaphore::new(LOOKUPS),
                answered,
            }),
            answers,
        ))
    }

    pub(super) fn known_to(&self, workload: &WorkloadKey) -> Registries {
        let ledger = self.ledger.lock();
        let questions = ledger
            .questions
            .get(workload)
            .into_iter()
            .flat_map(HashMap::values);
        Registries {
            answers: questions
                .filter_map(|question| question.answer.clone())
                .collect(),
            ..self.settings.clone()
        }
    }

    pub(super) fn forget(&self, workload: &WorkloadKey) {
        self.ledger.lock().questions.remove(workload);
    }

    /// Does nothing if the same question is open already.
    pub(super) fn ask(
        self: &Arc<Self>,
        requests: &Requests,
        workload: &WorkloadKey,
        lookup: &Lookup,
    ) {
        let Ledger { questions, lanes } = &mut *self.ledger.lock();
        let questions = questions.entry(workload.clone()).or_default();
        let is_recent = |answer: &Answer| {
            after(after(answer.at, self.settings.poll_interval), FORGET) > Utc::now()
        };
        questions.retain(|_, question| {
            question.is_open || question.answer.as_ref().is_some_and(is_recent)
        });
        let question = questions.entry(lookup.clone()).or_insert(Question {
            is_open: false,
            answer: None,
            failures: Retry::after_imports(),
        });
        if std::mem::replace(&mut question.is_open, true) {
            return;
        }
        lanes.retain(|_, lane| lane.strong_count() > 0);
        let lane = lanes
            .get(&workload.namespace)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| Arc::new(Semaphore::new(LOOKUPS_PER_NAMESPACE)));
        lanes.insert(workload.namespace.clone(), Arc::downgrade(&lane));

        let (imports, requests, workload, lookup) = (
            self.clone(),
            requests.clone(),
            workload.clone(),
            lookup.clone(),
        );
        tokio::spawn(async move {
            let _places = (lane.acquire().await, imports.places.acquire().await);
            let result = match keyring(&requests, &workload.namespace).await {
                Ok(keys) => imports
                    .client
                    .resolve(&lookup.image, &keys)
                    .await
                    .map_err(|error| (error.reason(), error.to_string())),
                Err(error) => Err((
                    "SecretsUnavailable",
                    format!("cannot read the pull secrets: {error}"),
                )),
            };
            imports.note(workload, lookup, result.map(|resolved| resolved.reference));
        });
    }

    fn note(
        &self,
        workload: WorkloadKey,
        lookup: Lookup,
        result: Result<String, (&'static str, String)>,
    ) {
        let mut ledger = self.ledger.lock();
        let Some(question) = ledger
            .questions
            .get_mut(&workload)
            .and_then(|questions| questions.get_mut(&lookup))
        else {
            return;
        };
        let (at, last) = (
            Utc::now(),
            question.answer.take().and_then(|answer| answer.found),
        );
        let (found, failure) = match result {
            Ok(image) => {
                question.failures.reset();
                (
                    last.filter(|last| last.image == image)
                        .or(Some(Found { image, since: at })),
                    None,
                )
            }
            Err((reason, message)) => (
                last,
                Some(LookupFailure {
                    reason,
                    message,
                    retry_at: at + question.failures.delay(),
                }),
            ),
        };
        (question.is_open, question.answer) = (
            false,
            Some(Answer {
                lookup,
                at,
                found,
                failure,
            }),
        );
        // Nobody listens once the daemon is stopping.
        let _ = self.answered.send(Arc::new(workload));
    }
}

/// Read for each lookup and then dropped, so that the daemon holds no Secret longer than that.
async fn keyring(requests: &Requests, namespace: &str) -> Result<Keyring, Error> {
    let mut secrets = vec![];
    for kind in ["kubernetes.io/dockerconfigjson", "kubernetes.io/dockercfg"] {
        let selection = ListParams::default().fields(&format!("type={kind}"));
        match requests
            .list::<List<Secret>>(Resource::Secrets, Some(namespace), &selection)
            .await
        {
            Ok(list) => secrets.extend(list.items),
            // The operator has withheld this right.
            Err(error) if error.code() == Some(403) => break,
            Err(error) => return Err(error),
        }
    }
    Ok(Keyring::of(&secrets))
}
