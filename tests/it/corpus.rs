//! Real configs, from a folder of YAML or JSON files that each hold one config and its streams.
//!
//! Their tags are supplied by reference, so no registry is contacted, and the simulated node runs
//! none of their commands.

use std::collections::BTreeMap;
use std::path::Path;

use crate::kit::*;

/// What `check --fix` makes of a file.
fn fixed(file: &Path) -> Vec<Value> {
    serde_saphyr::from_multiple(&rolloutd().args(["check", "--fix"]).arg(file).outcome().1).unwrap()
}

fn objects(documents: Vec<Value>) -> Vec<Value> {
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

fn place(project: &Project, mut object: Value) -> Value {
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
    (config["apiVersion"], config["metadata"]["resourceVersion"]) =
        (json!("apps.openshift.io/v1"), Value::Null);
    project
        .api
        .post(
            &project.path("dc?dryRun=All&fieldValidation=Ignore"),
            &config,
        )
        .err()
        .map(|refusal| refusal.message)
}

/// Returns the config's name.
fn start(project: &Project, file: &Path) -> String {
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
    project.post("dc", config).name().to_owned()
}

/// `None` once it is Complete, or else what it says.
fn outcome(project: &Project, name: &str) -> Option<String> {
    // One with no automatic trigger is started by hand, once.
    let mut may_start = true;
    wait_for(
        &format!("{name} in {} to complete or say why not", project.namespace),
        || {
            let (code, report, _) = project
                .rolloutd(&format!("status {name} --timeout 2s -o json"))
                .outcome();
            let report: Value = serde_json::from_str(&report).unwrap();
            let why = match code {
                0 => return Some(None),
                5 if std::mem::take(&mut may_start)
                    && project.rolloutd(&format!("latest {name}")).outcome().0 == 0 =>
                {
                    return None;
                }
                6 => report.text("/rollout/diagnosis"),
                _ => report.text("/message"),
            };
            (!why.is_empty()).then(|| Some(why.to_owned()))
        },
    )
}

#[test]
#[ignore = "needs a folder of configs: run by `make test-corpus CORPUS=FOLDER`"]
fn real_configs_are_accepted_and_complete_or_say_why_not() {
    let folder = std::env::var_os("ROLLOUTD_CORPUS").expect("ROLLOUTD_CORPUS names no folder");
    let is_manifest = |file: &Path| {
        file.extension()
            .is_some_and(|it| ["yaml", "yml", "json"].contains(&it.to_str().unwrap()))
    };
    let files = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let files: Vec<_> = files.filter(|file| is_manifest(file)).collect();

    let first = Project::on(Site::installed);
    let kubeconfig = first
        .site
        .cluster
        .kubeconfig_for("rolloutd-system", "rolloutd")
        .unwrap();
    let _daemon = Daemon::start(&kubeconfig, &[]);
    let (mut refused, mut unfinished) = (BTreeMap::new(), BTreeMap::new());
    for batch in files.chunks(20) {
        let mut started = vec![];
        for file in batch {
            let project = first.neighbour();
            match refusal(&project, file) {
                Some(why) => drop(refused.insert(file, why)),
                None => started.push((file, start(&project, file), project)),
            }
        }
        unfinished.extend(
            started
                .iter()
                .filter_map(|(file, name, project)| Some((*file, outcome(project, name)?))),
        );
    }
    let accepted = files.len() - refused.len();
    println!("Refused: {refused:#?}\nNot complete: {unfinished:#?}");
    println!(
        "Of {} configs, {accepted} were accepted and {} completed",
        files.len(),
        accepted - unfinished.len()
    );
    assert!(accepted * 100 >= files.len() * 97 && accepted > 0);
}
