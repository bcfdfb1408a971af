//! A thread with a runtime and a connection of its own.
//!
//! The Lease and the API for `oc` each have one. So however long a tenant's input keeps one thread
//! busy, the leader keeps its Lease, and requests and rollouts do not hold each other up.

use tokio::runtime::{Builder, Handle, Runtime};

use crate::cluster::{Connection, Requests, connect};

pub struct Thread {
    pub handle: Handle,
    /// Its writes do not depend on holding the Lease.
    pub requests: Requests,
    _runtime: StopOnDrop,
}

/// A runtime's own `drop` blocks, which is not allowed inside another runtime.
struct StopOnDrop(Option<Runtime>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

impl Thread {
    pub async fn start(
        name: &str,
        connection: &Connection,
        requests: &Requests,
    ) -> anyhow::Result<Thread> {
        let mut builder = Builder::new_multi_thread();
        let runtime = builder
            .worker_threads(1)
            .thread_name(name)
            .enable_all()
            .build()?;
        let handle = runtime.handle().clone();
        let runtime = StopOnDrop(Some(runtime));
        // A client's background work runs on the runtime on which the client was made.
        let connection = connection.clone();
        let client = handle.spawn(async move { connect(&connection).await });
        Ok(Thread {
            requests: requests.unfenced(client.await??),
            handle,
            _runtime: runtime,
        })
    }
}
