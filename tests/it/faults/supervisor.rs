//! Kills the daemon, and starts the next.

use std::path::Path;
use std::time::Duration;

use crate::kit::{Daemon, Project, json, wait_until};

pub struct Supervisor<'a> {
    project: &'a Project,
    kubeconfig: &'a Path,
    flags: Vec<String>,
    daemon: Daemon,
}

impl<'a> Supervisor<'a> {
    /// Returns once the daemon leads.
    pub fn start(project: &'a Project, kubeconfig: &'a Path, flags: Vec<String>) -> Supervisor<'a> {
        let mut arguments = vec!["--namespace", &project.namespace];
        arguments.extend(flags.iter().map(String::as_str));
        let daemon = Daemon::start(kubeconfig, &arguments);
        daemon.await_metric("rolloutd_leader", 1.);
        Supervisor {
            project,
            kubeconfig,
            flags,
            daemon,
        }
    }

    pub fn assert_healthy(&self) {
        assert_eq!(
            self.daemon.process.exited(),
            None,
            "the daemon ended by itself"
        );
        // The daemon survives a panic in a pass, so only its log tells of one.
        let log = self.daemon.log();
        assert!(!log.is_empty(), "the daemon has no log");
        assert!(!log.contains("panicked"), "the daemon panicked");
    }

    pub fn kill_for(&mut self, outage: Duration) {
        self.assert_healthy();
        self.daemon.process.signal("KILL");
        wait_until("the daemon to die", || {
            self.daemon.process.exited().is_some()
        });
        std::thread::sleep(outage);
        // Releasing the dead leader's Lease saves waiting for it to expire, which would take most
        // of a run.
        self.project
            .patch("leases/rolloutd", json!({"spec": {"holderIdentity": null}}));
        *self = Supervisor::start(self.project, self.kubeconfig, self.flags.clone());
    }

    /// Waits until each controller has made `count` passes.
    pub fn await_passes(&self, count: usize) {
        for controller in ["config", "rollout"] {
            let series = format!(
                r#"rolloutd_reconcile_duration_seconds_count{{controller="{controller}"}}"#
            );
            wait_until(&series, || {
                self.daemon.metric(&series) >= Some(count as f64)
            });
        }
    }
}
