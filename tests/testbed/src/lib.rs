//! Throwaway Kubernetes clusters, made of the real components run as child processes.
//!
//! [`Cluster::with_simulated_node`] needs no privileges. [`Cluster::with_real_node`] also runs
//! pods, and works only under `scripts/sandbox.sh`. Nothing outlives the process that started it.

mod api;
mod argocd;
pub mod audit;
mod binaries;
mod clients;
mod cluster;
mod command;
mod component;
mod control_plane;
mod credentials;
mod digest;
mod gateway;
mod gateway_api;
pub mod hostile;
mod load;
mod metrics_api;
mod node;
mod port;
mod process;
mod prometheus;
mod proxy;
mod registry;
mod sandbox;
mod scratch;
mod simulated;
mod wait;
mod watchdog;
mod webhook;
mod websocket;

pub use api::{Api, Change, Recording, Refusal, Reply, http_get};
pub use argocd::ArgoCd;
pub use binaries::{Binaries, Tool};
pub use cluster::Cluster;
pub use gateway::{Gateway, self_signed};
pub use gateway_api::accept_route;
pub use load::{Answer, Load};
pub use metrics_api::MetricsApi;
pub use port::free_port;
pub use process::Process;
pub use prometheus::{Prometheus, Sample};
pub use proxy::{Break, Call, Proxy, Treatment};
pub use registry::Registry;
pub use wait::{wait_for, wait_until};
pub use websocket::SocketWatch;
