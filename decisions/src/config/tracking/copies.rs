//! Makes the copies of tracked ConfigMaps, and keeps their owners right.
//!
//! The revisions that use a copy own it, so the garbage collector deletes it with the last of them,
//! even while the daemon is away. The config owns it too, but only while a revision that needs it
//! is about to be made.

use std::sync::Arc;

use chrono::TimeDelta;

use super::context::Tracking;
use crate::api::{ContentKind, Time, TrackedConfigMap, after, names};
use crate::core::standing::{Hold, HoldKind};
use crate::observed::{ConfigMapCopy, Identity, Read, Revision};
use crate::plan::{Action, Creation, EventReason, Grace, Notice, Plan};

/// A restore brings copies back without owners, and before the revisions that use them.
const KEEP_UNOWNED: TimeDelta = TimeDelta::minutes(10);

/// Whether the copies that the next revision needs are there.
pub enum Copies {
    Ready,
    Prepare(Plan),
    Refused(Hold),
}

pub fn copies_for_next_revision(tracking: &Tracking, now: Time) -> Copies {
    for (source, wanted) in tracking.next.tracked.copies() {
        if let Some(read) = Plan::reading(tracking.seen, [Read::Copies]) {
            return Copies::Prepare(read);
        }
        let Some(copy) = intact_copy(tracking, wanted) else {
            return make(tracking, source, wanted, vec![], now);
        };
        if !copy.owners.contains(&tracking.config.id.uid) {
            return Copies::Prepare(set_owners(tracking, copy, true));
        }
    }
    Copies::Ready
}

fn intact_copy<'a>(tracking: &'a Tracking, wanted: &TrackedConfigMap) -> Option<&'a ConfigMapCopy> {
    let copy = tracking.seen.copy(&wanted.copy)?;
    let is_ours = copy.config.as_ref() == Some(&tracking.config.id.name);
    (is_ours && !copy.deleting && copy.digest == wanted.content).then_some(copy)
}

/// A copy is only ever made of the very content that its name stands for.
fn make(
    tracking: &Tracking,
    source: &str,
    wanted: &TrackedConfigMap,
    notices: Vec<Notice>,
    now: Time,
) -> Copies {
    let name = &wanted.copy;
    let hold = |kind, why: &str| {
        Hold::new(
            kind,
            format!("the copy {name:?} of the ConfigMap {source:?} {why}"),
        )
    };
    if tracking.seen.copy(name).is_some() {
        let why = "has been replaced or is being deleted; delete it for good";
        return Copies::Refused(hold(HoldKind::Invalid, why));
    }
    let original = tracking.seen.tracked_object(ContentKind::ConfigMap, source);
    // A tenant can write any name into a revision's record.
    let is_its_name = *name == names::copy(&tracking.config.id.name, source, &wanted.content);
    if !is_its_name || original.is_none_or(|it| it.digest() != wanted.content) {
        let why = "is gone, and the ConfigMap has other content now; \
                   put the content back, or roll out what it has with `rolloutd latest`";
        return Copies::Refused(hold(HoldKind::Invalid, why));
    }
    let creation = Creation::Copy {
        config: Arc::clone(tracking.config),
        source: source.to_owned(),
        wanted: wanted.clone(),
    };
    match tracking.seen.refusal_of(&creation.key()) {
        Some(refusal) if now < refusal.retry_at => {
            let why = format!("cannot be created: {}", refusal.message);
            let kind = if refusal.invalid {
                HoldKind::Invalid
            } else {
                HoldKind::CreationRefused
            };
            Copies::Refused(hold(kind, &why).until(refusal.retry_at))
        }
        _ => Copies::Prepare(Plan::effect(Action::Create(creation), notices)),
    }
}

fn users_of<'a>(
    tracking: &'a Tracking,
    copy: &ConfigMapCopy,
) -> impl Iterator<Item = &'a Identity> {
    let revisions = tracking.seen.revisions.iter().filter(|it| !it.deleting);
    let users = revisions.filter(|it| it.tracked().uses_copy(&copy.id.name));
    users.map(|revision| &revision.id)
}

fn set_owners(tracking: &Tracking, copy: &ConfigMapCopy, with_config: bool) -> Plan {
    let config = with_config.then_some(&tracking.config.id);
    let action = Action::SetOwners {
        object: copy.id.clone(),
        owners: users_of(tracking, copy).chain(config).cloned().collect(),
    };
    Plan::act(action).resting_on([Read::Revisions])
}

/// Hands each copy to the revisions that use it, and deletes those that none does.
pub fn tend_copies(tracking: &Tracking, is_revision_due: bool, now: Time) -> Plan {
    let all = tracking.seen.copies.iter();
    let copies = all.filter(|copy| copy.config.is_some() && !copy.deleting);
    let tend = |copy: &Arc<ConfigMapCopy>| {
        let is_awaited = is_revision_due && tracking.next.tracked.uses_copy(&copy.id.name);
        let is_configs = copy.owners.contains(&tracking.config.id.uid);
        if is_awaited || users_of(tracking, copy).next().is_some() {
            let lacks_user = users_of(tracking, copy).any(|it| !copy.owners.contains(&it.uid));
            if lacks_user || (is_configs && !is_awaited) {
                return set_owners(tracking, copy, is_awaited);
            }
            return Plan::idle();
        }
        let expires_at = after(copy.created, KEEP_UNOWNED);
        if is_configs || (copy.owners.is_empty() && now >= expires_at) {
            return Plan::delete(&copy.id, Grace::Usual).resting_on([Read::Revisions]);
        }
        Plan::wake(copy.owners.is_empty().then_some(expires_at))
    };
    copies.map(tend).collect()
}

/// Puts back the deleted copies of revisions that run, where that can be done with the same
/// content. Also says why the first of the others cannot be.
pub fn mend_copies(
    tracking: &Tracking,
    running: &[&Revision],
    now: Time,
) -> (Plan, Option<String>) {
    let (mut plan, mut loss) = (Plan::idle(), None);
    for revision in running {
        for (source, wanted) in revision.tracked().copies() {
            if intact_copy(tracking, wanted).is_some() {
                continue;
            }
            let message = format!(
                "The copy {:?}, which {} uses, had been deleted, and is back with the same content",
                wanted.copy, revision.id.name
            );
            let notice = EventReason::CopyRestored.event_on(&tracking.config.id, &message);
            match make(tracking, source, wanted, vec![notice], now) {
                Copies::Refused(Hold { message, until, .. }) => {
                    // A loss is reported only once the API server itself has shown it.
                    let is_news = tracking.config.status.lost_copy().is_none();
                    if let Some(read) =
                        Plan::reading(tracking.seen, is_news.then_some(Read::Copies))
                    {
                        return (read, None);
                    }
                    let why = format!("new pods of {} cannot start: {message}", revision.id.name);
                    (plan, loss) = (plan.and(Plan::wake(until)), loss.or(Some(why)));
                }
                Copies::Prepare(create) => return (create.resting_on([Read::Copies]), None),
                Copies::Ready => {}
            }
        }
    }
    (plan, loss)
}
