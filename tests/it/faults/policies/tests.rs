//! Each judge tells a sound history from one that breaks its promise.

use chrono::{TimeDelta, Utc};
use testbed::Change;

use super::history::History;
use super::promises::*;
use crate::kit::*;

fn object(kind: &str, name: &str, annotations: Value, spec: Value) -> Value {
    let as_text = |(key, value): (&String, &Value)| {
        (
            key.clone(),
            value.as_str().map_or(value.to_string(), str::to_owned),
        )
    };
    let annotations = Value::from_iter(annotations.as_object().unwrap().iter().map(as_text));
    json!({"kind": kind, "metadata": {"name": name, "annotations": annotations}, "spec": spec})
}

fn template(image: &str) -> Value {
    json!({"spec": {"containers": [{"image": image, "envFrom": [{"configMapRef": {"name": "copy"}}]}]}})
}

fn revision(number: u8, replicas: u8, image: &str, annotations: Value) -> Value {
    let spec = json!({"replicas": replicas, "template": template(image)});
    object(
        "ReplicationController",
        &format!("web-{number}"),
        annotations,
        spec,
    )
}

/// `web-2`, at this position of one step.
fn at(position: u8, step: &Value, gate: &Value, promoted: u8) -> Value {
    let steps = json!({"position": position, "steps": [step], "gates": {"gates": [gate]}});
    let promotion = json!({"passes": {"step": promoted}});
    revision(
        2,
        1,
        "a:2",
        json!({PHASE: "Running", "rolloutd.dev/progress": {"steps": steps}, "rolloutd.dev/promote": promotion}),
    )
}

/// Its weights have been in effect for so many seconds.
fn record(seconds: Option<i64>) -> Value {
    let settled_at = seconds.map(|it| Utc::now() - TimeDelta::seconds(it));
    json!({"rolloutd.dev/routing": {"writtenFor": {}, "settledAt": settled_at}})
}

fn live(revision: &str, settled: Option<i64>) -> Value {
    object(
        "Service",
        "web-live",
        record(settled),
        json!({"selector": {"deployment": revision}}),
    )
}

fn route(weight: u8, settled: Option<i64>) -> Value {
    let rule = json!({"backendRefs": [{"name": "web-live", "weight": weight}]});
    object(
        "HTTPRoute",
        "web",
        record(settled),
        json!({"rules": [rule]}),
    )
}

fn history(objects: &[Value]) -> History {
    let change = |object: &Value| Change {
        object: object.clone(),
        deleted: false,
        seen_at: Utc::now(),
    };
    History(objects.iter().map(change).collect())
}

#[track_caller]
fn tells_apart<T>(holds: Always, objects: impl Fn(T) -> Vec<Value>, sound: T, faulty: T) {
    assert!(history(&objects(sound)).steps().all(|it| holds(&it)));
    assert!(!history(&objects(faulty)).steps().all(|it| holds(&it)));
}

#[test]
fn requests_without_pods_or_a_drain_are_caught() {
    let pod = |ready| {
        json!({
            "kind": "Pod", "metadata": {"name": "web-1-a", "labels": {"deployment": "web-1"}},
            "status": {"conditions": [{"type": "Ready", "status": ready}]},
        })
    };
    tells_apart(
        weight_needs_pods,
        |ready| vec![pod(ready), live("web-1", None)],
        "True",
        "False",
    );
    let sized = |replicas| revision(2, replicas, "a:2", json!({}));
    tells_apart(
        drains_first,
        |age| vec![sized(1), live("web-1", Some(age)), sized(0)],
        60,
        -60,
    );
    tells_apart(
        drains_first,
        |serving| vec![sized(1), live(serving, Some(60)), sized(0)],
        "web-1",
        "web-2",
    );
    tells_apart(
        a_change_restarts_the_drain,
        |settled| vec![route(100, Some(60)), route(0, settled)],
        None,
        Some(60),
    );
    let switch = |route| vec![live("web-1", None), route, live("web-2", None)];
    tells_apart(
        services_move_when_idle,
        switch,
        route(0, Some(60)),
        route(0, None),
    );
    tells_apart(
        services_move_when_idle,
        switch,
        route(0, Some(60)),
        route(50, Some(60)),
    );
}

#[test]
fn a_step_that_is_passed_without_its_approval_or_its_evidence_is_caught() {
    let (approval, analysis) = (json!({"pause": {}}), json!({"analysis": {}}));
    let passing = |step: &Value, gate: Value, promoted| {
        vec![at(0, step, &gate, promoted), at(1, step, &gate, promoted)]
    };
    tells_apart(
        pauses_hold,
        |promoted| passing(&approval, json!({}), promoted),
        1,
        2,
    );
    let good = json!({"streak": {"good": 3}});
    let blind = json!({"streak": {"good": 3}, "noData": {}});
    tells_apart(
        steps_need_evidence,
        |gate| passing(&analysis, gate, 0),
        good,
        blind,
    );
    let counted = |periods: u8, until| {
        at(
            0,
            &analysis,
            &json!({"evidence": {"periods": periods}, "countedUntil": until}),
            0,
        )
    };
    tells_apart(
        no_period_is_counted_twice,
        |until| vec![counted(1, "1"), counted(2, until)],
        "2",
        "1",
    );
}

#[test]
fn a_refused_release_that_returns_or_is_called_ready_is_caught() {
    let ended = |phase, outcome| {
        revision(
            2,
            0,
            "a:2",
            json!({PHASE: phase, "rolloutd.dev/attempt": {"outcome": outcome}}),
        )
    };
    let next = |replicas| revision(3, replicas, "a:2", json!({}));
    tells_apart(
        refused_stays_out,
        |outcome| vec![ended("Failed", outcome), next(0), next(1)],
        "superseded",
        "cancelled",
    );
    let in_phase = |phase| revision(3, 1, "a:2", json!({PHASE: phase}));
    tells_apart(
        refused_stays_out,
        |phase| {
            vec![
                ended("Failed", "cancelled"),
                in_phase(phase),
                in_phase(phase),
            ]
        },
        "Complete",
        "Running",
    );
    let mut config = object(
        "DeploymentConfig",
        "web",
        json!({}),
        json!({"template": template("a:2")}),
    );
    config["status"] = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    tells_apart(
        ready_means_complete,
        |phase| vec![ended(phase, ""), config.clone(), config.clone()],
        "Complete",
        "Failed",
    );
}

#[test]
fn an_end_with_weight_content_or_a_copy_astray_is_caught() {
    let config = object("DeploymentConfig", "web", json!({}), json!({"replicas": 2}));
    let sound = [config, revision(2, 2, "a:2", json!({PHASE: "Complete"}))];
    let config_maps = |value: &str, owner: &str| {
        let metadata = json!({"name": "copy", "labels": {"rolloutd.dev/copy-for": "web"}, "ownerReferences": [{"name": owner}]});
        [
            json!({"metadata": {"name": "web"}, "data": "new"}),
            json!({"metadata": metadata, "data": value}),
        ]
    };
    let holds = |promise: Settled, objects: &[Value], config_maps: [Value; 2]| {
        promise(&history(objects).end(), &config_maps)
    };
    for promise in [
        weight_settles,
        last_content_is_tried,
        copies_belong_to_their_users,
    ] {
        assert!(holds(promise, &sound, config_maps("new", "web-2")));
    }
    let pinned = [&sound[..], &[live("web-1", None)]].concat();
    assert!(!holds(weight_settles, &pinned, config_maps("new", "web-2")));
    assert!(!holds(
        last_content_is_tried,
        &sound,
        config_maps("old", "web-2")
    ));
    assert!(!holds(
        copies_belong_to_their_users,
        &sound,
        config_maps("new", "web-1")
    ));
}

#[test]
fn a_replica_set_may_have_pods_only_if_it_has_a_run() {
    let mut set = object("ReplicaSet", "web-a", json!({}), json!({"replicas": 1}));
    let holds = |set: &Value| {
        let change = Change {
            object: set.clone(),
            deleted: false,
            seen_at: Utc::now(),
        };
        History(vec![change])
            .steps()
            .all(|it| only_admitted_templates_run(&it))
    };
    assert!(!holds(&set));
    set["metadata"]["labels"]["deployment"] = json!("web-1");
    assert!(holds(&set));
}
