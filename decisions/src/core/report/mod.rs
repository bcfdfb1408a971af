//! What `rolloutd status` says of a workload's rollout, and what it advises.

mod advice;
mod gates;
mod render;
mod rollout;
mod steps;
mod stored;
mod summary;
mod warnings;

pub use advice::Advice;
pub use gates::*;
pub use render::*;
pub use rollout::*;
pub use steps::*;
pub use stored::{UNSEEN_CHANGE, of_revision};
pub use summary::{Outlook, Report};
