//! Shows the core each RolloutRun with the pods of its ReplicaSet.
//!
//! Kubernetes has one ReplicaSet for each template, so several runs may name the same one. It belongs
//! to the newest of them, and the others have no pods.

use std::sync::Arc;

use crate::api::{keys, names};
use crate::observed::{
    Counts, Deployment, Observed, OwnerRevision, Pod, Read, ReplicaSet, Revision, Service,
    last_good,
};
use crate::plan::{Action, Effect, Plan};

/// The run that a ReplicaSet belongs to.
pub fn run_of<'a>(seen: &'a Observed, hash: &str) -> Option<&'a Revision> {
    let uid = seen.deployment.as_ref().map(|it| &it.id.uid);
    let is_ours = |run: &Revision| {
        uid.is_none() || run.controller.is_none() || run.controller.as_ref() == uid
    };
    let mut runs = seen.revisions.iter().map(Arc::as_ref);
    runs.rfind(|run| run.pod_label() == hash && !run.deleting && is_ours(run))
}

/// The Deployment's own ReplicaSets.
pub fn sets_of(seen: &Observed) -> impl Iterator<Item = &ReplicaSet> + Clone {
    let uid = seen.deployment.as_ref().map(|it| &it.id.uid);
    let sets = seen.sets.iter().map(Arc::as_ref);
    sets.filter(move |set| !set.deleting && (uid.is_none() || set.controller.as_ref() == uid))
}

/// The ReplicaSet that the run has, unless a newer run has taken it over.
pub fn set_of<'a>(seen: &'a Observed, run: &Revision) -> Option<&'a ReplicaSet> {
    let set = sets_of(seen).find(|set| set.hash == run.pod_label())?;
    is_holder(seen, run).then_some(set)
}

fn is_holder(seen: &Observed, run: &Revision) -> bool {
    run_of(seen, run.pod_label()).is_some_and(|it| it.id.uid == run.id.uid)
}

/// Whether the run needs pods, and its ReplicaSet has been deleted.
pub fn lacks_set(seen: &Observed, run: &Revision) -> bool {
    let serving = last_good(seen.revisions.iter().map(Arc::as_ref));
    let is_in_use = run.phase.is_in_progress() || serving.is_some_and(|it| it.number == run.number);
    is_in_use && run.replicas > 0 && is_holder(seen, run) && set_of(seen, run).is_none()
}

/// `seen`, as the core has to see it.
pub fn with_sets(seen: &Observed) -> Observed {
    let mut joined = seen.clone();
    joined.revisions = seen
        .revisions
        .iter()
        .map(|run| Arc::new(with_set(seen, run)))
        .collect();
    for pod in &mut joined.pods {
        if let Some(owner) = revision_of(seen, pod) {
            Arc::make_mut(pod).owner = owner;
        }
    }
    for service in &mut joined.services {
        if let Some(deployment) = &seen.deployment {
            read_selector(seen, deployment, Arc::make_mut(service));
        }
    }
    joined
}

fn with_set(seen: &Observed, run: &Revision) -> Revision {
    let mut joined = run.clone();
    let Some(record) = &mut joined.set else {
        return joined;
    };
    // The API server's form of a template changes between versions, so the set's counts, as served.
    if let Some(set) = sets_of(seen).find(|set| set.hash == record.hash) {
        (joined.template, record.restart) = (set.prints.release, set.prints.restart);
    }
    match set_of(seen, run) {
        Some(set) => {
            // Once the set has had the run's size, it may have been scaled by someone else.
            let has_size = set.marks.ticket == record.size.ticket;
            if has_size {
                joined.replicas = set.replicas;
            }
            joined.counts = Counts {
                current: has_size && set.counts.current,
                ..set.counts
            };
            joined.pod_refusal.clone_from(&set.pod_refusal);
        }
        None if lacks_set(seen, run) => {}
        None => (joined.replicas, joined.counts.current) = (0, true),
    }
    joined
}

fn revision_of(seen: &Observed, pod: &Pod) -> Option<OwnerRevision> {
    let OwnerRevision::ReplicaSet(uid) = &pod.owner else {
        return None;
    };
    let set = seen.sets.iter().find(|set| set.id.uid == *uid);
    Some(match set.and_then(|set| run_of(seen, &set.hash)) {
        Some(run) => OwnerRevision::Revision {
            name: run.id.name.clone(),
            uid: run.id.uid.clone(),
        },
        // Recreate also has to wait for the pods of a set that has no run, or has been deleted.
        None => OwnerRevision::Revision {
            name: names::revision(&seen.revisions.first()?.workload, 0),
            uid: uid.clone(),
        },
    })
}

fn read_selector(seen: &Observed, deployment: &Deployment, service: &mut Service) {
    let mut labels = service.selector.iter();
    let hash = labels.find(|(key, _)| key == keys::POD_TEMPLATE_HASH);
    service.revision = hash.and_then(|(_, hash)| Some(run_of(seen, hash)?.number));
    let own = deployment.selector.match_labels.as_ref();
    let is_ours =
        |key: &String| key == keys::POD_TEMPLATE_HASH || own.is_some_and(|it| it.contains_key(key));
    service.has_foreign_label = !service.selector.iter().all(|(key, _)| is_ours(key));
}

/// Where the core reads the revisions, it also wants their counts, and those are in the sets.
pub fn reading_sets_too(mut plan: Plan) -> Plan {
    let mut effects = vec![];
    for mut effect in plan.effects {
        if effect.action == Action::Read(Read::Revisions) {
            effects.push(Effect::new(Action::Read(Read::ReplicaSets), vec![]));
        } else if effect
            .rests_on
            .iter()
            .chain(&effect.read_last)
            .any(|it| *it == Read::Revisions)
        {
            effect.rests_on.insert(0, Read::ReplicaSets);
        }
        effects.push(effect);
    }
    plan.effects = effects;
    plan
}

/// Whether a decision could depend on the Deployment's pods. They are cached only then, so that a
/// healthy Deployment at rest costs no memory for them.
pub fn needs_pods(seen: &Observed) -> bool {
    let is_active = |run: &Arc<Revision>| run.phase.is_in_progress() || run.wants_gate_trial;
    let is_moving =
        |set: &ReplicaSet| set.replicas != set.counts.available || set.replicas != set.counts.pods;
    let is_short = |it: &Arc<Deployment>| sets_of(seen).all(|set| set.replicas < it.spec.replicas);
    // After a rollout has ended, a route goes back only once a Service's endpoints are the right pods.
    let is_draining = sets_of(seen).filter(|set| set.replicas > 0).count() > 1;
    !seen.revisions.is_empty()
        && (seen.revisions.iter().any(is_active)
            || is_draining
            || sets_of(seen).any(is_moving)
            || seen.deployment.iter().any(is_short))
}
