//! Clean-up that happens however the owning process ends.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

/// A shell that runs a script once its input closes: on drop, or when this process dies.
///
/// A parent-death signal would not do, as it fires when the spawning *thread* ends. The shell leads
/// a process group of its own, out of reach of Ctrl-C and of a test runner's group kill.
pub(crate) struct Watchdog(Child);

impl Watchdog {
    pub(crate) fn arm(script: &str, arguments: &[&OsStr]) -> Result<Self> {
        // The kernel hangs up on a group that is orphaned while one of its members is stopped.
        let script = format!("trap '' HUP; read -r _; {script}");
        Command::new("/bin/sh")
            .args(["-c", &script, "testbed-watchdog"])
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .map(Self)
            .context("cannot start a watchdog shell")
    }

    pub(crate) fn process_group(&self) -> i32 {
        self.0.id().cast_signed()
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // `wait` closes the input first.
        let _ = self.0.wait();
    }
}
