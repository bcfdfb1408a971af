//! [`crate::cluster::Driver::pass`], one request at a time. This is where the production code decides.

use chrono::TimeDelta;

use super::bugs::Bug;
use super::driver::{Driver, Job, Pass, Request};
use super::server::{Conflict, name_of};
use super::world::{Seat, World};
use crate::api::Time;
use crate::cluster::Watch;
use crate::plan::strategy::{self, Exit, Next};
use crate::plan::{Action, Creation, Plan, Read, Refusal, Tried, config, rollout};

const RETRY_DELAY: TimeDelta = TimeDelta::seconds(8);

/// What becomes of a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Answered,
    /// By a quota, or with a 500. It has no effect.
    Refused,
    /// It has its effect, and the caller sees an error.
    ReplyLost,
}

struct Decision {
    plan: Plan,
    exit: Option<Exit>,
    tried: Option<Tried>,
}

impl World {
    /// `None` if the pass would change nothing.
    pub fn begin(&self, seat: Seat) -> Option<World> {
        let pass = self.observe(seat, Pass::default());
        let decision = self.decide(seat, &pass);
        (!self.is_idle(seat, &decision))
            .then(|| self.after(|world| world.adopt(seat, pass, decision)))
    }

    pub fn is_at_rest(&self, seat: Seat) -> bool {
        self.is_idle(seat, &self.decide_past_reads(seat))
    }

    /// The timer that a driver at rest has set.
    pub fn wake_at(&self, seat: Seat) -> Option<Time> {
        self.decide_past_reads(seat).plan.wake_at
    }

    fn is_idle(&self, seat: Seat, decision: &Decision) -> bool {
        let remembered = |tried: &Option<Tried>| tried.as_ref().map(|tried| tried.result.is_ok());
        decision.plan.effects.is_empty()
            && decision.exit.is_none()
            && remembered(&decision.tried) == remembered(&self.driver(seat).tried)
    }

    /// Only asked while no watch lags, when a read confirms what the cache holds and no more.
    fn decide_past_reads(&self, seat: Seat) -> Decision {
        let mut pass = self.observe(seat, Pass::default());
        loop {
            let decision = self.decide(seat, &pass);
            match decision.plan.effects.first().map(|effect| &effect.action) {
                Some(Action::Read(read)) if !pass.confirmed.contains(read) => {
                    pass.confirmed.push(read.clone())
                }
                _ => return decision,
            }
        }
    }

    fn observe(&self, seat: Seat, pass: Pass) -> Pass {
        let process = &self.processes[seat.process];
        let departed = process
            .departed
            .clone()
            .filter(|_| !process.is_lagging(Watch::RolloutPods));
        Pass {
            seen: process.cache(&self.server.objects),
            departed,
            confirmed: vec![],
            overtaken: false,
            ..pass
        }
    }

    fn decide(&self, seat: Seat, pass: &Pass) -> Decision {
        let (driver, mut now) = (self.driver(seat), self.server.now);
        let mut seen = pass.seen.observed();
        (seen.departed, seen.confirmed) = (pass.departed.clone(), pass.confirmed.clone());
        (seen.actor, seen.tried) = (driver.actor.to_string(), driver.tried.clone());
        seen.credit_lost_reply();
        self.scenario
            .bug
            .inspect(|bug| bug.distort(&mut seen, &mut now, driver));
        let (mut plan, exit) = match &driver.job {
            Job::Config => (config::next(&seen, now), None),
            Job::Rollout => (rollout::next(&seen, now), None),
            Job::Deploy(assignment) => match strategy::next(&seen, assignment, now) {
                Next::Do(plan) => (plan, None),
                Next::Exit(exit) => (Plan::idle(), Some(exit)),
            },
        };
        self.scenario
            .bug
            .inspect(|bug| bug.mutate(&mut plan, driver));
        // No decision reads any other part of a status, and each one would multiply the states.
        let is_only_news = |action: &Action| {
            matches!(action, Action::SetStatus { status, .. }
                if status.latest_version == pass.seen.config().status.latest_version)
        };
        plan.effects
            .retain(|effect| !pass.settled.contains(&effect.action.target()));
        plan.effects
            .retain(|effect| self.writes_every_status || !is_only_news(&effect.action));
        Decision {
            plan,
            exit,
            tried: seen.tried,
        }
    }

    fn adopt(&mut self, seat: Seat, mut pass: Pass, Decision { plan, exit, tried }: Decision) {
        self.driver_mut(seat).tried = tried;
        if !plan.effects.is_empty() {
            pass.requests = plan
                .effects
                .into_iter()
                .map(|effect| Request::Step(effect.action))
                .collect();
            pass.decided_at = self.server.now;
            self.driver_mut(seat).pass = Some(pass);
            self.running = Some(seat);
            return;
        }
        self.running = None;
        let job = self.driver(seat).job.clone();
        match (exit, job) {
            (Some(exit), _) => self.deployer_exits(seat.process, &exit),
            // With no timer to keep, the daemon drops a driver and its memory.
            (None, job @ (Job::Config | Job::Rollout))
                if plan.wake_at.is_none() && !pass.failed =>
            {
                let unrecorded = self.driver_mut(seat).unrecorded.take();
                self.driver_mut(seat).actor = u8::MAX;
                *self.driver_mut(seat) = Driver {
                    unrecorded,
                    ..Driver::new(job, self.unused_actor(&[]))
                };
            }
            _ => {}
        }
    }

    /// Sends the next request of a pass, and decides again if it was the plan's last.
    pub fn send(&mut self, seat: Seat, fate: Fate) {
        let mut pass = self.driver_mut(seat).pass.take().unwrap();
        match pass.requests.pop_front().unwrap() {
            Request::Step(Action::Read(read)) => self.read(seat, &mut pass, read, fate),
            Request::Step(action) if self.withholds(seat, &action) => {}
            Request::Step(action) => self.write(seat, &mut pass, action, fate),
            Request::Reread(target) => {
                pass = self.observe(seat, pass);
                let own = self.processes[seat.process]
                    .assignment()
                    .map(|it| Read::Revision(it.revision.clone()));
                let anchor = own.filter(|anchor| *anchor != target && fate == Fate::Answered);
                [target]
                    .into_iter()
                    .chain(anchor)
                    .for_each(|read| self.read(seat, &mut pass, read, fate));
            }
        }
        if pass.requests.is_empty() {
            let decision = self.decide(seat, &pass);
            self.adopt(seat, pass, decision);
        } else {
            self.driver_mut(seat).pass = Some(pass);
            self.running = Some(seat);
        }
    }

    fn read(&mut self, seat: Seat, pass: &mut Pass, read: Read, fate: Fate) {
        if fate != Fate::Answered {
            pass.failed = true;
            return pass.settled.push(read);
        }
        match &read {
            Read::Revisions => {
                pass.seen.relist(Watch::Revisions, &self.server.objects);
                pass.overtaken = false;
            }
            Read::AppPods => pass.seen.relist(Watch::AppPods, &self.server.objects),
            Read::Pod(name) if self.has(Bug::TrustsAbsence) && pass.seen.get(name).is_none() => {}
            one => self.take_in(seat, pass, name_of(one)),
        }
        pass.confirmed.push(read);
    }

    fn take_in(&mut self, seat: Seat, pass: &mut Pass, name: &str) {
        pass.seen.remove(name);
        if let Some(entry) = self.server.objects.get(name) {
            pass.seen.put(entry.clone());
            self.processes[seat.process].learn(entry);
        }
    }

    fn write(&mut self, seat: Seat, pass: &mut Pass, action: Action, fate: Fate) {
        let (target, before) = (action.target(), self.server.objects.clone());
        let result = (fate != Fate::Refused).then(|| self.server.write(&action));
        if let Some(Ok(())) = result {
            self.audit_write(seat, pass, &action, &before);
        }
        let reread = |pass: &mut Pass| pass.requests = [Request::Reread(target.clone())].into();
        match (result.filter(|_| fate == Fate::Answered), action) {
            // Its reply holds no object, so the pass leaves it to the watch.
            (Some(Ok(())), Action::Delete { .. }) => pass.settled.push(target),
            (Some(Ok(())), action) => {
                self.take_in(seat, pass, name_of(&target));
                if let Action::Create(creation) = action {
                    self.driver_mut(seat).tried = Some(Tried {
                        creation,
                        result: Ok(()),
                    });
                }
            }
            (Some(Err(Conflict)), Action::Create(creation @ Creation::Revision { .. })) => {
                self.note_refusal(seat, pass, creation);
                reread(pass);
            }
            (Some(Err(Conflict)), Action::Edit { revision, changes })
                if self.has(Bug::ReplaysAfterConflict) =>
            {
                pass.requests.push_front(Request::Step(
                    self.server.objects.revision(&revision.name).edit(changes),
                ))
            }
            (Some(Err(Conflict)), _) => reread(pass),
            (None, Action::Create(creation)) => self.note_refusal(seat, pass, creation),
            (None, _) => {
                pass.failed = true;
                pass.settled.push(target);
            }
        }
    }

    fn note_refusal(&mut self, seat: Seat, pass: &mut Pass, creation: Creation) {
        let at = self.server.now;
        let refusal = Refusal {
            message: "refused".to_owned(),
            at,
            retry_at: at + RETRY_DELAY,
            invalid: false,
        };
        pass.confirmed.clear();
        self.driver_mut(seat).tried = Some(Tried {
            creation,
            result: Err(refusal),
        });
    }
}
