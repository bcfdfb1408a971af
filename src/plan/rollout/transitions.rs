//! The writes that change a rollout's phase, and the events and metrics that follow each.

use chrono::SubsecRound;

use super::{Failure, Rollout, deadline};
use crate::api::{Attempt, Outcome, Phase, Progress, names};
use crate::plan::{
    Cancellation, Change, DeployerTimes, EventReason, Notice, Plan, Pod, Read, Revision, diagnosis,
};
use crate::text;

/// Limits the record, and the Warning events, of a rollout whose fault keeps changing.
const MAX_REPORTS: usize = 8;

impl Rollout<'_> {
    /// Moves a rollout that is under way on to the phase `to`, and keeps its diagnosis current.
    pub(super) fn advance(&self, to: Phase, deployer: Option<&Pod>) -> Plan {
        let mut attempt = self.revision.attempt.clone();
        let mut changes = vec![];
        let mut notices = vec![];
        if to > self.revision.phase {
            attempt.phase_since = Some(self.now);
            changes.push(Change::Phase(to));
            changes.extend(deployer.map(times_of));
            notices.push(self.moved(to));
        }
        if let Some(replacement) = &mut attempt.replacement
            && !replacement.created
        {
            replacement.created = true;
            changes.extend(deployer.map(times_of));
        }
        notices.extend(self.update_diagnosis(&mut attempt, deployer));
        let diagnose_again_at = diagnosis::next_change(self.seen, self.revision, self.now);
        self.record(attempt, changes, notices)
            .and(Plan::wake(diagnose_again_at))
    }

    /// Returns a Warning event the first time that each kind of fault is seen.
    fn update_diagnosis(&self, attempt: &mut Attempt, deployer: Option<&Pod>) -> Option<Notice> {
        let Some(found) = diagnosis::of_rollout(self.seen, self.revision, deployer, self.now)
        else {
            attempt.trouble = None;
            return None;
        };
        if attempt
            .trouble
            .as_ref()
            .is_some_and(|known| known.kind == found.kind)
        {
            return None;
        }
        attempt.trouble = Some(found.clone());
        if attempt.reported.contains(&found.kind) || attempt.reported.len() >= MAX_REPORTS {
            return None;
        }
        let message = format!("Rollout of {:?} is held up: {found}", self.revision.id.name);
        attempt.reported.push(found.kind);
        Some(self.revision.event(EventReason::RolloutStalled, &message))
    }

    pub(super) fn complete(&self, deployer: Option<&Pod>) -> Plan {
        let revision = self.revision;
        let name = &revision.id.name;
        let mut changes = vec![Change::Phase(Phase::Complete), Change::Desired(None)];
        changes.extend(deployer.map(times_of));
        let mut notices = self.ended(Phase::Complete, Outcome::Complete);
        if revision.cancellation.is_some() {
            changes.push(Change::Uncancel);
            changes.push(Change::Reason(revision.cause().to_owned()));
            let message = format!("Rollout of {name:?} succeeded before it could be cancelled");
            notices.extend(revision.events(EventReason::FailedCancellation, &message));
        }
        let seconds = (self.now - revision.attempt_started()).num_seconds().max(0);
        let message = format!("Rollout of {name:?} completed in {seconds}s");
        notices.extend(revision.events(EventReason::RolloutComplete, &message));
        let attempt = Attempt {
            outcome: Some(Outcome::Complete.into()),
            phase_since: Some(self.now),
            trouble: None,
            ..revision.attempt.clone()
        };
        self.record(attempt, changes, notices)
    }

    /// The same write closes the attempt, so that the phase New can afterwards only mean a retry.
    pub(super) fn fail(&self, failure: Failure) -> Plan {
        let revision = self.revision;
        let (outcome, reason) = self.outcome_of(failure);
        let (event, message) = self.event_for(failure, &reason);
        let mut changes = vec![
            Change::Phase(Phase::Failed),
            Change::Reason(text::line(&reason, text::MESSAGE)),
        ];
        let mut notices = self.ended(Phase::Failed, outcome);
        notices.extend(revision.events(event, &message));
        if let Failure::NotCreated | Failure::NotStarted(_) = failure {
            let late = deadline(revision).map(|deadline| self.now - deadline);
            notices.push(Notice::TimedOut {
                waiting_in: revision.phase,
                late: late.unwrap_or_default(),
            });
        }
        let mut attempt = Attempt {
            closed: true,
            outcome: Some(outcome.into()),
            config_at_fault: self.is_config_at_fault(outcome),
            phase_since: Some(self.now),
            ..revision.attempt.clone()
        };
        // Every other reason includes its cause. This one is OpenShift's text, word for word, so
        // the API server's refusal has to be kept beside it.
        if !matches!(failure, Failure::NotCreated) {
            attempt.trouble = None;
        }
        let keep_log = self.keep_log(outcome);
        if let Failure::Deployer(pod) = failure {
            changes.push(times_of(pod));
            // A pod that has failed stays failed, so the cache is proof enough.
            return keep_log.and(self.record(attempt, changes, notices));
        }
        self.confirm_deployer(keep_log.and(self.record(attempt, changes, notices)))
    }

    /// A cancelled rollout ends only when nothing can act for it any more.
    pub(super) fn finish_cancelling(&self) -> Plan {
        match self.seen.still_acting(self.revision, self.now) {
            Some(waiting) => self.stop_pods().and(waiting),
            None => self.fail(Failure::Cancelled),
        }
    }

    /// Closes the attempt of a rollout that something else failed, such as OpenShift before a
    /// migration, so that a retry of it is recognised. Only the latest rollout can be retried.
    pub(super) fn close_attempt(&self) -> Plan {
        if self.has_newer_sibling() {
            return Plan::idle();
        }
        let attempt = Attempt {
            closed: true,
            ..self.revision.attempt.clone()
        };
        self.record(attempt, vec![], vec![])
    }

    /// Starts a retry, with a new deadline and no record of hooks.
    pub(super) fn open_attempt(&self) -> Plan {
        let revision = self.revision;
        let attempt = Attempt {
            retries: revision.attempt.retries.saturating_add(1),
            started_at: Some(self.now.trunc_subsecs(0)),
            ..Attempt::default()
        };
        let frozen_replicas = revision.spec().map(|spec| spec.replicas);
        let changes = vec![
            Change::Phase(Phase::New),
            Change::Progress(Progress::default()),
            Change::Deployer(DeployerTimes::default()),
            Change::Desired(revision.desired.or(frozen_replicas)),
        ];
        let mut message = format!("Retrying the rollout of {:?}", revision.id.name);
        if revision.skips_hooks {
            message += ", without its hooks";
        }
        let mut notices = revision.events(EventReason::RolloutRetried, &message);
        notices.push(Notice::Moved {
            from: Phase::Failed,
            to: Phase::New,
            after: self.now - revision.attempt.phase_since.unwrap_or(self.now),
        });
        self.record(attempt, changes, notices)
    }

    /// Reads the deployer pod before `then`. It may exist, or have got further, without the cache
    /// knowing yet.
    pub(super) fn confirm_deployer(&self, then: Plan) -> Plan {
        if self.revision.is_podless() {
            return then;
        }
        self.seen
            .confirm(Read::Pod(names::deployer(&self.revision.id.name)), then)
    }

    /// One edit of the revision, or none if it would change nothing.
    pub(super) fn record(
        &self,
        attempt: Attempt,
        mut changes: Vec<Change>,
        notices: Vec<Notice>,
    ) -> Plan {
        if attempt != self.revision.attempt {
            changes.push(Change::Attempt(attempt));
        }
        if changes.is_empty() {
            return Plan::idle();
        }
        Plan::effect(self.revision.edit(changes), notices)
    }

    fn moved(&self, to: Phase) -> Notice {
        let revision = self.revision;
        let since = revision
            .attempt
            .phase_since
            .unwrap_or(revision.attempt_started());
        Notice::Moved {
            from: revision.phase,
            to,
            after: self.now - since,
        }
    }

    /// The metrics of a rollout's end. Hooks are counted here because the daemon serves the
    /// metrics, while a deployer pod may be what ran them.
    fn ended(&self, to: Phase, outcome: Outcome) -> Vec<Notice> {
        let revision = self.revision;
        let mut notices = vec![
            self.moved(to),
            Notice::Ended {
                strategy: revision.spec().map(|spec| spec.strategy.kind),
                outcome,
                after: self.now - revision.attempt_started(),
            },
        ];
        for (stage, run) in revision.progress.hooks.iter() {
            if let Some(outcome) = &run.outcome {
                notices.push(Notice::HookEnded {
                    stage,
                    succeeded: outcome.failure.is_none(),
                    after: outcome.at - run.started_at,
                });
            }
        }
        notices
    }
}

impl Revision {
    /// Cancels the rollout to make way for a newer one.
    pub fn supersede(&self) -> Plan {
        let name = &self.id.name;
        let message = format!("Cancelled the rollout of {name:?}: a newer revision replaces it");
        Plan::effect(
            self.edit(vec![Change::Cancel(Cancellation::Superseded)]),
            vec![self.event(EventReason::DeploymentCancelled, &message)],
        )
    }
}

fn times_of(deployer: &Pod) -> Change {
    Change::Deployer(DeployerTimes {
        created: Some(deployer.created),
        started: deployer.started,
        completed: deployer.own_exit().and_then(|exit| exit.at),
    })
}
