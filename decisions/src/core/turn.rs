//! Says whether it is a revision's turn: no freeze applies, and what it comes after is Healthy.
//!
//! Only a release waits for its turn. A way back never does, and nor does a rotated Secret.

#[cfg(test)]
mod tests;

use super::admission::{NextRevision, Unready};
use super::situation::Situation;
use super::standing::{self, Hold, HoldKind, words};
use super::{History, freeze, history, order, policy, rotation};
use crate::api::{Fingerprint, Phase, Time, Tracked};
use crate::observed::Revision;
use crate::text;

/// The revision that is due.
pub struct Candidate<'a> {
    pub number: u64,
    pub template: Fingerprint,
    pub content: &'a Tracked,
    /// Whether it is an undo or a revert.
    pub is_undo: bool,
    /// Whether it is there to start new pods, which may pull another image under the same tag.
    pub is_asked_restart: bool,
    /// When the daemon saw the change. It is absent if a command has asked for the revision.
    pub changed_at: Option<Time>,
}

impl Candidate<'_> {
    /// An undo to a template that has never served is one more try at it.
    pub fn is_way_back(&self, history: &History) -> bool {
        self.is_undo && history::has_served(history.iter(), self.template, self.content)
    }
}

/// `None` if the revision may be made.
pub fn wait(situation: &Situation, candidate: &Candidate) -> Option<NextRevision> {
    if !is_release(situation, candidate) {
        return None;
    }
    let frozen = freeze::hold(
        situation.seen,
        situation.workload,
        candidate.number,
        candidate.template,
        situation.now,
    );
    let mut next = match frozen {
        Some(hold) => NextRevision::Held(hold),
        None => order::wait(situation, candidate.changed_at)?,
    };
    if let NextRevision::Held(hold) = &mut next
        && hold.kind != HoldKind::MoreChanges
    {
        hold.message += &what_else_stands(situation, candidate);
    }
    Some(next)
}

/// The hold takes the place of the latest rollout in the status, and may last for days.
fn what_else_stands(situation: &Situation, candidate: &Candidate) -> String {
    let (history, mut ending) = (&situation.history, String::new());
    if let Some(secret) = rotation::awaited(situation, candidate.content) {
        ending += &format!(
            "; the rotated Secret {} waits too, and rolls out alone if the other changes are reverted",
            text::quote(secret)
        );
    }
    if let Some(latest) = history.latest().filter(|it| it.phase != Phase::Complete) {
        let standing = standing::of_rollout(situation, latest);
        ending += &format!("; meanwhile, {}", words::summary(&standing, None));
    }
    ending
}

/// Why the latest rollout, which has failed, cannot be retried just now. The status says so, because
/// most users may not read a freeze that a command has set.
pub fn hold_on_retry(situation: &Situation) -> Option<Hold> {
    let failed = (situation.history.latest()).filter(|it| it.phase == Phase::Failed)?;
    freeze::hold_on_retry(situation.seen, failed, situation.now)
}

/// For the status, which names a wrong freeze before it has held anything back.
pub fn wrong_freeze(situation: &Situation) -> Option<Unready> {
    let policies = policy::all(situation.seen, situation.workload);
    let hold = Hold::new(
        HoldKind::Policy,
        policies.into_iter().find_map(freeze::fault)?,
    );
    Some(Unready { hold, wait: None })
}

fn is_release(situation: &Situation, candidate: &Candidate) -> bool {
    let history = &situation.history;
    if candidate.is_undo {
        return !candidate.is_way_back(history);
    }
    let has_release = |it: &&Revision| it.has_release(candidate.template, candidate.content);
    let serving = history.serving().filter(has_release);
    let mut running = serving
        .into_iter()
        .chain(history.under_way(situation.now).filter(has_release));
    let brings_secret = running.any(|it| {
        candidate
            .content
            .secrets_changed_since(it.tracked())
            .next()
            .is_some()
    });
    let is_return = serving.is_some() && !candidate.is_asked_restart;
    !brings_secret && !is_return
}
