//! What Kubernetes does by itself: the replication manager, and the kubelets.

use std::sync::Arc;

use serde_json::{Value, json};

use super::process::Process;
use super::world::World;
use crate::api::{StrategyKind, keys};
use crate::core::rollout::{EXIT_HOOK_FAILED, EXIT_NO_PROGRESS, EXIT_TERMINATED};
use crate::core::strategy::Exit;
use crate::observed::{Counts, Identity, Kind, Pod, PodPhase, Revision, Role};
use crate::plan::Grace;
use crate::testing::{api_server::key, fixtures::kubelet};

impl World {
    /// The pods that a revision counts, unready ones first.
    pub fn replicas_of(&self, revision: &Revision) -> Vec<&Pod> {
        let pods = self.server.objects.pods().map(Arc::as_ref);
        let is_counted = |pod: &&Pod| {
            pod.role == Role::App && pod.owner.is(revision) && pod.deletion_deadline.is_none()
        };
        let mut pods: Vec<_> = pods.filter(is_counted).collect();
        pods.sort_by_key(|pod| pod.ready);
        pods
    }

    fn count(&self, revision: &Revision) -> Counts {
        let pods = self.replicas_of(revision);
        let ready = pods.iter().filter(|pod| pod.ready).count() as u32;
        Counts {
            current: true,
            pods: pods.len() as u32,
            ready,
            available: ready,
        }
    }

    /// A patch that brings a revision's counts up to date.
    fn status_of(&self, revision: &Revision) -> Value {
        let Counts {
            pods,
            ready,
            available,
            ..
        } = self.count(revision);
        json!({
            "status": {"replicas": pods, "readyReplicas": ready, "availableReplicas": available},
        })
    }

    pub fn is_synced(&self, revision: &Revision) -> bool {
        self.holder(revision).is_none()
            || (revision.counts.pods == revision.replicas
                && revision.counts == self.count(revision))
    }

    /// The object that has a revision's pods. A run has none once a newer one has its ReplicaSet.
    fn holder<'a>(&'a self, revision: &'a Revision) -> Option<&'a Identity> {
        if revision.set.is_none() {
            return Some(&revision.id);
        }
        let objects = &self.server.objects;
        let set = objects.sets().find(|it| it.hash == revision.pod_label())?;
        let newest = objects.revisions().rfind(|it| it.pod_label() == set.hash)?;
        (newest.number == revision.number).then_some(&set.id)
    }

    fn name_of_holder(&self, revision: &Revision) -> String {
        let holder = self.holder(revision).unwrap();
        key(holder.kind, &holder.name)
    }

    /// The replication manager creates or deletes a revision's pods, and counts them.
    pub fn sync(&mut self, name: &str) {
        let revision = self.server.objects.revision(name).clone();
        let pods = self.replicas_of(&revision);
        let size = revision.replicas as usize;
        let missing = size.saturating_sub(pods.len());
        let surplus: Vec<_> = pods
            .iter()
            .rev()
            .skip(size)
            .map(|pod| pod.id.name.clone())
            .collect();
        // Only Recreate waits for terminating pods, so under Rolling they would only add states.
        let grace = match self.server.spec().strategy.kind {
            StrategyKind::Recreate => Grace::Usual,
            StrategyKind::Rolling | StrategyKind::Custom => Grace::None,
        };
        for pod in surplus {
            self.server.delete(&pod, grace);
        }
        for _ in 0..missing {
            self.create_replica(&revision);
        }
        let mut patch = self.status_of(&revision);
        let name = &self.name_of_holder(&revision);
        let generation = self.server.objects.get(name).unwrap().stored.generation;
        patch["status"]["observedGeneration"] = json!(generation);
        self.server.patch(name, &patch);
    }

    fn create_replica(&mut self, revision: &Revision) {
        let holder = self.holder(revision).unwrap();
        let mut names = ('a'..='z').map(|letter| format!("{}-{letter}", holder.name));
        let name = names.find(|name| self.server.objects.get(name).is_none());
        let (kind, labels) = match &revision.set {
            Some(set) => ("ReplicaSet", json!({keys::POD_TEMPLATE_HASH: set.hash})),
            None => (
                "ReplicationController",
                json!({keys::CONFIG_LABEL: revision.workload}),
            ),
        };
        let owner = json!({
            "apiVersion": "v1", "kind": kind, "controller": true,
            "name": holder.name, "uid": holder.uid,
        });
        let metadata = json!({"name": name, "labels": labels, "ownerReferences": [owner]});
        self.server
            .create(Kind::Pod, &json!({"metadata": metadata}));
    }

    /// Whether its node has a next step for it. A running deployer takes its own steps.
    pub fn can_advance(&self, pod: &Pod) -> bool {
        if pod.role == Role::Deployer && pod.phase == PodPhase::Running {
            return false;
        }
        if pod.deletion_deadline.is_some() {
            return true;
        }
        if pod.role != Role::App {
            return !pod.is_terminal();
        }
        let revision = self.server.objects.owner_of(pod);
        // Replicas are interchangeable, so they may as well become ready in order.
        pod.phase == PodPhase::Pending
            && self.scenario.broken != Some(revision.number)
            && self.replicas_of(revision)[0].id == pod.id
    }

    pub fn advance(&mut self, name: &str) {
        let pod = self.server.objects.pod(name).unwrap().clone();
        let revision = self.server.objects.owner_of(&pod).clone();
        if pod.deletion_deadline.is_some() {
            return self.remove_pod(name);
        }
        match pod.role {
            Role::App => {
                let ready = json!({"type": "Ready", "status": "True"});
                self.server.patch(
                    name,
                    &json!({"status": {"phase": "Running", "conditions": [ready]}}),
                );
                self.server
                    .patch(&self.name_of_holder(&revision), &self.status_of(&revision));
            }
            Role::Deployer => {
                self.server
                    .patch(name, &json!({"status": {"phase": "Running"}}));
                let [actor] = self.unused_actors();
                self.processes.push(Process::deployer(
                    &pod,
                    &revision,
                    &self.server.objects.config().spec.clone().unwrap().into(),
                    actor,
                ));
            }
            _ => self.server.patch(name, &exited(&pod, 0, "")),
        }
    }

    /// The daemon's watch is told the last state of a deleted pod.
    pub fn remove_pod(&mut self, name: &str) {
        let pod = self.server.objects.pod(name).unwrap().clone();
        let is_awaited = self.server.objects.owner_of(&pod).phase.is_in_progress();
        self.server.objects.remove(name);
        if pod.role == Role::Deployer && pod.phase == PodPhase::Succeeded && is_awaited {
            self.processes[0].departed = Some(pod);
        }
    }

    pub fn fail_pod(&mut self, name: &str) {
        let status = exited(self.server.objects.pod(name).unwrap(), 1, "");
        self.end_pod(name, &status);
    }

    /// Ends a deployer or hook pod, and the process in it.
    pub fn end_pod(&mut self, name: &str, status: &Value) {
        let objects = &self.server.objects;
        self.processes
            .retain(|process| process.pod(objects).is_none_or(|pod| pod.id.name != name));
        self.server.patch(name, status);
    }

    pub fn deployer_exits(&mut self, process: usize, exit: &Exit) {
        self.audit_exit(process, exit);
        match exit {
            Exit::Done | Exit::Reached(_) => self.end_process(process, 0, ""),
            Exit::NoProgress(why) => self.end_process(process, EXIT_NO_PROGRESS, why),
            Exit::HookFailed(why) => self.end_process(process, EXIT_HOOK_FAILED, why),
            Exit::StoodDown(_) | Exit::GateFailed(_) => self.end_process(process, 1, ""),
        }
    }

    /// SIGTERM reaches a deployer whose pod was deleted.
    pub fn terminate(&mut self, process: usize) {
        self.end_process(process, EXIT_TERMINATED, "");
    }

    fn end_process(&mut self, process: usize, code: u8, message: &str) {
        let process = self.processes.remove(process);
        if let Some(pod) = process.pod(&self.server.objects).cloned() {
            self.server
                .patch(&pod.id.name, &exited(&pod, code, message));
        }
    }
}

/// The status of a deployer or hook pod whose container has exited.
fn exited(pod: &Pod, code: u8, message: &str) -> Value {
    let mut status = kubelet::failed(&pod.containers()[0].name, code.into(), message);
    if code == 0 {
        status["status"]["phase"] = json!("Succeeded");
    }
    status
}
