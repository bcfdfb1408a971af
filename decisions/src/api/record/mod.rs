//! What rolloutd records on a revision, so that any process can carry its rollout on.
//!
//! Each record is stored as JSON in an annotation. A later release has to read what this one
//! stores, so put a new fact in a new field with a default, and never rename a field.

mod attempt;
mod gates;
mod held_back;
mod progress;
mod steps;
mod timeline;
mod tracked;

pub use attempt::*;
pub use gates::*;
pub use held_back::HeldBack;
pub use progress::*;
pub use steps::*;
pub use timeline::*;
pub use tracked::*;
