//! The view of what a RolloutRun keeps for people. The timeline's entries are not kept in memory.

use std::sync::Arc;

use super::{Identity, QueryFailure, Uid};
use crate::api::{Address, Ledger, Note, SignedPromotion};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub promotion: Option<Box<SignedPromotion>>,
    pub notes: Vec<Note>,
    pub ledger: Ledger,
    /// How long the timeline is.
    pub entries: usize,
}

/// The RolloutRun beside a revision that is no RolloutRun itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Companion {
    pub id: Identity,
    /// The name of that revision.
    pub revision: String,
    /// Its uid. A restore brings the companion back without it.
    pub owner: Option<Uid>,
    /// A user has asked here, and not on the revision, for the rollout to be cancelled.
    pub asks_to_cancel: bool,
    pub record: Arc<Record>,
}

/// How this process's last try to deliver a message to one receiver has ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    pub to: Address,
    pub message_id: String,
    /// That of the [`super::Query`].
    pub purpose: String,
    pub result: Result<(), QueryFailure>,
}
