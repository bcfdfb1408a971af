//! The API server, and its clock. It stores views, which [`super::conformance`] keeps in step with the wire format.

use std::sync::Arc;

use chrono::{SubsecRound, TimeDelta};
use serde_json::json;

use super::objects::{Entry, Objects};
use super::pods;
use crate::api::{Spec, Time, names};
use crate::plan::{
    Action, Change, Config, Creation, Frozen, Grace, Kind, Pod, Read, Revision, Role, Version,
};
use crate::testing::fixtures::{entry, merged};
use crate::wire::render;
use crate::wire::view::Object;

const GRACE: TimeDelta = TimeDelta::seconds(10);

#[derive(Clone)]
pub struct Server {
    pub objects: Objects,
    pub now: Time,
    version: u64,
    /// By revision. A view sheds its spec when the rollout ends, and has it again after a retry.
    frozen: Vec<Arc<Spec>>,
}

/// A 409 or a 404.
pub struct Conflict;

impl Server {
    pub fn new(config: Config, now: Time) -> Server {
        let mut server = Server {
            objects: Objects::default(),
            now,
            version: 0,
            frozen: vec![],
        };
        server.put_config(config);
        server
    }

    pub fn write(&mut self, action: &Action) -> Result<(), Conflict> {
        let conflicts = match action.object() {
            Some(decided_on) => !self.objects.holds(decided_on),
            None => self.objects.get(name_of(&action.target())).is_some(),
        };
        if conflicts {
            return Err(Conflict);
        }
        match action {
            Action::Create(creation) => self.create(creation),
            Action::Edit { revision, changes } => self.edit(&revision.name, changes),
            Action::SetStatus { status, .. } => self.put_config(Config {
                status: (**status).clone(),
                ..(**self.objects.config()).clone()
            }),
            Action::Delete { object, grace } => self.delete(&object.name, *grace),
            other => unreachable!("no scenario leads to {other:?}"),
        }
        Ok(())
    }

    pub fn create(&mut self, creation: &Creation) {
        match creation {
            Creation::Deployer(revision) => self.put_pod(pods::deployer(revision)),
            Creation::Hook(revision, stage) => self.put_pod(pods::hook(revision, *stage)),
            Creation::Revision {
                config,
                number,
                cause,
                images,
                default_executor,
            } => {
                let object =
                    render::revision(config, *number, *cause, images, *default_executor).unwrap();
                let assigned = json!({"metadata": {
                    "namespace": config.id.namespace, "uid": names::revision("uid", *number),
                    "generation": 1, "creationTimestamp": self.now.trunc_subsecs(0),
                }});
                let viewed = entry(Kind::Revision, &merged(object, assigned))
                    .unwrap()
                    .object;
                let Object::Revision(revision) = viewed else {
                    unreachable!()
                };
                self.frozen.push(Arc::new(revision.spec().unwrap().clone()));
                self.put_revision(Arc::unwrap_or_clone(revision));
            }
        }
    }

    pub fn edit(&mut self, name: &str, changes: &[Change]) {
        let old = self.objects.revision(name);
        let mut new = (**old).clone();
        for change in changes {
            match change.clone() {
                Change::Phase(phase) => new.phase = phase,
                Change::Reason(reason) => new.reason = reason,
                Change::Cancel => new.cancelled = true,
                Change::Uncancel => new.cancelled = false,
                Change::Replicas(replicas) => new.replicas = replicas,
                Change::Desired(desired) => new.desired = desired,
                Change::Paused(paused) => new.paused = paused,
                Change::Attempt(attempt) => new.attempt = attempt,
                Change::Progress(progress) => new.progress = progress,
                Change::Fence(fence) => new.fence = fence,
                Change::Deployer(_) => {}
                Change::Adopt {
                    config,
                    other_owners,
                } => (new.controller, new.other_owners) = (Some(config.uid), other_owners),
            }
        }
        new.counts.current &= new.replicas == old.replicas;
        let spec = &self.frozen[self
            .objects
            .revisions()
            .position(|it| it.number == new.number)
            .unwrap()];
        new.frozen = if new.phase.is_in_progress() {
            Frozen::Spec(spec.clone())
        } else {
            Frozen::NotLoaded
        };
        // A patch that changes nothing makes no new version.
        if new != **old {
            self.put_revision(new);
        }
    }

    pub fn delete(&mut self, name: &str, grace: Grace) {
        let pod = self.objects.pod(name).expect("only pods are deleted");
        if grace == Grace::None || pod.is_terminal() {
            self.objects.remove(name);
        } else if pod.deletion_deadline.is_none() {
            // No decision reads an application pod's deadline.
            let deadline = if pod.role == Role::App {
                Time::default()
            } else {
                self.now + GRACE
            };
            self.put_pod(Pod {
                deletion_deadline: Some(deadline),
                ..(**pod).clone()
            });
        }
    }

    pub fn put_config(&mut self, mut config: Config) {
        config.id.version = self.next_version();
        self.objects
            .put(Entry::new(Object::Config(Arc::new(config))));
    }

    pub fn put_revision(&mut self, mut revision: Revision) {
        revision.id.version = self.next_version();
        self.objects
            .put(Entry::new(Object::Revision(Arc::new(revision))));
    }

    pub fn put_pod(&mut self, mut pod: Pod) {
        pod.id.version = self.next_version();
        self.objects.put(Entry::new(Object::Pod(Arc::new(pod))));
    }

    pub fn spec(&self) -> &Spec {
        self.objects.config().spec.as_ref().unwrap()
    }

    fn next_version(&mut self) -> Version {
        self.version += 1;
        Version(self.version.to_string())
    }
}

pub fn name_of(read: &Read) -> &str {
    match read {
        Read::Config => "web",
        Read::Revision(name) | Read::Pod(name) => name,
        other => unreachable!("{other:?} is not one object"),
    }
}
