//! Takes a Deployment on, or leaves it alone, because of its namespace's label.
//!
//! In such a namespace a fence refuses Kubernetes every new ReplicaSet, so that no Deployment gets
//! out before the daemon has seen it. One to which the policy does not apply gets a mark that lifts
//! this fence, and needs no daemon from then on.

use super::status;
use crate::api::Time;
use crate::core::policy;
use crate::observed::{Deployment, Marks, Observed};
use crate::plan::{Action, Plan};

/// `None` if the Deployment is guarded, or has yet to be handed back.
pub fn next(seen: &Observed, deployment: &Deployment, now: Time) -> Option<Plan> {
    let mark = |is_left_alone| {
        Plan::act(Action::LeaveAlone {
            deployment: deployment.id.clone(),
            is_left_alone,
        })
    };
    let is_known = deployment.policy.is_some() || deployment.status.has_our_conditions();

    if policy::name(seen, &deployment.workload(None)).is_some() {
        if deployment.is_left_alone {
            return Some(mark(false));
        }
        // With a condition of rolloutd's, the cache keeps it and the commands know it.
        return (!is_known).then(|| status::first_report(deployment, now));
    }
    if is_known
        || !seen.revisions.is_empty()
        || seen.sets.iter().any(|set| set.marks != Marks::default())
    {
        return None;
    }
    Some(if seen.namespace.is_some() && !deployment.is_left_alone {
        mark(true)
    } else {
        Plan::idle()
    })
}
