//! `rolloutd convert`: turns DeploymentConfigs into guarded Deployments.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};

use super::Place;
use super::check::print_manifests;
use super::values::workload_name;
use crate::cluster::connect;
use crate::convert::live::{Mover, Namespace};
use crate::observed::WorkloadKind;
use crate::process::say;
use crate::{check, convert};

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if every config was converted, whatever the notes, and with 1 otherwise."
)]
pub struct Args {
    /// Files of up to 8 MiB, directories to search for .yaml, .yml and .json, or - for standard
    /// input
    #[arg(required_unless_present = "live", value_name = "FILE|DIR|-")]
    paths: Vec<PathBuf>,
    /// Edit the files, in place of printing the result
    #[arg(long)]
    write: bool,
    /// Move this running config to a Deployment, and then delete it
    #[arg(long, value_name = "dc/NAME", value_parser = config_name, conflicts_with_all = ["paths", "write"])]
    live: Option<String>,
    /// Say what --live would do, and change nothing
    #[arg(long, requires = "live", conflicts_with = "paths")]
    dry_run: bool,
}

fn config_name(text: &str) -> Result<String, &'static str> {
    let named = workload_name(text)?;
    match named.kind {
        Some(WorkloadKind::Deployment) => Err("expected NAME or dc/NAME"),
        _ => Ok(named.name),
    }
}

pub async fn run(args: Args, place: Place) -> anyhow::Result<ExitCode> {
    match &args.live {
        Some(name) => in_cluster(name, args.dry_run, place).await,
        None => in_files(&args),
    }
}

fn in_files(args: &Args) -> anyhow::Result<ExitCode> {
    ensure!(
        !args.write || args.paths.iter().all(|it| it.as_os_str() != "-"),
        "--write cannot edit standard input"
    );
    let outcome = convert::run(check::sources(&args.paths))?;
    let _ = writeln!(std::io::stderr(), "{outcome}");
    if args.write {
        for file in &outcome.files {
            if let Some(text) = &file.replacement {
                let name = crate::text::quote(&file.name);
                replace(Path::new(&file.name), text)
                    .with_context(|| format!("cannot write {name}"))?;
                say(format_args!("Wrote {name}"));
            }
        }
    } else {
        print_manifests(&outcome.as_one_stream())?;
    }
    Ok(if outcome.passes() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// A crash or a full disk leaves the old file whole. A link stays a link.
fn replace(path: &Path, text: &str) -> anyhow::Result<()> {
    let path = path.canonicalize()?;
    let mut new = tempfile::NamedTempFile::new_in(path.parent().context("it has no folder")?)?;
    new.write_all(text.as_bytes())?;
    new.as_file()
        .set_permissions(fs::metadata(&path)?.permissions())?;
    new.as_file().sync_all()?;
    new.persist(path)?;
    Ok(())
}

async fn in_cluster(name: &str, is_dry_run: bool, place: Place) -> anyhow::Result<ExitCode> {
    let client = connect(&place.connection).await?;
    let namespace = &Namespace {
        name: place
            .namespace
            .unwrap_or_else(|| client.default_namespace().to_owned()),
        client,
    };
    let mover = Mover { namespace, name };
    let planned = mover
        .plan()
        .await
        .map_err(|why| anyhow!("nothing was changed: {}", explain(why)))?;
    if let Some(planned) = &planned {
        planned
            .notes
            .iter()
            .for_each(|it| say(format_args!("note: {it}")));
        if is_dry_run {
            say(planned);
            return Ok(ExitCode::SUCCESS);
        }
        mover.carry_out(planned).await.map_err(explain)?;
    }
    if !is_dry_run {
        mover.clean_up().await.map_err(explain)?;
    }
    say(format_args!(
        "{name} is a Deployment now, and the config is gone. Applying a manifest that has not been converted would bring it back"
    ));
    Ok(ExitCode::SUCCESS)
}

fn explain(error: anyhow::Error) -> anyhow::Error {
    match error.downcast::<kube::Error>() {
        Ok(error) => super::session::explain(error.into()),
        Err(other) => other,
    }
}
