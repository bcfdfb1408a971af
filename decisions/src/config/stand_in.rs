//! What a [refused release](super::refused) means for a config's next revision.

use std::sync::Arc;

use super::{due::requested, reconcile::Reconcile, refused, selector::selector, validate};
use crate::api::{HeldBack, Labels, Spec};
use crate::observed::{Config, Read, Revision};
use crate::plan::{Change, Origin, Plan};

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

/// The config as it is or, if its template is refused, as it would be with the stand-in's.
pub fn source(reconcile: &Reconcile) -> Result<Source, NoSource> {
    let refused = reconcile.refused();
    let Some((refused, stand_in)) = refused.and_then(|it| Some((it, it.other_template()?))) else {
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
        selector: selector(name, frozen).into(),
        ..reconcile.spec.clone()
    };
    // The hooks of a refused release are part of it, and one of them may be why it failed. An
    // undo runs the config's own, as it has told its user, and so does an edited strategy.
    let asked = reconcile.situation.spec;
    let came_with_refused =
        !refused.is_undone && !refused.revision().has_other_strategy_than(asked);
    if came_with_refused || validate::check(name, &spec).is_err() {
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
    let (template, content) = (reconcile.next_template(), &reconcile.tracking.next.tracked);
    let numbers = |revisions: &[&Revision]| {
        let others = revisions
            .iter()
            .filter(|it| it.template != template || !content.has_config_maps_of(it.tracked()));
        others.map(|it| it.number).collect()
    };
    if let Some(refused) = reconcile.refused() {
        return HeldBack {
            revisions: numbers(&refused.revisions),
            undone: refused.is_undone,
            applied: true,
        };
    }
    // The undone template may be applied at any time, also after a Secret has been rotated.
    let continues_undo = reconcile.history.latest().is_some_and(|latest| {
        let record = latest.held_back.as_ref();
        record.is_some_and(|it| it.undone && !it.applied)
            && latest.template == template
            && requested(reconcile.config, Some(latest)).is_none()
    });
    if origin.undo_to.is_none() && !continues_undo {
        return HeldBack::default();
    }
    HeldBack {
        revisions: numbers(&refused::held_back(reconcile.config, reconcile.history)),
        undone: true,
        applied: false,
    }
}

/// Ends the hold once the spec has gone back to what runs, as after `git revert`. That makes no
/// revision, and whoever then applies the refused template again means it.
pub fn update_held_back(reconcile: &Reconcile) -> Option<Plan> {
    let latest = reconcile.history.latest()?;
    let stored = latest.held_back.as_deref()?;
    if reconcile.config.has_undone(latest) {
        return None;
    }
    let record = match reconcile.refused() {
        Some(refused) if refused.is_undone && !stored.applied => HeldBack {
            applied: true,
            ..stored.clone()
        },
        None if stored.applied && asks_only_for(reconcile, latest) => HeldBack::default(),
        _ => return None,
    };
    let edit = Plan::change(latest, Change::HeldBack(record));
    let edit = edit.resting_on([Read::Revisions]);
    Some(edit.resting_on(reconcile.reads_of_spec()))
}

fn asks_only_for(reconcile: &Reconcile, latest: &Revision) -> bool {
    // A tag that cannot be read just now may still point to the refused image.
    reconcile.images.wanted().template == latest.template
        && !reconcile.images.has_failing_tag()
        && reconcile.due().is_none()
}
