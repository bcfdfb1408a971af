//! Observe, decide, act, and again, until a decision asks for nothing.

use std::sync::Arc;

use chrono::Utc;

use super::{Cluster, Error, Retry};
use crate::api::Time;
use crate::plan::WorkloadKey;
use crate::plan::config::StatusDebounce;
use crate::plan::{Action, Creation, Effect, Notice, Observed, Plan, Read, Refusal, Tried};
use crate::text;

/// Bounds a pass that loses every race, or whose writes something keeps undoing.
const MAX_ROUNDS: usize = 16;

/// Drives one workload for one controller. It remembers only what a restart may safely forget.
pub struct Driver {
    cluster: Arc<Cluster>,
    workload: Arc<WorkloadKey>,
    /// Read again after any conflict, because every decision rests on it.
    anchor: Option<Read>,
    actor: String,
    tried: Option<Tried>,
    status_debounce: StatusDebounce,
    refusals: Retry,
    errors: Retry,
}

pub struct Pass {
    pub wake_at: Option<Time>,
    pub failed: bool,
}

/// What one effect leaves the pass to do.
enum Then {
    DecideAgain,
    /// There is no reply to decide on. A watch event, or a registry's answer, starts the next pass.
    AwaitWatch,
    /// The object was not as it had been seen.
    Reread,
}

impl Driver {
    pub fn new(cluster: Arc<Cluster>, workload: Arc<WorkloadKey>, anchor: Option<Read>) -> Driver {
        Driver {
            cluster,
            workload,
            anchor,
            actor: crate::process::identity(),
            tried: None,
            status_debounce: StatusDebounce::default(),
            refusals: Retry::after_errors(),
            errors: Retry::after_errors(),
        }
    }

    /// Whatever goes wrong, the pass still wakes for the plan's deadline.
    pub async fn pass(&mut self, mut decide: impl FnMut(&Observed, Time) -> Plan) -> Pass {
        let mut seen = self.cluster.observe(&self.workload);
        let mut conflicts = Retry::after_conflicts();
        // Left alone for the rest of the pass, so that one object holds up no other.
        let mut settled: Vec<Read> = vec![];
        let (mut wake_at, mut failed) = (None, false);

        for round in 0..=MAX_ROUNDS {
            seen.actor.clone_from(&self.actor);
            seen.tried = self.tried.take();
            seen.credit_lost_reply();
            self.tried = seen.tried.clone();
            let now = Utc::now();
            let mut plan = self.status_debounce.apply(decide(&seen, now), &seen, now);
            plan.effects
                .retain(|effect| !settled.contains(&effect.action.target()));
            wake_at = plan.wake_at;
            if plan.effects.is_empty() || round == MAX_ROUNDS {
                failed |= !plan.effects.is_empty();
                break;
            }
            for effect in &plan.effects {
                let target = effect.action.target();
                let (result, is_void) = match self.take(effect, &mut seen).await {
                    Ok(Then::Reread) => {
                        tokio::time::sleep(conflicts.delay()).await;
                        (
                            self.reread(&target, &mut seen)
                                .await
                                .map(|()| Then::DecideAgain),
                            true,
                        )
                    }
                    result => (result, false),
                };
                if let Err(error) = &result {
                    let (namespace, config) = (&self.workload.namespace, &self.workload.name);
                    tracing::warn!(
                        namespace,
                        config,
                        ?target,
                        error = text::quote(&error.to_string()),
                        "request failed"
                    );
                    failed = true;
                }
                if !matches!(result, Ok(Then::DecideAgain)) {
                    settled.push(target);
                }
                if is_void {
                    break;
                }
            }
        }

        if failed {
            wake_at = wake_at
                .into_iter()
                .chain([Utc::now() + self.errors.delay()])
                .min();
        } else {
            self.errors.reset();
        }
        Pass { wake_at, failed }
    }

    async fn take(&mut self, effect: &Effect, seen: &mut Observed) -> Result<Then, Error> {
        let result = self
            .cluster
            .perform(&effect.action, &self.workload, seen)
            .await;
        if result.is_ok() {
            self.cluster.observer.performed(effect);
            effect
                .notices
                .iter()
                .for_each(|notice| self.publish(notice));
        }
        match (&effect.action, result) {
            (Action::Create(creation), result) => Ok(self.note_creation(creation, result, seen)),
            (Action::Delete { .. } | Action::Read(Read::Image(_)), Ok(())) => Ok(Then::AwaitWatch),
            (_, Ok(())) => Ok(Then::DecideAgain),
            (Action::Read(_), Err(error)) => Err(error),
            (action, Err(error)) => match (error.code(), action.object()) {
                (Some(409), Some(object)) => {
                    tracing::debug!(
                        namespace = object.namespace,
                        name = object.name,
                        "conflict; deciding again"
                    );
                    self.cluster.observer.conflicted(object.kind);
                    Ok(Then::Reread)
                }
                (Some(404), _) => Ok(Then::Reread),
                _ => Err(error),
            },
        }
    }

    /// A refusal is an observation like any other: the plan decides when to try again.
    fn note_creation(
        &mut self,
        creation: &Creation,
        result: Result<(), Error>,
        seen: &mut Observed,
    ) -> Then {
        let exists = result.as_ref().is_err_and(
            |error| matches!(error, Error::Refused(status) if status.is_already_exists()),
        );
        if exists && !matches!(creation, Creation::Revision { .. }) {
            return Then::Reread;
        }
        if result.is_ok()
            || !self
                .tried
                .as_ref()
                .is_some_and(|tried| tried.creation.is_same(creation))
        {
            self.refusals.reset();
        }
        let result = result.map_err(|error| {
            let (message, at) = (text::line(&error.to_string(), 2 * text::QUOTE), Utc::now());
            creation
                .refusal_notice(&message)
                .inspect(|notice| self.publish(notice));
            // Only the reply may have been lost, so what was absent a moment ago may not be now.
            seen.confirmed.clear();
            Refusal {
                message,
                at,
                retry_at: at + self.refusals.delay(),
                invalid: error.is_invalid(),
            }
        });
        self.tried = Some(Tried {
            creation: creation.clone(),
            result,
        });
        if exists {
            Then::Reread
        } else {
            Then::DecideAgain
        }
    }

    /// After a conflict nothing that was assumed holds, and the old write is never sent again.
    async fn reread(&self, target: &Read, seen: &mut Observed) -> Result<(), Error> {
        *seen = self.cluster.observe(&self.workload);
        for read in [target]
            .into_iter()
            .chain(self.anchor.as_ref().filter(|anchor| *anchor != target))
        {
            self.cluster.read(read, &self.workload, seen).await?;
        }
        Ok(())
    }

    fn publish(&self, notice: &Notice) {
        self.cluster.observer.noticed(notice);
        if let Notice::Event(event) = notice {
            self.cluster.events.record(event.clone());
        }
    }
}
