//! A simulated user, who releases, approves, cancels, scales and edits tracked content at random.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use testbed::Api;

use super::history::{DRAIN_SECONDS, Revision};
use crate::faults::reading::CANCELLED;
use crate::kit::*;

/// More than the status gives in any one release.
const MAX_MESSAGES: usize = 60;

#[derive(Clone, Copy)]
pub enum Kind {
    ByPods,
    BlueGreen,
    ByRoute,
    /// With a gate, too.
    Analysed,
}

impl Kind {
    pub const ALL: [Kind; 4] = [Kind::ByPods, Kind::BlueGreen, Kind::ByRoute, Kind::Analysed];

    fn policy(self, name: &str) -> Value {
        let backlog =
            json!({"name": "backlog", "threshold": {"query": "max(queue_depth)", "max": 100}});
        let (mut spec, gate) = match self {
            Kind::ByPods => (
                json!({"steps": [{"setWeight": 50}, {"pause": {"duration": "1s"}}]}),
                Some(errors_gate()),
            ),
            Kind::BlueGreen => (
                switched(json!([{"setWeight": 0, "replicas": "100%"}, {"pause": {}}])),
                None,
            ),
            Kind::ByRoute => (
                routed(
                    json!([{"setWeight": 20}, {"pause": {}}, {"setWeight": 100}, {"pause": {}}]),
                ),
                None,
            ),
            Kind::Analysed => (
                routed(json!([{"setWeight": 50}, {"analysis": {}}])),
                Some(backlog),
            ),
        };
        if let Some(gate) = gate {
            (spec["gates"], spec["interval"]) = (json!([gate]), json!("1s"));
        }
        if spec["traffic"].is_object() {
            spec["traffic"]["drain"] = json!(DRAIN_SECONDS);
        }
        if spec["traffic"]["route"].is_object() {
            spec["traffic"]["route"]["hostnames"] = json!([format!("{name}.test")]);
        }
        spec["track"] = json!({"configMaps": ["*"], "secrets": ["*"]});
        spec
    }
}

pub struct User {
    name: String,
    kind: Kind,
    workload: Workload,
    api: Api,
    /// The path of a collection, for each that it writes to.
    paths: [String; 4],
    rng: Rng,
    edits: u32,
}

impl User {
    /// Creates the policy, the ConfigMap, the Secret and the config, which all have its name.
    pub fn new(project: &Project, name: String, kind: Kind, workload: Workload, rng: Rng) -> User {
        let mut policy = policy(kind.policy(&name));
        policy["metadata"]["name"] = json!(name);
        project.post("rolloutpolicies", policy);
        project.post(
            "configmaps",
            json!({"metadata": {"name": name}, "data": {"a": "0"}}),
        );
        project.post(
            "secrets",
            json!({"metadata": {"name": name}, "stringData": {"b": "0"}}),
        );
        let (workloads, revisions) = match workload {
            Workload::Config => ("dc", "rc"),
            Workload::Deployment => ("deployments", "rolloutruns"),
        };
        let mut user = User {
            name,
            kind,
            workload,
            api: project.api.clone(),
            paths: [workloads, revisions, "configmaps", "secrets"].map(|it| project.path(it)),
            rng,
            edits: 0,
        };
        user.release("1");
        user
    }

    /// It then makes one more healthy release, and sees that through.
    pub fn meddle_until(&mut self, is_calm: &AtomicBool) {
        // Nothing is promised of how soon a rollout ends while the faults last.
        while !is_calm.load(Ordering::Relaxed) && !is_healthy(&self.config()) {
            sleep(Duration::from_millis(500));
        }
        self.await_health();
        while !is_calm.load(Ordering::Relaxed) {
            sleep(Duration::from_millis(self.rng.u64(200..1500)));
            self.act();
        }
        self.release("1");
        self.await_health();
    }

    /// Every workload releases at once, so the time that takes depends on the machine. Each step has to
    /// follow the last in the usual time, and there may be only so many.
    fn await_health(&self) {
        let mut last_message = Value::Null;
        for _ in 0..MAX_MESSAGES {
            let config = wait_for("the release to get further", || {
                // Sixteen users who ask without a pause would keep the API server from the daemon.
                sleep(Duration::from_millis(500));
                self.approve();
                let config = self.config();
                (is_healthy(&config) || config["status"]["message"] != last_message)
                    .then_some(config)
            });
            if is_healthy(&config) {
                return;
            }
            last_message = config["status"]["message"].clone();
        }
        panic!("the release of {} never ends: {last_message}", self.name);
    }

    fn act(&mut self) {
        let config = self.config();
        let is_running = config["status"]["observedGeneration"] != config["metadata"]["generation"]
            || ["Progressing", "Paused"].contains(&config.text("/status/state"));
        // Most rollouts are left to reach their end.
        let roll = self.rng.u32(..if is_running { 150 } else { 10 });
        let has_gate = matches!(self.kind, Kind::ByPods | Kind::Analysed);
        let [configs, _, config_maps, secrets] = self.paths.clone();
        self.edits += 1;
        let value = self.edits.to_string();
        match roll {
            0..2 if has_gate => self.release(FAULTY),
            0..5 => self.release("1"),
            5 => self.patch(&config_maps, json!({"data": {"a": value}})),
            6 => self.patch(&secrets, json!({"stringData": {"b": value}})),
            7 => {
                let replicas = self.rng.u32(2..5);
                self.patch(&configs, json!({"spec": {"replicas": replicas}}));
            }
            8..12 => self.ask_latest(|_| {
                let annotations = json!({CANCELLED: "true", REASON: "cancelled by the user"});
                Some((annotations, json!({"cancel": true})))
            }),
            12..100 => self.approve(),
            _ => {}
        }
    }

    /// Every release has an image of its own, so none is asked for twice.
    fn release(&mut self, tag: &str) {
        self.edits += 1;
        let name = &self.name;
        let from = json!([{"configMapRef": {"name": name}}, {"secretRef": {"name": name}}]);
        let image = format!("localhost/app{}:{tag}", self.edits);
        let mut config = config(name)
            .container(json!({"image": image, "envFrom": from}))
            .spec(json!({"revisionHistoryLimit": 3}));
        config.0["metadata"]["annotations"]["rolloutd.dev/policy"] = json!(name);
        let object = match self.workload {
            Workload::Config => config.replicas(2).0,
            Workload::Deployment => config
                .replicas(2)
                .as_deployment(json!({"revisionHistoryLimit": 3})),
        };
        self.api
            .apply(&format!("{}/{name}", self.paths[0]), &object)
            .unwrap();
    }

    fn approve(&self) {
        self.ask_latest(|revision| {
            let steps = revision.steps();
            let position = steps["position"].as_u64()?;
            let promotion = json!({"retries": 0, "passes": {"step": position + 1}});
            (steps["steps"][position as usize] == json!({"pause": {}})).then(|| {
                (
                    json!({"rolloutd.dev/promote": promotion.to_string()}),
                    json!({"promote": {"retries": 0, "passes": promotion["passes"], "by": "admin"}}),
                )
            })
        });
    }

    /// Only while its rollout runs, and only if the revision has not changed meanwhile. `request`
    /// gives the annotations for a config's revision, and the spec for a Deployment's.
    fn ask_latest(&self, request: impl Fn(Revision) -> Option<(Value, Value)>) {
        let Some(latest) = self
            .latest()
            .filter(|it| Revision(it).is_in_progress() && it.annotation(CANCELLED).is_none())
        else {
            return;
        };
        let Some((annotations, spec)) = request(Revision(&latest)) else {
            return;
        };
        let mut patch = match self.workload {
            Workload::Config => json!({"metadata": {"annotations": annotations}}),
            Workload::Deployment => json!({"spec": spec}),
        };
        patch["metadata"]["resourceVersion"] = latest["metadata"]["resourceVersion"].clone();
        match self
            .api
            .patch(&format!("{}/{}", self.paths[1], latest.name()), &patch)
        {
            Err(refusal) if refusal.code == 409 => {}
            reply => drop(reply.unwrap()),
        }
    }

    fn patch(&self, collection: &str, patch: Value) {
        self.api
            .patch(&format!("{collection}/{}", self.name), &patch)
            .unwrap();
    }

    fn config(&self) -> Value {
        let object = self.api.get(&format!("{}/{}", self.paths[0], self.name));
        match self.workload {
            Workload::Config => object.unwrap(),
            Workload::Deployment => as_config::config_of(&object.unwrap(), &Value::Null),
        }
    }

    fn latest(&self) -> Option<Value> {
        if self.workload == Workload::Deployment {
            let own = format!(
                "{}?labelSelector=rolloutd.dev/deployment={}",
                self.paths[1], self.name
            );
            let runs = self.api.get(&own).unwrap();
            let latest = runs
                .list("/items")
                .iter()
                .max_by_key(|it| Revision(it).number())?;
            return Some(as_config::revision_of(latest, &Value::Null));
        }
        let number = &self.config()["status"]["latestVersion"];
        self.api
            .get(&format!("{}/{}-{number}", self.paths[1], self.name))
            .ok()
    }
}

fn is_healthy(config: &Value) -> bool {
    config["status"]["observedGeneration"] == config["metadata"]["generation"]
        && config["status"]["state"] == "Healthy"
        && config.condition("Ready")["status"] == "True"
}
