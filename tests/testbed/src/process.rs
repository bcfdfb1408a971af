//! Long-running child processes.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use crate::command::Run;
use crate::watchdog::Watchdog;

const START_TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const LOG_TAIL_LINES: usize = 30;

/// A program that is killed, along with its process group, on drop or when this process dies.
pub struct Process {
    child: Mutex<Child>,
    program: PathBuf,
    log: PathBuf,
    _killer: Watchdog,
}

impl Process {
    /// Starts `command`, appending both of its output streams to `log`.
    pub fn spawn(mut command: Command, log: &Path) -> Result<Process> {
        let program = PathBuf::from(command.get_program());
        let output = File::options()
            .create(true)
            .append(true)
            .open(log)
            .with_context(|| format!("cannot open {}", log.display()))?;
        // Killing its own group, the watchdog can never hit a recycled process id.
        let killer = Watchdog::arm("kill -s KILL 0", &[])?;
        let child = command
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output)
            .process_group(killer.process_group())
            .spawn()
            .with_context(|| format!("cannot start {}", program.display()))?;
        Ok(Process {
            child: Mutex::new(child),
            program,
            log: log.to_owned(),
            _killer: killer,
        })
    }

    /// The program's own process id.
    pub fn id(&self) -> u32 {
        self.child().id()
    }

    /// Sends a signal such as `"TERM"` to the program, unless it has exited.
    ///
    /// # Panics
    ///
    /// If there is no signal of that name.
    pub fn signal(&self, name: &str) {
        // The lock keeps other threads from reaping the child, which would free its id for reuse.
        let mut child = self.child();
        if let Ok(None) = child.try_wait() {
            Command::new("/bin/sh")
                .args(["-c", r#"kill -s "$1" "$2""#, "sh", name])
                .arg(child.id().to_string())
                .run()
                .unwrap_or_else(|error| panic!("cannot send the signal {name}: {error:#}"));
        }
    }

    /// How the program ended, or `None` while it runs.
    pub fn exited(&self) -> Option<ExitStatus> {
        self.child().try_wait().expect("the child is ours to reap")
    }

    pub(crate) fn kill(&self) {
        let mut child = self.child();
        let _ = child.kill();
        let _ = child.wait();
    }

    /// Retries `check` until it passes, giving up at once if the program exits.
    pub(crate) fn wait_until<T>(&self, goal: &str, check: impl Fn() -> Result<T>) -> Result<T> {
        let deadline = Instant::now() + START_TIMEOUT;
        let reason = loop {
            match (check(), self.exited()) {
                (_, Some(status)) => break format!("it ended ({status})"),
                (Ok(value), None) => return Ok(value),
                (Err(error), None) if Instant::now() > deadline => {
                    break format!("after {START_TIMEOUT:?}, {error:#}");
                }
                (Err(_), None) => thread::sleep(POLL_INTERVAL),
            }
        };
        Err(anyhow!(
            "waiting for {} to {goal}: {reason}\nThe end of its log:\n{}",
            self.program.display(),
            self.log_tail()
        ))
    }

    fn log_tail(&self) -> String {
        match fs::read(&self.log) {
            Ok(bytes) => {
                let text = String::from_utf8_lossy(&bytes);
                let lines: Vec<_> = text.lines().collect();
                lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].join("\n")
            }
            Err(error) => format!("cannot read {}: {error}", self.log.display()),
        }
    }

    fn child(&self) -> MutexGuard<'_, Child> {
        self.child.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
