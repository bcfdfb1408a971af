//! The view of the Indexed Job that runs an indexed hook.

use super::{Identity, OwnerRevision};
use crate::api::{AttemptId, Intervals};
use crate::text;

/// The most bytes that one list of indexes takes in a message.
const MAX_LIST_LENGTH: usize = 120;

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub id: Identity,
    pub owner: OwnerRevision,
    pub attempt_id: AttemptId,
    pub deleting: bool,
    pub state: JobState,
    pub completions: u32,
    pub completed: Intervals,
    pub failed: Intervals,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JobState {
    Running,
    Complete,
    /// With the Job controller's message.
    Failed(String),
}

impl Job {
    /// Whether it may start more pods.
    pub fn is_running(&self) -> bool {
        self.state == JobState::Running && !self.deleting
    }

    /// Such as `failed indexes: 2-3,5; completed: 0-1,4`.
    pub fn tally(&self) -> String {
        let ended = self.completed.union(&self.failed);
        let pending = ended.complement(self.completions);
        let mut parts = vec![];
        for (label, indexes) in [
            ("failed", &self.failed),
            ("completed", &self.completed),
            ("pending", &pending),
        ] {
            if indexes.first().is_none() {
                continue;
            }
            let noun = if parts.is_empty() { " indexes" } else { "" };
            let list = text::line(&indexes.to_string(), MAX_LIST_LENGTH);
            parts.push(format!("{label}{noun}: {list}"));
        }
        parts.join("; ")
    }
}
