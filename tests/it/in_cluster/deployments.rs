//! What kubectl, Helm and Argo CD see of a guarded Deployment's releases, with real pods.

use std::fs;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;
use testbed::{ArgoCd, Tool};

use super::shop::{app, held_hook};
use crate::kit::*;

/// Two replicas, under a policy with an approval and a post hook.
struct Guarded {
    project: Project,
    holds: TempDir,
}

impl Guarded {
    fn on(project: Project) -> Guarded {
        let holds = TempDir::new().unwrap();
        Guarded { project, holds }
    }

    fn deployment(&self, tag: &str) -> Value {
        app(&self.holds)
            .image(tag)
            .as_deployment(json!({"progressDeadlineSeconds": 30}))
    }

    /// Its post hook exits with `code`.
    fn policy(code: u8) -> Value {
        json!({"steps": [{"setWeight": 50}, {"pause": {}}], "hooks": {"post": held_hook(code)}})
    }

    /// Takes `web-REVISION` through its approval and its post hook, and calls `meanwhile` at each.
    fn release(&self, revision: u32, mut meanwhile: impl FnMut()) {
        let hold = self.holds.path().join("hook");
        fs::write(&hold, "").unwrap();
        self.project
            .await_object(&format!("rolloutruns/web-{revision}"));
        self.project.await_guarded("Paused");
        meanwhile();
        self.project.rolloutd("promote web").succeeds();
        self.project
            .await_running(&format!("web-{revision}-hook-post"));
        self.project
            .await_that(WEB, "to count only new pods", |it| {
                ["replicas", "updatedReplicas", "availableReplicas"]
                    .iter()
                    .all(|count| it["status"][count] == 2)
            });
        meanwhile();
        fs::remove_file(hold).unwrap();
    }
}

fn start(mut command: Command) -> Child {
    command.stdout(Stdio::null()).spawn().unwrap()
}

/// A tool that has not ended after this many seconds is really waiting. Helm 3 looks every 2 s.
#[track_caller]
fn assert_waits(tool: &mut Child, seconds: u64) {
    let since = std::time::Instant::now();
    wait_until("the tool to look again", || {
        assert_eq!(tool.try_wait().unwrap(), None);
        since.elapsed().as_secs() >= seconds
    });
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn kubectl_sees_the_true_end_of_a_release_and_its_undo_restarts_no_pod() {
    let web = Guarded::on(super::project());
    let project = &web.project;
    let status = || start(project.kubectl("rollout status deployment/web --timeout 3m"));
    project.guard(&web.deployment("1"), Guarded::policy(0));
    project.set_tag("2");
    let (mut kubectl, mut waits) = (status(), [32, 1].into_iter());
    web.release(2, || assert_waits(&mut kubectl, waits.next().unwrap()));
    assert!(kubectl.wait().unwrap().success());

    project.set_policy(Guarded::policy(7));
    project.set_tag("3");
    let mut kubectl = status();
    web.release(3, || assert_waits(&mut kubectl, 1));
    assert_eq!(kubectl.wait().unwrap().code(), Some(1));
    project.await_tags("2=2");
    assert_eq!(project.get(WEB).image(), "localhost/app:3");

    let pods = project.pod_uids();
    project.kubectl("rollout undo deployment/web").succeeds();
    assert!(status().wait().unwrap().success());
    assert_eq!(project.pod_uids(), pods);
}

fn helm_waits_to_the_true_end(helm: Tool) {
    let web = Guarded::on(super::project());
    let mut release = Release::of(&web.project);
    release.helm = helm;
    let upgrade = |tag, code| {
        release.add_policy(Guarded::policy(code));
        let mut upgrade = release.upgrade(&Config(web.deployment(tag)));
        // Helm 3 knows of no failure, and so ends only at its timeout.
        if code != 0 && matches!(helm, Tool::Helm3) {
            upgrade.arg("--timeout=50s");
        }
        start(upgrade)
    };
    assert!(upgrade("1", 0).wait().unwrap().success());
    for (revision, tag, code) in [(2, "2", 0), (3, "3", 7)] {
        let mut helm = upgrade(tag, code);
        web.release(revision, || assert_waits(&mut helm, 3));
        assert_eq!(helm.wait().unwrap().success(), code == 0);
        web.project.await_tags("2=2");
    }
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn helm_3_waits_to_the_true_end() {
    helm_waits_to_the_true_end(Tool::Helm3);
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn helm_4_waits_to_the_true_end() {
    helm_waits_to_the_true_end(Tool::Helm);
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn argo_cd_stays_synced_and_shows_the_true_health_with_no_check_of_ours() {
    let web = Guarded::on(super::project());
    let project = &web.project;
    let argo = ArgoCd::start(&project.site.cluster, &project.namespace, &json!({})).unwrap();
    let commit =
        |tag, code| project.sync(&argo, &[policy(Guarded::policy(code)), web.deployment(tag)]);
    project.assert_synced(&commit("1", 0), "Healthy");
    for (revision, tag, code, health) in [(2, "2", 0, "Healthy"), (3, "3", 7, "Degraded")] {
        let sync = commit(tag, code);
        web.release(revision, || {
            assert_eq!(project.refreshed()["health"]["status"], "Progressing");
        });
        project.assert_synced(&sync, health);
        project.await_tags("2=2");
    }
    let pods = project.pod_uids();
    project.assert_synced(&commit("2", 0), "Healthy");
    assert_eq!(project.pod_uids(), pods);
}

/// It runs alone, because every test on the real node shares the daemon.
#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn without_the_daemon_a_deployment_scales_and_its_new_template_waits() {
    let web = Guarded::on(Project::alone_on(Site::real));
    let project = &web.project;
    let scale_daemon = |replicas: u32| {
        let daemon = format!("/apis/apps/v1/namespaces/{HOME}/deployments/rolloutd");
        project
            .api
            .patch(&daemon, &json!({"spec": {"replicas": replicas}}))
            .unwrap();
    };
    project.guard(&web.deployment("1"), json!({}));
    project.await_follows();
    scale_daemon(0);
    wait_until("the daemon to go", || {
        let pods = project.api.get(&format!("/api/v1/namespaces/{HOME}/pods"));
        pods.unwrap().list("/items").is_empty()
    });
    project.set_tag("2");
    project.await_event("web", "ReplicaSetCreateError");
    project.patch(WEB, json!({"spec": {"replicas": 3}}));
    project.await_tags("1=3");
    scale_daemon(2);
    project.site.await_daemon();
    project.await_tags("2=3");
}
