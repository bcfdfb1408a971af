//! The patch that gives a Deployment, or its like, the images of its tags.

use serde_json::{Value, json};

use super::patch::guarded;
use crate::api::keys;
use crate::observed::{Follower, FollowingContainer};

/// It is a strategic merge patch, which finds containers by name and leaves all else as it is.
pub fn follow(follower: &Follower, moved: &[FollowingContainer], problem: Option<&str>) -> Value {
    let mut patch = json!({"metadata": {"annotations": {keys::TRIGGER_PROBLEM: problem}}});
    for container in moved {
        let keys = follower.kind.pod_path().split('.');
        let pod = keys.fold(&mut patch, |parent, key| &mut parent[key]);
        let entry = json!({"name": container.name, "image": container.image});
        match &mut pod[<&str>::from(container.list)] {
            Value::Array(entries) => entries.push(entry),
            unset => *unset = json!([entry]),
        }
    }
    guarded(&follower.id, patch)
}
