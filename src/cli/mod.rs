//! Parses the command line, and runs the command that it names. Each command has its own module.

mod check;
mod content;
mod control;
mod convert;
mod deploy;
mod diff;
mod freeze;
mod gates;
mod history;
mod list;
mod logging;
mod logs;
mod manifests;
mod note;
mod notify;
mod place;
mod program;
mod promote;
mod run;
mod session;
mod skipped;
mod status;
mod tag;
mod timeline;
mod undo;
mod unguard;
mod uninstall;
mod values;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use place::Place;
use program::program;

use crate::core::request;
use crate::process::say;
use crate::text;

const LONG_VERSION: &str = concat!(
    env!("CARGO_PKG_VERSION"),
    " (commit ",
    env!("ROLLOUTD_COMMIT"),
    ")"
);

#[derive(Parser)]
#[command(name = "rolloutd", version, long_version = LONG_VERSION, about)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    place: Place,
}

#[derive(Subcommand)]
enum Command {
    /// Follow a rollout to its end
    Status(status::Args),
    /// Show how each workload stands, worst first
    List(list::Args),
    /// List a workload's revisions, or show what one changed
    History(history::Args),
    /// Start a new rollout
    Latest(control::StartArgs),
    /// Let a rollout go on from a pause in its policy's steps
    Promote(promote::Args),
    /// Try a policy's gates on the revision that serves, and print their queries. Needs `edit`
    Gates(gates::Args),
    /// Stop the running rollout, and return to the last good revision
    Cancel(control::CancelArgs),
    /// Run the latest rollout again, after it has failed
    Retry(control::StartArgs),
    /// Roll out an earlier revision's template
    Undo(undo::Args),
    /// Hold the running rollout, and hold new ones back
    Pause(control::Args),
    /// Undo `pause`. For a pause among the steps, use `promote`
    Resume(control::Args),
    /// Keep releases from beginning, in one namespace or in all
    Freeze(freeze::FreezeArgs),
    /// End such a freeze, or let one rollout through every freeze
    Unfreeze(freeze::UnfreezeArgs),
    /// Send a trial message to a workload's receivers. Needs `edit`
    Notify(notify::Args),
    /// Follow a rollout's log with its hooks' output, and after a failure show the pod's last lines
    Logs(logs::Args),
    /// Hand a Deployment back to Kubernetes. Needs no daemon
    Unguard(unguard::Args),
    /// Point an image stream tag at an image
    Tag(tag::Args),
    /// Find faults in policies, in the workloads that name them, and in OpenShift manifests. Needs no cluster
    Check(check::Args),
    /// Turn DeploymentConfigs into guarded Deployments, in files or in a cluster
    Convert(convert::Args),
    /// Print everything that an install needs, for `kubectl apply -f -`
    Manifests(manifests::Args),
    /// Hand every Deployment back to Kubernetes and lift the admission rules, before rolloutd is deleted
    Uninstall(uninstall::Args),
    /// Run the controllers
    Run(Box<run::Args>),
    /// Carry out one rollout, as a deployer pod does
    Deploy(deploy::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// Runs the `rolloutd` command with this process's arguments.
pub fn main() -> ExitCode {
    let matches = Cli::command()
        .bin_name(program())
        .get_matches_from(program::arguments());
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

fn dispatch(Cli { command, place }: Cli) -> anyhow::Result<ExitCode> {
    // Nearly all the work is waiting for the API server, so one thread is enough and saves memory.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        match command {
            Command::Status(args) => status::run(args, place).await,
            Command::List(args) => list::run(args, place).await,
            Command::History(args) => history::run(args, place).await,
            Command::Latest(args) => control::latest(args, place).await,
            Command::Promote(args) => promote::run(args, place).await,
            Command::Gates(args) => gates::run(args, place).await,
            Command::Cancel(args) => control::cancel(args, place).await,
            Command::Freeze(args) => freeze::freeze(args, place).await,
            Command::Unfreeze(args) => freeze::unfreeze(args, place).await,
            Command::Notify(args) => notify::run(args, place).await,
            Command::Retry(args) => control::retry(args, place).await,
            Command::Undo(args) => undo::run(args, place).await,
            Command::Pause(args) => control::run(args, place, request::pause).await,
            Command::Resume(args) => control::run(args, place, request::resume).await,
            Command::Logs(args) => logs::run(args, place).await,
            Command::Unguard(args) => unguard::run(args, place).await,
            Command::Uninstall(args) => uninstall::run(args, place).await,
            Command::Tag(args) => tag::run(args, place).await,
            Command::Check(args) => check::run(&args),
            Command::Convert(args) => convert::run(args, place).await,
            Command::Manifests(args) => manifests::run(&args),
            Command::Run(args) => run::run(*args, &place.connection).await,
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
