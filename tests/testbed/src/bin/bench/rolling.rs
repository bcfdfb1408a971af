//! Rolling updates, timed from the request that changes the template to the status that says done.

use anyhow::Result;
use chrono::Utc;
use serde_json::{Value, json};
use testbed::{Recording, audit, wait_for, wait_until};

use crate::figures::{self, Figure, median};
use crate::lab::{Lab, config, deployment, path, template, under_policy};
use crate::procfs::{memory, process_with};
use crate::requests;

/// How many requests an update takes depends on the races that it loses, so one tells little.
const COUNTED_UPDATES: usize = 8;
/// The kernel maps the program in large pieces, whose bounds change with each start.
const MEASURED_DEPLOYERS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Contender {
    Deployment,
    /// A Deployment under an empty policy.
    Guarded,
    Podless,
    Pod,
    OpenShift,
}

pub struct Application<'a> {
    lab: &'a Lab,
    pub contender: Contender,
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
            Contender::Deployment => deployment(&name, replicas),
            Contender::Guarded => {
                lab.set_policy(namespace, "empty", &json!({}))?;
                under_policy(deployment(&name, replicas), "empty")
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
        let plural = match contender {
            Contender::Deployment | Contender::Guarded => "deployments",
            _ => "deploymentconfigs",
        };
        let collection = path(plural, namespace);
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
            let complete = matches!(self.contender, Contender::Deployment | Contender::Guarded)
                || status["phase"] == "Complete" && status["latestVersion"] == self.version;
            // Kubernetes' note of its revision is an annotation, which counts as a new generation.
            let is_current = match self.contender {
                Contender::Deployment | Contender::Guarded => {
                    let env = &object["spec"]["template"]["spec"]["containers"][0]["env"];
                    env[0]["value"] == *self.version.to_string()
                        && status["observedGeneration"] == object["metadata"]["generation"]
                }
                _ => status["observedGeneration"] == self.version,
            };
            counted && complete && is_current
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

/// A contender on one build's cluster, and the seconds that each of its updates took.
struct Runner<'a> {
    application: Application<'a>,
    times: Vec<f64>,
}

/// Updates each contender on each cluster in turn, and returns a column for each cluster.
fn race(
    labs: &[Lab],
    contenders: &[Contender],
    replicas: u32,
    rounds: usize,
) -> Result<Vec<Vec<Figure>>> {
    let mut teams = vec![];
    for lab in labs {
        let mut team = vec![];
        for contender in contenders {
            let application = Application::start(lab, *contender, "default", replicas)?;
            team.push(Runner {
                application,
                times: vec![],
            });
        }
        teams.push(team);
    }
    for round in 0..rounds {
        for (position, contender) in contenders.iter().enumerate() {
            // OpenShift's deployer is slow and hardly varies, so it runs in every fourth round.
            if *contender == Contender::OpenShift && round % 4 != 0 {
                continue;
            }
            for build in figures::turns(round, labs.len()) {
                let runner = &mut teams[build][position];
                runner.times.push(runner.application.update()?);
            }
        }
    }
    teams.iter().map(|team| results(team)).collect()
}

fn results(team: &[Runner]) -> Result<Vec<Figure>> {
    let deployment = team
        .iter()
        .find(|runner| runner.application.contender == Contender::Deployment);
    let mut figures = vec![];
    for Runner { application, times } in team {
        let contender = application.contender;
        figures.push(Figure::median_seconds(
            format!("{contender:?}: time"),
            times,
        ));
        if let Some(deployment) = deployment {
            let ratio = median(times) / median(&deployment.times);
            figures.push(Figure::number(
                format!("{contender:?}: times a Deployment's"),
                ratio,
            ));
        }
        figures.extend(count_requests(
            application.lab,
            contender,
            application.replicas,
        )?);
    }
    Ok(figures)
}

/// Makes more updates, in the namespace in which the API server records requests.
fn count_requests(lab: &Lab, contender: Contender, replicas: u32) -> Result<Vec<Figure>> {
    let updates = match contender {
        Contender::OpenShift => 1,
        _ => COUNTED_UPDATES,
    };
    let mut application = Application::start(lab, contender, audit::NAMESPACE, replicas)?;
    let mut samples = vec![];
    let mut before = audit::requests(&lab.cluster)?.len();
    for _ in 0..updates {
        application.update()?;
        let mut own = audit::requests(&lab.cluster)?.split_off(before);
        before += own.len();
        own.retain(|it| {
            ["rolloutd", "deployer"].contains(&it.agent.as_str())
                || it.agent.ends_with("/deployment-controller")
        });
        samples.push(own);
    }
    lab.api
        .delete(&format!("{}/{}", application.collection, application.name))?;
    requests::for_each_rollout(&format!("{contender:?}: "), &samples, 1)
}

/// Measures a deployer while it waits for pods that never turn ready.
fn deployer_memory(lab: &Lab, name: &str) -> Result<Vec<Figure>> {
    let mut held = config(name, 10, &json!({}));
    held["spec"]["template"]["metadata"]["annotations"] = json!({"simulated/hold": "ready"});
    lab.api.post(&path("deploymentconfigs", "default"), &held)?;
    let revision = format!("{}/{name}-1", path("replicationcontrollers", "default"));
    wait_until("the deployer to scale", || {
        lab.api
            .get(&revision)
            .is_ok_and(|rc| rc["status"]["replicas"] == 10)
    });
    let folder = lab.cluster.dir().to_string_lossy();
    let deployer = || process_with(&["--termination-log", &folder]);
    let figures = memory(
        "during a rollout of 10 replicas",
        wait_for("the deployer", deployer),
    )?;
    lab.api
        .delete(&format!("{}/{name}", path("deploymentconfigs", "default")))?;
    wait_until("the deployer to end", || deployer().is_none());
    Ok(figures)
}

pub fn on_simulated_node(labs: &[Lab]) -> Result<()> {
    use Contender::*;
    let _daemons = labs.iter().map(Lab::daemon).collect::<Result<Vec<_>>>()?;
    // A Deployment and OpenShift's deployer say nothing about how two builds compare.
    let has_baseline = labs.len() > 1;
    let races: [(&[Contender], u32, usize); 2] = if has_baseline {
        [(&[Podless, Pod], 10, 16), (&[Podless, Pod], 50, 8)]
    } else {
        [
            (&[Deployment, Guarded, Podless, Pod, OpenShift], 10, 20),
            (&[Deployment, Podless, Pod], 50, 12),
        ]
    };
    for (contenders, replicas, rounds) in races {
        let columns = race(labs, contenders, replicas, rounds)?;
        figures::print(
            &format!("Rolling update of {replicas} replicas, simulated node"),
            &columns,
        );
    }
    let columns = figures::in_rounds(MEASURED_DEPLOYERS, labs.len(), |round, build| {
        deployer_memory(&labs[build], &format!("held{round}"))
    })?;
    figures::print("The deployer process", &columns);
    Ok(())
}

pub fn on_real_node(lab: Lab) -> Result<()> {
    use Contender::*;
    let columns = race(&[lab], &[Deployment, Guarded, Podless, Pod], 8, 12)?;
    figures::print("Rolling update of 8 real pods", &columns);
    Ok(())
}
