//! The model's API server, and its clock.

use std::sync::Arc;

use chrono::{SubsecRound, TimeDelta};
use serde_json::{Value, json};

use super::objects::{Entry, Objects};
use super::stored::Stored;
use crate::api::{Spec, Strategy, Template, Time};
use crate::driver::{Failure, FailureKind};
use crate::observed::{Kind, Object, Role, Version, WorkloadSpec};
use crate::plan::Grace;
use crate::testing::api_server::{check_preconditions, endpoints, failure, key, raw, without_copy};
use crate::testing::fixtures::at;
use crate::wire::Watch;
use crate::wire::request::{Reply, Request};

const GRACE_PERIOD: TimeDelta = TimeDelta::seconds(10);

/// What the spec of the config or of the Deployment asks for.
pub struct Asked<'a> {
    pub replicas: u32,
    pub paused: bool,
    pub strategy: &'a Strategy,
    pub template: &'a Template,
}

/// The edit of a run, without the resourceVersion that differs from one history to another. A size
/// has that as its ticket, and gets this one instead.
pub fn without_version(operations: &Value, ticket: &str) -> Value {
    let mut operations = operations.as_array().unwrap()[1..].to_vec();
    for operation in operations
        .iter_mut()
        .filter(|it| it["path"] == "/status/size")
    {
        operation["value"]["ticket"] = json!(ticket);
    }
    operations.into()
}

#[derive(Clone)]
pub struct Server {
    pub objects: Objects,
    pub now: Time,
    version: u64,
}

impl Server {
    pub fn new(now: Time) -> Server {
        Server {
            objects: Objects::default(),
            now,
            version: 0,
        }
    }

    /// `None` if the request is a write.
    pub fn read(&self, request: &Request) -> Option<Reply> {
        match request {
            Request::Get(name) => Some(self.reply_with(&key(name.kind, &name.name))),
            Request::GetFrozenSpec(revision) => {
                let stored = self.objects.get(&revision.name);
                Some(Reply::frozen_spec(
                    stored.map(|it| raw(&it.stored.json())),
                    revision.kind,
                ))
            }
            Request::List(Watch::Endpoints) => Some(Reply::List(endpoints(&self.objects.judged()))),
            Request::ProbeFences(_) => Some(Reply::Fences(true)),
            Request::List(watch) => {
                let entries = self.objects.only(*watch).0;
                Some(Reply::List(
                    entries.iter().map(|entry| entry.object.clone()).collect(),
                ))
            }
            _ => None,
        }
    }

    pub fn write(&mut self, request: &Request) -> Result<Reply, Failure> {
        let stored = |kind, name| Some(self.objects.get(&key(kind, name))?.object.id());
        match request {
            Request::Create { name, .. } if stored(name.kind, &name.name).is_some() => {
                Err(failure(FailureKind::AlreadyExists, "it already exists"))
            }
            Request::Create { name, object, .. } => {
                self.create(name.kind, object);
                let created = self.objects.get(&key(name.kind, &name.name));
                Ok(Reply::Created {
                    object: created.map(|entry| entry.object.clone()),
                    warnings: vec![],
                })
            }
            Request::Patch { object, patch, .. } => {
                check_preconditions(request, stored(object.kind, &object.name))?;
                let name = key(object.kind, &object.name);
                self.patch(&name, patch);
                Ok(self.reply_with(&name))
            }
            Request::Delete { object, grace } => {
                check_preconditions(request, stored(object.kind, &object.name))?;
                self.delete(&key(object.kind, &object.name), *grace);
                Ok(Reply::Empty)
            }
            Request::Copy { .. } => {
                let request =
                    without_copy(request, |name| Some(self.objects.get(name)?.stored.json()));
                self.read(&request).map_or_else(|| self.write(&request), Ok)
            }
            other => unreachable!("no scenario leads to {other:?}"),
        }
    }

    pub fn reply_with(&self, name: &str) -> Reply {
        Reply::Object(self.objects.get(name).map(|entry| entry.object.clone()))
    }

    /// An object's uid is its name. So two histories that differ only in how often a pod was
    /// created again come to the same state.
    pub fn create(&mut self, kind: Kind, object: &Value) {
        // No decision in the model depends on a pod's age.
        let created = if kind == Kind::Pod {
            at(0)
        } else {
            self.now.trunc_subsecs(0)
        };
        let assigned = json!({"metadata": {
            "namespace": "shop",
            "uid": object["metadata"]["name"],
            "generation": 1,
            "creationTimestamp": created,
        }});
        let mut object = object.clone();
        json_patch::merge(&mut object, &assigned);
        self.put(Stored::new(kind, &object));
    }

    pub fn patch(&mut self, name: &str, patch: &Value) {
        let old = self.objects.get(name).expect("only what exists is patched");
        let (old, new) = match &old.object {
            Object::Revision(run) if patch.is_array() => {
                let ticket = run.set.as_ref().and_then(|it| it.size.ticket.as_ref());
                let count = ticket.and_then(|it| it.rsplit('.').next()?.parse().ok());
                let ticket = format!("{}.{}", run.number, count.unwrap_or(0u32) + 1);
                (
                    &old.stored,
                    old.stored.patched(&without_version(patch, &ticket)),
                )
            }
            _ => (&old.stored, old.stored.patched(patch)),
        };
        // A patch that changes nothing makes no new version.
        if !new.is_same(old) {
            self.put(new);
        }
    }

    pub fn delete(&mut self, name: &str, grace: Grace) {
        let Some(pod) = self.objects.pod(name) else {
            return self.objects.remove(name);
        };
        if grace == Grace::None || pod.is_terminal() {
            self.objects.remove(name);
        } else if pod.deletion_deadline.is_none() {
            // No decision depends on when the grace period of an application's pod ends.
            let deadline = if pod.role == Role::App {
                at(0)
            } else {
                self.now + GRACE_PERIOD
            };
            self.patch(name, &json!({"metadata": {"deletionTimestamp": deadline}}));
        }
    }

    pub fn spec(&self) -> Asked<'_> {
        if let Some(deployment) = self.objects.deployment() {
            let WorkloadSpec {
                replicas,
                paused,
                strategy,
                template,
                ..
            } = &deployment.spec;
            return Asked {
                replicas: *replicas,
                paused: *paused,
                strategy,
                template,
            };
        }
        let Spec {
            replicas,
            paused,
            strategy,
            template,
            ..
        } = self.objects.config().spec.as_ref().unwrap();
        Asked {
            replicas: *replicas,
            paused: *paused,
            strategy,
            template,
        }
    }

    fn put(&mut self, stored: Arc<Stored>) {
        self.version += 1;
        self.objects
            .put(Entry::new(stored, Version(self.version.to_string())));
    }
}
