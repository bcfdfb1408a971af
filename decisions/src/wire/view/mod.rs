//! Reduces objects from the API server to the views that decisions use.

mod autoscaler;
mod config;
mod content;
mod deployment;
mod follower;
mod job;
mod peer;
mod pod;
mod pod_spec;
mod policy;
mod revision;
mod route;
mod run;
mod service;
mod stream;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use config::{ConfigSummary, config_summary};
pub use content::*;
pub use revision::frozen_config;
pub use run::timeline;
pub use stream::stream;

use super::raw::{Raw, validated};
use super::watch::Watch;
use crate::api::{self, RunSpec, Trial, keys, names};
use crate::observed::{Kind, Object, WorkloadKey, WorkloadKind, WorkloadSpec};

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
        Kind::Deployment => Object::Deployment(compact(deployment::view(raw))),
        Kind::ReplicaSet => Object::ReplicaSet(compact(deployment::set(raw))),
        Kind::Run => Object::Revision(compact(run::view(raw)?)),
        Kind::Autoscaler => Object::Autoscaler(Arc::new(autoscaler::view(raw))),
        Kind::PeerConfig => Object::Peer(Arc::new(peer::view(raw, WorkloadKind::Config)?)),
        Kind::PeerDeployment => Object::Peer(Arc::new(peer::view(raw, WorkloadKind::Deployment)?)),
        Kind::Job => Object::Job(Arc::new(job::view(raw))),
        Kind::Pod => Object::Pod(compact(pod::view(raw))),
        Kind::Policy => Object::Policy(Arc::new(policy::view(raw, kind))),
        Kind::ClusterPolicy => Object::ClusterPolicy(Arc::new(policy::view(raw, kind))),
        Kind::Namespace => Object::Namespace(Arc::new(policy::namespace(raw)?)),
        Kind::Freeze => Object::Freeze(Arc::new(policy::freeze(raw)?)),
        Kind::Companion => Object::Companion(Arc::new(run::companion(raw)?)),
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
    let workload = workload_of(raw, &object).map(|(kind, name)| WorkloadKey {
        kind,
        namespace: meta.namespace.clone(),
        name: name.to_owned(),
    });
    Some(Entry { workload, object })
}

/// This goes by the labels that the watches select by.
fn workload_of<'a>(raw: &'a Raw, object: &Object) -> Option<(WorkloadKind, &'a str)> {
    let meta = &raw.metadata;
    let of_config = |name: &'a str| (WorkloadKind::Config, name);
    let of_deployment = |name: &'a str| (WorkloadKind::Deployment, name);
    let before_number = |name: &'a str| Some(names::split_revision(name)?.0);
    match Watch::of(object) {
        Watch::Configs | Watch::Streams | Watch::Policies => Some(of_config(&meta.name)),
        Watch::Deployments | Watch::StatefulSets | Watch::DaemonSets | Watch::CronJobs => {
            Some(of_config(&meta.name))
        }
        Watch::Namespaces | Watch::ClusterPolicies | Watch::Freezes => Some(of_config(&meta.name)),
        Watch::Companions => meta.label(keys::RECORD_OF).map(of_config),
        Watch::Copies => meta.label(keys::COPY_FOR).map(of_config),
        Watch::Revisions => meta.label(keys::CONFIG_NAME).map(of_config),
        Watch::AppPods => meta.label(keys::CONFIG_LABEL).map(of_config),
        Watch::GuardedDeployments => {
            deployment::is_our_concern(raw).then(|| of_deployment(&meta.name))
        }
        Watch::Runs => meta
            .label(keys::DEPLOYMENT)
            .and(before_number(&meta.name))
            .map(of_deployment),
        Watch::ReplicaSets => {
            let label = meta.label(keys::DEPLOYMENT)?;
            // The label is cut short if the name is long, but a restored set has no owner yet.
            Some(of_deployment(
                meta.controller().map_or(label, |it| &it.name),
            ))
        }
        Watch::DeploymentPods => meta.deployment_of_pod().map(of_deployment),
        Watch::Services | Watch::Routes => {
            Some((meta.workload_kind(), meta.label(keys::TRAFFIC_OF)?))
        }
        Watch::RolloutPods | Watch::Jobs => {
            let revision = meta.label(keys::DEPLOYER_FOR)?;
            match meta.annotation(keys::DEPLOYMENT) {
                Some(name) => Some(of_deployment(name)),
                None => before_number(revision).map(of_config),
            }
        }
        Watch::Endpoints | Watch::OtherServices | Watch::OtherRoutes | Watch::TlsPolicies => None,
        Watch::ConfigMaps | Watch::Secrets | Watch::Autoscalers => None,
        Watch::PeerConfigs | Watch::PeerDeployments => None,
    }
}

/// What a revision of either kind was made from.
pub struct Origin {
    pub spec: WorkloadSpec,
    /// The workload's annotation `kubernetes.io/change-cause` at the time.
    pub change_cause: Option<String>,
}

pub fn origin(revision: &Raw, kind: Kind) -> Result<Origin, String> {
    if kind == Kind::Run {
        let status = run::status(revision)?;
        return Ok(Origin {
            spec: run::frozen_spec(status.release).0,
            change_cause: status.change_cause,
        });
    }
    let mut frozen = frozen_config(revision)?;
    Ok(Origin {
        spec: frozen.spec.into(),
        change_cause: frozen.metadata.annotations.remove(keys::CHANGE_CAUSE),
    })
}

/// The daemon's answer to `rolloutd gates`, once it has given one.
pub fn gate_trial(revision: &Raw, kind: Kind) -> Option<Result<Trial, String>> {
    if kind != Kind::Run {
        return revision
            .metadata
            .annotation(keys::GATE_TRIAL)
            .map(api::parse);
    }
    let is_answered = !validated::<RunSpec>(&revision.spec).try_gates;
    run::status(revision)
        .map(|it| it.gate_trial.filter(|_| is_answered))
        .transpose()
}

/// `None` if the object has the watch's label but belongs in another, as when a strategy gives
/// its hook pods the application's labels.
pub fn in_watch(raw: &Raw, watch: Watch) -> Option<Entry> {
    // Most Deployments are not guarded, and their templates are not worth parsing.
    if watch == Watch::GuardedDeployments && !deployment::is_our_concern(raw) {
        return None;
    }
    of(raw, watch.kind()).filter(|entry| Watch::of(&entry.object) == watch)
}

/// For the kinds of which a cache holds thousands. A parsed list has room for four items or more,
/// where most hold one, and its clone has no room to spare.
fn compact<T: Clone>(view: T) -> Arc<T> {
    Arc::new(view.clone())
}
