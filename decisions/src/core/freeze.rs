//! Says whether a policy's freezes keep a release from beginning, and until when.

use chrono::TimeDelta;

use super::standing::{Hold, HoldKind};
use crate::api::{Time, after};
use crate::observed::{Policy, Revision, last_good};
use crate::text;

/// Freezes that follow one another without a gap count as one, up to this many.
const MAX_JOINED: usize = 16;
/// A freeze may end in years, which is too far off for a timer.
const LOOK_AGAIN_AFTER: TimeDelta = TimeDelta::hours(1);

/// The hold on a release that would begin now.
pub fn hold(policy: &Policy, now: Time) -> Option<Hold> {
    if let Some(why) = fault(policy) {
        return Some(Hold::new(HoldKind::Policy, why));
    }
    let freezes = &policy.spec.as_ref().ok()?.freeze;
    let windows = Vec::from_iter(
        freezes
            .iter()
            .filter_map(|it| Some((it.window().ok()?, &it.reason))),
    );
    let longest_at = |time| {
        let current =
            (windows.iter()).filter_map(|(it, reason)| Some((it.end_if_at(time)?, *reason)));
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
        "no release begins until the RolloutPolicy {name:?} is corrected: {why}"
    ))
}

/// A retry cannot wait as a new revision does, because it takes the rollout's place at once.
/// `others` are the workload's other revisions, oldest first.
pub fn why_no_retry<'a>(
    policy: &Policy,
    revision: &Revision,
    others: impl DoubleEndedIterator<Item = &'a Revision>,
    now: Time,
) -> Option<String> {
    let only_restarts = last_good(others).is_some_and(|it| it.is_same_release_as(revision))
        && !revision.is_manual();
    if revision.is_undo || only_restarts {
        return None;
    }
    Some(format!(
        "a retry cannot begin, as {}",
        hold(policy, now)?.message
    ))
}
