//! Two ways to test decisions without a cluster. Both run the production driver, and both store
//! objects as JSON.
//!
//! [`fixtures`] plays one scenario at a time, and [`model`] searches every order of events.

mod api_server;
pub mod fixtures;
#[cfg(test)]
mod model;
#[cfg(test)]
mod structure;

use std::sync::Arc;

use chrono::TimeDelta;

use crate::driver::{Backoff, Driver, Setback};
use crate::observed::{WorkloadKey, WorkloadKind};
use crate::wire::request::Context;

/// Every retry comes after the same time, so that a test can say when.
#[derive(Clone)]
pub struct FixedDelay(pub TimeDelta);

impl Backoff for FixedDelay {
    fn delay(&mut self, _after: Setback) -> TimeDelta {
        self.0
    }

    fn reset(&mut self, _after: Setback) {}
}

/// Every test has one workload, `shop/web`.
fn context(kind: WorkloadKind) -> Context {
    Context {
        workload: WorkloadKey {
            kind,
            namespace: "shop".to_owned(),
            name: "web".to_owned(),
        },
        deployer_image: "rolloutd:1".to_owned(),
    }
}

pub fn driver(kind: WorkloadKind, actor: String, retry_delay: TimeDelta) -> Driver<FixedDelay> {
    Driver::new(Arc::new(context(kind)), actor, FixedDelay(retry_delay))
}
