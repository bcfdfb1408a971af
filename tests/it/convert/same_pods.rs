//! Compares the pods that a config makes with those that its Deployment makes.

use std::collections::BTreeMap;

use crate::kit::*;

/// The labels and annotations by which a pod names its revision, or the workload that has that.
const OF_REVISION: [&str; 8] = [
    "deployment",
    "pod-template-hash",
    "openshift.io/deployment.name",
    "openshift.io/deployment-config.name",
    "openshift.io/deployment-config.latest-version",
    "openshift.io/deployer-pod-for.name",
    "rolloutd.dev/deployment",
    "rolloutd.dev/revision-uid",
];

/// The template of the first revision's pods, and each of its hooks' pods, by name.
pub fn made_in(project: &Project, revisions: &str) -> BTreeMap<String, Value> {
    let template = project.list(revisions).remove(0)["spec"]["template"].take();
    let hooks = project
        .list("pods")
        .into_iter()
        .filter(|it| it.name().contains("-hook-"));
    let pods = hooks
        .map(|it| (it.name().to_owned(), it))
        .chain([("template".to_owned(), template)]);
    pods.map(|(name, pod)| (name, comparable(project, &pod)))
        .collect()
}

fn comparable(project: &Project, pod: &Value) -> Value {
    // The API server names the volume of the account's token at random.
    let token = pod
        .names("/spec/volumes")
        .into_iter()
        .find(|it| it.starts_with("kube-api-access-"));
    let text = pod
        .to_string()
        .replace(token.unwrap_or("kube-api-access"), "kube-api-access");
    let pod: Value =
        serde_json::from_str(&text.replace(&format!("{:?}", project.namespace), "\"\"")).unwrap();
    let marks = |key: &str| {
        let all = pod["metadata"][key].as_object().into_iter().flatten();
        Value::from_iter(
            all.filter(|(key, _)| !OF_REVISION.contains(&key.as_str()))
                .map(|(key, it)| (key.clone(), it.clone())),
        )
    };
    json!({"labels": marks("labels"), "annotations": marks("annotations"), "spec": pod["spec"]})
}
