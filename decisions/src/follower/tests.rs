//! What is written to a workload that has the trigger annotation.

use serde_json::{Value, json};

use super::next;
use crate::api::{FollowerKind, keys};
use crate::observed::{Kind, Observed};
use crate::plan::Action;
use crate::testing::fixtures::at;
use crate::wire::raw::Raw;
use crate::wire::{render, view};

const MAIN: &str = r#"spec.template.spec.containers[?(@.name=="main")].image"#;
const DEPLOYMENT: Kind = Kind::Follower(FollowerKind::Deployment);

fn raw(object: &Value) -> Raw {
    serde_json::from_str(&object.to_string()).unwrap()
}

fn trigger(tag: &str, path: &str) -> Value {
    json!({"from": {"kind": "ImageStreamTag", "name": tag}, "fieldPath": path})
}

fn deployment(triggers: Value) -> Value {
    let pod = json!({
        "initContainers": [{"name": "setup", "image": "old"}],
        "containers": [{"name": "proxy", "image": "proxy"}, {"name": "main", "image": " "}],
    });
    json!({
        "metadata": {"namespace": "shop", "annotations": {keys::TRIGGERS: triggers.to_string()}},
        "spec": {"template": {"spec": pod}},
    })
}

/// The patch and the number of events, while `app:live` in `namespace` is the image `app:2`.
fn written(kind: Kind, object: &Value, namespace: &str) -> Option<(Value, usize)> {
    let tag = json!({"name": "live", "reference": true, "from": {"kind": "DockerImage", "name": "app:2"}});
    let stream = json!({
        "metadata": {"namespace": namespace, "name": "app"},
        "spec": {"tags": [tag]},
        "status": {"tags": [{
            "tag": "live", "observedSource": "DockerImage app:2, by reference",
            "items": [{"dockerImageReference": "app:2"}],
        }]},
    });
    let mut seen = Observed::default();
    seen.insert(view::of(&raw(&stream), Kind::Stream).unwrap().object);
    seen.insert(view::of(&raw(object), kind).unwrap().object);
    let effect = next(&seen, at(0)).effects.pop()?;
    let Action::Follow {
        follower,
        moved,
        problem,
    } = &effect.action
    else {
        panic!("{effect:?}");
    };
    let patch = render::follow(follower, moved, problem.as_deref());
    Some((patch, effect.notices.len()))
}

#[test]
fn containers_are_named_or_counted_and_move_in_one_patch() {
    let first_init = "spec.template.spec.initContainers[0].image";
    let triggers = json!([trigger("app:live", MAIN), trigger("app:live", first_init)]);
    let (patch, events) = written(DEPLOYMENT, &deployment(triggers), "shop").unwrap();
    let expected = json!({
        "initContainers": [{"name": "setup", "image": "app:2"}],
        "containers": [{"name": "main", "image": "app:2"}],
    });
    assert_eq!((&patch["spec"]["template"]["spec"], events), (&expected, 2));
}

#[test]
fn a_cron_jobs_pod_is_two_levels_further_down() {
    let path = format!("spec.jobTemplate.{MAIN}");
    let mut object = deployment(json!([trigger("app:live", &path)]));
    object["spec"] = json!({"jobTemplate": {"spec": object["spec"]}});
    let (patch, _) = written(Kind::Follower(FollowerKind::CronJob), &object, "shop").unwrap();
    let pod = &patch["spec"]["jobTemplate"]["spec"]["template"]["spec"];
    assert_eq!(pod["containers"][0]["image"], "app:2");
}

#[test]
fn nothing_is_written_for_a_paused_trigger_or_a_current_image() {
    let mut paused = trigger("app:live", MAIN);
    paused["paused"] = json!(true);
    let mut current = deployment(json!([trigger("app:live", MAIN)]));
    current["spec"]["template"]["spec"]["containers"][1]["image"] = json!("app:2");
    for object in [deployment(json!([paused])), current] {
        assert_eq!(written(DEPLOYMENT, &object, "shop"), None);
    }
}

#[test]
fn a_problem_changes_no_image_is_reported_once_and_goes_with_the_annotation() {
    let good = trigger("app:live", MAIN);
    let mut foreign = good.clone();
    foreign["from"]["namespace"] = json!("other");
    for (triggers, cause) in [
        (json!({}), "is not a JSON list"),
        (
            json!([trigger("app:live", "spec.replicas")]),
            "must have the form",
        ),
        (
            json!([trigger("app:live", &MAIN.replace("main", "mian"))]),
            r#"names the container "mian""#,
        ),
        (
            json!([trigger(
                "app:live",
                "spec.template.spec.containers[2].image"
            )]),
            "which the pod lacks",
        ),
        (json!([good, good]), "two triggers"),
        (json!(vec![&good; 101]), "the limit is 100"),
        (json!([good]), "there is no such stream"),
        (json!([foreign]), "rolloutd.dev/readable-from"),
    ] {
        let mut object = deployment(triggers);
        let (patch, events) = written(DEPLOYMENT, &object, "other").unwrap();
        let problem = &patch["metadata"]["annotations"][keys::TRIGGER_PROBLEM];
        assert!(problem.as_str().unwrap().contains(cause), "{problem}");
        assert_eq!((&patch["spec"], events), (&Value::Null, 1));

        json_patch::merge(&mut object, &patch);
        assert_eq!(written(DEPLOYMENT, &object, "other"), None);

        let removal = json!({"metadata": {"annotations": {keys::TRIGGERS: null}}});
        json_patch::merge(&mut object, &removal);
        let (patch, _) = written(DEPLOYMENT, &object, "other").unwrap();
        json_patch::merge(&mut object, &patch);
        assert!(
            view::of(&raw(&object), DEPLOYMENT).is_none(),
            "it is still kept"
        );
    }
}
