//! Runs checks of gates in the background, and keeps each answer until a plan has taken it in.
//!
//! They share no queue with imports, so a slow Prometheus holds up nothing but gates.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use futures::future::join_all;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::FairShare;
use crate::api::NoData;
use crate::plan::{Answer, Finding, Found, Measured, Probe, Query, Question, Reading, WorkloadKey};
use crate::prometheus_api::Client;

const MAX_GATES_PER_NAMESPACE: usize = 4;
const MAX_GATES: usize = 32;
/// An answer that no plan has taken in by then is asked for again.
const KEEP_ANSWER: Duration = Duration::from_secs(30);

/// A workload has room for one check, and for one trial. The `bool` says which this is.
type Slot = (WorkloadKey, bool);

pub struct GateChecks {
    prometheus: Option<Client>,
    /// The answer is absent while the query runs.
    asked: Mutex<HashMap<Slot, (Query, Option<Answer>)>>,
    fair_share: FairShare,
    answered: mpsc::UnboundedSender<Arc<WorkloadKey>>,
}

impl GateChecks {
    pub(super) fn new(
        prometheus: Option<Client>,
        answered: mpsc::UnboundedSender<Arc<WorkloadKey>>,
    ) -> Arc<GateChecks> {
        Arc::new(GateChecks {
            prometheus,
            asked: Mutex::default(),
            fair_share: FairShare::new(MAX_GATES_PER_NAMESPACE, MAX_GATES),
            answered,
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
            let (query, answer) = asked.get(&(workload.clone(), is_trial))?;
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
        let is_taken =
            |(other, answer): &(Query, Option<Answer>)| answer.is_none() || other == query;
        if asked.get(&slot).is_some_and(is_taken) {
            return;
        }
        asked.insert(slot.clone(), (query.clone(), None));
        tokio::spawn(self.clone().run(slot, probes.to_vec()));
    }

    async fn run(self: Arc<Self>, slot: Slot, probes: Vec<Probe>) {
        let namespace = &slot.0.namespace;
        // It is boxed only when its turn has come, so that a gate which waits is small.
        let measure = async |probe| Box::pin(self.measure(namespace, probe)).await;
        let turns = probes
            .iter()
            .map(|probe| self.fair_share.run(namespace, measure(probe)));
        let finding = Finding::Readings(join_all(turns).await);
        drop(probes);
        let now = Utc::now();
        if let Some((_, answer)) = self.asked.lock().get_mut(&slot) {
            *answer = Some(Answer {
                at: now,
                found: Some(Found {
                    finding,
                    since: now,
                }),
                failure: None,
            });
        }
        // Nobody listens once the daemon is stopping.
        let _ = self.answered.send(Arc::new(slot.0.clone()));

        tokio::time::sleep(KEEP_ANSWER).await;
        let mut asked = self.asked.lock();
        let stored = asked.get(&slot).and_then(|(_, answer)| answer.as_ref());
        if stored.is_some_and(|answer| answer.at == now) {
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
