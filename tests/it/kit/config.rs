//! A builder of DeploymentConfigs.

use super::{HOLD, Value, json};

#[derive(Clone)]
pub struct Config(pub Value);

/// One replica of `localhost/app:1`, with every default.
pub fn config(name: &str) -> Config {
    Config(json!({
        "apiVersion": "apps.openshift.io/v1",
        "kind": "DeploymentConfig",
        "metadata": {"name": name},
        "spec": {
            "replicas": 1,
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {"containers": [{"name": "main", "image": "localhost/app:1"}]},
            },
        },
    }))
}

pub fn hook(policy: &str, command: &[&str]) -> Value {
    json!({"failurePolicy": policy, "execNewPod": {"command": command}})
}

impl Config {
    /// Merges `fields` into the spec.
    pub fn spec(mut self, fields: Value) -> Config {
        json_patch::merge(&mut self.0["spec"], &fields);
        self
    }

    pub fn replicas(self, replicas: u32) -> Config {
        self.spec(json!({ "replicas": replicas }))
    }

    pub fn strategy(self, fields: Value) -> Config {
        self.spec(json!({ "strategy": fields }))
    }

    pub fn rolling(self, params: Value) -> Config {
        self.strategy(json!({"type": "Rolling", "rollingParams": params}))
    }

    pub fn recreate(self, params: Value) -> Config {
        self.strategy(json!({"type": "Recreate", "recreateParams": params}))
    }

    pub fn pod(self, fields: Value) -> Config {
        self.spec(json!({"template": {"spec": fields}}))
    }

    pub fn container(mut self, fields: Value) -> Config {
        json_patch::merge(
            &mut self.0["spec"]["template"]["spec"]["containers"][0],
            &fields,
        );
        self
    }

    pub fn image(self, tag: &str) -> Config {
        self.container(json!({"image": format!("localhost/app:{tag}")}))
    }

    /// Adds an image trigger to those that it has, which at first are ConfigChange.
    pub fn trigger(mut self, tag: &str, container: &str, automatic: bool) -> Config {
        let from = json!({"kind": "ImageStreamTag", "name": tag});
        let params = json!({"automatic": automatic, "containerNames": [container], "from": from});
        let mut triggers = self.0["spec"]["triggers"]
            .as_array()
            .cloned()
            .unwrap_or(vec![json!({"type": "ConfigChange"})]);
        triggers.push(json!({"type": "ImageChange", "imageChangeParams": params}));
        self.0["spec"]["triggers"] = json!(triggers);
        self
    }

    /// Takes its image from `app:latest`, in place of a blank one.
    pub fn triggered(self) -> Config {
        self.container(json!({"image": " "}))
            .trigger("app:latest", "main", true)
    }

    /// Has the simulated node hold the application's pods at `gate`.
    pub fn holding(self, gate: &str) -> Config {
        self.spec(json!({"template": {"metadata": {"annotations": {HOLD: gate}}}}))
    }

    /// Has the simulated node hold deployer and hook pods at `gate`.
    pub fn deployer_holding(self, gate: &str) -> Config {
        self.strategy(json!({"annotations": {HOLD: gate}}))
    }
}
