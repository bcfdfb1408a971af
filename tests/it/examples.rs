//! The files in `examples/`, and the commands that their comments give.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use testbed::Binaries;

use crate::kit::*;

/// The exit code of `rolloutd status` at a pause for approval.
const HELD: i32 = 5;

/// The shared cluster has no Gateway API.
static SITE: LazyLock<Arc<Site>> = LazyLock::new(|| {
    let site = Site::bare();
    site.cluster.install_gateway_api().unwrap();
    site.install();
    Arc::new(site)
});

fn project() -> Project {
    Project::on(|| SITE.clone())
}

/// The indented lines of the comment at the top of an example.
fn commands_in(example: &str) -> Vec<String> {
    let text = fs::read_to_string(repository("examples").join(example)).unwrap();
    let comment = text.lines().take_while(|line| line.starts_with('#'));
    let commands = comment.filter_map(|line| line.strip_prefix("#   "));
    commands.map(str::to_owned).collect()
}

/// Runs `line` in the repository, as a user whose context names the project's namespace. Returns
/// the exit code, and all that it printed.
fn type_in(project: &Project, line: &str) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    let (kubeconfig, log) = (folder.path().join("config"), folder.path().join("log"));
    let admin = fs::read(project.site.cluster.admin_kubeconfig()).unwrap();
    let mut settings: Value = serde_json::from_slice(&admin).unwrap();
    settings["contexts"][0]["context"]["namespace"] = json!(project.namespace);
    fs::write(&kubeconfig, settings.to_string()).unwrap();

    let mut path = vec![
        Path::new(ROLLOUTD).with_file_name(""),
        Binaries::locate().unwrap().dir().to_owned(),
    ];
    path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
    let kubectl = project.site.cluster.kubectl();
    let mut shell = Command::new("bash");
    shell
        .args(["-o", "pipefail", "-c", line])
        .envs(kubectl.get_envs().filter_map(|(key, it)| Some((key, it?))))
        .env("KUBECONFIG", kubeconfig)
        .env("PATH", std::env::join_paths(path).unwrap())
        .current_dir(repository(""));
    let shell = testbed::Process::spawn(shell, &log).unwrap();
    let status = wait_for(&format!("`{line}` to end"), || {
        project.accept_routes();
        shell.exited()
    });
    (status.code().unwrap(), fs::read_to_string(log).unwrap())
}

/// Types an example's commands, which must release a new image of `config` through one approval.
/// `at_pause` gets what the command before `promote` has printed.
fn follow(example: &str, config: &str, at_pause: impl Fn(&Project, &str)) -> Project {
    let project = project().with_daemon();
    let (mut pauses, mut printed) = (0, String::new());
    for line in commands_in(example) {
        if line.starts_with("rolloutd promote") {
            assert_eq!(pauses, 1, "`status` has not stopped at the pause");
            at_pause(&project, &printed);
        }
        let code;
        (code, printed) = type_in(&project, &line);
        if code == HELD && line.starts_with("rolloutd status") {
            assert_has(&printed, &format!("promote {config}"));
            pauses += 1;
        } else {
            assert_eq!(code, 0, "`{line}` printed:\n{printed}");
        }
    }
    assert_eq!(pauses, 1);
    let revision = project.get(&format!("rc/{config}-2"));
    assert_eq!(revision.phase(), "Complete");
    assert_has(revision.image(), ":1.29");
    project.await_size(&format!("{config}-1"), 0);
    project
}

fn revision_behind(project: &Project, service: &str) -> String {
    let service = project.get(&format!("services/{service}"));
    service.text("/spec/selector/deployment").to_owned()
}

fn weights_of(project: &Project, route: &str) -> Value {
    let route = project.get(&format!("httproutes/{route}"));
    let backends = route.list("/spec/rules/0/backendRefs").iter();
    backends
        .map(|backend| (backend.text("/name"), backend["weight"].clone()))
        .collect()
}

#[test]
fn the_canary_works_as_typed() {
    let project = follow("canary.yaml", "news", |project, pods| {
        assert_has(pods, "news-2");
        project.await_size("news-1", 4);
        project.await_size("news-2", 1);
        project.await_that("endpoints/news", "to have both revisions' pods", |it| {
            it.list("/subsets/0/addresses").len() == 5
        });
    });
    project.await_size("news-2", 5);
}

#[test]
fn the_blue_green_works_as_typed() {
    let project = follow("blue-green.yaml", "wiki", |project, services| {
        assert_has(services, "deployment=wiki-2");
        project.await_size("wiki-1", 2);
        project.await_size("wiki-2", 2);
        assert_eq!(revision_behind(project, "wiki-live"), "wiki-1");
        assert_eq!(revision_behind(project, "wiki-preview"), "wiki-2");
    });
    let switch = project.await_event("wiki", "TrafficShifted");
    assert_has(&switch, r#""wiki-live" from wiki-1 to wiki-2"#);
}

#[test]
fn the_canary_behind_a_route_works_as_typed() {
    let project = follow("canary-route.yaml", "store", |project, route| {
        assert_has(route, "weight: 95");
        let split = json!({"store-live": 95, "store-preview": 5});
        assert_eq!(weights_of(project, "store"), split);
        assert_eq!(revision_behind(project, "store-preview"), "store-2");
    });
    wait_until("the route to come to rest", || {
        weights_of(&project, "store") == json!({"store-live": 100})
    });
}

#[test]
fn the_deployments_work_as_typed_and_the_gate_rolls_a_faulty_image_back() {
    let project = project();
    let prometheus = project.start_prometheus();
    let _daemon = project.start_daemon_asking(&prometheus);
    for example in [
        "deployment.yaml",
        "deployment-hook.yaml",
        "deployment-gate.yaml",
    ] {
        for line in commands_in(example) {
            let (code, printed) = type_in(&project, &line);
            assert_eq!(code, 0, "`{line}` printed:\n{printed}");
        }
    }
    assert_eq!(
        project.get("pods/orders-1-hook-pre")["status"]["phase"],
        "Succeeded"
    );
    project.patch(
        "rolloutpolicies/few-errors",
        json!({"spec": {"interval": "1s"}}),
    );
    let set_image = format!("set image deployment/search main=localhost/app:{FAULTY}");
    project.kubectl(&set_image).succeeds();
    assert_has(
        &project
            .rolloutd("status deploy/search --timeout 90s")
            .exits(3),
        "the gate http-5xx",
    );
}

fn every_example_rolls_out(executor: &str) {
    let project = project();
    // No first rollout asks it anything.
    let prometheus = "http://127.0.0.1:1";
    let _daemon = project.start_daemon_with(&["--executor", executor, "--prometheus", prometheus]);
    project
        .kubectl("apply -f")
        .arg(repository("examples"))
        .succeeds();
    project
        .rolloutd("tag localhost/app:1 site:live --reference")
        .succeeds();
    let (configs, deployments) = (project.names("dc"), project.names("deployments"));
    for name in &deployments {
        project
            .rolloutd(&format!("status deploy/{name}"))
            .succeeds();
    }
    assert_eq!(
        configs.len() + deployments.len(),
        fs::read_dir(repository("examples")).unwrap().count()
    );
    configs
        .iter()
        .for_each(|name| drop(project.completes(&format!("{name}-1"))));
}

#[test]
fn every_example_rolls_out_with_deployer_pods() {
    every_example_rolls_out("pod");
}

#[test]
fn every_example_rolls_out_without_deployer_pods() {
    every_example_rolls_out("controller");
}
