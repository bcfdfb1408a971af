//! Rolling updates, timed from the request that changes the template to the status that says done.

use anyhow::Result;
use chrono::Utc;
use serde_json::{Value, json};
use testbed::{Recording, audit, wait_for, wait_until};

use crate::figures::{median, memory, process_with, spread};
use crate::lab::{Lab, config, path, template};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Contender {
    Deployment,
    Podless,
    Pod,
    OpenShift,
}

pub struct Application<'a> {
    lab: &'a Lab,
    contender: Contender,
    namespace: &'a str,
    name: String,
    collection: String,
    replicas: u32,
    version: usize,
    changes: Recording,
}

impl<'a> Application<'a> {
    /// Returns once its first version is rolled out. All use the default bounds of 25%.
    pub fn start(
        lab: &'a Lab,
        contender: Contender,
        namespace: &'a str,
        replicas: u32,
    ) -> Result<Application<'a>> {
        let name = format!("{contender:?}{replicas}").to_lowercase();
        let object = match contender {
            Contender::Deployment => {
                let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template(&name, 1)});
                json!({"metadata": {"name": name}, "spec": spec})
            }
            Contender::Podless => config(&name, replicas, &json!({"executor": "Controller"})),
            Contender::Pod => config(&name, replicas, &json!({})),
            // With the period that OpenShift's API would fill in.
            Contender::OpenShift => {
                let custom = json!({"image": "localhost/openshift-deployer:1"});
                config(
                    &name,
                    replicas,
                    &json!({"customParams": custom, "rollingParams": {"updatePeriodSeconds": 1}}),
                )
            }
        };
        let collection = path(
            if contender == Contender::Deployment {
                "deployments"
            } else {
                "deploymentconfigs"
            },
            namespace,
        );
        let changes = lab
            .api
            .record(&format!("{collection}?fieldSelector=metadata.name={name}"))?;
        lab.api.post(&collection, &object)?;
        let application = Application {
            lab,
            contender,
            namespace,
            name,
            collection,
            replicas,
            version: 1,
            changes,
        };
        application.await_done(0);
        Ok(application)
    }

    /// Returns the seconds that it took, once the old pods have gone too.
    pub fn update(&mut self) -> Result<f64> {
        self.version += 1;
        let (position, began) = (self.changes.position(), Utc::now());
        self.lab.api.patch(
            &format!("{}/{}", self.collection, self.name),
            &json!({"spec": {"template": template(&self.name, self.version)}}),
        )?;
        Ok((self.await_done(position) - began).as_seconds_f64())
    }

    fn await_done(&self, position: usize) -> chrono::DateTime<Utc> {
        let is_done = |object: &Value| {
            let status = &object["status"];
            let counted = ["replicas", "updatedReplicas", "availableReplicas"]
                .iter()
                .all(|count| status[count] == self.replicas);
            let complete = self.contender == Contender::Deployment
                || status["phase"] == "Complete" && status["latestVersion"] == self.version;
            counted && complete && status["observedGeneration"] == self.version
        };
        let done = wait_for(&self.name, || self.changes.find(position, is_done));
        let pods = format!(
            "{}?labelSelector=app={}",
            path("pods", self.namespace),
            self.name
        );
        wait_until("the old pods to go", || {
            self.lab.api.get(&pods).is_ok_and(|list| {
                list["items"].as_array().map(Vec::len) == Some(self.replicas as usize)
            })
        });
        // Events and clean-up trail a rollout, and would be charged to the next contender.
        std::thread::sleep(std::time::Duration::from_millis(500));
        done.seen_at
    }
}

fn race(lab: &Lab, contenders: &[Contender], replicas: u32, rounds: usize) -> Result<()> {
    let mut runners = vec![];
    for contender in contenders {
        runners.push((
            Application::start(lab, *contender, "default", replicas)?,
            vec![],
        ));
    }
    for round in 0..rounds {
        // OpenShift's deployer is slow, and hardly varies.
        for (application, times) in runners
            .iter_mut()
            .filter(|(it, _)| it.contender != Contender::OpenShift || round % 4 == 0)
        {
            times.push(application.update()?);
        }
    }
    let base = median(&runners[0].1);
    for (application, times) in &runners {
        let count = count(lab, application.contender, replicas)?;
        println!(
            "  {:<10} {}, {:.2} times a Deployment's; {count}",
            format!("{:?}", application.contender),
            spread(times),
            median(times) / base
        );
    }
    Ok(())
}

/// One more update, in the namespace in which the API server records requests.
fn count(lab: &Lab, contender: Contender, replicas: u32) -> Result<String> {
    let mut application = Application::start(lab, contender, audit::NAMESPACE, replicas)?;
    let before = audit::requests(&lab.cluster)?.len();
    application.update()?;
    let is_own = |it: &&audit::Request| {
        ["rolloutd", "deployer"].contains(&it.agent.as_str())
            || it.agent.ends_with("/deployment-controller")
    };
    let all = audit::requests(&lab.cluster)?;
    let own: Vec<_> = all[before..].iter().filter(is_own).collect();
    let (writes, conflicts) = (
        own.iter().filter(|it| it.is_write()).count(),
        own.iter().filter(|it| it.code == 409).count(),
    );
    lab.api
        .delete(&format!("{}/{}", application.collection, application.name))?;
    Ok(format!(
        "{} requests, {writes} writes, {conflicts} conflicts",
        own.len()
    ))
}

pub fn on_simulated_node(lab: &Lab) -> Result<()> {
    use Contender::*;
    let _daemon = lab.daemon()?;
    println!("Rolling update of 10 replicas, simulated node");
    race(lab, &[Deployment, Podless, Pod, OpenShift], 10, 20)?;
    println!("Rolling update of 50 replicas, simulated node");
    race(lab, &[Deployment, Podless, Pod], 50, 12)?;

    let mut held = config("held", 10, &json!({}));
    held["spec"]["template"]["metadata"]["annotations"] = json!({"simulated/hold": "ready"});
    lab.api.post(&path("deploymentconfigs", "default"), &held)?;
    let revision = format!("{}/held-1", path("replicationcontrollers", "default"));
    wait_until("the deployer to scale", || {
        lab.api
            .get(&revision)
            .is_ok_and(|rc| rc["status"]["replicas"] == 10)
    });
    let folder = lab.cluster.dir().to_string_lossy();
    println!(
        "The deployer process: {}",
        memory(wait_for("the deployer", || process_with(&[
            "--termination-log",
            &folder
        ])))?
    );
    Ok(())
}

pub fn on_real_node(lab: &Lab) -> Result<()> {
    println!("Rolling update of 8 real pods");
    race(
        lab,
        &[Contender::Deployment, Contender::Podless, Contender::Pod],
        8,
        12,
    )
}
