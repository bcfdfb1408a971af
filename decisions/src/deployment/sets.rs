//! Keeps each ReplicaSet at its run's size, and keeps the marks on it that the fences go by.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{guard::Guard, join};
use crate::api::{Template, TemplatePrints, names};
use crate::core::standing::{Hold, HoldKind};
use crate::observed::{Marks, Read, ReplicaSet, Revision, SizeFence};
use crate::plan::{Action, Creation, Plan};

pub fn follow_runs(guard: &Guard) -> Plan {
    guard.sets().map(|set| follow_run(guard, set)).collect()
}

fn follow_run(guard: &Guard, set: &ReplicaSet) -> Plan {
    let run = guard.run_of(set);
    let (marks, size) = match run {
        Some(run) => (marks_for(guard, run), run.replicas),
        // One with pods is about to get a run. Until then, it is left as it is.
        None if set.replicas > 0 => (
            Marks {
                run: None,
                ..labelled(guard, set)
            },
            set.replicas,
        ),
        None => (
            Marks {
                ticket: set.marks.ticket.clone(),
                ..empty_marks(guard)
            },
            0,
        ),
    };
    if marks == set.marks && size == set.replicas {
        return Plan::idle();
    }
    let is_resized = size != set.replicas || marks.fence != set.marks.fence;
    let action = Action::MarkSet {
        set: set.id.clone(),
        marks,
        replicas: is_resized.then_some(size),
    };
    // A stale copy of a run would put an earlier size back.
    let read = match run {
        Some(run) if set.marks.run <= Some(run.number) => run.id.read(),
        _ => Read::Revisions,
    };
    Plan::act(action).resting_on([read])
}

fn marks_for(guard: &Guard, run: &Revision) -> Marks {
    let is_alone = guard.sole_run().is_some_and(|it| it.number == run.number);
    Marks {
        fence: Some(if is_alone {
            SizeFence::Follow
        } else {
            SizeFence::Exactly(run.replicas)
        }),
        ticket: run.set.as_ref().and_then(|it| it.size.ticket.clone()),
        run: Some(run.number),
        ..empty_marks(guard)
    }
}

/// The marks of a set that has no run, and may get no pods.
fn empty_marks(guard: &Guard) -> Marks {
    Marks {
        deployment: Some(names::label(&guard.deployment.id.name)),
        policy: guard.deployment.policy.clone(),
        fence: Some(SizeFence::Exactly(0)),
        ticket: None,
        run: None,
    }
}

/// The set's own marks, and those by which it is watched and an undo keeps the guard.
fn labelled(guard: &Guard, set: &ReplicaSet) -> Marks {
    let Marks {
        deployment, policy, ..
    } = empty_marks(guard);
    Marks {
        deployment,
        policy,
        ..set.marks.clone()
    }
}

/// For the time before the Deployment is adopted, when no size may be changed or fenced.
pub fn only_label(guard: &Guard) -> Plan {
    let unlabelled = guard.sets().filter(|set| labelled(guard, set) != set.marks);
    unlabelled
        .map(|set| mark(set, labelled(guard, set)))
        .collect()
}

pub fn mark(set: &ReplicaSet, marks: Marks) -> Plan {
    Plan::act(Action::MarkSet {
        set: set.id.clone(),
        marks,
        replicas: None,
    })
}

/// Whether Kubernetes will bring the serving set to `replicas` by itself. From 0 it would scale the
/// set of the spec's template, which is refused unless that is the one that serves.
pub fn is_scaled_by_kubernetes(guard: &Guard) -> bool {
    let set = guard
        .sole_run()
        .and_then(|run| join::set_of(guard.situation.seen, run));
    set.is_some_and(|set| {
        set.marks.fence == Some(SizeFence::Follow) && set.prints == guard.deployment.prints
    }) && guard.is_at_rest()
}

/// The label `pod-template-hash` of a set that rolloutd makes. It differs between Deployments, so
/// that one whose selector overlaps another's takes none of its pods.
pub fn hash_for(guard: &Guard, prints: TemplatePrints) -> String {
    let mut hasher = DefaultHasher::new();
    (&guard.deployment.id.uid, prints).hash(&mut hasher);
    format!("r{:09x}", hasher.finish() >> 28)
}

/// The plan that creates an empty set, or the hold while the API server refuses it.
pub fn create(
    guard: &Guard,
    template: &Template,
    hash: &str,
    run: Option<&Revision>,
) -> Result<Plan, Hold> {
    let mut marks = empty_marks(guard);
    if let Some(run) = run {
        // With the run's ticket, the set's size of 0 counts, and the core scales it up afresh.
        marks = Marks {
            fence: marks.fence,
            ..marks_for(guard, run)
        };
    }
    let creation = Creation::ReplicaSet {
        deployment: guard.deployment.clone(),
        template: template.clone(),
        hash: hash.to_owned(),
        number: guard
            .sets()
            .map(|set| set.number)
            .max()
            .unwrap_or(0)
            .saturating_add(1),
        marks,
    };
    let name = names::replica_set(&guard.deployment.id.name, hash);
    unless_refused(guard, creation, &format!("the ReplicaSet {name:?}"), vec![])
}

/// The plan that creates a set or a run, or the hold while the API server refuses that.
pub fn unless_refused(
    guard: &Guard,
    creation: Creation,
    what: &str,
    notices: Vec<crate::plan::Notice>,
) -> Result<Plan, Hold> {
    let refusal = guard.situation.seen.refusal_of(&creation.key());
    if let Some(refusal) = refusal.filter(|it| guard.situation.now < it.retry_at) {
        let kind = if refusal.invalid {
            HoldKind::Invalid
        } else {
            HoldKind::CreationRefused
        };
        return Err(
            Hold::new(kind, format!("cannot create {what}: {}", refusal.message))
                .until(refusal.retry_at),
        );
    }
    // A stale copy of any of these could bring an earlier template back.
    Ok(Plan::effect(Action::Create(creation), notices)
        .resting_on([Read::Deployment, Read::Revisions]))
}

/// Puts back a set that a run needs. The spec's template also gets one while it is refused, or
/// Kubernetes would roll it out as soon as the annotation was removed.
pub fn replace_missing(guard: &Guard) -> Plan {
    let (seen, history) = (guard.situation.seen, &guard.situation.history);
    let created = if let Some(run) = history.iter().find(|run| join::lacks_set(seen, run)) {
        match run.spec().map(Ok).or_else(|| seen.frozen_spec(run)) {
            Some(Ok(frozen)) => create(guard, &frozen.template, run.pod_label(), Some(run)),
            Some(Err(_)) => return Plan::idle(),
            None => return Plan::read(Read::FrozenSpec(run.id.name.clone())),
        }
    } else if guard.current_set().is_none() && !guard.asked.is_due {
        let prints = guard.deployment.prints;
        let run = history.iter().rfind(|run| run.prints() == prints);
        let hash = run.map_or_else(|| hash_for(guard, prints), |run| run.pod_label().to_owned());
        create(guard, &guard.deployment.spec.template, &hash, run)
    } else {
        return Plan::idle();
    };
    created.unwrap_or_else(|hold| Plan::wake(hold.until))
}
