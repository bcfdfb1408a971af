//! What the API server makes of a policy.

use super::*;

#[test]
fn a_policy_that_cannot_work_is_refused_at_apply_with_the_reason() {
    let project = Project::without_daemon();
    let steps = |steps| json!({ "steps": steps });
    let traffic = |fields| {
        let mut spec = routed(json!([]));
        json_patch::merge(&mut spec["traffic"], &fields);
        spec
    };
    let freeze = |fields| {
        let mut freeze =
            json!({"schedule": "0 16 * * FRI", "duration": "64h", "timeZone": "Europe/Berlin"});
        json_patch::merge(&mut freeze, &fields);
        json!({"freeze": [freeze]})
    };
    for schedule in [
        "0 16 * * FRI",
        "0-45 08-17 2-31 2-12 SAT-SUN",
        "0 0 29 feb *",
        "0 0 30 2 mon-fri",
    ] {
        project.set_policy(freeze(json!({"schedule": schedule})));
    }
    for (spec, why) in [
        (
            steps(json!([{}])),
            "needs exactly one of setWeight, pause, hook and analysis",
        ),
        (
            steps(json!([{"setWeight": 5, "pause": {}}])),
            "needs exactly one of",
        ),
        (
            steps(json!([{"setWeight": 101}])),
            "less than or equal to 100",
        ),
        (
            steps(json!([{"setWeight": 50}, {"pause": {}}, {"setWeight": 5}])),
            "may not be lower",
        ),
        (
            steps(json!([{"setWeight": 5, "replicas": 2}])),
            "replicas needs traffic",
        ),
        (
            switched(json!([{"pause": {}, "replicas": 2}])),
            "only beside setWeight",
        ),
        (switched(json!([{"setWeight": 50}])), "must be 0 or 100"),
        (
            steps(json!([{"pause": {"duration": "5 minutes"}}])),
            "pause.duration in body should match",
        ),
        (
            steps(json!([{"hook": {"failurePolicy": "Abort"}}])),
            "execNewPod and tagImages",
        ),
        (steps(json!(vec![json!({"pause": {}}); 51])), "at most 50"),
        (
            switched(json!([{"setWeight": 0, "replicas": "150%"}])),
            "at most 100%",
        ),
        (
            switched(json!([{"setWeight": 100, "replicas": 0}])),
            "may be 0 only",
        ),
        (
            switched(json!([{"setWeight": 100, "replicas": "00%"}])),
            "may be 0 only",
        ),
        (json!({"maxRestarts": 0}), "maxRestarts"),
        (
            freeze(json!({"schedule": "0 25 * * *"})),
            "such as 0 16 * * FRI",
        ),
        (
            freeze(json!({"schedule": "0 16 * * FRI-MON"})),
            "go upwards",
        ),
        (
            freeze(json!({"schedule": "0 12,22-06 * * *"})),
            "go upwards",
        ),
        (freeze(json!({"schedule": "0 0 1 Dec-Jan *"})), "go upwards"),
        (
            freeze(json!({"schedule": "0 0 31 11 *"})),
            "a day that does not exist",
        ),
        (
            freeze(json!({"timeZone": "Europe/Berln"})),
            "such as Europe/Berlin",
        ),
        (
            freeze(json!({"timeZone": "+02:00"})),
            "such as Europe/Berlin",
        ),
        (
            freeze(json!({"duration": null})),
            "needs either schedule and duration",
        ),
        (freeze(json!({"duration": "0h"})), "end later"),
        (json!({"freeze": [{"until": "Monday"}]}), "date-time"),
        (
            json!({"freeze": [{"from": "2027-01-02T00:00:00Z", "until": "2027-01-01T00:00:00Z"}]}),
            "end later",
        ),
        (traffic(json!({"ports": []})), "ports"),
        (
            traffic(json!({"ports": [{"port": 80}, {"port": 81}]})),
            "a name of its own",
        ),
        (
            traffic(json!({"ports": [{"port": 80, "targetPort": "8080"}]})),
            "targetPort",
        ),
        (traffic(json!({"service": "Web.live"})), "service"),
        (
            traffic(json!({"route": {"port": 81}})),
            "one of traffic.ports",
        ),
        (
            traffic(json!({"route": {"hostnames": ["https://shop.test"]}})),
            "hostnames",
        ),
        (traffic(json!({"route": {"parentRefs": []}})), "parentRefs"),
    ] {
        let refusal = project
            .try_policy(spec.clone())
            .expect_err(&spec.to_string());
        assert_eq!(refusal.code, 422);
        assert_has(&refusal.message, why);
    }
}

#[test]
fn kubectl_lists_and_explains_a_policy() {
    let project = Project::without_daemon();
    project.set_policy(routed(two_pauses()));
    let table = project.kubectl("get rolloutpolicies").succeeds();
    let row: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row[..5], ["careful", "25", "80", "public", "shop.test"]);
    let explained = project
        .kubectl("explain rolloutpolicy.spec.steps.pause")
        .succeeds();
    assert_has(&explained, "Holds the rollout at its weight");
    assert_has(&explained, "How long, such as 90s");
}

#[test]
fn every_field_reaches_the_services_and_the_route_and_is_not_written_again() {
    let project = Project::new();
    let ports = json!([
        {"name": "dns", "port": 53, "protocol": "UDP"},
        {"name": "http", "port": 80, "targetPort": "web", "appProtocol": "kubernetes.io/h2c"},
    ]);
    let parent = json!({"name": "public", "namespace": "edge", "sectionName": "https"});
    let route = json!({"parentRefs": [parent], "path": "/shop", "port": 80});
    project.set_policy(json!({"traffic": {"service": "shop", "ports": ports, "route": route}}));
    project.deploy(&web());
    project.await_object("httproutes/web");
    project.accept_routes();
    project.await_that("dc/web", "to have its policy ready", |dc| {
        dc.condition("PolicyReady")["status"] == "True"
    });
    let (service, route) = (project.get("services/shop"), project.get("httproutes/web"));
    assert_eq!(service["spec"]["ports"][0]["targetPort"], 53);
    assert_eq!(
        service["spec"]["ports"][1]["appProtocol"],
        "kubernetes.io/h2c"
    );
    assert_eq!(route.text("/spec/parentRefs/0/sectionName"), "https");
    assert_eq!(route.text("/spec/rules/0/matches/0/path/value"), "/shop");
    assert_eq!(route["spec"]["rules"][0]["backendRefs"][0]["port"], 80);

    project.reconciled("web");
    let metrics = project.daemon().metrics();
    let patches = metrics
        .lines()
        .filter(|line| line.contains("verb=\"patch\""));
    let patches: Vec<_> = patches.collect();
    assert!(
        patches
            .iter()
            .any(|line| line.contains("deploymentconfigs"))
    );
    assert!(
        !patches.iter().any(|line| line.contains("httproutes")),
        "{patches:?}"
    );
    assert_eq!(project.get("services/shop"), service);
}

#[test]
fn a_config_whose_name_no_service_may_have_gets_services_all_the_same() {
    let project = Project::new();
    project.set_policy(switched(json!([])));
    let name = format!("3.{}", "a".repeat(56));
    project.deploy(&config(&name).careful());
    project.apply(&config(&name).careful().image("2"));
    project.completes(&format!("{name}-2"));
    assert_eq!(project.list("services").len(), 2);
}
