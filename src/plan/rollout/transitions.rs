//! The write behind each row of the state machine.

use chrono::SubsecRound;

use super::super::{
    Action, Change, Creation, DeployerTimes, EventReason, Notice, Plan, Pod, Read, SECOND,
    SUPERSEDED, after, diagnosis,
};
use super::deployer::Loss;
use super::{Failure, Rollout, deadline};
use crate::api::{
    Attempt, Diagnosis, Fence, Outcome, Phase, Progress, Replacement, Time, keys, names,
};
use crate::text;

/// How often one attempt's deployer is created again after being evicted or deleted.
const MAX_DISRUPTIONS: u32 = 3;
/// Bounds the record, and the Warning events, of a rollout whose fault keeps changing.
const MAX_REPORTS: usize = 8;

impl Rollout<'_> {
    pub(super) fn create_deployer(&self, deadline: Option<Time>) -> Plan {
        if self.revision.no_deployer {
            let cause = format!(
                "the annotation {} leaves its deployer pod to something else",
                keys::NO_DEPLOYER
            );
            return self.explain("foreign", cause);
        }
        if let Some(waiting) = self.wait_for_predecessors() {
            return waiting;
        }
        let creation = Creation::Deployer(self.revision.clone());
        let Some(refusal) = self.seen.refusal_of(&creation) else {
            return Plan::act(Action::Create(creation));
        };
        // Tries get closer together as the deadline nears, so that room made in time is used.
        let halfway =
            deadline.map(|deadline| after(refusal.at, ((deadline - refusal.at) / 2).max(SECOND)));
        let retry_at = halfway.map_or(refusal.retry_at, |halfway| halfway.min(refusal.retry_at));
        if self.now >= retry_at {
            return Plan::act(Action::Create(creation));
        }
        self.explain("refused", refusal.message.clone())
            .and(Plan::wake(retry_at))
    }

    /// Stores why there is no deployer pod, so that the timeout can say so even if another process fires it.
    fn explain(&self, kind: &str, cause: String) -> Plan {
        let trouble = Some(Diagnosis {
            kind: kind.into(),
            cause,
            advice: String::new(),
        });
        self.record(
            Attempt {
                trouble,
                ..self.revision.attempt.clone()
            },
            vec![],
            vec![],
        )
    }

    /// At most one deployer acts per config, and none beside what an earlier attempt left.
    pub(super) fn wait_for_predecessors(&self) -> Option<Plan> {
        let (seen, revision) = (self.seen, self.revision);
        let older = seen.siblings(revision).filter_map(|sibling| {
            seen.still_acting(sibling, self.now)
                .or_else(|| sibling.phase.is_in_progress().then(Plan::idle))
        });
        let is_earlier = |retries| retries < revision.attempt.retries;
        let jobs = seen
            .jobs_of(revision)
            .filter(|job| is_earlier(job.attempt_id.retries))
            .map(|job| job.delete());
        let pods = seen
            .rollout_pods(revision)
            .filter(|pod| is_earlier(pod.attempt_id.retries))
            .map(|pod| pod.clear_away(self.now));
        older
            .chain(jobs)
            .chain(pods)
            .chain(self.void_rollback())
            .reduce(Plan::and)
    }

    /// The last attempt's rollback may have a write on its way, which would bring old pods back beside
    /// this attempt's. That write names a version of the old revision, so any other makes it a conflict.
    fn void_rollback(&self) -> Option<Plan> {
        let fence = Fence {
            revision: self.revision.number,
            retries: self.revision.attempt.retries,
        };
        let old = self
            .seen
            .siblings(self.revision)
            .rfind(|it| it.phase == Phase::Complete && !it.deleting)?;
        (fence.retries > 0 && old.fence != fence).then(|| old.change(Change::Fence(fence)))
    }

    /// Follows a rollout that is under way, and keeps the diagnosis current.
    pub(super) fn advance(&self, to: Phase, pod: Option<&Pod>) -> Plan {
        let revision = self.revision;
        let mut attempt = revision.attempt.clone();
        let (mut changes, mut notices) = (vec![], vec![]);
        if to > revision.phase {
            attempt.phase_since = Some(self.now);
            changes.extend([Change::Phase(to)].into_iter().chain(pod.map(times)));
            notices.push(self.moved(to));
        }
        if let Some(replacement) = attempt
            .replacement
            .as_mut()
            .filter(|replacement| !replacement.created)
        {
            replacement.created = true;
            changes.extend(pod.map(times));
        }

        let found = diagnosis::of_rollout(self.seen, revision, pod, self.now);
        if found.as_ref().map(|found| &found.kind)
            != attempt.trouble.as_ref().map(|known| &known.kind)
        {
            let unreported = |found: &&Diagnosis| {
                !attempt.reported.contains(&found.kind) && attempt.reported.len() < MAX_REPORTS
            };
            if let Some(found) = found.as_ref().filter(unreported) {
                let message = format!("Rollout of {:?} is held up: {found}", revision.id.name);
                notices.push(revision.event(EventReason::RolloutStalled, &message));
                attempt.reported.push(found.kind.clone());
            }
            attempt.trouble = found;
        }
        self.record(attempt, changes, notices)
            .and(Plan::wake(diagnosis::next_change(
                self.seen, revision, self.now,
            )))
    }

    pub(super) fn replace_deployer(&self, loss: Loss) -> Plan {
        let previous = self.revision.attempt.replacement;
        let (cost, why) = match loss {
            Loss::Deleted => (1, "it was deleted"),
            Loss::Disrupted(why) => (1, why),
            Loss::ExpiredWhilePaused => {
                (0, "it met its active deadline while the rollout was paused")
            }
        };
        let disruptions = previous
            .map_or(0, |previous| previous.disruptions)
            .saturating_add(cost);
        if !self.is_built_in() || disruptions > MAX_DISRUPTIONS {
            return self.fail(Failure::DeployerLost);
        }
        let number = self.revision.attempt.id().replacements.saturating_add(1);
        let replacement = Some(Replacement {
            number,
            disruptions,
            wanted_at: self.now.trunc_subsecs(0),
            created: false,
        });
        let message = format!(
            "Replacing the deployer pod of {:?}: {why}",
            self.revision.id.name
        );
        let notices = vec![self.revision.event(EventReason::DeployerReplaced, &message)];
        self.confirmed(self.record(
            Attempt {
                replacement,
                trouble: None,
                ..self.revision.attempt.clone()
            },
            vec![],
            notices,
        ))
    }

    pub(super) fn complete(&self, pod: Option<&Pod>) -> Plan {
        let revision = self.revision;
        let name = &revision.id.name;
        let mut changes = vec![Change::Phase(Phase::Complete), Change::Desired(None)];
        changes.extend(pod.map(times));
        let mut notices = self.ended(Phase::Complete, Outcome::Complete);
        if revision.cancelled {
            changes.extend([
                Change::Uncancel,
                Change::Reason(revision.cause().to_owned()),
            ]);
            let message = format!("Rollout of {name:?} succeeded before it could be cancelled");
            notices.extend(revision.events(EventReason::FailedCancellation, &message));
        }
        let seconds = (self.now - revision.attempt_started()).num_seconds().max(0);
        notices.extend(revision.events(
            EventReason::RolloutComplete,
            &format!("Rollout of {name:?} completed in {seconds}s"),
        ));
        self.record(
            Attempt {
                outcome: Some(Outcome::Complete),
                phase_since: Some(self.now),
                trouble: None,
                ..revision.attempt.clone()
            },
            changes,
            notices,
        )
    }

    /// The same write closes the attempt, so that New can only be seen again after a retry.
    pub(super) fn fail(&self, failure: Failure) -> Plan {
        let revision = self.revision;
        let verdict = self.verdict(failure);
        let mut changes = vec![
            Change::Phase(Phase::Failed),
            Change::Reason(text::line(&verdict.reason, text::MESSAGE)),
        ];
        let mut notices = self.ended(Phase::Failed, verdict.outcome);
        notices.extend(revision.events(verdict.event, &verdict.message));
        if let Failure::NotCreated | Failure::NotStarted(_) = failure {
            let late = deadline(revision)
                .map(|deadline| self.now - deadline)
                .unwrap_or_default();
            notices.push(Notice::TimedOut {
                waiting_in: revision.phase,
                late,
            });
        }
        // The refusal is the one cause that the reason, which is OpenShift's to the letter, omits.
        let trouble = revision
            .attempt
            .trouble
            .clone()
            .filter(|_| matches!(failure, Failure::NotCreated));
        let attempt = Attempt {
            closed: true,
            outcome: Some(verdict.outcome),
            phase_since: Some(self.now),
            trouble,
            ..revision.attempt.clone()
        };
        if let Failure::Deployer(pod) = failure {
            changes.push(times(pod));
            // A pod that has failed stays failed, so here the cache is proof enough.
            return self.record(attempt, changes, notices);
        }
        self.confirmed(self.record(attempt, changes, notices))
    }

    /// A cancelled rollout has not ended until nothing acts for it.
    pub(super) fn wind_down(&self) -> Plan {
        match self.seen.still_acting(self.revision, self.now) {
            Some(waiting) => self.stop_pods().and(waiting),
            None => self.fail(Failure::Cancelled),
        }
    }

    /// For a rollout that something else failed, such as OpenShift before a migration.
    pub(super) fn close_attempt(&self) -> Plan {
        if self.has_newer_sibling() {
            return Plan::idle();
        }
        self.record(
            Attempt {
                closed: true,
                ..self.revision.attempt.clone()
            },
            vec![],
            vec![],
        )
    }

    pub(super) fn open_attempt(&self) -> Plan {
        let revision = self.revision;
        let retries = revision.attempt.retries.saturating_add(1);
        let attempt = Attempt {
            retries,
            started_at: Some(self.now.trunc_subsecs(0)),
            ..Attempt::default()
        };
        let changes = vec![
            Change::Phase(Phase::New),
            Change::Progress(Progress::default()),
            Change::Deployer(DeployerTimes::default()),
            Change::Desired(
                revision
                    .desired
                    .or(revision.spec().map(|spec| spec.replicas)),
            ),
        ];
        let mut notices = revision.events(
            EventReason::RolloutRetried,
            &format!("Retrying the rollout of {:?}", revision.id.name),
        );
        let after = self.now - revision.attempt.phase_since.unwrap_or(self.now);
        notices.push(Notice::Moved {
            from: Phase::Failed,
            to: Phase::New,
            after,
        });
        self.record(attempt, changes, notices)
    }

    /// The pod may exist, or have got further, without the cache knowing yet.
    fn confirmed(&self, then: Plan) -> Plan {
        if self.revision.is_podless() {
            then
        } else {
            self.seen
                .confirm(Read::Pod(names::deployer(&self.revision.id.name)), then)
        }
    }

    fn record(&self, attempt: Attempt, mut changes: Vec<Change>, notices: Vec<Notice>) -> Plan {
        if attempt != self.revision.attempt {
            changes.push(Change::Attempt(attempt));
        }
        if changes.is_empty() {
            Plan::idle()
        } else {
            Plan::effect(self.revision.edit(changes), notices)
        }
    }

    fn moved(&self, to: Phase) -> Notice {
        let since = self
            .revision
            .attempt
            .phase_since
            .unwrap_or(self.revision.attempt_started());
        Notice::Moved {
            from: self.revision.phase,
            to,
            after: self.now - since,
        }
    }

    fn ended(&self, to: Phase, outcome: Outcome) -> Vec<Notice> {
        let revision = self.revision;
        let strategy = revision.spec().map(|spec| spec.strategy.kind);
        let hooks = revision.progress.hooks.iter().filter_map(|(stage, run)| {
            let outcome = run.outcome.as_ref()?;
            Some(Notice::HookEnded {
                stage: *stage,
                succeeded: outcome.failure.is_none(),
                after: outcome.at - run.started_at,
            })
        });
        let ended = Notice::Ended {
            strategy,
            outcome,
            after: self.now - revision.attempt_started(),
        };
        [self.moved(to), ended].into_iter().chain(hooks).collect()
    }
}

impl super::Revision {
    /// Cancels the rollout in favour of a newer one.
    pub fn supersede(&self) -> Plan {
        let message = format!(
            "Cancelled the rollout of {:?}: a newer revision replaces it",
            self.id.name
        );
        let changes = vec![Change::Cancel, Change::Reason(SUPERSEDED.to_owned())];
        Plan::effect(
            self.edit(changes),
            vec![self.event(EventReason::DeploymentCancelled, &message)],
        )
    }
}

fn times(pod: &Pod) -> Change {
    let completed = pod.own_exit().and_then(|exit| exit.at);
    Change::Deployer(DeployerTimes {
        created: Some(pod.created),
        started: pod.started,
        completed,
    })
}
