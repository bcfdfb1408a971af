//! Which objects a list or a watch selects.

use std::collections::BTreeSet;

use kube::api::ListParams;
use kube::core::Selector;

use super::cache::cost;
use super::{Error, Feed, Listing, Requests, Resource};
use crate::api::{keys, names};
use crate::observed::{Deployment, Version, WorkloadKey};
use crate::wire::raw::Raw;
use crate::wire::view::Entry;
use crate::wire::{Watch, view};

/// The limit of a namespace bounds only the kinds that are cached, so a list of another kind is cut
/// short here. A Service or a route of the user's beyond it goes unnoticed.
const MAX_UNCACHED_BYTES: usize = 4 << 20;

#[derive(Clone, Debug)]
pub enum Scope {
    Cluster,
    Namespace(String),
    /// One of several namespaces, each of which has watches of its own.
    Listed(String),
    Workload(WorkloadKey),
    /// A Deployment's objects, with all the ReplicaSets and pods that match this label selector.
    Selected(WorkloadKey, String),
    /// The objects of a config, but the deployer and hooks of only the revision with this name.
    Revision(WorkloadKey, String),
}

impl Scope {
    /// What a daemon watches in order to serve these namespaces. None stands for all.
    pub fn serving(namespaces: BTreeSet<String>) -> Vec<Scope> {
        match namespaces.len() {
            0 => vec![Scope::Cluster],
            1 => namespaces.into_iter().map(Scope::Namespace).collect(),
            _ => namespaces.into_iter().map(Scope::Listed).collect(),
        }
    }

    /// A Deployment's pods have no label of rolloutd's, so only its own selector narrows a list of them.
    pub fn of(workload: &WorkloadKey, deployment: Option<&Deployment>) -> Scope {
        let selector = deployment.and_then(|it| Selector::try_from(it.selector.clone()).ok());
        match selector {
            Some(selector) => Scope::Selected(workload.clone(), selector.to_string()),
            None => Scope::Workload(workload.clone()),
        }
    }

    pub fn feed(&self, watch: Watch) -> Feed {
        let namespace = match self {
            Scope::Listed(namespace) => Some(namespace.clone()),
            _ => None,
        };
        Feed { watch, namespace }
    }

    pub fn namespace(&self) -> Option<&str> {
        match self {
            Scope::Cluster => None,
            Scope::Namespace(namespace) | Scope::Listed(namespace) => Some(namespace),
            Scope::Workload(workload)
            | Scope::Selected(workload, _)
            | Scope::Revision(workload, _) => Some(&workload.namespace),
        }
    }

    fn name(&self) -> Option<&str> {
        match self {
            Scope::Cluster | Scope::Namespace(_) | Scope::Listed(_) => None,
            Scope::Workload(workload)
            | Scope::Selected(workload, _)
            | Scope::Revision(workload, _) => Some(&workload.name),
        }
    }

    /// Selects by label, so that pods which have nothing to do with a config cost nothing.
    pub fn selection(&self, watch: Watch) -> ListParams {
        let labelled = |key: &str, value: Option<&str>| match value {
            Some(value) => ListParams::default().labels(&format!("{key}={value}")),
            None => ListParams::default().labels(key),
        };
        match (watch, self) {
            (Watch::ReplicaSets | Watch::DeploymentPods, Scope::Selected(_, selector)) => {
                ListParams::default().labels(&format!("{selector},{}", keys::POD_TEMPLATE_HASH))
            }
            (Watch::DeploymentPods, _) => labelled(keys::POD_TEMPLATE_HASH, None),
            (Watch::Runs | Watch::ReplicaSets, _) => {
                labelled(keys::DEPLOYMENT, self.name().map(names::label).as_deref())
            }
            (Watch::Configs | Watch::GuardedDeployments, _) => ListParams {
                field_selector: self.name().map(|name| format!("metadata.name={name}")),
                ..ListParams::default()
            },
            (Watch::Streams | Watch::Policies | Watch::ConfigMaps | Watch::Secrets, _) => {
                ListParams::default()
            }
            (Watch::Deployments | Watch::StatefulSets | Watch::DaemonSets | Watch::CronJobs, _) => {
                ListParams::default()
            }
            (Watch::PeerConfigs | Watch::PeerDeployments, _) => ListParams::default(),
            (Watch::ClusterPolicies | Watch::Freezes, _) => ListParams::default(),
            (Watch::Namespaces, _) => labelled(keys::POLICY, None),
            (Watch::Companions, _) => labelled(keys::RECORD_OF, self.name()),
            (Watch::Copies, _) => labelled(keys::COPY_FOR, self.name()),
            (Watch::Services | Watch::Routes | Watch::Endpoints, _) => {
                labelled(keys::TRAFFIC_OF, self.name())
            }
            (Watch::OtherRoutes | Watch::TlsPolicies | Watch::Autoscalers, _) => {
                ListParams::default()
            }
            (Watch::OtherServices, _) => {
                ListParams::default().labels(&format!("!{}", keys::TRAFFIC_OF))
            }
            (Watch::Revisions, _) => labelled(keys::CONFIG_NAME, self.name()),
            (Watch::AppPods, _) => labelled(keys::CONFIG_LABEL, self.name()),
            (Watch::RolloutPods | Watch::Jobs, Scope::Revision(_, revision)) => {
                labelled(keys::DEPLOYER_FOR, Some(revision))
            }
            (Watch::RolloutPods | Watch::Jobs, _) => labelled(keys::DEPLOYER_FOR, None),
        }
    }

    pub(super) fn listing(&self, watch: Watch, requests: &Requests) -> Listing {
        requests.list(watch.kind().into(), self.namespace(), self.selection(watch))
    }

    /// A consistent list for a plan, and its version.
    pub(super) async fn list(
        &self,
        watch: Watch,
        requests: &Requests,
    ) -> Result<(Vec<Entry>, Version), Error> {
        if watch != Watch::TlsPolicies {
            return self.list_as(watch.kind().into(), watch, requests).await;
        }
        for resource in [
            Resource::BackendTlsPolicies,
            Resource::AlphaBackendTlsPolicies,
        ] {
            match self.list_as(resource, watch, requests).await {
                Err(error) if error.code() == Some(404) => {}
                listed => return listed,
            }
        }
        // A cluster that does not serve the kind has none.
        Ok(Default::default())
    }

    async fn list_as(
        &self,
        resource: Resource,
        watch: Watch,
        requests: &Requests,
    ) -> Result<(Vec<Entry>, Version), Error> {
        let is_uncached = matches!(
            watch,
            Watch::Endpoints
                | Watch::OtherServices
                | Watch::OtherRoutes
                | Watch::TlsPolicies
                | Watch::Autoscalers
        );
        let mut listing = requests.list(resource, self.namespace(), self.selection(watch));
        let (mut entries, mut bytes) = (vec![], 0);
        while let Some(raw) = listing.next::<Raw>().await? {
            let Some(entry) = view::in_watch(&raw, watch) else {
                continue;
            };
            // The selectors of two Deployments may overlap.
            if watch == Watch::DeploymentPods && raw.metadata.deployment_of_pod() != self.name() {
                continue;
            }
            if is_uncached {
                bytes += cost::of_view(&entry.object);
            }
            if bytes > MAX_UNCACHED_BYTES {
                break;
            }
            entries.push(entry);
        }
        Ok((entries, listing.version()))
    }
}
