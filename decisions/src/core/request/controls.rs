//! What each kind of workload supplies, so that every command works on it.

use super::answer::{Accepted, Hooks, Rejected};
use crate::api::{Fingerprint, Template, Time, WorkloadState};
use crate::core::refused::Refused;
use crate::core::standing::Standing;
use crate::core::{history::History, situation::Situation};
use crate::observed::{Observed, Revision, Workload};
use crate::plan::Action;

/// One workload and its revisions, as a command has read them.
pub trait Controls {
    fn seen(&self) -> &Observed;
    fn workload(&self) -> Workload<'_>;
    fn history(&self) -> &History<'_>;
    fn asked(&self) -> Asked<'_>;

    /// The state that the daemon has reported, if that is about the current spec.
    fn state(&self) -> Option<WorkloadState>;
    /// How the current spec stands. The error says what the daemon has yet to do before that is known.
    fn standing<'a>(&'a self, situation: &Situation<'a>) -> Result<Standing<'a>, String>;
    /// What the daemon has stored for someone who looks at this rollout, or at none.
    fn warnings(&self, revision: Option<&Revision>) -> Vec<&str>;

    /// Starts a manual rollout.
    fn roll_out(&self, hooks: Hooks, now: Time) -> Result<Accepted, Rejected>;
    /// Goes back to `target`, whose template that is, in one write.
    fn undo(
        &self,
        target: &Revision,
        template: &Template,
        hooks: Hooks,
    ) -> Result<Accepted, Rejected>;
    fn set_paused(&self, paused: bool) -> Action;
}

/// What the workload's spec asks for.
pub struct Asked<'a> {
    pub template: Fingerprint,
    /// Whether it should have a newer revision than it has.
    pub is_revision_due: bool,
    pub is_undo_pending: bool,
    pub refused: Option<Refused<'a>>,
}
