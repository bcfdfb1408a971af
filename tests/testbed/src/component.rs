//! The command line of one of a cluster's servers.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::Process;

/// The node's programs call helpers such as `runc`, which a user's own PATH may lack.
pub(crate) const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Unlike a `Command`, this can be started again.
pub(crate) struct Component {
    program: PathBuf,
    flags: Vec<OsString>,
}

impl Component {
    pub(crate) fn new(program: PathBuf) -> Self {
        Self {
            program,
            flags: Vec::new(),
        }
    }

    pub(crate) fn flag(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut flag = OsString::from(format!("--{name}="));
        flag.push(value);
        self.flags.push(flag);
        self
    }

    pub(crate) fn with_program(&self, program: PathBuf) -> Self {
        Self {
            program,
            flags: self.flags.clone(),
        }
    }

    /// Starts it with its log in `dir`, named after the program.
    pub(crate) fn start(&self, dir: &Path) -> Result<Process> {
        let mut command = Command::new(&self.program);
        // Proxy and ETCD_* variables would redirect or reconfigure the servers.
        command
            .args(&self.flags)
            .env_clear()
            .env("PATH", SYSTEM_PATH);
        let name = self.program.file_name().unwrap_or_default();
        Process::spawn(command, &dir.join(name).with_extension("log"))
    }
}
