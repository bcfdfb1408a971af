//! Asks image registries which digest a name stands for.
//!
//! Tenants choose the names and registries choose the replies, so neither is trusted: `policy` says
//! what may be contacted, and `transport`, which alone sends requests, asks it before each one.

mod auth;
mod client;
mod dns;
mod error;
mod image;
mod keyring;
mod manifest;
mod options;
mod pattern;
mod policy;
#[cfg(test)]
mod tests;
mod tls;
mod transport;

pub use client::Client;
pub use error::Error;
pub use keyring::Keyring;
pub use options::Options;
