//! Turns a tenant's PromQL into queries that can read only the tenant's namespace.
//!
//! The daemon may read every series in Prometheus, and a tenant may not. So a tenant's text is
//! never sent. It is parsed, each selector in the tree gets a matcher for the namespace, and the
//! tree is printed. A [`Confined`] query has been parsed once more after that, to prove it.

mod copies;
mod counter;
mod expression;
mod parse;
mod pattern;
pub mod ranges;
pub mod ratio;
mod scope;
pub mod survey;
#[cfg(test)]
mod tests;
mod tree;

pub use copies::LabelNames;
pub use counter::{Counter, Growth, growths};
pub use expression::{Expression, Selector};
pub use parse::MAX_QUERY;
pub use scope::{Confined, Scope, TAG};
