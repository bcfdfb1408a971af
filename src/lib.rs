//! Releases Kubernetes applications in steps, and rolls a bad release back by itself.
//!
//! The product is the `rolloutd` binary; this library exports only its entry point. To read the
//! code, start at `CONTRIBUTING.md`, which follows one rollout from watch to write.

// Nearly everything here handles data that a tenant wrote.
#![cfg_attr(
    not(test),
    warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod aggregated;
mod check;
mod cli;
mod cluster;
mod convert;
mod daemon;
mod deployer;
mod egress;
mod notify;
mod process;
mod prometheus_api;
#[cfg(test)]
mod reference;
mod registry;
mod yaml;

pub use cli::main;
#[cfg(test)]
use rolloutd_decisions::testing;
use rolloutd_decisions::{
    api, config, core, deployment, driver, follower, observed, plan, promql, stream, text, wire,
};
