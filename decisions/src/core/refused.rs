//! Finds out whether a workload's spec asks for a release that has been refused.
//!
//! A release is refused when its rollout fails, is cancelled or is undone. The spec goes on naming
//! it, or Argo CD applies it again, so the spec alone does not say what should run. A refused
//! release stays out until the template changes or someone asks for it. A revision that is needed
//! meanwhile, as for a rotated Secret, gets the template of a stand-in and records what it holds
//! back. Whoever reads the latest revision therefore knows, also after a restart or a restore.

use super::history::History;
use super::standing::{Fallback, Release};
use crate::api::{Fingerprint, HeldBack};
use crate::observed::{Read, Revision, RolloutState};
use crate::plan::{Change, Plan};

/// What a user has asked for since the latest revision was made.
#[derive(Clone, Copy, Default)]
pub struct Pending<'a> {
    pub is_manual: bool,
    pub is_undo: bool,
    /// The revision that the undo goes back to, unless that has been deleted.
    pub undo_target: Option<&'a Revision>,
}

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
    pub fn of(pending: Pending<'a>, history: &History<'a>, template: Fingerprint) -> Option<Self> {
        let latest = history.latest()?;
        if pending.is_manual {
            return None;
        }
        let mut revisions = held_back(pending, history);
        if revisions.iter().all(|it| it.template != template) {
            revisions.clear();
        }
        let is_recorded = !revisions.is_empty();
        let mut is_undone = is_recorded && latest.held_back.as_ref().is_some_and(|it| it.undone);
        let stand_in = if pending.is_undo {
            is_undone = true;
            pending.undo_target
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
pub fn held_back<'a>(pending: Pending<'a>, history: &History<'a>) -> Vec<&'a Revision> {
    let Some(latest) = history.latest() else {
        return vec![];
    };
    let recorded = history.iter().rev().filter(|it| latest.holds_back(it));
    if !pending.is_undo {
        return recorded.collect();
    }
    let Some(target) = pending.undo_target else {
        return vec![];
    };
    let undone = [latest].into_iter().chain(recorded);
    let others = undone.filter(|it| it.template != target.template);
    others.take(HeldBack::MAX_REVISIONS).collect()
}

/// What the next revision has to record. It gets `template`, and `is_same` says whether an earlier
/// revision with that template also has its tracked content. `is_undo` says that it is the one that an undo has asked for.
pub fn next_record(
    pending: Pending,
    history: &History,
    refused: Option<&Refused>,
    is_undo: bool,
    template: Fingerprint,
    is_same: impl Fn(&Revision) -> bool,
) -> HeldBack {
    let numbers = |revisions: &[&Revision]| {
        let others = revisions
            .iter()
            .filter(|it| it.template != template || !is_same(it));
        others.map(|it| it.number).collect()
    };
    if let Some(refused) = refused {
        return HeldBack {
            revisions: numbers(&refused.revisions),
            undone: refused.is_undone,
            applied: true,
        };
    }
    // The undone template may be applied at any time, also after the pods have been restarted.
    let continues_undo = history.latest().is_some_and(|latest| {
        let record = latest.held_back.as_ref();
        record.is_some_and(|it| it.undone && !it.applied)
            && latest.template == template
            && !pending.is_manual
    });
    if !is_undo && !continues_undo {
        return HeldBack::default();
    }
    HeldBack {
        revisions: numbers(&held_back(pending, history)),
        undone: true,
        applied: false,
    }
}

/// What a restart has to record while another release waits. If that is withdrawn, the spec may ask for
/// a refused one again. `is_restarted` says whether a revision has the release that is restarted.
pub fn record_for_restart(history: &History, is_restarted: impl Fn(&Revision) -> bool) -> HeldBack {
    match history.latest() {
        Some(latest) if latest.is_refused() && !is_restarted(latest) => HeldBack {
            revisions: vec![latest.number],
            undone: false,
            applied: true,
        },
        latest => latest
            .and_then(|it| it.held_back.as_deref().cloned())
            .unwrap_or_default(),
    }
}

/// Notes that an undone template has been applied again, and ends the hold once the spec has gone
/// back to what runs, as after `git revert`. Whoever then applies the refused template means it.
pub fn update_record(
    pending: Pending,
    latest: &Revision,
    refused: Option<&Refused>,
    asks_only_for_latest: impl FnOnce() -> bool,
) -> Option<Plan> {
    let stored = latest.held_back.as_deref().filter(|_| !pending.is_undo)?;
    let record = match refused {
        Some(refused) if refused.is_undone && !stored.applied => HeldBack {
            applied: true,
            ..stored.clone()
        },
        None if stored.applied && asks_only_for_latest() => HeldBack::default(),
        _ => return None,
    };
    Some(Plan::change(latest, Change::HeldBack(record)).resting_on([Read::Revisions]))
}
