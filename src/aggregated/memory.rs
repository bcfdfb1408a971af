//! One budget for the memory of all requests in flight, shared between their namespaces.

use std::sync::Arc;

use parking_lot::Mutex;

use super::response::{Reason, StatusError};
use crate::api::Extent;
use crate::cluster::{Budget, Exhausted, Share};

const MIB: usize = 1024 * 1024;
const BUDGET: usize = 128 * MIB;
/// The buffers of a request's two connections. An open watch takes about this much.
const BASE: usize = 64 * 1024;
/// A handler holds up to this many versions of an object: the one that was sent, the stored one,
/// and what it makes of them.
const COPIES: usize = 4;
/// The largest object that etcd takes by default, and a little more.
pub const ONE_OBJECT: usize = 2 * MIB;

pub fn budget() -> Budget {
    Budget::new(BUDGET)
}

/// The memory that is set aside for one request. By default there is no limit, which is for the
/// daemon's own requests.
#[derive(Clone, Default)]
pub struct Memory(Option<Arc<Mutex<Share>>>);

impl Memory {
    pub fn of_request(budget: &Budget, namespace: &str) -> Result<Memory, StatusError> {
        let share = budget.take(namespace, BASE)?;
        Ok(Memory(Some(Arc::new(Mutex::new(share)))))
    }

    /// Sets `bytes` aside, unless the request has that much already.
    pub fn reserve(&self, bytes: usize) -> Result<(), StatusError> {
        match &self.0 {
            Some(share) => Ok(share.lock().grow_to(BASE + bytes)?),
            None => Ok(()),
        }
    }

    /// Gives back all but `bytes`.
    pub fn keep(&self, bytes: usize) {
        if let Some(share) = &self.0 {
            share.lock().shrink_to(BASE + bytes);
        }
    }

    /// Has to be called before `json` is parsed into a tree. `what` names it in an error.
    pub fn reserve_to_parse(&self, json: &[u8], what: &str) -> Result<(), StatusError> {
        let extent = Extent::of(json)
            .within(Extent::OBJECT)
            .map_err(|too_large| {
                StatusError::new(Reason::RequestEntityTooLarge, format!("{what} {too_large}"))
            })?;
        self.reserve(COPIES * extent.memory())
    }

    /// For JSON that is read as a view. That parses no more than a spec within its limits.
    pub fn reserve_to_view(&self, json: &[u8]) -> Result<(), StatusError> {
        let at_most = json.len() + Extent::SPEC.memory();
        self.reserve(COPIES * Extent::of(json).memory().min(at_most))
    }
}

impl From<Exhausted> for StatusError {
    fn from(_: Exhausted) -> StatusError {
        let message = format!(
            "the requests in flight for this namespace have used their share of rolloutd's {} MiB: \
             try again",
            BUDGET / MIB
        );
        StatusError::new(Reason::TooManyRequests, message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_object_that_is_allowed_fits_when_nothing_else_is_in_flight() {
        let memory = Memory::of_request(&budget(), "shop").unwrap();
        memory.reserve(COPIES * Extent::OBJECT.memory()).unwrap();
        assert_eq!(memory.reserve(BUDGET).unwrap_err().code, 429);
    }
}
