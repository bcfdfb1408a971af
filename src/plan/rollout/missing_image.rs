//! Has the daemon run a rollout whose namespace cannot run rolloutd's own image.
//!
//! That image may be in a private registry, to which only the daemon's namespace has a login, or in
//! one that an admission policy does not allow. The application's team can mend neither.

use chrono::SubsecRound;

use super::Rollout;
use crate::api::{Attempt, Replacement, UnknownFields, names};
use crate::plan::{Creation, EventReason, Plan, Pod, State};
use crate::text::quote;

const CANNOT_PULL: [&str; 3] = ["ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull"];
const ABOUT_IMAGES: [&str; 4] = ["image", "images", "registry", "registries"];

impl Rollout<'_> {
    /// The kubelet's words, if the built-in deployer's pod cannot pull its image.
    pub(super) fn why_image_is_not_pulled(&self, pod: &Pod) -> Option<String> {
        let mut containers = pod.containers().iter();
        let deployer = containers.find(|it| it.name == names::DEPLOYER_CONTAINER)?;
        let State::Waiting { reason, message } = &deployer.state else {
            return None;
        };
        (self.is_built_in() && CANNOT_PULL.contains(&reason.as_str()))
            .then(|| quote(if message.is_empty() { reason } else { message }))
    }

    /// The API server's words, if it refuses the built-in deployer's pod for its image. A policy
    /// gives its reason only in prose. Misreading that does no harm, since the daemon does the same
    /// as the pod would have done.
    pub(super) fn why_image_is_refused(&self) -> Option<String> {
        let creation = Creation::Deployer(self.revision.clone());
        let message = &self.seen.refusal_of(&creation)?.message;
        let reason = message.replace(&names::deployer(&self.revision.id.name), "");
        let is_about_images = reason
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| ABOUT_IMAGES.contains(&word.to_lowercase().as_str()));
        (self.is_built_in() && is_about_images).then(|| message.clone())
    }

    /// The daemon counts as the pod's replacement. So if the pod starts after all, it finds that
    /// the rollout has another deployer, and stands down.
    pub(super) fn go_on_without_pod(&self, why: &str) -> Plan {
        let attempt = &self.revision.attempt;
        let previous = attempt.replacement.as_ref();
        let attempt = Attempt {
            without_pod: true,
            replacement: Some(Replacement {
                number: attempt.id().replacements.saturating_add(1),
                disruptions: previous.map_or(0, |previous| previous.disruptions),
                wanted_at: self.now.trunc_subsecs(0),
                created: true,
                unknown: UnknownFields::default(),
            }),
            trouble: None,
            ..attempt.clone()
        };
        let message = format!(
            "rolloutd runs the rollout of {:?} itself, as a deployer pod cannot have its image: {why}",
            self.revision.id.name
        );
        let event = self.revision.event(EventReason::DeployerReplaced, &message);
        self.confirm_deployer(self.record(attempt, vec![], vec![event]))
    }

    /// The pod that the daemon has taken over from. It might have started at the last moment, so
    /// the daemon scales nothing until it has gone.
    pub(super) fn abandoned_deployer(&self) -> Option<&Pod> {
        let revision = self.revision;
        let pod = self.seen.pod(&names::deployer(&revision.id.name))?;
        (revision.attempt.without_pod && pod.owner.is(revision)).then_some(pod)
    }
}
