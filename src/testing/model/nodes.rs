//! What Kubernetes does by itself: the replication manager, and the kubelets.

use super::pods;
use super::process::Process;
use super::world::World;
use crate::api::StrategyKind;
use crate::plan::rollout::{EXIT_HOOK_FAILED, EXIT_NO_PROGRESS, EXIT_TERMINATED};
use crate::plan::strategy::Exit;
use crate::plan::{Counts, Grace, Pod, PodPhase, Revision, Role};

impl World {
    /// The pods that a revision counts, unready ones first.
    pub fn replicas_of(&self, revision: &Revision) -> Vec<&Pod> {
        let pods = self.server.objects.pods().map(AsRef::as_ref);
        let counts = |pod: &&Pod| {
            pod.role == Role::App && pod.owner.is(revision) && pod.deletion_deadline.is_none()
        };
        let mut pods: Vec<_> = pods.filter(counts).collect();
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

    pub fn is_synced(&self, revision: &Revision) -> bool {
        revision.counts.pods == revision.replicas && revision.counts == self.count(revision)
    }

    pub fn sync(&mut self, name: &str) {
        let revision = self.server.objects.revision(name).clone();
        let (pods, size) = (self.replicas_of(&revision), revision.replicas as usize);
        let missing = size.saturating_sub(pods.len());
        let surplus: Vec<_> = pods
            .iter()
            .rev()
            .skip(size)
            .map(|pod| pod.id.name.clone())
            .collect();
        // Only Recreate waits for terminating pods.
        let grace = if self.server.spec().strategy.kind == StrategyKind::Recreate {
            Grace::Usual
        } else {
            Grace::None
        };
        surplus
            .iter()
            .for_each(|pod| self.server.delete(pod, grace));
        for _ in 0..missing {
            let mut names = ('a'..='z').map(|letter| format!("{name}-{letter}"));
            let free = names
                .find(|name| self.server.objects.get(name).is_none())
                .unwrap();
            self.server.put_pod(pods::app(&revision, free));
        }
        self.server.put_revision(Revision {
            counts: self.count(&revision),
            ..(*revision).clone()
        });
    }

    /// Whether its node has a next step for it. A running deployer's are its own.
    pub fn can_advance(&self, pod: &Pod) -> bool {
        match (pod.role, pod.phase) {
            (Role::Deployer, PodPhase::Running) => false,
            _ if pod.deletion_deadline.is_some() => true,
            (Role::App, PodPhase::Pending) => {
                let revision = self.server.objects.revision(pods::revision_of(pod));
                // Replicas are interchangeable, so they may as well become ready in order.
                self.scenario.broken != Some(revision.number)
                    && self.replicas_of(revision)[0].id == pod.id
            }
            _ => pod.role != Role::App && !pod.is_terminal(),
        }
    }

    pub fn advance(&mut self, name: &str) {
        let pod = self.server.objects.pod(name).unwrap().clone();
        match pod.role {
            _ if pod.deletion_deadline.is_some() => self.remove_pod(name),
            Role::App => {
                self.server.put_pod(pods::running(&pod));
                let revision = self.server.objects.revision(pods::revision_of(&pod));
                let counts = Counts {
                    current: revision.counts.current,
                    ..self.count(revision)
                };
                self.server.put_revision(Revision {
                    counts,
                    ..(**revision).clone()
                });
            }
            Role::Deployer => {
                self.server.put_pod(pods::running(&pod));
                self.processes.push(Process::deployer(
                    &pod,
                    self.server.spec(),
                    self.unused_actor(&[]),
                ));
            }
            _ => self.server.put_pod(pods::exited(&pod, 0, "")),
        }
    }

    /// The daemon's watch is told the last state of a deleted pod.
    pub fn remove_pod(&mut self, name: &str) {
        let pod = self.server.objects.pod(name).unwrap().clone();
        let is_awaited = self
            .server
            .objects
            .revision(pods::revision_of(&pod))
            .phase
            .is_in_progress();
        self.server.objects.remove(name);
        if pod.role == Role::Deployer && pod.phase == PodPhase::Succeeded && is_awaited {
            self.processes[0].departed = Some(pod);
        }
    }

    /// Ends a deployer or hook pod, and the process in it.
    pub fn end_pod(&mut self, ended: Pod) {
        let objects = &self.server.objects;
        self.processes.retain(|process| {
            process
                .pod(objects)
                .is_none_or(|pod| pod.id.name != ended.id.name)
        });
        self.server.put_pod(ended);
    }

    pub fn deployer_exits(&mut self, process: usize, exit: &Exit) {
        self.audit_exit(process, exit);
        match exit {
            Exit::Done | Exit::Reached(_) => self.end_process(process, 0, ""),
            Exit::NoProgress(why) => self.end_process(process, EXIT_NO_PROGRESS, why),
            Exit::HookFailed(why) => self.end_process(process, EXIT_HOOK_FAILED, why),
            Exit::StoodDown(_) => self.end_process(process, 1, ""),
        }
    }

    /// SIGTERM reaches a deployer whose pod was deleted.
    pub fn terminate(&mut self, process: usize) {
        self.end_process(process, EXIT_TERMINATED, "");
    }

    fn end_process(&mut self, process: usize, code: u8, message: &str) {
        let pod = self
            .processes
            .remove(process)
            .pod(&self.server.objects)
            .cloned();
        pod.inspect(|pod| self.server.put_pod(pods::exited(pod, code, message)));
    }
}
