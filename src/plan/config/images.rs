//! Which image each container with an image trigger gets.
//!
//! It follows from the spec, the tags and the latest revision. The status only reports it, so a
//! config that is restored without a status comes to the same answer.

use chrono::TimeDelta;

use super::super::stream::reading::{self, Reading};
use super::super::{Config, Observed, Plan, Read, Revision, after};
use crate::api::{Fingerprint, ImageChangeParams, Labels, Spec, Time, TriggeredImage};

/// How long a config with several automatic triggers waits after one tag moves, for the others.
const SETTLE: TimeDelta = TimeDelta::seconds(3);

pub struct Images<'a> {
    slots: Vec<Slot<'a>>,
    is_manual: bool,
    /// Of the template with these images filled in.
    pub fingerprint: Fingerprint,
}

/// One container of one trigger.
struct Slot<'a> {
    container: &'a str,
    trigger: &'a ImageChangeParams,
    tag: String,
    reading: Reading,
    choice: Choice<'a>,
    /// What the latest revision runs.
    running: Option<&'a str>,
}

#[derive(PartialEq)]
enum Choice<'a> {
    Tag(String),
    /// What a trigger gave the latest revision.
    Kept(&'a str),
    Spec(&'a str),
    Awaited,
}

impl<'a> Images<'a> {
    pub fn of(
        seen: &Observed,
        config: &Config,
        spec: &'a Spec,
        latest: Option<&'a Revision>,
        now: Time,
    ) -> Images<'a> {
        let home = &config.id.namespace;
        let newest = latest.map_or(0, |latest| latest.number);
        let is_manual = config.status.latest_version > newest;
        // A manual rollout usually follows a push, so it takes no answer that was sought before it.
        let purpose = format!(
            "{} revision {}",
            config.id.uid.0,
            config.status.latest_version.max(newest)
        );
        let is_undo = latest.is_some_and(|latest| config.has_undone(latest));
        let mut slots: Vec<Slot> = vec![];
        for trigger in spec.image_triggers() {
            let (tag, reading) = match trigger.from.tag(home) {
                Ok(name) => (
                    name.relative_to(home),
                    reading::of_tag(seen, &name, home, &purpose, now),
                ),
                Err(why) => (
                    trigger.from.name().to_owned(),
                    Reading::failed("InvalidSource", why),
                ),
            };
            for container in &trigger.container_names {
                // As on OpenShift, a name that is no container's is passed over.
                let Some(own) = spec
                    .template
                    .outline
                    .as_ref()
                    .ok()
                    .and_then(|outline| outline.image_of(container))
                else {
                    continue;
                };
                let last = latest
                    .and_then(|latest| latest.images.iter().find(|it| it.container == *container));
                let is_blank = own.trim().is_empty();
                let kept = last.filter(|last| {
                    !is_undo && last.image != own && (is_blank || last.replaced == own)
                });
                // Most manifests hold a placeholder, such as the stream's name, which must not be rolled out.
                let is_real = own.contains('@')
                    || own == trigger.last_triggered_image
                    || !trigger.automatic && latest.is_some();
                let choice = match (&reading.image, kept) {
                    (Some(image), _) if trigger.automatic || is_manual && !is_undo => {
                        Choice::Tag(image.clone())
                    }
                    (_, Some(kept)) => Choice::Kept(&kept.image),
                    _ if is_real && !is_blank => Choice::Spec(own),
                    _ => Choice::Awaited,
                };
                let running = last.map(|last| last.image.as_str());
                // Of two triggers on one container the later one counts, or they would take turns for ever.
                slots.retain(|slot| slot.container != container);
                slots.push(Slot {
                    container,
                    trigger,
                    tag: tag.clone(),
                    reading: reading.clone(),
                    choice,
                    running,
                });
            }
        }
        let mut images = Images {
            slots,
            is_manual,
            fingerprint: Fingerprint::default(),
        };
        images.fingerprint = spec.template.with_images(&images.chosen()).fingerprint;
        images
    }

    /// The images that replace the spec's, by container.
    pub fn chosen(&self) -> Labels {
        self.slots
            .iter()
            .filter_map(|slot| Some((slot.container.to_owned(), slot.replacement()?.to_owned())))
            .collect()
    }

    pub fn has_automatic(&self) -> bool {
        self.slots.iter().any(|slot| slot.trigger.automatic)
    }

    /// Whether an automatic trigger's tag points to something that the latest revision does not run.
    pub fn have_moved(&self) -> bool {
        self.slots.iter().any(|slot| {
            slot.trigger.automatic
                && slot.reading.image.is_some()
                && slot.reading.image.as_deref() != slot.running
        })
    }

    /// Why a container has no image.
    pub fn awaited(&self) -> Option<String> {
        self.slots
            .iter()
            .find(|slot| slot.choice == Choice::Awaited)
            .and_then(Slot::note)
    }

    /// The tag that a revision should wait a moment for, so that one change is one rollout.
    pub fn moving(&self, now: Time) -> Option<(String, Plan)> {
        let taken = || {
            self.slots
                .iter()
                .filter(|slot| slot.trigger.automatic || self.is_manual)
        };
        let are_several = taken().any(|slot| taken().any(|other| other.tag != slot.tag));
        taken().find_map(|slot| {
            let settled_at = slot
                .reading
                .moved_at
                .filter(|_| are_several && !self.is_manual && self.have_moved())
                .map(|at| after(at, SETTLE));
            let plan = match settled_at.filter(|at| now < *at) {
                _ if slot.reading.pending => Plan::idle(),
                Some(at) => Plan::wake(at),
                None => return None,
            };
            Some((format!("waiting for the tag {} to settle", slot.tag), plan))
        })
    }

    /// Keeps asking the registries that the triggers read directly.
    pub fn poll(&self) -> Plan {
        self.slots
            .iter()
            .map(|slot| slot.reading.plan.clone())
            .collect()
    }

    /// `then`, after a live read of each stream: a stale one would roll an older image out again.
    pub fn confirmed(&self, seen: &Observed, config: &Config, then: Plan) -> Plan {
        let read = config
            .sources()
            .into_iter()
            .filter(|name| seen.source(name).is_some());
        read.fold(then, |then, name| seen.confirm(Read::Stream(name), then))
    }

    /// Whether a tag has no image, as opposed to one that has not been taken.
    pub fn lack_one(&self) -> bool {
        self.slots
            .iter()
            .any(|slot| slot.reading.image.is_none() || slot.reading.problem.is_some())
    }

    pub fn report(&self) -> Vec<TriggeredImage> {
        let entry = |slot: &Slot| TriggeredImage {
            container: slot.container.to_owned(),
            tag: slot.tag.clone(),
            tag_image: slot.reading.image.clone(),
            image: slot.replacement().map(str::to_owned),
            message: crate::text::line(&slot.note().unwrap_or_default(), crate::text::MESSAGE),
        };
        self.slots.iter().map(entry).collect()
    }
}

impl Slot<'_> {
    fn replacement(&self) -> Option<&str> {
        match &self.choice {
            Choice::Tag(image) => Some(image),
            Choice::Kept(image) => Some(image),
            Choice::Spec(_) | Choice::Awaited => None,
        }
    }

    fn note(&self) -> Option<String> {
        let (tag, container) = (&self.tag, self.container);
        let in_use = if let Choice::Spec(own) = self.choice {
            Some(own)
        } else {
            self.replacement()
        };
        match (&self.reading.image, &self.reading.problem) {
            (None, None) => Some(format!("the container {container:?} awaits the tag {tag}")),
            (None, Some(problem)) => Some(format!(
                "the container {container:?} awaits the tag {tag}: {}",
                problem.message
            )),
            (Some(image), _) if in_use != Some(image) => Some(format!(
                "the tag {tag} points to {image}, but its trigger is off: a manual rollout takes that image, and `automatic: true` turns the trigger on"
            )),
            (Some(_), Some(problem)) => Some(format!(
                "the tag {tag} keeps its last image: {}",
                problem.message
            )),
            (Some(_), None) => None,
        }
    }
}
