use serde_json::{Value, json};

use super::files::Outcome;
use crate::check::{Origin, Source};
use crate::yaml;

fn run(name: &str, text: impl AsRef<[u8]>) -> Outcome {
    let source = Source {
        name: name.to_owned(),
        origin: Origin::Named,
        bytes: Ok(text.as_ref().to_vec()),
    };
    super::run([source]).unwrap()
}

fn config(spec: Value) -> Value {
    let pod = json!({"containers": [{"name": "main", "image": "app:1"}]});
    let mut config = json!({
        "apiVersion": "apps.openshift.io/v1", "kind": "DeploymentConfig", "metadata": {"name": "web"},
        "spec": {"selector": {"app": "web"}, "template": {"metadata": {"labels": {"app": "web"}}, "spec": pod}},
    });
    json_patch::merge(&mut config["spec"], &spec);
    config
}

fn hook() -> Value {
    json!({"failurePolicy": "Abort", "execNewPod": {"command": ["migrate"]}})
}

/// The objects that these come to, and all that is said of them.
fn convert(objects: &[Value]) -> (Vec<Value>, String) {
    let input = Vec::from_iter(objects.iter().map(Value::to_string)).join("\n---\n");
    let outcome = run("in.yaml", input);
    let printed = outcome.as_one_stream();
    let again = run("in.yaml", &printed);
    assert_eq!(
        (again.as_one_stream(), &again.files[0].replacement),
        (printed.clone(), &None)
    );
    let objects = yaml::parse(printed.as_bytes()).unwrap().into_iter();
    (objects.map(|it| it.value).collect(), outcome.to_string())
}

#[test]
fn a_plain_config_becomes_a_deployment_under_an_empty_policy_and_an_absent_replicas_stays_absent() {
    let (objects, said) = convert(&[config(json!({}))]);
    let template = json!({
        "metadata": {"labels": {"app": "web", "deploymentconfig": "web"}},
        "spec": {"containers": [{"name": "main", "image": "app:1"}]},
    });
    let deployment = json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"name": "web", "annotations": {"rolloutd.dev/policy": "web"}},
        "spec": {"selector": {"matchLabels": {"app": "web", "deploymentconfig": "web"}}, "template": template},
    });
    let policy = json!({"apiVersion": "rolloutd.dev/v1", "kind": "RolloutPolicy", "metadata": {"name": "web"}, "spec": {}});
    assert_eq!(
        (objects, said),
        (vec![deployment, policy], "Converted 1 config.".into())
    );
}

#[test]
fn openshifts_defaults_are_spelled_out_where_those_of_kubernetes_differ() {
    for (params, min_ready, bounds, deadline) in [
        (json!({"maxSurge": 2}), 0, json!([2, 0]), json!(null)),
        (
            json!({"maxUnavailable": "0%"}),
            0,
            json!(["25%", "0%"]),
            json!(null),
        ),
        (
            json!({"maxUnavailable": 1, "timeoutSeconds": 0}),
            0,
            json!([0, 1]),
            json!(i32::MAX),
        ),
        (
            json!({"timeoutSeconds": 30}),
            5,
            json!([null, null]),
            json!(30),
        ),
    ] {
        let spec = json!({"minReadySeconds": min_ready, "strategy": {"rollingParams": params}});
        let spec = convert(&[config(spec)]).0[0]["spec"].clone();
        let own = &spec["strategy"]["rollingUpdate"];
        assert_eq!(json!([own["maxSurge"], own["maxUnavailable"]]), bounds);
        assert_eq!(spec["progressDeadlineSeconds"], deadline);
    }
}

#[test]
fn what_has_no_equal_is_named_and_stays_with_its_autoscaler_while_the_others_are_converted() {
    let target = |name| json!({"apiVersion": "apps.openshift.io/v1", "kind": "DeploymentConfig", "name": name});
    let autoscaler = |name| json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": name}, "spec": {"scaleTargetRef": target(name)}});
    for (spec, why) in [
        (json!({"test": true}), "spec.test"),
        (
            json!({"strategy": {"type": "Custom", "customParams": {"image": "a"}}}),
            "is Custom",
        ),
        (
            json!({"strategy": {"customParams": {"command": ["a"]}}}),
            "customParams",
        ),
        (json!({"selector": 5}), "spec.selector"),
        (json!({"template": null}), "spec.template"),
    ] {
        let (odd, mut api) = (config(spec), config(json!({})));
        api["metadata"]["name"] = json!("api");
        let (objects, said) = convert(&[autoscaler("web"), autoscaler("api"), odd.clone(), api]);
        assert!(
            said.contains(why) && said.ends_with("1 config, and left 1 unchanged."),
            "{said}"
        );
        assert_eq!((&objects[0], &objects[2]), (&autoscaler("web"), &odd));
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"});
        assert_eq!(objects[1]["spec"]["scaleTargetRef"], target);
    }
}

#[test]
fn nothing_is_dropped_or_changed_without_a_word() {
    let image_change = |params: Value| {
        let mut all = json!({"automatic": true, "containerNames": ["main"], "from": {"kind": "ImageStreamTag", "name": "app:1"}});
        json_patch::merge(&mut all, &params);
        json!({"triggers": [{"type": "ConfigChange"}, {"type": "ImageChange", "imageChangeParams": all}]})
    };
    for (spec, words) in [
        (json!({"selector": null}), "now has the template's labels"),
        (json!({"triggers": []}), "had no ConfigChange"),
        (
            json!({"selector": {"version": "1"}}),
            "spec.selector.version",
        ),
        (image_change(json!({"automatic": false})), "paused trigger"),
        (
            image_change(json!({"containerNames": ["gone"]})),
            "no such container",
        ),
        (
            json!({"strategy": {"rollingParams": {"updatePeriodSeconds": 30}}}),
            "no pause comes",
        ),
        (
            json!({"strategy": {"recreateParams": {"mid": hook()}}}),
            "had recreateParams",
        ),
        (
            json!({"strategy": {"resources": {"limits": {"cpu": 1}}}}),
            "had resources",
        ),
        (
            json!({"selector": {"deployment": "web"}}),
            "spec.selector.deployment",
        ),
        (
            json!({"template": {"spec": {"noSuchField": 1}}}),
            "noSuchField",
        ),
    ] {
        let (objects, said) = convert(&[config(spec)]);
        assert!(
            said.contains(words) && said.ends_with("Converted 1 config."),
            "{said}"
        );
        assert!(!objects[0].to_string().contains("noSuchField"));
    }
}

#[test]
fn a_named_policy_is_kept_or_joined_with_the_hooks_in_a_copy() {
    let steps = json!([{"setWeight": 10}]);
    let careful = json!({"apiVersion": "rolloutd.dev/v1", "kind": "RolloutPolicy", "metadata": {"name": "web"}, "spec": {"steps": steps}});
    let naming = |spec| {
        let mut config = config(spec);
        config["metadata"]["annotations"] = json!({"rolloutd.dev/policy": "web"});
        config
    };
    assert_eq!(convert(&[naming(json!({}))]).0.len(), 1);

    let hooked =
        naming(json!({"strategy": {"labels": {"a": "b"}, "rollingParams": {"pre": hook()}}}));
    assert!(
        convert(std::slice::from_ref(&hooked))
            .1
            .contains("is not in the input")
    );
    let (objects, _) = convert(&[hooked, careful.clone()]);
    assert_eq!(
        objects[0]["metadata"]["annotations"]["rolloutd.dev/policy"],
        "web-rollout"
    );
    assert_eq!(
        objects[1]["spec"],
        json!({"steps": steps, "hooks": {"pre": hook(), "labels": {"a": "b"}}})
    );
    assert_eq!(objects[2], careful);
}

const TEMPLATE: &str = "\
# The shop.
apiVersion: template.openshift.io/v1
kind: Template
metadata:
  name: shop
objects:
  # The application.
  - kind: DeploymentConfig
    apiVersion: v1
    metadata:
      name: ${NAME}
    spec:
      replicas: ${{REPLICAS}} # One for each zone.
      triggers:
        - type: ConfigChange
        # The build pushes here.
        - type: ImageChange
          imageChangeParams:
            automatic: true
            containerNames: [main]
            from: {kind: ImageStreamTag, name: '${NAME}:live'}
      template:
        metadata:
          labels:
            app: shop
        spec:
          containers:
            - name: main # Not the proxy.
  # Its Service.
  - kind: Service
    apiVersion: v1
    metadata: {name: '${NAME}'}
parameters:
  - name: NAME
  - {name: REPLICAS, value: '3'}
";

#[test]
fn a_templates_comments_order_and_parameters_survive_however_the_file_was_saved() {
    let written = run("in.yaml", TEMPLATE)
        .files
        .remove(0)
        .replacement
        .unwrap();
    let mut rest = written.as_str();
    for kept in [
        "# The shop.\n",
        "  # The application.\n  - kind: Deployment\n    apiVersion: apps/v1\n",
        r#""name": "${NAME}:live""#,
        "      replicas: ${{REPLICAS}} # One for each zone.\n",
        "# The build pushes here.\n",
        "- name: main # Not the proxy.\n              image: \" \"\n",
        "kind: RolloutPolicy",
        &TEMPLATE[TEMPLATE.find("  # Its Service").unwrap()..],
    ] {
        rest = rest
            .split_once(kept)
            .unwrap_or_else(|| panic!("{kept:?} is not next in:\n{written}"))
            .1;
    }
    let utf16 = [0xfeff]
        .into_iter()
        .chain(TEMPLATE.encode_utf16())
        .flat_map(u16::to_le_bytes);
    for saved in [
        format!("\u{feff}{}", TEMPLATE.replace('\n', "\r\n")).into_bytes(),
        TEMPLATE.trim_end().into(),
        utf16.collect(),
    ] {
        assert_eq!(
            run("in.yaml", saved).files[0].replacement.as_ref(),
            Some(&written)
        );
    }
}

#[test]
fn a_json_file_stays_json_in_its_own_order() {
    let pod = r#"{"spec": {"containers": [{"name": "main", "image": "a"}]}}"#;
    let text = format!(
        r#"{{"kind": "DeploymentConfig", "spec": {{"template": {pod}}}, "apiVersion": "v1", "metadata": {{"name": "web"}}}}"#
    );
    let written = run("web.json", text).files.remove(0).replacement.unwrap();
    let list: Value = serde_json::from_str(&written).unwrap();
    assert_eq!(list["items"][1]["kind"], "RolloutPolicy");
    assert!(
        written.find(r#""name": "main""#) < written.find(r#""image""#),
        "{written}"
    );
}

#[test]
fn a_helm_template_is_told_to_be_rendered_first() {
    for text in [
        "kind: DeploymentConfig\nmetadata:\n  name: {{ .Release.Name }}\n",
        "{{- if .Values.on }}\nkind: DeploymentConfig\n{{- end }}\n",
    ] {
        let outcome = run("chart.yaml", text);
        assert!(!outcome.passes() && outcome.files.is_empty());
        assert!(outcome.to_string().contains("render it first"), "{outcome}");
    }
}

#[test]
fn a_kustomization_that_patches_a_config_stops_the_conversion() {
    let with = |kustomization: &str| {
        let files = [
            ("./base/web.yaml", config(json!({})).to_string()),
            ("./prod/size.yaml", "kind: DeploymentConfig".to_owned()),
            ("./prod/kustomization.yaml", kustomization.to_owned()),
        ];
        let sources = files.map(|(name, text)| Source {
            name: name.to_owned(),
            origin: Origin::Found,
            bytes: Ok(text.into()),
        });
        super::run(sources).map(|it| it.to_string())
    };
    for patching in [
        "patches: [{target: {kind: DeploymentConfig}, patch: '[]'}]",
        "patches: [{path: ../prod/size.yaml}]",
        "patchesStrategicMerge: [size.yaml]",
    ] {
        let error = with(patching).unwrap_err().to_string();
        assert!(error.contains("would not reach a Deployment"), "{error}");
    }
    let said = with("namePrefix: prod-\npatches: [{path: service.yaml}]").unwrap();
    assert!(
        said.contains("renames a Deployment") && said.contains("Converted 1 config"),
        "{said}"
    );
}
