//! What a daemon owes a namespace that another release has left, in whatever state.

use std::collections::BTreeSet;

use testbed::Recording;

use super::scenarios::Expected;
use super::{ATTEMPT, PROGRESS, assert_contains, has_ended, has_finished};
use crate::kit::*;

/// The namespace as it was before the daemon started, and what has happened to its pods since.
pub struct Takeover<'a> {
    project: &'a Project,
    config: Value,
    /// Oldest first. No scenario gets to ten revisions, so that is the order of their names.
    revisions: Vec<Value>,
    streams: Vec<Value>,
    /// The Services that clients use, and the copies of tracked ConfigMaps.
    lasting: Vec<Value>,
    pods: Vec<Value>,
    pod_changes: Recording,
}

impl Takeover<'_> {
    pub fn begin(project: &Project) -> Takeover<'_> {
        Takeover {
            project,
            config: project.get("dc/web"),
            revisions: project.list("rc"),
            streams: project.list("is"),
            lasting: lasting_objects(project),
            pods: project.list("pods"),
            pod_changes: project.record("pods"),
        }
    }

    /// Starts the project's daemon, and checks all that it does.
    pub fn finish(self, expected: &Expected) {
        let project = self.project;
        let policies = project.list("rolloutpolicies");
        let has_gates = policies.iter().any(|it| it["spec"]["gates"].is_array());
        let prometheus = has_gates.then(|| project.start_prometheus());
        let _daemon = match &prometheus {
            Some(prometheus) => project.start_daemon_asking(prometheus),
            None => project.start_daemon(),
        };
        let latest = self.revisions.last().unwrap();
        if let Some(step) = expected.waits_at_step {
            self.check_that_the_pause_holds();
            assert_eq!(project.get("dc/web")["status"]["policy"]["step"], step);
            project.rolloutd("promote web").succeeds();
        }
        if self.config["spec"]["paused"] == true && !has_ended(latest) {
            self.check_that_the_pause_holds();
            project.rolloutd("resume web").succeeds();
        }

        let ended = settle(project, latest.name());
        assert_eq!(
            ended.phase(),
            expected.phase,
            "{:?}",
            ended.annotation(REASON)
        );
        assert_eq!(self.hooks_started(), expected.hooks_to_run, "hook pods");
        self.check_that_no_rollout_started();
        self.check_that_records_are_kept();
        self.check_that_serving_pods_are_kept();
        self.check_that_traffic_and_copies_are_kept();
        if let Some(line) = &expected.kept_log {
            assert_has(&project.rolloutd("logs web").succeeds(), line);
        }

        check_undo(project);
        self.check_stream_histories();
    }

    fn check_that_the_pause_holds(&self) {
        let project = self.project;
        let latest = self.revisions.last().unwrap();
        // With all of its pods ready, nothing but the pause holds the rollout.
        let_pods_go_on(project);
        project.await_size(latest.name(), latest["spec"]["replicas"].as_u64().unwrap());
        project.reconciled("web");
        for before in &self.revisions {
            let now = project.get(&format!("rc/{}", before.name()));
            assert_eq!(now["spec"]["replicas"], before["spec"]["replicas"]);
            assert_eq!(now.phase(), before.phase());
        }
        assert_eq!(self.hooks_started(), [""; 0], "hook pods in a pause");
    }

    /// The name of each hook pod that has been created since, without a Job's random suffix.
    fn hooks_started(&self) -> Vec<String> {
        // Changes arrive in order, so once this one has, all that came before it have.
        let spec = json!({"schedulerName": "none", "containers": [{"name": "a", "image": "a"}]});
        let marker = json!({"metadata": {"generateName": "marker-"}, "spec": spec});
        let marker = self.project.post("pods", marker);
        wait_for("the recording", || {
            self.pod_changes.find(0, |pod| pod.uid() == marker.uid())
        });

        let mut known: BTreeSet<_> = self.pods.iter().map(|pod| pod.uid().to_owned()).collect();
        let mut names = vec![];
        for change in self.pod_changes.changes() {
            let pod = change.object;
            if pod.name().contains("-hook-") && known.insert(pod.uid().to_owned()) {
                let name = pod["metadata"]["generateName"].as_str();
                names.push(name.unwrap_or(pod.name()).trim_end_matches('-').to_owned());
            }
        }
        names.sort();
        names
    }

    fn check_that_no_rollout_started(&self) {
        self.project.reconciled("web");
        // This outlasts a revision that is due and only waits for a tag to stop moving.
        self.project.rolloutd("status web --timeout 1m").outcome();
        let before: Vec<_> = self.revisions.iter().map(Object::name).collect();
        assert_eq!(self.project.names("rc"), before, "a rollout was started");
        let status = &self.project.get("dc/web")["status"];
        assert_eq!(status["latestVersion"], before.len());
    }

    fn check_that_records_are_kept(&self) {
        for before in &self.revisions {
            let now = self.project.get(&format!("rc/{}", before.name()));
            assert_eq!(now.annotation(FROZEN), before.annotation(FROZEN));
            let attempt = before.record(ATTEMPT);
            if has_ended(before) {
                assert_eq!(now.phase(), before.phase());
                assert_eq!(now.annotation(REASON), before.annotation(REASON));
                assert_contains(&now.record(ATTEMPT), &attempt);
            }
            // A retry starts with no record of hooks.
            let is_being_retried = !has_ended(before) && attempt["closed"] == true;
            if !is_being_retried {
                assert_eq!(now.record(ATTEMPT)["retries"], attempt["retries"]);
                let hooks = |revision: &Value| revision.record(PROGRESS)["hooks"].clone();
                assert_contains(&hooks(&now), &hooks(before));
                check_that_steps_are_kept(&now, before);
            }
        }
    }

    fn check_that_serving_pods_are_kept(&self) {
        let serving = last_complete(&self.project.list("rc"));
        let now = self.project.pods_of(serving.name());
        for pod in &self.pods {
            if pod["metadata"]["labels"]["deployment"] == serving.name() {
                let is_kept = now.iter().any(|it| it.uid() == pod.uid());
                assert!(is_kept, "{} was replaced", pod.name());
            }
        }
    }

    fn check_that_traffic_and_copies_are_kept(&self) {
        let now = lasting_objects(self.project);
        for before in &self.lasting {
            let is_kept = now.iter().any(|it| it.uid() == before.uid());
            assert!(is_kept, "{} was deleted", before.name());
        }
    }

    /// A new image goes on top of a tag's history, and takes nothing else with it.
    fn check_stream_histories(&self) {
        for before in &self.streams {
            let stream = before.name();
            for tag in before.list("/status/tags") {
                let name = tag.text("/tag");
                let words = format!("tag localhost/app:next {stream}:{name} --reference --wait");
                // The undo has turned off any automatic trigger, so the move is held back.
                let triggers = self.config.list("/spec/triggers").iter();
                let mut params = triggers.map(|it| &it["imageChangeParams"]);
                // Since format version 2, a config records that an earlier undo turned one off.
                let was_undone = self
                    .config
                    .annotation("rolloutd.dev/undone-images")
                    .is_some();
                let is_followed = params.any(|params| {
                    (params["automatic"] == true || was_undone)
                        && params["from"]["name"] == format!("{stream}:{name}")
                });
                let code = if is_followed { 5 } else { 0 };
                self.project.rolloutd(&words).exits(code);
                let now = self.project.get(&format!("is/{stream}"));
                let mut tags = now.list("/status/tags").iter();
                let history = tags.find(|it| it["tag"] == name).unwrap().list("/items");
                assert_eq!(history[0]["dockerImageReference"], "localhost/app:next");
                assert_contains(&json!(history[1..]), &json!(tag.list("/items")));
            }
        }
    }
}

fn lasting_objects(project: &Project) -> Vec<Value> {
    let mut objects = project.list("services?labelSelector=rolloutd.dev/service=live");
    objects.extend(project.list("configmaps?labelSelector=rolloutd.dev/copy-for"));
    objects
}

/// The rollout has gone on with the steps that it began with, and with what its gates had counted.
fn check_that_steps_are_kept(now: &Value, before: &Value) {
    let [now, before] = [now, before].map(|it| it.record(PROGRESS)["steps"].take());
    assert_eq!(now["steps"], before["steps"]);
    assert!(now["position"].as_u64() >= before["position"].as_u64());
    for (index, gate) in before.list("/gates/gates").iter().enumerate() {
        let later = &now["gates"]["gates"][index];
        assert_eq!(later["gate"], gate["gate"]);
        let requests = |gate: &Value| gate["evidence"]["new"]["total"].as_u64();
        assert!(requests(later) >= requests(gate));
    }
}

/// An undo reads the config that the other release froze on an earlier revision.
fn check_undo(project: &Project) {
    let next_revision = || format!("web-{}", project.list("rc").len() + 1);
    if project.get("dc/web")["spec"]["paused"] == true {
        let held_back = next_revision();
        project.rolloutd("resume web").succeeds();
        assert_eq!(settle(project, &held_back).phase(), "Complete");
    }
    let revisions = project.list("rc");
    let target = last_complete(&revisions[..revisions.len() - 1]);
    let undone = next_revision();
    project.rolloutd("undo web").succeeds();
    let undone = settle(project, &undone);
    assert_eq!(undone.phase(), "Complete");
    let pod_spec = |revision: &Value| revision["spec"]["template"]["spec"].clone();
    assert_eq!(pod_spec(&undone), pod_spec(&target));
}

fn last_complete(revisions: &[Value]) -> Value {
    let found = revisions.iter().rfind(|it| it.phase() == "Complete");
    found.expect("no revision is Complete").clone()
}

/// Returns the revision once it has ended, and the last Complete one has all the pods.
fn settle(project: &Project, revision: &str) -> Value {
    let ended = wait_for(&format!("{revision} to end"), || {
        let_pods_go_on(project);
        approve(project);
        project.find(&format!("rc/{revision}")).filter(has_ended)
    });
    let serving = last_complete(&project.list("rc"));
    let replicas = project.get("dc/web")["spec"]["replicas"].clone();
    wait_until(&format!("only {} to have pods", serving.name()), || {
        let_pods_go_on(project);
        let pods = project.list("pods?labelSelector=app=web");
        let serves = |pod: &Value| {
            pod["metadata"]["labels"]["deployment"] == serving.name()
                && pod.condition("Ready")["status"] == "True"
        };
        replicas == pods.len() && pods.iter().all(serves)
    });
    ended
}

/// The command is refused if the status was behind, and the rollout has gone on since.
fn approve(project: &Project) {
    let status = &project.get("dc/web")["status"];
    if status.text("/message").contains("waits for approval") {
        project.rolloutd("promote web").outcome();
    }
}

/// Releases every pod that the simulated node holds, has every running hook succeed, and answers
/// for the Gateway.
fn let_pods_go_on(project: &Project) {
    project.accept_routes();
    let go_on = json!({HOLD: "", "simulated/exit": "0"});
    for pod in project.list("pods") {
        let is_held = pod.annotation(HOLD).is_some_and(|gate| !gate.is_empty());
        let is_waiting_hook = pod.text("/spec/containers/0/command/0") == "hold"
            && pod.annotation("simulated/exit").is_none();
        if !has_finished(&pod) && (is_held || is_waiting_hook) {
            let path = project.path(&format!("pods/{}", pod.name()));
            let patch = json!({"metadata": {"annotations": go_on}});
            if let Err(refusal) = project.api.patch(&path, &patch) {
                assert_eq!(refusal.code, 404, "{refusal}");
            }
        }
    }
}
