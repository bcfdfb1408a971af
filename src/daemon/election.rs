//! Stands for election on the Lease's own thread, and tells the daemon whether it leads.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use super::thread::Thread;
use crate::cluster::lease::Candidate;

const RELEASE_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Election {
    /// Gives every change, so that a short loss of the Lease is not missed.
    pub changes: mpsc::UnboundedReceiver<Office>,
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

pub enum Office {
    Leader,
    Standby,
}

impl Election {
    /// The candidate stands once `may_lead` has completed.
    pub fn start(
        thread: &Thread,
        mut candidate: Candidate,
        may_lead: impl Future<Output = ()> + Send + 'static,
    ) -> Election {
        let (announce, changes) = mpsc::unbounded_channel();
        let (stop, stopped) = oneshot::channel();
        let task = thread.handle.spawn(async move {
            let stand = async {
                may_lead.await;
                // Sending fails only when the daemon is stopping.
                loop {
                    candidate.acquire().await;
                    let _ = announce.send(Office::Leader);
                    candidate.hold().await;
                    let _ = announce.send(Office::Standby);
                }
            };
            tokio::select! {
                () = stand => {}
                _ = stopped => {}
            }
            if let Ok(Err(error)) = tokio::time::timeout(RELEASE_TIMEOUT, candidate.release()).await
            {
                tracing::warn!(%error, "cannot release the lease; it will run out instead");
            }
        });
        Election {
            changes,
            stop,
            task,
        }
    }

    /// Returns once the Lease has been released, if this replica held it.
    pub async fn withdraw(self) {
        drop(self.stop);
        let _ = self.task.await;
    }
}
