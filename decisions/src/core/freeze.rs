//! Says whether a freeze keeps a release from beginning, and until when.

use chrono::TimeDelta;

use super::hold::Hold;
use super::{history, policy};
use crate::api::{
    Fingerprint, FreezeException, FreezeOrder, HoldKind, Signature, Time, Window, after,
};
use crate::observed::{Observed, PeerName, Policy, Revision, Workload, last_good};
use crate::text;

/// Freezes that follow one another without a gap count as one, up to this many.
const MAX_JOINED: usize = 16;
/// A freeze may end in years, which is too far off for a timer.
const LOOK_AGAIN_AFTER: TimeDelta = TimeDelta::hours(1);

/// The hold on this revision of the workload, if its rollout would begin now.
pub fn hold(
    seen: &Observed,
    workload: &Workload,
    number: u64,
    template: Fingerprint,
    now: Time,
) -> Option<Hold> {
    if exception(seen, workload, number, template, now).is_some() {
        return None;
    }
    let policies = policy::all(seen, workload);
    if let Some(why) = policies.iter().find_map(|it| fault(it)) {
        return Some(Hold::new(HoldKind::Policy, why));
    }

    let of_policies = policies
        .iter()
        .flat_map(|it| &it.spec)
        .flat_map(|it| &it.freeze);
    let of_policies = of_policies.filter_map(|it| Some((it.window().ok()?, it.reason.clone())));
    let ordered = orders(seen, workload)
        .filter(|it| it.let_through.is_none())
        .map(|it| {
            let Signature { by, reason, .. } = &it.signature;
            (
                Window::Once {
                    from: None,
                    until: it.until,
                },
                Some(format!("{reason}, by {by}")),
            )
        });
    hold_in(&Vec::from_iter(of_policies.chain(ordered)), now)
}

fn orders<'a>(seen: &'a Observed, workload: &Workload) -> impl Iterator<Item = &'a FreezeOrder> {
    let orders = seen.freezes.iter().map(|it| &it.order);
    orders.filter(|it| it.covers(&workload.id.namespace))
}

/// What an order has to say to let this revision through.
pub fn exception_for(workload: &Workload, revision: u64, template: Fingerprint) -> FreezeException {
    FreezeException {
        workload: PeerName::of(workload).to_string(),
        revision,
        template: template.to_string(),
    }
}

/// The order that lets this revision through every freeze.
pub fn exception<'a>(
    seen: &'a Observed,
    workload: &Workload,
    number: u64,
    template: Fingerprint,
    now: Time,
) -> Option<&'a FreezeOrder> {
    let is_for_it = |it: &FreezeException| *it == exception_for(workload, number, template);
    orders(seen, workload)
        .find(|it| now < it.until && it.let_through.as_ref().is_some_and(is_for_it))
}

/// Each window comes with its reason.
fn hold_in(windows: &[(Window, Option<String>)], now: Time) -> Option<Hold> {
    let longest_at = |time| {
        let current =
            (windows.iter()).filter_map(|(it, reason)| Some((it.end_if_at(time)?, reason)));
        current.max_by_key(|(end, _)| *end)
    };
    let joined = std::iter::successors(longest_at(now), |(end, _)| longest_at(end.to_utc()));
    let joined = Vec::from_iter(joined.take(MAX_JOINED + 1));
    let (first_end, last_end) = (joined.first()?.0, joined.last()?.0);
    let mut message = match joined.len() {
        ..=MAX_JOINED => format!(
            "releases are frozen until {}",
            last_end.format("%a %Y-%m-%d %H:%M %Z")
        ),
        _ => "releases are frozen, and one freeze follows another".to_owned(),
    };
    let mut reasons = Vec::from_iter(joined.iter().filter_map(|(_, reason)| reason.as_deref()));
    reasons.dedup();
    if !reasons.is_empty() {
        message += &format!(" ({})", text::quote(&reasons.join(", then ")));
    }
    let look_again_at = first_end.to_utc().min(after(now, LOOK_AGAIN_AFTER));
    Some(Hold::new(HoldKind::Freeze, message).until(look_again_at))
}

/// Nobody can tell when a wrong freeze was meant to apply, so it applies all the time.
pub fn fault(policy: &Policy) -> Option<String> {
    let (name, why) = (&policy.id.name, policy.freeze_fault.as_ref()?);
    Some(format!(
        "no release begins until the {} {name:?} is corrected: {why}",
        policy.kind_name()
    ))
}

/// A retry cannot wait as a new revision does, because it takes the rollout's place at once.
pub fn hold_on_retry(seen: &Observed, revision: &Revision, now: Time) -> Option<Hold> {
    let mut hold = hold_on_revision(seen, revision, now)?;
    hold.message = format!("a retry cannot begin, as {}", hold.message);
    Some(hold)
}

/// A rollout that waits for its approvals before it starts has not begun, so a freeze still holds it.
pub fn hold_after_approval(seen: &Observed, revision: &Revision, now: Time) -> Option<Hold> {
    if !revision.is_approved_to_start() {
        return None;
    }
    let mut hold = hold_on_revision(seen, revision, now)?;
    hold.message = format!("{} is approved, but {}", revision.id.name, hold.message);
    Some(hold)
}

fn hold_on_revision(seen: &Observed, revision: &Revision, now: Time) -> Option<Hold> {
    let workload = &seen.workload().ok()?;
    let only_restarts = last_good(seen.siblings(revision))
        .is_some_and(|it| it.is_same_release_as(revision))
        && !revision.is_manual();
    if history::is_way_back(seen, revision) || only_restarts {
        return None;
    }
    hold(seen, workload, revision.number, revision.template, now)
}
