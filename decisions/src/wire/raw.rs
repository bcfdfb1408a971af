//! An object as the API server sends it, before its view is made.

use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::managers;
use crate::api::{self, AttemptId, Extent, Labels, Time, keys};
use crate::observed::{
    Claim, ControllerKind, Identity, Independence, Kind, OwnerRevision, Uid, Version, WorkloadKind,
};

/// An object of any kind, whose spec and status have not been parsed yet. So however ill-typed or
/// deeply nested a tenant makes them, the object cannot fail the list or the watch that it is in.
///
/// It has no `Debug`, because it may be a Secret.
#[derive(Clone, Deserialize)]
pub struct Raw {
    pub metadata: Metadata,
    pub spec: Option<Box<RawValue>>,
    pub status: Option<Box<RawValue>>,
    /// An EndpointSlice has this in place of a spec.
    pub endpoints: Option<Box<RawValue>>,
    /// A ConfigMap or a Secret has these.
    pub data: Option<Box<RawValue>>,
    #[serde(rename = "binaryData")]
    pub binary_data: Option<Box<RawValue>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub creation_timestamp: Option<Time>,
    pub deletion_timestamp: Option<Time>,
    pub labels: Labels,
    pub annotations: Labels,
    pub owner_references: Vec<OwnerReference>,
    pub managed_fields: Vec<managers::Manager>,
}

#[derive(Default, Deserialize)]
pub struct Size {
    pub replicas: u32,
}

/// Parses a part that the API server has already checked against its schema.
pub fn validated<T: DeserializeOwned + Default>(part: &Option<Box<RawValue>>) -> T {
    part.as_ref()
        .and_then(|part| serde_json::from_str(part.get()).ok())
        .unwrap_or_default()
}

/// As [`validated`], for a type that takes many times the memory of its text. A part that is past
/// the limit reads as empty.
pub fn bounded<T: DeserializeOwned + Default>(part: &Option<Box<RawValue>>) -> T {
    let json = part.as_ref().map_or("", |part| part.get());
    match Extent::of(json.as_bytes()).within(Extent::SPEC) {
        Ok(_) => validated(part),
        Err(_) => T::default(),
    }
}

/// k8s-openapi keeps time in jiff, and the deciding code in chrono.
pub fn time(time: &Option<meta::Time>) -> Option<Time> {
    Time::from_timestamp(time.as_ref()?.0.as_second(), 0)
}

impl Metadata {
    pub fn identity(&self, kind: Kind) -> Identity {
        Identity {
            kind,
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            uid: Uid(self.uid.clone()),
            version: Version(self.resource_version.clone()),
        }
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    pub fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references
            .iter()
            .find(|owner| owner.controller == Some(true))
    }

    pub fn independence(&self) -> Independence {
        let kind_of = |owner: &OwnerReference| {
            let group = owner
                .api_version
                .split_once('/')
                .map_or("", |(group, _)| group);
            let is_built_in = !group.contains('.')
                || group.ends_with(".k8s.io")
                || [api::GROUP, api::STREAM_GROUP].contains(&group)
                || owner.api_version == api::POLICY_API_VERSION;
            if is_built_in {
                ControllerKind::BuiltIn
            } else {
                ControllerKind::Custom
            }
        };
        Independence {
            has_opted_out: self
                .annotation(keys::POLICY)
                .is_some_and(|it| it.trim().is_empty()),
            controller: self.controller().map(kind_of),
        }
    }

    /// Kept because adoption has to write the whole list of owners.
    pub fn other_owners(&self) -> Vec<OwnerReference> {
        let owners = self.owner_references.iter();
        let others = owners.filter(|owner| owner.controller != Some(true));
        others.cloned().collect()
    }

    /// The kind of workload for which rolloutd has made the object.
    pub fn workload_kind(&self) -> WorkloadKind {
        match self.label(keys::DEPLOYMENT) {
            Some(_) => WorkloadKind::Deployment,
            None => WorkloadKind::Config,
        }
    }

    /// For a ReplicaSet's pod, the name of the Deployment after which that set is named.
    pub fn deployment_of_pod(&self) -> Option<&str> {
        let set = self.controller().filter(|it| it.kind == "ReplicaSet")?;
        let hash = self.label(keys::POD_TEMPLATE_HASH)?;
        set.name.strip_suffix(hash)?.strip_suffix('-')
    }

    /// A record that cannot be read counts as an empty one, so it is written again.
    pub fn claim(&self) -> Option<Claim> {
        let record = self.annotation(keys::ROUTING);
        Some(Claim {
            kind: self.workload_kind(),
            workload: self.label(keys::TRAFFIC_OF)?.to_owned(),
            controller: self.controller().map(|owner| Uid(owner.uid.clone())),
            other_owners: self.other_owners(),
            record: record
                .and_then(|json| api::parse(json).ok())
                .unwrap_or_default(),
        })
    }

    pub fn owner(&self) -> OwnerRevision {
        let revision = |name: &str, uid: &str| OwnerRevision::Revision {
            name: name.to_owned(),
            uid: Uid(uid.to_owned()),
        };
        let mut owners = self.owner_references.iter();
        if let Some(owner) =
            owners.find(|it| ["ReplicationController", api::RUN_KIND].contains(&it.kind.as_str()))
        {
            return revision(&owner.name, &owner.uid);
        }
        if let Some(set) = self.controller().filter(|it| it.kind == "ReplicaSet") {
            return OwnerRevision::ReplicaSet(Uid(set.uid.clone()));
        }
        // A Job's pods are owned by the Job, and name their revision in their metadata instead.
        match (
            self.label(keys::DEPLOYER_FOR),
            self.annotation(keys::REVISION_UID),
        ) {
            (Some(name), Some(uid)) => revision(name, uid),
            _ => OwnerRevision::Other,
        }
    }

    /// A pod that OpenShift made has none, and belongs to the first attempt.
    pub fn attempt_id(&self) -> AttemptId {
        self.annotation(keys::ATTEMPT_ID)
            .and_then(|attempt_id| attempt_id.parse().ok())
            .unwrap_or_default()
    }
}
