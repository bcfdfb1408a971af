//! `make demo`: a tour of rolloutd on a throwaway cluster. `make picture` draws on the same cluster.
//!
//! Usage: demo ROLLOUTD [--stay | --picture FILE]

mod picture;
mod shell;
mod tour;

use std::process::Command;

use anyhow::{Context, Result};
use shell::{Shell, heading};
use testbed::{Binaries, Cluster, Process, free_port, http_get, wait_until};

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let rolloutd = std::path::absolute(
        arguments
            .first()
            .context("usage: demo ROLLOUTD [--stay | --picture FILE]")?,
    )?;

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

    if let [_, flag, file] = arguments.as_slice()
        && flag == "--picture"
    {
        return picture::draw(&shell, file);
    }
    tour::run(&shell, &address)?;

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
