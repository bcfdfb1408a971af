//! How soon a cancel moves traffic back.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};
use serde_json::{Value, json};
use testbed::{Recording, wait_for};

use crate::figures::{self, Figure};
use crate::lab::{Lab, config, path, template, under_policy};
use crate::router::{by_route, by_service};

const NAMESPACE: &str = "default";
const REPLICAS: u32 = 4;
const ROUNDS: usize = 10;

/// It needs a [router](crate::router). The configs are deleted afterwards.
pub fn at_each_weight(lab: &Lab) -> Result<()> {
    let daemon = lab.daemon()?;
    let mut releases = [
        Release::start(lab, Carrier::Route, 25)?,
        Release::start(lab, Carrier::Route, 100)?,
        Release::start(lab, Carrier::Service, 100)?,
    ];
    // Each rollout waits a few seconds for its policy, so the three go to their pauses together.
    for version in 2..2 + ROUNDS {
        releases.iter().try_for_each(|it| it.update(version))?;
        for release in &releases {
            lab.await_status(&release.url(), version, "state", "Paused");
        }
        for release in &mut releases {
            release.cancel(version)?;
            // The rollback would otherwise compete with the next cancel for the processor.
            lab.await_status(&release.url(), version, "phase", "Failed");
            lab.await_status(&release.url(), version, "replicas", REPLICAS);
        }
    }
    daemon.stop();
    for release in &releases {
        lab.api.delete(&release.url())?;
    }
    let heading =
        format!("From a cancel to the write that moves traffic back, with {REPLICAS} replicas");
    figures::print(
        &heading,
        &[releases.iter().flat_map(Release::figures).collect()],
    );
    Ok(())
}

#[derive(Clone, Copy, Debug)]
enum Carrier {
    Route,
    Service,
}

impl Carrier {
    /// The percentage of the traffic that a route or a live Service sends to a config's revision.
    fn weight(self, object: &Value, config: &str, version: usize) -> u64 {
        let revision = format!("{config}-{version}");
        match self {
            Carrier::Route => {
                let role = if version == 1 { "live" } else { "preview" };
                let service = format!("{config}-{role}");
                let backends = object["spec"]["rules"][0]["backendRefs"].as_array();
                let named = backends
                    .into_iter()
                    .flatten()
                    .find(|it| it["name"] == service);
                named.and_then(|it| it["weight"].as_u64()).unwrap_or(0)
            }
            Carrier::Service if object["spec"]["selector"]["deployment"] == revision => 100,
            Carrier::Service => 0,
        }
    }
}

/// A config whose rollouts pause at `weight`. Its first revision serves throughout.
struct Release<'a> {
    lab: &'a Lab,
    name: String,
    carrier: Carrier,
    weight: u64,
    /// The versions of the route, or of the live Service.
    changes: Recording,
    after_reply: Vec<f64>,
    after_start: Vec<f64>,
}

impl<'a> Release<'a> {
    fn start(lab: &'a Lab, carrier: Carrier, weight: u64) -> Result<Release<'a>> {
        let name = format!("{carrier:?}{weight}").to_lowercase();
        let (traffic, plural, object) = match carrier {
            Carrier::Route => (by_route(), "httproutes", name.clone()),
            Carrier::Service => (by_service(), "services", format!("{name}-live")),
        };
        let steps = json!([{"setWeight": weight}, {"pause": {}}]);
        lab.set_policy(
            NAMESPACE,
            &name,
            &json!({"steps": steps, "traffic": traffic}),
        )?;
        let config = under_policy(config(&name, REPLICAS, &json!({})), &name);
        lab.api
            .post(&path("deploymentconfigs", NAMESPACE), &config)?;
        let watched = format!(
            "{}?fieldSelector=metadata.name={object}",
            path(plural, NAMESPACE)
        );
        let release = Release {
            lab,
            name,
            carrier,
            weight,
            changes: lab.api.record(&watched)?,
            after_reply: vec![],
            after_start: vec![],
        };
        lab.await_status(&release.url(), 1, "phase", "Complete");
        Ok(release)
    }

    fn url(&self) -> String {
        format!("{}/{}", path("deploymentconfigs", NAMESPACE), self.name)
    }

    fn update(&self, version: usize) -> Result<()> {
        let patch = json!({"spec": {"template": template(&self.name, version)}});
        Ok(self.lab.api.patch(&self.url(), &patch).map(drop)?)
    }

    fn cancel(&mut self, version: usize) -> Result<()> {
        let weight_of = |object: &Value, version| self.carrier.weight(object, &self.name, version);
        // An earlier version of the object would pass for the way back.
        let position = wait_for("the new revision to have its weight", || {
            let changes = self.changes.changes();
            (weight_of(&changes.last()?.object, version) == self.weight).then_some(changes.len())
        });
        let started_at = Utc::now();
        let replied_at = self.run_cancel()?;
        let back = wait_for("the traffic to move back", || {
            self.changes.find(position, |it| weight_of(it, 1) == 100)
        });
        let since = |time: DateTime<Utc>| (back.seen_at - time).as_seconds_f64();
        self.after_reply.push(since(replied_at));
        self.after_start.push(since(started_at));
        Ok(())
    }

    /// Returns when the command spoke, which it does as soon as its write has been answered.
    fn run_cancel(&self) -> Result<DateTime<Utc>> {
        let mut command = self
            .lab
            .command(&format!("cancel {} -n {NAMESPACE}", self.name));
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let mut output = BufReader::new(child.stdout.take().context("no output")?);
        let mut said = String::new();
        output.read_line(&mut said)?;
        let spoke_at = Utc::now();
        ensure!(
            child.wait()?.success() && said.starts_with("Cancelling"),
            "rolloutd cancel said {said:?}"
        );
        Ok(spoke_at)
    }

    fn figures(&self) -> [Figure; 2] {
        let case = format!("{:?} at {}%", self.carrier, self.weight);
        [
            Figure::median_seconds(format!("{case}: from the reply"), &self.after_reply),
            Figure::median_seconds(
                format!("{case}: from the command's start"),
                &self.after_start,
            ),
        ]
    }
}
