use super::super::{Action, Grace, Plan};
use super::{Identity, OwnerRevision};
use crate::api::{AttemptId, Intervals};

/// The Indexed Job of a hook.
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
    /// With the Job controller's words.
    Failed(String),
}

impl Job {
    /// Whether it may start more pods.
    pub fn is_running(&self) -> bool {
        self.state == JobState::Running && !self.deleting
    }

    pub fn delete(&self) -> Plan {
        if self.deleting {
            Plan::idle()
        } else {
            Plan::act(Action::Delete {
                object: self.id.clone(),
                grace: Grace::Usual,
            })
        }
    }

    /// Such as `failed indexes: 2-3,5; completed: 0-1,4`.
    pub fn tally(&self) -> String {
        let pending = self
            .completed
            .union(&self.failed)
            .complement(self.completions);
        let sets = [
            ("failed", &self.failed),
            ("completed", &self.completed),
            ("pending", &pending),
        ];
        let named = sets
            .into_iter()
            .filter(|(_, set)| set.first().is_some())
            .enumerate()
            .map(|(position, (label, set))| {
                let noun = if position == 0 { " indexes" } else { "" };
                format!(
                    "{label}{noun}: {}",
                    crate::text::line(&set.to_string(), 120)
                )
            });
        named.collect::<Vec<_>>().join("; ")
    }
}
