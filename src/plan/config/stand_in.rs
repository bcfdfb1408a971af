//! What a [refused release](super::refused) means for a config's next revision, and for its status.

use std::sync::Arc;

use super::conditions::ConditionUpdate;
use super::verdict::Verdict;
use super::{Reconcile, Refused, refused, requested, selector, validate};
use crate::api::{ConfigState, Fingerprint, HeldBack, Labels, Reason, Spec};
use crate::plan::{Change, Config, Origin, Plan, Read, Revision, RolloutState};

/// What a revision is made from.
pub struct Source {
    pub config: Arc<Config>,
    /// By container, the images that replace those of the template.
    pub images: Labels,
}

/// Why there is no [`Source`] yet.
pub enum NoSource {
    Read(Plan),
    Unusable(String),
}

impl<'a> Reconcile<'a> {
    pub(super) fn refused(&self) -> Option<&Refused<'a>> {
        self.tracking.refused.as_ref()
    }

    /// The template that the next revision gets.
    pub(super) fn next_template(&self) -> Fingerprint {
        match self.refused().and_then(Refused::other_template) {
            Some(stand_in) => stand_in.template,
            None => self.images.wanted().template,
        }
    }

    /// The config as it is or, if its template is refused, as it would be with the stand-in's.
    pub(super) fn source(&self) -> Result<Source, NoSource> {
        let Some((refused, stand_in)) = self
            .refused()
            .and_then(|refused| Some((refused, refused.other_template()?)))
        else {
            return Ok(Source {
                config: self.config.clone(),
                images: self.images.chosen(),
            });
        };
        let frozen = match self.seen.frozen_spec(stand_in) {
            Some(frozen) => frozen.map_err(NoSource::Unusable)?,
            None => return Err(NoSource::Read(stand_in.read_frozen_spec())),
        };
        // The new revision has to record the same images as having come from triggers.
        let (mut images, mut replaced) = (Labels::new(), Labels::new());
        for it in stand_in.images.iter().filter(|it| it.image != it.replaced) {
            images.insert(it.container.clone(), it.image.clone());
            replaced.insert(it.container.clone(), it.replaced.clone());
        }
        let name = &self.config.id.name;
        let mut spec = Spec {
            template: frozen.template.with_images(&replaced).into_owned(),
            selector: selector(name, frozen).into(),
            ..self.spec.clone()
        };
        // The hooks of a refused release are part of it, and one of them may be why it failed. An
        // undo runs the config's own, as it has told its user, and so does an edited strategy.
        let came_with_refused =
            !refused.is_undone && !refused.revision().has_other_strategy_than(self.spec);
        if came_with_refused || validate::check(name, &spec).is_err() {
            spec.strategy = frozen.strategy.clone();
        }
        let config = Arc::new(Config {
            spec: Ok(spec),
            ..Config::clone(self.config)
        });
        Ok(Source { config, images })
    }

    /// What the next revision has to record.
    pub(super) fn next_held_back(&self, origin: Origin) -> HeldBack {
        let (template, content) = (self.next_template(), &self.tracking.next.tracked);
        let numbers = |revisions: &[&Revision]| {
            let others = revisions
                .iter()
                .filter(|it| it.template != template || !content.has_config_maps_of(it.tracked()));
            others.map(|it| it.number).collect()
        };
        if let Some(refused) = self.refused() {
            return HeldBack {
                revisions: numbers(&refused.revisions),
                undone: refused.is_undone,
                applied: true,
            };
        }
        // The undone template may be applied at any time, also after a Secret has been rotated.
        let continues_undo = self.history.latest().is_some_and(|latest| {
            let record = latest.held_back.as_ref();
            record.is_some_and(|it| it.undone && !it.applied)
                && latest.template == template
                && requested(self.config, Some(latest)).is_none()
        });
        if origin.undo_to.is_none() && !continues_undo {
            return HeldBack::default();
        }
        HeldBack {
            revisions: numbers(&refused::held_back(self.config, &self.history)),
            undone: true,
            applied: false,
        }
    }

    /// Ends the hold once the spec has gone back to what runs, as after `git revert`. That makes no
    /// revision, and whoever then applies the refused template again means it.
    pub(super) fn update_held_back(&self) -> Option<Plan> {
        let latest = self.history.latest()?;
        let stored = latest.held_back.as_deref()?;
        if self.config.has_undone(latest) {
            return None;
        }
        let record = match self.refused() {
            Some(refused) if refused.is_undone && !stored.applied => HeldBack {
                applied: true,
                ..stored.clone()
            },
            None if stored.applied && self.asks_only_for(latest) => HeldBack::default(),
            _ => return None,
        };
        let edit = latest.change(Change::HeldBack(record));
        let edit = self.seen.confirm(Read::Revisions, edit);
        Some(self.confirm_spec(edit))
    }

    fn asks_only_for(&self, latest: &Revision) -> bool {
        // A tag that cannot be read just now may still point to the refused image.
        self.images.wanted().template == latest.template
            && !self.images.has_failing_tag()
            && !self.is_revision_due()
    }

    /// The refusal that the status has to go on reporting, although `latest` has rolled out.
    pub(super) fn refusal_behind(&self, latest: &Revision) -> Option<&Refused<'a>> {
        self.refused()
            .filter(|_| latest.state() == RolloutState::Complete)
    }
}

impl Refused<'_> {
    pub(super) fn verdict(&self, serving: &Revision) -> Verdict {
        let (refused, serving) = (self.revision(), &serving.id.name);
        let name = &refused.id.name;
        if self.is_undone {
            return Verdict::new(ConfigState::Blocked, self.why_undone_is_held());
        }
        if refused.state() == RolloutState::Cancelled {
            let message = format!("{name} was cancelled, so {serving} serves");
            return Verdict::new(ConfigState::Cancelled, message);
        }
        let why = refused.why_it_failed();
        let message = format!("{name} failed, so {serving} serves: {why}");
        Verdict::new(ConfigState::Failed, message)
    }

    pub(super) fn progressing_after_undo(&self) -> ConditionUpdate {
        ConditionUpdate::held(Reason::AwaitingManualRollout, self.why_undone_is_held())
    }

    fn why_undone_is_held(&self) -> String {
        format!(
            "the template of {} was undone and has been applied again, so it is held back; \
             revert the manifest to what serves, or correct it, unless a manual rollout is to release it again",
            self.revision().id.name
        )
    }
}
