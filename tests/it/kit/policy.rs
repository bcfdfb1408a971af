//! RolloutPolicies, and the part of a Gateway's controller on a cluster that has none.

use testbed::Reply;

use super::{Config, Object, Project, Value, json, wait_for};

const POLICY: &str = "rolloutd.dev/policy";

/// The policy `careful`.
pub fn policy(spec: Value) -> Value {
    json!({
        "apiVersion": "rolloutd.dev/v1",
        "kind": "RolloutPolicy",
        "metadata": {"name": "careful"},
        "spec": spec,
    })
}

/// A spec with a Service that switches, and a short drain.
pub fn switched(steps: Value) -> Value {
    json!({"steps": steps, "traffic": {"ports": [{"port": 80, "targetPort": 8080}], "drain": "1s"}})
}

/// As [`switched`], with a weighted route.
pub fn routed(steps: Value) -> Value {
    let mut spec = switched(steps);
    spec["traffic"]["route"] =
        json!({"parentRefs": [{"name": "public"}], "hostnames": ["shop.test"]});
    spec
}

/// A ConfigMap with the one key `MODE`.
pub fn settings(mode: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"MODE": mode}})
}

impl Config {
    /// Names the policy `careful`.
    pub fn careful(mut self) -> Config {
        self.0["metadata"]["annotations"][POLICY] = json!("careful");
        self
    }
}

impl Project {
    pub fn try_policy(&self, spec: Value) -> Reply {
        self.api
            .apply(&self.path("rolloutpolicies/careful"), &policy(spec))
    }

    #[track_caller]
    pub fn set_policy(&self, spec: Value) {
        self.try_policy(spec).unwrap();
    }

    /// Answers for the Gateway's controller, as the simulated node runs none.
    pub fn accept_routes(&self) {
        // A cluster without Gateway API has no list of them.
        let routes = self.find("httproutes").unwrap_or_default();
        for route in routes.list("/items") {
            testbed::accept_route(&self.api, route).unwrap();
        }
    }

    /// Accepts the route until the revision waits for approval at this step. Returns the config.
    #[track_caller]
    pub fn await_approval(&self, revision: u64, step: u64) -> Value {
        wait_for(&format!("web-{revision} to wait at step {step}"), || {
            self.accept_routes();
            self.find("dc/web").filter(|dc| {
                let status = &dc["status"];
                status["state"] == "Paused"
                    && status["latestVersion"] == revision
                    && status["policy"]["step"] == step
            })
        })
    }

    /// Accepts the route until the revision serves alone, and nothing of a rollout is left.
    #[track_caller]
    pub fn await_rest(&self, revision: &str) {
        wait_for(&format!("{revision} to serve alone"), || {
            self.accept_routes();
            let mut running = self.list("rc");
            running.retain(|rc| rc["spec"]["replicas"] != 0);
            let is_alone =
                matches!(&running[..], [rc] if rc.name() == revision && rc.phase() == "Complete");
            let services = self.list("services?labelSelector=rolloutd.dev/traffic-of");
            let selects_all = |it: &Value| it["spec"]["selector"]["deployment"].is_null();
            let is_at_rest = |it: &Value| it.name() == "web-preview" || selects_all(it);
            (is_alone && services.iter().all(is_at_rest)).then_some(())
        });
    }

    /// Such as `web-1=90 web-2=10`: the revision behind each Service that has weight. A Service that
    /// selects every pod goes by its own name.
    pub fn backends(&self) -> String {
        let route = self.get("httproutes/web");
        let describe = |backend: &Value| {
            let name = backend.text("/name");
            let service = self.get(&format!("services/{name}"));
            let revision = service["spec"]["selector"]["deployment"].as_str();
            format!("{}={}", revision.unwrap_or(name), backend["weight"])
        };
        let backends = route.list("/spec/rules/0/backendRefs").iter();
        let with_weight = backends.filter(|it| it["weight"] != 0);
        with_weight.map(describe).collect::<Vec<_>>().join(" ")
    }
}
