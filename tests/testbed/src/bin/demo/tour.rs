//! A Deployment whose bad release is rolled back, and three rollouts of configs.

use anyhow::{Result, ensure};
use testbed::http_get;

use crate::shell::{FAILED, HELD, Shell, heading};

/// `address` is that of the daemon's metrics.
pub fn run(shell: &Shell, address: &str) -> Result<()> {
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
    let metrics = http_get(address, "/metrics")?;
    let wanted: Vec<_> = metrics
        .lines()
        .filter(|line| shown.iter().any(|name| line.starts_with(name)) && !line.ends_with(" 0"))
        .collect();
    ensure!(!wanted.is_empty(), "the metrics show no rollout");
    println!("{}", wanted.join("\n"));
    Ok(())
}
