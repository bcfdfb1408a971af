//! Runs slow work, such as a question to a server outside the cluster, beside the controllers.
//!
//! A task's slot is free again however the task ends, and its workload is then reconciled.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use super::FairShare;
use crate::observed::WorkloadKey;

const MAX_PER_NAMESPACE: usize = 4;
const MAX_IN_ALL: usize = 32;
/// The next pass starts the same work again, which would otherwise panic in a tight loop.
const PAUSE_AFTER_PANIC: Duration = Duration::from_secs(5);

/// Each kind of work has a runner of its own, so a slow server holds up no other kind.
pub struct Runner {
    /// The work waits for its turn here.
    pub turns: FairShare,
    ended: mpsc::UnboundedSender<Arc<WorkloadKey>>,
}

pub struct Task {
    slot: Weak<()>,
    handle: AbortHandle,
}

impl Runner {
    /// `ended` is given the workload of each task that has ended.
    pub fn new(ended: mpsc::UnboundedSender<Arc<WorkloadKey>>) -> Runner {
        let turns = FairShare::new(MAX_PER_NAMESPACE, MAX_IN_ALL);
        Runner { turns, ended }
    }

    pub fn start(&self, workload: &WorkloadKey, work: impl Future + Send + 'static) -> Task {
        let (workload, ended) = (Arc::new(workload.clone()), self.ended.clone());
        let held = Arc::new(());
        let slot = Arc::downgrade(&held);
        let task = tokio::spawn(async move {
            if AssertUnwindSafe(work).catch_unwind().await.is_err() {
                tokio::time::sleep(PAUSE_AFTER_PANIC).await;
            }
            drop(held);
            // Nobody listens once the daemon is stopping.
            let _ = ended.send(workload);
        });
        let handle = task.abort_handle();
        Task { slot, handle }
    }
}

impl Task {
    pub fn is_running(&self) -> bool {
        self.slot.strong_count() > 0
    }

    pub fn abort(&self) {
        self.handle.abort();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_task_that_panics_frees_its_slot_before_its_workload_is_woken() {
        let (sender, mut ended) = mpsc::unbounded_channel();
        let workload = WorkloadKey::config("shop".to_owned(), "web".to_owned());
        let began = tokio::time::Instant::now();
        let task = Runner::new(sender).start(&workload, async { panic!("a bug") });
        assert!(task.is_running());
        assert_eq!(*ended.recv().await.unwrap(), workload);
        assert!(!task.is_running());
        assert!(began.elapsed() >= PAUSE_AFTER_PANIC);
    }
}
