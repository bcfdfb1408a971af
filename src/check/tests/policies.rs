//! What is found in a RolloutPolicy, and in the configs that name one.

use super::*;

fn policy(spec: Value) -> Value {
    json!({"apiVersion": "rolloutd.dev/v1", "kind": "RolloutPolicy", "metadata": {"name": "careful"}, "spec": spec})
}

fn careful(mut object: Value) -> Value {
    object["metadata"]["annotations"]["rolloutd.dev/policy"] = json!("careful");
    object
}

fn gated(gate: Value) -> Value {
    policy(json!({"steps": [{"setWeight": 10}, {"analysis": {}}], "gates": [gate]}))
}

#[test]
fn a_policy_is_refused_for_what_the_crd_or_the_daemon_would_refuse() {
    let mut shouted = policy(json!({}));
    shouted["kind"] = json!("ROLLOUTPOLICY");
    let mut plural = policy(json!({}));
    plural["kind"] = json!("RolloutPolicies");
    let mut early = policy(json!({}));
    early["apiVersion"] = json!("rolloutd.dev/v1alpha1");
    let compare = json!({"bad": "a", "total": "b", "margin": 0.001});
    for (object, field, words) in [
        (shouted, "kind", "no kind"),
        (
            policy(json!({"steps": [{"pause": {"duration": "5 minutes"}}]})),
            "spec.steps[0].pause.duration",
            "such as 90s",
        ),
        (plural, "kind", "no kind"),
        (early, "apiVersion", "no such kind"),
        (
            policy(json!({"steps": [{"setWeight": 101}]})),
            "spec.steps[0].setWeight",
            "at most 100",
        ),
        (
            policy(json!({"steps": [{"setWeight": 50}, {"setWeight": 10}]})),
            "spec",
            "lower than one before",
        ),
        (
            policy(json!({"steps": [{"setWeight": 5, "pause": {}}]})),
            "spec",
            "exactly one of",
        ),
        (
            gated(json!({"name": "a", "compare": compare})),
            "spec.gates[0].compare.margin",
            "at least 0.01",
        ),
        (
            gated(json!({"name": "a", "threshold": {"query": "sum(", "max": 1}})),
            "spec",
            "threshold.query",
        ),
    ] {
        let finding = only(&object);
        assert_eq!(
            (finding.severity, finding.field.as_deref()),
            (Severity::Error, Some(field))
        );
        assert!(finding.message.contains(words), "{finding:?}");
        assert!(!finding.message.contains("at line"), "{finding:?}");
    }
    let foreign =
        json!({"apiVersion": "example.com/v1", "kind": "RolloutPolicy", "spec": {"a": 1}});
    assert_eq!(found(foreign), []);
    assert_eq!(
        in_template(policy(json!({"steps": [{"setWeight": "${{P}}"}]}))),
        []
    );
}

#[test]
fn a_fix_unquotes_a_policys_numbers_and_never_drops_a_field_that_may_be_a_guard() {
    let spec = |weight: Value, wait: Value, max: Value| {
        let gate = json!({"name": "a", "threshold": {"query": "up", "max": max}});
        policy(
            json!({"steps": [{"setWeight": weight}, {"pause": {"duration": wait}}], "gates": [gate]}),
        )
    };
    let quoted = spec(json!("10"), json!("60"), json!("0.5"));
    assert_eq!(
        values(&fixed(quoted)),
        [spec(json!(10), json!(60), json!(0.5))]
    );

    let misspelt = policy(json!({"stepz": [{"pause": {}}]}));
    let finding = only(&misspelt);
    assert_eq!(
        (finding.severity, finding.fixable),
        (Severity::Error, false)
    );
    assert_eq!(values(&fixed(&misspelt)), [misspelt]);
}

#[test]
fn a_config_is_checked_against_its_policy_wherever_that_is_in_the_input() {
    let steps = policy(json!({"steps": [{"setWeight": 10}]}));
    let hook = json!({"failurePolicy": "Abort", "execNewPod": {"command": ["a"], "containerName": "side"}});
    let secrets = Vec::from_iter(
        (0..26).map(|it| json!({"secretRef": {"name": format!("s{it}"), "optional": true}})),
    );
    for (config, policy, words) in [
        (
            config(json!({"strategy": {"type": "Recreate"}})),
            &steps,
            "need the Rolling strategy",
        ),
        (
            config(json!({})),
            &policy(json!({"steps": [{"hook": hook}]})),
            "the hook in step 1",
        ),
        (
            container(json!({"envFrom": secrets})),
            &policy(json!({"track": {"secrets": ["*"]}})),
            "more than 25",
        ),
    ] {
        let config = careful(config);
        for text in [
            format!("{config}\n---\n{policy}"),
            format!("{policy}\n---\n{config}"),
        ] {
            let finding = only(text);
            assert_eq!(finding.object.as_deref(), Some("DeploymentConfig/web"));
            assert!(
                finding.severity == Severity::Error && finding.message.contains(words),
                "{finding:?}"
            );
        }
    }
    let mut web = careful(config(json!({})));
    assert_eq!(found(format!("{web}\n---\n{steps}")), []);
    let mut elsewhere = steps.clone();
    web["metadata"]["namespace"] = json!("shop");
    elsewhere["metadata"]["namespace"] = json!("blog");
    assert_eq!(
        only(format!("{web}\n---\n{elsewhere}")).code,
        Code::MissingReference
    );

    let mut other = careful(config(json!({})));
    (other["apiVersion"], other["kind"]) = (json!("apps/v1"), json!("DaemonSet"));
    assert_eq!(only(other).message, "has no effect on a DaemonSet");
}

#[test]
fn traffic_is_held_to_the_service_that_it_names() {
    let input = |name: &str, port: u32, selector: Value| {
        let spec = json!({"ports": [{"port": 80}], "selector": selector});
        let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": spec});
        let route = json!({"parentRefs": [{"name": "public"}], "port": port});
        format!(
            "{}\n---\n{service}",
            policy(json!({"traffic": {"service": name, "route": route}}))
        )
    };
    assert_eq!(found(input("web", 80, json!({}))), []);
    for (input, words) in [
        (input("wbe", 80, json!({})), "not in the input"),
        (input("web", 80, json!({"app": "web"})), "has a selector"),
        (input("web", 8080, json!({})), "not a port of the Service"),
    ] {
        assert!(only(input).message.contains(words), "{words}");
    }
}

#[test]
fn a_threshold_on_a_ratio_of_counters_is_offered_its_comparison() {
    let query = r#"sum(rate(hits{code="500"}[5m])) / sum(rate(hits[5m]))"#;
    let finding = only(gated(
        json!({"name": "a", "threshold": {"query": query, "max": 0.01}}),
    ));
    assert_eq!(
        (finding.severity, finding.code),
        (Severity::Warning, Code::RatioThreshold)
    );
    assert!(
        finding
            .advice
            .unwrap()
            .ends_with(r#"compare: {bad: 'hits{code="500"}', total: 'hits'}"#)
    );
}

#[test]
fn the_examples_have_no_errors() {
    let examples = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    let (report, _) = run(sources(&[examples]), Mode::Check, None).unwrap();
    assert!(report.passes(), "{report}");
}

#[test]
fn a_deployment_is_judged_against_its_policy() {
    let deployment = |strategy: &str| {
        let labels = json!({"app": "web"});
        let pod = json!({"containers": [{"name": "main", "image": "example.com/web:1"}]});
        json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
            "spec": {
                "selector": {"matchLabels": labels},
                "strategy": {"type": strategy},
                "template": {"metadata": {"labels": labels}, "spec": pod},
            },
        })
    };
    let canary = policy(json!({"steps": [{"setWeight": 10}]}));
    let hook = json!({"failurePolicy": "Abort", "execNewPod": {"containerName": "other", "command": ["true"]}});
    let mut misplaced = deployment("RollingUpdate");
    misplaced["spec"]["template"] = careful(misplaced["spec"]["template"].take());
    let mut misspelt = deployment("RollingUpdate");
    misspelt["metadata"]["annotations"] = json!({"rolloutd.io/policy": "careful"});
    let rolling = careful(deployment("RollingUpdate"));
    for (objects, words) in [
        (vec![misspelt], Some("has no effect")),
        (vec![rolling.clone(), canary.clone()], None),
        (vec![rolling.clone()], Some("is not in the input")),
        (
            vec![careful(deployment("Recreate")), canary],
            Some("need the strategy RollingUpdate"),
        ),
        (
            vec![rolling, policy(json!({"hooks": {"pre": hook}}))],
            Some("the pre hook"),
        ),
        (vec![misplaced], Some("has no effect in the template")),
    ] {
        let input = Vec::from_iter(objects.iter().map(Value::to_string)).join("\n---\n");
        let messages = Vec::from_iter(findings(input).into_iter().map(|it| it.message));
        assert_eq!(messages.len(), usize::from(words.is_some()), "{messages:?}");
        assert!(
            words.is_none_or(|it| messages[0].contains(it)),
            "{messages:?}"
        );
    }
}

#[test]
fn a_wrong_freeze_is_an_error() {
    let freeze = |zone| json!({"schedule": "0 16 * * FRI", "duration": "64h", "timeZone": zone});
    let once = json!({"from": "2027-11-25T00:00:00Z", "until": "2027-11-30T00:00:00Z"});
    assert_eq!(
        found(policy(json!({"freeze": [freeze("Europe/Berlin"), once]}))),
        []
    );
    let finding = only(policy(json!({"freeze": [once, freeze("Berlin")]})));
    assert_eq!(finding.severity, Severity::Error);
    assert!(
        finding
            .message
            .contains(r#"freeze[1]: the timeZone "Berlin""#),
        "{finding:?}"
    );
}

#[test]
fn an_order_that_cannot_work_is_found() {
    let workload = |name: &str, after: &str| {
        let mut object = config(json!({}));
        object["metadata"] = json!({"name": name, "annotations": {"rolloutd.dev/after": after}});
        object
    };
    let list = |items: Value| json!({"apiVersion": "v1", "kind": "List", "items": items});
    let mut unguarded = workload("web", "dc/api");
    json_patch::merge(
        &mut unguarded,
        &json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "spec": {"selector": {"matchLabels": {"app": "web"}}},
        }),
    );
    assert_eq!(
        found(list(json!([
            workload("web", "dc/api"),
            workload("api", "")
        ]))),
        []
    );
    for (input, severity, words) in [
        (
            workload("web", "api"),
            Severity::Error,
            "neither deployment/NAME nor dc/NAME",
        ),
        (
            workload("web", "dc/api"),
            Severity::Warning,
            "dc/api, which is not in the input",
        ),
        (unguarded, Severity::Error, "is not guarded"),
        (
            list(json!([
                workload("web", "dc/api"),
                workload("api", "dc/web")
            ])),
            Severity::Error,
            "dc/web after dc/api after dc/web",
        ),
    ] {
        let finding = findings(input).remove(0);
        assert_eq!(finding.severity, severity);
        assert!(finding.message.contains(words), "{finding:?}");
    }
}
