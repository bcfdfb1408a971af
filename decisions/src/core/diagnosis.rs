//! Says what is wrong with a rollout's pods, and which command shows more.

use chrono::TimeDelta;

use crate::api::{Diagnosis, HookRun, HookStage, Time, after};
use crate::observed::{Container, Ending, Exit, Observed, Pod, PodPhase, Revision, Role, State};
use crate::plan::ContainerLog;
use crate::text::quote;

/// How long a node may take to set up a pod's volumes and network before that is reported.
const SETUP_ALLOWANCE: TimeDelta = TimeDelta::seconds(10);

/// What holds up a rollout that is under way.
pub fn of_rollout(
    seen: &Observed,
    revision: &Revision,
    deployer: Option<&Pod>,
    now: Time,
) -> Option<Diagnosis> {
    // A deployer that has exited holds nothing up. It often has only passed on another's failure.
    let deployer = deployer.filter(|pod| !pod.is_failing());
    if let Some(found) = deployer.and_then(|pod| blame(pod, now)) {
        return Some(within("deployer pod", found));
    }
    of_workload(seen, revision, now)
}

/// What is wrong with the running hook or, if no hook is running, with the revision's own pods.
pub fn of_workload(seen: &Observed, revision: &Revision, now: Time) -> Option<Diagnosis> {
    if let Some((stage, run)) = revision.progress.hooks.running() {
        let found = of_hook(seen, revision, stage, run, now)?;
        return Some(within(&format!("{stage} hook"), found));
    }
    let found = match first_fault(seen.app_pods(revision), now) {
        Some(found) => found,
        None => of_refused_pods(revision)?,
    };
    Some(within("new pods", found))
}

/// Why the API server refuses to create the revision's pods, if it does.
pub fn of_refused_pods(revision: &Revision) -> Option<Diagnosis> {
    Some(refused(revision.pod_refusal.as_ref()?, revision))
}

fn of_hook(
    seen: &Observed,
    revision: &Revision,
    stage: HookStage,
    run: &HookRun,
    now: Time,
) -> Option<Diagnosis> {
    if let Some(message) = &run.refusal {
        return Some(refused(message, revision));
    }
    // A pod that has stopped holds nothing up, as the deployer is about to act on its outcome.
    let pods = seen
        .rollout_pods(revision)
        .filter(|pod| pod.role.hook_stage() == Some(stage))
        .filter(|pod| !pod.has_stopped(now) && !pod.is_failing());
    first_fault(pods, now)
}

/// The next time at which a pod that is only slow so far starts to count as stuck.
pub fn next_change(seen: &Observed, revision: &Revision, now: Time) -> Option<Time> {
    let mut deadlines = vec![];
    for pod in seen.app_pods(revision).chain(seen.rollout_pods(revision)) {
        deadlines.extend(pod.containers().iter().filter_map(probe_deadline));
        deadlines.extend(setup_deadline(pod));
    }
    deadlines.into_iter().filter(|at| *at > now).min()
}

/// Blames the oldest faulty pod, so that the answer does not move from one replica to another.
/// Pods that have ended come last, because they have been replaced and are never cleaned up.
pub fn first_fault<'a>(pods: impl Iterator<Item = &'a Pod>, now: Time) -> Option<Diagnosis> {
    blame(first_faulty(pods, now)?, now)
}

/// The log of the container that [`first_fault`] blames, if that container has run.
pub fn telling_log<'a>(pods: impl Iterator<Item = &'a Pod>, now: Time) -> Option<ContainerLog> {
    let pod = first_faulty(pods, now)?;
    let (container, _) = faulty_container(pod, now)?;
    let previous = match container.state {
        State::Exited(_) => false,
        State::Running { .. } => container.previous.is_some(),
        State::Waiting { .. } | State::Unknown if container.previous.is_some() => true,
        State::Waiting { .. } | State::Unknown => return None,
    };
    Some(ContainerLog {
        pod: pod.id.name.clone(),
        container: container.name.clone(),
        previous,
    })
}

/// How the container that has restarted most last ended, and the log of that run. The pod may be
/// ready again by now.
pub fn of_restarts(pod: &Pod) -> Option<(Diagnosis, ContainerLog)> {
    let container = pod.containers().iter().max_by_key(|it| it.restart_count)?;
    let (exit, run) = match container.exit() {
        Some(exit) => (exit, Run::Current),
        None => (container.previous.as_ref()?, Run::Previous),
    };
    let log = ContainerLog {
        pod: pod.id.name.clone(),
        container: container.name.clone(),
        previous: matches!(run, Run::Previous),
    };
    Some((exited(pod, container, exit, run), log))
}

fn first_faulty<'a>(pods: impl Iterator<Item = &'a Pod>, now: Time) -> Option<&'a Pod> {
    let mut pods: Vec<_> = pods
        .filter(|pod| pod.deletion_deadline.is_none() && pod.detail.is_some())
        .filter(|pod| !(pod.ready && pod.role == Role::App))
        .collect();
    pods.sort_by_key(|pod| (pod.is_terminal(), pod.created, &pod.id.name));
    pods.into_iter().find(|pod| blame(pod, now).is_some())
}

/// What is wrong with one pod, if anything is.
pub fn blame(pod: &Pod, now: Time) -> Option<Diagnosis> {
    if pod.own_phase() == PodPhase::Succeeded {
        return None;
    }
    if let Some(found) = fault_of_pod(pod, now) {
        return Some(found.advise(describe(pod)));
    }
    faulty_container(pod, now).map(|(_, found)| found)
}

/// Whether one of its containers has crashed or cannot be started, as opposed to being slow.
pub fn cannot_run(pod: &Pod) -> bool {
    let mut containers = pod.containers().iter();
    containers.any(|container| fault_of_container(pod, container).is_some())
}

/// The first faulty container in the pod's spec is the cause. Container statuses are sorted by
/// name, and finish times are rounded to the second, so neither gives the order of failures.
fn faulty_container(pod: &Pod, now: Time) -> Option<(&Container, Diagnosis)> {
    let containers = || pod.containers().iter();
    containers()
        .find_map(|container| Some((container, fault_of_container(pod, container)?)))
        .or_else(|| {
            containers().find_map(|container| Some((container, never_ready(pod, container, now)?)))
        })
}

/// A fault that belongs to no single container.
fn fault_of_pod(pod: &Pod, now: Time) -> Option<Diagnosis> {
    let detail = pod.detail.as_ref()?;
    match &detail.ended {
        Some(Ending::Disrupted(why)) => {
            return Some(Diagnosis::new(
                "disrupted",
                format!("stopped by its node: {}", quote(why)),
            ));
        }
        Some(Ending::ActiveDeadline) => {
            return Some(Diagnosis::new("expired", "ran past activeDeadlineSeconds"));
        }
        None => {}
    }
    if let Some(message) = &detail.unschedulable {
        let cause = format!("cannot be scheduled: {}", quote(message));
        return Some(Diagnosis::new(Diagnosis::UNSCHEDULABLE, cause));
    }
    let mounts = detail.awaited_mounts.as_ref()?;
    if now < setup_deadline(pod)? {
        return None;
    }
    let mut cause = "still waiting for volumes or network".to_owned();
    if !mounts.is_empty() {
        cause += &format!(" (it mounts {})", quote(&mounts.join(", ")));
    }
    Some(Diagnosis::new("setup", cause))
}

/// Which run of a container an exit belongs to.
#[derive(Clone, Copy)]
enum Run {
    Current,
    Previous,
}

fn fault_of_container(pod: &Pod, container: &Container) -> Option<Diagnosis> {
    let previous = container.previous.as_ref();
    // Init containers and hooks are meant to exit with 0. An application's container that was
    // restarted after doing so is meant to keep running.
    let must_not_exit = pod.role == Role::App && previous.is_some_and(|exit| exit.code == 0);
    let if_faulty = |exit: &Exit, run| {
        (exit.code != 0 || must_not_exit).then(|| exited(pod, container, exit, run))
    };
    match &container.state {
        // A sidecar is killed when its pod fails, so its exit is not the cause.
        State::Exited(_) if container.sidecar && pod.own_phase() == PodPhase::Failed => {
            return None;
        }
        State::Exited(exit) => return if_faulty(exit, Run::Current),
        State::Waiting { reason, message } => match (reason.as_str(), previous) {
            ("CrashLoopBackOff", Some(exit)) => {
                return Some(exited(pod, container, exit, Run::Previous));
            }
            ("" | "ContainerCreating" | "PodInitializing", _) => {}
            _ => return Some(cannot_start(container, reason, message).advise(describe(pod))),
        },
        State::Running { .. } | State::Unknown => {}
    }
    // An application's container that is ready has recovered. A hook's is ready whenever it runs.
    if container.ready && pod.role == Role::App {
        return None;
    }
    if_faulty(previous?, Run::Previous)
}

fn cannot_start(container: &Container, reason: &str, message: &str) -> Diagnosis {
    let (kind, what) = match reason {
        "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName" => (
            "pull",
            format!("cannot pull its image {}", quote(&container.image)),
        ),
        _ => ("start", "cannot start".to_owned()),
    };
    let name = &container.name;
    let why = quote(if message.is_empty() { reason } else { message });
    Diagnosis::new(format!("{kind}/{name}"), format!("{name:?} {what}: {why}"))
}

fn exited(pod: &Pod, container: &Container, exit: &Exit, run: Run) -> Diagnosis {
    let (name, code) = (&container.name, exit.code);
    let mut cause = format!("{name:?} ");
    if exit.out_of_memory {
        cause += "ran out of memory (OOMKilled) and ";
    }
    cause += &format!(
        "exited with code {code} (image: {})",
        quote(&container.image)
    );
    if !exit.message.is_empty() {
        cause += &format!(": {}", quote(&exit.message));
    }
    Diagnosis::new(format!("exit/{name}/{code}"), cause).advise(logs(pod, container, run))
}

fn never_ready(pod: &Pod, container: &Container, now: Time) -> Option<Diagnosis> {
    if pod.role != Role::App || now < probe_deadline(container)? {
        return None;
    }
    let name = &container.name;
    let cause = format!("{name:?} is running but has not passed its readiness probe");
    Some(Diagnosis::new(format!("probe/{name}"), cause).advise(describe(pod)))
}

/// When a running container should have passed its probes.
fn probe_deadline(container: &Container) -> Option<Time> {
    match container.state {
        State::Running { since } if !container.ready => {
            Some(after(since?, container.probe_allowance?))
        }
        _ => None,
    }
}

/// When a pod that its node is still setting up should have started.
fn setup_deadline(pod: &Pod) -> Option<Time> {
    pod.detail.as_ref()?.awaited_mounts.as_ref()?;
    Some(after(pod.started.unwrap_or(pod.created), SETUP_ALLOWANCE))
}

/// A quota's refusal has the same status code and reason as any other, so only its text tells.
pub fn is_of_quota(refusal: &str) -> bool {
    refusal.contains("quota")
}

fn refused(message: &str, revision: &Revision) -> Diagnosis {
    let found = Diagnosis::new(
        Diagnosis::REFUSED,
        format!("cannot be created: {}", quote(message)),
    );
    if is_of_quota(message) {
        let namespace = &revision.id.namespace;
        return found.advise(format!(
            "{}kubectl -n {namespace} describe quota",
            Diagnosis::FOR_DETAILS
        ));
    }
    found
}

/// Says which part of the rollout a diagnosis is about, such as `pre hook`.
fn within(subject: &str, found: Diagnosis) -> Diagnosis {
    Diagnosis {
        kind: format!("{subject}/{}", found.kind),
        cause: format!("{subject}: {}", found.cause),
        ..found
    }
}

// The API server holds these names to DNS rules, so the commands are safe to paste into a shell.
fn logs(pod: &Pod, container: &Container, run: Run) -> String {
    let flag = match run {
        Run::Current => "",
        Run::Previous => " --previous",
    };
    format!(
        "{}kubectl -n {} logs {} -c {}{flag}",
        Diagnosis::FOR_LOGS,
        pod.id.namespace,
        pod.id.name,
        container.name
    )
}

fn describe(pod: &Pod) -> String {
    format!(
        "{}kubectl -n {} describe pod {}",
        Diagnosis::FOR_DETAILS,
        pod.id.namespace,
        pod.id.name
    )
}

#[cfg(test)]
mod tests;
