//! `rolloutd deploy`: the deployer pod's command. Its exit code tells the daemon how the rollout
//! ended.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use super::logging::log_filter;
use super::values::dns_name;
use crate::api::{AttemptId, keys};
use crate::cluster::{Connection, connect};
use crate::core::rollout::{EXIT_HOOK_FAILED, EXIT_NO_PROGRESS, EXIT_TERMINATED};
use crate::core::strategy::{Exit, Until};
use crate::process::{self, say};
use crate::{deployer, text};

#[derive(clap::Args)]
pub struct Args {
    /// The revision to roll out, such as web-2
    #[arg(long, env = keys::ENV_REVISION, value_name = "NAME", value_parser = dns_name)]
    deployment: String,
    /// Its namespace [default: the pod's or the context's]
    #[arg(long, short, env = keys::ENV_NAMESPACE, value_parser = dns_name)]
    namespace: Option<String>,
    /// Stop at start, pre, mid or a percentage such as 50%. Running again continues from there
    #[arg(long, value_name = "POINT")]
    until: Option<Until>,
    #[arg(long = "ticket", value_name = "TICKET", env = keys::ENV_ATTEMPT_ID, hide = true)]
    attempt_id: Option<AttemptId>,
    /// The file in which the reason for a failure is left, if that file exists
    #[arg(long, value_name = "FILE", default_value = "/dev/termination-log")]
    termination_log: PathBuf,
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    tracing_subscriber::fmt()
        .with_env_filter(log_filter("warn"))
        .with_target(false)
        .with_ansi(false)
        .without_time()
        .init();
    let terminated = process::termination()?;
    let deploy = async {
        let client = connect(connection).await?;
        let namespace = args
            .namespace
            .unwrap_or_else(|| client.default_namespace().to_owned());
        deployer::deploy(
            client,
            deployer::Settings {
                namespace,
                revision: args.deployment,
                attempt_id: args.attempt_id,
                until: args.until,
            },
        )
        .await
    };
    let (code, message) = tokio::select! {
        // Exiting with 0 here would pass an eviction off as a success.
        () = terminated => (EXIT_TERMINATED, "told to terminate".to_owned()),
        exit = deploy => match exit {
            Ok(Exit::Done) => (0, "Success".to_owned()),
            Ok(Exit::Reached(point)) => (0, format!("Reached {point}")),
            Ok(Exit::NoProgress(why)) => (EXIT_NO_PROGRESS, why),
            Ok(Exit::HookFailed(why)) => (EXIT_HOOK_FAILED, why),
            Ok(Exit::StoodDown(why) | Exit::GateFailed(why)) => (1, why),
            Err(error) => (1, format!("{error:#}")),
        },
    };
    let message = text::line(&message, text::MESSAGE);
    if code == 0 {
        say(format_args!("--> {message}"));
    } else {
        eprintln!("error: {message}");
        // The kubelet provides the file. Outside a pod there is none, and nobody to read it.
        let log = std::fs::OpenOptions::new()
            .write(true)
            .truncate(true)
            .open(&args.termination_log);
        let _ = log.and_then(|mut log| log.write_all(message.as_bytes()));
    }
    Ok(code.into())
}
