//! Finds out whether a config's spec asks for a release that has been refused.
//!
//! A release is refused when its rollout fails, is cancelled or is undone. The spec goes on naming
//! it, or Argo CD applies it again, so the spec alone does not say what should run. A refused
//! release stays out until the template changes or someone asks for it. A revision that is needed
//! meanwhile, as for a rotated Secret, gets the template of a stand-in and records what it holds
//! back. Whoever reads the latest revision therefore knows, also after a restart or a restore.

use super::due::requested;
use crate::api::{Fingerprint, HeldBack};
use crate::core::History;
use crate::core::standing::{Fallback, Release};
use crate::observed::{Config, Revision, RolloutState};

#[derive(Clone)]
pub struct Refused<'a> {
    /// Never empty. The first is the one that the spec asks for.
    pub revisions: Vec<&'a Revision>,
    pub is_undone: bool,
    /// The revision whose template runs instead. It is absent if none has ever served.
    pub stand_in: Option<&'a Revision>,
}

impl<'a> Refused<'a> {
    /// `template` is the one that the spec asks for, with the images of its triggers.
    pub fn of(config: &Config, history: &History<'a>, template: Fingerprint) -> Option<Self> {
        let latest = history.latest()?;
        if requested(config, Some(latest)).is_some() {
            return None;
        }
        let mut revisions = held_back(config, history);
        if revisions.iter().all(|it| it.template != template) {
            revisions.clear();
        }
        let is_recorded = !revisions.is_empty();
        let mut is_undone = is_recorded && latest.held_back.as_ref().is_some_and(|it| it.undone);
        let stand_in = if config.has_undone(latest) {
            is_undone = true;
            undo_target(config, history)
        } else if latest.is_refused() {
            if is_recorded || latest.template == template {
                revisions.push(latest);
            }
            history.serving()
        } else {
            Some(latest)
        };
        // While nothing serves, another try harms no one. A first rollout often fails for a wrong
        // password, and mending that has to bring the application up.
        let may_try_again = stand_in.is_none() && latest.state() == RolloutState::Failed;
        if revisions.is_empty() || may_try_again {
            return None;
        }
        revisions.sort_by_key(|it| (it.template != template, std::cmp::Reverse(it.number)));
        revisions.truncate(HeldBack::MAX_REVISIONS);
        Some(Refused {
            revisions,
            is_undone,
            stand_in,
        })
    }

    /// The refused revision that the spec asks for.
    pub fn revision(&self) -> &'a Revision {
        self.revisions[0]
    }

    /// How the release has fared, while `stand_in` serves in its place.
    pub fn release(&self, stand_in: &'a Revision) -> (&'a Revision, Release<'a>) {
        let fallback = Fallback::StandIn(stand_in);
        let release = match self.revision().state() {
            _ if self.is_undone => Release::Undone,
            RolloutState::Cancelled => Release::Cancelled(fallback),
            _ => Release::Failed(fallback),
        };
        (self.revision(), release)
    }

    /// The stand-in, if the spec has another template than it has.
    pub fn other_template(&self) -> Option<&'a Revision> {
        self.stand_in
            .filter(|it| it.template != self.revision().template)
    }
}

/// The revisions that the latest one holds back, or that an undo of it is about to. Newest first.
pub fn held_back<'a>(config: &Config, history: &History<'a>) -> Vec<&'a Revision> {
    let Some(latest) = history.latest() else {
        return vec![];
    };
    let recorded = history.iter().rev().filter(|it| latest.holds_back(it));
    if !config.has_undone(latest) {
        return recorded.collect();
    }
    let Some(target) = undo_target(config, history) else {
        return vec![];
    };
    let undone = [latest].into_iter().chain(recorded);
    let others = undone.filter(|it| it.template != target.template);
    others.take(HeldBack::MAX_REVISIONS).collect()
}

/// The revision that an undo goes back to, until the undo's own revision exists.
pub fn undo_target<'a>(config: &Config, history: &History<'a>) -> Option<&'a Revision> {
    history.numbered(config.undo_of(history.latest()?)?.to)
}
