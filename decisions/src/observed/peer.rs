//! Another workload in the namespace, which this one comes after.

use std::fmt;

use super::{Identity, Read, Workload, WorkloadKind};
use crate::api::{WorkloadState, keys, names};
use crate::text;

/// The annotation that names a workload's peers.
pub const AFTER: &str = keys::AFTER;
/// How many it may name.
pub const MAX_PEERS: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Peer {
    pub id: Identity,
    /// Its own annotation [`AFTER`].
    pub after: Option<String>,
    /// It is Progressing until the status is about the current spec.
    pub state: WorkloadState,
    /// The problem that its status names, even if that is about an earlier spec.
    pub last_problem: Option<WorkloadState>,
    /// Whether rolloutd releases it, so that its commands know it.
    pub is_ours: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PeerName {
    pub kind: WorkloadKind,
    pub name: String,
}

impl PeerName {
    pub fn of(workload: &Workload) -> PeerName {
        PeerName {
            kind: workload.kind,
            name: workload.id.name.clone(),
        }
    }

    /// Reads the annotation [`AFTER`].
    pub fn list(annotation: &str) -> Result<Vec<PeerName>, String> {
        let items = annotation.split(',').map(str::trim);
        let items = Vec::from_iter(items.filter(|it| !it.is_empty()).take(MAX_PEERS + 1));
        if items.len() > MAX_PEERS {
            return Err(format!("it names more than {MAX_PEERS} workloads"));
        }
        let parse = |item: &str| {
            let (kind, name) = item.split_once('/').filter(|it| names::is_dns(it.1))?;
            let (kind, name) = (WorkloadKind::from_spelling(kind)?, name.to_owned());
            Some(PeerName { kind, name })
        };
        let wrong = |item| {
            format!(
                "{:?} is neither deployment/NAME nor dc/NAME",
                text::quote(item)
            )
        };
        let parsed = items
            .into_iter()
            .map(|it| parse(it).ok_or_else(|| wrong(it)));
        parsed.collect()
    }

    pub fn is(&self, peer: &Peer) -> bool {
        peer.id.kind == self.kind.peer() && peer.id.name == self.name
    }

    pub fn read(&self) -> Read {
        match self.kind {
            WorkloadKind::Config => Read::PeerConfig(self.name.clone()),
            WorkloadKind::Deployment => Read::PeerDeployment(self.name.clone()),
        }
    }
}

impl fmt::Display for PeerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            WorkloadKind::Config => write!(f, "dc/{}", self.name),
            WorkloadKind::Deployment => write!(f, "deployment/{}", self.name),
        }
    }
}
