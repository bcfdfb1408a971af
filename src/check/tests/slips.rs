//! Slips that OpenShift let pass, or that a fix mends in a config, in the other kinds.

use super::*;

fn object(version: &str, kind: &str, spec: Value) -> Value {
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": "web"}, "spec": spec})
}

#[test]
fn a_config_change_trigger_may_have_params_left_over() {
    for params in [
        json!({}),
        json!({"automatic": true, "containerNames": ["main"]}),
    ] {
        let triggers = |kind| json!({"triggers": [{"type": kind, "imageChangeParams": params}]});
        assert_eq!(found(config(triggers("ConfigChange"))), []);
        let finding = only(config(triggers("ImageChange")));
        assert_eq!(
            finding.field.unwrap(),
            "spec.triggers[0].imageChangeParams.from"
        );
    }
}

#[test]
fn needless_quotes_are_removed_in_any_kind() {
    let manifests = |quoted: fn(Value) -> Value| {
        let template = &config(json!({}))["spec"]["template"];
        let ports = json!([{"port": quoted(json!(80)), "targetPort": quoted(json!(8080))}]);
        let route = json!({"host": "a.test", "to": {"name": "web", "weight": quoted(json!(5))}, "port": {"targetPort": 8080}});
        let job = json!({"backoffLimit": quoted(json!(1)), "template": template});
        [
            object(
                "apps/v1",
                "Deployment",
                json!({"replicas": quoted(json!(2)), "template": template}),
            ),
            object(
                "batch/v1",
                "CronJob",
                json!({"suspend": quoted(json!(true)), "jobTemplate": {"spec": job}}),
            ),
            object(
                "autoscaling/v2",
                "HorizontalPodAutoscaler",
                json!({"maxReplicas": quoted(json!(4))}),
            ),
            object(
                "policy/v1",
                "PodDisruptionBudget",
                json!({"minAvailable": quoted(json!(1))}),
            ),
            object("v1", "Service", json!({"ports": ports})),
            object("route.openshift.io/v1", "Route", route),
        ]
        .map(|object| format!("--- {object}\n"))
        .concat()
    };
    let right = values(&fixed(manifests(|value| value)));
    assert_eq!(right[5]["kind"], "Ingress");
    assert_eq!(
        values(&fixed(manifests(|value| value.to_string().into()))),
        right
    );
}

#[test]
fn a_misplaced_field_is_dropped_and_one_that_may_be_new_is_left() {
    let service = |spec| object("v1", "Service", spec);
    let slipped = service(json!({"targetPort": 80, "unheardOf": 1}));
    assert_eq!(values(&fixed(slipped)), [service(json!({"unheardOf": 1}))]);
    assert_eq!(
        only(service(json!({"unheardOf": 1}))).severity,
        Severity::Warning
    );
}

#[test]
fn no_finding_quotes_a_secret() {
    for content in [json!({"pin": 271_828}), json!("271828"), json!(271_828)] {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "stringData": content});
        assert!(!json!(findings(secret)).to_string().contains("271828"));
    }
}
