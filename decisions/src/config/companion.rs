//! Gives a config's revision a RolloutRun, if the config has a policy.
//!
//! Anyone with `edit` can write a ReplicationController's annotations. So the timeline and the
//! approvals, which have to be trusted, are kept in an object that only the daemon and a checked name
//! can write.

use std::sync::Arc;

use super::restore;
use crate::api::{Ledger, Provenance, Time, after, keys};
use crate::core::{History, policy, record};
use crate::observed::{
    Cancellation, Companion, Config, Kind, Observed, Read, Revision, RolloutState, Workload,
};
use crate::plan::{Action, Change, Creation, Plan, RecordEdit};
use crate::text;

/// The recorder's decision for a config.
pub fn record(seen: &Observed, now: Time) -> Plan {
    let (Some(config), Ok(workload)) = (
        seen.config.as_ref().filter(|it| !it.deleting),
        seen.workload(),
    ) else {
        return Plan::idle();
    };
    let history = History::of(seen, &config.id);
    let upkeep: Plan = seen.companions.iter().map(|it| tend(seen, it)).collect();
    if !upkeep.only_waits() {
        return upkeep;
    }
    let latest = history
        .latest()
        .filter(|it| !it.deleting)
        .and_then(|it| seen.revision(&it.id.name));
    let creation = latest.and_then(|it| create(seen, config, &workload, it, now));
    creation.unwrap_or_default().and(record::next(seen, now))
}

fn create(
    seen: &Observed,
    config: &Config,
    workload: &Workload,
    revision: &Arc<Revision>,
    now: Time,
) -> Option<Plan> {
    // One of the same name may belong to a revision that is gone, and is about to be collected.
    let is_there = seen
        .companions
        .iter()
        .any(|it| it.revision == revision.id.name);
    if is_there || seen.why_unavailable(Kind::Companion).is_some() {
        return None;
    }
    revision
        .policy
        .as_deref()
        .or(policy::name(seen, workload))?;
    // A restore skips an object that exists, so an empty companion would take the real one's place.
    let give_up_at = after(revision.created, restore::MAX_WAIT);
    if has_ended_before_it_was_created(revision) && now < give_up_at {
        return Some(Plan::wake(give_up_at));
    }

    let Some(spec) = revision
        .spec()
        .map(Ok)
        .or_else(|| seen.frozen_spec(revision))
    else {
        return Some(Plan::read(Read::FrozenSpec(revision.id.name.clone())));
    };
    let annotation = |key: &&str| config.annotations.get(key).map(text::quote);
    let mut change = Provenance::default();
    // The annotations describe the spec. After an undo that is the change that is undone, and for a
    // restart of another template it is the change that is held back.
    let is_of_spec = !revision.is_undo && is_made_from_spec(config, revision);
    if revision.phase.is_in_progress() && is_of_spec {
        change.tool = config.tool.as_deref().map(str::to_owned);
        change.commit = keys::COMMIT.iter().find_map(annotation);
        change.change_cause = annotation(&keys::CHANGE_CAUSE);
    }
    change.images = spec.map_or(vec![], |it| record::images_of(&it.template));

    let ledger = Ledger {
        change,
        approvers: record::expected_approvers(seen, workload),
        ..Ledger::default()
    };
    let creation = Creation::Companion(revision.clone(), Box::new(ledger));
    Some(match seen.refusal_of(&creation.key()) {
        Some(refusal) if now < refusal.retry_at => Plan::wake(refusal.retry_at),
        _ => Plan::act(Action::Create(creation)),
    })
}

/// So has one that has come from a backup.
fn has_ended_before_it_was_created(revision: &Revision) -> bool {
    let ended_at = revision
        .attempt
        .phase_since
        .filter(|_| !revision.phase.is_in_progress());
    ended_at.is_some_and(|at| at < revision.created)
}

fn is_made_from_spec(config: &Config, revision: &Revision) -> bool {
    let images = revision.images.iter();
    let images = images
        .map(|it| (it.container.clone(), it.image.clone()))
        .collect();
    let spec = config.spec.as_ref();
    spec.is_ok_and(|it| it.template.with_images(&images).fingerprint == revision.template)
}

/// Adopts a companion that has come from a backup, and passes on a cancel that was asked for on one.
fn tend(seen: &Observed, companion: &Companion) -> Plan {
    let Some(revision) = seen.revision(&companion.revision).filter(|it| !it.deleting) else {
        return Plan::idle();
    };
    let edit = |edit| {
        Plan::act(Action::EditRecord {
            run: companion.id.clone(),
            edits: vec![edit],
        })
    };
    match &companion.owner {
        None => edit(RecordEdit::Owner(revision.id.clone())).resting_on([revision.id.read()]),
        Some(owner) if *owner != revision.id.uid || !companion.asks_to_cancel => Plan::idle(),
        Some(_) if revision.state() == RolloutState::InProgress => {
            Plan::change(revision, Change::Cancel(Cancellation::ByUser))
                .resting_on([companion.id.read()])
        }
        Some(_) => edit(RecordEdit::ForgetCancel).resting_on([revision.id.read()]),
    }
}
