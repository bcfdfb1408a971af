//! A policy's gates: when they are checked, and what a check adds to the revision's record.
//!
//! A check is one query, which follows from the stored record alone. Its answer is taken in
//! with one guarded write, which also makes the next check a different query. So whichever process
//! leads, each period is counted once.
//!
//! A period begins where the last one ended, and lasts a whole number of scrape intervals. It ends
//! only where the samples of every series have arrived, for which it waits up to a minute and two
//! scrapes. Its counts are differences between samples, with no extrapolation, and a counter that
//! was reset counts from 0. A pod that was not scraped at both ends is left out of that period.
//! While one revision shows no requests, the period stays open for up to two minutes, and is then
//! dropped. A period is also dropped if one revision has no pod that has warmed up, which the
//! daemon first confirms with the API server. All of this state is on the revision, so a new leader
//! carries on.
//!
//! An answer is taken in with one guarded write, which also moves the next period's start. So a
//! conflict or a change of leader repeats the question, and never the counting.

mod check;
mod horizon;
mod judge;
pub mod objection;
mod schedule;
pub mod sequential;
#[cfg(test)]
mod tests;
mod trial;
mod words;

pub use check::{Check, SCRAPE_ALLOWANCE};
pub use horizon::{Arrivals, Horizon};
pub use judge::{GateVerdict, has_seen_no_fault, take_in, verdict};
pub use schedule::{begin, begin_analysis, begin_comparing, is_up_to_date};
pub use sequential::{nearness_to_failing, nearness_to_passing};
pub use trial::try_gates;
pub use words::{
    all_findings, blind_gates, failure, findings, lack_of_data, why_analysis_is_open, why_undecided,
};
