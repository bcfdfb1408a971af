//! Reduces objects from the API server to the views that decisions use.

mod config;
mod content;
mod follower;
mod job;
mod pod;
mod pod_spec;
mod policy;
mod revision;
mod route;
mod service;
mod stream;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use config::{ConfigSummary, config_summary};
pub use content::*;
pub use revision::frozen_config;
pub use stream::stream;

use super::{raw::Raw, watch::Watch};
use crate::api::{keys, names};
use crate::observed::{Kind, Object, WorkloadKey};

/// A view, and the workload under which it is cached.
#[derive(Clone, Debug)]
pub struct Entry {
    /// `None` if no watch covers the object, so that it must not be cached.
    pub workload: Option<WorkloadKey>,
    pub object: Object,
}

/// `None` for a ReplicationController that is not a revision, for a Deployment or its like
/// that has no triggers, and for a Secret, whose view needs a key: see `secret`.
pub fn of(raw: &Raw, kind: Kind) -> Option<Entry> {
    let meta = &raw.metadata;
    let object = match kind {
        Kind::Config => Object::Config(compact(config::view(raw))),
        Kind::Stream => Object::Stream(Arc::new(stream::stream(raw))),
        Kind::Revision => Object::Revision(compact(revision::view(raw)?)),
        Kind::Job => Object::Job(Arc::new(job::view(raw))),
        Kind::Pod => Object::Pod(compact(pod::view(raw))),
        Kind::Policy => Object::Policy(Arc::new(policy::view(raw))),
        Kind::Service => Object::Service(compact(service::view(raw))),
        Kind::Endpoints => Object::Endpoints(Arc::new(service::endpoints(raw))),
        Kind::Route => Object::Route(compact(route::view(raw))),
        Kind::OtherRoute => Object::OtherRoute(Arc::new(route::view(raw))),
        Kind::TlsPolicy => Object::TlsPolicy(Arc::new(route::tls_policy(raw))),
        Kind::ConfigMap => Object::Tracked(Arc::new(content::config_map(raw))),
        Kind::Secret => return None,
        Kind::Copy => Object::Copy(Arc::new(content::copy(raw))),
        Kind::Follower(kind) => Object::Follower(compact(follower::view(raw, kind)?)),
    };
    // These are the labels that the watches select by.
    let config_name = match Watch::of(&object) {
        Watch::Configs | Watch::Streams | Watch::Policies => Some(meta.name.as_str()),
        Watch::Deployments | Watch::StatefulSets | Watch::DaemonSets | Watch::CronJobs => {
            Some(meta.name.as_str())
        }
        Watch::Services | Watch::Routes => meta.label(keys::TRAFFIC_OF),
        Watch::Endpoints | Watch::OtherServices | Watch::OtherRoutes | Watch::TlsPolicies => None,
        Watch::ConfigMaps | Watch::Secrets => None,
        Watch::Copies => meta.label(keys::COPY_FOR),
        Watch::Revisions => meta.label(keys::CONFIG_NAME),
        Watch::AppPods => meta.label(keys::CONFIG_LABEL),
        Watch::RolloutPods | Watch::Jobs => {
            let revision = meta.label(keys::DEPLOYER_FOR);
            revision
                .and_then(names::split_revision)
                .map(|(config, _)| config)
        }
    };
    let workload = config_name.map(|name| WorkloadKey {
        namespace: meta.namespace.clone(),
        name: name.to_owned(),
    });
    Some(Entry { workload, object })
}

/// `None` if the object has the watch's label but belongs in another, as when a strategy gives
/// its hook pods the application's labels.
pub fn in_watch(raw: &Raw, watch: Watch) -> Option<Entry> {
    of(raw, watch.kind()).filter(|entry| Watch::of(&entry.object) == watch)
}

/// For the kinds of which a cache holds thousands. A parsed list has room for four items or more,
/// where most hold one, and its clone has no room to spare.
fn compact<T: Clone>(view: T) -> Arc<T> {
    Arc::new(view.clone())
}
