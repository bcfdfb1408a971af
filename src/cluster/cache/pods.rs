//! Caches a guarded Deployment's pods only while its decisions need them.
//!
//! They have no label of rolloutd's, so the watch delivers the pods of every Deployment in the
//! cluster. Those are dropped unread unless their Deployment is *followed*. To begin following one
//! takes a list of its pods, of which the watch may have delivered later versions meanwhile.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Cache, Contents, Feed, Store, cost};
use crate::observed::{Deployment, Object, Version, WorkloadKey, WorkloadKind};
use crate::wire::Watch;
use crate::wire::raw::Metadata;
use crate::wire::view::Entry;

pub type Followed = HashMap<WorkloadKey, Following>;

pub enum Following {
    Listing {
        /// Tells this list from one that began before the Deployment was last dropped.
        ticket: u64,
        /// The pods that the watch has delivered since. The list must not bring a deleted one back.
        delivered: HashSet<String>,
    },
    Current,
}

impl Cache {
    pub fn deployment(&self, workload: &WorkloadKey) -> Option<Arc<Deployment>> {
        let contents = self.0.lock();
        let store = contents
            .stores
            .covering(&workload.namespace)
            .get(&Watch::GuardedDeployments)?;
        match store.objects_of(workload) {
            [Object::Deployment(deployment)] => Some(deployment.clone()),
            _ => None,
        }
    }

    /// Starts the feed at `version` with no pods. Returns the Deployments that have to list theirs again.
    pub fn follow_no_pods(&self, feed: &Feed, version: Version) -> Vec<WorkloadKey> {
        let mut empty = Store::default();
        (empty.watch_version, empty.followed) = (version, Some(Followed::new()));
        empty.heard_at = Some(tokio::time::Instant::now());
        let old = std::mem::replace(self.0.lock().stores.of(feed), empty);
        old.followed.unwrap_or_default().into_keys().collect()
    }

    /// Whether an event is about a pod that is worth reading. It notes that the pod has been delivered.
    pub fn wants(&self, feed: &Feed, pod: &Metadata) -> bool {
        let mut contents = self.0.lock();
        let Some(followed) = &mut contents.stores.of(feed).followed else {
            return true;
        };
        let key = WorkloadKey {
            kind: WorkloadKind::Deployment,
            namespace: pod.namespace.clone(),
            name: pod.deployment_of_pod().unwrap_or_default().to_owned(),
        };
        let following = followed.get_mut(&key);
        let is_followed = following.is_some();
        if let Some(Following::Listing { delivered, .. }) = following {
            delivered.insert(pod.name.clone());
        }
        is_followed
    }

    /// Returns a ticket if the pods have to be listed, and given to [`Cache::add_pods`].
    pub fn follow_pods(&self, workload: &WorkloadKey) -> Option<u64> {
        let mut contents = self.0.lock();
        contents.limits.clock += 1;
        let ticket = contents.limits.clock;
        let followed = contents.pods_of(workload)?.followed.as_mut()?;
        let delivered = HashSet::new();
        match followed
            .entry(workload.clone())
            .or_insert(Following::Listing { ticket, delivered })
        {
            Following::Listing { ticket, .. } => Some(*ticket),
            Following::Current => None,
        }
    }

    /// It does nothing if the Deployment has been dropped, or another list has come first.
    pub fn add_pods(&self, workload: &WorkloadKey, ticket: u64, pods: Vec<Entry>) {
        let mut contents = self.0.lock();
        let Some(store) = contents.pods_of(workload) else {
            return;
        };
        let Some(following) = store.followed.as_mut().and_then(|it| it.get_mut(workload)) else {
            return;
        };
        let delivered = match following {
            Following::Listing {
                ticket: current,
                delivered,
            } if *current == ticket => std::mem::take(delivered),
            _ => return,
        };
        *following = Following::Current;
        for pod in pods {
            let id = pod.object.id();
            if !delivered.contains(&id.name)
                && store.remove(&id.namespace, &id.name, &id.version).is_ok()
            {
                let cost = cost::of(&pod.object);
                store.insert(pod, cost);
            }
        }
    }

    pub fn drop_pods(&self, workload: &WorkloadKey) {
        let mut contents = self.0.lock();
        let is_followed = |store: &&mut Store| {
            store
                .followed
                .as_ref()
                .is_some_and(|it| it.contains_key(workload))
        };
        if let Some(store) = contents.pods_of(workload).filter(is_followed) {
            store.remove_workloads(|other| other == workload);
        }
    }
}

impl Contents {
    fn pods_of(&mut self, workload: &WorkloadKey) -> Option<&mut Store> {
        self.stores
            .covering_mut(&workload.namespace)
            .get_mut(&Watch::DeploymentPods)
    }
}
