//! Helm 4 waits for a rollout, and learns its true outcome.

use chrono::Utc;

use crate::kit::*;

fn failing() -> Config {
    config("web")
        .image("2")
        .rolling(json!({"pre": hook("Abort", &["exit", "1"])}))
}

#[test]
fn install_and_upgrade_return_only_once_the_revision_is_complete() {
    let project = Project::new();
    let release = Release::of(&project);
    for (image, revision) in [("1", "rc/web-1"), ("2", "rc/web-2")] {
        release
            .upgrade(
                &config("web")
                    .image(image)
                    .spec(json!({"minReadySeconds": 3})),
            )
            .succeeds();
        assert_eq!(project.get(revision).phase(), "Complete");
    }
}

#[test]
fn a_failed_install_or_upgrade_fails_helm_within_ten_seconds() {
    let project = Project::new();
    let release = Release::of(&project);
    for image in ["1", "2"] {
        assert_has(&release.upgrade(&failing().image(image)).exits(1), "Failed");
        let dc = project.get("dc/web");
        assert_eq!(
            (
                dc.text("/status/state"),
                dc["status"]["latestVersion"].to_string().as_str()
            ),
            ("Failed", image)
        );
        let failed_at: chrono::DateTime<Utc> = dc.text("/status/stateSince").parse().unwrap();
        assert!((Utc::now() - failed_at).num_seconds() <= 10);
    }
}

#[test]
fn rollback_on_failure_restores_the_old_template_and_ends_healthy() {
    let project = Project::new();
    let release = Release::of(&project);
    release.upgrade(&config("web")).succeeds();
    assert_has(
        &release
            .upgrade(&failing())
            .arg("--rollback-on-failure")
            .exits(1),
        "rolled back",
    );
    let dc = project.get("dc/web");
    assert_eq!(
        (dc.image(), dc.text("/status/state")),
        ("localhost/app:1", "Healthy")
    );
    assert_eq!(project.get("rc/web-3").phase(), "Complete");
}

#[test]
fn a_config_that_waits_for_a_person_does_not_hold_helm_up() {
    for spec in [json!({"paused": true}), json!({"triggers": []})] {
        let project = Project::new();
        Release::of(&project)
            .upgrade(&config("web").spec(spec))
            .succeeds();
        assert_eq!(project.get("dc/web").text("/status/state"), "Paused");
    }
}

#[test]
fn after_an_undo_the_flag_that_it_names_gives_the_template_back_to_helm() {
    let project = Project::new();
    let release = Release::of(&project);
    for image in ["1", "2"] {
        release.upgrade(&config("web").image(image)).succeeds();
    }
    let undo = project.rolloutd("undo web").succeeds();
    let (_, flag) = undo.trim_end().rsplit_once("the flag ").unwrap();
    project.completes("web-3");
    let third = config("web").image("3");
    assert_has(&release.upgrade(&third).exits(1), "conflict");
    release.upgrade(&third).arg(flag).succeeds();
    release.upgrade(&config("web")).succeeds();
    assert_eq!(project.get("rc/web-5").phase(), "Complete");
}

#[test]
fn an_upgrade_that_mends_only_a_hook_is_told_that_it_takes_a_manual_rollout() {
    let project = Project::new();
    let release = Release::of(&project);
    release.upgrade(&failing()).exits(1);
    let mended = failing().rolling(json!({"pre": hook("Abort", &["true"])}));
    assert_has(
        &release.upgrade(&mended).exits(1),
        "the edited strategy awaits a manual rollout",
    );
    project.rolloutd("latest web").succeeds();
    project.completes("web-2");
    release.upgrade(&mended).succeeds();
}

#[test]
fn helm_waits_for_an_approval_by_the_policy_of_its_own_release_and_rolls_back_without_one() {
    let project = Project::new();
    let release = Release::of(&project);
    let web = config("web").replicas(2).careful();
    release.add_policy(switched(json!([])));
    release.upgrade(&web).succeeds();

    release.add_policy(switched(
        json!([{"setWeight": 0, "replicas": 1}, {"pause": {}}]),
    ));
    let mut upgrade = release.upgrade(&web.clone().image("2"));
    let upgrade = std::thread::spawn(move || upgrade.succeeds());
    project.await_approval(2, 2);
    assert!(!upgrade.is_finished());
    project.rolloutd("promote web").succeeds();
    upgrade.join().unwrap();
    assert_eq!(project.get("rc/web-2").phase(), "Complete");

    let mut upgrade = release.upgrade(&web.image("3"));
    let upgrade = std::thread::spawn(move || upgrade.arg("--rollback-on-failure").exits(1));
    project.await_approval(3, 2);
    project.rolloutd("cancel web").succeeds();
    assert_has(&upgrade.join().unwrap(), "rolled back");
    assert_eq!(project.get("rc/web-4").phase(), "Complete");
    project.await_rest("web-4");
}

#[test]
fn at_0_replicas_a_release_waits_for_its_steps_without_holding_helm_up() {
    let project = Project::new();
    let release = Release::of(&project);
    let web = |replicas| config("web").replicas(replicas).careful();
    release.add_policy(json!({"steps": [{"setWeight": 50}, {"pause": {}}]}));
    release.upgrade(&web(0)).succeeds();
    release.upgrade(&web(0).image("2")).succeeds();
    assert_has(
        &project.rolloutd("status web").exits(5),
        "a scale-up starts web-1, and then the steps",
    );

    project.patch("dc/web/scale", json!({"spec": {"replicas": 2}}));
    project.await_approval(2, 2);
    project.await_size("web-1", 1);
    project.await_size("web-2", 1);

    project.patch("dc/web/scale", json!({"spec": {"replicas": 0}}));
    let status = wait_for("the steps to stop", || {
        let status = project.rolloutd("status web").exits(5);
        status.contains("0 replicas").then_some(status)
    });
    assert_has(&status, "promote --full web");
    project.follow_advice(&status, "To release it without its steps");
    project.completes("web-2");
}
