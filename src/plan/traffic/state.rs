//! Says where requests should go.

use super::Routing;
use crate::api::{FULL_WEIGHT, RolloutTurn, Weight};
use crate::plan::{Revision, RolloutState, Service};

#[derive(Clone, Copy)]
pub enum State<'a> {
    /// Between rollouts, requests go to every ready pod of the config.
    AtRest,
    /// During a rollout, `weight` goes to `new` through the preview, and the rest to `old`.
    Releasing {
        old: &'a Revision,
        new: &'a Revision,
        weight: Weight,
    },
    /// After a rollout, `serving` gets every request, and the others keep their pods for a drain.
    Draining { serving: &'a Revision },
    /// `refused` keeps its weight, because `serving` has too few pods to take it back.
    Stranded {
        serving: &'a Revision,
        refused: &'a Revision,
    },
}

impl<'a> Routing<'a> {
    pub fn state(&self) -> State<'a> {
        let Some(latest) = self.latest().filter(|_| self.is_steered()) else {
            return State::AtRest;
        };
        let Some(serving) = self.serving() else {
            return State::Draining { serving: latest };
        };
        let is_releasing = latest.state() == RolloutState::InProgress;
        let old = match self.stranded(serving) {
            // A fix is released beside the revision that has the requests.
            Some(refused) if is_releasing && self.is_live_on(refused) => refused,
            Some(refused) => return State::Stranded { serving, refused },
            None if is_releasing => serving,
            None => return State::Draining { serving },
        };
        State::Releasing {
            old,
            new: latest,
            weight: self.next_weight(old, latest),
        }
    }

    /// Whether requests have to go to revisions by name. That lasts from a rollout's first step
    /// until only one revision has pods.
    pub fn is_steered(&self) -> bool {
        let Some(latest) = self.latest() else {
            return false;
        };
        if latest.state() == RolloutState::InProgress {
            let is_before_steps = latest.policy.is_some() && latest.steps().is_none();
            return latest.is_routed() || (is_before_steps && self.names_a_revision());
        }
        let Some(serving) = self.serving() else {
            return false;
        };
        let mut revisions = self.revisions.iter();
        let has_others = revisions.any(|it| it.number != serving.number && !it.is_empty());
        // Without `traffic`, the next revision waits for the steering to end. It must not wait for
        // the very pods that it is meant to mend.
        has_others
            && (latest.is_routed() || self.names_a_revision())
            && (self.is_asked_for() || self.stranded(serving).is_none())
    }

    /// The revision that an autoscaler should measure, while several are at their full size.
    pub fn busiest(&self) -> Option<u64> {
        let busiest = match self.state() {
            State::AtRest => return None,
            State::Releasing { new, weight, .. } if weight > FULL_WEIGHT / 2 => new,
            State::Stranded { refused, .. } if self.weight_of(refused) > FULL_WEIGHT / 2 => refused,
            State::Releasing { old, .. } => old,
            State::Draining { serving } | State::Stranded { serving, .. } => serving,
        };
        Some(busiest.number)
    }

    /// The revisions that requests go to by name. It is `None` while they go to every ready pod.
    pub fn revisions_with_requests(&self) -> Option<Vec<&'a Revision>> {
        let revisions = self.revisions.iter().copied();
        let with_weight = revisions.filter(|it| self.weight_of(it) > 0);
        self.names_a_revision().then(|| with_weight.collect())
    }

    /// The attempt that the Services and the route are written for.
    pub(super) fn turn(&self) -> Option<RolloutTurn> {
        let latest = self.latest()?;
        Some(RolloutTurn {
            revision: latest.number,
            retries: latest.attempt.retries,
            ended: latest.state() != RolloutState::InProgress || latest.is_reopening(),
        })
    }

    /// The weight that the step asks for, if the revision that would gain has the pods for it. While
    /// the new one has no available pod its requests would all fail, so they go back until it has.
    fn next_weight(&self, old: &Revision, new: &Revision) -> Weight {
        let run = new.steps().filter(|_| !new.is_down());
        let asked = run.map_or(0, |run| run.weight.min(FULL_WEIGHT));
        let present = self.weight_of(new);
        let can_move = if asked > present {
            new.available() > 0 || self.spec.replicas == 0
        } else {
            self.can_take_back(old, new)
        };
        if can_move { asked } else { present }
    }

    /// A revision whose rollout has ended, and whose requests the serving one cannot take back.
    fn stranded(&self, serving: &Revision) -> Option<&'a Revision> {
        let is_refused =
            |it: &&Revision| it.number != serving.number && it.state() != RolloutState::InProgress;
        let mut refused = self.revisions.iter().copied().filter(is_refused);
        let refused = refused.find(|it| self.weight_of(it) > 0)?;
        // A fix needs the preview, and must not wait for the very pods that it is meant to replace.
        let is_fix = |it: &Revision| it.state() == RolloutState::InProgress && it.available() > 0;
        let makes_way = self.latest().is_some_and(is_fix)
            && serving.available() > 0
            && !self.is_live_on(refused);
        (!makes_way && !self.can_take_back(serving, refused)).then_some(refused)
    }

    /// The way back stays open to a revision that is one pod short, or no worse off than the other.
    fn can_take_back(&self, old: &Revision, from: &Revision) -> bool {
        let replicas = self.spec.replicas;
        let floor = self.spec.strategy.bounds(replicas).floor;
        let needed = floor.min(replicas.saturating_sub(1)).min(from.available());
        replicas == 0 || old.available() >= needed.max(1)
    }

    /// The revision's share of the requests as the objects are now.
    pub(super) fn weight_of(&self, revision: &Revision) -> Weight {
        let Some(route) = self.routes.first().filter(|it| !it.backends().is_empty()) else {
            return if self.is_live_on(revision) {
                FULL_WEIGHT
            } else {
                0
            };
        };
        let backends = route.backends().iter();
        let own = backends
            .filter(|it| self.leads_to(self.service(&it.name).map(AsRef::as_ref), revision));
        own.fold(0, |sum, it| it.weight.saturating_add(sum))
            .min(FULL_WEIGHT)
    }

    pub(super) fn is_live_on(&self, revision: &Revision) -> bool {
        self.leads_to(self.live().map(AsRef::as_ref), revision)
    }

    pub(super) fn is_preview_on(&self, revision: &Revision) -> bool {
        self.preview().and_then(|it| it.revision()) == Some(revision.number)
    }

    /// A Service that selects every pod counts as leading to the revision that has the most.
    fn leads_to(&self, service: Option<&Service>, revision: &Revision) -> bool {
        let serving = self.serving().map(|it| it.number);
        let rank = |it: &&&Revision| (it.available(), Some(it.number) == serving);
        let fullest = || Some(self.revisions.iter().max_by_key(rank)?.number);
        service.is_some_and(|it| it.revision().or_else(fullest) == Some(revision.number))
    }

    pub(super) fn names_a_revision(&self) -> bool {
        let mut named = self
            .services
            .iter()
            .filter(|it| self.is_in_route(&it.id.name));
        named.any(|it| it.revision().is_some())
            || self.live_services().any(|it| it.revision().is_some())
    }

    /// Whether a route sends the Service any requests.
    pub(super) fn is_in_route(&self, service: &str) -> bool {
        self.routes.iter().any(|route| route.sends_to(service))
    }
}
