//! Tells whether the daemon has seen an edit of a tracked object. Such an edit leaves the config's
//! generation as it is, so a command that waits compares the objects' own versions.

use crate::api::POLICY_KIND;
use crate::observed::{Config, Version};

/// The version that a command has read of one object. It is `None` if the object does not exist.
pub struct ReadVersion {
    pub kind: String,
    pub name: String,
    pub version: Option<Version>,
    /// For a policy: whether it tracks anything.
    pub tracks: bool,
}

/// Whether the status reflects each of `read`, or something later.
pub fn has_daemon_seen(config: &Config, read: &[ReadVersion]) -> bool {
    let in_status = config.status.tracked.iter().flat_map(|it| &it.objects);
    let mut policies = in_status.clone().filter(|it| it.kind == POLICY_KIND);
    let has_seen = |read: &ReadVersion| {
        let mut objects = in_status.clone();
        match objects.find(|it| (&it.kind, &it.name) == (&read.kind, &read.name)) {
            Some(seen) => match &read.version {
                Some(version) => Version(seen.resource_version.clone()) >= *version,
                None => seen.resource_version.is_empty(),
            },
            None => !read.tracks,
        }
    };
    policies.all(|it| Some(it.name.as_str()) == config.policy()) && read.iter().all(has_seen)
}
