//! What `rolloutd check` finds and repairs in manifests that are built here.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::finding::{Code, Finding, Severity};
use super::source::Origin;
use super::*;
use crate::testing::fixtures::{pointers, seeded};

const SHOP: &str = include_str!("../../tests/fixtures/check/shop.yaml");
const SAMPLES: [&str; 4] = [
    SHOP,
    include_str!("../../tests/fixtures/check/export.json"),
    include_str!("../../tests/fixtures/check/template.yml"),
    include_str!("../../tests/fixtures/check/stuck.yaml"),
];

fn attempt(bytes: &[u8], mode: Mode) -> anyhow::Result<(Report, String)> {
    run(
        [Source {
            name: "in.yaml".into(),
            origin: Origin::Named,
            bytes: Ok(bytes.to_vec()),
        }],
        mode,
    )
}

fn findings(text: impl ToString) -> Vec<Finding> {
    attempt(text.to_string().as_bytes(), Mode::Check)
        .unwrap()
        .0
        .findings
}

fn found(text: impl ToString) -> Vec<(Code, String)> {
    findings(text)
        .into_iter()
        .map(|finding| (finding.code, finding.field.unwrap_or_default()))
        .collect()
}

#[track_caller]
fn only(text: impl ToString) -> Finding {
    let mut all = findings(text);
    assert_eq!(all.len(), 1, "{all:#?}");
    all.remove(0)
}

fn fixed(text: impl ToString) -> String {
    attempt(text.to_string().as_bytes(), Mode::Fix).unwrap().1
}

fn values(text: &str) -> Vec<Value> {
    yaml::parse(text.as_bytes())
        .unwrap()
        .into_iter()
        .map(|document| document.value)
        .collect()
}

fn config(spec: Value) -> Value {
    let pod = json!({"containers": [{"name": "main", "image": "app:1"}]});
    let mut config = json!({
        "apiVersion": "apps.openshift.io/v1",
        "kind": "DeploymentConfig",
        "metadata": {"name": "web"},
        "spec": {"template": {"metadata": {"labels": {"app": "web"}}, "spec": pod}},
    });
    json_patch::merge(&mut config["spec"], &spec);
    config
}

fn pod(fields: Value) -> Value {
    config(json!({"template": {"spec": fields}}))
}

fn container(fields: Value) -> Value {
    let mut config = config(json!({}));
    json_patch::merge(
        &mut config["spec"]["template"]["spec"]["containers"][0],
        &fields,
    );
    config
}

fn following(from: Value) -> Value {
    let mut config = container(json!({"image": " "}));
    config["spec"]["triggers"] = json!([
        {"type": "ImageChange", "imageChangeParams": {"containerNames": ["main"], "from": from}},
    ]);
    config
}

fn stream(metadata: Value, spec: Value) -> Value {
    json!({
        "apiVersion": "image.openshift.io/v1",
        "kind": "ImageStream",
        "metadata": metadata,
        "spec": spec,
    })
}

/// The findings on `object` inside a Template that has the parameter P.
fn in_template(object: Value) -> Vec<(Code, String)> {
    let template = json!({
        "apiVersion": "template.openshift.io/v1",
        "kind": "Template",
        "parameters": [{"name": "P"}],
        "objects": [object],
    });
    found(template)
        .into_iter()
        .filter(|(code, _)| *code != Code::Template)
        .collect()
}

#[test]
fn scalars_and_keys_are_read_as_kubectl_reads_them() {
    let read = values(
        "a: 0644\nb: [yes, Off, n, '0644']\non: 2.0\n80: 1e3\n\
         c: &c {d: 1}\ne: {<<: *c, f: 2020-01-01}",
    );
    let expected = json!({
        "a": 420,
        "b": [true, false, false, "0644"],
        "true": 2,
        "80": 1000,
        "c": {"d": 1},
        "e": {"d": 1, "f": "2020-01-01"},
    });
    assert_eq!(read, [expected]);
    assert_eq!(
        values("{\n\t\"a\": \"\\ud83d\\ude00 \\/\"\n}"),
        [json!({"a": "😀 /"})]
    );
}

#[test]
fn a_merge_overrides_the_keys_above_it_and_says_so() {
    let text = "apiVersion: v1\nkind: Service\na: &a {x: 1, z: 1}\nb:\n  x: 2\n  <<: *a\n  z: 2\n";
    assert_eq!(values(text)[0]["b"], json!({"x": 1, "z": 2}));
    assert_eq!(found(text), [(Code::DuplicateKey, "b.x".into())]);
}

#[test]
fn what_cannot_be_read_faithfully_is_refused_with_the_remedy() {
    for (bytes, remedy) in [
        (&b"# caf\xe9\nkind: A\n"[..], "save it as UTF-8"),
        (b"commit: 1234e567", "put it in quotes"),
    ] {
        let (report, printed) = attempt(bytes, Mode::Fix).unwrap();
        assert!(report.findings[0].message.ends_with(remedy), "{report}");
        assert_eq!(printed, "");
    }
}

#[test]
fn a_misspelt_kind_does_not_pass_for_someone_elses() {
    for kind in [
        "Deploymentconfig",
        "DeploymentConfg",
        "imagestream",
        "List.",
        "Ｌｉｓｔ",
    ] {
        assert_eq!(
            found(json!({"apiVersion": "v1", "kind": kind})),
            [(Code::Invalid, "kind".into())],
            "{kind}"
        );
    }
}

#[test]
fn a_null_in_the_spec_is_dropped() {
    let mut object = config(json!({}));
    object["spec"]["selector"] = Value::Null;
    assert_eq!(only(&object).code, Code::EmptyField);
    assert_eq!(values(&fixed(object)), [config(json!({}))]);
}

#[test]
fn line_ends_and_byte_order_marks_change_nothing() {
    let windows = format!("\u{feff}{}", SHOP.replace('\n', "\r\n"));
    assert_eq!(findings(&windows), findings(SHOP));
    let wide: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(attempt(&wide, Mode::Fix).unwrap().1, fixed(SHOP));
}

#[test]
fn a_broken_file_is_named_by_line_and_none_of_it_is_printed() {
    let text = "apiVersion: v1\nkind: Service\n---\nkind: Service\nmetadata:\n  name: a: b\n";
    let finding = only(text);
    assert_eq!((finding.code, finding.line), (Code::Unreadable, Some(6)));
    assert_eq!(fixed(text), "");
}

#[test]
fn runaway_aliases_and_nesting_are_refused() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let aliases = format!(
        "a0: &a0 {}\n{}",
        "x".repeat(10_000),
        (1..12).map(level).collect::<String>()
    );
    for text in [aliases, "[".repeat(100_000)] {
        assert_eq!(only(text).code, Code::Unreadable);
    }
}

#[test]
fn a_repeated_key_keeps_its_last_value() {
    let text = "apiVersion: v1\nkind: ConfigMap\ndata:\n  a: first\n  b: other\n  a: last\n";
    let finding = only(text);
    assert_eq!((finding.code, finding.line), (Code::DuplicateKey, Some(6)));
    assert_eq!(
        fixed(text),
        "apiVersion: v1\nkind: ConfigMap\ndata:\n  a: last\n  b: other\n"
    );
}

#[test]
fn an_unknown_field_gets_a_hint_only_where_one_is_evident() {
    for (object, advice) in [
        (
            config(json!({"volumes": []})),
            "It belongs in spec.template.spec.",
        ),
        (config(json!({"Replicas": 1})), "Did you mean replicas?"),
        (
            config(json!({"strategy": {"triggers": []}})),
            "It belongs in spec.",
        ),
        (
            config(json!({"strategy": {"pre": {}}})),
            "It belongs in spec.strategy.recreateParams or in spec.strategy.roll",
        ),
        (config(json!({"matchLabels": {}})), "Remove it."),
        (
            pod(json!({"readinessProbe": {}})),
            "It belongs in spec.template.spec.containers[].",
        ),
        (
            container(json!({"resources": {"request": {}}})),
            "Did you mean requests?",
        ),
    ] {
        let finding = only(object);
        assert_eq!(finding.code, Code::UnknownField);
        assert!(
            finding.advice.as_ref().unwrap().starts_with(advice),
            "{finding:?}"
        );
    }
}

#[test]
fn a_fix_drops_what_kubectl_refuses_and_leaves_the_pods_fields() {
    let newer = pod(json!({"fieldOfTheFuture": true}));
    let mut both = newer.clone();
    both["spec"]["volumes"] = json!([]);
    assert_eq!(only(&newer).severity, Severity::Warning);
    assert_eq!(values(&fixed(both)), [newer]);
}

#[test]
fn only_an_unambiguous_spelling_is_repaired() {
    let plain = config(json!({"replicas": 2, "paused": true, "strategy": {}}));
    assert_eq!(
        values(&fixed(config(
            json!({"replicas": "2", "paused": "true", "strategy": {"type": ""}})
        ))),
        [plain]
    );
    let mut deployment = config(json!({}));
    deployment["apiVersion"] = json!("apps/v1");
    for object in [
        config(json!({"replicas": "010"})),
        config(json!({"paused": "yes"})),
        container(json!({"env": [{"name": "VERSION", "value": 1.1}]})),
        container(json!({"resources": {"limits": {"memory": "1GB"}}})),
        deployment,
    ] {
        let finding = only(&object);
        assert_eq!(
            (finding.severity, finding.fixable),
            (Severity::Error, false)
        );
        assert_eq!(values(&fixed(&object)), [object]);
    }
}

#[test]
fn the_daemons_faults_are_found_beside_the_schemas() {
    let hook = json!({
        "failurePolicy": "Abort",
        "execNewPod": {"command": ["a"], "containerName": "other"},
    });
    let finding = only(config(
        json!({"strategy": {"rollingParams": {"pre": hook}}}),
    ));
    assert_eq!(
        finding.message,
        "the pre hook names the container \"other\", but the template has only: main"
    );
    let both = found(config(
        json!({"selector": {"app": "other"}, "replicas": -1}),
    ));
    assert_eq!(
        both,
        [
            (Code::Invalid, "spec.replicas".into()),
            (Code::Invalid, "spec.selector".into())
        ]
    );
}

#[test]
fn a_parameter_may_stand_for_any_part_of_a_config() {
    let hook = json!({
        "failurePolicy": "Abort",
        "execNewPod": {"command": ["a"], "containerName": "main"},
    });
    let mut whole = following(json!({"kind": "ImageStreamTag", "name": "web"}));
    let more = json!({
        "replicas": 1, "minReadySeconds": 700, "selector": {"app": "web"},
        "strategy": {"type": "Recreate", "recreateParams": {"timeoutSeconds": 900, "mid": hook}},
    });
    json_patch::merge(&mut whole["spec"], &more);
    for pointer in pointers(&whole["spec"], "/spec") {
        let mut object = whole.clone();
        *object.pointer_mut(&pointer).unwrap() = json!("${{P}}");
        let found: Vec<_> = in_template(object)
            .into_iter()
            .filter(|(code, _)| *code != Code::MissingStream)
            .collect();
        assert_eq!(found, [], "{pointer}");
    }
}

#[test]
fn a_parameter_hides_no_other_fault_and_must_be_declared() {
    let object =
        config(json!({"replicas": "${P}", "minReadySeconds": 600, "selector": {"app": "other"}}));
    let expected = [
        (Code::Invalid, "spec.minReadySeconds".into()),
        (Code::Invalid, "spec.selector".into()),
    ];
    assert_eq!(in_template(object), expected);
    assert_eq!(
        in_template(config(json!({"replicas": "${Q}"}))),
        [(Code::WrongType, "spec.replicas".into())]
    );
}

#[test]
fn a_trigger_needs_its_tag_somewhere_in_the_input() {
    let latest =
        || json!({"tags": [{"name": "latest", "from": {"kind": "DockerImage", "name": "app:1"}}]});
    let web = || json!({"name": "web"});
    let in_tools = || json!({"name": "web", "namespace": "tools"});
    for (from, stream, is_there) in [
        (web(), stream(web(), latest()), true),
        (json!({"name": "web:2"}), stream(web(), latest()), false),
        (
            json!({"name": "web:2"}),
            stream(web(), json!({"dockerImageRepository": "example.com/web"})),
            true,
        ),
        (
            web(),
            stream(web(), json!({"tags": [{"name": "latest"}]})),
            false,
        ),
        (web(), stream(json!({"name": "other"}), latest()), false),
        (in_tools(), stream(in_tools(), latest()), true),
        (
            json!({"name": "web", "namespace": "prod"}),
            stream(in_tools(), latest()),
            false,
        ),
        (
            json!({"name": "web", "namespace": "openshift"}),
            stream(web(), latest()),
            false,
        ),
    ] {
        let found = findings(format!("{}\n---\n{stream}", following(from.clone())));
        let expected = if is_there {
            vec![]
        } else {
            vec![(Severity::Warning, Code::MissingStream)]
        };
        assert_eq!(
            found
                .iter()
                .map(|finding| (finding.severity, finding.code))
                .collect::<Vec<_>>(),
            expected,
            "{from} and {stream}"
        );
    }
}

#[test]
fn an_image_matters_only_if_no_trigger_replaces_it() {
    assert_eq!(
        only(container(json!({"image": " "}))).code,
        Code::BlankImage
    );
    for (image, severity) in [
        (
            "docker-registry.default.svc.cluster.local:5000/a/b",
            Severity::Error,
        ),
        ("172.30.1.1:5000/a/b@sha256:0", Severity::Error),
        (
            "default-route-openshift-image-registry.apps.example.com/a/b",
            Severity::Warning,
        ),
    ] {
        let tags = json!({"tags": [{"name": "a", "from": {"kind": "DockerImage", "name": image}}]});
        for object in [
            container(json!({ "image": image })),
            stream(json!({"name": "web"}), tags),
        ] {
            let finding = only(object);
            assert_eq!(
                (finding.code, finding.severity),
                (Code::InternalRegistry, severity)
            );
        }
        let mut triggered = following(json!({"name": "web"}));
        triggered["spec"]["template"]["spec"]["containers"][0]["image"] = json!(image);
        assert_eq!(only(triggered).code, Code::MissingStream);
    }
}

#[test]
fn a_volume_that_is_written_needs_a_group() {
    let claim = |read_only| {
        json!([
            {"name": "data", "persistentVolumeClaim": {"claimName": "a", "readOnly": read_only}},
        ])
    };
    assert_eq!(
        only(pod(json!({"volumes": claim(false), "securityContext": {}}))).code,
        Code::NoFsGroup
    );
    assert_eq!(
        found(pod(
            json!({"volumes": claim(false), "securityContext": {"fsGroup": 0}})
        )),
        []
    );
    assert_eq!(found(pod(json!({"volumes": claim(true)}))), []);
}

#[test]
fn only_openshifts_own_kinds_are_unserved() {
    for (version, kind, codes) in [
        ("v1", "BuildConfig", &[Code::UnservedKind][..]),
        ("v1", "RoleBinding", &[Code::UnservedKind]),
        (
            "image.openshift.io/v1",
            "ImageStreamTag",
            &[Code::UnservedKind],
        ),
        ("rbac.authorization.k8s.io/v1", "RoleBinding", &[]),
        ("serving.knative.dev/v1", "Route", &[]),
        ("example.com/v1", "Template", &[]),
    ] {
        let found = findings(json!({"apiVersion": version, "kind": kind}));
        assert_eq!(
            found.iter().map(|finding| finding.code).collect::<Vec<_>>(),
            codes,
            "{version} {kind}"
        );
    }
}

#[test]
fn the_items_of_a_typed_list_take_its_kind() {
    let mut item = config(json!({"replicas": -1}));
    item.as_object_mut()
        .unwrap()
        .retain(|key, _| key == "metadata" || key == "spec");
    let finding = only(json!({
        "apiVersion": "apps.openshift.io/v1",
        "kind": "DeploymentConfigList",
        "items": [item],
    }));
    assert_eq!(finding.object.as_deref(), Some("DeploymentConfig/web"));
}

fn awkward_text() -> impl Strategy<Value = String> {
    prop_oneof![
        "on|No|y|~|null|<<|=|0644|1e3|0X1F|1_0|\\.inf|1:30|---|\
         kind|items|name|List|Template|\\$\\{NAME\\}|",
        "[ a:#'\"\n\t|>-]{0,8}",
        "[a\n\r\u{1b}\u{7f}\u{85}\u{9b}\u{a0}\u{2028}\u{202e}\u{feff}]{0,4}",
        ".{0,6}",
        "k{1100}",
    ]
}

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        awkward_text().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((awkward_text(), inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

fn to_yaml(value: &Value) -> String {
    yaml::to_string(&yaml::Document {
        value: value.clone(),
        layout: Default::default(),
    })
}

fn is_safe_to_show(text: &str) -> bool {
    !text.contains(|c| c != '\n' && crate::text::is_unprintable(c))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_printed_reads_back_the_same(data in prop::collection::vec(any_value(), 8)) {
        let value = json!({ "data": data });
        let printed = to_yaml(&value);
        prop_assert!(is_safe_to_show(&printed));
        prop_assert_eq!(values(&printed), [value]);
    }

    #[test]
    fn damaged_bytes_get_a_report_that_is_safe_to_show(
        sample in prop::sample::select(&SAMPLES[..]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
    ) {
        let mut bytes = sample.as_bytes().to_vec();
        for (index, byte) in edits {
            *index.get_mut(&mut bytes) = byte;
        }
        let (report, printed) = attempt(&bytes, Mode::Fix).unwrap();
        prop_assert!(is_safe_to_show(&report.to_string()) && is_safe_to_show(&printed));
    }

    #[test]
    fn one_fix_repairs_all_that_it_can_and_loses_no_object(
        sample in prop::sample::select(&SAMPLES[..]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), any_value()), 1..4),
    ) {
        let mut list = json!({"apiVersion": "v1", "kind": "List", "items": values(sample)});
        for (index, value) in edits {
            let pointers = pointers(&list["items"], "/items");
            if let Some(place) = list.pointer_mut(index.get::<String>(&pointers)) {
                *place = value;
            }
        }
        let text = format!("{}---\napiVersion: v1\nkind: Service\n", to_yaml(&list));
        let (first, once) = attempt(text.as_bytes(), Mode::Fix).unwrap();
        let (second, twice) = attempt(once.as_bytes(), Mode::Fix).unwrap();
        prop_assert!(is_safe_to_show(&first.to_string()));
        prop_assert_eq!(once, twice);
        prop_assert_eq!(second.fixed, []);
        let tally = |report: report::Summary| (report.objects, report.errors, report.warnings);
        prop_assert_eq!(tally(first.summary), tally(second.summary));
    }
}
