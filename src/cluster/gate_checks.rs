//! Runs checks of gates in the background, and keeps each answer until a plan has taken it in.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use futures::future::join_all;
use parking_lot::Mutex;

use super::background::{Runner, Task};
use crate::api::{NoData, Time};
use crate::observed::{
    Answer, Finding, Found, Measured, Probe, Query, Question, Reading, WorkloadKey,
};
use crate::prometheus_api::Client;

/// An answer that no plan has taken in by then is asked for again.
const KEEP_ANSWER: Duration = Duration::from_secs(30);

/// A workload has room for one check, and for one trial. The `bool` says which this is.
type Slot = (WorkloadKey, bool);

pub struct GateChecks {
    prometheus: Option<Client>,
    asked: Mutex<HashMap<Slot, Asked>>,
    runner: Runner,
}

struct Asked {
    query: Query,
    task: Task,
    answer: Option<Answer>,
}

impl GateChecks {
    pub(super) fn new(prometheus: Option<Client>, runner: Runner) -> Arc<GateChecks> {
        Arc::new(GateChecks {
            prometheus,
            asked: Mutex::default(),
            runner,
        })
    }

    pub(super) fn has_prometheus(&self) -> bool {
        self.prometheus.is_some()
    }

    pub(super) fn answers_for(&self, workload: &WorkloadKey) -> Vec<(Query, Answer)> {
        let asked = self.asked.lock();
        if asked.is_empty() {
            return vec![];
        }
        let answer = |is_trial| {
            let Asked { query, answer, .. } = asked.get(&(workload.clone(), is_trial))?;
            Some((query.clone(), answer.clone()?))
        };
        [false, true].into_iter().filter_map(answer).collect()
    }

    /// Does nothing while an earlier query of the slot runs. Its end starts a pass, which asks again.
    pub(super) fn ask(self: &Arc<Self>, workload: &WorkloadKey, query: &Query, probes: &[Probe]) {
        let is_trial = matches!(query.question, Question::GateTrial(_));
        let slot = (workload.clone(), is_trial);
        let mut asked = self.asked.lock();
        // A pass that began before the answer came asks for it once more.
        let is_taken = |it: &Asked| match it.answer {
            Some(_) => it.query == *query,
            None => it.task.is_running(),
        };
        if asked.get(&slot).is_some_and(is_taken) {
            return;
        }
        let work = self.clone().run(slot.clone(), probes.to_vec());
        let (query, task, answer) = (query.clone(), self.runner.start(workload, work), None);
        asked.insert(
            slot,
            Asked {
                query,
                task,
                answer,
            },
        );
    }

    async fn run(self: Arc<Self>, slot: Slot, probes: Vec<Probe>) {
        let namespace = &slot.0.namespace;
        // It is boxed only when its turn has come, so that a gate which waits is small.
        let measure = async |probe| Box::pin(self.measure(namespace, probe)).await;
        let turns = probes
            .iter()
            .map(|probe| self.runner.turns.run(namespace, measure(probe)));
        let finding = Finding::Readings(join_all(turns).await);
        drop(probes);
        let now = Utc::now();
        if let Some(Asked { answer, .. }) = self.asked.lock().get_mut(&slot) {
            *answer = Some(Answer {
                at: now,
                found: Some(Found {
                    finding,
                    since: now,
                }),
                failure: None,
            });
        }
        tokio::spawn(self.forget_later(slot, now));
    }

    async fn forget_later(self: Arc<Self>, slot: Slot, answered_at: Time) {
        tokio::time::sleep(KEEP_ANSWER).await;
        let mut asked = self.asked.lock();
        let stored = asked.get(&slot).and_then(|it| it.answer.as_ref());
        if stored.is_some_and(|answer| answer.at == answered_at) {
            asked.remove(&slot);
        }
    }

    async fn measure(&self, namespace: &str, probe: &Probe) -> Reading {
        match &self.prometheus {
            Some(prometheus) => prometheus.measure(namespace, probe).await,
            // The rollout began under a daemon that had one.
            None => {
                let no_data = NoData::new("the daemon runs without --prometheus", None);
                Reading::new(Utc::now(), Measured::Unanswered(no_data))
            }
        }
    }
}
