//! The view of a Deployment, StatefulSet, DaemonSet or CronJob that has the trigger annotation.

use super::Identity;
use crate::api::{ContainerList, FollowerKind, StreamName, TagName};

#[derive(Clone, Debug, PartialEq)]
pub struct Follower {
    pub id: Identity,
    pub kind: FollowerKind,
    /// The containers whose triggers are not paused, or what is wrong with the annotation.
    pub containers: Result<Vec<FollowingContainer>, String>,
    /// The problem that has been noted on the object.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FollowingContainer {
    pub list: ContainerList,
    pub name: String,
    pub image: String,
    pub tag: TagName,
}

impl Follower {
    /// The streams that its triggers read.
    pub fn sources(&self) -> Vec<StreamName> {
        let containers = self.containers.iter().flatten();
        containers.map(|it| it.tag.stream.clone()).collect()
    }
}
