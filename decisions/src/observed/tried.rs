//! What has become of a driver's recent tries at creating objects.

use super::{Read, Uid};
use crate::api::{AttemptId, Time};

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Tried {
    pub key: CreationKey,
    pub result: Result<(), Refusal>,
    /// What the API server warned of, if it created the object.
    pub warnings: Vec<String>,
}

/// Creations with equal keys would send the same object, so a refusal of one holds for the other.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct CreationKey {
    /// The read that finds the object once it exists.
    pub object: Read,
    /// The workload or the revision that it is made for.
    pub owner: Uid,
    /// For a deployer or a hook, the attempt that it belongs to.
    pub attempt: Option<AttemptId>,
    /// A hash of whatever else goes into the object.
    pub inputs: u64,
}

/// Why a creation failed. The object may exist all the same, if only the reply was lost.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Refusal {
    pub message: String,
    pub at: Time,
    pub retry_at: Time,
    /// The object itself is at fault, as opposed to a quota or an outage.
    pub invalid: bool,
}
