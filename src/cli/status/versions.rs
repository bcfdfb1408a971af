//! Reads the versions of a workload's policy and tracked objects, as far as the user may.

use crate::api::{ContentKind, DeploymentCondition, HoldKind, POLICY_KIND};
use crate::cli::session::Session;
use crate::cluster::Resource;
use crate::config::versions::ReadVersion;
use crate::core::request::Controls;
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

/// Whether the daemon has seen each object that a Deployment's latest run has recorded, as it is now.
pub async fn are_recorded(session: &Session, deployment: &dyn Controls) -> bool {
    let (requests, namespace) = (&session.cluster.requests, &session.workload.namespace);
    // While a release is due or held back, the daemon records nothing, and the status says why.
    let status = deployment.seen().deployment.as_ref().map(|it| &it.status);
    let hold = status.and_then(|it| it.reason(DeploymentCondition::ReleaseHeld));
    let is_waiting = deployment.asked().is_revision_due
        || deployment.workload().reported.policy_fault.is_some()
        || matches!(hold, Some((HoldKind::MoreChanges, _)));
    let Some(latest) = deployment.history().latest().filter(|_| !is_waiting) else {
        return true;
    };
    for (object, recorded) in &latest.tracked().versions {
        if let Some((kind, name)) = object.split_once('/')
            && let Ok(kind) = kind.parse::<ContentKind>()
            && let Ok(Some(version)) = requests
                .version_of(Kind::from(kind).into(), namespace, name)
                .await
            && version > Version(recorded.clone())
        {
            return false;
        }
    }
    true
}
