//! Freezes the policy on the revision, when its first step begins.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::Break;

use crate::api::{
    Cause, DEFAULT_DRAIN, DEFAULT_MAX_RESTARTS, GatesRun, Phase, PolicySpec, Router, Step,
    StepsRun, UnknownFields,
};
use crate::plan::strategy::{Flow, Next, StrategyRun};
use crate::plan::traffic::{self, Routing};
use crate::plan::{EventReason, Plan, Read, SECOND, after, policy};

impl StrategyRun<'_> {
    pub(super) fn begin_steps(&self) -> Flow {
        let (Some(config), Some(routing)) = (&self.seen.config, &self.routing) else {
            return self.await_policy("its config is gone, or cannot be read");
        };
        let skipped = self.why_steps_are_skipped();
        // The stored time is rounded down to the second.
        let begins_at = after(self.new.created, policy::APPLIED_WITHIN + SECOND);
        if skipped.is_none() && self.now < begins_at {
            return Break(self.hold(Plan::wake(begins_at)).into());
        }
        let policy = match policy::of(self.seen, config, self.spec) {
            Ok(policy) => policy,
            Err(why) => return self.await_policy(&why.to_string()),
        };

        let mut run = self.first_record(policy, routing);
        let mut notices = vec![];
        if let Some(why) = skipped.filter(|_| !run.steps.is_empty()) {
            run.steps.clear();
            run.gates = None;
            let message = format!("Rollout of {:?} skips its steps, {why}", self.new.id.name);
            notices.push(self.new.event(EventReason::StepsSkipped, &message));
        }
        // The policy may have come after the revision, as it does from Helm.
        let reads = routing.read_conflicts();
        if !reads.only_waits() {
            return Break(reads.into());
        }
        let splits_requests = Step::any_splits(&run.steps)
            && self
                .old
                .is_some_and(|old| old.replicas == 0 || old.available() > 0);
        if let Some(conflict) = routing.conflict_for(splits_requests) {
            return self.await_policy(&conflict.to_string());
        }
        // A stale copy of any of these could let the revision out unguarded.
        let mut plan = routing.confirm(self.enter(run, notices));
        if let Some(policy) = &self.seen.policy {
            plan = self.seen.confirm(policy.id.read(), plan);
        }
        let plan = self.seen.confirm(Read::Config, plan);
        Break(self.confirm_older_revisions(plan).into())
    }

    /// `policy` is absent if the user has removed the annotation since the revision was made.
    fn first_record(&self, policy: Option<&PolicySpec>, routing: &Routing) -> StepsRun {
        let has_served = self.old.is_some() && !self.spec.test;
        let router = if !has_served || (!routing.is_asked_for() && routing.is_at_rest()) {
            Router::Pods
        } else if routing.has_route() {
            Router::Route
        } else {
            Router::Service
        };
        let traffic = policy.and_then(|policy| policy.traffic.as_ref());
        StepsRun {
            steps: policy.map(|it| it.steps.clone()).unwrap_or_default(),
            router,
            drain: traffic.map_or(DEFAULT_DRAIN, |traffic| traffic.drain),
            max_restarts: policy.map_or(DEFAULT_MAX_RESTARTS, |it| it.max_restarts),
            position: 0,
            entered_at: self.now,
            weight: 0,
            skipped_from: None,
            skipped_in_outage: BTreeSet::new(),
            restarts_before: BTreeMap::new(),
            gates: policy
                .and_then(|it| GatesRun::begin(it, self.now))
                .map(Box::new),
            prolonged_at: None,
            timed_out_at: None,
            stopped_at: None,
            down_since: None,
            unknown: UnknownFields::default(),
        }
    }

    fn why_steps_are_skipped(&self) -> Option<&'static str> {
        let Some(old) = self.old else {
            return Some("because no revision serves yet");
        };
        if self.new.is_undo && !self.has_only_failed_before() {
            return Some("because it is an undo");
        }
        if self.spec.test {
            return Some("because a test config runs no pods between rollouts");
        }
        // Helm's rollback is such a return. After `latest`, an image's tag may have moved.
        let mut causes = self.new.details.iter().flat_map(|details| &details.causes);
        let is_return = self.new.template == old.template
            && self.new.tracked().has_content_of(old.tracked())
            && self.new.number > old.number + 1
            && causes.all(|cause| cause.kind != Cause::Manual);
        is_return.then_some("because it returns to the template that serves")
    }

    /// Whether earlier revisions had this template and content, and none of them completed. An undo to such a
    /// revision is one more try at a release, and no way back.
    fn has_only_failed_before(&self) -> bool {
        let siblings = self.seen.siblings(self.new);
        let mut tries = siblings
            .filter(|it| it.is_same_release_as(self.new))
            .peekable();
        tries.peek().is_some() && tries.all(|it| it.phase != Phase::Complete)
    }

    /// The user's own Services and routes are not watched, so this looks again by itself.
    pub(super) fn await_policy(&self, why: &str) -> Flow {
        self.wait(why).map_break(|next| match next {
            Next::Do(plan) => plan
                .and(Plan::wake(after(self.now, traffic::READ_AGAIN_AFTER)))
                .into(),
            exit => exit,
        })
    }
}
