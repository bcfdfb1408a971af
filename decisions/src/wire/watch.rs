//! The sets of objects that a process can list and watch.

use crate::api::FollowerKind;
use crate::observed::{Kind, Object, OwnerRevision, Role, WorkloadKind, WorkloadSpec};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr, strum::Display,
)]
#[strum(serialize_all = "snake_case")]
pub enum Watch {
    Configs,
    Revisions,
    AppPods,
    /// Deployer and hook pods.
    RolloutPods,
    Jobs,
    Streams,
    Policies,
    /// The Services of policies' `traffic`.
    Services,
    Routes,
    /// It delivers every Deployment, and only the guarded ones are cached.
    GuardedDeployments,
    Runs,
    /// The RolloutRuns beside configs' revisions.
    Companions,
    /// Those that name a ClusterRolloutPolicy.
    Namespaces,
    ClusterPolicies,
    Freezes,
    ReplicaSets,
    /// It delivers the pods of every Deployment. The daemon caches a guarded one's only while its
    /// decisions need them.
    DeploymentPods,
    // No selector matches an annotation. So these deliver every object, and only those with
    // triggers are cached.
    Deployments,
    StatefulSets,
    DaemonSets,
    CronJobs,
    /// The copies of tracked ConfigMaps. It runs only while some config may have one.
    Copies,
    /// The tracked objects themselves. They are read by name, and never listed or cached.
    ConfigMaps,
    Secrets,
    // The workloads that one comes after are also only read by name.
    PeerConfigs,
    PeerDeployments,
    // The rest are only ever listed.
    /// The EndpointSlices of those Services, which inherit their labels.
    Endpoints,
    OtherServices,
    OtherRoutes,
    TlsPolicies,
    Autoscalers,
}

impl Watch {
    /// The watch that delivers an object.
    pub fn of(object: &Object) -> Watch {
        match object {
            Object::Config(_) => Watch::Configs,
            Object::Deployment(_) => Watch::GuardedDeployments,
            Object::ReplicaSet(_) => Watch::ReplicaSets,
            Object::Autoscaler(_) => Watch::Autoscalers,
            Object::Peer(peer) if peer.id.kind == Kind::PeerConfig => Watch::PeerConfigs,
            Object::Peer(_) => Watch::PeerDeployments,
            Object::Revision(revision) => Watch::of_revisions(revision.workload_kind),
            Object::Pod(pod) if matches!(pod.owner, OwnerRevision::ReplicaSet(_)) => {
                Watch::DeploymentPods
            }
            Object::Pod(pod) if matches!(pod.role, Role::App | Role::Orphan) => Watch::AppPods,
            Object::Pod(_) => Watch::RolloutPods,
            Object::Job(_) => Watch::Jobs,
            Object::Stream(_) => Watch::Streams,
            Object::Policy(_) => Watch::Policies,
            Object::ClusterPolicy(_) => Watch::ClusterPolicies,
            Object::Namespace(_) => Watch::Namespaces,
            Object::Freeze(_) => Watch::Freezes,
            Object::Companion(_) => Watch::Companions,
            Object::Service(service) if service.claim.is_some() => Watch::Services,
            Object::Service(_) => Watch::OtherServices,
            Object::Endpoints(_) => Watch::Endpoints,
            Object::Route(route) if route.claim.is_some() => Watch::Routes,
            Object::Route(_) | Object::OtherRoute(_) => Watch::OtherRoutes,
            Object::TlsPolicy(_) => Watch::TlsPolicies,
            Object::Copy(_) => Watch::Copies,
            Object::Follower(follower) => match follower.kind {
                FollowerKind::Deployment => Watch::Deployments,
                FollowerKind::StatefulSet => Watch::StatefulSets,
                FollowerKind::DaemonSet => Watch::DaemonSets,
                FollowerKind::CronJob => Watch::CronJobs,
            },
            Object::Tracked(object) if object.id.kind == Kind::Secret => Watch::Secrets,
            Object::Tracked(_) => Watch::ConfigMaps,
        }
    }

    pub fn of_revisions(kind: WorkloadKind) -> Watch {
        match kind {
            WorkloadKind::Config => Watch::Revisions,
            WorkloadKind::Deployment => Watch::Runs,
        }
    }

    pub fn of_app_pods(kind: WorkloadKind) -> Watch {
        match kind {
            WorkloadKind::Config => Watch::AppPods,
            WorkloadKind::Deployment => Watch::DeploymentPods,
        }
    }

    /// What is lost without it, if the daemon can run without the right to it or its CRD.
    pub fn loss(self) -> Option<&'static str> {
        match self.kind() {
            Kind::Policy | Kind::Service | Kind::Route | Kind::Copy => {
                Some("policies that need them are held back")
            }
            Kind::Deployment | Kind::Run | Kind::ReplicaSet => {
                Some("guarded Deployments do not roll out")
            }
            Kind::Companion => Some("configs keep no timeline"),
            Kind::Namespace => Some("no namespace has a ClusterRolloutPolicy"),
            Kind::ClusterPolicy => Some("namespaces that name one are held back"),
            Kind::Freeze => Some("`rolloutd freeze` has no effect"),
            Kind::Follower(_) => Some("their trigger annotations have no effect"),
            _ => None,
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Watch::Configs => Kind::Config,
            Watch::Revisions => Kind::Revision,
            Watch::GuardedDeployments => Kind::Deployment,
            Watch::Runs => Kind::Run,
            Watch::ReplicaSets => Kind::ReplicaSet,
            Watch::Autoscalers => Kind::Autoscaler,
            Watch::PeerConfigs => Kind::PeerConfig,
            Watch::PeerDeployments => Kind::PeerDeployment,
            Watch::AppPods | Watch::RolloutPods | Watch::DeploymentPods => Kind::Pod,
            Watch::Jobs => Kind::Job,
            Watch::Streams => Kind::Stream,
            Watch::Policies => Kind::Policy,
            Watch::ClusterPolicies => Kind::ClusterPolicy,
            Watch::Namespaces => Kind::Namespace,
            Watch::Freezes => Kind::Freeze,
            Watch::Companions => Kind::Companion,
            Watch::Services | Watch::OtherServices => Kind::Service,
            Watch::Endpoints => Kind::Endpoints,
            Watch::Routes => Kind::Route,
            Watch::OtherRoutes => Kind::OtherRoute,
            Watch::TlsPolicies => Kind::TlsPolicy,
            Watch::Copies => Kind::Copy,
            Watch::Deployments => Kind::Follower(FollowerKind::Deployment),
            Watch::StatefulSets => Kind::Follower(FollowerKind::StatefulSet),
            Watch::DaemonSets => Kind::Follower(FollowerKind::DaemonSet),
            Watch::CronJobs => Kind::Follower(FollowerKind::CronJob),
            Watch::ConfigMaps => Kind::ConfigMap,
            Watch::Secrets => Kind::Secret,
        }
    }

    /// What a deployer has to watch in order to run the strategy in `spec`.
    pub fn for_deployer(spec: Option<&WorkloadSpec>) -> Vec<Watch> {
        let mut watches = vec![Watch::Revisions, Watch::AppPods];
        let Some(WorkloadSpec { strategy, .. }) = spec else {
            return watches;
        };
        let execs: Vec<_> = strategy
            .hooks()
            .filter_map(|(_, hook)| hook.exec_new_pod.as_ref())
            .collect();
        if !execs.is_empty() {
            watches.push(Watch::RolloutPods);
        }
        if execs.iter().any(|exec| exec.indexed.is_some()) {
            watches.push(Watch::Jobs);
        }
        watches
    }
}
