//! Runs command lines as a user of the cluster would type them.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use testbed::Cluster;

/// The exit code of `rolloutd status` at a pause for approval.
pub const HELD: i32 = 5;
/// Its exit code after a rollback.
pub const FAILED: i32 = 3;

pub fn heading(text: &str) {
    let (bold, plain) = if std::io::stdout().is_terminal() {
        ("\x1b[1m", "\x1b[0m")
    } else {
        ("", "")
    };
    println!("\n{bold}# {text}{plain}");
}

pub struct Shell<'a> {
    pub cluster: &'a Cluster,
    pub folders: [PathBuf; 2],
}

impl Shell<'_> {
    pub fn run(&self, line: &str) -> Result<()> {
        self.run_expecting(line, 0)
    }

    pub fn run_expecting(&self, line: &str, code: i32) -> Result<()> {
        println!("$ {line}");
        std::io::stdout().flush()?;
        let status = self
            .command("bash")?
            .args(["-o", "pipefail", "-c", line])
            .status()?;
        ensure!(
            status.code() == Some(code),
            "`{line}` should exit {code} ({status})"
        );
        Ok(())
    }

    /// It runs in the repository, and finds the cluster and its programs.
    pub fn command(&self, program: &str) -> Result<Command> {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders = self.folders.iter().cloned();
        let path = std::env::join_paths(folders.chain(std::env::split_paths(&inherited)))?;
        let kubectl = self.cluster.kubectl();
        let mut command = Command::new(program);
        command
            .stdin(Stdio::null())
            .env("PATH", path)
            .envs(
                kubectl
                    .get_envs()
                    .filter_map(|(name, value)| Some((name, value?))),
            )
            .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
        Ok(command)
    }
}
