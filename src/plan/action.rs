//! What a plan can ask for. [`crate::wire::request`] turns each action into a request.
//!
//! An action that changes an existing object carries the [`Identity`] of the version that it was
//! decided on. The API server refuses it with a 409 if the object has changed since.

use std::fmt;
use std::sync::Arc;

use super::tracking::NextContent;
use super::traffic::{WantedRoute, WantedService};
use super::{
    Cancellation, Config, Follower, FollowingContainer, Identity, OwnerReference, Query, Revision,
    Service, Uid,
};
use crate::api::{
    Attempt, AttemptId, Cause, ContentKind, Executor, Fence, FollowerKind, HeldBack, HookStage,
    Imports, Labels, Phase, Progress, Promotion, RoutingRecord, Status, StreamName, StreamStatus,
    Template, Time, Tracked, TrackedConfigMap, Trial, Trigger, Undo, names,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Read(Read),
    /// Asks a server outside the cluster. The answer comes in a later pass.
    Ask(Query),
    Create(Creation),
    Edit {
        revision: Identity,
        changes: Vec<Change>,
    },
    SetStatus {
        config: Identity,
        status: Box<Status>,
    },
    Amend {
        config: Arc<Config>,
        amendments: Vec<Amendment>,
    },
    SetTags {
        stream: Identity,
        status: StreamStatus,
    },
    RecordImports {
        stream: Identity,
        imports: Imports,
    },
    /// Gives containers new images, and notes or clears the problem with the triggers.
    Follow {
        follower: Arc<Follower>,
        moved: Vec<FollowingContainer>,
        problem: Option<String>,
    },
    SetService {
        service: Arc<Service>,
        wanted: Box<WantedService>,
    },
    /// Gives up rolloutd's ownership of the selector of a user's own Service, and leaves its value.
    Disown {
        service: Identity,
        entry: u8,
    },
    /// Removes what rolloutd has added to a user's own Service.
    HandBack(Arc<Service>),
    SetRoute {
        route: Identity,
        wanted: Box<WantedRoute>,
    },
    /// Changes only the record on a Service or a route.
    RecordRouting {
        object: Identity,
        record: RoutingRecord,
    },
    /// Makes the config the controller of a Service or a route.
    Adopt {
        object: Identity,
        config: Identity,
        other_owners: Vec<OwnerReference>,
    },
    /// Replaces the owners of a copy.
    SetOwners {
        object: Identity,
        owners: Vec<Identity>,
    },
    /// Has the kubelet end a pod's containers. Unlike a deletion, that keeps their logs.
    Expire {
        pod: Identity,
    },
    Delete {
        object: Identity,
        grace: Grace,
    },
    /// Copies the end of a container's log into a FailureLog that the revision owns.
    KeepLog {
        revision: Arc<Revision>,
        log: ContainerLog,
    },
}

/// A read from the API server itself, for a decision that must not rest on the cache.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Read {
    Config,
    /// Every revision of the config.
    Revisions,
    /// The application's pods, of every revision.
    AppPods,
    Revision(String),
    /// The spec that this revision was made from, which the cache drops once its rollout has ended.
    FrozenSpec(String),
    Pod(String),
    Job(String),
    Stream(StreamName),
    Policy(String),
    /// The Services with the config's label.
    Services,
    Service(String),
    /// The EndpointSlices of the config's Services.
    Endpoints,
    /// The HTTPRoutes with the config's label.
    Routes,
    Route(String),
    /// The Services in the namespace that are not rolloutd's.
    OtherServices,
    /// All the HTTPRoutes in the namespace.
    OtherRoutes,
    TlsPolicies,
    Tracked(ContentKind, String),
    /// The config's copies of tracked ConfigMaps.
    Copies,
    Copy(String),
    Follower(FollowerKind),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Creation {
    Revision {
        config: Arc<Config>,
        number: u64,
        origin: Origin,
        /// By container, the images that replace those of the template.
        images: Labels,
        content: Arc<NextContent>,
        default_executor: Executor,
    },
    Copy {
        config: Arc<Config>,
        /// The name of the user's ConfigMap.
        source: String,
        wanted: TrackedConfigMap,
    },
    Deployer(Arc<Revision>),
    Hook(Arc<Revision>, HookStage),
    Service(Arc<Config>, Box<WantedService>),
    Route(Arc<Config>, Box<WantedRoute>),
}

/// Why a revision is made, and what a user has asked of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Origin {
    pub cause: Cause,
    /// For an undo, the revision whose template it brings back.
    pub undo_to: Option<u64>,
    pub skips_hooks: bool,
}

impl From<Cause> for Origin {
    fn from(cause: Cause) -> Origin {
        Origin {
            cause,
            undo_to: None,
            skips_hooks: false,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.undo_to {
            Some(number) => write!(f, "undo to revision {number}"),
            None => self.cause.fmt(f),
        }
    }
}

/// The log of one run of a container.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct ContainerLog {
    pub pod: String,
    pub container: String,
    /// Whether it is the run before the container's latest restart.
    pub previous: bool,
}

impl Creation {
    /// The read that finds the object once it exists.
    pub fn read(&self) -> Read {
        match self {
            Creation::Revision { config, number, .. } => {
                Read::Revision(names::revision(&config.id.name, *number))
            }
            Creation::Service(_, wanted) => Read::Service(wanted.name.clone()),
            Creation::Route(_, wanted) => Read::Route(wanted.name.clone()),
            Creation::Copy { wanted, .. } => Read::Copy(wanted.copy.clone()),
            Creation::Deployer(revision) => Read::Pod(names::deployer(&revision.id.name)),
            Creation::Hook(revision, stage) if revision.has_indexed_hook(*stage) => {
                Read::Job(names::hook_job(&revision.id.name, *stage))
            }
            Creation::Hook(revision, stage) => {
                Read::Pod(names::hook_pod(&revision.id.name, *stage))
            }
        }
    }

    pub fn key(&self) -> CreationKey<'_> {
        match self {
            Creation::Revision {
                config,
                images,
                content,
                ..
            } => CreationKey::Revision(&config.id.uid, config.generation, images, content),
            Creation::Copy { wanted, .. } => CreationKey::Copy(&wanted.copy),
            Creation::Deployer(revision) => {
                CreationKey::Deployer(&revision.id.uid, revision.attempt.id())
            }
            Creation::Hook(revision, stage) => {
                CreationKey::Hook(&revision.id.uid, revision.attempt.id(), *stage)
            }
            Creation::Service(config, wanted) => CreationKey::Service(&config.id.uid, wanted),
            Creation::Route(config, wanted) => CreationKey::Route(&config.id.uid, wanted),
        }
    }
}

/// Creations with equal keys would send the same object, so a refusal of one holds for the other.
#[derive(PartialEq, Hash)]
pub enum CreationKey<'a> {
    /// The config, its generation, the images from its triggers, and its tracked content.
    Revision(&'a Uid, i64, &'a Labels, &'a NextContent),
    Copy(&'a str),
    Deployer(&'a Uid, AttemptId),
    Hook(&'a Uid, AttemptId, HookStage),
    Service(&'a Uid, &'a WantedService),
    Route(&'a Uid, &'a WantedRoute),
}

/// One part of a user's edit to a config.
#[derive(Clone, Debug, PartialEq)]
pub enum Amendment {
    Paused(bool),
    Replicas(u32),
    Template(Template),
    Selector(Labels),
    Triggers(Vec<Trigger>),
    Undo(Undo),
    /// See [`Config::undone_images`].
    UndoneImages(Labels),
}

/// One part of an edit to a revision.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Phase(Phase),
    Reason(String),
    Cancel(Cancellation),
    Uncancel,
    Replicas(u32),
    Desired(Option<u32>),
    Paused(bool),
    SkipHooks(bool),
    Promote(Promotion),
    /// `None` asks for a trial of the gates, and `Some` answers that.
    Trial(Option<Trial>),
    Attempt(Attempt),
    Progress(Progress),
    Fence(Fence),
    Tracked(Tracked),
    HeldBack(HeldBack),
    Deployer(DeployerTimes),
    /// Makes the config the revision's controller.
    Adopt {
        config: Identity,
        other_owners: Vec<OwnerReference>,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DeployerTimes {
    pub created: Option<Time>,
    pub started: Option<Time>,
    pub completed: Option<Time>,
}

/// The grace period of a deletion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Grace {
    Usual,
    /// For a pod that has stopped, or whose node is not going to say that it has.
    None,
}
