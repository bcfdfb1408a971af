//! Runs one controller, with a task for each workload that has work to do or a deadline to keep.
//!
//! No two passes of a controller over the same workload run at once. A workload with nothing to
//! wait for has no task, and so takes no memory here.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::Utc;
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::AbortHandle;

use super::controller::Controller;
use super::metrics::Metrics;
use crate::api::Time;
use crate::cluster::{Cluster, Delays, FairShare};
use crate::driver::{Driver, PassEnd};
use crate::observed::WorkloadKey;

const MAX_PASSES_PER_NAMESPACE: usize = 8;
/// A pass that waits for a reply holds a connection, and each of those takes about 65 KiB.
const MAX_PASSES: usize = 32;
/// Timers run on the monotonic clock, but deadlines are wall-clock times, and that clock can jump.
/// So a long wait is broken up.
const MAX_SLEEP: Duration = Duration::from_secs(60);

pub struct Workers {
    pub controller: Controller,
    cluster: Arc<Cluster>,
    metrics: Arc<Metrics>,
    fair_share: FairShare,
    /// `None` on a standby.
    tasks: Mutex<Option<HashMap<Arc<WorkloadKey>, Task>>>,
}

struct Task {
    changed: Arc<Notify>,
    handle: AbortHandle,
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
            fair_share: FairShare::new(MAX_PASSES_PER_NAMESPACE, MAX_PASSES),
            tasks: Mutex::new(None),
        })
    }

    pub fn start(self: &Arc<Self>) {
        *self.tasks.lock() = Some(HashMap::new());
        let workers = self.clone();
        // Most workloads have nothing to do. Their tasks end during each yield, so that they never
        // take memory all at once.
        tokio::spawn(async move {
            let workloads = Vec::from_iter(workers.cluster.cache.workloads());
            for batch in workloads.chunks(MAX_PASSES) {
                batch.iter().for_each(|workload| workers.wake(workload));
                tokio::task::yield_now().await;
            }
        });
    }

    pub fn stop(&self) {
        let tasks = self.tasks.lock().take();
        for task in tasks.unwrap_or_default().into_values() {
            task.handle.abort();
        }
    }

    /// Makes sure that a pass over `workload` starts after this call, unless this is a standby.
    pub fn wake(self: &Arc<Self>, workload: &Arc<WorkloadKey>) {
        let mut tasks = self.tasks.lock();
        let Some(tasks) = tasks
            .as_mut()
            .filter(|_| self.controller.serves(workload.kind))
        else {
            return;
        };
        if let Some(task) = tasks.get(workload) {
            task.changed.notify_one();
            return;
        }
        let changed = Arc::new(Notify::new());
        let work = self.clone().work(workload.clone(), changed.clone());
        let handle = tokio::spawn(work).abort_handle();
        tasks.insert(workload.clone(), Task { changed, handle });
    }

    async fn work(self: Arc<Self>, workload: Arc<WorkloadKey>, changed: Arc<Notify>) {
        // A new leader may have a task for every workload at once. The driver and the pass are boxed,
        // and made only when it is their turn, so that a task that waits is small.
        let mut driver = None;
        loop {
            let pass = async {
                let driver = driver.get_or_insert_with(|| Box::new(self.cluster.driver(&workload)));
                Box::pin(self.pass(driver)).await
            };
            match self.fair_share.run(&workload.namespace, pass).await {
                Some(wake_at) => {
                    let left = (wake_at - Utc::now()).to_std().unwrap_or_default();
                    let _ = tokio::time::timeout(left.min(MAX_SLEEP), changed.notified()).await;
                }
                None if self.retire(&workload, &changed) => return,
                None => {}
            }
        }
    }

    /// Returns when the next pass is due, if one is due without any change.
    async fn pass(&self, driver: &mut Driver<Delays>) -> Option<Time> {
        let (began, kind) = (Instant::now(), driver.context.workload.kind);
        let pass = self.cluster.pass(driver, None, |seen, now| {
            self.controller.decide(kind, seen, now)
        });
        // A bug that one config runs into must not leave it without a task, or stop the others.
        let end = AssertUnwindSafe(pass)
            .catch_unwind()
            .await
            .unwrap_or_else(|_panic| PassEnd {
                wake_at: Some(Utc::now() + MAX_SLEEP),
                failed: true,
                exit: None,
            });
        self.metrics
            .reconciled(self.controller, began.elapsed(), end.failed);
        end.wake_at
    }

    /// Removes the task and returns true, unless a change came in during its last pass.
    fn retire(&self, workload: &WorkloadKey, changed: &Notify) -> bool {
        let mut tasks = self.tasks.lock();
        if changed.notified().now_or_never().is_some() {
            return false;
        }
        if let Some(tasks) = tasks.as_mut() {
            tasks.remove(workload);
        }
        true
    }
}
