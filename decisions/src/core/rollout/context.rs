//! Everything that one decision about a revision looks at.

use std::sync::Arc;

use crate::api::Time;
use crate::observed::{Observed, Revision};

pub struct Rollout<'a> {
    pub seen: &'a Observed,
    pub revision: &'a Arc<Revision>,
    pub now: Time,
}

impl Rollout<'_> {
    pub fn has_newer_sibling(&self) -> bool {
        self.newer_siblings().next().is_some()
    }

    pub fn newer_siblings(&self) -> impl Iterator<Item = &Revision> {
        let siblings = self.seen.siblings(self.revision);
        siblings.filter(|sibling| sibling.number > self.revision.number)
    }
}
