//! Connects to the API server in the way that kubectl does.

use std::path::PathBuf;

use anyhow::Context;
use kube::config::{KubeConfigOptions, Kubeconfig};

/// Which cluster to talk to. With neither flag: $KUBECONFIG, ~/.kube/config, or the pod's own
/// account.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// The kubeconfig file to use
    #[arg(long, value_name = "FILE", global = true)]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, value_name = "NAME", global = true)]
    pub context: Option<String>,
}

pub async fn connect(connection: &Connection) -> anyhow::Result<kube::Client> {
    let options = KubeConfigOptions {
        context: connection.context.clone(),
        ..Default::default()
    };
    let mut config = match connection {
        Connection {
            kubeconfig: Some(path),
            ..
        } => kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
        Connection {
            context: Some(_), ..
        } => kube::Config::from_kubeconfig(&options).await?,
        _ => kube::Config::infer()
            .await
            .context("no cluster is configured: set KUBECONFIG, or pass --kubeconfig")?,
    };
    // kube would replay a write for minutes, long after the decision behind it has gone stale.
    config.default_retry = false;
    Ok(config.try_into()?)
}
