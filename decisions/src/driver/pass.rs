//! What a driver holds from the start of a pass to its end.

use std::collections::VecDeque;
use std::sync::Arc;

use chrono::TimeDelta;

use super::interface::{Call, Target};
use crate::observed::{Object, Observed, Read};
use crate::plan::{Action, Effect};
use crate::wire::request::{self, Context, Reply, Request};
use crate::wire::{Invalid, Watch};

#[derive(Clone)]
pub struct Pass {
    /// A snapshot of the cache, with every reply since then applied to it.
    pub seen: Observed,
    pub anchor: Option<Read>,
    /// What is left of the current plan. The first step is the one in flight.
    pub steps: VecDeque<Step>,
    /// What this pass acts on no further, because a request failed or its result is not known yet.
    pub left_alone: Vec<Target>,
    pub failed: bool,
    pub decisions: usize,
}

#[derive(Clone)]
pub enum Step {
    Send(Arc<Call>),
    Observe(TimeDelta),
    /// The effect's request cannot be built.
    Unsendable(Arc<Effect>, Invalid),
}

impl Step {
    pub(super) fn reading(read: Read, context: &Context) -> Step {
        let request = request::of_read(&read, &context.workload);
        let effect = Effect::new(Action::Read(read), vec![]);
        Step::Send(Arc::new(Call { effect, request }))
    }
}

impl Pass {
    pub(super) fn new(seen: Observed, anchor: Option<Read>) -> Pass {
        Pass {
            seen,
            anchor,
            steps: VecDeque::new(),
            left_alone: vec![],
            failed: false,
            decisions: 0,
        }
    }

    /// Queues a plan's effects as far as its first reads. What those show may change the rest of
    /// the plan, so the decision is made again before any more is sent.
    pub(super) fn queue(&mut self, effects: Vec<Effect>, context: &Context) {
        let mut is_reading = false;
        for effect in effects {
            let is_read = matches!(effect.action, Action::Read(_));
            if is_reading && !is_read {
                return;
            }
            let reads = effect.outstanding_reads(&self.seen.confirmed);
            if reads.is_empty() {
                is_reading |= self.queue_one(effect, context) && is_read;
            } else if !reads.iter().any(|read| self.has_failed(read)) {
                let steps = reads.into_iter().map(|read| Step::reading(read, context));
                return self.steps.extend(steps);
            }
        }
    }

    fn has_failed(&self, read: &Read) -> bool {
        self.left_alone.contains(&Target::Objects(read.clone()))
    }

    /// Returns false if the effect's object is left alone.
    fn queue_one(&mut self, effect: Effect, context: &Context) -> bool {
        let request = request::of(&effect.action, context);
        let target = Target::of(&effect.action, request.as_ref().ok());
        if target.is_some_and(|target| self.left_alone.contains(&target)) {
            return false;
        }
        self.steps.push_back(match request {
            Ok(request) => Step::Send(Arc::new(Call { effect, request })),
            Err(why) => Step::Unsendable(Arc::new(effect), why),
        });
        true
    }

    /// Applies a reply to what is seen, so that the next decision need not wait for the watch.
    pub(super) fn take_in(&mut self, call: &Call, reply: Reply) {
        match (&call.request, reply) {
            (Request::Get(name) | Request::Copy { source: name, .. }, Reply::Object(object))
            | (Request::Create { name, .. }, Reply::Created { object, .. }) => {
                self.seen.replace(name, object);
            }
            (Request::Patch { object: id, .. }, Reply::Object(object)) => {
                self.seen.replace(&id.object_name(), object);
            }
            (
                Request::Copy { .. },
                Reply::Created {
                    object: Some(copy), ..
                },
            ) => {
                self.seen.replace(&copy.id().object_name(), Some(copy));
            }
            (Request::GetFrozenSpec(revision), Reply::FrozenSpec(spec)) => {
                self.seen.frozen = Some((revision.name.clone(), spec));
            }
            (Request::ProbeFences(_), Reply::Fences(are_in_force)) => {
                self.seen.has_fences = Some(are_in_force)
            }
            (Request::List(watch), Reply::List(objects)) => self.replace_all(*watch, objects),
            // Their results come later, from a watch or in the background, and start a new pass.
            (Request::Delete { .. } | Request::Ask(_), _) => {
                self.left_alone
                    .extend(Target::of(&call.effect.action, Some(&call.request)));
            }
            _ => {}
        }
        if let Action::Read(read) = &call.effect.action {
            self.seen.confirmed.push(read.clone());
        }
    }

    fn replace_all(&mut self, watch: Watch, objects: Vec<Object>) {
        self.seen.retain(|object| Watch::of(object) != watch);
        for object in objects {
            self.seen.insert(object);
        }
    }
}
