//! What [`crate::cluster::Driver`] holds between two requests. [`super::pass`] moves it on.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::sync::Arc;

use super::objects::{Objects, timeless};
use crate::api::{Progress, Time};
use crate::plan::strategy::Assignment;
use crate::plan::{Action, Change, Creation, Pod, Read, Tried};

#[derive(Clone, Debug)]
pub enum Job {
    Config,
    Rollout,
    Deploy(Assignment),
}

#[derive(Clone)]
pub struct Driver {
    pub job: Job,
    pub actor: u8,
    pub tried: Option<Tried>,
    pub pass: Option<Pass>,
    /// Only for [`super::bugs::Bug::RecordsHookLate`].
    pub unrecorded: Option<Progress>,
}

#[derive(Clone, Default)]
pub struct Pass {
    pub seen: Objects,
    pub departed: Option<Arc<Pod>>,
    pub confirmed: Vec<Read>,
    pub settled: Vec<Read>,
    pub failed: bool,
    pub requests: VecDeque<Request>,
    pub decided_at: Time,
    /// Whether the turn has passed on since it last looked, which only the audit knows.
    pub overtaken: bool,
}

#[derive(Clone)]
pub enum Request {
    Step(Action),
    /// After a conflict.
    Reread(Read),
}

impl Driver {
    pub fn new(job: Job, actor: u8) -> Driver {
        Driver {
            job,
            actor,
            tried: None,
            pass: None,
            unrecorded: None,
        }
    }

    pub fn hash(&self, server: &Objects, hasher: &mut impl Hasher) {
        (
            discriminant(&self.job),
            self.actor,
            &self.unrecorded,
            self.tried.is_some(),
            self.pass.is_some(),
        )
            .hash(hasher);
        if let Job::Deploy(assignment) = &self.job {
            (&assignment.revision, assignment.attempt_id).hash(hasher);
        }
        if let Some(Tried { creation, result }) = &self.tried {
            hash_creation(creation, hasher);
            result
                .as_ref()
                .map_err(|refusal| (refusal.at, &refusal.message))
                .hash(hasher);
        }
        let Some(pass) = &self.pass else { return };
        pass.seen.hash_as_copy(server, hasher);
        (
            pass.departed.is_some(),
            pass.failed,
            pass.decided_at,
            pass.overtaken,
        )
            .hash(hasher);
        (
            pass.confirmed.len(),
            pass.settled.len(),
            pass.requests.len(),
        )
            .hash(hasher);
        pass.confirmed
            .iter()
            .chain(&pass.settled)
            .for_each(|read| hash_read(read, hasher));
        for request in &pass.requests {
            discriminant(request).hash(hasher);
            match request {
                Request::Step(action) => hash_action(action, server, hasher),
                Request::Reread(read) => hash_read(read, hasher),
            }
        }
    }
}

fn hash_read(read: &Read, hasher: &mut impl Hasher) {
    discriminant(read).hash(hasher);
    if let Read::Revision(name) | Read::Pod(name) = read {
        name.hash(hasher);
    }
}

fn hash_creation(creation: &Creation, hasher: &mut impl Hasher) {
    discriminant(creation).hash(hasher);
    match creation {
        Creation::Revision { config, number, .. } => (config.generation, number).hash(hasher),
        Creation::Deployer(revision) => (revision.number, revision.attempt.id()).hash(hasher),
        Creation::Hook(revision, stage) => {
            let started = revision.progress.hooks.get(stage).map(|run| run.started_at);
            (revision.number, revision.attempt.id(), stage, started).hash(hasher)
        }
    }
}

fn hash_action(action: &Action, server: &Objects, hasher: &mut impl Hasher) {
    (
        discriminant(action),
        action
            .object()
            .map(|object| (&object.name, server.holds(object))),
    )
        .hash(hasher);
    match action {
        Action::Read(read) => hash_read(read, hasher),
        Action::Create(creation) => hash_creation(creation, hasher),
        Action::Delete { grace, .. } => discriminant(grace).hash(hasher),
        Action::SetStatus { status, .. } => status.latest_version.hash(hasher),
        Action::Edit { changes, .. } => changes
            .iter()
            .for_each(|change| hash_change(change, hasher)),
        other => unreachable!("no scenario leads to {other:?}"),
    }
}

fn hash_change(change: &Change, hasher: &mut impl Hasher) {
    discriminant(change).hash(hasher);
    match change {
        Change::Phase(phase) => phase.hash(hasher),
        Change::Reason(reason) => reason.hash(hasher),
        Change::Replicas(replicas) => replicas.hash(hasher),
        Change::Desired(desired) => desired.hash(hasher),
        Change::Paused(paused) => paused.hash(hasher),
        Change::Attempt(attempt) => timeless(attempt).hash(hasher),
        Change::Progress(progress) => progress.hash(hasher),
        Change::Fence(fence) => fence.hash(hasher),
        Change::Cancel | Change::Uncancel | Change::Deployer(_) | Change::Adopt { .. } => {}
    }
}
