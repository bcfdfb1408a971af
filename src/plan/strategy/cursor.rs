//! The stored position of a rollout in its list of stages.
//!
//! The cursor costs no write of its own: it goes with each write of the progress record, and a
//! stage that has to wait makes such a write. It can therefore be behind, when the stages since
//! then had nothing to record. Those are run again, and find that they are done.

use super::StrategyRun;
use crate::api::{Cursor, Stage, UnknownFields};

impl StrategyRun<'_> {
    /// The index of the cursor's stage. It is `None` on a rollout that has recorded nothing yet,
    /// and on one whose record was last written by an earlier version of rolloutd.
    pub(super) fn stored_position(&self) -> Option<usize> {
        let stored = self.new.progress.cursor.as_ref()?.stage.known()?;
        self.stages.iter().position(|stage| *stage == stored)
    }

    /// The cursor at the current stage.
    pub(super) fn cursor(&self) -> Cursor {
        match &self.new.progress.cursor {
            Some(stored) if stored.stage.known() == Some(self.stage) => stored.clone(),
            _ => Cursor {
                stage: self.stage.into(),
                entered_at: self.now,
                replicas: self.replicas_of_current_sizes(),
                split: None,
                unknown: UnknownFields::default(),
            },
        }
    }

    /// The cursor at the current stage, while that stage is scaling the revisions.
    pub(super) fn cursor_while_scaling(&self) -> Cursor {
        // Prepare leaves the sizes of the new and the last good revision as they are.
        if self.stage == Stage::Prepare {
            return self.cursor();
        }
        Cursor {
            replicas: self.desired,
            split: None,
            ..self.cursor()
        }
    }

    /// The value of `replicas` that the revisions' present sizes were chosen for.
    fn replicas_of_current_sizes(&self) -> u32 {
        match &self.new.progress.cursor {
            // A hold has been following `replicas`.
            Some(Cursor { split: Some(_), .. }) => return self.desired,
            Some(stored) => return stored.replicas,
            None => {}
        }
        // The new revision has pods, so an earlier version of rolloutd has been scaling it.
        if self.new.replicas > 0 {
            return self.desired;
        }
        // `replicas` may have changed in the same edit as the template, or soon after it. A rollout
        // that this one superseded still says what size it was aiming for.
        let with_pods = self
            .other_revisions
            .iter()
            .filter(|other| other.replicas > 0);
        if let Some(superseded) = with_pods.max_by_key(|other| other.number) {
            return superseded.desired.unwrap_or(self.desired);
        }
        match self.old {
            Some(old) if old.replicas > 0 => old.replicas,
            _ => self.spec.replicas,
        }
    }
}
