//! Deployments, guarded or not.

use std::collections::BTreeSet;

use super::{Config, Object, Project, Value, json, wait_until};

pub const WEB: &str = "deployments/web";

impl Config {
    /// The Deployment with the same template, size and annotations, and with these further fields.
    pub fn as_deployment(&self, fields: Value) -> Value {
        let spec = &self.0["spec"];
        let mut deployment = json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": self.0["metadata"],
            "spec": {
                "replicas": spec["replicas"],
                "selector": {"matchLabels": spec["template"]["metadata"]["labels"]},
                "template": spec["template"],
            },
        });
        json_patch::merge(&mut deployment["spec"], &fields);
        deployment
    }
}

impl Project {
    /// Has Kubernetes roll the Deployment out by itself, and then guards it with the policy.
    #[track_caller]
    pub fn guard(&self, deployment: &Value, policy: Value) {
        self.api.apply(&self.path(WEB), deployment).unwrap();
        self.kubectl("rollout status deployment/web --timeout 60s")
            .output()
            .unwrap();
        self.set_policy(policy);
        self.annotate(WEB, "rolloutd.dev/policy", "careful");
        self.await_guarded("Healthy");
    }

    /// Gives the Deployment's first container the image with this tag.
    #[track_caller]
    pub fn set_tag(&self, tag: &str) {
        let set = self
            .kubectl(&format!("set image deployment/web *=localhost/app:{tag}"))
            .output();
        assert!(set.unwrap().status.success());
    }

    /// Accepts any route until the Deployment has this state, for its current spec. Returns the message.
    #[track_caller]
    pub fn await_guarded(&self, state: &str) -> String {
        let deployment = self.await_that(WEB, &format!("to be {state}"), |it| {
            self.accept_routes();
            let (generation, fence) = (&it["metadata"]["generation"], it.condition("StatusFenced"));
            let is_current = match fence.is_null() {
                true => it["status"]["observedGeneration"] == *generation,
                false => fence["reason"] == format!("Generation{generation}"),
            };
            is_current && it.condition("Guarded")["reason"] == state
        });
        deployment.condition("Guarded").text("/message").to_owned()
    }

    /// Lets the release fail once its status names this cause. A deadline that was short from the
    /// start could pass before a busy node has shown any.
    #[track_caller]
    pub fn fail_once_diagnosed(&self, cause: &str) {
        self.await_that(WEB, &format!("to name {cause:?}"), |it| {
            it.condition("Guarded").text("/message").contains(cause)
        });
        self.patch(WEB, json!({"spec": {"progressDeadlineSeconds": 6}}));
    }

    /// The tag and the size of each ReplicaSet that has pods, such as `1=3 2=1`.
    pub fn tags(&self) -> String {
        let describe = |set: &Value| {
            format!(
                "{}={}",
                set.image().rsplit(':').next().unwrap(),
                set["spec"]["replicas"]
            )
        };
        let sets = self.list("replicasets");
        let mut running = Vec::from_iter(
            sets.iter()
                .filter(|it| it["spec"]["replicas"] != 0)
                .map(describe),
        );
        running.sort();
        running.join(" ")
    }

    /// Also waits until every set's pods are ready.
    #[track_caller]
    pub fn await_tags(&self, tags: &str) {
        let is_ready = |set: &Value| {
            let has = |count| set["spec"]["replicas"] == set["status"][count].as_u64().unwrap_or(0);
            has("replicas") && has("readyReplicas")
        };
        wait_until(&format!("the ReplicaSets to be {tags}"), || {
            self.accept_routes();
            self.tags() == tags && self.list("replicasets").iter().all(is_ready)
        });
    }

    /// Waits until Kubernetes may scale the set that serves.
    pub fn await_follows(&self) {
        wait_until("a set to follow the Deployment", || {
            !self
                .list("replicasets?labelSelector=rolloutd.dev/size=follow")
                .is_empty()
        });
    }

    /// The uids of the application's pods that are not being deleted.
    pub fn pod_uids(&self) -> BTreeSet<String> {
        let pods = self.list("pods?labelSelector=pod-template-hash");
        let live = pods
            .iter()
            .filter(|it| it["metadata"]["deletionTimestamp"].is_null());
        live.map(|it| it.uid().to_owned()).collect()
    }

    /// Waits until nothing of rolloutd's is left on the Deployment or its sets.
    #[track_caller]
    pub fn await_handed_back(&self) {
        wait_until("the hand-back", || {
            let is_marked = |set: &Value| {
                json!([set["metadata"]["labels"], set["metadata"]["annotations"]])
                    .to_string()
                    .contains("rolloutd.dev/size")
            };
            self.get(WEB).condition("Guarded").is_null()
                && !self.list("replicasets").iter().any(is_marked)
                && self.list("rolloutruns").is_empty()
        });
    }
}
