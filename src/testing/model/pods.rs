//! The views of pods, at each point of their lives.

use crate::api::{AttemptId, HookStage, Time, names};
use crate::plan::{
    Container, Detail, Ending, Exit, Identity, Kind, OwnerRevision, Pod, PodPhase, Revision, Role,
    State, Uid,
};

pub fn app(revision: &Revision, name: String) -> Pod {
    Pod {
        attempt_id: AttemptId::default(),
        detail: None,
        ..new(revision, name, Role::App, "main")
    }
}

pub fn deployer(revision: &Revision) -> Pod {
    new(
        revision,
        names::deployer(&revision.id.name),
        Role::Deployer,
        names::DEPLOYER_CONTAINER,
    )
}

pub fn hook(revision: &Revision, stage: HookStage) -> Pod {
    new(
        revision,
        names::hook_pod(&revision.id.name, stage),
        Role::Hook(stage),
        names::HOOK_CONTAINER,
    )
}

fn new(revision: &Revision, name: String, role: Role, container: &str) -> Pod {
    let containers = vec![Container {
        name: container.to_owned(),
        ..Container::default()
    }];
    Pod {
        id: Identity {
            kind: Kind::Pod,
            uid: Uid(name.clone()),
            name,
            ..revision.id.clone()
        },
        role,
        owner: OwnerRevision::Revision {
            name: revision.id.name.clone(),
            uid: revision.id.uid.clone(),
        },
        attempt_id: revision.attempt.id(),
        created: Time::default(),
        started: None,
        deletion_deadline: None,
        phase: PodPhase::Pending,
        ready: false,
        detail: Some(Box::new(Detail {
            containers,
            ..Detail::default()
        })),
    }
}

pub fn running(pod: &Pod) -> Pod {
    Pod {
        phase: PodPhase::Running,
        ready: pod.role == Role::App,
        ..pod.clone()
    }
}

pub fn exited(pod: &Pod, code: u8, message: &str) -> Pod {
    let mut pod = Pod {
        phase: if code == 0 {
            PodPhase::Succeeded
        } else {
            PodPhase::Failed
        },
        ..pod.clone()
    };
    let exit = Exit {
        code: code.into(),
        message: message.to_owned(),
        ..Exit::default()
    };
    pod.detail.as_mut().unwrap().containers[0].state = State::Exited(exit);
    pod
}

pub fn evicted(pod: &Pod) -> Pod {
    let mut pod = Pod {
        phase: PodPhase::Failed,
        ..pod.clone()
    };
    pod.detail.as_mut().unwrap().ended =
        Some(Ending::Disrupted("The node was low on memory.".to_owned()));
    pod
}

pub fn revision_of(pod: &Pod) -> &str {
    let OwnerRevision::Revision { name, .. } = &pod.owner else {
        unreachable!("every pod is a revision's")
    };
    name
}
