//! Translates between Kubernetes objects and the values that decisions use. Nothing here does I/O.
//!
//! [`view`] reads the objects that come from the API server. [`request`] turns a plan's actions
//! into requests, whose bodies [`render`] builds.

pub mod failure_log;
mod managers;
pub mod raw;
pub mod render;
pub mod request;
pub mod split;
pub mod view;
mod watch;

pub use watch::Watch;

/// Why an object cannot be built, such as a template that is too large.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);
