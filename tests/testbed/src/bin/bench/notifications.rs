//! Whether a receiver of notifications that never answers slows rollouts down.

use std::net::TcpListener;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::figures::{self, Figure};
use crate::lab::{IMAGE, Lab, config, path, template, under_policy};

const NAMESPACE: &str = "default";
const REPLICAS: u32 = 10;
const ROUNDS: usize = 20;

/// Two configs take turns. They differ only in that one's policy has a receiver.
pub fn to_a_receiver_that_hangs(lab: &Lab) -> Result<()> {
    // The kernel accepts its connections, and nothing ever reads them.
    let receiver = TcpListener::bind("127.0.0.1:0")?;
    let address = receiver.local_addr()?.to_string();
    let daemon =
        lab.daemon_with(&["--deployer-image", IMAGE, "--plain-http-receiver", &address])?;
    let secret =
        json!({"metadata": {"name": "chat"}, "stringData": {"url": format!("http://{address}/")}});
    lab.api.post(&path("secrets", NAMESPACE), &secret)?;

    let notify = json!([{"secret": "chat", "format": "slack", "events": ["Started", "Complete"]}]);
    let policies = [("told", json!({"notify": notify})), ("silent", json!({}))];
    let configs = path("deploymentconfigs", NAMESPACE);
    for (name, policy) in &policies {
        lab.set_policy(NAMESPACE, name, policy)?;
        let config = config(name, REPLICAS, &json!({"executor": "Controller"}));
        lab.api.post(&configs, &under_policy(config, name))?;
        lab.await_status(&format!("{configs}/{name}"), 1, "state", "Healthy");
    }

    let columns = figures::in_rounds(ROUNDS, policies.len(), |round, place| {
        let (name, version) = (policies[place].0, round + 2);
        let url = format!("{configs}/{name}");
        lab.api.patch(
            &url,
            &json!({"spec": {"template": template(name, version)}}),
        )?;
        // The wait for an edit of the policy is rounded to a second, which would drown any difference.
        lab.await_status(&url, version, "latestVersion", version);
        let began = Instant::now();
        lab.await_status(&url, version, "state", "Healthy");
        Ok(vec![Figure::seconds(
            "from the revision to Healthy",
            began.elapsed().as_secs_f64(),
        )])
    })?;
    let waiting = daemon.sum("rolloutd_notifications_undelivered", &[]);
    ensure!(waiting > Some(0.), "no message waits for the receiver");
    let heading = format!(
        "{REPLICAS} replicas, with a receiver that hangs (current) and with none (baseline)"
    );
    figures::print(&heading, &columns);
    Ok(())
}
