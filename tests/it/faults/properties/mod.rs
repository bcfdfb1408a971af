//! The promises, as pure functions of what was recorded.

mod always;
mod settled;
mod tests;

pub use settled::no_further_writes;

use super::history::{History, State};

/// How many of the events that led to a violation its report shows.
const CONTEXT: usize = 70;

#[derive(Debug)]
pub struct Violation {
    /// The write that broke the promise, or the last one.
    version: u64,
    words: String,
}

type Always = fn(&History) -> Result<(), Violation>;
type Settled = fn(&State) -> Result<(), String>;

const ALWAYS: [Always; 6] = [
    always::phases_move_forward,
    always::timeouts_are_earned,
    always::one_deployer_acts,
    always::hooks_run_once,
    always::rolling_keeps_its_bounds,
    always::recreate_never_overlaps,
];
const SETTLED: [Settled; 3] = [
    settled::every_rollout_ended,
    settled::the_newest_complete_revision_serves,
    settled::the_last_template_was_tried,
];

/// The first violation of each promise, in a history that ends well after the faults did.
pub fn check(history: &History) -> impl Iterator<Item = Violation> {
    let (end, version) = (
        history.end(),
        history.events.last().map_or(0, |event| event.version),
    );
    let unsettled = SETTLED.into_iter().filter_map(move |holds| {
        Some(Violation {
            version,
            words: holds(&end).err()?,
        })
    });
    ALWAYS
        .into_iter()
        .filter_map(|holds| holds(history).err())
        .chain(unsettled)
}

pub fn is_settled(state: &State) -> bool {
    SETTLED.iter().all(|holds| holds(state).is_ok())
}

impl Violation {
    pub fn report(&self, history: &History) -> String {
        let end = history
            .events
            .partition_point(|event| event.version <= self.version);
        let lines = history.events[end.saturating_sub(CONTEXT)..end]
            .iter()
            .map(|event| {
                let (time, gone) = (
                    event.seen_at.format("%T%.3f"),
                    if event.deleted { "deleted " } else { "" },
                );
                format!("\n  {} {time} {gone}{:?}", event.version, event.subject)
            });
        self.words.clone() + &lines.collect::<String>()
    }
}
