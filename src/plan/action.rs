//! Requests to the API server, as values. A write names the version that it was decided on.

use std::sync::Arc;

use super::{Config, Identity, Lookup, OwnerReference, Revision, Uid};
use crate::api::{
    Attempt, Cause, Executor, Fence, HookStage, Labels, Phase, Progress, Status, StreamName,
    StreamStatus, Template, Time, Trigger, names,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Read(Read),
    Create(Creation),
    Edit {
        revision: Identity,
        changes: Vec<Change>,
    },
    SetSelector {
        config: Identity,
        selector: Labels,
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
    Delete {
        object: Identity,
        grace: Grace,
    },
}

impl Action {
    /// The read that fetches what this action touches.
    pub fn target(&self) -> Read {
        match self {
            Action::Read(read) => read.clone(),
            Action::Amend { .. } => Read::Config,
            Action::Create(Creation::Revision { config, number, .. }) => {
                Read::Revision(names::revision(&config.id.name, *number))
            }
            Action::Create(Creation::Deployer(revision)) => {
                Read::Pod(names::deployer(&revision.id.name))
            }
            Action::Create(Creation::Hook(revision, stage)) => {
                super::hook::target(revision, *stage)
            }
            Action::Edit {
                revision: object, ..
            }
            | Action::SetSelector { config: object, .. }
            | Action::SetStatus { config: object, .. }
            | Action::SetTags { stream: object, .. }
            | Action::Delete { object, .. } => object.read(),
        }
    }

    /// The version that a write to an existing object was decided on.
    pub fn object(&self) -> Option<&Identity> {
        match self {
            Action::Read(_) | Action::Create(_) => None,
            Action::Amend { config, .. } => Some(&config.id),
            Action::Edit {
                revision: object, ..
            }
            | Action::SetSelector { config: object, .. }
            | Action::SetStatus { config: object, .. }
            | Action::SetTags { stream: object, .. }
            | Action::Delete { object, .. } => Some(object),
        }
    }
}

/// A live read, for a decision that must not rest on a cache.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Read {
    Config,
    Revisions,
    AppPods,
    Revision(String),
    Pod(String),
    Job(String),
    Stream(StreamName),
    /// A registry is slow, so its answer comes in a later pass.
    Image(Lookup),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Creation {
    /// `images` take the place of the template's, by container.
    Revision {
        config: Arc<Config>,
        number: u64,
        cause: Cause,
        images: Labels,
        default_executor: Executor,
    },
    Deployer(Arc<Revision>),
    Hook(Arc<Revision>, HookStage),
}

impl Creation {
    /// Whether both would send the same object, so that a refusal of one holds for the other.
    pub fn is_same(&self, other: &Creation) -> bool {
        let same_try =
            |a: &Revision, b: &Revision| a.id.uid == b.id.uid && a.attempt.id() == b.attempt.id();
        match (self, other) {
            (
                Creation::Revision {
                    config: a,
                    images: left,
                    ..
                },
                Creation::Revision {
                    config: b,
                    images: right,
                    ..
                },
            ) => a.id.uid == b.id.uid && a.generation == b.generation && left == right,
            (Creation::Deployer(a), Creation::Deployer(b)) => same_try(a, b),
            (Creation::Hook(a, left), Creation::Hook(b, right)) => same_try(a, b) && left == right,
            _ => false,
        }
    }
}

/// One part of a user's edit to a config.
#[derive(Clone, Debug, PartialEq)]
pub enum Amendment {
    Paused(bool),
    Template(Template),
    Selector(Labels),
    Triggers(Vec<Trigger>),
    Undone(Uid),
}

/// One part of an edit to a revision.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Phase(Phase),
    Reason(String),
    Cancel,
    Uncancel,
    Replicas(u32),
    Desired(Option<u32>),
    Paused(bool),
    Attempt(Attempt),
    Progress(Progress),
    Fence(Fence),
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grace {
    Usual,
    /// For a pod that has stopped, or whose node is not going to say that it has.
    None,
}
