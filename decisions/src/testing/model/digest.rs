//! Hashes the parts of a state, so that the search can tell which states it has already seen.
//!
//! If a field that matters were left out, two different states would merge, and the search could
//! pass without visiting one of them. So every struct here is destructured in full: a new field
//! does not compile until it is hashed, or is ignored with a reason.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use serde_json::Value;

use super::objects::Objects;
use super::server::without_version;
use crate::api::{Attempt, Spec, Status};
use crate::driver::{Driver, Pass, Step};
use crate::observed::{
    Claim, Config, ConfigMapCopy, Deployment, Frozen, Identity, Kind, Object, Observed, Pod,
    ReplicaSet, Revision, Route, Service, WorkloadSpec,
};
use crate::testing::FixedDelay;
use crate::wire::request::Request;

pub fn of_object(object: &Object) -> u64 {
    let mut hasher = DefaultHasher::new();
    match object {
        Object::Config(config) => hash_config(config, &mut hasher),
        Object::Revision(revision) => hash_revision(revision, &mut hasher),
        Object::Pod(pod) => hash_pod(pod, &mut hasher),
        Object::Policy(policy) => {
            hash_identity(&policy.id, &mut hasher);
            // Nothing else of a scenario's policy ever changes.
            policy.spec.as_ref().unwrap().freeze.hash(&mut hasher);
        }
        Object::Peer(peer) => {
            hash_identity(&peer.id, &mut hasher);
            (&peer.after, peer.state.to_string()).hash(&mut hasher);
        }
        Object::Service(service) => hash_service(service, &mut hasher),
        Object::Route(route) => hash_route(route, &mut hasher),
        Object::Tracked(object) => {
            hash_identity(&object.id, &mut hasher);
            object.content.hash(&mut hasher);
        }
        Object::Copy(copy) => hash_copy(copy, &mut hasher),
        Object::Deployment(deployment) => hash_deployment(deployment, &mut hasher),
        Object::ReplicaSet(set) => hash_set(set, &mut hasher),
        Object::Job(_)
        | Object::Autoscaler(_)
        | Object::ClusterPolicy(_)
        | Object::Namespace(_)
        | Object::Freeze(_)
        | Object::Companion(_)
        | Object::Stream(_)
        | Object::Follower(_)
        | Object::Endpoints(_)
        | Object::OtherRoute(_)
        | Object::TlsPolicy(_) => {
            unreachable!("no scenario stores one")
        }
    }
    hasher.finish()
}

fn hash_identity(id: &Identity, hasher: &mut impl Hasher) {
    let Identity {
        kind,
        namespace,
        name,
        uid,
        // All that matters is whether it is still the server's, which a copy's hash includes.
        version: _,
    } = id;
    (kind, namespace, name, uid).hash(hasher);
}

fn hash_config(config: &Config, hasher: &mut impl Hasher) {
    let Config {
        id,
        generation,
        // It is the same throughout a search.
        created: _,
        deleting,
        labels,
        annotations,
        spec,
        has_default_selector,
        // No scenario has an autoscaler.
        is_autoscaled: _,
        status,
        independence: _,
        tool: _,
    } = config;
    hash_identity(id, hasher);
    (
        generation,
        deleting,
        labels,
        annotations,
        has_default_selector,
    )
        .hash(hasher);
    hash_spec(spec.as_ref().unwrap(), hasher);
    // The rest of a status changes no other write, and no promise is judged by it.
    (
        status.latest_version,
        status.ready_generation(),
        settling(status),
    )
        .hash(hasher);
}

fn hash_deployment(deployment: &Deployment, hasher: &mut impl Hasher) {
    let Deployment {
        id,
        generation,
        policy,
        request,
        spec,
        prints,
        status,
        // These are the same throughout a search.
        created: _,
        deleting: _,
        after: _,
        change_cause: _,
        is_from_helm: _,
        is_being_converted: _,
        selector: _,
        revision_history_limit: _,
        is_autoscaled: _,
        independence: _,
        is_left_alone: _,
        tool: _,
        commit: _,
    } = deployment;
    hash_identity(id, hasher);
    hash_workload_spec(spec, hasher);
    let request = request
        .as_ref()
        .map(|it| (&it.after, it.undo_to, it.skip_hooks));
    (generation, policy, request, prints).hash(hasher);
    // The rest of a status changes no other write, and no promise is judged by it.
    (
        status.fenced_at(*generation),
        super::kubernetes::tools_see_success(deployment, status),
    )
        .hash(hasher);
}

fn hash_set(set: &ReplicaSet, hasher: &mut impl Hasher) {
    let ReplicaSet {
        id,
        deleting,
        controller,
        hash,
        prints,
        // It follows from the marks.
        template: _,
        number,
        replicas,
        counts,
        pod_refusal,
        marks,
    } = set;
    hash_identity(id, hasher);
    (deleting, controller, hash, prints, number).hash(hasher);
    (replicas, counts, pod_refusal, marks).hash(hasher);
}

fn hash_revision(revision: &Revision, hasher: &mut impl Hasher) {
    let Revision {
        id,
        workload: config,
        // It is the same for all.
        workload_kind: _,
        set,
        number,
        created,
        deleting,
        controller,
        other_owners,
        phase,
        reason,
        cancellation,
        paused,
        desired,
        no_deployer,
        has_custom_deployer,
        skips_hooks,
        is_undo,
        held_back,
        // No request of the user changes it.
        selector: _,
        policy,
        promotion,
        // No story asks for one.
        wants_gate_trial: _,
        // It follows from the phase, as the strategy is the same throughout a search.
        failed_strategy: _,
        executor,
        attempt,
        progress,
        fence,
        frozen,
        template,
        tracked,
        details,
        images,
        replicas,
        counts,
        pod_refusal,
        record,
    } = revision;
    (tracked, held_back, set).hash(hasher);
    hash_identity(id, hasher);
    (has_custom_deployer, skips_hooks, is_undo, policy, promotion).hash(hasher);
    (
        config,
        number,
        created,
        deleting,
        controller,
        other_owners.len(),
    )
        .hash(hasher);
    (
        phase,
        reason,
        cancellation,
        paused,
        desired,
        no_deployer,
        discriminant(executor),
    )
        .hash(hasher);
    let signed = record.as_ref().and_then(|it| it.promotion.as_ref());
    signed.map(|it| it.promotion).hash(hasher);
    // The list of steps that were entered feeds only the timeline.
    let mut progress = progress.clone();
    progress.steps.iter_mut().for_each(|it| it.entered.clear());
    // The start of a phase feeds only metrics.
    Attempt {
        phase_since: None,
        ..attempt.clone()
    }
    .hash(hasher);
    (
        progress,
        fence,
        template,
        images,
        replicas,
        counts,
        pod_refusal,
    )
        .hash(hasher);
    details
        .as_ref()
        .map(|details| &details.message)
        .hash(hasher);
    discriminant(frozen).hash(hasher);
    match frozen {
        Frozen::Spec(spec) => hash_workload_spec(spec, hasher),
        Frozen::Unreadable(why) => why.hash(hasher),
        Frozen::NotLoaded => {}
    }
}

fn hash_pod(pod: &Pod, hasher: &mut impl Hasher) {
    let Pod {
        id,
        role,
        owner,
        attempt_id,
        created,
        started,
        deletion_deadline,
        phase,
        ready,
        // It is the time of its creation, as the model's nodes give no other.
        ready_since: _,
        detail,
    } = pod;
    hash_identity(id, hasher);
    (
        role,
        owner,
        attempt_id,
        created,
        started,
        deletion_deadline,
        phase,
        ready,
        detail,
    )
        .hash(hasher);
}

fn hash_claim(claim: &Option<Claim>, hasher: &mut impl Hasher) {
    let Claim {
        kind: _,
        workload: config,
        controller,
        other_owners,
        record,
    } = claim.as_ref().unwrap();
    (config, controller, other_owners.len(), record).hash(hasher);
}

fn hash_copy(copy: &ConfigMapCopy, hasher: &mut impl Hasher) {
    let ConfigMapCopy {
        id,
        config,
        // It matters only for a copy without owners.
        created: _,
        deleting,
        digest,
        owners,
    } = copy;
    hash_identity(id, hasher);
    (config, deleting, digest, owners).hash(hasher);
}

/// What the wait for more changes depends on. The versions are only there to be shown.
pub fn settling(status: &Status) -> Option<impl Hash + PartialEq> {
    let due_since = status.due_since;
    let of_tracking = status.tracked.as_ref().and_then(|tracked| {
        let digests: Vec<_> = tracked.objects.iter().map(|it| &it.digest).collect();
        Some((tracked.settling?, digests))
    });
    (due_since.is_some() || of_tracking.is_some()).then_some((
        due_since,
        of_tracking,
        status.observed_generation,
    ))
}

fn hash_service(service: &Service, hasher: &mut impl Hasher) {
    let Service {
        id,
        claim,
        role,
        selector,
        ports,
        earlier_ports,
        labels,
        // These two follow from the selector.
        revision: _,
        has_foreign_label: _,
        has_users_selector,
        is_applied_without_our_label: _,
        our_managed_fields: _,
        is_headless,
    } = service;
    hash_identity(id, hasher);
    hash_claim(claim, hasher);
    (
        role,
        selector,
        ports,
        earlier_ports,
        labels,
        has_users_selector,
        is_headless,
    )
        .hash(hasher);
}

fn hash_route(route: &Route, hasher: &mut impl Hasher) {
    let Route {
        id,
        claim,
        // It is the same throughout a search.
        created: _,
        attachment,
        rules,
        acceptance,
    } = route;
    hash_identity(id, hasher);
    hash_claim(claim, hasher);
    (attachment, rules, acceptance).hash(hasher);
}

pub fn hash_driver(driver: &Driver<FixedDelay>, server: &Objects, hasher: &mut impl Hasher) {
    let Driver {
        actor,
        status_debounce,
        tries,
        pass,
        // These are the same throughout a search.
        context: _,
        backoff: _,
        // A move ends only once these have all been taken.
        reports: _,
    } = driver;
    (actor, status_debounce, tries, pass.is_some()).hash(hasher);
    if let Some(pass) = pass {
        hash_pass(pass, server, hasher);
    }
}

fn hash_pass(pass: &Pass, server: &Objects, hasher: &mut impl Hasher) {
    let Pass {
        seen,
        anchor,
        steps,
        left_alone,
        failed,
        // It only ends a long pass early, after which the next pass begins from the same state.
        decisions: _,
    } = pass;
    hash_observed(seen, server, hasher);
    (anchor, left_alone, failed, steps.len()).hash(hasher);
    for step in steps {
        discriminant(step).hash(hasher);
        match step {
            Step::Send(call) => hash_request(&call.request, server, hasher),
            Step::Observe(_) => {}
            Step::Unsendable(_, why) => panic!("a request cannot be built: {why}"),
        }
    }
}

fn hash_observed(seen: &Observed, server: &Objects, hasher: &mut impl Hasher) {
    let Observed {
        config,
        revisions,
        pods,
        policy,
        services,
        routes,
        endpoints,
        tracked,
        copies,
        peers,
        departed,
        confirmed,
        answers,
        // It never changes, and `confirmed` says whose has been read.
        frozen: _,
        // No scenario has an orphan, or a config that the daemon has to edit.
        refused_writes: _,
        // Every process has one.
        has_prometheus: _,
        deployment,
        sets,
        has_fences,
        // No scenario has any of these.
        autoscalers: _,
        jobs: _,
        other_routes: _,
        tls_policies: _,
        unavailable: _,
        stream: _,
        sources: _,
        registries: _,
        default_executor: _,
        keeps_failure_logs: _,
        // The driver fills these in from its own fields before each decision.
        actor: _,
        tried: _,
        followers: _,
        // No scenario has these.
        namespace: _,
        cluster_policy: _,
        freezes: _,
        companions: _,
        deliveries: _,
    } = seen;
    let configs = config.iter().cloned().map(Object::Config);
    let revisions = revisions.iter().cloned().map(Object::Revision);
    let pods = pods.iter().cloned().map(Object::Pod);
    let services = services.iter().cloned().map(Object::Service);
    let routes = routes.iter().cloned().map(Object::Route);
    let hash_of_copy = |object: Object| match server.version_of(object.id()) {
        Some(current) => current.stored.digest,
        None => !of_object(&object),
    };
    // A sum does not depend on the order of the pods, which no decision does either.
    let objects = configs
        .chain(deployment.iter().cloned().map(Object::Deployment))
        .chain(sets.iter().cloned().map(Object::ReplicaSet))
        .chain(revisions)
        .chain(pods)
        .chain(services)
        .chain(routes)
        .chain(tracked.iter().cloned().map(Object::Tracked))
        .chain(peers.iter().cloned().map(Object::Peer))
        .chain(policy.iter().cloned().map(Object::Policy))
        .chain(copies.iter().cloned().map(Object::Copy))
        .map(hash_of_copy);
    has_fences.hash(hasher);
    // There is at most one.
    for (query, answer) in answers {
        (query, format!("{answer:?}")).hash(hasher);
    }
    for slice in endpoints {
        (&slice.service, &slice.ready_pods).hash(hasher);
    }
    objects.fold(0, u64::wrapping_add).hash(hasher);
    (
        departed.as_ref().map(|pod| (&pod.id.name, pod.attempt_id)),
        confirmed,
    )
        .hash(hasher);
}

fn hash_request(request: &Request, server: &Objects, hasher: &mut impl Hasher) {
    discriminant(request).hash(hasher);
    let is_current = |object| server.version_of(object).is_some();
    match request {
        Request::Get(name) | Request::GetFrozenSpec(name) => name.hash(hasher),
        Request::List(watch) => watch.hash(hasher),
        Request::Create {
            name,
            object,
            needs_deployer_account,
            deadline,
            // They follow from the object, and the model refuses nothing in their words.
            fallbacks: _,
        } => {
            (name, needs_deployer_account, deadline).hash(hasher);
            hash_json(object, hasher);
        }
        Request::Patch {
            object,
            part,
            patch,
        } => {
            (object.kind, &object.name, is_current(object), part).hash(hasher);
            match object.kind {
                Kind::Run => hash_json(&without_version(patch, ""), hasher),
                _ => hash_json(patch, hasher),
            }
        }
        Request::Delete { object, grace } => (&object.name, is_current(object), grace).hash(hasher),
        Request::Apply(objects) => objects.hash(hasher),
        Request::CopyLog { log, object } => (log, object).hash(hasher),
        Request::Copy {
            source,
            digest,
            copy,
        } => (source, digest, copy).hash(hasher),
        Request::Ask(query) => query.hash(hasher),
        Request::ProbeFences(_) => {}
    }
}

/// Hashes an object or a patch, without its resourceVersion.
pub fn hash_json(json: &Value, hasher: &mut impl Hasher) {
    let Value::Object(fields) = json else {
        return json.hash(hasher);
    };
    fields.len().hash(hasher);
    for (name, value) in fields.iter().filter(|(name, _)| *name != "resourceVersion") {
        name.hash(hasher);
        hash_json(value, hasher);
    }
}

fn hash_spec(spec: &Spec, hasher: &mut impl Hasher) {
    // No request of the user changes the triggers, so they are the same throughout a search.
    (spec.revision_history_limit, &spec.selector).hash(hasher);
    hash_workload_spec(&spec.clone().into(), hasher);
}

fn hash_workload_spec(spec: &WorkloadSpec, hasher: &mut impl Hasher) {
    let WorkloadSpec {
        replicas,
        min_ready_seconds,
        paused,
        test,
        template,
        // No request of the user changes it.
        strategy: _,
    } = spec;
    (
        replicas,
        min_ready_seconds,
        paused,
        test,
        template.fingerprint,
    )
        .hash(hasher);
}
