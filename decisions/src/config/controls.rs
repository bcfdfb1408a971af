//! Lets the commands work on a config.

use super::request::{self, Request};
use super::{due, status};
use crate::api::{Phase, Template, Time, WorkloadState};
use crate::core::report::{self, UNSEEN_CHANGE};
use crate::core::request::{Accepted, Asked, Controls, Hooks, Rejected};
use crate::core::standing::{Hold, HoldKind, Standing};
use crate::core::{History, Situation};
use crate::observed::{Observed, Revision, Workload};
use crate::plan::{Action, Amendment};

impl Controls for Request<'_> {
    fn seen(&self) -> &Observed {
        self.seen
    }

    fn workload(&self) -> Workload<'_> {
        self.config.workload(self.spec)
    }

    fn history(&self) -> &History<'_> {
        &self.history
    }

    fn asked(&self) -> Asked<'_> {
        let template = self.wanted().template;
        Asked {
            template,
            is_revision_due: self.is_revision_due(),
            is_undo_pending: due::pending(self.config, &self.history).is_undo,
            refused: self.refusal_of(template),
        }
    }

    fn state(&self) -> Option<WorkloadState> {
        self.config.status.state_at(self.config.generation)
    }

    /// A command cannot ask registries, so this goes by the holds that the daemon has stored.
    fn standing<'a>(&'a self, situation: &Situation<'a>) -> Result<Standing<'a>, String> {
        let status = &self.config.status;
        if status.observed_generation != self.config.generation {
            return Err(UNSEEN_CHANGE.to_owned());
        }
        let mut images = status.images.iter();
        if let Some(entry) = images.find(|it| request::is_behind_its_tag(self, it)) {
            return Err(format!("waiting for the tag {}", entry.tag));
        }
        if let Some(hold) = status::reported_hold(status) {
            return Ok(Standing::held(hold));
        }
        let is_due = self.is_revision_due();
        let latest = self.history.latest().filter(|_| !is_due);
        let latest = latest.ok_or("waiting for the next revision")?;
        let wanted = self.wanted();
        if latest.template != wanted.template && !wanted.is_refused {
            return Ok(Standing::held(due::untriggered()));
        }
        Ok(match (status.state, request::held_back(self)) {
            (Some(WorkloadState::Failed | WorkloadState::Cancelled), Some(refused)) => Standing {
                rollout: Some(refused.release(latest)),
                ..Standing::default()
            },
            // With no revision due, only these two holds make the state Blocked.
            (Some(WorkloadState::Blocked), _) if latest.phase == Phase::Complete => {
                let kind = match status.policy_fault() {
                    Some(_) => HoldKind::Untracked,
                    None => HoldKind::TagMovedSinceUndo,
                };
                Standing::held(Hold::new(kind, &status.message))
            }
            _ => report::of_revision(self, situation, latest),
        })
    }

    fn warnings(&self, revision: Option<&Revision>) -> Vec<&str> {
        let status = &self.config.status;
        let Some(revision) = revision else {
            return Vec::from_iter(status.lost_copy());
        };
        let is_current = status.latest_version == revision.number;
        (status.warnings.iter().filter(|_| is_current))
            .chain(status.bypasses())
            .chain(status.policy_remark())
            .map(String::as_str)
            .chain(status.policy_fault())
            .chain(status.lost_copy())
            .collect()
    }

    fn roll_out(&self, hooks: Hooks, now: Time) -> Result<Accepted, Rejected> {
        request::latest(self, hooks, now)
    }

    fn undo(
        &self,
        target: &Revision,
        template: &Template,
        hooks: Hooks,
    ) -> Result<Accepted, Rejected> {
        request::undo(self, target, template, hooks)
    }

    fn set_paused(&self, paused: bool) -> Action {
        self.amend(vec![Amendment::Paused(paused)])
    }
}
