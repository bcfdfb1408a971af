//! Loads a fixture into a namespace, without any of Kubernetes' controllers acting on half of it.

use super::fixture::Fixture;
use super::{assert_contains, has_finished};
use crate::kit::*;

pub struct Restore<'a> {
    project: &'a Project,
    fixture: &'a Fixture,
    /// The captured uid and the new one of each object so far. The API server assigns uids, so
    /// owner references and annotations have to follow.
    uids: Vec<(String, String)>,
    /// The same for resourceVersions, which a config's status has of what it tracks.
    versions: Vec<(Value, Value)>,
}

impl<'a> Restore<'a> {
    /// Leaves out a running deployer pod, which would start to change what has been loaded.
    pub fn all_but_the_deployer(project: &'a Project, fixture: &'a Fixture) -> Restore<'a> {
        let mut restore = Restore {
            project,
            fixture,
            uids: vec![],
            versions: vec![],
        };
        restore.create_all("ServiceAccount", "serviceaccounts");
        restore.create_all("RoleBinding", "rolebindings");
        restore.create_all("RolloutPolicy", "rolloutpolicies");
        restore.create_all("Secret", "secrets");
        restore.create_config_maps(|it| !has_owner(it));
        restore.create_with_status("ImageStream", "is");
        restore.create_with_status("DeploymentConfig", "dc");

        // A controller that finds no pods makes new ones. So its pods come first, and it adopts
        // them and works out its own status.
        restore.create_orphans_of("ReplicationController");
        restore.create_all("ReplicationController", "rc");
        restore.await_adoption_by("ReplicationController");
        restore.await_same_status(
            "ReplicationController",
            "rc",
            &["replicas", "availableReplicas"],
        );
        restore.create_config_maps(has_owner);
        restore.create_all("Service", "services");
        restore.create_routes();
        restore.create_orphans_of("Job");
        restore.create_all("Job", "jobs");
        restore.await_adoption_by("Job");
        restore.await_same_status("Job", "jobs", &["active", "completedIndexes"]);

        for pod in restore.pods_controlled_by(None) {
            if !is_running_deployer(pod) {
                restore.create_pod(pod);
            }
        }
        restore
    }

    /// The pod runs the current deployer, which knows only what is stored on the revision.
    pub fn start_the_deployer(mut self) {
        for pod in self.pods_controlled_by(None) {
            if is_running_deployer(pod) {
                self.create_pod(pod);
            }
        }
    }

    fn pods_controlled_by(&self, kind: Option<&str>) -> Vec<&'a Value> {
        let pods = self.fixture.objects_of("Pod");
        pods.filter(|pod| controller_kind(pod) == kind).collect()
    }

    fn with_new_uids(&self, value: &Value) -> Value {
        let mut json = value.to_string();
        for (captured, new) in &self.uids {
            json = json.replace(captured, new);
        }
        serde_json::from_str(&json).unwrap()
    }

    fn create(&mut self, collection: &str, captured: &Value) -> Value {
        let mut object = self.with_new_uids(captured);
        if object["kind"] == "Job" {
            // Its selector holds its captured uid, and so do the labels of its pods.
            object["spec"]["manualSelector"] = json!(true);
        }
        if object["kind"] == "Service" {
            // Another Service may have its address here.
            let addresses = json!({"clusterIP": null, "clusterIPs": null});
            json_patch::merge(&mut object["spec"], &addresses);
        }
        let captured_version = object["metadata"]["resourceVersion"].take();
        let created = self.project.post(collection, object);
        let version = created["metadata"]["resourceVersion"].clone();
        self.versions.push((captured_version, version));
        self.uids
            .push((captured.uid().to_owned(), created.uid().to_owned()));
        created
    }

    fn create_all(&mut self, kind: &'a str, collection: &str) {
        for captured in self.fixture.objects_of(kind) {
            self.create(collection, captured);
        }
    }

    fn create_config_maps(&mut self, is_wanted: impl Fn(&Value) -> bool) {
        for captured in self.fixture.objects_of("ConfigMap") {
            if is_wanted(captured) {
                self.create("configmaps", captured);
            }
        }
    }

    /// A route that its Gateway had yet to answer for is left unanswered.
    fn create_routes(&mut self) {
        for captured in self.fixture.objects_of("HTTPRoute") {
            let created = self.create("httproutes", captured);
            let answered = &captured["status"]["parents"][0]["conditions"][0];
            if answered["observedGeneration"] == captured["metadata"]["generation"] {
                testbed::accept_route(&self.project.api, &created).unwrap();
            }
        }
    }

    fn update_tracked_versions(&self, status: &mut Value) {
        let Some(Value::Array(tracked)) = status.pointer_mut("/tracked/objects") else {
            return;
        };
        for object in tracked {
            let version = &mut object["resourceVersion"];
            let found = self
                .versions
                .iter()
                .find(|(captured, _)| captured == version);
            *version = found.expect("the daemon had seen each object").1.clone();
        }
    }

    fn create_with_status(&mut self, kind: &'a str, collection: &str) {
        for captured in self.fixture.objects_of(kind) {
            let created = self.create(collection, captured);
            let mut status = captured["status"].clone();
            // Generations start again at 1, and the status stays as far behind as it was.
            if let Some(observed) = status["observedGeneration"].as_i64() {
                let generation = |it: &Value| it["metadata"]["generation"].as_i64().unwrap();
                let behind = generation(captured) - observed;
                status["observedGeneration"] = json!(generation(&created) - behind);
            }
            self.update_tracked_versions(&mut status);
            let path = format!("{collection}/{}/status", captured.name());
            let stored = self.project.patch(&path, json!({ "status": status }));
            // A CRD silently drops the fields that its schema does not have.
            assert_contains(&stored["spec"], &captured["spec"]);
            assert_contains(&stored["status"], &status);
        }
    }

    fn create_pod(&mut self, captured: &Value) {
        let path = format!("pods/{}", captured.name());
        let mut pod = captured.clone();
        pod["spec"]["nodeName"] = Value::Null;
        if has_finished(captured) {
            // The node leaves another scheduler's pods alone, and so does not run this one again.
            pod["spec"]["schedulerName"] = json!("none");
            self.create("pods", &pod);
            let status = json!({"status": captured["status"]});
            self.project.patch(&format!("{path}/status"), status);
            return;
        }
        self.create("pods", &pod);
        let state = |pod: &Value| json!([pod["status"]["phase"], pod.condition("Ready")["status"]]);
        if !is_running_deployer(captured) {
            self.project.await_that(&path, "to be as it was", |pod| {
                state(pod) == state(captured)
            });
        }
        if is_terminating(captured) {
            self.project.delete(&path);
        }
    }

    fn create_orphans_of(&mut self, kind: &str) {
        let pods = self.pods_controlled_by(Some(kind));
        for &captured in &pods {
            let mut orphan = captured.clone();
            let ties = json!({"metadata": {"ownerReferences": null, "finalizers": null}});
            json_patch::merge(&mut orphan, &ties);
            self.create_pod(&orphan);
        }
        if !pods.is_empty() {
            self.await_controller_manager();
        }
    }

    /// Its controllers share one cache of pods. Once one of them has deleted a pod that was created
    /// last, they have all seen the earlier ones.
    fn await_controller_manager(&self) {
        let marker = json!({
            "metadata": {"name": "marker", "labels": {"marker": "true"}},
            "spec": {"schedulerName": "none", "containers": [{"name": "a", "image": "a"}]},
        });
        let spec = json!({"replicas": 0, "template": marker});
        self.project.post("pods", marker);
        self.project
            .post("rc", json!({"metadata": {"name": "marker"}, "spec": spec}));
        self.project.await_gone("pods/marker");
        self.project
            .delete("rc/marker?propagationPolicy=Background");
    }

    fn await_adoption_by(&self, kind: &str) {
        for captured in self.pods_controlled_by(Some(kind)) {
            let path = format!("pods/{}", captured.name());
            // No controller adopts a pod that is terminating.
            if is_terminating(captured) {
                let owners = self.with_new_uids(&captured["metadata"]["ownerReferences"]);
                self.project
                    .patch(&path, json!({"metadata": {"ownerReferences": owners}}));
            }
            self.project.await_that(&path, "to be adopted", |pod| {
                controller_kind(pod) == Some(kind)
            });
        }
    }

    fn await_same_status(&self, kind: &str, collection: &str, fields: &[&str]) {
        for captured in self.fixture.objects_of(kind) {
            let path = format!("{collection}/{}", captured.name());
            self.project.await_that(&path, "to count its pods", |live| {
                let is_same = |&field: &&str| live["status"][field] == captured["status"][field];
                fields.iter().all(is_same)
            });
        }
    }
}

fn has_owner(object: &Value) -> bool {
    !object.list("/metadata/ownerReferences").is_empty()
}

fn controller_kind(pod: &Value) -> Option<&str> {
    let mut owners = pod.list("/metadata/ownerReferences").iter();
    owners.find(|owner| owner["controller"] == true)?["kind"].as_str()
}

fn is_running_deployer(pod: &Value) -> bool {
    pod.name().ends_with("-deploy") && pod["status"]["phase"] == "Running"
}

fn is_terminating(pod: &Value) -> bool {
    pod["metadata"]["deletionTimestamp"].is_string()
}
