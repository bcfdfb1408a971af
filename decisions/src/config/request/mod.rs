//! The requests that act on a config itself.
//!
//! The command line and the API for `oc` both decide here, so they follow the same rules.

mod context;
mod control;
mod images;
#[cfg(test)]
mod tests;
mod undo;

pub use context::Request;
pub use control::*;
pub use images::*;
pub use undo::*;

// With these, whoever has a config's `Request` finds every request that it takes in one place.
pub use crate::core::request::*;
