//! The revision that a config gets in place of a [refused release](crate::core::refused), or of one
//! that waits for its [turn](crate::core::turn).

use std::sync::Arc;

use super::reconcile::Reconcile;
use super::{due, validate};
use crate::api::{HeldBack, Labels, Spec};
use crate::core::refused;
use crate::observed::{Config, Read, Revision};
use crate::plan::{Origin, Plan};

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

/// The config as it is or, if its template is held back, as it would be with the stand-in's.
pub fn source(reconcile: &Reconcile) -> Result<Source, NoSource> {
    let Some(stand_in) = reconcile.tracking.other_template() else {
        return Ok(Source {
            config: reconcile.config.clone(),
            images: reconcile.images.chosen(),
        });
    };
    let unread = || NoSource::Read(Plan::read(Read::FrozenSpec(stand_in.id.name.clone())));
    let frozen = reconcile.seen.frozen_spec(stand_in).ok_or_else(unread)?;
    let frozen = frozen.map_err(NoSource::Unusable)?;
    // The new revision has to record the same images as having come from triggers.
    let (mut images, mut replaced) = (Labels::new(), Labels::new());
    for it in stand_in.images.iter().filter(|it| it.image != it.replaced) {
        images.insert(it.container.clone(), it.image.clone());
        replaced.insert(it.container.clone(), it.replaced.clone());
    }
    let name = &reconcile.config.id.name;
    let mut spec = Spec {
        template: frozen.template.with_images(&replaced).into_owned(),
        selector: stand_in.selector.clone(),
        ..reconcile.spec.clone()
    };
    // The hooks of a release that is held back are part of it, and one of them may be why it failed.
    // An undo runs the config's own, as it has told its user, and so does a strategy edited since.
    let asked = reconcile.situation.spec;
    let are_hooks_held_back = (reconcile.refused())
        .is_none_or(|it| !it.is_undone && !it.revision().has_other_strategy_than(asked));
    if are_hooks_held_back || validate::check(name, &spec).is_err() {
        spec.strategy = frozen.strategy.clone();
    }
    let config = Arc::new(Config {
        spec: Ok(spec),
        ..Config::clone(reconcile.config)
    });
    Ok(Source { config, images })
}

/// What the next revision has to record.
pub fn next_held_back(reconcile: &Reconcile, origin: Origin) -> HeldBack {
    let (history, content) = (reconcile.history, &reconcile.tracking.next.tracked);
    if let Some(running) = reconcile
        .tracking
        .restarts
        .filter(|_| reconcile.refused().is_none())
    {
        return refused::record_for_restart(history, |it| it.is_same_release_as(running));
    }
    let pending = due::pending(reconcile.config, history);
    refused::next_record(
        pending,
        history,
        reconcile.refused(),
        pending.is_undo && origin.undo_to.is_some(),
        reconcile.next_template(),
        |other| content.has_config_maps_of(other.tracked()),
    )
}

pub fn update_held_back(reconcile: &Reconcile) -> Option<Plan> {
    let pending = due::pending(reconcile.config, reconcile.history);
    let latest = reconcile.history.latest()?;
    let edit = refused::update_record(pending, latest, reconcile.refused(), || {
        asks_only_for(reconcile, latest)
    })?;
    Some(edit.resting_on(reconcile.reads_of_spec()))
}

fn asks_only_for(reconcile: &Reconcile, latest: &Revision) -> bool {
    // A tag that cannot be read just now may still point to the refused image.
    reconcile.images.wanted().template == latest.template
        && !reconcile.images.has_failing_tag()
        && reconcile.due().is_none()
}
