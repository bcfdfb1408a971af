//! The last release's real binary reads every outcome that the current one writes.

use std::collections::BTreeSet;

use regex::Regex;

use super::reports::Reports;
use super::{ATTEMPT, PROGRESS, for_each_case, has_ended, release};
use crate::kit::*;

/// A way to have the first revision end with one outcome.
#[derive(Clone, Copy)]
struct Cause {
    /// Applies the config.
    prepare: fn(&Project),
    /// What has to be done during each attempt.
    interfere: fn(&Project),
}

fn cause(prepare: fn(&Project)) -> Cause {
    Cause {
        prepare,
        interfere: |_| {},
    }
}

/// Long enough for a busy machine to get as far as the fault.
fn impatient() -> Config {
    config("web").rolling(json!({"timeoutSeconds": 5}))
}

fn podless(config: Config) -> Config {
    config.strategy(json!({"executor": "Controller"}))
}

fn custom(command: &[&str]) -> Config {
    let params = json!({"image": "mine", "command": command});
    config("web").strategy(json!({"type": "Custom", "customParams": params}))
}

fn causes() -> Vec<(String, Cause)> {
    let causes = [
        ("complete", cause(|project| project.apply(&config("web")))),
        (
            "cancelled",
            Cause {
                prepare: |project| project.apply(&config("web").holding("ready")),
                interfere: |project| {
                    project.await_phase("web-1", "Running");
                    project.rolloutd("cancel web").succeeds();
                },
            },
        ),
        (
            "superseded",
            cause(|project| {
                project.apply(&config("web").holding("ready"));
                project.await_phase("web-1", "Running");
                project.apply(&config("web").image("2"));
                project.completes("web-2");
            }),
        ),
        (
            "deployer_not_created",
            cause(|project| {
                project.limit_pods(0);
                project.apply(&impatient());
            }),
        ),
        (
            "deployer_not_started",
            cause(|project| project.apply(&impatient().deployer_holding("start"))),
        ),
        (
            "deployer_lost",
            Cause {
                prepare: |project| project.apply(&custom(&["hold"])),
                interfere: |project| {
                    project.await_phase("web-1", "Running");
                    project.evict("web-1-deploy");
                },
            },
        ),
        (
            "deployer_failed",
            cause(|project| project.apply(&custom(&["exit", "1"]))),
        ),
        (
            "no_progress",
            cause(|project| project.apply(&podless(impatient().image("never-ready")))),
        ),
        (
            "hook_failed",
            cause(|project| {
                let hooks = json!({"pre": hook("Abort", &["exit", "1"])});
                project.apply(&config("web").rolling(hooks));
            }),
        ),
        (
            "unrelated_pod",
            cause(|project| {
                let spec = json!({"containers": [{"name": "a", "image": "a"}]});
                let pod = json!({"metadata": {"name": "web-1-deploy"}, "spec": spec});
                project.post("pods", pod);
                project.apply(&config("web"));
            }),
        ),
        (
            "unreadable",
            cause(|project| {
                project.apply(&podless(config("web").holding("ready")));
                project.await_phase("web-1", "Running");
                project.annotate("rc/web-1", FROZEN, "not JSON");
            }),
        ),
    ];
    let named = causes.map(|(outcome, cause)| (outcome.to_owned(), cause));
    named.into()
}

/// This needs no earlier binary, so a new outcome is noticed long before `make soak` runs.
#[test]
fn every_outcome_that_the_daemon_counts_has_a_cause_here() {
    let metrics = Project::new().daemon().metrics();
    let series = Regex::new(r#"rolloutd_rollouts_total\{.*reason="(\w+)""#).unwrap();
    let counted: BTreeSet<_> = series
        .captures_iter(&metrics)
        .map(|found| found[1].to_owned())
        .collect();
    let mut provoked: BTreeSet<_> = causes().into_iter().map(|(outcome, _)| outcome).collect();
    provoked.insert(fail_a_gate(&Project::new()));
    assert_eq!(counted, provoked);
}

/// Has a pod of `web-2` restart at a pause, and returns the outcome. It is not among the causes,
/// because only a policy has gates, and the last release cannot retry a rollout under one.
fn fail_a_gate(project: &Project) -> String {
    project.set_policy(json!({"steps": [{"setWeight": 100}, {"pause": {}}], "maxRestarts": 1}));
    project.deploy(&config("web").careful());
    project.apply(&config("web").careful().image("2"));
    project.await_approval(2, 2);
    project.await_that("rc/web-2", "to have counted its pod's restarts", |rc| {
        rc.record(PROGRESS)["steps"]["restartsBefore"].is_object()
    });
    let pod = &project.pods_of("web-2")[0];
    let mut containers = pod["status"]["containerStatuses"].clone();
    containers[0]["restartCount"] = json!(1);
    project.patch(
        &format!("pods/{}/status", pod.name()),
        json!({"status": {"containerStatuses": containers}}),
    );
    assert_has(&project.fails("web-2"), "restarted 1 time");
    await_rest(project);
    let attempt = project.get("rc/web-2").record(ATTEMPT);
    attempt.text("/outcome").to_owned()
}

#[test]
#[ignore = "it needs the last release's binary: run make test-handover"]
fn the_old_release_rolls_out_again_after_a_gate_has_failed() {
    let mut project = Project::without_daemon();
    let new_daemon = project.start_daemon();
    fail_a_gate(&project);
    new_daemon.stop();

    project.program = release();
    let _old_daemon = project.start_daemon();
    project.apply(&config("web").image("3"));
    project.completes("web-3");
    project.await_size("web-1", 0);
}

#[test]
#[ignore = "it needs the last release's binary: run make test-handover"]
fn the_old_release_shows_and_retries_every_outcome_of_the_new_one() {
    for_each_case(causes(), |outcome, cause| {
        let mut project = Project::without_daemon();
        let new_daemon = project.start_daemon();
        (cause.prepare)(&project);
        (cause.interfere)(&project);
        let ended = project.await_that("rc/web-1", "to end", has_ended);
        assert_eq!(ended.record(ATTEMPT)["outcome"], outcome);
        await_rest(&project);
        new_daemon.stop();
        let (new_reports, new_code) = (Reports::of(&project), exit_code(&project));

        project.program = release();
        assert_eq!(Reports::of(&project), new_reports);
        assert_eq!(exit_code(&project), new_code);
        let old_daemon = project.start_daemon();
        old_daemon.await_metric(&series_for(outcome, &project.namespace), 1.);

        // Only the latest revision can be retried, and only after a failure.
        if !matches!(outcome, "complete" | "superseded") {
            project.rolloutd("retry web").succeeds();
            project.await_that("rc/web-1", "to have a second attempt", |rc| {
                rc.record(ATTEMPT)["retries"] == 1
            });
            (cause.interfere)(&project);
            let ended = project.await_that("rc/web-1", "to end again", has_ended);
            assert_eq!(ended.record(ATTEMPT)["outcome"], outcome);
        }
    });
}

/// Both releases are asked about the same state, so the count of pods must have stopped changing.
fn await_rest(project: &Project) {
    for revision in project.list("rc") {
        let size = u64::from(revision.phase() == "Complete");
        project.await_size(revision.name(), size);
    }
    project.reconciled("web");
}

fn exit_code(project: &Project) -> i32 {
    project.rolloutd("status web --revision 1").outcome().0
}

/// The gauge that a daemon derives from the stored outcome.
fn series_for(outcome: &str, namespace: &str) -> String {
    let ended = "openshift_apps_deploymentconfigs_complete_rollouts_total";
    match outcome {
        "complete" => format!(r#"{ended}{{phase="available"}}"#),
        "cancelled" | "superseded" => format!(r#"{ended}{{phase="cancelled"}}"#),
        _ => format!(
            r#"rolloutd_rollout_failed{{name="web",namespace="{namespace}",reason="{outcome}"}}"#
        ),
    }
}
