//! Remembers what has become of recent tries at creating objects.
//!
//! A refusal is shown to the next decision like any other observation. So it is the plan that says
//! when to try again and when to give up, and a hook's pod is never created a second time.

use super::interface::{Backoff, Failure, FailureKind, Setback};
use crate::api::Time;
use crate::observed::{CreationKey, Observed, OwnerRevision, Read, Refusal, Tried};
use crate::plan::Creation;
use crate::text;
use crate::wire::request::Reply;

/// The warnings about a revision go into its workload's status.
const MAX_WARNINGS: usize = 10;
/// More than one workload has refused at a time. An older refusal is of no more interest.
const MAX_TRIES: usize = 8;

/// Oldest first.
#[derive(Clone, Default, PartialEq, Hash)]
pub struct Tries(pub Vec<Tried>);

impl Tries {
    pub(super) fn created(&mut self, creation: &Creation, reply: &Reply) {
        let key = creation.key();
        self.0.retain(|it| it.key.object != key.object);
        // Decisions ask only about the latest of these successes.
        if !matches!(creation, Creation::Revision { .. } | Creation::Hook(..)) {
            return;
        }
        self.0.retain(|it| it.result.is_err());
        let warnings = match reply {
            Reply::Created { warnings, .. } => warnings.as_slice(),
            _ => &[],
        };
        let warnings = warnings.iter().take(MAX_WARNINGS);
        let warnings = warnings.map(|it| text::line(it, text::MESSAGE)).collect();
        self.add(key, Ok(()), warnings);
    }

    pub(super) fn refused(
        &mut self,
        creation: &Creation,
        failure: &Failure,
        backoff: &mut impl Backoff,
        now: Time,
    ) {
        let key = creation.key();
        if self.0.iter().all(|it| it.key != key) {
            backoff.reset(Setback::Refusal);
        }
        let refusal = Refusal {
            message: text::line(&failure.message, 2 * text::QUOTE),
            at: now,
            retry_at: now + backoff.delay(Setback::Refusal),
            invalid: failure.kind == FailureKind::Invalid,
        };
        self.0.retain(|it| it.key.object != key.object);
        self.add(key, Err(refusal), vec![]);
    }

    fn add(&mut self, key: CreationKey, result: Result<(), Refusal>, warnings: Vec<String>) {
        if self.0.len() >= MAX_TRIES {
            self.0.remove(0);
        }
        // Every workload's driver may wait at once, and most have just one try.
        self.0.reserve_exact(1);
        self.0.push(Tried {
            key,
            result,
            warnings,
        });
    }

    /// If a hook's pod or Job exists although its creation seemed to fail, only the reply was lost.
    /// It then counts as created. Otherwise it would be created again if someone deleted it.
    pub(super) fn notice_lost_replies(&mut self, seen: &Observed) {
        for Tried { key, result, .. } in &mut self.0 {
            let found = match &key.object {
                Read::Pod(name) => seen
                    .pod(name)
                    .filter(|pod| pod.role.hook_stage().is_some())
                    .map(|pod| (&pod.owner, pod.attempt_id)),
                Read::Job(name) => seen.job(name).map(|job| (&job.owner, job.attempt_id)),
                _ => None,
            };
            if let Some((OwnerRevision::Revision { uid, .. }, attempt)) = found
                && *uid == key.owner
                && key.attempt.is_some_and(|it| it.retries == attempt.retries)
            {
                *result = Ok(());
            }
        }
    }
}
