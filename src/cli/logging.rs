//! Chooses which log lines the daemon and the deployer print.

use tracing_subscriber::EnvFilter;

/// The filter in `RUST_LOG`, or `default`. kube's lines are off, because they can quote whole
/// objects.
pub fn log_filter(default: &str) -> EnvFilter {
    let chosen = std::env::var(EnvFilter::DEFAULT_ENV).unwrap_or_else(|_| default.to_owned());
    EnvFilter::new(format!("kube_client=off,kube_runtime=off,{chosen}"))
}
