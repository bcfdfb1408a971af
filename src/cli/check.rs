//! `rolloutd check`: reports on OpenShift manifests, and can print them repaired.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use crate::check::{self, Gateway, Mode};
use crate::process::say;

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if nothing would stop the manifests, whatever the warnings, \
                  and with 1 otherwise."
)]
pub struct Args {
    /// Files of up to 8 MiB, directories to search for .yaml, .yml and .json, or - for standard
    /// input
    #[arg(required = true, value_name = "FILE|DIR|-")]
    paths: Vec<PathBuf>,
    /// Print the manifests with the mechanical repairs made, and the findings on standard error.
    /// Changes no file
    #[arg(long)]
    fix: bool,
    /// Turn Routes into HTTPRoutes of this Gateway, instead of Ingresses
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    gateway: Option<Gateway>,
    /// The format of the findings
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let mode = if args.fix { Mode::Fix } else { Mode::Check };
    let (report, manifests) = check::run(check::sources(&args.paths), mode, args.gateway.as_ref())?;
    let findings = match args.output {
        Format::Text => report.to_string(),
        Format::Json => serde_json::to_string_pretty(&report)?,
    };
    match mode {
        Mode::Check => say(findings),
        Mode::Fix => {
            print_manifests(&manifests)?;
            let _ = writeln!(std::io::stderr(), "{findings}");
        }
    }
    Ok(if report.passes() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// A write error fails the command, so that output cut short by a full disk is not taken for
/// complete. A reader that has gone, such as `head`, is no error.
pub(super) fn print_manifests(manifests: &str) -> anyhow::Result<()> {
    let mut stdout = std::io::stdout();
    let written = stdout
        .write_all(manifests.as_bytes())
        .and_then(|()| stdout.flush());
    match written {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot print the manifests"),
    }
}
