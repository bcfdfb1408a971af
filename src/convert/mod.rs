//! Turns DeploymentConfigs into guarded Deployments: in manifests, and [in a cluster](live).

mod config;
mod files;
mod kustomize;
pub mod live;
mod neighbours;
mod policy;
mod strategy;
#[cfg(test)]
mod tests;
mod triggers;

pub use files::run;
