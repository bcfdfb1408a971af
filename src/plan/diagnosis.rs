//! Names what is wrong with a pod, and the command to run next.

use chrono::TimeDelta;

use super::{Container, Ending, Exit, Observed, Pod, PodPhase, Revision, Role, State, after};
use crate::api::{Diagnosis, Time};
use crate::text::quote;

/// How long a node may take over a pod's volumes and network before that is worth a mention.
const SETUP_ALLOWANCE: TimeDelta = TimeDelta::seconds(10);

/// What holds up a rollout that is under way.
pub fn of_rollout(
    seen: &Observed,
    revision: &Revision,
    deployer: Option<&Pod>,
    now: Time,
) -> Option<Diagnosis> {
    let own = deployer
        .and_then(|pod| blame(pod, now))
        .map(|found| within("deployer pod", found));
    own.or_else(|| of_workload(seen, revision, now))
}

/// What is wrong with the running hook or, if there is none, with the revision's own pods.
pub fn of_workload(seen: &Observed, revision: &Revision, now: Time) -> Option<Diagnosis> {
    if let Some((stage, run)) = revision
        .progress
        .hooks
        .iter()
        .find(|(_, run)| run.outcome.is_none())
    {
        let refused = run.refusal.as_ref().map(|words| refused(words, revision));
        let is_its = |pod: &&Pod| matches!(pod.role, Role::Hook(at) | Role::HookIndex(at, _) if at == *stage);
        // A pod that has ended holds nothing up: the deployer is about to act on it.
        let pods = seen
            .rollout_pods(revision)
            .filter(is_its)
            .filter(|pod| !pod.has_stopped(now));
        return refused
            .or_else(|| first_fault(pods, now))
            .map(|found| within(&format!("{stage} hook"), found));
    }
    let found = first_fault(seen.app_pods(revision), now);
    let found = found.or_else(|| {
        revision
            .pod_refusal
            .as_ref()
            .map(|words| refused(words, revision))
    });
    found.map(|found| within("new pods", found))
}

/// When a pod that is merely slow starts to count as stuck.
pub fn next_change(seen: &Observed, revision: &Revision, now: Time) -> Option<Time> {
    let pods = seen.app_pods(revision).chain(seen.rollout_pods(revision));
    let times = pods.flat_map(|pod| {
        pod.containers()
            .iter()
            .map(probe_due)
            .chain([setup_due(pod)])
    });
    times.flatten().filter(|due| *due > now).min()
}

/// The oldest faulty pod is blamed, so that the answer does not wander between replicas. One that
/// has ended comes last: it has been replaced, and stays for ever.
fn first_fault<'a>(pods: impl Iterator<Item = &'a Pod>, now: Time) -> Option<Diagnosis> {
    let mut pods: Vec<_> = pods
        .filter(|pod| pod.deletion_deadline.is_none() && pod.detail.is_some())
        .collect();
    pods.sort_by_key(|pod| (pod.is_terminal(), pod.created, &pod.id.name));
    pods.into_iter().find_map(|pod| blame(pod, now))
}

/// Blames the first faulty container in the order of the pod's spec. Statuses are sorted by name,
/// and finish times are cut to the second, so either would blame the wrong one.
pub fn blame(pod: &Pod, now: Time) -> Option<Diagnosis> {
    let detail = pod
        .detail
        .as_ref()
        .filter(|_| pod.own_phase() != PodPhase::Succeeded)?;
    let whole = |kind: &str, cause: String| {
        Some(Diagnosis {
            kind: kind.to_owned(),
            cause,
            advice: describe(pod),
        })
    };
    match (&detail.ended, &detail.unschedulable, &detail.awaited_mounts) {
        (Some(Ending::Disrupted(why)), ..) => {
            whole("disrupted", format!("stopped by its node: {}", quote(why)))
        }
        (Some(Ending::ActiveDeadline), ..) => {
            whole("expired", "ran past activeDeadlineSeconds".to_owned())
        }
        (_, Some(words), _) => whole(
            "unschedulable",
            format!("cannot be scheduled: {}", quote(words)),
        ),
        (_, _, Some(mounts)) if setup_due(pod).is_some_and(|due| now >= due) => {
            let mounts = if mounts.is_empty() {
                String::new()
            } else {
                format!(" (it mounts {})", quote(&mounts.join(", ")))
            };
            whole(
                "setup",
                format!("still waiting for volumes or network{mounts}"),
            )
        }
        _ => {
            let failed = detail
                .containers
                .iter()
                .find_map(|container| fault(pod, container));
            failed.or_else(|| {
                detail
                    .containers
                    .iter()
                    .find_map(|container| never_ready(pod, container, now))
            })
        }
    }
}

fn fault(pod: &Pod, container: &Container) -> Option<Diagnosis> {
    let name = &container.name;
    // One that was restarted after succeeding had no business finishing. An init container or a hook does.
    let must_not_end = pod.role == Role::App
        && container
            .previous
            .as_ref()
            .is_some_and(|exit| exit.code == 0);
    let is_fault = |exit: &&Exit| exit.code != 0 || must_not_end;
    match (&container.state, &container.previous) {
        (State::Exited(_), _) if container.sidecar && pod.own_phase() == PodPhase::Failed => None,
        (State::Exited(exit), _) => Some(exit)
            .filter(is_fault)
            .map(|exit| exited(pod, container, exit, "")),
        (State::Waiting { reason, .. }, Some(exit)) if reason == "CrashLoopBackOff" => {
            Some(exited(pod, container, exit, " --previous"))
        }
        (State::Waiting { reason, message }, _)
            if !matches!(
                reason.as_str(),
                "" | "ContainerCreating" | "PodInitializing"
            ) =>
        {
            let (kind, what) = match reason.as_str() {
                "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName" => (
                    "pull",
                    format!("cannot pull its image {}", quote(&container.image)),
                ),
                _ => ("start", "cannot start".to_owned()),
            };
            let words = quote(if message.is_empty() { reason } else { message });
            Some(Diagnosis {
                kind: format!("{kind}/{name}"),
                cause: format!("{name:?} {what}: {words}"),
                advice: describe(pod),
            })
        }
        // A hook's container is ready whenever it runs, which says nothing of its success.
        _ if container.ready && pod.role == Role::App => None,
        (_, previous) => previous
            .as_ref()
            .filter(is_fault)
            .map(|exit| exited(pod, container, exit, " --previous")),
    }
}

fn exited(pod: &Pod, container: &Container, exit: &Exit, flags: &str) -> Diagnosis {
    let (name, code) = (&container.name, exit.code);
    let how = if exit.out_of_memory {
        "ran out of memory (OOMKilled) and "
    } else {
        ""
    };
    let words = if exit.message.is_empty() {
        String::new()
    } else {
        format!(": {}", quote(&exit.message))
    };
    Diagnosis {
        kind: format!("exit/{name}/{code}"),
        cause: format!(
            "{name:?} {how}exited with code {code} (image: {}){words}",
            quote(&container.image)
        ),
        advice: logs(pod, container) + flags,
    }
}

fn never_ready(pod: &Pod, container: &Container, now: Time) -> Option<Diagnosis> {
    probe_due(container)
        .filter(|due| now >= *due && pod.role == Role::App)
        .map(|_| Diagnosis {
            kind: format!("probe/{}", container.name),
            cause: format!(
                "{:?} is running but has not passed its readiness probe",
                container.name
            ),
            advice: describe(pod),
        })
}

fn probe_due(container: &Container) -> Option<Time> {
    match container.state {
        State::Running { since } if !container.ready => {
            Some(after(since?, container.probe_allowance?))
        }
        _ => None,
    }
}

fn setup_due(pod: &Pod) -> Option<Time> {
    pod.detail.as_ref()?.awaited_mounts.as_ref()?;
    Some(after(pod.started.unwrap_or(pod.created), SETUP_ALLOWANCE))
}

fn refused(words: &str, revision: &Revision) -> Diagnosis {
    let advice = if words.contains("quota") {
        format!(
            "for details run: kubectl -n {} describe quota",
            revision.id.namespace
        )
    } else {
        String::new()
    };
    Diagnosis {
        kind: "refused".to_owned(),
        cause: format!("cannot be created: {}", quote(words)),
        advice,
    }
}

pub fn within(subject: &str, found: Diagnosis) -> Diagnosis {
    Diagnosis {
        kind: format!("{subject}/{}", found.kind),
        cause: format!("{subject}: {}", found.cause),
        ..found
    }
}

// The API server holds these names to DNS rules, so they are safe to paste into a shell.
fn logs(pod: &Pod, container: &Container) -> String {
    format!(
        "for logs run: kubectl -n {} logs {} -c {}",
        pod.id.namespace, pod.id.name, container.name
    )
}

fn describe(pod: &Pod) -> String {
    format!(
        "for details run: kubectl -n {} describe pod {}",
        pod.id.namespace, pod.id.name
    )
}

#[cfg(test)]
mod tests;
