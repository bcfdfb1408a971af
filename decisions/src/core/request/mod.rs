//! Decides what a user's request comes to: one write, nothing to do, or a reason to reject it.
//!
//! What acts on a revision is written once, here. What acts on the workload itself is supplied by
//! its adapter, through [`Controls`].

mod answer;
mod control;
mod controls;
mod promote;

pub use answer::{Accepted, Hooks, Rejected, accepted, unchanged};
pub use control::*;
pub use controls::{Asked, Controls};
pub use promote::*;
