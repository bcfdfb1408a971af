//! The commands that people and release jobs run.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use testbed::Proxy;

use crate::kit::*;

fn json_of(command: &mut Command, code: i32) -> Value {
    serde_json::from_str(&command.args(["-o", "json"]).exits(code)).unwrap()
}

#[test]
fn a_release_goes_through_every_command() {
    let project = Project::new();
    let run = |words: &str| project.rolloutd(words);
    let web = config("web")
        .replicas(2)
        .rolling(json!({"pre": hook("Abort", &["migrate"])}));
    project.apply(&web);
    let output = run("status dc/web").succeeds();
    assert_has(&output, "  pre hook succeeded\n");
    assert!(
        output.ends_with("  2 of 2 new pods available, 0 old\nweb-1 is rolled out\n"),
        "{output}"
    );
    assert_has(
        &run("logs web").succeeds(),
        "simulating localhost/app:1 migrate\n",
    );
    assert_has(&run("undo web").exits(1), "no earlier Complete revision");
    assert_has(
        &run("retry web").exits(1),
        "revision 1 is Complete; to start a new rollout run: rolloutd -n",
    );

    project.apply(
        &web.clone()
            .image("exit-42")
            .container(json!({"args": ["new"]}))
            .rolling(json!({"timeoutSeconds": 5})),
    );
    let output = run("status web").exits(3);
    assert_has(
        &output,
        r#"  held up: new pods: "main" exited with code 42"#,
    );
    assert_has(&output, "web-2 failed: no progress for 5s");
    run("status web --revision 1").succeeds();
    assert_has(
        &run("status web --revision 9").exits(1),
        "there is no revision 9",
    );

    let table = run("history web").succeeds();
    let rows: Vec<Vec<_>> = table
        .lines()
        .map(|line| line.split_whitespace().collect())
        .collect();
    assert_eq!(
        rows[0],
        ["REVISION", "OUTCOME", "CAUSE", "AGE", "TOOK", "IMAGES"]
    );
    assert_eq!(
        rows[1][..5],
        ["1", "Complete", "(active)", "config", "change"]
    );
    assert_eq!(
        (rows[2][1], rows[2].last()),
        ("Failed", Some(&"localhost/app:exit-42"))
    );
    let changes = run("history web --revision 2").succeeds();
    assert!(
        changes
            .lines()
            .any(|line| line.starts_with('+') && line.contains("localhost/app:exit-42")),
        "{changes}"
    );
    assert!(json_of(&mut run("history web"), 0)[1]["seconds"].as_u64() >= Some(5));

    let before = project.get("dc/web");
    assert_has(
        &run("undo web --dry-run").succeeds(),
        "Rolling back to revision 1 as web-3 (dry run)",
    );
    assert_eq!(project.get("dc/web")["spec"], before["spec"]);
    run("undo web").succeeds();
    assert_eq!(json_of(&mut run("status web"), 0)["rollout"]["revision"], 3);
    assert_eq!(
        project.get("dc/web")["spec"]["template"],
        web.0["spec"]["template"]
    );
    assert_has(
        &run("undo web --to-revision 1").succeeds(),
        "already has the template",
    );

    project.apply(
        &web.clone()
            .rolling(json!({"pre": hook("Abort", &["hold"])})),
    );
    assert_eq!(json_of(&mut run("latest web"), 0)["revision"], 4);
    project.await_running("web-4-hook-pre");
    assert_has(
        &run("latest web").exits(1),
        "the rollout of revision 4 has not ended",
    );
    assert_has(&run("status web --timeout 1s").exits(6), "timed out: web-4");
    run("cancel web").succeeds();
    assert_has(
        &run("status web").exits(4),
        "web-4 was stopped: cancelled by the user",
    );
    assert_has(&run("cancel web").succeeds(), "No rollout is running");

    run("retry web").succeeds();
    let logs = run("logs web").stdout(Stdio::piped()).spawn().unwrap();
    project.await_that("pods/web-4-hook-pre", "to be retried", |pod| {
        pod.annotation("rolloutd.dev/ticket") == Some("1.0")
    });
    project.finish("web-4-hook-pre", 0);
    run("status web").succeeds();
    assert!(
        String::from_utf8(logs.wait_with_output().unwrap().stdout)
            .unwrap()
            .ends_with("--> Success\n")
    );
    assert_has(
        &run("logs web --revision 1").exits(1),
        "revision 1 has no logs",
    );

    run("pause web").succeeds();
    project.patch(
        "dc/web",
        json!({
            "spec": {
                "strategy": {"rollingParams": {"pre": null}},
                "template": {"spec": {"hostname": "a"}},
            },
        }),
    );
    assert_has(&run("status web").exits(5), "To go on run: rolloutd -n");
    run("resume web").succeeds();
    assert_has(&run("status web").succeeds(), "web-5 is rolled out");
    assert_eq!(project.reconciled("web")["status"]["latestVersion"], 5);
}

#[test]
fn without_a_trigger_a_change_is_held_back_and_an_undo_still_rolls_out() {
    let project = Project::new();
    let web = config("web").spec(json!({"triggers": []}));
    for tag in ["1", "2"] {
        project.apply(&web.clone().image(tag));
        assert_has(
            &project.rolloutd("status web").exits(5),
            "To start a rollout run:",
        );
        project.rolloutd("latest web").succeeds();
        project.rolloutd("status web").succeeds();
    }
    project.rolloutd("undo web").succeeds();
    assert_has(
        &project.rolloutd("status web").succeeds(),
        "web-3 is rolled out",
    );
    assert_eq!(project.get("rc/web-3").image(), "localhost/app:1");
}

#[test]
fn status_does_not_take_the_last_success_for_that_of_a_change_that_no_daemon_has_seen() {
    let project = Project::without_daemon();
    let daemon = project.start_daemon();
    project.deploy(&config("web"));
    daemon.stop();
    project.apply(&config("web").image("2"));
    assert_has(
        &project.rolloutd("status web --timeout 7s").exits(6),
        "to see whether it is running run: kubectl",
    );
}

#[test]
fn status_outlasts_watches_that_fail() {
    let project = Project::new();
    project.apply(&config("web").holding("ready"));
    let watches = Arc::new(AtomicU32::new(0));
    let count = watches.clone();
    let judge = move |call: &Call| {
        if !call.path.contains("watch=true") {
            return Treatment::Forward;
        }
        match count.fetch_add(1, Ordering::SeqCst) {
            0..4 => Treatment::Refuse(500),
            4..8 => Treatment::Refuse(410),
            _ => Treatment::Forward,
        }
    };
    let proxy = Proxy::start(&project.site.cluster.admin_kubeconfig(), judge).unwrap();
    let mut status = project
        .rolloutd("status web")
        .arg("--kubeconfig")
        .arg(proxy.kubeconfig())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the watches to fail", || watches.load(Ordering::SeqCst) > 8);
    project.release_pods("web-1", 1);
    assert!(status.wait().unwrap().success());
}

#[test]
fn errors_say_what_to_do_next() {
    let project = Project::without_daemon();
    assert_has(
        &project.rolloutd("status web").exits(1),
        "to list what rolloutd looks after run: rolloutd -n",
    );
    assert_has(
        &project.rolloutd("status statefulset/web").exits(2),
        "expected NAME, deploy/NAME or dc/NAME",
    );
    assert_has(
        &project.rolloutd("history web --context nowhere").exits(1),
        "nowhere",
    );

    project.apply(&config("web"));
    let viewer = project
        .site
        .cluster
        .kubeconfig_for(&project.namespace, "default")
        .unwrap();
    // The namespace comes from the kubeconfig's context.
    let as_viewer = |verb: &str| {
        rolloutd()
            .args([verb, "web", "--kubeconfig"])
            .arg(&viewer)
            .outcome()
    };
    assert_has(&as_viewer("history").2, "ask for the role `view`");
    project
        .kubectl(&format!(
            "create rolebinding view --clusterrole view --serviceaccount {}:default",
            project.namespace
        ))
        .succeeds();
    wait_until("the binding", || as_viewer("history").0 == 0);
    assert_has(&as_viewer("pause").2, "cannot patch resource");
}

#[test]
fn it_is_a_kubectl_plugin_and_completes_in_a_shell() {
    let project = Project::new();
    project.deploy(&config("web"));
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(ROLLOUTD, folder.path().join("kubectl-dc")).unwrap();
    let mut kubectl = project.site.cluster.kubectl();
    kubectl
        .env("PATH", folder.path())
        .args(["dc", "-n", &project.namespace, "latest", "web"]);
    assert_has(
        &kubectl.succeeds(),
        &format!("run: kubectl dc -n {} status web", project.namespace),
    );

    let complete = "COMP_WORDS=(rolloutd undo --to); COMP_CWORD=2; \
                    _rolloutd rolloutd --to undo; echo $COMPREPLY";
    let script = rolloutd().args(["completions", "bash"]).succeeds() + complete;
    assert_eq!(
        Command::new("bash").input(&script).succeeds(),
        "--to-revision\n"
    );
}
