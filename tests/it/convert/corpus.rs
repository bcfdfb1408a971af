//! Real configs. No registry is contacted, and the simulated node runs none of their commands.

use std::collections::BTreeMap;
use std::path::Path;

use super::{converted, same_pods};
use crate::corpus::{files, fixed, objects, place};
use crate::kit::*;

fn apply(project: &Project, flags: &str, objects: Vec<Value>) -> Result<(), String> {
    let ours = |it: &Value| {
        matches!(
            it.text("/kind"),
            "DeploymentConfig" | "Deployment" | "RolloutPolicy"
        )
    };
    let items = Vec::from_iter(
        objects
            .into_iter()
            .filter(ours)
            .map(|it| place(project, it)),
    );
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    match project
        .kubectl(&format!("apply{flags} -f -"))
        .input(&list.to_string())
        .outcome()
    {
        (0, ..) => Ok(()),
        (_, _, errors) => Err(errors),
    }
}

/// The file's config as it can run on the test cluster: at once, with one pod, and with an image in
/// place of each trigger.
fn runnable(file: &Path) -> Value {
    let mut config = objects(fixed(file))
        .into_iter()
        .find(|it| it["kind"] == "DeploymentConfig")
        .unwrap();
    let spec = json!({"replicas": 1, "paused": null, "triggers": null, "minReadySeconds": null, "strategy": {"executor": "Controller"}});
    json_patch::merge(&mut config["spec"], &spec);
    for list in ["initContainers", "containers"] {
        let containers = config["spec"]["template"]["spec"]
            .get_mut(list)
            .and_then(Value::as_array_mut);
        containers
            .into_iter()
            .flatten()
            .for_each(|it| it["image"] = json!("localhost/app:1"));
    }
    config
}

fn start(project: &Project, config: &Value, objects: Vec<Value>) {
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
    apply(project, "", objects).unwrap();
}

#[test]
#[ignore = "needs a folder of configs: run by `make test-corpus CORPUS=FOLDER`"]
fn real_configs_convert_and_make_the_same_pods() {
    let (files, first) = (files(), Project::on(Site::installed));
    let _daemon = Daemon::start(
        &first.site.cluster.kubeconfig_for(HOME, "rolloutd").unwrap(),
        &[],
    );
    let (mut left, mut refused, mut accepted) = (BTreeMap::new(), BTreeMap::new(), vec![]);
    for file in &files {
        let (code, printed, said) = rolloutd().arg("convert").arg(file).outcome();
        if code != 0 {
            left.insert(file, said.lines().take(2).collect::<String>());
            continue;
        }
        assert_eq!(
            rolloutd().args(["convert", "-"]).input(&printed).succeeds(),
            printed
        );
        let options = serde_saphyr::options! { legacy_octal_numbers: true };
        let result = objects(serde_saphyr::from_multiple_with_options(&printed, options).unwrap());
        match apply(&first, " --validate=strict --dry-run=server", result) {
            Ok(()) => accepted.push(file),
            Err(why) => drop(refused.insert(file, why)),
        }
    }
    println!("Left as they were: {left:#?}\nRefused by the API server: {refused:#?}");
    println!(
        "Of {} configs, {} were converted and accepted",
        files.len(),
        accepted.len()
    );
    assert!(accepted.len() * 100 >= files.len() * 90, "under 90%");

    let (mut differing, mut hooks) = (vec![], 0);
    for batch in accepted.chunks(10) {
        let begin = |file: &Path| {
            let (config, before, after) = (runnable(file), first.neighbour(), first.neighbour());
            start(&before, &config, vec![config.clone()]);
            start(&after, &config, converted(std::slice::from_ref(&config)));
            (config, before, after)
        };
        let started = Vec::from_iter(batch.iter().map(|file| begin(file)));
        for (file, (config, before, after)) in batch.iter().zip(started) {
            let [old, new] =
                [(&before, "rc"), (&after, "replicasets")].map(|(project, revisions)| {
                    wait_until("the rollout to end, or to name what holds it up", || {
                        let (code, report, _) = project
                            .rolloutd(&format!("status {} --timeout 2s -o json", config.name()))
                            .outcome();
                        let report: Value = serde_json::from_str(&report).unwrap();
                        code != 6 || report["rollout"]["diagnosis"].is_string()
                    });
                    same_pods::made_in(project, revisions)
                });
            hooks += new.len() - 1;
            if old != new {
                differing.push(format!(
                    "{}:\n{}",
                    file.display(),
                    json_patch::diff(&json!(old), &json!(new))
                ));
            }
        }
    }
    println!(
        "Compared {} templates, and the pods of {hooks} hooks",
        accepted.len()
    );
    assert!(differing.is_empty(), "{}", differing.join("\n"));
}
