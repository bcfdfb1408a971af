//! Runs a controller: one task for each workload that has work to do or a deadline to keep.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use chrono::Utc;
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};
use tokio::task::AbortHandle;

use super::Metrics;
use crate::cluster::{Cluster, Driver, Watch};
use crate::plan;
use crate::plan::WorkloadKey;

/// A namespace queues for the shared places only with the few of its own, so its burst leaves
/// room for everyone else's deadlines.
const PASSES_PER_NAMESPACE: usize = 8;
const PASSES: usize = 64;
/// Timers run on the monotonic clock and deadlines on the wall clock, which can be stepped.
const MAX_SLEEP: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, strum::IntoStaticStr, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Controller {
    Config,
    Rollout,
    Stream,
}

impl Controller {
    pub fn reads(self, watch: Watch) -> bool {
        match self {
            Controller::Config => true,
            Controller::Rollout => !matches!(watch, Watch::Configs | Watch::Streams),
            Controller::Stream => watch == Watch::Streams,
        }
    }
}

pub struct Workers {
    pub controller: Controller,
    cluster: Arc<Cluster>,
    metrics: Arc<Metrics>,
    places: Semaphore,
    /// `None` on a standby.
    tasks: Mutex<Option<Tasks>>,
}

#[derive(Default)]
struct Tasks {
    running: HashMap<Arc<WorkloadKey>, (Arc<Notify>, AbortHandle)>,
    lanes: HashMap<String, Weak<Semaphore>>,
}

impl Workers {
    pub fn new(
        controller: Controller,
        cluster: Arc<Cluster>,
        metrics: Arc<Metrics>,
    ) -> Arc<Workers> {
        Arc::new(Workers {
            controller,
            cluster,
            metrics,
            places: Semaphore::new(PASSES),
            tasks: Mutex::new(None),
        })
    }

    pub fn start(self: &Arc<Self>) {
        *self.tasks.lock() = Some(Tasks::default());
        self.cluster
            .cache
            .workloads()
            .iter()
            .for_each(|workload| self.wake(workload));
    }

    pub fn stop(&self) {
        let tasks = self.tasks.lock().take();
        tasks
            .into_iter()
            .flat_map(|tasks| tasks.running.into_values())
            .for_each(|(_, task)| task.abort());
    }

    /// Makes sure that a pass over `workload` starts after this call.
    pub fn wake(self: &Arc<Self>, workload: &Arc<WorkloadKey>) {
        let mut tasks = self.tasks.lock();
        let Some(Tasks { running, lanes }) = tasks.as_mut() else {
            return;
        };
        if let Some((changed, _)) = running.get(workload) {
            return changed.notify_one();
        }
        let lane = lanes
            .get(&workload.namespace)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| Arc::new(Semaphore::new(PASSES_PER_NAMESPACE)));
        lanes.insert(workload.namespace.clone(), Arc::downgrade(&lane));
        let changed = Arc::new(Notify::new());
        let task = tokio::spawn(self.clone().work(workload.clone(), changed.clone(), lane));
        running.insert(workload.clone(), (changed, task.abort_handle()));
    }

    async fn work(
        self: Arc<Self>,
        workload: Arc<WorkloadKey>,
        changed: Arc<Notify>,
        lane: Arc<Semaphore>,
    ) {
        let mut driver = None;
        loop {
            let wake_at = {
                let _places = (lane.acquire().await, self.places.acquire().await);
                let driver = driver.get_or_insert_with(|| {
                    Box::new(Driver::new(self.cluster.clone(), workload.clone(), None))
                });
                Box::pin(self.pass(driver)).await
            };
            match wake_at {
                Some(at) => {
                    let span = (at - Utc::now()).to_std().unwrap_or_default();
                    let _ = tokio::time::timeout(span.min(MAX_SLEEP), changed.notified()).await;
                }
                None if self.retire(&workload, &changed, &lane) => return,
                None => {}
            }
        }
    }

    async fn pass(&self, driver: &mut Driver) -> Option<crate::api::Time> {
        let decide = match self.controller {
            Controller::Config => plan::config::next,
            Controller::Rollout => plan::rollout::next,
            Controller::Stream => plan::stream::next,
        };
        let began = Instant::now();
        // A bug that one config meets must not leave it without a worker, nor stop the others.
        let pass = AssertUnwindSafe(driver.pass(decide))
            .catch_unwind()
            .await
            .ok();
        self.metrics.reconciled(
            self.controller,
            began.elapsed(),
            pass.as_ref().is_none_or(|pass| pass.failed),
        );
        pass.map_or(Some(Utc::now() + MAX_SLEEP), |pass| pass.wake_at)
    }

    /// Ends the task, unless a change came in during its last pass.
    fn retire(&self, workload: &WorkloadKey, changed: &Notify, lane: &Arc<Semaphore>) -> bool {
        let mut tasks = self.tasks.lock();
        if changed.notified().now_or_never().is_some() {
            return false;
        }
        if let Some(tasks) = tasks.as_mut() {
            tasks.running.remove(workload);
            if Arc::strong_count(lane) == 1 {
                tasks.lanes.remove(&workload.namespace);
            }
        }
        true
    }
}
