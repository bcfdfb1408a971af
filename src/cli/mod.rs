//! The command line.

mod check;
mod control;
mod deploy;
mod history;
mod logs;
mod manifests;
mod run;
mod session;
mod status;
mod tag;
mod undo;
mod values;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use crate::cluster::Connection;
use crate::process::say;
use crate::text;

#[derive(Parser)]
#[command(name = "rolloutd", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    place: Place,
}

// As with kubectl, these may stand before the command or after it.
#[derive(clap::Args)]
struct Place {
    /// The namespace [default: the context's]
    #[arg(long, short, global = true, value_parser = values::dns_name, help_heading = "Connection")]
    namespace: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Command {
    /// Follow a rollout to its end
    Status(status::Args),
    /// List a config's revisions, or show what one changed
    History(history::Args),
    /// Start a new rollout
    Latest(control::Args),
    /// Stop the running rollout, and return to the last good revision
    Cancel(control::Args),
    /// Run the latest rollout again, after it has failed
    Retry(control::Args),
    /// Roll out an earlier revision's template
    Undo(undo::Args),
    /// Hold the running rollout, and hold new ones back
    Pause(control::Args),
    /// End a pause
    Resume(control::Args),
    /// Follow the logs of a rollout's deployer and hooks
    Logs(logs::Args),
    /// Point an image stream tag at an image
    Tag(tag::Args),
    /// Say what in OpenShift manifests would stop them on Kubernetes. Needs no cluster
    Check(check::Args),
    /// Print everything that an install needs, for `kubectl apply -f -`
    Manifests(manifests::Args),
    /// Run the controllers
    Run(run::Args),
    /// Carry out one rollout, as a deployer pod does
    Deploy(deploy::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// Runs the `rolloutd` command with this process's arguments.
pub fn main() -> ExitCode {
    let matches = Cli::command()
        .bin_name(program())
        .get_matches_from(arguments());
    match dispatch(Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())) {
        Ok(code) => code,
        Err(error) => {
            eprintln!(
                "error: {}",
                text::line(&format!("{error:#}"), 2 * text::MESSAGE)
            );
            ExitCode::FAILURE
        }
    }
}

fn is_run_as(name: &str) -> bool {
    std::env::args_os()
        .next()
        .is_some_and(|program| Path::new(&program).ends_with(name))
}

/// What the user typed to run this, for the commands that messages suggest.
fn program() -> &'static str {
    if is_run_as("kubectl-dc") {
        "kubectl dc"
    } else {
        "rolloutd"
    }
}

/// Custom deployers call `openshift-deploy`, which is a link to this binary.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    if is_run_as("openshift-deploy") {
        arguments.insert(1, "deploy".into());
    }
    arguments
}

fn dispatch(Cli { command, place }: Cli) -> anyhow::Result<ExitCode> {
    // The work is all waiting on the API server, so one thread does, and takes the least memory.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        match command {
            Command::Status(args) => status::run(args, place).await,
            Command::History(args) => history::run(args, place).await,
            Command::Latest(args) => {
                control::run(args, place, |request| request.latest(chrono::Utc::now())).await
            }
            Command::Cancel(args) => control::run(args, place, |request| request.cancel()).await,
            Command::Retry(args) => control::run(args, place, |request| request.retry()).await,
            Command::Undo(args) => undo::run(args, place).await,
            Command::Pause(args) => control::run(args, place, |request| request.pause()).await,
            Command::Resume(args) => control::run(args, place, |request| request.resume()).await,
            Command::Logs(args) => logs::run(args, place).await,
            Command::Tag(args) => tag::run(args, place).await,
            Command::Check(args) => check::run(&args),
            Command::Manifests(args) => manifests::run(&args),
            Command::Run(args) => run::run(args, &place.connection).await,
            Command::Deploy(args) => deploy::run(args, &place.connection).await,
            Command::Completions { shell } => {
                let mut script = vec![];
                clap_complete::generate(shell, &mut Cli::command(), "rolloutd", &mut script);
                say(String::from_utf8(script)?);
                Ok(ExitCode::SUCCESS)
            }
        }
    })
}

/// From `RUST_LOG`. kube's own lines stay off, because they can quote whole objects.
fn log_filter(default: &str) -> EnvFilter {
    let chosen = std::env::var(EnvFilter::DEFAULT_ENV).unwrap_or_else(|_| default.to_owned());
    EnvFilter::new(format!("kube_client=off,kube_runtime=off,{chosen}"))
}
