//! `rolloutd run`: starts the daemon.

use std::net::SocketAddr;
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::logging::log_filter;
use super::values::{dns_name, image_name, span};
use crate::api::Executor;
use crate::cluster::{Connection, Scope, connect};
use crate::{daemon, process, prometheus_api, registry};

#[derive(clap::Args)]
pub struct Args {
    /// Guard Deployments only, and leave DeploymentConfigs and image streams to whoever has them
    #[arg(long, conflicts_with = "oc_api")]
    no_deployment_configs: bool,
    /// The image of deployer pods: normally the daemon's own
    #[arg(long, env = "ROLLOUTD_DEPLOYER_IMAGE", value_name = "IMAGE", value_parser = image_name)]
    deployer_image: String,
    /// Who runs the rollouts of configs that do not say: a deployer pod, or the daemon itself
    #[arg(long, default_value = "pod", ignore_case = true, value_parser = executor())]
    executor: Executor,
    /// Do not keep the last lines of a failed rollout's log
    #[arg(long)]
    no_failure_logs: bool,
    /// Watch and act in this namespace only. Repeatable [default: every namespace]
    #[arg(long, short, value_parser = dns_name, value_delimiter = ',')]
    namespace: Vec<String>,
    /// Where the Lease for leader election is kept [default: the pod's or the context's namespace]
    #[arg(long, value_name = "NAMESPACE", value_parser = dns_name)]
    lease_namespace: Option<String>,
    /// How much memory one namespace's objects may take in the cache. Further ones are held back
    #[arg(long, value_name = "MIB", default_value_t = 48)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    namespace_cache_mib: u16,
    /// The address of /metrics, /healthz and /readyz
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:8080")]
    listen: SocketAddr,
    /// Serve the API that `oc` needs on this address, and register it with the cluster
    #[arg(long, value_name = "ADDRESS", conflicts_with = "namespace")]
    // This is the kubelet's port, so a firewall around the control plane already admits it.
    #[arg(num_args = 0..=1, default_missing_value = "0.0.0.0:10250")]
    oc_api: Option<SocketAddr>,
    /// How log lines are written. RUST_LOG sets the level
    #[arg(long, value_name = "FORMAT", default_value = "json")]
    log_format: LogFormat,
    /// How often a scheduled tag, or one with no source, is looked up in its registry
    #[arg(long, value_name = "TIME", default_value = "1m", value_parser = interval)]
    #[arg(help_heading = "Registries")]
    import_interval: Duration,
    #[command(flatten, next_help_heading = "Registries")]
    registries: registry::Options,
    #[command(flatten, next_help_heading = "Gates")]
    prometheus: prometheus_api::Options,

    #[command(flatten, next_help_heading = "Notifications")]
    notifications: crate::notify::Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Json,
    Text,
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    let interval = span(text)?;
    if interval < Duration::from_secs(1) {
        return Err("expected at least 1s");
    }
    Ok(interval)
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    let logs = tracing_subscriber::fmt()
        .with_env_filter(log_filter("info"))
        .with_target(false)
        .with_writer(std::io::stderr);
    match args.log_format {
        LogFormat::Json => logs.json().flatten_event(true).init(),
        LogFormat::Text => logs.with_ansi(false).init(),
    }
    let shutdown = process::termination()?;
    let client = connect(connection).await?;
    let settings = daemon::Settings {
        scopes: Scope::serving(args.namespace.into_iter().collect()),
        deployer_image: args.deployer_image,
        default_executor: args.executor,
        serves_configs: !args.no_deployment_configs,
        keeps_failure_logs: !args.no_failure_logs,
        namespace_cache_limit: usize::from(args.namespace_cache_mib) << 20,
        listen: args.listen,
        oc_api: args.oc_api,
        registries: args.registries,
        prometheus: args.prometheus,
        notifications: args.notifications,
        import_interval: args.import_interval,
        lease_namespace: args
            .lease_namespace
            .unwrap_or_else(|| client.default_namespace().to_owned()),
    };
    daemon::run(client, connection, settings, shutdown).await?;
    Ok(ExitCode::SUCCESS)
}

fn executor() -> impl TypedValueParser<Value = Executor> {
    PossibleValuesParser::new(["pod", "controller"]).try_map(|name| name.parse::<Executor>())
}
