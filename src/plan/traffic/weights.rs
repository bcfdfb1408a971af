//! Says where requests should go.

use std::collections::BTreeMap;

use super::Routing;
use crate::api::{Amount, FULL_WEIGHT, RolloutTurn, Weight, keys, names};
use crate::plan::{Revision, RolloutState, Route, Service, ServiceRole, total};

/// By the revision's number. None is 0.
pub type Weights = BTreeMap<u64, Weight>;

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    /// Every ready pod of the config, as between rollouts.
    AllPods,
    Revisions(Weights),
}

impl Destination {
    fn only(revision: &Revision) -> Destination {
        Destination::Revisions([(revision.number, FULL_WEIGHT)].into())
    }

    /// The weight that is set for the revision by name.
    pub fn weight_of(&self, number: u64) -> Weight {
        match self {
            Destination::AllPods => 0,
            Destination::Revisions(weights) => weights.get(&number).copied().unwrap_or(0),
        }
    }

    pub fn includes(&self, number: u64) -> bool {
        *self == Destination::AllPods || self.weight_of(number) > 0
    }

    /// The revision with the most weight. Of two with the same, it is the older.
    pub fn heaviest(&self) -> Option<u64> {
        let Destination::Revisions(weights) = self else {
            return None;
        };
        let heaviest = weights.iter().rev().max_by_key(|(_, weight)| **weight);
        heaviest.map(|(number, _)| *number)
    }
}

impl Routing<'_> {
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
        let mut others = self
            .revisions
            .iter()
            .filter(|it| it.number != serving.number);
        if others.all(|other| other.is_empty()) || !(latest.is_routed() || self.names_a_revision())
        {
            return false;
        }
        // Without `traffic`, the next revision waits for the steering to end. It must not wait for
        // the very pods that it is meant to mend.
        self.is_asked_for() || self.can_move(&self.present(), &Destination::only(serving))
    }

    /// Whether a rollout that knows nothing of Services would drop no request.
    pub fn is_at_rest(&self) -> bool {
        !self.is_steered() && !self.names_a_revision() && self.revision_services().next().is_none()
    }

    /// The revision that an autoscaler should measure, while several are at their full size.
    pub fn busiest(&self) -> Option<u64> {
        self.is_steered().then(|| self.for_route().heaviest())?
    }

    /// The revisions that requests go to by name. It is `None` while they go to every ready pod.
    pub fn revisions_with_requests(&self) -> Option<Vec<&Revision>> {
        let present = Some(self.present()).filter(|it| *it != Destination::AllPods)?;
        let revisions = self.revisions.iter().copied();
        Some(revisions.filter(|it| present.includes(it.number)).collect())
    }

    /// After a rollout has ended, a revision that keeps its weight because the serving one has too
    /// few pods to take it back.
    pub fn stranded_on(&self) -> Option<&Revision> {
        let (serving, destination) = (self.serving()?, self.for_route());
        let mut others = self
            .revisions
            .iter()
            .copied()
            .filter(|it| it.number != serving.number);
        others.find(|other| destination.weight_of(other.number) > 0)
    }

    pub(super) fn turn(&self) -> Option<RolloutTurn> {
        let latest = self.latest().filter(|_| self.is_steered())?;
        Some(RolloutTurn {
            revision: latest.number,
            retries: latest.attempt.retries,
            ended: latest.state() != RolloutState::InProgress || latest.is_reopening(),
        })
    }

    /// What the route should say.
    pub(super) fn for_route(&self) -> Destination {
        self.steer(self.present(), self.asked_weight())
    }

    /// What a live Service should select. It is `None` if it has yet to be created.
    pub(super) fn for_live(&self, service: Option<&Service>) -> Destination {
        let present = service.map_or(Destination::AllPods, |it| self.selected_by(it));
        let has_switched = self.asked_weight() == FULL_WEIGHT;
        self.steer(present, if has_switched { FULL_WEIGHT } else { 0 })
    }

    /// The latest revision's weight, for as long as its rollout goes on. While it has no available
    /// pod its requests would all fail, so they go back until it has one.
    fn asked_weight(&self) -> Weight {
        let can_serve = |it: &&Revision| it.state() == RolloutState::InProgress && !it.is_down();
        let run = self.latest().filter(can_serve).and_then(Revision::steps);
        run.map_or(0, |run| run.weight.min(FULL_WEIGHT))
    }

    /// Gives `weight` to the latest revision and the rest to the serving one, if they can take it.
    /// Otherwise requests stay where they are.
    fn steer(&self, present: Destination, weight: Weight) -> Destination {
        let Some(latest) = self.latest().filter(|_| self.is_steered()) else {
            return Destination::AllPods;
        };
        let serving = self.serving().unwrap_or(latest);
        let mut weights = Weights::new();
        for (revision, weight) in [(serving, FULL_WEIGHT - weight), (latest, weight)] {
            if weight > 0 {
                *weights.entry(revision.number).or_default() += weight;
            }
        }
        let goal = Destination::Revisions(weights);
        if self.can_move(&present, &goal) {
            return goal;
        }
        if present != Destination::AllPods {
            return present;
        }
        let rank = |it: &&Revision| (it.available(), it.number == serving.number);
        let best = self.revisions.iter().copied().max_by_key(rank);
        Destination::only(best.unwrap_or(serving))
    }

    /// Whether each revision that would gain weight has the pods for it.
    fn can_move(&self, from: &Destination, to: &Destination) -> bool {
        let loses = |it: &&&Revision| {
            let (before, after) = (from.weight_of(it.number), to.weight_of(it.number));
            after < before || (after == 0 && from.includes(it.number))
        };
        let given_up = total(self.revisions.iter().filter(loses).map(|it| it.available()));
        self.revisions.iter().all(|revision| {
            let weight = to.weight_of(revision.number);
            weight <= from.weight_of(revision.number)
                || revision.available() >= self.pods_needed(revision, weight, given_up)
        })
    }

    /// `given_up` is how many available pods the revisions that lose weight have.
    fn pods_needed(&self, revision: &Revision, weight: Weight, given_up: u32) -> u32 {
        if self.spec.replicas == 0 {
            return 0;
        }
        // A step has waited for all of its pods before it asked for the weight.
        if revision.phase.is_in_progress() {
            return 1;
        }
        // The way back stays open to a revision that is short of pods, if it is no worse off.
        let floor = self.spec.strategy.bounds(self.spec.replicas).floor;
        let share = Amount::Percent(weight.into()).rounded_up(floor);
        share.min(given_up).max(1)
    }

    /// Where requests go now: by the route if that names revisions, and else by the live Service.
    fn present(&self) -> Destination {
        let by_route = self.route.map(|route| self.named_by(route));
        let by_service = || Some(self.selected_by(self.live_services().next()?));
        by_route
            .filter(|destination| *destination != Destination::AllPods)
            .or_else(by_service)
            .unwrap_or(Destination::AllPods)
    }

    fn names_a_revision(&self) -> bool {
        let of_services = self.live_services().map(|it| self.selected_by(it));
        let mut all = of_services.chain(self.route.map(|route| self.named_by(route)));
        all.any(|destination| destination != Destination::AllPods)
    }

    pub(super) fn selected_by(&self, service: &Service) -> Destination {
        let label = service
            .selector
            .iter()
            .find(|(key, _)| key == keys::REVISION_LABEL);
        match label.and_then(|(_, name)| names::split_revision(name)) {
            Some((config, number)) if config == self.config.id.name => {
                Destination::Revisions([(number, FULL_WEIGHT)].into())
            }
            _ => Destination::AllPods,
        }
    }

    /// A route that names anything but revisions' Services counts as naming the live Service.
    fn named_by(&self, route: &Route) -> Destination {
        let weight = |(name, weight): &(String, Weight)| {
            let number = name.rsplit_once('-')?.1.parse().ok()?;
            let is_ours = *name == self.name_of(ServiceRole::Revision(number));
            is_ours.then_some((number, *weight))
        };
        let with_weight = route.backends.iter().filter(|(_, weight)| *weight > 0);
        let weights: Option<Weights> = with_weight.map(weight).collect();
        let weights = weights.filter(|weights| !weights.is_empty());
        weights.map_or(Destination::AllPods, Destination::Revisions)
    }
}
