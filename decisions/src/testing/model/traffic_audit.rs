//! Judges the promises about steps and traffic, by where requests really go.

use std::collections::{BTreeMap, BTreeSet};

use super::audit::Promise;
use super::objects::Objects;
use super::policies::DRAIN;
use super::process::Worker;
use super::user::Request;
use super::world::World;
use crate::api::{Passes, Phase, Step, Time};
use crate::observed::{Revision, Service};
use crate::plan::{Action, WantedService};
use crate::testing::api_server::revisions_behind;

#[derive(Clone, Default, Hash)]
pub struct TrafficAudit {
    /// For each revision that gets requests, `None`. For one that is draining, since when.
    last_request: BTreeMap<u64, Option<Time>>,
    /// The same for each Service that the router sends requests to.
    last_routed: BTreeMap<String, Option<Time>>,
    /// Each has a revision's number, its retries and what the user approved.
    pub approved: Vec<(u64, u32, Passes)>,
}

impl World {
    pub fn has_traffic(&self) -> bool {
        self.scenario
            .release
            .is_some_and(|release| release.has_traffic())
    }

    fn has_asked(&self, is_it: impl Fn(&Request) -> bool) -> bool {
        self.scenario.script[..self.asked].iter().any(is_it)
    }

    /// Without a policy, a rollout relies on the Service alone, as any rolling update does.
    pub fn is_plain_rollout(&self) -> bool {
        let latest = self.server.objects.latest();
        latest.policy.is_none()
            || (self.has_asked(|request| *request == Request::RemovePolicy) && !latest.is_routed())
    }

    /// Called after every move.
    pub fn audit_requests(&mut self) {
        if !self.has_traffic() {
            return;
        }
        let (in_use, now) = (self.revisions_in_use(), self.server.now);
        note_use(&mut self.audit.traffic.last_request, in_use, now);
        let routed = self.router.iter().map(|(name, _)| name.clone());
        note_use(&mut self.audit.traffic.last_routed, routed.collect(), now);

        // Requests that reach no pod are lost, unless something else has taken the pods away.
        let seen = self.server.objects.judged();
        let mut services = self.services_in_use().into_iter();
        let all_serve =
            services.all(|it| it.is_some_and(|it| !revisions_behind(&seen, it).is_empty()));
        self.require(
            Promise::WeightNeedsPods,
            all_serve || self.audit.replicas_lost > 0,
        );
    }

    /// Called after a write that had its effect. `before` is what the server held until then.
    pub fn audit_policy_write(&mut self, worker: &Worker, action: &Action, before: &Objects) {
        let Some(release) = self.scenario.release else {
            return;
        };
        if let Action::SetService { service, wanted } = action {
            self.audit_move(service, wanted);
        }
        if let Action::Edit { .. } | Action::MarkSet { .. } = action {
            for (old, new) in self.resized_since(before) {
                self.audit_shrinking(&old, &new);
            }
        }
        if let Action::Edit { revision, .. } = action {
            let old = before.revision(&revision.name);
            let new = self.server.objects.revision(&revision.name).clone();
            self.audit_pauses(release.steps, &new);
            self.audit_gates(worker, old, &new);
        }
    }

    /// Going back to the revision that serves never has to wait, and neither does leaving one that is down.
    fn audit_move(&mut self, service: &Service, wanted: &WantedService) {
        let (from, to) = (service.revision, wanted.revision);
        if from.is_some() && to > from && self.audit.replicas_lost == 0 {
            let has_drained = !self.audit.traffic.last_routed.contains_key(&wanted.name);
            self.require(Promise::ServicesMoveWhenIdle, has_drained);
        }
    }

    fn audit_shrinking(&mut self, old: &Revision, new: &Revision) {
        let follows_replicas =
            new.replicas > 0 && self.has_asked(|request| matches!(request, Request::Scale(_)));
        let is_plain = self.is_plain_rollout();
        if self.has_traffic() && new.replicas < old.replicas && !follows_replicas && !is_plain {
            let has_drained = !self.audit.traffic.last_request.contains_key(&new.number);
            self.require(Promise::DrainsFirst, has_drained);
        }
    }

    fn audit_pauses(&mut self, steps: &[Step], revision: &Revision) {
        let Some(run) = revision.steps().filter(|run| !run.steps.is_empty()) else {
            return;
        };
        let passed = match revision.phase {
            Phase::Complete => steps.len(),
            _ => run.position,
        };
        let approved = &self.audit.traffic.approved;
        let is_approved = |step: usize| {
            approved.iter().any(|(number, retries, passes)| {
                (*number, *retries) == (revision.number, revision.attempt.retries)
                    && passes.covers(step)
            })
        };
        let mut behind = (1..).zip(steps).take(passed);
        let holds = behind.all(|(number, step)| !step.is_approval() || is_approved(number));
        self.require(Promise::PausesHold, holds);
    }

    /// For a state in which nothing is left to do.
    pub fn judge_traffic(&self) -> Result<(), Promise> {
        if !self.has_traffic() {
            return Ok(());
        }
        let mut revisions = self.server.objects.revisions();
        let serving = revisions.rfind(|it| it.phase == Phase::Complete).unwrap();
        if self.revisions_in_use() != [serving.number].into() {
            return Err(Promise::WeightSettles);
        }
        Ok(())
    }
}

/// Keeps an entry for each that is in use, or has been within a drain.
fn note_use<K: Ord + Clone>(
    last_use: &mut BTreeMap<K, Option<Time>>,
    in_use: BTreeSet<K>,
    now: Time,
) {
    last_use.extend(in_use.iter().map(|key| (key.clone(), None)));
    for (key, since) in last_use.iter_mut() {
        if !in_use.contains(key) {
            since.get_or_insert(now);
        }
    }
    last_use.retain(|_, since| since.is_none_or(|since| now < since + DRAIN));
}
