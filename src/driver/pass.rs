//! What a driver holds from the start of a pass to its end.

use std::collections::VecDeque;
use std::sync::Arc;

use chrono::TimeDelta;

use super::{Call, Target};
use crate::plan::{Action, Effect, Object, Observed, Read};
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

    pub(super) fn queue(&mut self, effect: Effect, context: &Context) {
        let request = request::of(&effect.action, context);
        let target = Target::of(&effect.action, request.as_ref().ok());
        if target.is_some_and(|target| self.left_alone.contains(&target)) {
            return;
        }
        self.steps.push_back(match request {
            Ok(request) => Step::Send(Arc::new(Call { effect, request })),
            Err(why) => Step::Unsendable(Arc::new(effect), why),
        });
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
