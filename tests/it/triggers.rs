//! Image triggers, with tags that are set by reference.

use crate::kit::*;

under_both_executors!(a_hook_tags_the_revisions_image_in_its_own_namespace_only,);

fn tag(project: &Project, image: &str, tag: &str) -> std::process::Command {
    project.rolloutd(&format!("tag localhost/app:{image} {tag} --reference"))
}

#[test]
fn a_blank_image_rolls_out_from_its_tag_and_applying_it_again_starts_nothing() {
    let project = Project::new();
    let history = PodHistory::start(&project);
    let web = config("web")
        .triggered()
        .rolling(json!({"pre": hook("Abort", &["true"])}));
    let apply = |flags: &str| {
        project
            .kubectl(&format!("apply -f -{flags}"))
            .input(&web.0.to_string())
            .succeeds()
    };
    apply("");
    assert_has(
        &project.rolloutd("status web").exits(5),
        r#""main" awaits the tag app:latest"#,
    );
    assert_has(
        &tag(&project, "1", "app").arg("--wait").succeeds(),
        "web-1 is rolled out",
    );

    apply("");
    apply(" --server-side");
    let dc = project.reconciled("web");
    assert_eq!(
        (dc.image(), &dc["status"]["latestVersion"]),
        (" ", &json!(1))
    );
    assert_eq!(dc["status"]["images"][0]["image"], "localhost/app:1");
    assert_eq!(history.runs_of("web-1-hook-pre"), 1);

    tag(&project, "2", "app").succeeds();
    assert_has(
        &project.rolloutd("status web").succeeds(),
        "web-2 is rolled out",
    );
    assert_eq!(project.get("rc/web-2").image(), "localhost/app:2");
    tag(&project, "2", "app").arg("--wait").succeeds();
    let status = &project.reconciled("web")["status"];
    assert_eq!(
        (&status["latestVersion"], status.text("/details/message")),
        (&json!(2), "image change")
    );
    assert_has(
        &project.oc("describe dc web").succeeds(),
        "Image(app@latest, auto=true)",
    );
}

#[test]
fn an_exported_config_that_holds_the_tags_digest_has_its_first_rollout() {
    let project = Project::new();
    let image = format!("localhost/app@sha256:{}", "a".repeat(64));
    project
        .rolloutd(&format!("tag {image} app --reference --wait"))
        .succeeds();
    for (name, last) in [("with", json!(image)), ("without", json!(""))] {
        let mut exported = config(name)
            .spec(json!({"triggers": []}))
            .container(json!({ "image": image }))
            .trigger("app:latest", "main", true);
        exported.0["spec"]["triggers"][0]["imageChangeParams"]["lastTriggeredImage"] = last;
        project.deploy(&exported);
        assert_eq!(project.reconciled(name)["status"]["latestVersion"], 1);
    }
}

#[test]
fn a_trigger_that_is_off_says_what_it_awaits_and_latest_takes_the_tag() {
    let project = Project::new();
    project.apply(&config("web").container(json!({"image": ""})).trigger(
        "app:latest",
        "main",
        false,
    ));
    for number in 1..=2 {
        assert_has(
            &tag(&project, &number.to_string(), "app")
                .arg("--wait")
                .succeeds(),
            "No config has an automatic trigger",
        );
        let awaited =
            format!("app:latest points to localhost/app:{number}, but its trigger is off");
        project.await_that("dc/web", "to say what it awaits", |dc| {
            dc.condition("ImageTriggers")
                .text("/message")
                .contains(&awaited)
        });
        assert_eq!(
            project.reconciled("web")["status"]["latestVersion"],
            number - 1
        );
        project.rolloutd("latest web").succeeds();
        assert_eq!(
            project.completes(&format!("web-{number}")).image(),
            format!("localhost/app:{number}")
        );
    }
}

#[test]
fn two_tags_that_are_moved_together_are_one_rollout() {
    let project = Project::alone().with_daemon();
    project.apply(
        &config("web")
            .triggered()
            .pod(json!({"initContainers": [{"name": "setup"}]}))
            .trigger("setup:latest", "setup", true),
    );
    for number in ["1", "2"] {
        tag(&project, number, "app").succeeds();
        assert_has(
            &tag(&project, number, "setup").arg("--wait").succeeds(),
            &format!("web-{number} is rolled out"),
        );
        let (rc, image) = (
            project.get(&format!("rc/web-{number}")),
            format!("localhost/app:{number}"),
        );
        assert_eq!(
            [
                rc.image(),
                rc.text("/spec/template/spec/initContainers/0/image")
            ],
            [&image; 2]
        );
    }
    assert_eq!(project.reconciled("web")["status"]["latestVersion"], 2);
}

#[test]
fn a_rollback_sticks_and_the_status_says_how_to_turn_the_trigger_on() {
    let project = Project::new();
    let web = config("web").triggered();
    project.apply(&web);
    for image in ["1", "2"] {
        tag(&project, image, "app").arg("--wait").succeeds();
    }
    assert_has(
        &project.rolloutd("undo web").succeeds(),
        "automatic image triggers turned off",
    );
    assert_eq!(project.completes("web-3").image(), "localhost/app:1");
    project.rolloutd("status web").succeeds();
    let blocked = r#"an undo turned off the image trigger of the container "main""#;
    assert_has(&tag(&project, "3", "app").arg("--wait").exits(5), blocked);
    assert_has(&project.rolloutd("status web").exits(5), blocked);
    let dc = project.reconciled("web");
    assert_eq!(
        (dc.image(), &dc["status"]["latestVersion"]),
        ("localhost/app:1", &json!(3))
    );
    let trigger = &dc["status"]["images"][0];
    assert_eq!(trigger["tagImage"], "localhost/app:3");
    assert_eq!(trigger["image"], Value::Null);
    assert_has(
        dc.condition("ImageTriggers").text("/message"),
        "`automatic: true` turns the trigger on",
    );

    project.apply(&web);
    assert_eq!(project.completes("web-4").image(), "localhost/app:3");
}

#[test]
fn following_the_advice_of_an_undo_lets_the_manifest_be_applied_again() {
    let project = Project::new();
    let web = config("web").triggered();
    project.apply(&web);
    for image in ["1", "2"] {
        tag(&project, image, "app").arg("--wait").succeeds();
    }
    let undo = project.rolloutd("undo web").succeeds();
    project.follow_advice(&undo, "to move it back");
    project.rolloutd("status web").succeeds();

    project.apply(&web);
    project.rolloutd("status web").succeeds();
    let dc = project.await_state("web", "Healthy");
    let serving = project.get(&format!("rc/web-{}", dc["status"]["latestVersion"]));
    assert_eq!(serving.image(), "localhost/app:1");
    assert_eq!(dc.annotation("rolloutd.dev/undone-images"), None);
}

#[test]
fn following_the_advice_of_a_blocked_release_rolls_it_out() {
    let project = Project::new();
    project.apply(&config("web").triggered());
    for image in ["1", "2"] {
        tag(&project, image, "app").arg("--wait").succeeds();
    }
    project.rolloutd("undo web").succeeds();
    project.completes("web-3");
    let blocked = tag(&project, "3", "app").arg("--wait").exits(5);
    project.follow_advice(&blocked, "To start a rollout");
    project.rolloutd("status web").succeeds();
    assert_eq!(project.get("rc/web-4").image(), "localhost/app:3");
}

#[test]
fn tag_wait_exits_with_the_outcome_of_every_rollout_and_a_copied_tag_stays_put() {
    let project = Project::new();
    project.apply(&config("good").triggered());
    project.apply(
        &config("bad")
            .triggered()
            .rolling(json!({"pre": hook("Abort", &["exit", "1"])})),
    );
    tag(&project, "1", "app:dev").arg("--wait").succeeds();
    let result: Value = serde_json::from_str(
        &project
            .rolloutd("tag app:dev app:latest --wait -o json")
            .exits(3),
    )
    .unwrap();
    let standings: Vec<_> = result
        .list("/rollouts")
        .iter()
        .map(|it| (it.text("/name"), it.text("/standing")))
        .collect();
    assert_eq!(standings, [("bad", "failed"), ("good", "complete")]);

    tag(&project, "2", "app:dev").arg("--wait").succeeds();
    assert_eq!(
        project.reconciled("good")["status"]["images"][0]["tagImage"],
        "localhost/app:1"
    );
    assert_has(
        &project.rolloutd("tag app:none app:latest").exits(1),
        "has no image",
    );
}

fn a_hook_tags_the_revisions_image_in_its_own_namespace_only(project: Project) {
    let tagging =
        |to: Value| json!({"post": {"failurePolicy": "Abort", "tagImages": [{"to": to}]}});
    project.apply(&config("follower").triggered());
    project.deploy(&config("web").image("3").rolling(tagging(
        json!({"kind": "ImageStreamTag", "name": "app:latest"}),
    )));
    assert_eq!(project.completes("follower-1").image(), "localhost/app:3");

    project.apply(&config("bold").rolling(tagging(
        json!({"kind": "ImageStreamTag", "namespace": "default", "name": "app:latest"}),
    )));
    assert_has(&project.fails("bold-1"), "only in its own namespace");
}

#[test]
fn a_stream_in_another_namespace_is_read_once_it_admits_the_reader() {
    let builds = Project::on(Site::installed);
    let shop = builds.neighbour();
    let _daemon = Daemon::start(
        &shop
            .site
            .cluster
            .kubeconfig_for("rolloutd-system", "rolloutd")
            .unwrap(),
        &[],
    );
    tag(&builds, "1", "app").arg("--wait").succeeds();
    let mut web = config("web").triggered();
    web.0["spec"]["triggers"][1]["imageChangeParams"]["from"]["namespace"] =
        json!(builds.namespace);
    shop.apply(&web);
    assert_has(
        &shop.rolloutd("status web").exits(5),
        "rolloutd.dev/readable-from",
    );

    builds.annotate("is/app", "rolloutd.dev/readable-from", &shop.namespace);
    shop.completes("web-1");
    assert_has(
        &tag(&builds, "2", "app").arg("--wait").succeeds(),
        "web-2 is rolled out",
    );
}
