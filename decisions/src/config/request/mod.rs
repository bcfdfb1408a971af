//! Decides what a user's request comes to: one write, nothing to do, or a reason to reject it.
//!
//! The command line and the API for `oc` both decide here, so they follow the same rules.

mod answer;
mod context;
mod control;
mod images;
mod promote;
#[cfg(test)]
mod tests;
mod undo;

pub use answer::{Accepted, Hooks, Rejected};
pub use context::Request;
pub use control::*;
pub use images::*;
pub use promote::*;
pub use undo::*;
