//! The core: a rollout of any kind of workload.
//!
//! It knows a [`Workload`](crate::observed::Workload), its revisions and their records. What those
//! are in a cluster is the business of that kind's adapter.
//!
//! [`rollout`] is the state machine, and [`strategy`] moves the pods while a rollout runs. Between
//! rollouts [`steady_state`] sizes them. [`traffic`] moves requests, and [`standing`] says how it
//! is all going.

pub mod admission;
pub mod diagnosis;
pub mod freeze;
pub mod gates;
mod history;
mod hold;
pub mod hook;
pub mod namespace_policy;
pub mod order;
pub mod policy;
pub mod record;
pub mod refused;
pub mod removal;
pub mod replicas;
pub mod report;
pub mod request;
pub mod rollout;
pub mod rotation;
mod scaling;
mod situation;
pub mod standing;
pub mod steady_state;
pub mod strategy;
pub mod tracked;
pub mod traffic;
pub mod turn;
pub mod waiting;

pub use history::{History, has_served};
pub use situation::Situation;
