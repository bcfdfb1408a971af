//! What has to be true of the routing before a revision may gain pods, lose pods, or move on.

use chrono::TimeDelta;

use super::{Routing, State, obstacle, route};
use crate::api::{DEFAULT_DRAIN, Router, Time, Weight};
use crate::plan::scaling::Target;
use crate::plan::{Acceptance, Kind, Revision, Route, after};

impl Routing<'_> {
    /// Why new pods would get requests that are not meant for them, if they would.
    pub fn why_not_fenced(&self) -> Option<String> {
        if self.is_out_of_sight() {
            return Some("the daemon can no longer see the Services or the route".to_owned());
        }
        if let Some(service) = self.live_services().find(|it| !it.can_be_steered()) {
            return Some(obstacle::has_selector(service));
        }
        let mut wanted = self.wanted_live_services().into_iter();
        let behind = wanted.find(|it| {
            !self
                .service(&it.name)
                .is_some_and(|service| it.is_in_place(service))
        })?;
        Some(format!(
            "the Service {:?} has not been updated",
            behind.name
        ))
    }

    /// Why the preview does not lead to the revision yet, and when it will have drained.
    pub fn why_not_previewed(&self, revision: &Revision) -> Option<(String, Option<Time>)> {
        let is_needed = self.is_asked_for() || self.has_route() || self.preview().is_some();
        if !is_needed || self.is_preview_on(revision) {
            return None;
        }
        let why = self.why_route_is_behind().unwrap_or_else(|| {
            format!(
                "the Service {:?} has not moved to the new pods",
                self.preview_name()
            )
        });
        Some((why, self.route_drained_at()))
    }

    /// Why the new revision does not have `weight` yet, if it does not.
    pub fn why_not_shifted(&self, weight: Weight) -> Option<String> {
        if let Some(why) = self.why_not_fenced().or_else(|| self.why_route_is_behind()) {
            return Some(why);
        }
        match self.state() {
            State::Stranded { serving, refused } => Some(format!(
                "{} still gets requests, until {} has available pods",
                refused.id.name, serving.id.name
            )),
            State::Releasing { new, .. } if self.weight_of(new) < weight => {
                Some("a revision that would gain traffic has too few available pods".to_owned())
            }
            _ => None,
        }
    }

    pub fn why_route_is_behind(&self) -> Option<String> {
        if let Some(missing) = self.missing_route() {
            return Some(format!(
                "the HTTPRoute {:?} has not been created yet",
                missing.name
            ));
        }
        self.routes.iter().find_map(|route| {
            let name = &route.id.name;
            if !self.wanted_route(Some(route)).is_in_place(route) {
                return Some(format!("the HTTPRoute {name:?} has not been updated"));
            }
            self.refusal_of(route).or_else(|| {
                (!route.acceptance.is_answered()).then(|| format!(
                    "the Gateway's controller has not accepted the latest change to the HTTPRoute {name:?}"
                ))
            })
        })
    }

    pub(super) fn refusal_of(&self, route: &Route) -> Option<String> {
        // Some Gateways cannot resolve a Service without endpoints, and a rollout may be its cure.
        let is_up = self.serving().is_some_and(|it| it.available() > 0);
        let why = match &route.acceptance {
            Acceptance::Refused(why) => why,
            Acceptance::Unresolved(why) if is_up => why,
            _ => return None,
        };
        Some(format!(
            "the HTTPRoute {:?} is refused: {why}",
            route.id.name
        ))
    }

    /// When every revision without weight will have drained. It is `None` until the weights are in
    /// place.
    pub fn drained_at(&self) -> Option<Time> {
        let is_in_place = |route: &&Route| self.wanted_route(Some(route)).is_in_place(route);
        if self.is_out_of_sight() || !self.routes.iter().all(is_in_place) {
            return None;
        }
        let mut drained_at = self.route_drained_at()?;
        for wanted in self.wanted_live_services() {
            if let Some(service) = self.service(&wanted.name) {
                let record = wanted.is_in_place(service).then_some(wanted.record)?;
                drained_at = drained_at.max(after(record.settled_at?, self.drain()));
            }
        }
        Some(drained_at)
    }

    /// When a Service that the route has stopped naming will have drained. It is `None` until the
    /// Gateway has answered.
    pub(super) fn route_drained_at(&self) -> Option<Time> {
        let mut settled_at = Time::UNIX_EPOCH;
        for route in &self.routes {
            settled_at = settled_at.max(route::settled_at(route.record())?);
        }
        Some(after(settled_at, self.drain()))
    }

    pub(super) fn has_route_drained(&self) -> bool {
        self.route_drained_at().is_some_and(|at| self.now >= at)
    }

    /// Whether the revision gets no requests, and has had none for the length of a drain.
    pub fn has_drained(&self, revision: &Revision) -> bool {
        let is_previewed = self.is_preview_on(revision) && self.is_in_route(&self.preview_name());
        let live = self.live_services().filter(|it| it.can_be_steered());
        let mut live = live.map(|it| it.revision());
        let has_requests = is_previewed || live.any(|it| it.is_none_or(|it| it == revision.number));
        !has_requests && self.drained_at().is_some_and(|at| self.now >= at)
    }

    /// Whether a rollout that knows nothing of Services would drop no request.
    pub fn is_at_rest(&self) -> bool {
        !self.is_steered() && !self.names_a_revision() && self.has_route_drained()
    }

    /// The size of a revision that is on its way out. Until it has drained, only a fall of
    /// `replicas` takes pods from it.
    pub(in crate::plan) fn leaving<'r>(&self, revision: &'r Revision) -> Target<'r> {
        if self.has_drained(revision) {
            return Target::empty(revision);
        }
        Target::new(revision, revision.replicas.min(self.spec.replicas))
    }

    fn drain(&self) -> TimeDelta {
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
