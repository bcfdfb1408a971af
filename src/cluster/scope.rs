//! Which objects a list or a watch selects.

use std::collections::BTreeSet;

use kube::api::ListParams;

use super::cache::cost;
use super::{Error, Feed, Listing, Requests, Resource};
use crate::api::keys;
use crate::observed::{Version, WorkloadKey};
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
    Config(WorkloadKey),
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
            Scope::Config(workload) | Scope::Revision(workload, _) => Some(&workload.namespace),
        }
    }

    fn config(&self) -> Option<&str> {
        match self {
            Scope::Cluster | Scope::Namespace(_) | Scope::Listed(_) => None,
            Scope::Config(workload) | Scope::Revision(workload, _) => Some(&workload.name),
        }
    }

    /// Selects by label, so that pods which have nothing to do with a config cost nothing.
    pub fn selection(&self, watch: Watch) -> ListParams {
        let labelled = |key: &str, value: Option<&str>| match value {
            Some(value) => ListParams::default().labels(&format!("{key}={value}")),
            None => ListParams::default().labels(key),
        };
        match (watch, self) {
            (Watch::Configs, _) => ListParams {
                field_selector: self.config().map(|name| format!("metadata.name={name}")),
                ..ListParams::default()
            },
            (Watch::Streams | Watch::Policies | Watch::ConfigMaps | Watch::Secrets, _) => {
                ListParams::default()
            }
            (Watch::Deployments | Watch::StatefulSets | Watch::DaemonSets | Watch::CronJobs, _) => {
                ListParams::default()
            }
            (Watch::Copies, _) => labelled(keys::COPY_FOR, self.config()),
            (Watch::Services | Watch::Routes | Watch::Endpoints, _) => {
                labelled(keys::TRAFFIC_OF, self.config())
            }
            (Watch::OtherRoutes | Watch::TlsPolicies, _) => ListParams::default(),
            (Watch::OtherServices, _) => {
                ListParams::default().labels(&format!("!{}", keys::TRAFFIC_OF))
            }
            (Watch::Revisions, _) => labelled(keys::CONFIG_NAME, self.config()),
            (Watch::AppPods, _) => labelled(keys::CONFIG_LABEL, self.config()),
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
            Watch::Endpoints | Watch::OtherServices | Watch::OtherRoutes | Watch::TlsPolicies
        );
        let mut listing = requests.list(resource, self.namespace(), self.selection(watch));
        let (mut entries, mut bytes) = (vec![], 0);
        while let Some(raw) = listing.next::<Raw>().await? {
            let Some(entry) = view::in_watch(&raw, watch) else {
                continue;
            };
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
