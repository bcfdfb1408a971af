//! Uses a daemon and the command line as a user would, and notes every interface that shows.
//!
//! Each look is at a state that has been waited for, so the same binary gives the same lines.

use std::path::Path;
use std::sync::Arc;

use testbed::{free_port, http_get};

use super::super::{ATTEMPT, PROGRESS};
use super::{Interface, Lines, keys, metrics, output};
use crate::kit::*;

const HOME: &str = "rolloutd-system";

pub fn observe(program: &Path) -> Vec<Interface> {
    // Serving the API for `oc` changes the cluster as a whole, so the tour has its own.
    let mut project = Project::on(|| {
        let site = Site::with_deployer(program);
        site.install_program(program);
        Arc::new(site)
    });
    project.program = program.to_owned();
    let mut tour = Tour {
        project: &project,
        exit_codes: Lines::new(),
        json: Lines::new(),
        keys: Lines::new(),
        routes: Lines::new(),
        metrics: Lines::new(),
    };
    tour.check_manifests();
    tour.wait_with_no_daemon();
    let daemon = start_daemon(&project);
    tour.look_at_an_idle_daemon(&daemon);
    tour.roll_out_and_undo(&daemon);
    tour.pause_cancel_and_retry(&daemon);
    tour.fail(&daemon);
    tour.tag(&daemon);
    tour.degrade_and_recover(&daemon);
    tour.release_in_steps(&daemon);
    vec![
        Interface::new("exit-codes", tour.exit_codes),
        Interface::new("json-output", tour.json),
        Interface::new("keys", tour.keys),
        Interface::new("routes", tour.routes),
        Interface::new("metrics", tour.metrics),
    ]
}

/// The simulated node runs no daemon, so the API's Service has to lead to one on loopback.
fn start_daemon(project: &Project) -> Daemon {
    let service = format!("/api/v1/namespaces/{HOME}/services/rolloutd-api");
    let spec = json!({
        "type": "ExternalName", "externalName": "127.0.0.1", "clusterIP": null, "clusterIPs": null,
    });
    let site = &project.site;
    site.api.patch(&service, &json!({ "spec": spec })).unwrap();
    let kubeconfig = site.cluster.kubeconfig_for(HOME, "rolloutd").unwrap();
    let address = format!("127.0.0.1:{}", free_port().unwrap());
    let daemon = Daemon::start_program(&project.program, &kubeconfig, &["--oc-api", &address]);
    daemon.await_metric("rolloutd_leader", 1.);
    site.await_oc_api();
    daemon
}

struct Tour<'a> {
    project: &'a Project,
    exit_codes: Lines,
    json: Lines,
    keys: Lines,
    routes: Lines,
    metrics: Lines,
}

impl Tour<'_> {
    /// Runs a command, and notes its exit code in this situation.
    fn run(&mut self, words: &str, situation: &str) -> (String, String) {
        let mut command = self.project.rolloutd(words);
        let (code, output, errors) = command.current_dir(repository("")).outcome();
        let line = format!("{}, {situation}: {code}", command_name(words));
        self.exit_codes.insert(line);
        (output, errors)
    }

    /// Also notes the fields of its output.
    fn run_for_json(&mut self, words: &str, situation: &str) {
        let (json, _) = self.run(&format!("{words} -o json"), situation);
        self.json.extend(output::fields(command_name(words), &json));
    }

    fn look(&mut self, daemon: &Daemon) {
        self.keys.extend(keys::in_namespace(self.project));
        self.metrics
            .extend(metrics::names_and_labels(&daemon.metrics()));
    }

    fn note_deployer_exit(&mut self, pod: &Value, situation: &str) {
        let code = &pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"];
        self.exit_codes
            .insert(format!("deploy, {situation}: {code}"));
    }

    fn check_manifests(&mut self) {
        self.run_for_json("check examples", "nothing stops the manifests");
        self.run_for_json("check tests/fixtures/check none.yaml", "errors");
        let (_, json) = self.run("check tests/fixtures/check --fix -o json", "errors remain");
        self.json.extend(output::fields("check", &json));
        self.run_for_json("check tests/fixtures/interfaces/mistakes.yaml", "errors");
        self.run("manifests --image localhost/rolloutd:dev", "printed");
        self.run("completions bash", "printed");
    }

    fn wait_with_no_daemon(&mut self) {
        self.run("status web --none", "a mistake in the arguments");
        for command in "status history latest cancel retry undo pause resume logs".split(' ') {
            self.run(&format!("{command} none"), "no such config");
        }
        self.run("deploy --deployment none-1", "no such revision");
        let no_cluster = "run --deployer-image app --kubeconfig /dev/null/none";
        self.run(no_cluster, "no cluster");

        self.project.apply(&config("early"));
        self.run_for_json("status early --timeout 1ms", "timed out with no daemon");
        let tag = "tag localhost/app:1 early --reference --wait --timeout 1ms";
        self.run_for_json(tag, "timed out");
        self.project.delete("dc/early");
        self.project.delete("is/early");
    }

    fn look_at_an_idle_daemon(&mut self, daemon: &Daemon) {
        self.metrics
            .extend(metrics::label_values(&daemon.metrics()));
        for path in ["/metrics", "/healthz", "/readyz"] {
            if http_get(&daemon.address, path).is_ok() {
                self.routes.insert(path.to_owned());
            }
        }
        for group in ["/apis/apps.openshift.io/v1", "/apis/image.openshift.io/v1"] {
            for resource in self.project.api.get(group).unwrap().list("/resources") {
                let path = format!("{group} {}", resource.text("/name"));
                self.routes
                    .insert(format!("{path} kind: {}", resource.text("/kind")));
                for list in ["verbs", "shortNames", "categories"] {
                    for item in resource.list(&format!("/{list}")) {
                        self.routes
                            .insert(format!("{path} {list}: {}", item.text("")));
                    }
                }
            }
        }
    }

    fn roll_out_and_undo(&mut self, daemon: &Daemon) {
        let project = self.project;
        let quick = hook("Abort", &["true"]);
        let web = config("web").recreate(json!({"pre": quick, "mid": quick, "post": quick}));
        project.deploy(&web);
        self.run_for_json("status web", "complete");
        self.note_deployer_exit(&project.get("pods/web-1-deploy"), "complete");
        self.run("logs web", "printed");
        self.run("undo web", "no earlier revision");
        self.run("retry web", "the rollout has not failed");
        self.run_for_json("cancel web", "no rollout is running");

        project.apply(&config("web").image("2"));
        project.completes("web-2");
        self.run_for_json("history web --revision 2", "printed");
        self.run_for_json("undo web --dry-run", "a dry run");
        let request = json!({"spec": {"includeTemplate": true}});
        let reply = project.post("dc/web/rollback", request);
        self.keys.extend(keys::on_object("rollback reply", &reply));
        self.run_for_json("undo web", "accepted");
        project.completes("web-3");
        self.look(daemon);
    }

    fn pause_cancel_and_retry(&mut self, daemon: &Daemon) {
        let project = self.project;
        let mut indexed = hook("Abort", &["hold"]);
        indexed["execNewPod"]["indexed"] = json!({"completions": 1});
        let hooks = json!({"pre": indexed, "post": hook("Abort", &["true"])});
        project.apply(&config("web").rolling(hooks));
        self.run_for_json("latest web", "accepted");
        project.await_message("web", "running the pre hook (");
        project.await_phase("web-4", "Running");
        self.run("latest web", "a rollout is running");
        self.run_for_json("status web --timeout 1ms", "timed out");

        self.run_for_json("pause web", "accepted");
        project.reconciled("web");
        self.run_for_json("status web", "held back");
        self.look(daemon);
        self.run_for_json("resume web", "accepted");

        let deployer = project.get("pods/web-4-deploy");
        let changes = project.record("pods");
        project.annotate("pods/web-4-deploy", "simulated/evict", "");
        let stopped = wait_for("the deployer to stop", || {
            changes.find(0, |pod| {
                pod.uid() == deployer.uid() && pod["status"]["phase"] == "Failed"
            })
        });
        self.note_deployer_exit(&stopped.object, "told to terminate");

        self.run_for_json("cancel web", "accepted");
        project.fails("web-4");
        self.run_for_json("status web", "cancelled");
        self.run_for_json("history web", "printed");
        self.look(daemon);
        self.run_for_json("retry web", "accepted");
        project.await_phase("web-4", "Running");
        self.run_for_json("history web", "printed");
        self.look(daemon);
    }

    fn fail(&mut self, daemon: &Daemon) {
        let project = self.project;
        project.apply(&config("unstarted").deployer_holding("start"));
        project.await_phase("unstarted-1", "Pending");
        self.run_for_json("status unstarted --revision 1 --timeout 1ms", "timed out");
        self.run_for_json("history unstarted", "printed");

        let mut foreign = config("foreign");
        let ignore = json!({"deploy.openshift.io/deployer-pod.ignore": "true"});
        foreign.0["metadata"]["annotations"] = ignore;
        project.apply(&foreign);
        project.await_message("foreign", "leaves its deployer pod to something else");
        self.run_for_json("status foreign --timeout 1ms", "timed out");
        self.run_for_json("history foreign", "printed");

        project.apply(&config("crashing").image("exit-42"));
        project.await_that("rc/crashing-1", "to be diagnosed", |rc| {
            let diagnosis = rc.record(ATTEMPT)["trouble"].clone();
            diagnosis.text("/cause").contains("42") && diagnosis["advice"].is_string()
        });
        self.run_for_json("status crashing --revision 1 --timeout 1ms", "timed out");

        let failing = json!({"pre": hook("Abort", &["exit", "1"])});
        project.apply(&config("bad").triggered().rolling(failing));
        project.await_message("bad", "app:latest");
        self.run_for_json("status bad", "held back");
        self.look(daemon);
        self.run_for_json(
            "tag localhost/app:1 app --reference --wait",
            "a rollout failed",
        );
        self.run_for_json("status bad", "failed");
        self.run_for_json("history bad", "printed");
        self.note_deployer_exit(&project.get("pods/bad-1-deploy"), "a hook failed");

        // A short timeout could run out before the deployer starts, so its clock is set back.
        project.apply(&config("stuck").image("never-ready"));
        wait_until("stuck-1 to time out", || {
            let revision = project.await_object("rc/stuck-1");
            let mut progress = revision.record(PROGRESS);
            if progress["at"].is_string() {
                progress["at"] = json!("2000-01-01T00:00:00Z");
                project.annotate("rc/stuck-1", PROGRESS, &progress.to_string());
            }
            revision.phase() == "Failed"
        });
        self.note_deployer_exit(&project.get("pods/stuck-1-deploy"), "no progress");
        self.look(daemon);
    }

    fn degrade_and_recover(&mut self, daemon: &Daemon) {
        let project = self.project;
        let shop = config("shop").container(json!({"readynessProbe": {}}));
        project.deploy(&shop);
        let mut second = shop
            .image("2")
            .rolling(json!({"pre": hook("Abort", &["true"])}));
        second.0["metadata"]["annotations"] = json!({"kubernetes.io/change-cause": "a basket"});
        project.apply(&second);
        project.completes("shop-2");
        project.replace_pods("shop-2", "exit-42");
        project.await_state("shop", "Degraded");
        self.run_for_json("status shop", "degraded");
        self.run_for_json("list", "printed");
        self.run_for_json("undo shop --dry-run", "a dry run");
        self.look(daemon);

        self.run_for_json("undo shop --skip-hooks", "accepted");
        self.run_for_json("status shop", "complete");
        self.run_for_json("history shop", "printed");
        self.look(daemon);
    }

    fn release_in_steps(&mut self, daemon: &Daemon) {
        let project = self.project;
        let steps = json!([{"hook": hook("Abort", &["true"])}, {"pause": {}}, {"pause": {}}]);
        project.set_policy(switched(steps));
        let store = config("store").careful();
        project.deploy(&store);
        project.apply(&store.image("2"));
        self.run_for_json("status store", "waiting for approval");
        self.run_for_json("history store", "printed");
        self.run_for_json("list", "printed");
        self.look(daemon);

        self.run("promote store --step 3", "not at that pause");
        self.run_for_json("promote store --full", "accepted");
        project.completes("store-2");
        self.look(daemon);
    }

    fn tag(&mut self, daemon: &Daemon) {
        let project = self.project;
        self.run_for_json("tag localhost/app:1 shared --reference", "set");
        self.run_for_json("tag localhost/app:2 shared --reference --wait", "imported");
        // The daemon does not allow this registry, so it fails the import without contacting it.
        self.run_for_json("tag localhost/app:1 refused --wait", "the import failed");
        self.run("tag none:1 copy --source istag", "no such stream");

        // rolloutd only reads this annotation, so it is observed by its effect.
        let key = "rolloutd.dev/readable-from";
        let reader = project.neighbour();
        project.annotate("is/shared", key, &reader.namespace);
        let mut web = config("web").triggered();
        web.0["spec"]["triggers"][1]["imageChangeParams"]["from"] = json!({
            "kind": "ImageStreamTag", "namespace": project.namespace, "name": "shared:latest",
        });
        reader.apply(&web);
        wait_until(&format!("the annotation {key} to take effect"), || {
            reader.find("rc/web-1").is_some()
        });
        self.keys.insert(format!("stream annotation: {key}"));
        self.look(daemon);
    }
}

fn command_name(words: &str) -> &str {
    words.split(' ').next().unwrap()
}
