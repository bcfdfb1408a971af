//! Moves pods from other revisions to one, within surge and unavailable bounds.
//!
//! A rolling update and a rollback are the same move in opposite directions.

use super::Revision;
use crate::api::Bounds;

pub struct Scaling<'a> {
    pub target: &'a Revision,
    pub size: u32,
    pub bounds: Bounds,
    /// The last good revision. Its unready pods are kept while they are needed, as they may recover.
    pub fallback: Option<&'a Revision>,
    /// Revisions that go first, and keep only the available pods that the floor needs.
    pub other_revisions: Vec<&'a Revision>,
}

/// A revision and its next size.
pub type Resize<'a> = (&'a Revision, u32);

impl<'a> Scaling<'a> {
    fn others(&self) -> impl Iterator<Item = &'a Revision> {
        self.other_revisions.iter().copied().chain(self.fallback)
    }

    /// Counts from before a revision's last resize could hide pods, or promise ones that are gone.
    fn can_count(&self) -> bool {
        self.others()
            .chain([self.target])
            .all(|revision| revision.counts.current)
    }

    /// The sizes to set now. Each keeps the bounds whether or not the others are set.
    pub fn next(&self) -> Vec<Resize<'a>> {
        let alone = self.others().all(Revision::is_empty);
        if !alone && !self.can_count() {
            return vec![];
        }
        let room = self
            .bounds
            .ceiling
            .saturating_sub(total(self.others().map(Revision::size)));
        let size = self.size.min(room.max(self.target.replicas));
        let grown = (size != self.target.replicas).then_some((self.target, size));
        grown.into_iter().chain(self.shrunk()).collect()
    }

    /// Only the other_revisions' part of [`Scaling::next`]. `None` until the counts can be trusted.
    pub fn other_revisions_shrunk(&self) -> Option<Vec<Resize<'a>>> {
        if self.other_revisions.iter().all(|stray| stray.replicas == 0) {
            return Some(vec![]);
        }
        self.can_count().then(|| {
            self.shrunk()
                .into_iter()
                .filter(|(revision, _)| !self.is_fallback(revision))
                .collect()
        })
    }

    // A ReplicationController deletes its unready pods first.
    fn shrunk(&self) -> Vec<Resize<'a>> {
        let mut needed = self
            .bounds
            .floor
            .saturating_sub(self.target.available().min(self.size));
        // Unready pods kept for a need that other_revisions already meet could fill the ceiling for good.
        let unmet = needed.saturating_sub(total(
            self.other_revisions.iter().map(|stray| stray.available()),
        ));
        let mut resizes = vec![];
        for revision in self
            .fallback
            .into_iter()
            .chain(self.other_revisions.iter().copied())
        {
            let may_recover = if self.is_fallback(revision) {
                revision.replicas.min(unmet)
            } else {
                0
            };
            let size = revision.available().max(may_recover).min(needed);
            needed -= size.min(revision.available());
            if size < revision.replicas {
                resizes.push((revision, size));
            }
        }
        resizes
    }

    fn is_fallback(&self, revision: &Revision) -> bool {
        self.fallback
            .is_some_and(|fallback| fallback.number == revision.number)
    }
}

pub fn total(counts: impl Iterator<Item = u32>) -> u32 {
    counts.fold(0, u32::saturating_add)
}

#[cfg(test)]
mod tests;
