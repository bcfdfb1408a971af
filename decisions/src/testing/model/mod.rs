//! An exhaustive check of the production decisions and driver, in a small world that misbehaves.
//!
//! docs/guarantees.md states the promises, the bounds of the search, and what the world leaves out.

mod audit;
mod bounded;
mod bugs;
mod checker;
mod convergence;
mod deployments;
mod digest;
mod gates;
mod kubernetes;
mod moves;
mod nodes;
mod objects;
mod pass;
mod policies;
mod process;
mod refusal;
mod router;
mod scenario;
mod server;
mod soak;
mod stored;
mod stories;
mod tracking;
mod traffic_audit;
mod turn;
mod user;
mod witnesses;
mod world;
