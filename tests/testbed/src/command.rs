//! Running a program to its end.

use std::process::Command;

use anyhow::{Context, Result, ensure};

pub(crate) trait Run {
    /// Returns the standard output, or an error that quotes the standard error.
    fn run(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<String> {
        let output = self
            .output()
            .with_context(|| format!("cannot run {}", self.get_program().display()))?;
        ensure!(
            output.status.success(),
            "{self:?} failed ({}): {}",
            output.status,
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
