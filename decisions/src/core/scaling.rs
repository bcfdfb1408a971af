//! Moves two revisions towards a size for each, within the bounds of surge and unavailability.
//!
//! A rolling update and a rollback are the same move in opposite directions: one revision grows to
//! the workload's size, and every other goes to 0. A paused rollout gives both sides a size.

use super::diagnosis;
use crate::api::{Bounds, total};
use crate::observed::Revision;

pub struct Scaling<'a> {
    /// The revision that pods move to.
    pub to: Target<'a>,
    /// The last good revision, which pods move from. It keeps more than its target for as long as
    /// the floor needs them, and that includes unready pods, because they may recover.
    pub from: Option<Target<'a>>,
    /// These go to 0 first, and keep only the available pods that the floor needs.
    pub other_revisions: Vec<&'a Revision>,
    pub bounds: Bounds,
}

/// A revision, and the size that it should have.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub revision: &'a Revision,
    pub size: u32,
}

impl<'a> Target<'a> {
    pub fn new(revision: &'a Revision, size: u32) -> Target<'a> {
        Target { revision, size }
    }

    pub fn empty(revision: &'a Revision) -> Target<'a> {
        Target::new(revision, 0)
    }

    pub fn is_set(&self) -> bool {
        self.revision.replicas == self.size
    }

    /// The available pods that are left once the revision has this size.
    fn available(&self) -> u32 {
        self.revision.available().min(self.size)
    }
}

impl<'a> Scaling<'a> {
    /// The sizes to set now. Each keeps the bounds whether or not the others are set.
    pub fn next(&self) -> Vec<Target<'a>> {
        let is_alone = self.rest().all(Revision::is_empty);
        if !is_alone && !self.are_counts_current() {
            return vec![];
        }
        let to = self.next_size_of_to();
        let mut sizes = vec![to];
        sizes.extend(self.grow_from(to));
        sizes.extend(self.shrink_rest());
        sizes.retain(|target| !target.is_set());
        sizes
    }

    /// The part of [`Scaling::next`] that shrinks the other revisions. It is `None` while their
    /// counts cannot be trusted.
    pub fn shrink_other_revisions(&self) -> Option<Vec<Target<'a>>> {
        if self.other_revisions.iter().all(|other| other.replicas == 0) {
            return Some(vec![]);
        }
        if !self.are_counts_current() {
            return None;
        }
        let mut sizes = self.shrink_rest();
        sizes.retain(|target| !self.is_from(target.revision));
        Some(sizes)
    }

    /// Every revision except the one that pods move to.
    fn rest(&self) -> impl Iterator<Item = &'a Revision> {
        let from = self.from.map(|from| from.revision);
        from.into_iter().chain(self.other_revisions.iter().copied())
    }

    fn is_from(&self, revision: &Revision) -> bool {
        self.from
            .is_some_and(|from| from.revision.number == revision.number)
    }

    /// Counts from before a revision's last resize could hide pods, or include pods that are gone.
    fn are_counts_current(&self) -> bool {
        self.to.revision.counts.current && self.rest().all(|revision| revision.counts.current)
    }

    fn next_size_of_to(&self) -> Target<'a> {
        let Target { revision, size } = self.to;
        if size >= revision.replicas {
            let taken = total(self.rest().map(Revision::size));
            let room = self.bounds.ceiling.saturating_sub(taken);
            return Target::new(revision, size.min(room).max(revision.replicas));
        }
        // It is too large, and keeps only the extra pods that the floor needs.
        let elsewhere = self.from.map_or(0, |from| from.available());
        let needed = self.bounds.floor.saturating_sub(elsewhere);
        Target::new(revision, size.max(revision.available().min(needed)))
    }

    /// The last good revision gets the room under the ceiling that `to` leaves.
    fn grow_from(&self, to: Target) -> Option<Target<'a>> {
        let from = self.from?;
        let others = total(self.other_revisions.iter().map(|other| other.size()));
        let taken = others.saturating_add(to.size.max(to.revision.size()));
        let size = from.size.min(self.bounds.ceiling.saturating_sub(taken));
        (size > from.revision.replicas).then_some(Target::new(from.revision, size))
    }

    /// The pods of a refused release may fill the quota that their replacements need. They then go
    /// one at a time, although that is one below the floor.
    fn lacks_quota(&self) -> bool {
        let wanted = [Some(self.to), self.from].into_iter().flatten();
        let mut refusals = wanted.filter_map(|it| it.revision.pod_refusal.as_deref());
        refusals.any(diagnosis::is_of_quota)
    }

    /// This relies on Kubernetes deleting a revision's unready pods first.
    fn shrink_rest(&self) -> Vec<Target<'a>> {
        let mut needed = self.bounds.floor.saturating_sub(self.to.available());
        let mut sizes = vec![];
        if let Some(Target { revision, size }) = self.from {
            // Unready pods are not kept for a need that the other revisions already meet. They
            // could fill the ceiling, and then no new pod would ever start. For example, if 3 pods
            // are needed and another revision has 2 available, only 1 unready pod is kept.
            let others = total(self.other_revisions.iter().map(|other| other.available()));
            let may_recover = revision.replicas.min(needed.saturating_sub(others));
            let for_the_floor = revision.available().max(may_recover).min(needed);
            let kept = Target::new(revision, size.max(for_the_floor));
            needed = needed.saturating_sub(kept.available());
            sizes.push(kept);
        }
        if self.bounds.floor > 1 && self.lacks_quota() {
            needed = needed.saturating_sub(1);
        }
        for other in &self.other_revisions {
            let kept = Target::new(other, other.available().min(needed));
            needed -= kept.size;
            sizes.push(kept);
        }
        sizes.retain(|target| target.size < target.revision.replicas);
        sizes
    }
}

#[cfg(test)]
mod tests;
