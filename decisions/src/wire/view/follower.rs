//! Reads a Deployment, StatefulSet, DaemonSet or CronJob for its trigger annotation.

use serde::Deserialize;

use crate::api::{ContainerList, FieldTrigger, FollowerKind, keys};
use crate::observed::{Follower, FollowingContainer, Kind};
use crate::wire::raw::{Raw, validated};

/// The levels from a workload down to its containers. One type serves for all of them, because a
/// CronJob has two levels more than the other kinds.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Level {
    #[serde(alias = "template", alias = "jobTemplate")]
    spec: Option<Box<Level>>,
    init_containers: Vec<Container>,
    containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    name: String,
    image: String,
}

/// `None` for an object that has nothing to do with triggers, so that it is not cached.
pub fn view(raw: &Raw, kind: FollowerKind) -> Option<Follower> {
    let meta = &raw.metadata;
    let problem = meta.annotation(keys::TRIGGER_PROBLEM);
    let containers = match meta.annotation(keys::TRIGGERS) {
        Some(annotation) => containers(raw, kind, annotation),
        // The annotation has been removed, and the note about it has yet to be.
        None if problem.is_some() => Ok(vec![]),
        None => return None,
    };
    Some(Follower {
        id: meta.identity(Kind::Follower(kind)),
        kind,
        containers,
        problem: problem.map(str::to_owned),
    })
}

fn containers(
    raw: &Raw,
    kind: FollowerKind,
    annotation: &str,
) -> Result<Vec<FollowingContainer>, String> {
    let triggers = FieldTrigger::parse_all(annotation, kind, &raw.metadata.namespace)?;
    let mut pod: Level = validated(&raw.spec);
    while let Some(inner) = pod.spec {
        pod = *inner;
    }
    let mut following: Vec<FollowingContainer> = vec![];
    for trigger in triggers.into_iter().filter(|trigger| !trigger.paused) {
        let list = match trigger.list {
            ContainerList::InitContainers => &pod.init_containers,
            ContainerList::Containers => &pod.containers,
        };
        let Container { name, image } =
            &list[trigger.position_in(list.iter().map(|it| &*it.name))?];
        if following.iter().any(|other| other.name == *name) {
            return Err(FieldTrigger::twice(name));
        }
        following.push(FollowingContainer {
            list: trigger.list,
            name: name.clone(),
            image: image.clone(),
            tag: trigger.tag,
        });
    }
    Ok(following)
}
