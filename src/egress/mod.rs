//! HTTP requests to servers other than the Kubernetes API server.
//!
//! Tenants choose the URLs and those servers choose the replies, so neither is trusted. A request
//! can go only to a URL that the [`Policy`] has approved, and the policy is asked again for each
//! redirect and for each address that a name resolves to. Every request has a timeout, and every
//! body is read up to a limit.

mod address;
mod client;
mod dns;
mod error;
mod network;
mod pattern;
mod policy;
mod tls;

pub use client::{Client, Reply, with_deadline};
pub use error::{Error, Server};
pub use network::Network;
pub use pattern::Pattern;
pub use policy::{Approved, Companion, Policy, Referral};
pub use tls::Authorities;
