//! What tracked ConfigMaps and Secrets mean for a config's next revision, and for its status.

use super::conditions::{self, ConditionUpdate};
use super::{NextRevision, Reconcile, Wanted, due};
use crate::api::ConditionStatus::{False, True};
use crate::api::{Cause, ConditionKind, Reason, Status};
use crate::plan::tracking::Copies;
use crate::plan::{Kind, Plan, Revision, policy};

impl Reconcile<'_> {
    pub(super) fn wanted(&self) -> Wanted {
        Wanted {
            content_has_changed: !self.tracking.next.changed.is_empty(),
            is_tracking: self.tracking.is_involved(),
            is_refused: self.refused().is_some(),
            ..self.images.wanted()
        }
    }

    pub(super) fn is_revision_due(&self) -> bool {
        due(self.config, self.spec, self.history.latest(), self.wanted()).is_some()
    }

    /// Without its policy an edit would go unnoticed, and must not pass for rolled out.
    pub(super) fn why_not_tracked(&self, latest: &Revision) -> Option<String> {
        latest.tracked.as_ref()?;
        let why = policy::of(self.seen, self.config, self.spec).err()?;
        let has_lasted = self.policy_hold()?.is_lasting();
        has_lasted.then(|| format!("no change of a tracked object is rolled out, as {why}"))
    }

    /// A user who asks for a rollout or an undo has finished editing.
    pub(super) fn hold_for_more_changes(&self, cause: Cause) -> Option<NextRevision> {
        let latest = self.history.latest()?;
        if cause == Cause::Manual || self.config.has_undone(latest) {
            return None;
        }
        let (message, until) = self.tracking.wait(self.now)?;
        Some(NextRevision::Held {
            reason: Reason::AwaitingChanges,
            message,
            plan: Plan::wake(until),
        })
    }

    /// `None` once the next revision's copies are there.
    pub(super) fn prepare_copies(&self) -> Option<NextRevision> {
        match self.tracking.copies_for_next_revision(self.now) {
            Copies::Ready => None,
            Copies::Prepare(plan) => Some(NextRevision::Create(self.confirm_spec(plan))),
            Copies::Refused(message, plan) => Some(NextRevision::Held {
                reason: Reason::ReplicationControllerCreateError,
                message,
                plan,
            }),
        }
    }

    /// Writes the part of `status` that is about tracking. If the plan has effects, they have to come
    /// before the status is written.
    pub(super) fn report_content(&self, status: &mut Status) -> Plan {
        let is_due = self.tracking.is_involved() && self.is_revision_due();
        status.tracked = self.tracking.status(is_due, self.now).map(Box::new);

        let serving = self.history.serving().map(|serving| serving.number);
        let runs = |it: &&Revision| it.phase.is_in_progress() || Some(it.number) == serving;
        let has_copies = |it: &&Revision| it.tracked().copies().next().is_some();
        let running: Vec<_> = self
            .history
            .iter()
            .filter(runs)
            .filter(has_copies)
            .collect();
        if running.is_empty() || self.seen.why_unavailable(Kind::Copy).is_some() {
            conditions::remove(status, ConditionKind::CopiesIntact);
            return Plan::wake(self.tracking.read_again_at(self.now));
        }
        let (plan, loss) = self.tracking.mend_copies(&running, self.now);
        let update = match loss {
            Some(why) => ConditionUpdate::new(False, why),
            None => ConditionUpdate::new(True, ""),
        };
        conditions::set(status, ConditionKind::CopiesIntact, update, self.now);
        plan.and(Plan::wake(self.tracking.read_again_at(self.now)))
    }
}
