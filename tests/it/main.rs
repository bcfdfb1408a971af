//! rolloutd against a real API server. Each test has a namespace, and a daemon confined to it.

mod admission;
mod argocd;
mod check;
mod command_line;
mod compatibility;
mod conflicts;
mod corpus;
mod deployer;
mod diagnosis;
mod failover;
mod faults;
mod history;
mod hooks;
mod imports;
mod in_cluster;
mod install;
mod kit;
mod kustomize;
mod monitoring;
mod oc;
mod packaging;
mod podless;
mod strategies;
mod timeouts;
mod triggers;
mod users;
