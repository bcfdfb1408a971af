//! What has to be true of the routing before a revision may gain pods, lose pods, or move on.

use chrono::TimeDelta;

use super::Routing;
use super::wanted::record_of;
use crate::api::{DEFAULT_DRAIN, FULL_WEIGHT, Router, Time, Weight};
use crate::plan::scaling::Target;
use crate::plan::{Acceptance, Kind, Revision, after};

impl Routing<'_> {
    /// Why new pods would get requests that are not meant for them, if they would.
    pub fn why_not_fenced(&self) -> Option<String> {
        if self.is_out_of_sight() {
            return Some("the daemon can no longer see the Services or the route".to_owned());
        }
        let mut wanted = self.wanted_live_services().into_iter();
        let behind = wanted.find(|wanted| {
            !self
                .service(&wanted.name)
                .is_some_and(|it| wanted.is_met_by(it))
        })?;
        Some(format!(
            "the Service {:?} has not been updated",
            behind.name
        ))
    }

    /// Why the revision does not have `weight` yet, if it does not.
    pub fn why_not_shifted(&self, revision: &Revision, weight: Weight) -> Option<String> {
        if let Some(why) = self.why_not_fenced().or_else(|| self.why_route_is_behind()) {
            return Some(why);
        }
        let has_weight = !self.has_route() || self.for_route().weight_of(revision.number) >= weight;
        let mut selected = self
            .live_services()
            .map(|service| self.selected_by(service));
        let has_switched = weight < FULL_WEIGHT || selected.all(|it| it.includes(revision.number));
        (!has_weight || !has_switched)
            .then(|| "a revision that would gain traffic has too few available pods".to_owned())
    }

    pub fn why_route_is_behind(&self) -> Option<String> {
        let (name, wanted) = (&self.config.id.name, self.wanted_route()?);
        let Some(route) = self.route.filter(|route| wanted.is_met_by(route)) else {
            return Some(format!("the HTTPRoute {name:?} has not been updated"));
        };
        match &route.acceptance {
            Acceptance::Current => None,
            Acceptance::Behind | Acceptance::Unanswered(_) => Some(format!(
                "the Gateway's controller has not accepted the latest change to the HTTPRoute {name:?}"
            )),
            Acceptance::Refused(why) => Some(format!("the HTTPRoute {name:?} is refused: {why}")),
        }
    }

    /// When every revision without weight will have drained. It is `None` until the weights are in
    /// place.
    pub fn drained_at(&self) -> Option<Time> {
        if self.is_out_of_sight() {
            return None;
        }
        let mut settled_at = self.route_settled_at()?;
        for wanted in self.wanted_live_services() {
            if let Some(service) = self.service(&wanted.name) {
                let record = wanted.is_met_by(service).then_some(wanted.record)?;
                settled_at = settled_at.max(record.settled_at?);
            }
        }
        Some(after(settled_at, self.drain()))
    }

    /// A route that does not exist has always been settled.
    pub(super) fn route_settled_at(&self) -> Option<Time> {
        let Some(route) = self.route else {
            return Some(Time::UNIX_EPOCH);
        };
        let is_in_place = self.wanted_route()?.is_met_by(route) && route.acceptance.is_answered();
        record_of(&route.claim).settled_at.filter(|_| is_in_place)
    }

    /// Whether the revision gets no requests, and has had none for the length of a drain.
    pub fn has_drained(&self, revision: &Revision, now: Time) -> bool {
        let mut selected = self
            .live_services()
            .map(|service| self.selected_by(service));
        let has_weight = selected.any(|destination| destination.includes(revision.number))
            || (self.route.is_some() && self.for_route().includes(revision.number));
        !has_weight && self.drained_at().is_some_and(|at| now >= at)
    }

    /// The size of a revision that is on its way out. Until it has drained, only a fall of
    /// `replicas` takes pods from it.
    pub(in crate::plan) fn leaving<'r>(&self, revision: &'r Revision, now: Time) -> Target<'r> {
        if self.has_drained(revision, now) {
            return Target::empty(revision);
        }
        Target::new(revision, revision.replicas.min(self.spec.replicas))
    }

    pub(super) fn drain(&self) -> TimeDelta {
        let frozen = || Some(self.latest()?.steps()?.drain);
        let drain = self.settings.map(|it| it.drain).or_else(frozen);
        drain.unwrap_or(DEFAULT_DRAIN).delta()
    }

    /// Whether the daemon has lost the right to objects in which a rollout has set weights.
    pub(super) fn is_out_of_sight(&self) -> bool {
        let is_hidden = |kind| self.seen.why_unavailable(kind).is_some();
        match self
            .latest()
            .and_then(Revision::steps)
            .map(|run| run.router)
        {
            Some(Router::Route) => is_hidden(Kind::Service) || is_hidden(Kind::Route),
            Some(Router::Service) => is_hidden(Kind::Service),
            Some(Router::Pods) | None => false,
        }
    }
}
