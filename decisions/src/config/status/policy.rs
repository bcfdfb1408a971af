//! The part of a config's status that is about its policy and its tracked objects.
//!
//! If a plan from here has effects, they have to come before the status is written.

use chrono::TimeDelta;

use crate::api::ConditionKind::{CopiesIntact, PolicyReady};
use crate::api::ConditionStatus::{False, True, Unknown};
use crate::api::{ConditionKind, PolicyStatus, Reason, Status, after};
use crate::config::reconcile::Reconcile;
use crate::config::tracking;
use crate::core::admission::Unready;
use crate::core::standing::HoldKind;
use crate::core::standing::conditions::{self, ConditionUpdate};
use crate::core::{record, traffic};
use crate::observed::{Kind, Read, Revision};
use crate::plan::Plan;
use crate::text;

/// The status names this many of the objects through which requests ignore the weights.
const MAX_BYPASSES: usize = 10;
/// How often they are looked for again, while they hold no revision back.
const READ_AGAIN_AFTER: TimeDelta = TimeDelta::seconds(30);

pub fn report(reconcile: &Reconcile, unready: Option<Unready>, status: &mut Status) -> Plan {
    let situation = reconcile.situation;
    let hold = unready.as_ref().map(|it| &it.hold);
    let update = reconcile.policy_name().map(|_| match hold {
        Some(hold) if hold.kind == HoldKind::Policy => {
            ConditionUpdate::new(False, &hold.message).because(Reason::PolicyNotReady)
        }
        Some(hold) => ConditionUpdate::new(Unknown, &hold.message).because(Reason::AwaitingTraffic),
        None => ConditionUpdate::new(
            True,
            traffic::kept_port(&situation.routing).unwrap_or_default(),
        ),
    });
    conditions::set(&mut status.conditions, PolicyReady, update, reconcile.now);

    let undelivered =
        record::why_undelivered(reconcile.situation).map(|why| ConditionUpdate::new(False, why));
    conditions::set(
        &mut status.conditions,
        ConditionKind::Notified,
        undelivered,
        reconcile.now,
    );

    let run = situation.running_steps();
    let of_rollout = || run.and(situation.history.latest()?.policy.as_deref());
    let Some(name) = reconcile.policy_name().or_else(of_rollout) else {
        status.policy = None;
        return Plan::idle();
    };
    let count = |number: usize| u32::try_from(number).unwrap_or(u32::MAX);
    let mut report = PolicyStatus {
        name: text::quote(name),
        step: run.map(|run| count(run.number())),
        steps: run.map(|run| count(run.listed().count())),
        weight: run.map(|run| run.weight.into()),
        waiting: unready.as_ref().and_then(|it| it.wait),
        ..PolicyStatus::default()
    };
    let plan = report_bypasses(reconcile, &mut report, status);
    status.policy = Some(Box::new(report));
    plan.and(Plan::wake(hold.and_then(|hold| hold.until)))
}

/// They are looked for when the policy changes or becomes ready, at each new revision, and between
/// rollouts for as long as there are any.
fn report_bypasses(reconcile: &Reconcile, report: &mut PolicyStatus, next: &Status) -> Plan {
    let (seen, routing) = (reconcile.seen, &reconcile.situation.routing);
    let Some(policy) = seen.policy.as_ref().filter(|_| routing.is_asked_for()) else {
        return Plan::idle();
    };
    report.observed_generation = policy.generation;
    let status = &reconcile.config.status;
    let is_rolling_out = reconcile.history.is_rolling_out();
    let current = status.policy.as_ref().filter(|stored| {
        (&stored.name, stored.observed_generation) == (&report.name, policy.generation)
            && status.latest_version == next.latest_version
            && status.is_true(PolicyReady) == next.is_true(PolicyReady)
            && (stored.bypasses.is_empty() || is_rolling_out)
            && !seen.confirmed.contains(&Read::OtherServices)
    });
    if let Some(stored) = current {
        report.bypasses.clone_from(&stored.bypasses);
        return Plan::idle();
    }
    if let Some(reads) = traffic::read_conflicts(routing) {
        return reads;
    }
    let conflicts = traffic::find_conflicts(routing)
        .into_iter()
        .take(MAX_BYPASSES);
    report.bypasses = conflicts.map(|it| it.to_string()).collect();
    Plan::wake((!report.bypasses.is_empty()).then(|| after(reconcile.now, READ_AGAIN_AFTER)))
}

pub fn report_content(reconcile: &Reconcile, status: &mut Status) -> Plan {
    let (history, tracking, now) = (reconcile.history, reconcile.tracking, reconcile.now);
    let is_due = tracking.is_involved() && reconcile.due().is_some();
    status.tracked = tracking::status(tracking, is_due, now).map(Box::new);

    let serving = history.serving().map(|serving| serving.number);
    let runs = |it: &&Revision| it.phase.is_in_progress() || Some(it.number) == serving;
    let has_copies = |it: &&Revision| it.tracked().copies().next().is_some();
    let running = Vec::from_iter(history.iter().filter(runs).filter(has_copies));
    let read_again = Plan::wake(tracking.objects.read_again_at(now));
    if running.is_empty() || reconcile.seen.why_unavailable(Kind::Copy).is_some() {
        conditions::set(&mut status.conditions, CopiesIntact, None, now);
        return read_again;
    }
    let (plan, loss) = tracking::mend_copies(tracking, &running, now);
    let update = match loss {
        Some(why) => ConditionUpdate::new(False, why),
        None => ConditionUpdate::new(True, ""),
    };
    conditions::set(&mut status.conditions, CopiesIntact, Some(update), now);
    plan.and(read_again)
}
