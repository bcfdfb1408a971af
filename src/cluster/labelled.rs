//! Finds the Deployments that a namespace's label concerns, and that the cache does not have.

use std::sync::Arc;

use super::{Cluster, Error, Retry, Scope};
use crate::observed::{WorkloadKey, WorkloadKind};
use crate::wire::Watch;
use crate::wire::raw::Raw;

impl Cluster {
    /// Runs for ever. It calls `wake` with every Deployment in a labelled namespace, whenever a label or
    /// a policy has changed, or a change of a Deployment may have been missed.
    pub async fn follow_labels(
        self: Arc<Self>,
        served: Vec<Scope>,
        wake: impl Fn(Arc<WorkloadKey>),
    ) {
        let (changed, mut retry) = (
            self.cache.may_have_unseen_deployments(),
            Retry::after_errors(),
        );
        let is_served = |namespace: &String| {
            served
                .iter()
                .any(|it| it.namespace().is_none_or(|it| it == namespace))
        };
        loop {
            changed.notified().await;
            for namespace in self
                .cache
                .namespaces_with_policy()
                .into_iter()
                .filter(is_served)
            {
                match self.deployments_in(&namespace).await {
                    Ok(all) => all.into_iter().map(Arc::new).for_each(&wake),
                    Err(error) => {
                        tracing::warn!(namespace, %error, "cannot list Deployments; trying again");
                        changed.notify_one();
                        tokio::time::sleep(retry.delay()).await;
                    }
                }
            }
        }
    }

    async fn deployments_in(&self, namespace: &str) -> Result<Vec<WorkloadKey>, Error> {
        let mut listing = Scope::Namespace(namespace.to_owned())
            .listing(Watch::GuardedDeployments, &self.requests);
        let mut all = vec![];
        while let Some(Raw { metadata, .. }) = listing.next().await? {
            all.push(WorkloadKey {
                kind: WorkloadKind::Deployment,
                namespace: metadata.namespace,
                name: metadata.name,
            });
        }
        Ok(all)
    }
}
