//! A real Prometheus, run as a child process.

mod remote_write;

use std::fs;
use std::process::Command;

use anyhow::Result;
pub use remote_write::Sample;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Process, Tool, free_port, http_get};

pub struct Prometheus {
    pub address: String,
    process: Option<Process>,
    folder: TempDir,
}

impl Prometheus {
    /// Scrapes `target` every second, and keeps the labels that it gives.
    pub fn scraping(target: &str) -> Result<Prometheus> {
        Prometheus::scraping_every(1, target)
    }

    pub fn scraping_every(seconds: u32, target: &str) -> Result<Prometheus> {
        let job = json!({
            "scrape_interval": format!("{seconds}s"),
            "honor_labels": true,
            "static_configs": [{"targets": [target]}],
        });
        Prometheus::at(&loopback()?, job)
    }

    /// Runs one job, which by default scrapes every second.
    pub fn at(address: &str, mut job: Value) -> Result<Prometheus> {
        job["job_name"] = json!("rolloutd");
        Prometheus::launch(address, &[job], TempDir::new()?)
    }

    /// Scrapes nothing, and has only the samples that it is sent.
    pub fn empty() -> Result<Prometheus> {
        Prometheus::launch(&loopback()?, &[], TempDir::new()?)
    }

    /// Adds samples to one series, as remote write does. Times are in milliseconds since 1970.
    pub fn write(&self, labels: &[(&str, &str)], samples: &[(i64, Sample)]) -> Result<()> {
        remote_write::send(&self.address, labels, samples)
    }

    fn launch(address: &str, jobs: &[Value], folder: TempDir) -> Result<Prometheus> {
        let settings = json!({"global": {"scrape_interval": "1s"}, "scrape_configs": jobs});
        fs::write(folder.path().join("prometheus.yml"), settings.to_string())?;
        let mut prometheus = Prometheus {
            address: address.to_owned(),
            process: None,
            folder,
        };
        prometheus.start()?;
        Ok(prometheus)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    /// Starts it with the data that it had, and returns once it answers queries.
    pub fn start(&mut self) -> Result<()> {
        let mut command = Command::new(Tool::Prometheus.locate()?);
        command
            .args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"])
            .args(["--web.listen-address", &self.address])
            .arg("--web.enable-remote-write-receiver")
            .arg("--enable-feature=native-histograms")
            .current_dir(self.folder.path());
        let process = Process::spawn(command, &self.folder.path().join("log"))?;
        process.wait_until("be ready", || http_get(&self.address, "/-/ready"))?;
        self.process = Some(process);
        Ok(())
    }
}

fn loopback() -> Result<String> {
    Ok(format!("127.0.0.1:{}", free_port()?))
}
