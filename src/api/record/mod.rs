//! What rolloutd records on a revision, so that any process can carry its rollout on.
//!
//! Each record is stored as JSON in an annotation. During an upgrade, processes of two releases
//! read and rewrite the same records. So put a new fact in a new field with a default, and never
//! rename a field. A process keeps the fields and values that it does not know: see [`unknown`].

mod attempt;
mod gates;
mod held_back;
mod progress;
mod steps;
mod tracked;
mod unknown;

pub use attempt::*;
pub use gates::*;
pub use held_back::HeldBack;
pub use progress::*;
pub use steps::*;
pub use tracked::*;
pub use unknown::{OrUnknown, UnknownFields};
