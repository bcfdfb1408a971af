//! The views of pods, at each point of their lives.

use crate::api::{Stage, Ticket, Time, names};
use crate::plan::{
    Container, Detail, Ending, Exit, Identity, Kind, Maker, Pod, PodPhase, Revision, Role, State,
    Uid,
};

pub fn app(revision: &Revision, name: String) -> Pod {
    Pod {
        ticket: Ticket::default(),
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

pub fn hook(revision: &Revision, stage: Stage) -> Pod {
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
        maker: Maker::Revision {
            name: revision.id.name.clone(),
            uid: revision.id.uid.clone(),
        },
        ticket: revision.attempt.ticket(),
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
    let Maker::Revision { name, .. } = &pod.maker else {
        unreachable!("every pod is a revision's")
    };
    name
}
