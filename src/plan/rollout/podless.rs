//! A rollout that the daemon runs itself, with the strategy code that a deployer pod would use.

use super::super::strategy::{self, Assignment, Exit, Next};
use super::super::{Action, Change, Effect, Event, EventReason, Notice, Plan};
use super::{Failure, Rollout};
use crate::api::Phase;

impl Rollout<'_> {
    pub(super) fn execute(&self) -> Plan {
        let assignment = Assignment {
            revision: self.revision.id.name.clone(),
            attempt_id: self.revision.attempt.id(),
            until: None,
        };
        match strategy::next(self.seen, &assignment, self.now) {
            // A diagnosis has its turn only now, as two edits of one version would conflict.
            Next::Do(plan) if plan.effects.is_empty() => {
                plan.and(self.advance(Phase::Running, None))
            }
            Next::Do(plan) => Plan {
                effects: plan
                    .effects
                    .into_iter()
                    .map(|effect| self.narrated(effect))
                    .collect(),
                ..plan
            },
            Next::Exit(Exit::Done | Exit::Reached(_)) => self.complete(None),
            Next::Exit(Exit::NoProgress(why)) => self.fail(Failure::NoProgress(&why)),
            Next::Exit(Exit::HookFailed(why)) => self.fail(Failure::Hook(&why)),
            // The state machine has dealt with every other reason to stand down.
            Next::Exit(Exit::StoodDown(why)) => self.fail(Failure::Unreadable(&why)),
        }
    }

    /// There is no deployer's log, so the revision's own events tell what that would have.
    fn narrated(&self, mut effect: Effect) -> Effect {
        let about = self.revision.id.subject();
        let copies = effect.notices.iter().filter_map(|notice| match notice {
            Notice::Event(event) if event.about != about => {
                Some((event.reason, event.message.clone()))
            }
            _ => None,
        });
        let mut told: Vec<_> = copies.collect();
        if let Action::Edit { revision, changes } = &effect.action {
            told.extend(changes.iter().filter_map(|change| match change {
                Change::Replicas(size) => Some((
                    EventReason::ReplicationControllerScaled,
                    format!("Scaling {} to {size}", revision.name),
                )),
                _ => None,
            }));
        }
        effect
            .notices
            .extend(told.into_iter().map(|(reason, message)| {
                Notice::Event(Event {
                    about: about.clone(),
                    reason,
                    message,
                })
            }));
        effect
    }
}
