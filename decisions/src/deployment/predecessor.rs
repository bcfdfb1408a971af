//! A Deployment that was converted from a config, and is about to start its first pods.

use chrono::TimeDelta;

use super::guard::Guard;
use crate::api::{StrategyKind, after, keys};
use crate::core::admission::NextRevision::{self, Create, Held};
use crate::core::standing::{Hold, HoldKind};
use crate::observed::{OwnerRevision, Pod, Read, Role};
use crate::plan::Plan;

/// The config's pods are not watched for the Deployment.
const LOOK_AGAIN_AFTER: TimeDelta = TimeDelta::seconds(1);

/// Recreate promises that two revisions never run at once, as on one volume. That holds across the
/// change of kind too, however the Deployment was created.
pub fn wait_for_its_pods(guard: &Guard) -> Option<NextRevision> {
    let (situation, deployment) = (guard.situation, guard.deployment);
    let name = &deployment.id.name;
    let selected = deployment.selector.match_labels.as_ref()?;
    if selected.get(keys::CONFIG_LABEL) != Some(name)
        || situation.spec.strategy.kind != StrategyKind::Recreate
        || situation.history.latest().is_some()
    {
        return None;
    }
    if let Some(read) = Plan::reading(situation.seen, [Read::PodsOfConfig]) {
        return Some(Create(read));
    }
    let is_of_config = |pod: &Pod| {
        matches!(pod.role, Role::App | Role::Orphan)
            && !matches!(pod.owner, OwnerRevision::ReplicaSet(_))
            && !pod.is_terminal()
    };
    let message = format!(
        "under Recreate it waits until the DeploymentConfig {name} has no pods; scale that to 0, or delete it"
    );
    let hold =
        Hold::new(HoldKind::Predecessor, message).until(after(situation.now, LOOK_AGAIN_AFTER));
    situation
        .seen
        .pods
        .iter()
        .any(|pod| is_of_config(pod))
        .then_some(Held(hold))
}
