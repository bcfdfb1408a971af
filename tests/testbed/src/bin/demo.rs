//! `make demo`: a Deployment whose bad release is rolled back, and three rollouts of configs, on a throwaway cluster.
//!
//! Usage: demo ROLLOUTD [--stay]

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use testbed::{Binaries, Cluster, Process, free_port, http_get, wait_until};

/// The exit code of `rolloutd status` at a pause for approval.
const HELD: i32 = 5;
/// Its exit code after a rollback.
const FAILED: i32 = 3;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let rolloutd =
        std::path::absolute(arguments.first().context("usage: demo ROLLOUTD [--stay]")?)?;

    heading("Starting etcd, the API server, the controller manager and a simulated node");
    let binaries = Binaries::locate()?;
    let cluster = Cluster::with_simulated_node(&binaries, &rolloutd)?;
    let shell = Shell {
        cluster: &cluster,
        folders: [binaries.dir().to_owned(), rolloutd.with_file_name("")],
    };

    heading(
        "Installing rolloutd. The simulated node runs no containers, so the daemon runs beside it",
    );
    shell.run("rolloutd manifests --image localhost/rolloutd:dev | kubectl apply -f -")?;
    shell.run("kubectl wait --for condition=Established crd --all")?;
    let address = format!("127.0.0.1:{}", free_port()?);
    let mut daemon = Command::new(&rolloutd);
    daemon.args([
        "run",
        "--deployer-image",
        "localhost/rolloutd:dev",
        "--listen",
        &address,
        "--kubeconfig",
    ]);
    daemon.arg(cluster.kubeconfig_for("rolloutd-system", "rolloutd")?);
    let log = cluster.dir().join("rolloutd.log");
    let _daemon = Process::spawn(daemon, &log)?;
    wait_until("the daemon to be ready", || {
        http_get(&address, "/readyz").is_ok()
    });

    heading("A plain Deployment, with one annotation");
    let hasty = r"sed '/replicas:/a\  progressDeadlineSeconds: 10' examples/deployment.yaml";
    shell.run(&format!("{hasty} | kubectl apply -f -"))?;
    shell.run("rolloutd status deploy/blog")?;
    heading("Its next image crashes, so rolloutd rolls it back, and kubectl says that it failed");
    shell.run("kubectl set image deployment/blog main=localhost/app:exit-3")?;
    shell.run_expecting("rolloutd status deploy/blog", FAILED)?;
    shell.run_expecting("kubectl rollout status deployment/blog", 1)?;
    shell.run("kubectl wait deployment/blog --for jsonpath={.status.availableReplicas}=4")?;
    shell.run("kubectl get rolloutruns,replicasets")?;

    heading("A DeploymentConfig: a good rollout, and then a new image");
    shell.run("kubectl apply -f examples/rolling.yaml")?;
    shell.run("kubectl wait dc/web --for jsonpath={.status.phase}=Complete")?;
    shell.run("sed s/1.28/1.29/ examples/rolling.yaml | kubectl apply -f -")?;
    shell.run("kubectl wait dc/web --for jsonpath={.status.latestVersion}=2")?;
    shell.run("kubectl wait dc/web --for jsonpath={.status.phase}=Complete")?;
    shell.run("kubectl logs web-2-deploy")?;
    shell.run("kubectl get dc,rc")?;
    shell.run("kubectl describe dc web | sed -n '/^Events/,$p'")?;

    heading("A canary: a new image gets one pod of five, and waits for approval");
    shell.run("kubectl apply -f examples/canary.yaml")?;
    shell.run("kubectl wait dc/news --for jsonpath={.status.phase}=Complete")?;
    shell.run("sed s/1.28/1.29/ examples/canary.yaml | kubectl apply -f -")?;
    shell.run_expecting("rolloutd status news", HELD)?;
    shell.run("kubectl get rc news-1 news-2")?;
    shell.run("rolloutd promote news")?;
    shell.run("rolloutd status news")?;

    heading("A rollout whose deployer pod a quota refuses. It has timeoutSeconds: 5");
    shell.run("kubectl create namespace full")?;
    shell.run("kubectl -n full create quota no-pods --hard pods=0")?;
    shell.run("kubectl -n full wait quota/no-pods --for jsonpath={.status.hard.pods}=0")?;
    let shortened = "sed 's/timeoutSeconds: .*/timeoutSeconds: 5/' examples/rolling.yaml";
    shell.run(&format!("{shortened} | kubectl -n full apply -f -"))?;
    shell.run("kubectl -n full wait dc/web --for jsonpath={.status.phase}=Failed")?;
    shell.run("kubectl -n full describe dc web | sed -n '/^Events/,$p'")?;

    heading(&format!(
        "What Prometheus would scrape from http://{address}/metrics (an excerpt)"
    ));
    let shown = [
        "rolloutd_rollouts_total",
        "rolloutd_phase_transitions",
        "rolloutd_timeouts",
        "rolloutd_timeout_lateness_seconds_sum",
    ];
    let metrics = http_get(&address, "/metrics")?;
    let wanted: Vec<_> = metrics
        .lines()
        .filter(|line| shown.iter().any(|name| line.starts_with(name)) && !line.ends_with(" 0"))
        .collect();
    ensure!(!wanted.is_empty(), "the metrics show no rollout");
    println!("{}", wanted.join("\n"));

    if arguments.iter().any(|argument| argument == "--stay") {
        heading("The cluster stays up until you press Ctrl-C. In another terminal:");
        println!("export KUBECONFIG={}", cluster.admin_kubeconfig().display());
        println!(
            "export PATH={}:{}:$PATH",
            shell.folders[0].display(),
            shell.folders[1].display()
        );
        println!("tail -f {}", log.display());
        loop {
            std::thread::park();
        }
    }
    heading("Done. `make demo STAY=1` keeps the cluster up for kubectl");
    Ok(())
}

fn heading(text: &str) {
    let (bold, plain) = if std::io::stdout().is_terminal() {
        ("\x1b[1m", "\x1b[0m")
    } else {
        ("", "")
    };
    println!("\n{bold}# {text}{plain}");
}

struct Shell<'a> {
    cluster: &'a Cluster,
    folders: [PathBuf; 2],
}

impl Shell<'_> {
    fn run(&self, line: &str) -> Result<()> {
        self.run_expecting(line, 0)
    }

    fn run_expecting(&self, line: &str, code: i32) -> Result<()> {
        println!("$ {line}");
        std::io::stdout().flush()?;
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(
            self.folders
                .iter()
                .cloned()
                .chain(std::env::split_paths(&inherited)),
        )?;
        let mut shell = Command::new("bash");
        shell
            .args(["-o", "pipefail", "-c", line])
            .stdin(Stdio::null())
            .env("PATH", path);
        shell.envs(
            self.cluster
                .kubectl()
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        let status = shell
            .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."))
            .status()?;
        ensure!(
            status.code() == Some(code),
            "`{line}` should exit {code} ({status})"
        );
        Ok(())
    }
}
