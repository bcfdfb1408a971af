//! Sums of times and counts. Their inputs come from users' objects, so none of them overflows.

use chrono::TimeDelta;

use super::Time;

pub const SECOND: TimeDelta = TimeDelta::seconds(1);

/// The earlier of two times, where `None` means never.
pub fn earliest(first: Option<Time>, second: Option<Time>) -> Option<Time> {
    first.into_iter().chain(second).min()
}

/// `span` after `time`.
pub fn after(time: Time, span: TimeDelta) -> Time {
    time.checked_add_signed(span).unwrap_or(Time::MAX_UTC)
}

/// A sum of pod counts.
pub fn total(counts: impl Iterator<Item = u32>) -> u32 {
    counts.fold(0, u32::saturating_add)
}
