//! Two ways to test the decisions without a cluster. Both run the production driver.
//!
//! [`fixtures`] plays one scenario at a time, and [`model`] searches every order of events.

pub mod fixtures;
mod model;
