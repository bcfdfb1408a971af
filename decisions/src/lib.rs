//! Every decision that rolloutd makes, and the driver that carries decisions out.
//!
//! Nothing here has a client, a runtime or a clock, so a test can run it in virtual time, and a
//! model checker can run it in every order. It is a part of the `rolloutd` program, and promises no
//! stable interface of its own. To read the code, start at `CONTRIBUTING.md`.

// Nearly everything here handles data that a tenant wrote.
#![cfg_attr(
    not(test),
    warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]
#![cfg_attr(test, allow(clippy::disallowed_methods))]

pub mod api;

pub mod config;
pub mod core;
pub mod deployment;
pub mod driver;
pub mod follower;
pub mod observed;
pub mod plan;
pub mod promql;
pub mod stream;
#[cfg(any(test, feature = "fixtures"))]
#[allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
pub mod testing;
pub mod text;
pub mod wire;
