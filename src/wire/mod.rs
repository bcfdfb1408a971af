//! Translates between Kubernetes objects and the values that decisions use. Nothing here does I/O.
//!
//! [`view`] reads objects from the API server, and [`render`] builds what is sent to it.

pub mod render;
pub mod view;

/// Why an object cannot be built, such as a template that is too large.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);
