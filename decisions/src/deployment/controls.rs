//! Lets the commands work on a Deployment.

use std::sync::Arc;

use super::{due, status};
use crate::api::{
    DeploymentCondition, Phase, RolloutRequest, Template, Time, WorkloadState, names,
};
use crate::core::report::{self, UNSEEN_CHANGE};
use crate::core::request::{self, Accepted, Asked, Controls, Hooks, Rejected};
use crate::core::standing::{Hold, HoldKind, Standing, health};
use crate::core::{History, Situation};
use crate::observed::{Deployment, Observed, Revision, Workload};
use crate::plan::{Action, DeploymentEdit};

pub struct Request<'a> {
    seen: &'a Observed,
    deployment: &'a Arc<Deployment>,
    history: History<'a>,
}

impl<'a> Request<'a> {
    /// `seen` has been through [`super::with_sets`].
    pub fn of(seen: &'a Observed, deployment: &'a Arc<Deployment>) -> Request<'a> {
        Request {
            seen,
            deployment,
            history: History::of(seen, &deployment.id),
        }
    }

    /// One write, which changes the template and says why, so that it makes exactly one run.
    fn ask(
        &self,
        edit: DeploymentEdit,
        undo_to: Option<u64>,
        hooks: Hooks,
    ) -> Result<Accepted, Rejected> {
        let latest = self.history.latest().ok_or(Rejected::NoRevision)?;
        let asked = DeploymentEdit::Request(RolloutRequest {
            after: latest.id.uid.0.clone(),
            undo_to,
            skip_hooks: hooks == Hooks::Skip,
        });
        let number = latest.number + 1;
        let name = names::revision(&self.deployment.id.name, number);
        let mut message = match undo_to {
            Some(target) => format!("Rolling back to revision {target} as {name}"),
            None => format!("Rolling out {name}"),
        };
        message += hooks.ending();
        message += &match undo_to {
            Some(_) => request::note_on_policy_for_undo(self),
            None => request::note_on_policy(self.workload().reported.policy_fault),
        };
        Ok(request::accepted(
            self.edit(vec![edit, asked]),
            number,
            message,
        ))
    }

    fn edit(&self, edits: Vec<DeploymentEdit>) -> Action {
        let deployment = self.deployment.clone();
        Action::EditDeployment { deployment, edits }
    }
}

impl Controls for Request<'_> {
    fn seen(&self) -> &Observed {
        self.seen
    }

    fn workload(&self) -> Workload<'_> {
        self.deployment.workload(self.history.latest())
    }

    fn history(&self) -> &History<'_> {
        &self.history
    }

    fn asked(&self) -> Asked<'_> {
        let asked = due::Asked::of(self.deployment, &self.history);
        Asked {
            template: self.deployment.prints.release,
            is_revision_due: asked.is_due,
            is_undo_pending: asked.pending.is_undo,
            refused: asked.refused,
        }
    }

    fn state(&self) -> Option<WorkloadState> {
        let Deployment {
            status, generation, ..
        } = self.deployment.as_ref();
        let is_current = match status.condition(DeploymentCondition::StatusFenced) {
            Some(_) => status.fenced_at(*generation).is_some(),
            None => status::held_for(self.deployment).is_some() || !self.asked().is_revision_due,
        };
        self.workload().reported.state.filter(|_| is_current)
    }

    fn standing<'a>(&'a self, situation: &Situation<'a>) -> Result<Standing<'a>, String> {
        // At rest the state names no generation, so it may be from before a scale-up.
        let state = self.state().ok_or(UNSEEN_CHANGE)?;
        if state == WorkloadState::Healthy
            && situation.spec.replicas > 0
            && !health::is_available(situation)
        {
            return Err(UNSEEN_CHANGE.to_owned());
        }
        let asked = self.asked();
        // The hold of a rollout that is under way is worked out afresh, from its run.
        let of_rollout = [
            HoldKind::Approval,
            HoldKind::RolloutPaused,
            HoldKind::ScaleUp,
        ];
        let hold = status::held_for(self.deployment).filter(|it| !of_rollout.contains(&it.kind));
        // A change of tracked content is held before the spec shows it.
        let is_in_force = |hold: &Hold| match hold.kind {
            HoldKind::Restore | HoldKind::MoreChanges => true,
            HoldKind::Policy | HoldKind::Traffic | HoldKind::CreationRefused => {
                asked.is_revision_due || !self.history.is_rolling_out()
            }
            _ => asked.is_revision_due,
        };
        let latest = match (hold.filter(is_in_force), self.history.latest()) {
            (Some(hold), _) => return Ok(Standing::held(hold)),
            (_, Some(latest)) if !asked.is_revision_due => latest,
            _ => return Err("waiting for the next revision".to_owned()),
        };
        Ok(
            match asked.refused.filter(|_| latest.phase == Phase::Complete) {
                Some(refused) => Standing {
                    rollout: Some(refused.release(latest)),
                    ..Standing::default()
                },
                None => report::of_revision(self, situation, latest),
            },
        )
    }

    fn warnings(&self, revision: Option<&Revision>) -> Vec<&str> {
        Vec::from_iter(revision.and(self.workload().reported.policy_fault))
    }

    /// Kubernetes has one ReplicaSet for each template, so new pods need a template that differs.
    fn roll_out(&self, hooks: Hooks, now: Time) -> Result<Accepted, Rejected> {
        request::unless_paused(self.deployment.spec.paused)?;
        request::unless_under_way(&self.history)?;
        self.ask(DeploymentEdit::Restart(now), None, hooks)
    }

    fn undo(
        &self,
        target: &Revision,
        template: &Template,
        hooks: Hooks,
    ) -> Result<Accepted, Rejected> {
        request::unless_paused(self.deployment.spec.paused)?;
        let latest = self.history.latest().ok_or(Rejected::NoRevision)?;
        let is_in_place =
            latest.template == target.template && self.deployment.prints.release == target.template;
        let keeps_content = !target.tracked().has_config_maps_of(latest.tracked());
        let of_content = if keeps_content {
            "; an undo reverts no edit of a ConfigMap, so revert that yourself"
        } else {
            ""
        };
        if is_in_place
            && latest.phase != Phase::Failed
            && !latest.is_undo
            && latest.prints() != target.prints()
        {
            return Err(Rejected::Invalid(format!(
                "{} has only restarted the template of revision {}, so name an earlier one with --to-revision{of_content}",
                latest.id.name, target.number
            )));
        }
        if is_in_place && latest.phase != Phase::Failed {
            let message = format!(
                "{} already has the template of revision {}",
                latest.id.name, target.number
            );
            return Ok(request::unchanged(&message));
        }
        let edit = DeploymentEdit::Template(template.clone());
        let mut accepted = self.ask(edit, Some(target.number), hooks)?;
        accepted.message += of_content;
        Ok(accepted)
    }

    fn set_paused(&self, paused: bool) -> Action {
        self.edit(vec![DeploymentEdit::Paused(paused)])
    }
}
