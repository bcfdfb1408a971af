//! Turns each kind of action into a request. This is the one place that carries actions out.
//!
//! A [`Request`] uses only the API server's own verbs. So the real client, the fixtures and the
//! model checker can all serve a new kind of action without knowing about it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::raw::Raw;
use super::render::{self, Apply, Fallback};
use super::watch::Watch;
use super::{Invalid, failure_log, view};
use crate::api::{Time, names};
use crate::core::rollout;
use crate::observed::{Identity, Kind, Object, ObjectName, Query, Read, WorkloadKey, WorkloadSpec};
use crate::plan::{Action, ContainerLog, Creation, Grace};

#[derive(Clone, Debug)]
pub enum Request {
    Get(ObjectName),
    /// Gets a revision for the sake of its frozen spec, which its view may lack.
    GetFrozenSpec(ObjectName),
    /// Lists the objects of this watch that belong to the workload.
    List(Watch),
    Create {
        name: ObjectName,
        object: Value,
        /// What to try in turn, if admission refuses the object.
        fallbacks: Vec<Fallback>,
        /// The object is a pod that runs as the deployer's account, so that has to exist first.
        needs_deployer_account: bool,
        /// When to stop waiting for the reply, if that is sooner than usual.
        deadline: Option<Time>,
    },
    /// A merge patch that names the version of the object to which it applies.
    Patch {
        object: Identity,
        part: Part,
        patch: Value,
    },
    /// Server-side applies, which are sent in order until one fails.
    Apply(Vec<Apply>),
    /// The object's version is a precondition, so a pod that has just succeeded is not deleted
    /// before anyone has seen that.
    Delete {
        object: Identity,
        grace: Grace,
    },
    /// Reads the end of a log, and creates the FailureLog with it. The reply is a success even if
    /// either fails, because nothing should be tried again or held up for the sake of a log.
    CopyLog {
        log: ContainerLog,
        object: Value,
    },
    /// Reads a ConfigMap, and creates `copy` with its content, which so passes through no plan. If
    /// it no longer has this digest, nothing is created, and the reply is that of a get.
    Copy {
        source: ObjectName,
        digest: String,
        copy: Value,
    },
    /// Tries to create this ReplicaSet as a dry run, to see whether admission refuses it.
    ProbeFences(Value),
    /// Starts a query in the background.
    Ask(Query),
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Part {
    Object,
    /// The `status` subresource.
    Status,
    /// The object, by a strategic merge patch, which does not replace its lists of containers.
    Containers,
    /// The object, by a JSON patch, which can remove one item of a list.
    Operations,
}

/// What a request that succeeded gives back.
#[derive(Clone, Debug)]
pub enum Reply {
    /// From a get or a patch. It is `None` if there is no such object, and for a
    /// ReplicationController that is not a revision.
    Object(Option<Object>),
    Created {
        object: Option<Object>,
        warnings: Vec<String>,
    },
    List(Vec<Object>),
    /// The error says why the revision has none.
    FrozenSpec(Result<Arc<WorkloadSpec>, String>),
    /// Whether they are in force.
    Fences(bool),
    Empty,
}

impl Reply {
    /// The answer to [`Request::GetFrozenSpec`].
    pub fn frozen_spec(revision: Option<Raw>, kind: Kind) -> Reply {
        let frozen = match revision {
            Some(revision) => view::origin(&revision, kind),
            None => Err("the revision has just been deleted".to_owned()),
        };
        Reply::FrozenSpec(frozen.map(|frozen| Arc::new(frozen.spec)))
    }
}

/// What a request needs to know that its action does not say.
#[derive(Clone, Debug)]
pub struct Context {
    pub workload: WorkloadKey,
    /// The image of the built-in deployer. It is empty except in the daemon, which alone creates
    /// deployer pods.
    pub deployer_image: String,
}

pub fn of(action: &Action, context: &Context) -> Result<Request, Invalid> {
    let (object, patch) = match action {
        Action::Read(read) => return Ok(of_read(read, &context.workload)),
        Action::Ask(query) => return Ok(Request::Ask(query.clone())),
        Action::Create(creation) => return of_creation(creation, context),
        Action::Delete { object, grace } => {
            let (object, grace) = (object.clone(), *grace);
            return Ok(Request::Delete { object, grace });
        }
        Action::KeepLog { revision, log } => {
            let (object, log) = (failure_log::of(revision, log), log.clone());
            return Ok(Request::CopyLog { log, object });
        }
        Action::ProbeFences(deployment) => {
            return Ok(Request::ProbeFences(render::fence_probe(deployment)));
        }
        Action::SetDeploymentStatus { deployment, status } => {
            (deployment, render::deployment_status(deployment, status))
        }
        Action::EditDeployment { deployment, edits } => {
            (&deployment.id, render::deployment_edit(deployment, edits))
        }
        Action::MarkSet {
            set,
            marks,
            replicas,
        } => (set, render::set_marks(set, marks, *replicas)),
        Action::Edit { revision, changes } if revision.kind == Kind::Run => {
            (revision, render::run_edit(revision, changes))
        }
        Action::Edit { revision, changes } => (revision, render::edit(revision, changes)),
        Action::EditRecord { run, edits } => (run, render::record_edit(run, edits)),
        Action::LeaveAlone {
            deployment,
            is_left_alone,
        } => (deployment, render::leave_alone(deployment, *is_left_alone)),
        Action::SetStatus { config, status } => (config, render::status(config, status)),
        Action::Amend { config, amendments } => (&config.id, render::amend(config, amendments)),
        Action::SetTags { stream, status } => {
            (stream, render::guarded(stream, json!({"status": status})))
        }
        Action::RecordImports { stream, imports } => (stream, render::imports(stream, imports)),
        Action::Follow {
            follower,
            moved,
            problem,
        } => (
            &follower.id,
            render::follow(follower, moved, problem.as_deref()),
        ),
        Action::SetService { service, wanted } => {
            (&service.id, render::service_patch(service, wanted))
        }
        Action::Disown { service, entry } => (service, render::disown(service, *entry)),
        Action::HandBack(service) => (&service.id, render::hand_back(service)),
        Action::SetRoute { route, wanted } => (route, render::route_patch(route, wanted)),
        Action::RecordRouting { object, record } => {
            (object, render::routing_record(object, record))
        }
        Action::Adopt {
            object,
            workload,
            other_owners,
        } => (object, render::adoption(object, workload, other_owners)),
        Action::SetOwners { object, owners } => (object, render::set_owners(object, owners)),
        // A pod's active deadline may be shortened, and counts from the pod's start.
        Action::Expire(pod) => (
            pod,
            render::guarded(pod, json!({"spec": {"activeDeadlineSeconds": 1}})),
        ),
    };
    let part = match action {
        Action::SetStatus { .. } | Action::SetDeploymentStatus { .. } | Action::SetTags { .. } => {
            Part::Status
        }
        Action::Edit { revision, .. } if revision.kind == Kind::Run => Part::Operations,
        // The status subresource also writes annotations, and takes a right that tenants lack.
        Action::LeaveAlone { .. } => Part::Status,
        Action::Follow { .. } => Part::Containers,
        Action::Disown { .. } | Action::EditRecord { .. } => Part::Operations,
        _ => Part::Object,
    };
    Ok(Request::Patch {
        object: object.clone(),
        part,
        patch,
    })
}

pub fn of_read(read: &Read, workload: &WorkloadKey) -> Request {
    match read {
        Read::Config => Request::Get(workload.object(Kind::Config, &workload.name)),
        Read::Deployment => Request::Get(workload.object(Kind::Deployment, &workload.name)),
        Read::ReplicaSets => Request::List(Watch::ReplicaSets),
        Read::PeerConfig(name) => Request::Get(workload.object(Kind::PeerConfig, name)),
        Read::PeerDeployment(name) => Request::Get(workload.object(Kind::PeerDeployment, name)),
        Read::Autoscalers => Request::List(Watch::Autoscalers),
        Read::Revisions => Request::List(Watch::of_revisions(workload.kind)),
        Read::AppPods => Request::List(Watch::of_app_pods(workload.kind)),
        Read::PodsOfConfig => Request::List(Watch::AppPods),
        Read::Revision(name) => Request::Get(workload.object(workload.kind.revision(), name)),
        Read::FrozenSpec(name) => {
            Request::GetFrozenSpec(workload.object(workload.kind.revision(), name))
        }
        Read::Pod(name) => Request::Get(workload.object(Kind::Pod, name)),
        Read::Job(name) => Request::Get(workload.object(Kind::Job, name)),
        Read::Stream(name) => Request::Get(name.clone().into()),
        Read::Policy(name) => Request::Get(workload.object(Kind::Policy, name)),
        Read::ClusterPolicy(name) => Request::Get(workload.object(Kind::ClusterPolicy, name)),
        Read::Namespace => Request::Get(workload.object(Kind::Namespace, &workload.namespace)),
        Read::Freezes => Request::List(Watch::Freezes),
        Read::Companion(name) => Request::Get(workload.object(Kind::Companion, name)),
        Read::Services => Request::List(Watch::Services),
        Read::Service(name) => Request::Get(workload.object(Kind::Service, name)),
        Read::Endpoints => Request::List(Watch::Endpoints),
        Read::Routes => Request::List(Watch::Routes),
        Read::Route(name) => Request::Get(workload.object(Kind::Route, name)),
        Read::TlsPolicies => Request::List(Watch::TlsPolicies),
        Read::OtherServices => Request::List(Watch::OtherServices),
        Read::OtherRoutes => Request::List(Watch::OtherRoutes),
        Read::Tracked(kind, name) => Request::Get(workload.object((*kind).into(), name)),
        Read::Copies => Request::List(Watch::Copies),
        Read::Copy(name) => Request::Get(workload.object(Kind::Copy, name)),
        Read::Follower(kind) => {
            Request::Get(workload.object(Kind::Follower(*kind), &workload.name))
        }
    }
}

fn of_creation(creation: &Creation, context: &Context) -> Result<Request, Invalid> {
    let create = |kind, object: Value| Request::Create {
        name: context.workload.object(
            kind,
            object["metadata"]["name"].as_str().unwrap_or_default(),
        ),
        object,
        fallbacks: vec![],
        needs_deployer_account: false,
        deadline: None,
    };
    match creation {
        Creation::Revision {
            config,
            number,
            origin,
            images,
            content,
            default_executor,
        } => {
            let object =
                render::revision(config, *number, *origin, images, content, *default_executor)?;
            Ok(create(Kind::Revision, object))
        }
        Creation::Copy {
            config,
            source,
            wanted,
        } => Ok(Request::Copy {
            source: context.workload.object(Kind::ConfigMap, source),
            digest: wanted.content.clone(),
            copy: render::copy(config, source, &wanted.copy),
        }),
        Creation::Run {
            deployment,
            number,
            status,
            ledger,
        } => Ok(create(
            Kind::Run,
            render::run(deployment, *number, status, ledger),
        )),
        Creation::Companion(revision, ledger) => {
            Ok(create(Kind::Companion, render::companion(revision, ledger)))
        }
        Creation::ReplicaSet {
            deployment,
            template,
            hash,
            number,
            marks,
        } => {
            let set = render::replica_set(deployment, template, hash, *number, marks);
            Ok(create(Kind::ReplicaSet, set))
        }
        Creation::Deployer(revision) => {
            let pod = render::deployer(revision, &context.deployer_image)?;
            let name = names::deployer(&revision.id.name);
            Ok(Request::Create {
                name: context.workload.object(Kind::Pod, &name),
                fallbacks: render::fallbacks(revision, &pod)?,
                object: pod,
                needs_deployer_account: true,
                // A slow admission webhook must not make the rollout's timeout late.
                deadline: rollout::deadline(revision),
            })
        }
        Creation::Hook(revision, stage) => {
            if let Some(tags) = render::tags_of_hook(revision, *stage)? {
                return Ok(Request::Apply(tags));
            }
            let (kind, object) = render::hook(revision, *stage)?;
            Ok(create(kind, object))
        }
        Creation::Service(config, wanted) => {
            Ok(create(Kind::Service, render::service(config, wanted)))
        }
        Creation::Route(config, wanted) => Ok(create(Kind::Route, render::route(config, wanted))),
    }
}
