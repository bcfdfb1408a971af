//! Has the daemon run a rollout whose namespace cannot run rolloutd's own image.
//!
//! That image may be in a private registry, to which only the daemon's namespace has a login, or in
//! one that an admission policy does not allow. The application's team can mend neither.

use chrono::SubsecRound;

use super::{context::Rollout, deployer, transitions};
use crate::api::{Attempt, Replacement, Time, names};
use crate::observed::{Pod, Revision, State};
use crate::plan::{Creation, EventReason, Plan};
use crate::text::quote;

const CANNOT_PULL: [&str; 3] = ["ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull"];
const ABOUT_IMAGES: [&str; 4] = ["image", "images", "registry", "registries"];

/// The kubelet's words, if the built-in deployer's pod cannot pull its image.
pub fn why_image_is_not_pulled(revision: &Revision, pod: &Pod) -> Option<String> {
    let mut containers = pod.containers().iter();
    let deployer = containers.find(|it| it.name == names::DEPLOYER_CONTAINER)?;
    let State::Waiting { reason, message } = &deployer.state else {
        return None;
    };
    (deployer::is_built_in(revision) && CANNOT_PULL.contains(&reason.as_str()))
        .then(|| quote(if message.is_empty() { reason } else { message }))
}

/// The API server's words, if it refuses the built-in deployer's pod for its image. A policy
/// gives its reason only in prose. Misreading that does no harm, since the daemon does the same
/// as the pod would have done.
pub fn why_image_is_refused(rollout: &Rollout) -> Option<String> {
    let creation = Creation::Deployer(rollout.revision.clone());
    let message = &rollout.seen.refusal_of(&creation.key())?.message;
    let reason = message.replace(&names::deployer(&rollout.revision.id.name), "");
    let is_about_images = reason
        .split(|c: char| !c.is_alphanumeric())
        .any(|word| ABOUT_IMAGES.contains(&word.to_lowercase().as_str()));
    (deployer::is_built_in(rollout.revision) && is_about_images).then(|| message.clone())
}

/// The daemon counts as the pod's replacement. So if the pod starts after all, it finds that
/// the rollout has another deployer, and stands down.
pub fn go_on_without_pod(revision: &Revision, now: Time, why: &str) -> Plan {
    let attempt = &revision.attempt;
    let previous = attempt.replacement.as_ref();
    let attempt = Attempt {
        without_pod: true,
        replacement: Some(Replacement {
            number: attempt.id().replacements.saturating_add(1),
            disruptions: previous.map_or(0, |previous| previous.disruptions),
            wanted_at: now.trunc_subsecs(0),
            created: true,
        }),
        trouble: None,
        ..attempt.clone()
    };
    let message = format!(
        "rolloutd runs the rollout of {:?} itself, as a deployer pod cannot have its image: {why}",
        revision.id.name
    );
    let event = EventReason::DeployerReplaced.event(revision, &message);
    transitions::record(revision, attempt, vec![], vec![event])
        .resting_on(transitions::read_of_deployer(revision))
}

/// The pod that the daemon has taken over from. It might have started at the last moment, so
/// the daemon scales nothing until it has gone.
pub fn abandoned_deployer<'a>(rollout: &'a Rollout) -> Option<&'a Pod> {
    let revision = rollout.revision;
    let pod = rollout.seen.pod(&names::deployer(&revision.id.name))?;
    (revision.attempt.without_pod && pod.owner.is(revision)).then_some(pod)
}
