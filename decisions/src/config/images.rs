//! Chooses the image of each container that has an image trigger.
//!
//! The choice follows from the spec, the tags and the latest revision. The status only reports it,
//! so a config that is restored without a status comes to the same choice.

use chrono::TimeDelta;

use super::due::{Wanted, requested};
use crate::api::{ImageChangeParams, Labels, Outline, Spec, Time, TriggeredImage, after};
use crate::core::History;
use crate::core::refused;
use crate::core::standing::{Hold, HoldKind};
use crate::observed::{Config, Observed, Revision, TriggerImage};
use crate::plan::Plan;
use crate::stream::reading::Reading;
use crate::stream::unresolved::Unresolved;
use crate::{stream, text};

/// After one tag moves, a config that follows several waits this long for the others to move.
const WAIT_FOR_OTHER_TAGS: TimeDelta = TimeDelta::seconds(3);

pub struct Images<'a> {
    spec: &'a Spec,
    containers: Vec<TriggeredContainer<'a>>,
    /// The images of containers whose triggers have been removed. The spec of such a container
    /// usually holds a placeholder, or an image from long ago.
    untriggered: Vec<&'a TriggerImage>,
    /// Whether a manual rollout has been asked for. It takes every tag's image.
    is_manual: bool,
}

struct TriggeredContainer<'a> {
    name: &'a str,
    automatic: bool,
    tag: String,
    reading: Reading,
    choice: Choice<'a>,
    /// The image that it has in the latest revision.
    running: Option<&'a str>,
    /// If an undo has turned its trigger off, the image that its tag had then.
    undone: Option<String>,
}

#[derive(PartialEq)]
enum Choice<'a> {
    /// The image that the tag points to now.
    Tag(String),
    /// The image that a trigger gave the latest revision.
    Kept(&'a str),
    /// The image in the config's spec.
    Spec(&'a str),
    /// There is no image to run yet.
    Awaited,
}

/// What the choice depends on, apart from the trigger and its container.
struct Circumstances {
    is_manual: bool,
    is_undo: bool,
    has_revision: bool,
}

impl<'a> Images<'a> {
    pub fn of(
        seen: &Observed,
        config: &Config,
        spec: &'a Spec,
        history: &History<'a>,
        now: Time,
    ) -> Images<'a> {
        let latest = history.latest();
        let choice_after = |refused| Images::after(seen, config, spec, latest, refused, now);
        let images = choice_after(None);
        let pending = super::due::pending(config, history);
        let mut held_back = refused::held_back(pending, history);
        held_back.retain(|revision| !revision.images.is_empty());
        if held_back.is_empty() {
            return images;
        }
        let is_undone = |it: &&Revision| it.held_back.as_ref().is_some_and(|it| it.undone);
        let undo = pending.undo_target.or(latest.filter(is_undone));
        let wanted = images.wanted();
        if undo.is_some_and(|it| it.template == wanted.template) && !wanted.has_automatic_trigger {
            return images;
        }
        // A spec that is as it was for a refused revision has to come to that revision's images.
        // With those of the stand-in, it would pass for a new template.
        let as_refused = held_back.into_iter().find_map(|refused| {
            Some(choice_after(Some(refused))).filter(|it| it.wanted().template == refused.template)
        });
        as_refused.unwrap_or(images)
    }

    /// The choice as it would be after `refused`, if that is given, and else after `latest`.
    fn after(
        seen: &Observed,
        config: &Config,
        spec: &'a Spec,
        latest: Option<&'a Revision>,
        refused: Option<&'a Revision>,
        now: Time,
    ) -> Images<'a> {
        let home = &config.id.namespace;
        let requested = requested(config, latest);
        let circumstances = Circumstances {
            is_manual: requested.is_some(),
            is_undo: refused.is_none() && latest.is_some_and(|latest| config.has_undone(latest)),
            has_revision: latest.is_some(),
        };
        // A manual rollout usually follows a push, so it must not use a registry's earlier answer.
        let number = requested.or(latest.map(|it| it.number)).unwrap_or(0);
        let purpose = format!("{} revision {number}", config.id.uid.0);

        let undone_images = config.undone_images();
        let outlines = spec.template.outline.iter();
        let mut containers = vec![];
        let mut untriggered = vec![];
        for container in outlines.flat_map(Outline::all_containers) {
            let (name, in_spec) = (&container.name, &container.image);
            let last = refused.or(latest).and_then(|it| it.trigger_image(name));
            let Some(trigger) = spec.trigger_of(name) else {
                untriggered.extend(last.filter(|last| circumstances.keeps(last, in_spec)));
                continue;
            };
            let (tag, reading) = match trigger.from.tag(home) {
                Ok(name) => (
                    name.relative_to(home),
                    stream::for_trigger(seen, &name, home, &purpose, now),
                ),
                Err(why) => (
                    text::quote(trigger.from.name()),
                    Unresolved::InvalidSource(why).into(),
                ),
            };
            containers.push(TriggeredContainer {
                name,
                automatic: trigger.automatic,
                tag,
                choice: circumstances.choose(trigger, &reading, in_spec, last),
                reading,
                running: last.map(|last| last.image.as_str()),
                undone: undone_images.get(name).cloned(),
            });
        }
        Images {
            spec,
            containers,
            untriggered,
            is_manual: circumstances.is_manual,
        }
    }

    /// As far as images go.
    pub fn wanted(&self) -> Wanted {
        Wanted {
            template: self.spec.template.with_images(&self.chosen()).fingerprint,
            has_automatic_trigger: self.containers.iter().any(|container| container.automatic),
            image_has_moved: self.has_image_moved(),
            content_has_changed: false,
            is_tracking: false,
            is_refused: false,
        }
    }

    /// The images that replace the spec's, by container.
    pub fn chosen(&self) -> Labels {
        let entry = |it: &TriggeredContainer| Some((it.name.into(), it.replacement()?.into()));
        let kept = self.untriggered.iter();
        let kept = kept.map(|kept| (kept.container.clone(), kept.image.clone()));
        Labels::from_iter(self.containers.iter().filter_map(entry).chain(kept))
    }

    fn has_image_moved(&self) -> bool {
        self.containers.iter().any(|container| {
            let image = container.reading.image.as_deref();
            container.automatic && image.is_some() && image != container.running
        })
    }

    /// If a new image has been released to a tag whose trigger an undo turned off, a message that
    /// says so. Whoever moved the tag expects a rollout, and none is going to start.
    pub fn moved_since_undo(&self) -> Option<String> {
        self.containers.iter().find_map(|container| {
            let image = container.reading.image.as_ref()?;
            let is_new =
                image != container.undone.as_ref()? && Some(image.as_str()) != container.running;
            is_new.then(|| {
                format!(
                    "the tag {} has moved to {image}, but an undo turned off the image trigger of \
                     the container {:?}, so it is not rolled out",
                    container.tag, container.name
                )
            })
        })
    }

    /// Why a container has no image, if one has none.
    pub fn awaited(&self) -> Option<String> {
        let mut containers = self.containers.iter();
        containers
            .find(|container| container.choice == Choice::Awaited)?
            .note()
    }

    /// If a tag is still being resolved, or others are likely to follow it: the hold. Waiting
    /// lets one release of several images make one revision.
    pub fn moving(&self, now: Time) -> Option<Hold> {
        let mut followed = Vec::from_iter(&self.containers);
        followed.retain(|container| container.automatic || self.is_manual);
        let has_several_tags = followed.windows(2).any(|pair| pair[0].tag != pair[1].tag);
        let waits_for_others = has_several_tags && !self.is_manual && self.has_image_moved();
        for container in followed {
            let message = format!("waiting for the tag {} to settle", container.tag);
            let hold = Hold::new(HoldKind::ImageMoving, message);
            if container.reading.pending {
                return Some(hold);
            }
            let moved_at = container.reading.moved_at;
            let wait_until = moved_at.map(|at| after(at, WAIT_FOR_OTHER_TAGS));
            if waits_for_others && wait_until.is_some_and(|until| now < until) {
                return Some(hold.until(wait_until));
            }
        }
        None
    }

    /// Keeps asking the registries that the triggers read directly.
    pub fn poll(&self) -> Plan {
        Plan::from_iter(self.containers.iter().map(|it| it.reading.plan.clone()))
    }

    /// Whether some tag has no image or cannot be resolved.
    pub fn has_failing_tag(&self) -> bool {
        let mut readings = self.containers.iter().map(|container| &container.reading);
        readings.any(|reading| reading.image.is_none() || reading.problem.is_some())
    }

    pub fn report(&self) -> Vec<TriggeredImage> {
        let entry = |container: &TriggeredContainer| TriggeredImage {
            container: container.name.to_owned(),
            tag: container.tag.clone(),
            tag_image: container.reading.image.clone(),
            image: container.replacement().map(str::to_owned),
            missing: container.is_missing(),
            message: text::line(&container.note().unwrap_or_default(), text::MESSAGE),
        };
        let kept_entry = |kept: &&TriggerImage| TriggeredImage {
            container: kept.container.clone(),
            image: Some(kept.image.clone()),
            message: "its trigger is gone, so it keeps this image until the template names another"
                .to_owned(),
            ..TriggeredImage::default()
        };
        let kept = self.untriggered.iter().map(kept_entry);
        self.containers.iter().map(entry).chain(kept).collect()
    }

    /// Whether any container has an image trigger.
    pub fn has_triggers(&self) -> bool {
        !self.containers.is_empty()
    }

    /// Why the first container that does not have its tag's current image lacks it.
    pub fn first_note(&self) -> Option<String> {
        self.containers.iter().find_map(TriggeredContainer::note)
    }
}

impl Circumstances {
    /// `in_spec` is the container's image in the config, and `last` is what the latest revision
    /// has.
    fn choose<'a>(
        &self,
        trigger: &ImageChangeParams,
        reading: &Reading,
        in_spec: &'a str,
        last: Option<&'a TriggerImage>,
    ) -> Choice<'a> {
        let takes_tag = trigger.automatic || (self.is_manual && !self.is_undo);
        if takes_tag && let Some(image) = &reading.image {
            return Choice::Tag(image.clone());
        }
        if let Some(last) = last.filter(|last| self.keeps(last, in_spec)) {
            return Choice::Kept(&last.image);
        }
        // Most manifests hold a placeholder, such as the stream's name, which must not be run.
        let is_real = in_spec.contains('@')
            || in_spec == trigger.last_triggered_image
            || (!trigger.automatic && self.has_revision);
        if is_real && !in_spec.trim().is_empty() {
            return Choice::Spec(in_spec);
        }
        Choice::Awaited
    }

    /// An image that a trigger gave stays until the user, or an undo, names another.
    fn keeps(&self, last: &TriggerImage, in_spec: &str) -> bool {
        let names_no_other = in_spec.trim().is_empty() || last.replaced == in_spec;
        !self.is_undo && last.image != in_spec && names_no_other
    }
}

impl TriggeredContainer<'_> {
    /// The image that it gets in place of the one in the spec.
    fn replacement(&self) -> Option<&str> {
        match &self.choice {
            Choice::Tag(image) => Some(image),
            Choice::Kept(image) => Some(image),
            Choice::Spec(_) | Choice::Awaited => None,
        }
    }

    /// A registry that is polled may have had the image pushed to it since it last answered.
    fn is_missing(&self) -> bool {
        let reading = &self.reading;
        let may_have_image = reading.image.is_some() || reading.pending || reading.is_polled;
        self.choice == Choice::Awaited && !may_have_image
    }

    /// Why it does not have its tag's current image, or why that may be out of date.
    fn note(&self) -> Option<String> {
        let (tag, name) = (&self.tag, self.name);
        let in_use = match self.choice {
            Choice::Spec(image) => Some(image),
            _ => self.replacement(),
        };
        match (&self.reading.image, &self.reading.problem) {
            (None, None) => Some(format!("the container {name:?} awaits the tag {tag}")),
            (None, Some(problem)) => Some(format!(
                "the container {name:?} awaits the tag {tag}: {}",
                problem.message
            )),
            (Some(image), _) if in_use != Some(image) => Some(format!(
                "the tag {tag} points to {image}, but its trigger is off: a manual rollout takes \
                 that image, and `automatic: true` turns the trigger on"
            )),
            (Some(_), Some(problem)) => Some(format!(
                "the tag {tag} keeps its last image: {}",
                problem.message
            )),
            (Some(_), None) => None,
        }
    }
}
