//! Chooses which of a full namespace's workloads get the room that is left.

use std::collections::{HashMap, HashSet};

use crate::api::Time;
use crate::cluster::cache::{Choice, cost};
use crate::observed::Object;

/// Bounds the census itself. Revisions are counted first, so running applications are among these.
const MAX_WORKLOADS: usize = 50_000;

/// The workloads that are held back, by name.
#[derive(Default)]
pub struct Census {
    workloads: HashMap<String, Candidate>,
    has_left_some_out: bool,
}

/// The lesser of two is served first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    need: Need,
    /// Of its oldest object, so that what was there first is served first.
    created: Time,
    bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    RollingOut,
    HasPods,
    Idle,
}

impl Census {
    pub fn count(&mut self, workload: String, object: &Object, created: Time) {
        if self.workloads.len() >= MAX_WORKLOADS && !self.workloads.contains_key(&workload) {
            self.has_left_some_out = true;
            return;
        }
        let need = match object {
            Object::Revision(revision) if revision.phase.is_in_progress() => Need::RollingOut,
            Object::Revision(revision) if revision.replicas > 0 => Need::HasPods,
            _ => Need::Idle,
        };
        let candidate = self.workloads.entry(workload).or_insert(Candidate {
            need,
            created,
            bytes: 0,
        });
        candidate.need = candidate.need.min(need);
        candidate.created = candidate.created.min(created);
        candidate.bytes += cost::of(object);
    }

    /// A workload that does not fit is passed over, and does not keep smaller ones out. It is `None`
    /// if there is nothing to load.
    pub fn choose(self, mut room: usize) -> Option<Choice> {
        let candidates = self.workloads.into_iter();
        let mut candidates = Vec::from_iter(candidates.map(|(name, candidate)| (candidate, name)));
        candidates.sort();
        let (count, mut chosen) = (candidates.len(), HashSet::new());
        for (candidate, name) in candidates {
            if let Some(left) = room.checked_sub(candidate.bytes) {
                room = left;
                chosen.insert(name);
            }
        }
        if chosen.len() == count && !self.has_left_some_out {
            return Some(Choice::All);
        }
        (!chosen.is_empty()).then_some(Choice::Only(chosen))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::fixtures::{World, at};

    #[test]
    fn rollouts_come_first_then_running_applications_and_then_the_oldest_that_fit() {
        let rolling_out = Object::Revision(World::running(json!({})).revision("web-1"));
        let serving = World::serving(json!({}));
        let running = Object::Revision(serving.revision("web-1"));
        let idle = Object::Config(serving.config());
        let choice = |room| {
            let mut census = Census::default();
            for (name, object, copies, created) in [
                ("new", &idle, 1, 3),
                ("old", &idle, 1, 2),
                ("huge", &idle, 100, 1),
                ("running", &running, 1, 4),
                ("rolling", &rolling_out, 1, 5),
            ] {
                (0..copies).for_each(|_| census.count(name.to_owned(), object, at(created)));
            }
            census.choose(room)
        };
        let (mut room, mut expected) = (0, HashSet::new());
        assert_eq!(choice(room), None);
        for (name, object) in [
            ("rolling", &rolling_out),
            ("running", &running),
            ("old", &idle),
            ("new", &idle),
        ] {
            room += cost::of(object);
            expected.insert(name.to_owned());
            assert_eq!(choice(room), Some(Choice::Only(expected.clone())));
        }
        assert_eq!(choice(room + 100 * cost::of(&idle)), Some(Choice::All));
    }
}
