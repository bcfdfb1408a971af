//! The details of one rollout, as `rolloutd status` shows them.

mod gates;
mod rollout;
mod steps;

pub use gates::GateReport;
pub use rollout::{HookReport, HookState, Pods, RolloutReport};
pub use steps::{Awaited, StepState, StepsReport};
