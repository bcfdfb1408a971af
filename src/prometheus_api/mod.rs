//! Measures gates with the operator's Prometheus.

mod client;
mod compare;
mod credentials;
mod inventory;
mod options;
mod session;
#[cfg(test)]
mod tests;
mod threshold;

pub use client::Client;
pub use options::{Options, server_url};
