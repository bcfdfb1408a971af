//! A daemon, run as a child process.

use std::path::{Path, PathBuf};
use std::process::Command;

use testbed::{Process, free_port, http_get};

use super::site::IMAGE;
use super::{ROLLOUTD, wait_until};

pub struct Daemon {
    pub process: Process,
    pub address: String,
    log: PathBuf,
}

impl Daemon {
    /// Returns once it is ready.
    pub fn start(kubeconfig: &Path, flags: &[&str]) -> Daemon {
        Daemon::start_program(Path::new(ROLLOUTD), kubeconfig, flags)
    }

    /// As [`Daemon::start`], with any build of rolloutd.
    pub fn start_program(program: &Path, kubeconfig: &Path, flags: &[&str]) -> Daemon {
        let daemon = Daemon::spawn(program, kubeconfig, flags);
        daemon.await_ok("/readyz");
        daemon
    }

    /// Returns at once.
    pub fn spawn(program: &Path, kubeconfig: &Path, flags: &[&str]) -> Daemon {
        let port = free_port().unwrap();
        let (address, log) = (
            format!("127.0.0.1:{port}"),
            kubeconfig.with_file_name(format!("rolloutd-{port}.log")),
        );
        let mut command = Command::new(program);
        command
            .args(["run", "--listen", &address, "--kubeconfig"])
            .arg(kubeconfig)
            .args(flags)
            .env("ROLLOUTD_DEPLOYER_IMAGE", IMAGE);
        // This replaces the default list, so that no test reaches a public registry.
        command
            .args(["--allow-registry", "none.invalid"])
            .env_remove("RUST_LOG");
        // The daemon would store this machine's name in objects that may be captured as fixtures.
        command.env_remove("HOSTNAME");
        Daemon {
            process: Process::spawn(command, &log).unwrap(),
            address,
            log,
        }
    }

    #[track_caller]
    pub fn await_ok(&self, route: &str) {
        wait_until(&format!("the daemon's {route} to pass"), || {
            assert_eq!(self.process.exited(), None);
            http_get(&self.address, route).is_ok()
        });
    }

    /// Ends it as Kubernetes would, and checks that it exits cleanly.
    pub fn stop(self) {
        self.process.signal("TERM");
        assert!(super::wait_for("the daemon to exit", || self.process.exited()).success());
    }

    pub fn metrics(&self) -> String {
        http_get(&self.address, "/metrics").unwrap()
    }

    /// The value of a series, which is spelled as `/metrics` spells it.
    pub fn metric(&self, series: &str) -> Option<f64> {
        self.metrics()
            .lines()
            .find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }

    #[track_caller]
    pub fn await_metric(&self, series: &str, value: f64) {
        wait_until(&format!("{series} to be {value}"), || {
            self.metric(series) == Some(value)
        });
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = std::fs::read_to_string(&self.log).unwrap_or_default();
            eprintln!("The daemon's log:\n{log}");
        }
    }
}
