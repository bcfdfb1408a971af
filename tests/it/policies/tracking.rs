//! Tracked ConfigMaps and Secrets. `in_cluster::tracking` has pods that really read them.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::rights::tenant;
use super::*;
use crate::restore::back_up;

const COPIES: &str = "configmaps?labelSelector=rolloutd.dev/copy-for";
const PASSWORDS: [&str; 2] = ["hunter2-first", "swordfish-second"];

fn everything() -> Value {
    json!({"track": {"configMaps": ["*"], "secrets": ["*"]}})
}

fn database(password: &str) -> Value {
    let data = json!({"user": "shop", "password": password});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "database"}, "stringData": data})
}

fn reading(name: &str) -> Config {
    let from = json!([{"configMapRef": {"name": "settings"}}, {"secretRef": {"name": "database"}}]);
    config(name).careful().container(json!({ "envFrom": from }))
}

/// With kubectl, which keeps a Secret's content in an annotation too.
fn apply(project: &Project, object: Value) {
    project
        .kubectl("apply -f -")
        .input(&object.to_string())
        .succeeds();
}

fn deploy(project: &Project, config: &Config) {
    apply(project, settings("first"));
    apply(project, database(PASSWORDS[0]));
    project.set_policy(everything());
    project.deploy(config);
}

fn mode_of(project: &Project, revision: &str) -> String {
    let rc = project.get(&format!("rc/{revision}"));
    let copy = rc.text("/spec/template/spec/containers/0/envFrom/0/configMapRef/name");
    project
        .get(&format!("configmaps/{copy}"))
        .text("/data/MODE")
        .to_owned()
}

/// `status` reads the tracked objects itself, so it returns only once the daemon has seen them.
#[track_caller]
fn assert_rests_at(project: &Project, revisions: &[&str]) {
    project.annotate(
        "configmaps/settings",
        "touched",
        &chrono::Utc::now().to_rfc3339(),
    );
    let printed = project.rolloutd("status web").succeeds();
    assert_has(
        &printed,
        &format!("{} is rolled out", revisions.last().unwrap()),
    );
    assert_eq!(project.names("rc"), revisions);
}

#[test]
fn a_helm_upgrade_of_the_image_and_the_config_map_is_one_revision_and_helm_owns_no_copy() {
    let project = Project::new();
    let release = Release::of(&project);
    release.add_policy(everything());
    release.add("database", &database(PASSWORDS[0]));
    for (version, mode) in [("1", "first"), ("2", "second")] {
        release.add("settings", &settings(mode));
        release.upgrade(&reading("web").image(version)).succeeds();
        assert_eq!(
            project.get(&format!("rc/web-{version}")).phase(),
            "Complete"
        );
    }
    assert_rests_at(&project, &["web-1", "web-2"]);
    assert_eq!(
        [mode_of(&project, "web-1"), mode_of(&project, "web-2")],
        ["first", "second"]
    );
    for copy in project.list(COPIES) {
        assert!(
            !copy["metadata"].to_string().to_lowercase().contains("helm"),
            "{copy}"
        );
    }
}

#[test]
#[ignore = "takes ten minutes"]
fn slowly_helm_waits_for_each_of_a_hundred_changes_of_a_config_map_alone() {
    let project = Project::with_executor("controller");
    let release = Release::of(&project);
    release.add_policy(everything());
    release.add("database", &database(PASSWORDS[0]));
    let mut early = vec![];
    for number in 1..=101 {
        release.add("settings", &settings(&number.to_string()));
        // An occasional edit ends the run of revisions with no edit, which would be taken for a loop.
        let limit = json!({"revisionHistoryLimit": 1 + number / 15});
        release.upgrade(&reading("web").spec(limit)).succeeds();
        let revision = project.find(&format!("rc/web-{number}"));
        if revision.is_none_or(|it| it.phase() != "Complete") {
            early.push(number);
            project.rolloutd("status web").succeeds();
        }
    }
    assert_eq!(
        early, [0; 0],
        "Helm returned before these revisions were Complete"
    );
}

#[test]
fn a_rotated_secret_is_one_revision_and_its_value_is_nowhere_in_sight() {
    let project = Project::new();
    deploy(
        &project,
        &reading("web").rolling(json!({"pre": hook("Abort", &["true"])})),
    );
    apply(&project, database(PASSWORDS[1]));
    assert_rests_at(&project, &["web-1", "web-2"]);
    let history = project.rolloutd("history web --revision 2").succeeds();
    assert_has(&history, "config change: Secret database");
    assert_has(&history, "The Secret database differs in: password\n");

    let mut seen = project
        .kubectl("get dc,rc,pods,configmaps,events,leases -o json")
        .succeeds();
    seen += &project.rolloutd("logs web").succeeds();
    seen += &(history + &project.daemon().log() + &project.daemon().metrics());
    assert_has(&seen, "rolloutd.dev/tracked");
    for password in PASSWORDS {
        assert!(!seen.contains(password) && !seen.contains(&BASE64_STANDARD.encode(password)));
    }
}

#[test]
fn history_shows_a_config_maps_content_only_to_a_user_who_may_read_it() {
    let project = Project::new();
    deploy(&project, &reading("web"));
    apply(&project, settings("second\u{1b}[2J"));
    assert_rests_at(&project, &["web-1", "web-2"]);
    let printed = project.rolloutd("history web --revision 2").succeeds();
    assert_has(
        &printed,
        "The ConfigMap settings differs in: MODE\n--- MODE\n@@ -1 +1 @@\n-first\n+second [2J",
    );
    assert_has(&project.rolloutd("undo web --dry-run").succeeds(), "+first");

    project
        .kubectl("create role rollouts --verb get,list,watch --resource dc,rc,rolloutpolicies")
        .succeeds();
    let copies = project.names(COPIES).join(",");
    project
        .kubectl(&format!(
            "create role copies --verb get --resource configmaps --resource-name {}",
            copies.replace(',', " --resource-name ")
        ))
        .succeeds();
    project.kubectl("create serviceaccount reader").succeeds();
    project
        .kubectl(&format!(
            "create rolebinding copies --role copies --serviceaccount {}:reader",
            project.namespace
        ))
        .succeeds();
    drop(tenant(&project, "reader", "--role rollouts"));
    let kubeconfig = project
        .site
        .cluster
        .kubeconfig_for(&project.namespace, "reader")
        .unwrap();
    let printed = project
        .rolloutd("history web --revision 2")
        .env("KUBECONFIG", kubeconfig)
        .succeeds();
    assert_has(
        &printed,
        "The ConfigMap settings is not shown: you may not read it",
    );
    assert!(!printed.contains("second"));
}

#[test]
fn a_copy_goes_with_its_last_revision_and_a_deleted_one_is_reported() {
    let project = Project::new();
    deploy(
        &project,
        &reading("web").spec(json!({"revisionHistoryLimit": 0})),
    );
    apply(&project, settings("second"));
    project.rolloutd("status web").succeeds();
    let copy = wait_for("the first copy to go", || {
        <[String; 1]>::try_from(project.names(COPIES)).ok()
    });
    project.delete(&format!("configmaps/{}", copy[0]));
    assert_has(&project.await_event("web", "CopyRestored"), &copy[0]);
    assert_eq!(mode_of(&project, "web-2"), "second");

    project.rolloutd("pause web").succeeds();
    apply(&project, settings("third"));
    project.rolloutd("status web").exits(5);
    project.delete(&format!("configmaps/{}", copy[0]));
    assert_has(
        &project.await_event("web", "CopyLost"),
        "new pods of web-2 cannot start",
    );
    assert_eq!(project.names(COPIES), [""; 0]);
    project.rolloutd("resume web").succeeds();
    project.completes("web-3");
    project.delete("dc/web");
    wait_until("the copies to go", || project.names(COPIES).is_empty());
}

#[test]
fn a_restart_a_new_leader_a_lost_key_and_a_restore_start_no_rollout_and_leak_no_copy() {
    let project = Project::without_daemon();
    let first = project.start_daemon();
    deploy(&project, &reading("web"));
    apply(&project, settings("second"));
    let revisions = ["web-1", "web-2"];
    assert_rests_at(&project, &revisions);
    let copies = project.names(COPIES);
    assert_eq!(copies.len(), 2);

    let standby = project.start_daemon();
    first.stop();
    standby.await_metric("rolloutd_leader", 1.);
    assert_rests_at(&project, &revisions);
    standby.stop();

    let key_id = || {
        project.get("rc/web-2").record("rolloutd.dev/tracked")["secrets"]["database"]["keyId"]
            .clone()
    };
    let lost = key_id();
    project.delete("secrets/rolloutd-hash-key");
    let daemon = project.start_daemon();
    assert_rests_at(&project, &revisions);
    assert_ne!(key_id(), lost);
    daemon.stop();

    let mut order = ["configmaps", "secrets", "dc", "rolloutpolicies", "rc"];
    for _ in 0..2 {
        let backup = order.map(|collection| (collection, back_up(&project, collection)));
        project
            .kubectl("delete dc,rc,configmaps,secrets,rolloutpolicies --all")
            .succeeds();
        let daemon = project.start_daemon();
        for (collection, objects) in backup {
            for object in objects
                .into_iter()
                .filter(|it| it.name() != "kube-root-ca.crt" && it.name() != "rolloutd-hash-key")
            {
                project.post(collection, object);
            }
            if collection == "dc" {
                project.await_that("dc/web", "to be observed", |dc| {
                    dc["status"]["state"].is_string()
                });
            }
        }
        project.await_state("web", "Healthy");
        assert_rests_at(&project, &revisions);
        wait_until("each copy to have its revision as owner", || {
            let mut owners: Vec<_> = project
                .list(COPIES)
                .iter()
                .map(|it| it.names("/metadata/ownerReferences").concat())
                .collect();
            owners.sort();
            owners == revisions
        });
        assert_eq!(project.names(COPIES), copies);
        daemon.stop();
        order.reverse();
    }
}

#[test]
fn a_config_map_that_configs_share_rolls_each_out_once_and_watches_run_only_while_needed() {
    let project = Project::with_executor("controller");
    let watches = || {
        let series = r#"rolloutd_api_requests_total{code="200",resource="secrets",verb="watch"}"#;
        project.daemon().metric(series)
    };
    project.deploy(&config("plain"));
    assert_eq!(watches(), None);
    let names = Vec::from_iter((0..12).map(|number| format!("app{number}")));
    deploy(&project, &reading(&names[0]));
    names.iter().for_each(|name| project.apply(&reading(name)));
    names
        .iter()
        .for_each(|name| drop(project.completes(&format!("{name}-1"))));
    apply(&project, settings("second"));
    for name in &names {
        assert_has(
            &project.rolloutd(&format!("status {name}")).succeeds(),
            &format!("{name}-2 is rolled out"),
        );
    }
    assert!(watches().is_some());

    let copies = r#"rolloutd_watch_silence_seconds{feed="copies"}"#;
    assert!(project.daemon().metric(copies).is_some());
    project.kubectl("delete dc --all").succeeds();
    wait_until("the watch to stop", || {
        project.daemon().metric(copies).is_none()
    });
}

#[test]
fn without_the_right_to_secrets_only_a_policy_that_tracks_one_is_held_back() {
    let project = Project::without_daemon();
    let kubeconfig = project.daemon_kubeconfig();
    project.withhold_secrets();
    let can_i = format!(
        "auth can-i watch secrets --as system:serviceaccount:{}:rolloutd",
        project.namespace
    );
    wait_until("the right to go", || {
        project.kubectl(&can_i).outcome().0 == 1
    });
    let _daemon = Daemon::start(&kubeconfig, &["--namespace", &project.namespace]);
    apply(&project, settings("first"));
    apply(&project, database(PASSWORDS[0]));
    project.set_policy(everything());
    project.apply(&reading("web"));
    project.await_message("web", "the ClusterRole rolloutd-secrets");
    project.rolloutd("status web").exits(5);

    project.set_policy(json!({"track": {"configMaps": ["settings"]}}));
    project.rolloutd("status web").succeeds();
}

#[test]
fn undo_refuses_content_that_is_lost_and_status_says_when_old_content_runs() {
    let project = Project::new();
    deploy(&project, &reading("web"));
    let first_copy = project.names(COPIES).remove(0);
    for mode in ["second", "third"] {
        apply(&project, settings(mode));
        project.rolloutd("status web").succeeds();
    }
    project.delete(&format!("configmaps/{first_copy}"));
    let refusal = project.rolloutd("undo web --to-revision 1").exits(1);
    assert_has(&refusal, &format!("its copy {first_copy} is gone"));

    project.rolloutd("undo web").succeeds();
    let status = project.rolloutd("status web").exits(0);
    assert_has(&status, "older content than the ConfigMap settings");
    assert_eq!(mode_of(&project, "web-4"), "second");
}
