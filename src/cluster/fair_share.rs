//! Limits how much work runs at once, so that one namespace's burst leaves room for the others.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

/// Work waits for a permit of its own namespace before it queues for a shared one. So no namespace
/// ever has more than its own few places in the shared queue.
pub struct FairShare {
    per_namespace: usize,
    shared: Semaphore,
    namespaces: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl FairShare {
    pub fn new(per_namespace: usize, in_all: usize) -> FairShare {
        FairShare {
            per_namespace,
            shared: Semaphore::new(in_all),
            namespaces: Mutex::default(),
        }
    }

    /// Runs `work` when it is its turn.
    pub async fn run<T>(&self, namespace: &str, work: impl Future<Output = T>) -> T {
        let own = self.semaphore_of(namespace);
        let _own_permit = own.acquire().await;
        let _shared_permit = self.shared.acquire().await;
        work.await
    }

    fn semaphore_of(&self, namespace: &str) -> Arc<Semaphore> {
        let mut namespaces = self.namespaces.lock();
        if let Some(semaphore) = namespaces.get(namespace).and_then(Weak::upgrade) {
            return semaphore;
        }
        // Dropping idle namespaces only when the map would have to grow keeps the cost linear.
        if namespaces.len() == namespaces.capacity() {
            namespaces.retain(|_, semaphore| semaphore.strong_count() > 0);
            let in_use = namespaces.len();
            namespaces.reserve(in_use);
        }
        let semaphore = Arc::new(Semaphore::new(self.per_namespace));
        namespaces.insert(namespace.to_owned(), Arc::downgrade(&semaphore));
        semaphore
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_busy_namespace_leaves_room_for_another_until_every_place_is_taken() {
        let share = FairShare::new(2, 3);
        let mut stuck = vec![];
        let mut start = |namespace| {
            let mut work = Box::pin(share.run(namespace, pending::<()>()));
            assert_eq!(work.as_mut().now_or_never(), None);
            stuck.push(work);
        };
        let runs_at_once = |namespace| share.run(namespace, ready(())).now_or_never().is_some();
        for _ in 0..10 {
            start("busy");
        }
        assert!(!runs_at_once("busy"));
        assert!(runs_at_once("quiet"));
        start("other");
        assert!(!runs_at_once("quiet"));
    }
}
