//! The command line: one file for each command.

mod deploy;
mod manifests;
mod run;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

use crate::text;

#[derive(Parser)]
#[command(name = "rolloutd", version, about)]
enum Command {
    /// Run the controllers
    Run(run::Args),
    /// Carry out one rollout, as a deployer pod does
    Deploy(deploy::Args),
    /// Print everything that an install needs, for `kubectl apply -f -`
    Manifests(manifests::Args),
}

/// Runs the `rolloutd` command with this process's arguments.
pub fn main() -> ExitCode {
    match dispatch(Command::parse_from(arguments())) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("error: {}", text::line(&format!("{error:#}"), 2 * text::MESSAGE));
            ExitCode::FAILURE
        }
    }
}

/// Custom deployers call `openshift-deploy`, which is a link to this binary.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    if arguments.first().is_some_and(|program| Path::new(program).ends_with("openshift-deploy")) {
        arguments.splice(..1, ["rolloutd".into(), "deploy".into()]);
    }
    arguments
}

fn dispatch(command: Command) -> anyhow::Result<ExitCode> {
    // The work is all waiting on the API server, so one thread does, and takes the least memory.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        match command {
            Command::Run(args) => run::run(args).await,
            Command::Deploy(args) => deploy::run(args).await,
            Command::Manifests(args) => manifests::run(&args),
        }
    })
}

/// From `RUST_LOG`. kube's own lines stay off, because they can quote whole objects.
fn log_filter(default: &str) -> EnvFilter {
    let chosen = std::env::var(EnvFilter::DEFAULT_ENV).unwrap_or_else(|_| default.to_owned());
    EnvFilter::new(format!("kube_client=off,kube_runtime=off,{chosen}"))
}

/// Names end up in URLs, selectors and YAML, so anything but a DNS name is refused up front.
fn dns_name(text: &str) -> Result<String, &'static str> {
    let is_edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_valid = text.len() <= 253
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(|c| is_edge(c) || c == '-' || c == '.');
    is_valid.then(|| text.to_owned()).ok_or("expected a Kubernetes name: lower-case letters, digits, '-' and '.'")
}

fn image_name(text: &str) -> Result<String, &'static str> {
    let is_valid = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:@[]".contains(c));
    is_valid.then(|| text.to_owned()).ok_or("expected an image such as registry.example.com/rolloutd:0.1.0")
}
