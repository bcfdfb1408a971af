//! All that one hook needs to know about the rollout that it is part of.

use std::sync::Arc;

use chrono::TimeDelta;

use crate::api::{Cursor, Hook, HookStage, Time};
use crate::observed::{Observed, Revision};

pub struct HookContext<'a> {
    pub hook: &'a Hook,
    pub stage: HookStage,
    pub seen: &'a Observed,
    pub revision: &'a Arc<Revision>,
    /// How long the API server may go on refusing the hook's pod.
    pub timeout: Option<TimeDelta>,
    /// How long the hook may take in all.
    pub active_deadline: TimeDelta,
    /// The strategy's position, which is stored with each of the hook's records.
    pub cursor: Cursor,
    pub now: Time,
}
