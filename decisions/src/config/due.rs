//! The one rule for whether a config is due a new revision.
//!
//! The config controller creates revisions by it, and `rolloutd status` waits by it. So `status`
//! never reports on a revision that is about to be replaced, and never waits for one in vain.

use crate::api::{Cause, Fingerprint, Labels, Spec, TriggerKind};
use crate::core::standing::{Hold, HoldKind};
use crate::core::{History, refused::Pending};
use crate::observed::{Config, Revision};

/// What a config's spec asks for, once its image triggers are taken into account.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// The template, with the images that the triggers give it.
    pub template: Fingerprint,
    /// Whether any container follows a tag automatically.
    pub has_automatic_trigger: bool,
    /// Whether such a tag points to an image that the latest revision does not run.
    pub image_has_moved: bool,
    /// Whether a tracked ConfigMap or Secret differs from what the latest revision has.
    pub content_has_changed: bool,
    pub is_tracking: bool,
    /// Whether that template has been [refused](crate::core::refused), and so is no reason for a
    /// revision.
    pub is_refused: bool,
}

impl Wanted {
    /// As the config's status reports it. This is for commands, which cannot ask registries.
    pub fn from_status(config: &Config, spec: &Spec, latest: Option<&Revision>) -> Wanted {
        let mut images = Labels::new();
        let mut has_automatic_trigger = false;
        let mut image_has_moved = false;
        for entry in &config.status.images {
            if let Some(image) = &entry.image {
                images.insert(entry.container.clone(), image.clone());
            }
            let trigger = spec.trigger_of(&entry.container);
            if trigger.is_some_and(|trigger| trigger.automatic) {
                let running = latest.and_then(|latest| latest.trigger_image(&entry.container));
                let running = running.map(|running| &running.image);
                has_automatic_trigger = true;
                image_has_moved |= entry.tag_image.is_some() && entry.tag_image.as_ref() != running;
            }
        }
        let is_about_latest = latest.is_some_and(|it| it.number == config.status.latest_version);
        let tracked = config.status.tracked.as_ref();
        Wanted {
            content_has_changed: is_about_latest
                && tracked.is_some_and(|it| !it.changed.is_empty()),
            is_tracking: tracked.is_some(),
            is_refused: false,
            template: spec.template.with_images(&images).fingerprint,
            has_automatic_trigger,
            image_has_moved,
        }
    }
}

/// The number of the revision that a manual rollout has asked for, until that revision exists.
pub fn requested(config: &Config, latest: Option<&Revision>) -> Option<u64> {
    let newest = latest.map_or(0, |latest| latest.number);
    Some(config.status.latest_version).filter(|requested| *requested > newest)
}

pub fn pending<'a>(config: &Config, history: &History<'a>) -> Pending<'a> {
    let latest = history.latest();
    let undo = latest.and_then(|it| config.undo_of(it));
    Pending {
        is_manual: requested(config, latest).is_some(),
        is_undo: latest.is_some_and(|it| config.has_undone(it)),
        undo_target: undo.and_then(|undo| history.numbered(undo.to)),
    }
}

/// The number and the cause of the revision that should exist and does not.
pub fn due(
    config: &Config,
    spec: &Spec,
    latest: Option<&Revision>,
    wanted: Wanted,
) -> Option<(u64, Cause)> {
    if let Some(number) = requested(config, latest) {
        return Some((number, Cause::Manual));
    }
    let follows_changes = spec.has_trigger(TriggerKind::ConfigChange);
    let Some(latest) = latest else {
        return first_cause(follows_changes, wanted).map(|cause| (1, cause));
    };
    let number = latest.number + 1;
    let differs = latest.template != wanted.template && !wanted.is_refused;
    if config.has_undone(latest) {
        return Some((number, Cause::ConfigChange));
    }
    if differs && wanted.image_has_moved {
        return Some((number, Cause::ImageChange));
    }
    if (differs && follows_changes) || wanted.content_has_changed {
        return Some((number, Cause::ConfigChange));
    }
    // The latest rollout was cancelled to make way for a change, and that change has since been
    // reverted. Without a new revision, the spec would never be rolled out.
    let is_automatic = follows_changes || wanted.has_automatic_trigger || wanted.is_tracking;
    if latest.is_superseded() && is_automatic {
        return Some((number, Cause::ConfigChange));
    }
    None
}

fn first_cause(follows_changes: bool, wanted: Wanted) -> Option<Cause> {
    if follows_changes && !wanted.image_has_moved {
        return Some(Cause::ConfigChange);
    }
    wanted.has_automatic_trigger.then_some(Cause::ImageChange)
}

/// The hold while the template differs from the latest revision's, and no revision is due.
pub fn untriggered() -> Hold {
    let message = "the template has changed, and no ConfigChange trigger rolls it out";
    Hold::new(HoldKind::TemplateUntriggered, message)
}
