//! Shows a guarded Deployment's objects in the shape of a config's, so that one test serves both kinds.

use super::{Config, Object, PHASE, Project, REASON, Value, json};

const HASH: &str = "pod-template-hash";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Workload {
    Config,
    Deployment,
}

/// A RolloutRun as a ReplicationController. `set` is its ReplicaSet, or null if a newer run has that.
pub fn revision_of(run: &Value, set: &Value) -> Value {
    let status = &run["status"];
    let mut annotations = json!({PHASE: status["phase"], REASON: status["reason"]});
    for (key, record) in [
        ("rolloutd.dev/attempt", &status["attempt"]),
        ("rolloutd.dev/progress", &status["progress"]),
        ("rolloutd.dev/promote", &run["spec"]["promote"]),
    ] {
        annotations[key] = json!(record.to_string());
    }
    let mut revision = json!({
        "kind": "ReplicationController",
        "metadata": run["metadata"],
        "spec": {"replicas": set["spec"]["replicas"].as_u64().unwrap_or(0), "template": status["release"]["template"]},
        "status": set.get("status").unwrap_or(&json!({"replicas": 0})),
    });
    revision["metadata"]["annotations"] = annotations;
    revision
}

/// A Deployment as a config. It is `Ready` when `kubectl rollout status` would say so.
pub fn config_of(deployment: &Value, latest_run: &Value) -> Value {
    let (status, generation) = (&deployment["status"], &deployment["metadata"]["generation"]);
    let is_observed = status["observedGeneration"] == *generation;
    let counts = ["replicas", "updatedReplicas", "availableReplicas"];
    let is_ready = is_observed
        && counts
            .iter()
            .all(|it| status[it] == deployment["spec"]["replicas"])
        && deployment.condition("Progressing")["status"] != "False";
    let is_current = match deployment.condition("StatusFenced") {
        Value::Null => is_observed,
        fence => fence["reason"] == format!("Generation{generation}"),
    };
    let number = |text: &str| text.parse::<u64>().ok();
    let step = latest_run
        .text("/status/step")
        .split('/')
        .next()
        .and_then(number);
    let mut conditions = deployment.list("/status/conditions").to_vec();
    conditions.push(json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }}));
    let mut config = deployment.clone();
    config["kind"] = json!("DeploymentConfig");
    config["status"] = json!({
        "observedGeneration": is_current.then_some(generation),
        "state": deployment.condition("Guarded")["reason"],
        "message": deployment.condition("Guarded")["message"],
        "latestVersion": latest_run.name().rsplit('-').next().and_then(number),
        "phase": latest_run["status"]["phase"],
        "policy": {"step": step},
        "conditions": conditions,
    });
    config
}

/// The newest of `runs` that has the ReplicaSet which these labels name.
pub fn run_of<'a>(labels: &Value, runs: impl IntoIterator<Item = &'a Value>) -> Option<&'a Value> {
    let runs = runs.into_iter();
    let own = runs.filter(|it| it["status"]["podTemplateHash"] == labels[HASH]);
    own.max_by_key(|it| (it.name().len(), it.name()))
}

/// Adds the label by which a config's Service or pod names its revision.
pub fn name_revision<'a>(object: &mut Value, runs: impl IntoIterator<Item = &'a Value>) {
    let at = match object["spec"]["ports"].is_array() {
        true => "/spec/selector",
        false => "/metadata/labels",
    };
    if let Some(labels) = object.pointer_mut(at)
        && let Some(run) = run_of(labels, runs)
    {
        labels["deployment"] = json!(run.name());
    }
}

impl Project {
    /// From now on, `dc` and `rc` stand for this kind of workload and its revisions.
    pub fn of(mut self, workload: Workload) -> Project {
        self.workload = workload;
        self
    }

    /// How a message names the workload in a command.
    pub fn argument(&self, name: &str) -> String {
        match self.workload {
            Workload::Config => name.to_owned(),
            Workload::Deployment => format!("deploy/{name}"),
        }
    }

    /// Applies the config as a Deployment that names the policy `careful`, and gives that its hooks.
    pub(super) fn apply_as_deployment(&self, config: &Config) -> testbed::Reply {
        let strategy = &config.0["spec"]["strategy"];
        let is_recreate = strategy["type"] == "Recreate";
        let params = &strategy[if is_recreate {
            "recreateParams"
        } else {
            "rollingParams"
        }];
        let hooks = json!({"pre": params["pre"], "mid": params["mid"], "post": params["post"]});
        if config.0.annotation("rolloutd.dev/policy").is_none()
            && self.find("rolloutpolicies/careful").is_none()
        {
            self.set_policy(json!({}));
        }
        if params.is_object() {
            self.patch("rolloutpolicies/careful", json!({"spec": {"hooks": hooks}}));
        }
        let deployment = config.clone().careful().as_deployment(json!({
            "progressDeadlineSeconds": params["timeoutSeconds"],
            "strategy": {"type": if is_recreate { "Recreate" } else { "RollingUpdate" }},
        }));
        self.api
            .apply(&self.path(&format!("dc/{}", config.0.name())), &deployment)
    }

    /// Reads `object`, such as `dc/web`, `rc` or `services/web`, as if it were a config's.
    pub(super) fn read_as_config(&self, object: &str) -> testbed::Reply {
        let list = |collection| {
            Ok(self
                .api
                .get(&self.path(collection))?
                .list("/items")
                .to_vec())
        };
        let (kind, rest) = object.split_at(object.find(['/', '?']).unwrap_or(object.len()));
        let revision = rest.strip_prefix("?labelSelector=deployment");
        let mut found = match (kind, revision) {
            ("rc", _) => self.api.get(&self.path(&format!("rolloutruns{rest}")))?,
            ("pods", Some(_)) => self
                .api
                .get(&self.path(&format!("pods?labelSelector={HASH}")))?,
            ("dc" | "services", _) => self.api.get(&self.path(object))?,
            _ => return self.api.get(&self.path(object)),
        };
        let (runs, sets): (Vec<_>, Vec<_>) = (list("rolloutruns")?, list("replicasets")?);
        let translate = |it: &mut Value| match kind {
            "dc" => {
                let own = runs
                    .iter()
                    .filter(|run| run["metadata"]["ownerReferences"][0]["name"] == it.name());
                let latest = own.max_by_key(|run| (run.name().len(), run.name()));
                *it = config_of(it, latest.unwrap_or(&Value::Null));
            }
            "rc" => {
                let is_own = |set: &&Value| {
                    run_of(&set["metadata"]["labels"], &runs)
                        .is_some_and(|run| run.name() == it.name())
                };
                *it = revision_of(it, sets.iter().find(is_own).unwrap_or(&Value::Null));
            }
            _ => name_revision(it, &runs),
        };
        match found.get_mut("items").and_then(Value::as_array_mut) {
            Some(items) => {
                items.iter_mut().for_each(translate);
                if let Some(name) = revision.and_then(|it| it.strip_prefix('=')) {
                    items.retain(|pod| pod["metadata"]["labels"]["deployment"] == name);
                }
            }
            None => translate(&mut found),
        }
        Ok(found)
    }
}
