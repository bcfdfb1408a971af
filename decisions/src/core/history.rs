//! The revisions that one workload controls, and which of them to delete.

use std::sync::Arc;

use chrono::TimeDelta;

use crate::api::{Fingerprint, Phase, Time, Tracked, after};
use crate::observed::{Identity, Observed, Pod, Revision, RolloutState, last_good};
use crate::plan::{Grace, Plan};

/// A rollout that was stopped for a successor, which has not come in this time, has been abandoned.
const REPLACED_WITHIN: TimeDelta = TimeDelta::minutes(1);

/// Oldest first.
#[derive(Clone)]
pub struct History<'a>(Vec<&'a Revision>);

impl<'a> History<'a> {
    pub fn of(seen: &'a Observed, workload: &Identity) -> History<'a> {
        let is_ours = |revision: &&Revision| revision.controller.as_ref() == Some(&workload.uid);
        let revisions = seen.revisions.iter().map(Arc::as_ref);
        History(revisions.filter(is_ours).collect())
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &'a Revision> {
        self.0.iter().copied()
    }

    pub fn latest(&self) -> Option<&'a Revision> {
        self.0.last().copied()
    }

    pub fn is_rolling_out(&self) -> bool {
        self.iter().any(|it| it.phase.is_in_progress())
    }

    /// The number of the latest revision, or 0 if there is none.
    pub fn latest_number(&self) -> u64 {
        self.latest().map_or(0, |latest| latest.number)
    }

    pub fn numbered(&self, number: u64) -> Option<&'a Revision> {
        self.iter().find(|revision| revision.number == number)
    }

    /// The revision that serves between rollouts.
    pub fn serving(&self) -> Option<&'a Revision> {
        last_good(self.iter())
    }

    /// The latest revision, if it is rolling out, or is being replaced by one that is about to be made.
    pub fn under_way(&self, now: Time) -> Option<&'a Revision> {
        let latest = self.latest().filter(|it| !it.has_yet_to_start())?;
        let drain = latest
            .steps()
            .map_or(TimeDelta::zero(), |it| it.drain.delta());
        let is_recent = |stopped_at| now < after(stopped_at, drain + REPLACED_WITHIN);
        let is_being_replaced = latest.is_superseded()
            && (latest.phase.is_in_progress() || latest.attempt.phase_since.is_some_and(is_recent));
        (latest.state() == RolloutState::InProgress || is_being_replaced).then_some(latest)
    }

    /// The revision that this template and content go back to, if they are those of the release
    /// before the one that serves. `git revert` and `helm rollback` do no more than put them back.
    pub fn reverted_to(&self, template: Fingerprint, content: &Tracked) -> Option<&'a Revision> {
        let (serving, before) = (self.serving()?, self.way_back()?);
        let keeps_content =
            before.template != serving.template && content.has_config_maps_of(serving.tracked());
        (before.template == template && (keeps_content || before.has_release(template, content)))
            .then_some(before)
    }

    /// The last revision of the release before the one that serves.
    pub fn way_back(&self) -> Option<&'a Revision> {
        let serving = self.serving()?;
        let completed = || self.iter().rev().filter(|it| it.phase == Phase::Complete);
        // What has been undone is no way back, also once the pods have been restarted.
        let first_to_serve = completed()
            .take_while(|it| it.is_same_release_as(serving))
            .last()?;
        let before = completed().find(|it| it.number < first_to_serve.number);
        before.filter(|_| !went_back(&self.0, first_to_serve))
    }

    /// Deletes the oldest unused revisions beyond `limit`. An undo may have to take its template
    /// from the revision that it goes back to, so that is kept.
    pub fn prune(&self, seen: &Observed, limit: u32, undo_target: Option<&Revision>) -> Plan {
        let in_use = [self.latest(), self.serving(), undo_target].map(|it| Some(it?.number));
        // A release is held back by comparison with its revision.
        let is_held_back = |revision| self.latest().is_some_and(|it| it.holds_back(revision));
        // An undo skips the steps only while a revision shows that its template has served.
        let undo = self
            .latest()
            .filter(|it| it.is_undo && it.phase != Phase::Complete);
        let proof = self.iter().rfind(|it| {
            it.phase == Phase::Complete && undo.is_some_and(|undo| undo.template == it.template)
        });
        // And only the undo shows that a revision which is held back is no way back any more.
        let last_undo = self
            .iter()
            .rfind(|it| it.is_undo && it.phase == Phase::Complete);
        let last_undo = last_undo.filter(|_| self.iter().any(is_held_back));
        let proofs = [proof, last_undo].map(|it| Some(it?.number));
        let is_needed = |it| is_held_back(it) || proofs.contains(&Some(it.number));
        let mut unused = self.0.clone();
        unused
            .retain(|it| !is_needed(it) && !in_use.contains(&Some(it.number)) && is_idle(seen, it));
        // Two are deleted last. The pods with a failure's logs go with it, and without the way back a
        // revert would take the steps, however many canaries or restarts have come since.
        let failure = self.iter().rfind(|revision| revision.is_failure());
        let kept_longest = [self.way_back(), failure].map(|it| Some(it?.number));
        unused.sort_by_key(|it| kept_longest.map(|number| number == Some(it.number)));
        let surplus = unused.len().saturating_sub(limit as usize);
        let delete = |revision: &Revision| Plan::delete(&revision.id, Grace::Usual);
        unused.into_iter().take(surplus).map(delete).collect()
    }
}

/// Whether one of these revisions has completed with this template, and not every try with this very
/// content has failed, and no undo has left it since. Anyone with `edit` can call a change an undo, so
/// only this makes it a way back.
pub fn has_served<'a>(
    revisions: impl Iterator<Item = &'a Revision>,
    template: Fingerprint,
    content: &Tracked,
) -> bool {
    let mut revisions = Vec::from_iter(revisions);
    revisions.sort_by_key(|it| it.number);
    let mut of_template = revisions.clone();
    of_template.retain(|it| it.template == template);
    let mut tries = of_template.clone();
    tries.retain(|it| it.has_release(template, content));
    let judged = if tries.is_empty() { of_template } else { tries };
    let is_complete = |it: &&Revision| it.phase == Phase::Complete;
    let Some(served) = judged.into_iter().rfind(is_complete) else {
        return false;
    };
    let successor = (revisions.iter().copied().filter(is_complete))
        .find(|it| it.number > served.number && !it.is_same_release_as(served));
    !successor.is_some_and(|it| went_back(&revisions, it))
}

/// Whether the revision was an undo, and not a release by that name.
fn went_back(all: &[&Revision], revision: &Revision) -> bool {
    let took_steps = revision.steps().is_some_and(|run| !run.steps.is_empty());
    if !revision.is_undo || took_steps {
        return false;
    }
    let mut earlier = all.to_vec();
    earlier.retain(|it| it.number < revision.number);
    let is_target_pruned = earlier.iter().all(|it| it.template != revision.template);
    is_target_pruned || has_served(earlier.into_iter(), revision.template, revision.tracked())
}

/// Whether the revision is an undo to something that has served.
pub fn is_way_back(seen: &Observed, revision: &Revision) -> bool {
    revision.is_undo
        && has_served(
            seen.siblings(revision),
            revision.template,
            revision.tracked(),
        )
}

/// Whether the revision brings back what serves, after a rollout that did not complete. Helm's rollback
/// makes such a one. After `latest`, an image's tag may have moved.
pub fn is_return(revision: &Revision, serving: &Revision) -> bool {
    revision.template == serving.template
        && revision.tracked().has_content_of(serving.tracked())
        && revision.number > serving.number + 1
        && !revision.is_manual()
}

fn is_idle(seen: &Observed, revision: &Revision) -> bool {
    !revision.phase.is_in_progress()
        && !revision.deleting
        && revision.outbox().is_empty()
        && revision.size() == 0
        // A rollback under Recreate finds terminating pods through their revision.
        && seen.app_pods(revision).all(Pod::is_terminal)
}
