//! The workloads that their namespace's policy does not apply to, which `rolloutd list` names.

use std::collections::HashSet;

use kube::api::ListParams;
use serde::Serialize;

use crate::api::keys;
use crate::cluster::{Requests, Resource};
use crate::observed::{PeerName, WorkloadKind};
use crate::wire::raw::Raw;

#[derive(Serialize)]
pub struct Skipped {
    pub namespace: String,
    /// Such as `deployment/web`.
    pub workload: String,
    pub why: &'static str,
}

/// The namespaces that name a policy. It is empty if the user may not read them.
pub async fn labelled_namespaces(requests: &Requests, only: Option<&str>) -> HashSet<String> {
    let mut all = vec![];
    match only {
        Some(name) => all.extend(
            requests
                .get::<Raw>(Resource::Namespaces, None, name)
                .await
                .ok()
                .flatten(),
        ),
        None => {
            let mut listing = requests.list(
                Resource::Namespaces,
                None,
                ListParams::default().labels(keys::POLICY),
            );
            while let Ok(Some(namespace)) = listing.next().await {
                all.push(namespace);
            }
        }
    }
    all.retain(|it| {
        it.metadata
            .label(keys::POLICY)
            .is_some_and(|name| !name.is_empty())
    });
    all.into_iter().map(|it| it.metadata.name).collect()
}

/// For a workload that has no policy. It is `None` if its namespace names none either.
pub fn of(raw: &Raw, kind: WorkloadKind, labelled: &HashSet<String>) -> Option<Skipped> {
    let (meta, independence) = (&raw.metadata, raw.metadata.independence());
    let why = if independence.controller.is_some() {
        "another controller owns it"
    } else if independence.has_opted_out {
        "its annotation is empty"
    } else {
        "its namespace is kube-system or the daemon's own, or the daemon is not serving it"
    };
    labelled.contains(&meta.namespace).then(|| Skipped {
        namespace: meta.namespace.clone(),
        workload: PeerName {
            kind,
            name: meta.name.clone(),
        }
        .to_string(),
        why,
    })
}
