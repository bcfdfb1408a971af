//! Reads the versions of a config's policy and tracked objects, as far as the user may.

use crate::api::{ContentKind, POLICY_KIND};
use crate::cli::session::Session;
use crate::cluster::Resource;
use crate::config::versions::ReadVersion;
use crate::observed::{Config, Kind, Object, Version};
use crate::wire::raw::Raw;
use crate::wire::view;

pub async fn read(session: &Session, config: &Config) -> Vec<ReadVersion> {
    let (requests, namespace) = (&session.cluster.requests, &session.workload.namespace);
    let mut versions = vec![];
    if let Some(name) = config.policy()
        && let Ok(raw) = requests
            .get::<Raw>(Resource::RolloutPolicies, Some(namespace), name)
            .await
    {
        let view = raw.as_ref().and_then(|raw| view::of(raw, Kind::Policy));
        versions.push(ReadVersion {
            kind: POLICY_KIND.to_owned(),
            name: name.to_owned(),
            version: raw.map(|raw| Version(raw.metadata.resource_version)),
            tracks: view.is_some_and(|entry| match entry.object {
                Object::Policy(policy) => policy.spec.as_ref().is_ok_and(|spec| spec.tracks()),
                _ => false,
            }),
        });
    }
    for object in config.status.tracked.iter().flat_map(|it| &it.objects) {
        if let Ok(kind) = object.kind.parse::<ContentKind>()
            && let Ok(version) = requests
                .version_of(Kind::from(kind).into(), namespace, &object.name)
                .await
        {
            versions.push(ReadVersion {
                kind: object.kind.clone(),
                name: object.name.clone(),
                version,
                tracks: false,
            });
        }
    }
    versions
}
