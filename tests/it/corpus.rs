//! Real configs, from a folder of YAML or JSON files that each hold one config and its streams.
//!
//! Their tags are supplied by reference, so no registry is contacted, and the simulated node runs
//! none of their commands.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use strum::IntoEnumIterator;

use crate::kit::*;

const NO_DEPLOYER_POD: &str = "deploy.openshift.io/deployer-pod.ignore";
const CONTAINER_LISTS: [&str; 2] = ["/spec/initContainers", "/spec/containers"];

/// Why a config cannot complete on the test cluster, whatever rolloutd does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter)]
enum OwnFault {
    Paused,
    WantsNoDeployerPod,
    MissingPriorityClass,
    /// The test cluster allows no privileged container.
    Privileged,
    ContainerWithoutImage,
    InvalidTemplate,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Complete,
    Stopped(OwnFault),
    /// With what `rolloutd status` said.
    Unexplained(String),
}

/// What `check --fix` makes of a file.
pub fn fixed(file: &Path) -> Vec<Value> {
    serde_saphyr::from_multiple(&rolloutd().args(["check", "--fix"]).arg(file).outcome().1).unwrap()
}

pub fn objects(documents: Vec<Value>) -> Vec<Value> {
    documents
        .into_iter()
        .flat_map(|it| {
            if it["items"].is_array() {
                it.list("/items").to_vec()
            } else {
                vec![it]
            }
        })
        .collect()
}

pub fn place(project: &Project, mut object: Value) -> Value {
    object["metadata"]["namespace"] = json!(project.namespace);
    object
}

/// The API's refusal of the config as `oc` sends it: its group set, and unknown fields ignored.
fn refusal(project: &Project, file: &Path) -> Option<String> {
    let options = serde_saphyr::options! { legacy_octal_numbers: true };
    let documents =
        serde_saphyr::from_multiple_with_options(&std::fs::read_to_string(file).unwrap(), options)
            .unwrap();
    let mut config = place(
        project,
        objects(documents)
            .into_iter()
            .find(|it| it["kind"] == "DeploymentConfig")
            .unwrap(),
    );
    config["apiVersion"] = json!("apps.openshift.io/v1");
    config["metadata"]["resourceVersion"] = Value::Null;
    project
        .api
        .post(
            &project.path("dc?dryRun=All&fieldValidation=Ignore"),
            &config,
        )
        .err()
        .map(|refusal| refusal.message)
}

/// Creates the file's config after `check --fix`, and returns it as it is stored.
fn start(project: &Project, file: &Path) -> Value {
    let ours = |it: &Value| matches!(it.text("/kind"), "DeploymentConfig" | "ImageStream");
    let items: Vec<_> = objects(fixed(file))
        .into_iter()
        .filter(ours)
        .map(|it| place(project, it))
        .collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    project
        .kubectl("apply --validate=strict --dry-run=server -f -")
        .input(&list.to_string())
        .succeeds();

    let mut config = items
        .into_iter()
        .find(|it| it["kind"] == "DeploymentConfig")
        .unwrap();
    let triggers = config
        .pointer_mut("/spec/triggers")
        .and_then(Value::as_array_mut);
    for from in triggers
        .into_iter()
        .flatten()
        .filter_map(|trigger| trigger.pointer_mut("/imageChangeParams/from"))
    {
        from["namespace"] = json!(project.namespace);
        project
            .rolloutd(&format!(
                "tag localhost/app:1 {} --reference --source docker",
                from.text("/name")
            ))
            .outcome();
    }
    // What the application's other manifests would supply.
    let pod = &config["spec"]["template"]["spec"];
    if let Some(account) = pod["serviceAccountName"]
        .as_str()
        .or(pod["serviceAccount"].as_str())
    {
        let _ = project.api.post(
            &project.path("serviceaccounts"),
            &json!({"metadata": {"name": account}}),
        );
    }
    project.post("dc", config)
}

impl OwnFault {
    /// Whether rolloutd's `message` names this fault, and the config really has it. The message
    /// alone would excuse a fault that rolloutd itself had put into the revision.
    fn explains(self, project: &Project, config: &Value, message: &str) -> bool {
        match self {
            OwnFault::Paused => message.contains("paused") && config["spec"]["paused"] == true,
            OwnFault::WantsNoDeployerPod => {
                message.contains(NO_DEPLOYER_POD) && config.annotation(NO_DEPLOYER_POD).is_some()
            }
            OwnFault::MissingPriorityClass => {
                let class = config.text("/spec/template/spec/priorityClassName");
                message.contains(&format!("no PriorityClass with name {class} was found"))
            }
            OwnFault::Privileged => {
                message.contains("privileged: Forbidden: disallowed by cluster policy")
                    && is_template_refused(project, config)
            }
            OwnFault::ContainerWithoutImage => containers_without_image(config)
                .any(|name| message.contains(&format!("{name:?} has no image"))),
            OwnFault::InvalidTemplate => {
                message.starts_with("cannot create replication controller")
                    && is_template_refused(project, config)
            }
        }
    }
}

/// The containers that have no image, and no trigger that would give them one.
fn containers_without_image(config: &Value) -> impl Iterator<Item = &str> {
    let is_triggered = |name: &&str| {
        config
            .list("/spec/triggers")
            .iter()
            .flat_map(|trigger| trigger.list("/imageChangeParams/containerNames"))
            .any(|triggered| triggered == name)
    };
    CONTAINER_LISTS
        .iter()
        .flat_map(|list| config["spec"]["template"].list(list))
        .filter(|container| container.text("/image").trim().is_empty())
        .map(|container| container.text("/name"))
        .filter(move |name| !is_triggered(name))
}

/// Whether the API server refuses the config's own template, once it has the label and the images
/// that a revision would add.
fn is_template_refused(project: &Project, config: &Value) -> bool {
    let mut template = config["spec"]["template"].clone();
    json_patch::merge(
        &mut template,
        &json!({"metadata": {"labels": {"deployment": "probe"}}}),
    );
    for list in CONTAINER_LISTS {
        let containers = template.pointer_mut(list).and_then(Value::as_array_mut);
        for container in containers.into_iter().flatten() {
            container["image"] = json!("localhost/app:1");
        }
    }
    let revision = json!({"metadata": {"name": "probe"}, "spec": {"template": template}});
    let reply = project.api.post(&project.path("rc?dryRun=All"), &revision);
    reply.is_err_and(|refusal| matches!(refusal.code, 400 | 422))
}

fn outcome(project: &Project, config: &Value) -> Outcome {
    const HELD_BACK: i32 = 5;
    const STILL_RUNNING: i32 = 6;
    let name = config.name();
    let own_fault =
        |message: &str| OwnFault::iter().find(|fault| fault.explains(project, config, message));
    let mut tried_by_hand = false;
    let what = format!("{name} in {} to complete or say why not", project.namespace);
    wait_for(&what, || {
        let status = format!("status {name} --timeout 2s -o json");
        let (code, report, _) = project.rolloutd(&status).outcome();
        let report: Value = serde_json::from_str(&report).unwrap();
        if code == 0 {
            return Some(Outcome::Complete);
        }
        if code == STILL_RUNNING {
            // Any other diagnosis may be a passing one, so the wait goes on.
            return own_fault(report.text("/rollout/diagnosis")).map(Outcome::Stopped);
        }
        // A config with no automatic trigger is held back until someone starts it.
        if code == HELD_BACK && !tried_by_hand {
            tried_by_hand = true;
            if project.rolloutd(&format!("latest {name}")).outcome().0 == 0 {
                return None;
            }
        }
        let message = report.text("/message");
        Some(match own_fault(message) {
            Some(fault) => Outcome::Stopped(fault),
            None => Outcome::Unexplained(message.to_owned()),
        })
    })
}

pub fn files() -> Vec<PathBuf> {
    let folder = std::env::var_os("ROLLOUTD_CORPUS").expect("ROLLOUTD_CORPUS names no folder");
    let is_manifest = |file: &Path| {
        file.extension()
            .is_some_and(|it| ["yaml", "yml", "json"].contains(&it.to_str().unwrap()))
    };
    let files = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    files.filter(|file| is_manifest(file)).collect()
}

#[test]
#[ignore = "needs a folder of configs: run by `make test-corpus CORPUS=FOLDER`"]
fn real_configs_are_accepted_and_complete_or_name_their_own_fault() {
    let files = files();
    let first = Project::on(Site::installed);
    let kubeconfig = first
        .site
        .cluster
        .kubeconfig_for("rolloutd-system", "rolloutd")
        .unwrap();
    let daemon = Daemon::start(&kubeconfig, &[]);
    // If the probe refused every template, it would excuse every revision that cannot be created.
    assert!(!is_template_refused(&first, &config("web").triggered().0));

    let mut refused = BTreeMap::new();
    let mut outcomes = BTreeMap::<Outcome, Vec<_>>::new();
    for batch in files.chunks(20) {
        let mut started = vec![];
        for file in batch {
            let project = first.neighbour();
            match refusal(&project, file) {
                Some(why) => drop(refused.insert(file, why)),
                None => started.push((file, start(&project, file), project)),
            }
        }
        for (file, config, project) in &started {
            outcomes
                .entry(outcome(project, config))
                .or_default()
                .push(*file);
        }
    }
    let accepted = files.len() - refused.len();
    let complete = outcomes.remove(&Outcome::Complete).unwrap_or_default();
    let completed = complete.len();
    println!("Refused: {refused:#?}\nNot complete: {outcomes:#?}");
    println!(
        "Of {} configs, {accepted} were accepted and {completed} completed",
        files.len()
    );

    assert!(
        accepted * 100 >= files.len() * 97,
        "under 97% were accepted"
    );
    assert!(completed > 0, "no config completed");
    let stopped: Vec<_> = outcomes.values().flatten().copied().collect();
    let stops = outcomes.clone();
    outcomes.retain(|outcome, _| matches!(outcome, Outcome::Unexplained(_)));
    assert!(
        outcomes.is_empty(),
        "these stopped through no fault of their own: {outcomes:#?}"
    );

    // No file may pass the check, and then be refused.
    let check = |file: &PathBuf| rolloutd().args(["check", "--fix"]).arg(file).outcome();
    let mut overlooked: Vec<_> = refused
        .keys()
        .filter(|file| rolloutd().arg("check").arg(file).outcome().0 == 0)
        .collect();
    for (outcome, files) in &stops {
        overlooked.extend(files.iter().filter(|file| match outcome {
            Outcome::Stopped(OwnFault::Paused | OwnFault::WantsNoDeployerPod) => false,
            // What the cluster has or allows is more than the check can know, so these are warnings.
            Outcome::Stopped(OwnFault::Privileged) => {
                !check(file).2.contains("securityContext.privileged")
            }
            Outcome::Stopped(OwnFault::MissingPriorityClass) => {
                !check(file).2.contains("names the PriorityClass")
            }
            _ => check(file).0 == 0,
        }));
    }
    assert_eq!(overlooked, Vec::<&&PathBuf>::new());
    let doubted: Vec<_> = complete.iter().filter(|file| check(file).0 != 0).collect();
    println!("Complete, although the check has an error: {doubted:#?}");

    // The API for `oc` also judges the template, and must not refuse one that can run.
    daemon.stop();
    let address = first.site.route_oc_api_to_loopback();
    let _daemon = Daemon::start(&kubeconfig, &["--oc-api", &address]);
    first.site.await_oc_api();
    let refused_at_apply = |files: &[&PathBuf]| -> BTreeMap<PathBuf, String> {
        let refusals = files
            .iter()
            .filter_map(|file| Some((file.to_path_buf(), refusal(&first, file)?)));
        refusals.collect()
    };
    assert_eq!(refused_at_apply(&complete), BTreeMap::new());
    println!("Refused at apply: {:#?}", refused_at_apply(&stopped));
}
