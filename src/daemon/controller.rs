//! The daemon's controllers: what each decides, and which changes wake it.

use crate::api::Time;
use crate::observed::{Observed, WorkloadKind};
use crate::plan::Plan;
use crate::wire::Watch;

#[derive(Clone, Copy, Debug, strum::IntoStaticStr, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Controller {
    Rollout,
    Config,
    Deployment,
    Record,
    Stream,
    Follower,
}

impl Controller {
    /// Whether it has anything to do under a key of this kind.
    pub fn serves(self, kind: WorkloadKind) -> bool {
        match self {
            Controller::Rollout | Controller::Record => true,
            Controller::Deployment => kind == WorkloadKind::Deployment,
            Controller::Config | Controller::Stream | Controller::Follower => {
                kind == WorkloadKind::Config
            }
        }
    }

    pub fn decide(self, kind: WorkloadKind, seen: &Observed, now: Time) -> Plan {
        match self {
            Controller::Rollout if kind == WorkloadKind::Deployment => {
                crate::deployment::roll(seen, now)
            }
            Controller::Deployment => crate::deployment::next(seen, now),
            Controller::Rollout => crate::core::rollout::next(seen, now),
            Controller::Config => crate::config::next(seen, now),
            Controller::Record if kind == WorkloadKind::Deployment => {
                crate::deployment::record(seen, now)
            }
            Controller::Record => crate::config::record(seen, now),
            Controller::Stream => crate::stream::next(seen, now),
            Controller::Follower => crate::follower::next(seen, now),
        }
    }

    /// The daemon starts each watch that one of its controllers names here.
    pub fn watches(self) -> &'static [Watch] {
        use Watch::*;
        match self {
            Controller::Rollout => &[
                Configs,
                GuardedDeployments,
                Runs,
                ReplicaSets,
                DeploymentPods,
                Revisions,
                Companions,
                AppPods,
                RolloutPods,
                Jobs,
                Policies,
                Namespaces,
                ClusterPolicies,
                Freezes,
                Services,
                Routes,
            ],
            // A workload of either kind may come after one of the other.
            Controller::Config => &[
                Configs,
                GuardedDeployments,
                Revisions,
                Companions,
                AppPods,
                RolloutPods,
                Jobs,
                Streams,
                Policies,
                Namespaces,
                ClusterPolicies,
                Freezes,
                Services,
                Routes,
            ],
            Controller::Deployment => &[
                Configs,
                GuardedDeployments,
                Runs,
                ReplicaSets,
                DeploymentPods,
                RolloutPods,
                Jobs,
                Policies,
                Namespaces,
                ClusterPolicies,
                Freezes,
                Services,
                Routes,
            ],
            Controller::Record => &[
                Configs,
                GuardedDeployments,
                Runs,
                Revisions,
                Companions,
                Policies,
                Namespaces,
                ClusterPolicies,
            ],
            Controller::Stream => &[Streams],
            Controller::Follower => &[Streams, Deployments, StatefulSets, DaemonSets, CronJobs],
        }
    }
}
