//! The cached objects that are in no namespace, and bind the workloads of many: the namespaces that
//! name a ClusterRolloutPolicy, those policies, and freezes.

use std::sync::Arc;

use tokio::sync::Notify;

use super::{Cache, Contents};
use crate::observed::{Kind, Object, ObjectName, Observed, WorkloadKey, WorkloadKind};
use crate::wire::Watch;

impl Contents {
    fn cluster_wide(&self, kind: Kind, name: &str) -> Option<&Object> {
        self.get(&ObjectName {
            kind,
            namespace: String::new(),
            name: name.to_owned(),
        })
    }

    fn all_of(&self, watch: Watch) -> impl Iterator<Item = &Object> {
        self.stores
            .covering("")
            .get(&watch)
            .into_iter()
            .flat_map(|store| store.objects())
    }

    pub(super) fn add_namespace_rules(&self, namespace: &str, seen: &mut Observed) {
        if let Some(Object::Namespace(labelled)) = self.cluster_wide(Kind::Namespace, namespace) {
            seen.namespace = Some(labelled.clone());
            self.cluster_wide(Kind::ClusterPolicy, &labelled.policy)
                .into_iter()
                .for_each(|it| seen.insert(it.clone()));
        }
        for object in self.all_of(Watch::Freezes) {
            if matches!(object, Object::Freeze(it) if it.order.covers(namespace)) {
                seen.insert(object.clone());
            }
        }
        for (watch, store) in self
            .stores
            .covering("")
            .iter()
            .filter(|(it, _)| it.kind().is_cluster_wide())
        {
            seen.unavailable
                .extend(store.unavailable.clone().map(|why| (watch.kind(), why)));
        }
    }

    /// The workloads that a change of this object concerns because of a namespace's rules.
    pub(super) fn bound_by(&self, changed: &ObjectName) -> Vec<Arc<WorkloadKey>> {
        let ObjectName {
            kind,
            namespace,
            name,
        } = changed.clone();
        // The cache has no Deployment that the daemon has yet to take on, or leaves alone.
        if kind == Kind::Deployment && self.cluster_wide(Kind::Namespace, &namespace).is_some() {
            return vec![Arc::new(WorkloadKey {
                kind: WorkloadKind::Deployment,
                namespace,
                name,
            })];
        }
        if !kind.is_cluster_wide() {
            return vec![];
        }
        if kind != Kind::Freeze {
            self.labels_changed.notify_one();
        }
        let is_bound = |workload: &Arc<WorkloadKey>| match (
            kind,
            self.cluster_wide(Kind::Namespace, &workload.namespace),
        ) {
            (Kind::Namespace, _) => workload.namespace == name,
            (Kind::ClusterPolicy, namespace) => {
                matches!(namespace, Some(Object::Namespace(it)) if it.policy == name)
            }
            _ => true,
        };
        self.workloads().into_iter().filter(is_bound).collect()
    }
}

impl Cache {
    /// It is notified whenever a Deployment that is not cached may have come to need a decision.
    pub fn may_have_unseen_deployments(&self) -> Arc<Notify> {
        self.0.lock().labels_changed.clone()
    }

    pub fn namespaces_with_policy(&self) -> Vec<String> {
        self.0
            .lock()
            .all_of(Watch::Namespaces)
            .map(|it| it.id().name.clone())
            .collect()
    }
}
