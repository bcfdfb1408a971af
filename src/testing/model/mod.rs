//! An exhaustive check of the production decisions, in a small world that misbehaves.
//!
//! docs/guarantees.md states the promises, the bounds, and what the world leaves out.

mod audit;
mod bounded;
mod bugs;
mod checker;
mod conformance;
mod convergence;
mod driver;
mod moves;
mod nodes;
mod objects;
mod pass;
mod pods;
mod process;
mod scenario;
mod server;
mod soak;
mod stories;
mod user;
mod witnesses;
mod world;
