//! Moves requests between revisions, through the Services and the route of a policy's `traffic`.
//!
//! There are two Services with fixed names: the live one and the preview. A route names only those,
//! so whatever is attached to a Service by name keeps applying.
//!
//! The order is grow, shift, drain, shrink, on every path. The [`TrafficState`] says where requests
//! should go. [`services`] and [`route`] turn that into objects, which the workload's controller
//! alone writes. Whoever scales a revision asks [`Routing`] first, and so keeps to that order.
//!
//! Objects that exist go on being steered after their policy has been removed, so that removing it
//! drops no request.

mod conflicts;
mod drain;
mod obstacle;
mod route;
mod routing;
mod services;
mod state;
#[cfg(test)]
mod tests;
mod writes;

pub use conflicts::{conflict_for, find_conflicts, read_conflicts};
pub use drain::{
    drained_at, has_drained, is_at_rest, leaving, why_not_fenced, why_not_previewed,
    why_not_shifted, why_route_is_behind,
};
pub use obstacle::find_obstacle;
pub use routing::Routing;
pub use services::kept_port;
pub use state::{TrafficState, busiest, is_steered, revisions_with_requests};
pub use writes::{READ_AGAIN_AFTER, next};
