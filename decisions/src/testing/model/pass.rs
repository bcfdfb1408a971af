//! The model's loop around the production driver. It takes a pass one request at a time, so that
//! anything else can happen between two requests.

use std::borrow::Cow;

use super::bugs::Bug;
use super::process::{Controller, Worker};
use super::world::{Seat, World};
use super::{digest::settling, kubernetes};
use crate::api::{Status, Time};
use crate::core::strategy::Next;
use crate::core::{rollout, strategy};
use crate::driver::{Call, Failure, FailureKind, Output, PassEnd, Step};
use crate::observed::{Observed, Read};
use crate::plan::Action;
use crate::testing::api_server::failure;
use crate::wire::Watch;
use crate::wire::request::{Reply, Request};
use crate::{config, deployment};

/// What becomes of a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Answered,
    /// It has no effect, as with a quota or a 500.
    Refused,
    /// It has its effect, and the caller sees an error.
    ReplyLost,
}

impl World {
    /// Starts a pass. Returns `None` if that would change nothing.
    pub fn begin(&self, seat: Seat) -> Option<World> {
        let mut worker = self.with_new_pass(seat);
        let end = self.poll(&mut worker);
        if end
            .as_ref()
            .is_some_and(|end| self.changes_nothing(seat, &worker, end))
        {
            return None;
        }
        Some(self.after(|world| world.put_back(seat, worker, end)))
    }

    /// Takes the next step of a pass.
    pub fn send(&mut self, seat: Seat, fate: Fate) {
        let mut worker = self.worker(seat).clone();
        match worker.next_step().cloned() {
            Some(Step::Send(call)) => {
                let result = self.serve(seat, &mut worker, &call, fate);
                worker.driver.replied(result, self.server.now);
            }
            _ => {
                worker.driver.observed(self.observe(seat));
                worker.overtaken = false;
            }
        }
        let end = self.poll(&mut worker);
        self.put_back(seat, worker, end);
    }

    /// Whether a pass would do no more than read.
    pub fn is_at_rest(&self, seat: Seat) -> bool {
        self.pass_without_writes(seat)
            .is_some_and(|(worker, end)| self.changes_nothing(seat, &worker, &end))
    }

    /// The timer that a worker at rest has set.
    pub fn wake_at(&self, seat: Seat) -> Option<Time> {
        self.pass_without_writes(seat)?.1.wake_at
    }

    /// Runs a pass on a copy of the worker. Returns `None` as soon as it wants to write.
    fn pass_without_writes(&self, seat: Seat) -> Option<(Worker, PassEnd)> {
        let mut worker = self.with_new_pass(seat);
        loop {
            if let Some(end) = self.poll(&mut worker) {
                return Some((worker, end));
            }
            let Some(Step::Send(call)) = worker.next_step() else {
                unreachable!("only a write meets a conflict")
            };
            let reply = self.server.read(&call.request)?;
            worker.driver.replied(Ok(reply), self.server.now);
        }
    }

    fn with_new_pass(&self, seat: Seat) -> Worker {
        let mut worker = self.worker(seat).clone();
        let assignment = self.processes[seat.process].assignment();
        let anchor = assignment.map(|assignment| Read::Revision(assignment.revision.clone()));
        worker.driver.begin(self.observe(seat), anchor);
        worker.overtaken = false;
        worker
    }

    fn observe(&self, seat: Seat) -> Observed {
        self.processes[seat.process].observe(&self.server.objects)
    }

    /// Whether a pass that has ended without a write leaves the worker as it was.
    fn changes_nothing(&self, seat: Seat, worker: &Worker, end: &PassEnd) -> bool {
        let (before, after) = (&self.worker(seat).driver, &worker.driver);
        end.exit.is_none()
            && before.status_debounce == after.status_debounce
            && before.tries == after.tries
    }

    /// Lets the driver go on to its next step. Returns how the pass has ended, if it has.
    fn poll(&self, worker: &mut Worker) -> Option<PassEnd> {
        let Worker {
            controller,
            driver,
            decided_at,
            unrecorded,
            ..
        } = worker;
        let mut decide = |seen: &Observed, now| {
            *decided_at = now;
            let decide = |seen: &Observed, now| self.decide(controller, seen, now);
            match self.scenario.bug {
                Some(bug) => bug.decide(controller, unrecorded, seen, now, decide),
                None => decide(seen, now),
            }
        };
        loop {
            match driver.poll(self.server.now, &mut decide) {
                Output::Send(_) | Output::Observe(_) => return None,
                Output::Report(_) => {}
                Output::Done(end) => return Some(end),
            }
        }
    }

    fn decide(&self, controller: &Controller, seen: &Observed, now: Time) -> Next {
        match controller {
            Controller::Rollout if self.scenario.is_deployment() => {
                deployment::roll(&without_bypasses(seen), now).into()
            }
            Controller::Workload if self.scenario.is_deployment() => {
                let mut plan = deployment::next(&without_bypasses(seen), now);
                if let Some(bug) = self.scenario.bug {
                    (plan.effects.iter_mut())
                        .for_each(|it| bug.distort_deployment(seen, &mut it.action));
                }
                plan.effects
                    .retain(|effect| match (&effect.action, &seen.deployment) {
                        (Action::SetDeploymentStatus { status, .. }, Some(deployment)) => {
                            self.writes_every_status || kubernetes::matters(deployment, status)
                        }
                        _ => true,
                    });
                plan.into()
            }
            Controller::Rollout => rollout::next(&without_bypasses(seen), now).into(),
            Controller::Deployer(assignment) => strategy::next(seen, assignment, now),
            Controller::Workload => {
                let mut plan = config::next(&without_bypasses(seen), now);
                plan.effects
                    .retain(|effect| match (&effect.action, &seen.config) {
                        (Action::SetStatus { status, .. }, Some(config)) => {
                            self.is_written_at_once(&config.status, status)
                        }
                        _ => true,
                    });
                plan.into()
            }
        }
    }

    /// Only `latestVersion` and the wait for more changes affect any other write. Writing the rest of the status in every
    /// possible order would multiply the states, so that is left until the end.
    fn is_written_at_once(&self, stored: &Status, new: &Status) -> bool {
        self.writes_every_status
            || new.latest_version != stored.latest_version
            || settling(new) != settling(stored)
            || (self.scenario.follows_readiness
                && new.ready_generation() != stored.ready_generation())
    }

    fn put_back(&mut self, seat: Seat, worker: Worker, end: Option<PassEnd>) {
        *self.worker_mut(seat) = worker;
        let Some(end) = end else {
            self.running = Some(seat);
            return;
        };
        self.running = None;
        if let Some(exit) = end.exit {
            self.deployer_exits(seat.process, &exit);
        } else if end.wake_at.is_none() && self.processes[seat.process].assignment().is_none() {
            self.retire(seat);
        }
    }

    /// With no timer to keep, the daemon drops a driver, and with it all that the driver remembers.
    fn retire(&mut self, seat: Seat) {
        self.worker_mut(seat).driver.actor.clear();
        let [actor] = self.unused_actors();
        let kind = self.scenario.kind;
        let worker = self.worker_mut(seat);
        worker.driver = Worker::new(kind, worker.controller.clone(), actor).driver;
    }

    fn serve(
        &mut self,
        seat: Seat,
        worker: &mut Worker,
        call: &Call,
        fate: Fate,
    ) -> Result<Reply, Failure> {
        let no_reply = || Err(failure(FailureKind::Other, "refused"));
        if fate == Fate::Refused {
            return no_reply();
        }
        if let Request::Ask(query) = &call.request {
            self.ask_prometheus(seat.process, query);
            return Ok(Reply::Empty);
        }
        let result = match self.server.read(&call.request) {
            Some(reply) => Ok(self.read(worker, &call.request, reply)),
            None => self.write(seat, worker, call),
        };
        if fate == Fate::ReplyLost {
            return no_reply();
        }
        if let Ok(
            Reply::Object(Some(object))
            | Reply::Created {
                object: Some(object),
                ..
            },
        ) = &result
        {
            let entry = self.server.objects.version_of(object.id()).unwrap();
            self.processes[seat.process].learn(entry);
        }
        result
    }

    fn read(&self, worker: &mut Worker, request: &Request, reply: Reply) -> Reply {
        if let Request::List(Watch::Revisions | Watch::Runs) = request {
            worker.overtaken = false;
        }
        if self.has(Bug::TrustsAbsence) && worker.has_not_seen_pod(request) {
            return Reply::Object(None);
        }
        reply
    }

    fn write(&mut self, seat: Seat, worker: &mut Worker, call: &Call) -> Result<Reply, Failure> {
        let before = self.server.objects.clone();
        let mut result = self.server.write(&call.request);
        if result.is_err() && self.has(Bug::ReplaysAfterConflict) {
            result = self.replay(&call.request).map_or(result, Ok);
        }
        if result.is_ok() {
            worker.note_recorded(&call.effect.action);
            self.audit_write(seat, worker, &call.effect.action, &before);
            self.audit_beginning(&before);
            self.audit_policy_write(worker, &call.effect.action, &before);
        }
        result
    }
}

/// The user has no Services or routes of their own, so looking for them would find nothing.
fn without_bypasses(seen: &Observed) -> Cow<'_, Observed> {
    let mut seen = Cow::Borrowed(seen);
    if seen.policy.is_some() {
        let reads = [Read::OtherServices, Read::OtherRoutes, Read::TlsPolicies];
        seen.to_mut().confirmed.extend(reads);
    }
    seen
}
