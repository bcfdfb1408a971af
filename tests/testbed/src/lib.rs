//! Throwaway Kubernetes clusters, made of the real components run as child processes.
//!
//! [`Cluster::control_plane`] needs no privileges. [`Cluster::with_real_node`] also runs pods, and
//! works only under `scripts/sandbox.sh`. Nothing outlives the process that started it.

mod binaries;
mod clients;
mod cluster;
mod command;
mod component;
mod control_plane;
mod credentials;
mod digest;
mod node;
mod port;
mod process;
mod sandbox;
mod scratch;
mod watchdog;

pub use binaries::Binaries;
pub use cluster::Cluster;
pub use port::free_port;
pub use process::Process;
