//! The resources that rolloutd uses, and their paths in the API.

use kube::core::Request;

use crate::api::{
    DIRECT_VERSION, FollowerKind, GATEWAY_API_VERSION, GROUP, POLICY_API_VERSION, STREAM_GROUP,
};
use crate::observed::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Resource {
    DeploymentConfigs,
    ImageStreams,
    RolloutPolicies,
    ClusterRolloutPolicies,
    RolloutFreezes,
    Namespaces,
    FailureLogs,
    RolloutRuns,
    ReplicaSets,
    HorizontalPodAutoscalers,
    Services,
    EndpointSlices,
    HttpRoutes,
    BackendTlsPolicies,
    /// Gateway API has served them as `v1` only since 1.4.
    #[strum(serialize = "backendtlspolicies")]
    AlphaBackendTlsPolicies,
    Secrets,
    ConfigMaps,
    ReplicationControllers,
    Pods,
    Jobs,
    Deployments,
    StatefulSets,
    DaemonSets,
    CronJobs,
    Events,
    ServiceAccounts,
    RoleBindings,
    Leases,
    ApiServices,
}

impl From<Kind> for Resource {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Config | Kind::PeerConfig => Resource::DeploymentConfigs,
            Kind::Revision => Resource::ReplicationControllers,
            Kind::Pod => Resource::Pods,
            Kind::Job => Resource::Jobs,
            Kind::Stream => Resource::ImageStreams,
            Kind::Policy => Resource::RolloutPolicies,
            Kind::Service => Resource::Services,
            Kind::Endpoints => Resource::EndpointSlices,
            Kind::Route | Kind::OtherRoute => Resource::HttpRoutes,
            Kind::TlsPolicy => Resource::BackendTlsPolicies,
            Kind::ConfigMap | Kind::Copy => Resource::ConfigMaps,
            Kind::Secret => Resource::Secrets,
            Kind::Deployment | Kind::PeerDeployment | Kind::Follower(FollowerKind::Deployment) => {
                Resource::Deployments
            }
            Kind::Run | Kind::Companion => Resource::RolloutRuns,
            Kind::ClusterPolicy => Resource::ClusterRolloutPolicies,
            Kind::Freeze => Resource::RolloutFreezes,
            Kind::Namespace => Resource::Namespaces,
            Kind::ReplicaSet => Resource::ReplicaSets,
            Kind::Autoscaler => Resource::HorizontalPodAutoscalers,
            Kind::Follower(FollowerKind::StatefulSet) => Resource::StatefulSets,
            Kind::Follower(FollowerKind::DaemonSet) => Resource::DaemonSets,
            Kind::Follower(FollowerKind::CronJob) => Resource::CronJobs,
        }
    }
}

impl Resource {
    /// A builder of requests for the resource, in one namespace or in all of them.
    pub(super) fn at(self, namespace: Option<&str>) -> Request {
        let group = match self {
            Resource::DeploymentConfigs => &format!("apis/{GROUP}/{DIRECT_VERSION}"),
            Resource::ImageStreams => &format!("apis/{STREAM_GROUP}/{DIRECT_VERSION}"),
            Resource::RolloutPolicies
            | Resource::ClusterRolloutPolicies
            | Resource::RolloutFreezes
            | Resource::FailureLogs
            | Resource::RolloutRuns => &format!("apis/{POLICY_API_VERSION}"),
            Resource::HttpRoutes | Resource::BackendTlsPolicies => {
                &format!("apis/{GATEWAY_API_VERSION}")
            }
            Resource::AlphaBackendTlsPolicies => "apis/gateway.networking.k8s.io/v1alpha3",
            Resource::EndpointSlices => "apis/discovery.k8s.io/v1",
            Resource::ReplicationControllers
            | Resource::Namespaces
            | Resource::Services
            | Resource::Secrets
            | Resource::ConfigMaps
            | Resource::Pods
            | Resource::Events
            | Resource::ServiceAccounts => "api/v1",
            Resource::Jobs | Resource::CronJobs => "apis/batch/v1",
            Resource::HorizontalPodAutoscalers => "apis/autoscaling/v2",
            Resource::Deployments
            | Resource::ReplicaSets
            | Resource::StatefulSets
            | Resource::DaemonSets => "apis/apps/v1",
            Resource::RoleBindings => "apis/rbac.authorization.k8s.io/v1",
            Resource::Leases => "apis/coordination.k8s.io/v1",
            Resource::ApiServices => "apis/apiregistration.k8s.io/v1",
        };
        let is_cluster_wide = matches!(
            self,
            Resource::ClusterRolloutPolicies | Resource::RolloutFreezes | Resource::Namespaces
        );
        let scope = namespace
            .filter(|_| !is_cluster_wide)
            .map(|namespace| format!("/namespaces/{namespace}"))
            .unwrap_or_default();
        Request::new(format!("/{group}{scope}/{self}"))
    }
}
