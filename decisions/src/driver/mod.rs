//! Carries plans out: decide, act, and decide again, until a plan asks for nothing.
//!
//! The [`Driver`] does no I/O and has no clock. Its owner asks it what to do next, does that, and
//! hands it the result. The daemon, the deployer, the fixtures and the model checker are each a
//! short loop of this form, so what the tests check is what runs in a cluster:
//!
//! ```text
//! driver.begin(snapshot of the cache)
//! loop {
//!     match driver.poll(now, decide) {
//!         Send(call)   => driver.replied(result of call.request, now),
//!         Observe(..)  => driver.observed(new snapshot of the cache),
//!         Report(news) => log it, count it, or write its event,
//!         Done(end)    => break, and begin again at end.wake_at or when an object changes,
//!     }
//! }
//! ```
//!
//! The driver guarantees four things. An action is sent only after the reads that it rests on.
//! A write that meets a conflict is never sent again: the
//! object is read, and the decision is made again. Notices are reported only after their action
//! has succeeded. An object whose requests fail holds up no other object, and no deadline.

mod failures;
mod interface;
mod pass;
#[cfg(test)]
mod tests;
mod tries;

use std::collections::VecDeque;
use std::sync::Arc;

pub use interface::*;
pub use pass::{Pass, Step};
pub use tries::Tries;

use crate::api::{Time, earliest};
use crate::config::StatusDebounce;
use crate::core::strategy::{Exit, Next};
use crate::observed::{Observed, Read};
use crate::plan::{Action, Creation, Effect};
use crate::text;
use crate::wire::request::{Context, Reply, Request};

/// Ends a pass that loses every race, or whose writes something else keeps undoing.
const MAX_DECISIONS: usize = 16;

/// Drives one workload for one controller. It remembers only what a restart may safely forget.
///
/// The fields are public because the model checker tells states apart by them.
#[derive(Clone)]
pub struct Driver<B> {
    pub context: Arc<Context>,
    /// A name that no other driver has had. Hooks record who started them by it.
    pub actor: String,
    pub backoff: B,
    /// With `None`, every status is written at once.
    pub status_debounce: Option<StatusDebounce>,
    pub tries: Tries,
    /// Boxed, so that a driver between two passes is small.
    pub pass: Option<Box<Pass>>,
    /// Events, log lines and counts that the caller has yet to be given.
    pub reports: VecDeque<Report>,
}

impl<B: Backoff> Driver<B> {
    pub fn new(context: Arc<Context>, actor: String, backoff: B) -> Driver<B> {
        Driver {
            context,
            actor,
            backoff,
            status_debounce: Some(StatusDebounce::default()),
            tries: Tries::default(),
            pass: None,
            reports: VecDeque::new(),
        }
    }

    /// Starts a pass. `anchor` is an object on which every decision rests, such as a deployer's
    /// own revision. It is read again after a conflict on any object.
    pub fn begin(&mut self, seen: Observed, anchor: Option<Read>) {
        self.backoff.reset(Setback::Conflict);
        self.pass = Some(Box::new(Pass::new(seen, anchor)));
    }

    /// Says what to do next, and calls `decide` whenever the last plan has been carried out.
    /// It gives the same `Send` or `Observe` again until that has been answered.
    pub fn poll<N: Into<Next>>(
        &mut self,
        now: Time,
        mut decide: impl FnMut(&Observed, Time) -> N,
    ) -> Output {
        loop {
            if let Some(report) = self.reports.pop_front() {
                return Output::Report(report);
            }
            let Some(pass) = &mut self.pass else {
                return Output::Done(PassEnd::default());
            };
            match pass.steps.front().cloned() {
                Some(Step::Send(call)) => return Output::Send(call),
                Some(Step::Observe(delay)) => return Output::Observe(delay),
                Some(Step::Unsendable(effect, why)) => {
                    pass.steps.pop_front();
                    self.failed(&effect, None, Failure::from(why), now);
                }
                None => {
                    if let Some(end) = self.make_plan(now, &mut decide) {
                        self.pass = None;
                        self.reports.shrink_to_fit();
                        return Output::Done(end);
                    }
                }
            }
        }
    }

    /// Answers [`Output::Observe`].
    pub fn observed(&mut self, seen: Observed) {
        if let Some(pass) = &mut self.pass {
            pass.steps.pop_front();
            let refused_writes = std::mem::take(&mut pass.seen.refused_writes);
            pass.seen = Observed {
                refused_writes,
                has_fences: pass.seen.has_fences,
                ..seen
            };
        }
    }

    /// Answers [`Output::Send`].
    pub fn replied(&mut self, result: Result<Reply, Failure>, now: Time) {
        let Some(Step::Send(call)) = self.pass.as_mut().and_then(|pass| pass.steps.pop_front())
        else {
            return;
        };
        match result {
            Ok(reply) => self.succeeded(call, reply),
            Err(failure) => self.failed(&call.effect, Some(&call.request), failure, now),
        }
    }

    /// Queues the steps of a new plan, or says how the pass has ended if there are none.
    fn make_plan<N: Into<Next>>(
        &mut self,
        now: Time,
        decide: impl FnOnce(&Observed, Time) -> N,
    ) -> Option<PassEnd> {
        let pass = self.pass.as_mut()?;
        self.tries.notice_lost_replies(&pass.seen);
        pass.seen.actor.clone_from(&self.actor);
        pass.seen.tried.clone_from(&self.tries.0);
        let mut plan = match decide(&pass.seen, now).into() {
            Next::Do(plan) => plan,
            Next::Exit(exit) => return Some(self.end(None, Some(exit), now)),
        };
        if let Some(debounce) = &mut self.status_debounce {
            plan = debounce.apply(plan, &pass.seen, now);
        }
        pass.queue(plan.effects, &self.context);
        pass.decisions += 1;
        if !pass.steps.is_empty() {
            if pass.decisions <= MAX_DECISIONS {
                return None;
            }
            pass.failed = true;
        }
        Some(self.end(plan.wake_at, None, now))
    }

    /// After a failure the pass is tried again soon, but never later than the plan's own deadline.
    fn end(&mut self, mut wake_at: Option<Time>, exit: Option<Exit>, now: Time) -> PassEnd {
        let failed = self.pass.as_ref().is_some_and(|pass| pass.failed);
        if failed {
            wake_at = earliest(wake_at, Some(now + self.backoff.delay(Setback::Error)));
        } else {
            self.backoff.reset(Setback::Error);
        }
        PassEnd {
            wake_at,
            failed,
            exit,
        }
    }

    fn succeeded(&mut self, call: Arc<Call>, reply: Reply) {
        if let Action::Create(creation) = &call.effect.action {
            self.backoff.reset(Setback::Refusal);
            self.tries.created(creation, &reply);
        }
        if let Some(pass) = &mut self.pass {
            pass.take_in(&call, reply);
        }
        let notices = call.effect.notices.clone();
        self.reports.push_back(Report::Performed(call));
        self.reports.extend(notices.into_iter().map(Report::Notice));
    }

    /// `request` is `None` if it could not even be built.
    fn failed(&mut self, effect: &Effect, request: Option<&Request>, failure: Failure, now: Time) {
        if let Action::Create(creation) = &effect.action {
            return self.not_created(creation, failure, now);
        }
        if let Some(Request::Patch { object, .. } | Request::Delete { object, .. }) = request {
            if failure.kind == FailureKind::Conflict {
                self.reports.push_back(Report::Conflict(object.clone()));
            }
            if let FailureKind::Conflict | FailureKind::NotFound = failure.kind {
                return self.read_again(object.read());
            }
        }
        let target = Target::of(&effect.action, request);
        if let Some(pass) = &mut self.pass {
            pass.failed = true;
            // The plan is shown such a refusal, does not repeat the write, and reports it in the
            // config's status. So the config must not be left alone.
            match failures::reported_in_status(&effect.action) {
                Some(object) => {
                    let why = text::line(&failure.message, 2 * text::QUOTE);
                    pass.seen.refused_writes.push((object.uid.clone(), why));
                }
                None => pass.left_alone.extend(target.clone()),
            }
        }
        let notice = failures::notice(&effect.action, &failure.message);
        self.reports.extend(notice.map(Report::Notice));
        self.reports.push_back(Report::Failed(target, failure));
    }

    fn not_created(&mut self, creation: &Creation, failure: Failure, now: Time) {
        let exists = failure.kind == FailureKind::AlreadyExists;
        // A pod or Job in the way is read, and the plan then deals with it. Any other object in the
        // way may lack the labels that the watches select by, so that no later pass would see it.
        if !exists || !matches!(creation, Creation::Deployer(_) | Creation::Hook(..)) {
            let notice = failures::notice_of_refusal(creation, &failure.message);
            self.reports.extend(notice.map(Report::Notice));
            self.tries
                .refused(creation, &failure, &mut self.backoff, now);
            // Only the reply may have been lost, so what was absent a moment ago may exist now.
            if let Some(pass) = &mut self.pass {
                pass.seen.confirmed.clear();
            }
        }
        if exists {
            self.read_again(creation.read());
        }
    }

    /// The object was not as the plan assumed, so the rest of that plan is dropped too.
    fn read_again(&mut self, target: Read) {
        let Some(pass) = &mut self.pass else { return };
        pass.steps.clear();
        pass.steps
            .push_back(Step::Observe(self.backoff.delay(Setback::Conflict)));
        let anchor = pass.anchor.clone().filter(|anchor| *anchor != target);
        let reads = [target].into_iter().chain(anchor);
        pass.steps
            .extend(reads.map(|read| Step::reading(read, &self.context)));
    }
}
