//! A policy's gates: when they are checked, and what a check adds to the revision's record.
//!
//! A check is one query, which follows from the stored record alone. Its answer is taken in
//! with one guarded write, which also makes the next check a different query. So whichever process
//! leads, each period is counted once.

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
