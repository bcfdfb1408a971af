//! Says whether the revision that should serve still works.
//!
//! Pods come and go in any cluster, so an outage needs evidence that lasts: a crash loop, or
//! another fault that has kept the application short of pods for a while. It then holds until the
//! application has been available for a while too. Nothing is rolled back because of it.

use chrono::{SubsecRound, TimeDelta};

use super::value::{Fallback, Outage, PodsHealth, Release, Standing};
use crate::api::{Diagnosis, HoldKind, Time, WorkloadState, after, earliest, total};
use crate::core::situation::Situation;
use crate::core::{diagnosis, traffic};
use crate::observed::{Container, Observed, Pod, Revision, State, WorkloadSpec};

/// How long a fault other than a crash loop has to keep the application short of pods.
const DEGRADED_AFTER: TimeDelta = TimeDelta::seconds(30);
/// A container with no readiness probe is ready for a moment between any two crashes.
const RECOVERED_AFTER: TimeDelta = TimeDelta::seconds(10);
/// The kubelet forgets a container's crashes once it has run for this long.
const BACK_OFF_RESET: TimeDelta = TimeDelta::minutes(10);

/// Whether the revisions that have requests have enough pods for them. A blue-green release can
/// wait for days with a full set of ready pods behind its preview, and those do not count.
pub fn is_available(situation: &Situation) -> bool {
    let count = |revisions: &[&Revision]| total(revisions.iter().map(|it| it.counts.available));
    let available = match traffic::revisions_with_requests(&situation.routing) {
        Some(named) if named.iter().any(|it| it.counts.available == 0) => 0,
        Some(named) => count(&named),
        None => count(&Vec::from_iter(situation.history.iter())),
    };
    let spec = situation.spec;
    available > 0 && available >= spec.strategy.bounds(spec.replicas).floor
}

/// Since when the workload has been as available, or as unavailable, as it is now.
fn availability_since(situation: &Situation) -> Time {
    let reported = situation.workload.reported;
    let stored = reported
        .availability_since
        .filter(|_| reported.is_available == is_available(situation));
    stored.unwrap_or(situation.now.trunc_subsecs(0))
}

/// How the workload stands by the pods of `serving`, while no rollout is under way.
pub fn after_rollout<'a>(situation: &Situation, serving: &'a Revision) -> Standing<'a> {
    if situation.spec.replicas == 0 || situation.spec.test {
        return complete(serving, PodsHealth::ScaledToZero, None);
    }
    if !is_available(situation) {
        return while_unavailable(situation, serving);
    }
    let recovered_at = after(availability_since(situation), RECOVERED_AFTER);
    match reported_outage(situation) {
        Some(outage) if situation.now < recovered_at => Standing {
            health_changes_at: Some(recovered_at),
            ..down(serving, outage)
        },
        _ => complete(serving, PodsHealth::Available, None),
    }
}

/// Adds an outage to a `standing` that is about a failed rollout or a change that waits. Either can
/// last for days, and the application may go down meanwhile.
pub fn between_rollouts(situation: &Situation, standing: &mut Standing) {
    let is_about_pods = standing.hold.as_ref().is_none_or(|hold| match hold.kind {
        HoldKind::AwaitingOrder => true,
        HoldKind::Unguarded => false,
        // A rollout is about to begin, and may be the cure.
        kind => kind.meaning().0 != WorkloadState::Progressing,
    });
    let Some(serving) = situation.history.serving().filter(|_| is_about_pods) else {
        return;
    };
    let of_pods = after_rollout(situation, serving);
    (standing.outage, standing.health_changes_at) = (of_pods.outage, of_pods.health_changes_at);
    if let Some((_, Release::Failed(fallback) | Release::Cancelled(fallback))) =
        &mut standing.rollout
        && standing.outage.is_some()
    {
        *fallback = Fallback::Down;
    }
}

pub const RECOVERED: &str = "The application is available again";

/// Whether an outage is over, once Degraded has given way to a state that is about something else. A
/// new rollout has yet to show that it is the cure.
pub fn has_recovered_beside(state: WorkloadState, is_available: bool) -> bool {
    is_available && !matches!(state, WorkloadState::Degraded | WorkloadState::Progressing)
}

/// For a command, which takes the daemon's word that there is an outage.
pub fn why_down(situation: &Situation) -> Option<String> {
    let reported = situation.workload.reported;
    let serving = situation.history.serving()?;
    (reported.state == Some(WorkloadState::Degraded)).then(|| match fault(situation, serving) {
        Some(found) => outage(serving, found).message,
        None => reported.message.to_owned(),
    })
}

fn while_unavailable<'a>(situation: &Situation, serving: &'a Revision) -> Standing<'a> {
    let (seen, spec, now) = (situation.seen, situation.spec, situation.now);
    let looping = unended_pods(seen, serving).filter(|pod| has_crash_loop(pod));
    if let Some(found) = diagnosis::first_fault(looping, now) {
        return down(serving, outage(serving, found));
    }
    let degraded_at = after(troubled_since(situation, serving), DEGRADED_AFTER);
    match (fault(situation, serving), reported_outage(situation)) {
        (None, Some(reported)) => down(serving, reported),
        (Some(found), reported) if now >= degraded_at || reported.is_some() => {
            down(serving, outage(serving, found))
        }
        (Some(found), _) => complete(
            serving,
            PodsHealth::Starting(Some(found)),
            Some(degraded_at),
        ),
        (None, None) => {
            let startups =
                unended_pods(seen, serving).filter_map(|pod| startup_deadline(spec, pod));
            let next_startup = startups.filter(|at| *at > now).min();
            let changes_at = earliest(next_startup, diagnosis::next_change(seen, serving, now));
            complete(serving, PodsHealth::Starting(None), changes_at)
        }
    }
}

/// At 0 replicas a workload is unavailable too, and that time does not count.
fn troubled_since(situation: &Situation, serving: &Revision) -> Time {
    let reported = situation.workload.reported;
    let has_wanted_pods_since = match reported.state {
        None | Some(WorkloadState::Healthy | WorkloadState::Degraded) => None,
        Some(WorkloadState::Progressing) => reported.state_since,
        // A scale-up leaves the other states as they are.
        Some(_) => {
            let oldest = unended_pods(situation.seen, serving)
                .map(|it| it.created)
                .min();
            oldest.max(reported.state_since)
        }
    };
    let since = has_wanted_pods_since.unwrap_or(situation.now);
    // Kubernetes calls a Deployment available without any pod, if `maxUnavailable` covers them all.
    let needs_no_pod = situation
        .spec
        .strategy
        .bounds(situation.spec.replicas)
        .floor
        == 0;
    match needs_no_pod && reported.is_available {
        true => since,
        false => since.max(availability_since(situation)),
    }
}

/// Adds an outage to `standing` if the revision that should serve while `latest` rolls out does
/// not.
pub fn during_rollout(situation: &Situation, latest: &Revision, standing: &mut Standing) {
    let Some(serving) = situation.history.serving() else {
        return;
    };
    let has_requests = match traffic::revisions_with_requests(&situation.routing) {
        Some(named) => named.iter().any(|it| it.number == serving.number),
        // Without steering, a rollout that moves is replacing those very pods.
        None => latest.awaits_approval() || latest.is_approved_to_start(),
    };
    if !has_requests || situation.spec.replicas == 0 || is_available(situation) {
        return;
    }
    let now = situation.now;
    let degraded_at = after(availability_since(situation), DEGRADED_AFTER);
    let has_lasted =
        now >= degraded_at || unended_pods(situation.seen, serving).any(has_crash_loop);
    match fault(situation, serving) {
        Some(found) if has_lasted => standing.outage = Some(outage(serving, found)),
        _ if now < degraded_at => standing.health_changes_at = Some(degraded_at),
        // A pod that is slow to start becomes a fault with no change to any object.
        _ => standing.health_changes_at = Some(after(now, DEGRADED_AFTER)),
    }
}

/// The outage that the status reports, if that is from after the latest rollout.
fn reported_outage(situation: &Situation) -> Option<Outage> {
    let (reported, latest) = (situation.workload.reported, situation.history.latest()?);
    // While the rollout went on, it was the revision before it that was down. A manual rollout that
    // has to wait is ahead in the status.
    let is_about_latest = reported.latest == (latest.number, Some(latest.phase))
        || (reported.latest.0 > latest.number && reported.latest.1.is_none());
    (reported.state == Some(WorkloadState::Degraded) && is_about_latest).then(|| Outage {
        fault: reported.fault.to_owned(),
        message: reported.message.to_owned(),
        is_carried_over: true,
    })
}

fn complete(latest: &Revision, pods: PodsHealth, changes_at: Option<Time>) -> Standing<'_> {
    Standing {
        rollout: Some((latest, Release::Complete(pods))),
        health_changes_at: changes_at,
        ..Standing::default()
    }
}

fn down(latest: &Revision, outage: Outage) -> Standing<'_> {
    Standing {
        outage: Some(outage),
        ..complete(latest, PodsHealth::Down, None)
    }
}

fn outage(revision: &Revision, found: Diagnosis) -> Outage {
    Outage {
        message: format!("{} is not available: {found}", revision.id.name),
        fault: found.kind,
        is_carried_over: false,
    }
}

/// A pod that has ended, such as an evicted one, has been replaced and explains nothing.
fn unended_pods<'a>(seen: &'a Observed, of: &'a Revision) -> impl Iterator<Item = &'a Pod> {
    seen.app_pods(of).filter(|pod| !pod.is_terminal())
}

/// What is wrong with the pods that are not simply starting.
fn fault(situation: &Situation, revision: &Revision) -> Option<Diagnosis> {
    let (spec, now) = (situation.spec, situation.now);
    let has_had_time = |pod: &&Pod| startup_deadline(spec, pod).is_none_or(|at| now >= at);
    let pods = unended_pods(situation.seen, revision).filter(has_had_time);
    diagnosis::first_fault(pods, now).or_else(|| diagnosis::of_refused_pods(revision))
}

/// If a container has not been ready since it started, it gets as long as a rollout would give it.
fn startup_deadline(spec: &WorkloadSpec, pod: &Pod) -> Option<Time> {
    let unready_since = pod.detail.as_ref()?.unready_since;
    let started = pod.containers().iter().filter_map(|it| match it.state {
        State::Running { since } if !it.ready && since >= unready_since => since,
        _ => None,
    });
    Some(after(started.max()?, spec.strategy.startup_allowance()))
}

fn has_crash_loop(pod: &Pod) -> bool {
    pod.containers().iter().any(is_crash_looping)
}

/// The kubelet restarts a container at once after its first exit, and backs off after the second.
fn is_crash_looping(container: &Container) -> bool {
    let Some(previous) = &container.previous else {
        return false;
    };
    match &container.state {
        State::Waiting { reason, .. } => {
            reason == "CrashLoopBackOff" && container.restart_count > 0
        }
        State::Exited(exit) => match (previous.at, exit.at) {
            (Some(earlier), Some(later)) => later < after(earlier, BACK_OFF_RESET),
            _ => false,
        },
        State::Running { .. } | State::Unknown => false,
    }
}
