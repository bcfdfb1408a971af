//! `rolloutd check`, and its agreement with the API server and kubectl.

use std::fs;
use std::process::Command;

use crate::kit::*;

/// Runs among the fixtures, with no cluster to find.
fn check(words: &str) -> Command {
    let mut command = rolloutd();
    command
        .current_dir(repository("tests/fixtures/check"))
        .env("KUBECONFIG", "/nonexistent");
    command.arg("check").args(words.split(' '));
    command
}

/// Each finding as `severity code file:line field`.
fn findings(command: &mut Command) -> Vec<String> {
    let report: Value = serde_json::from_str(&command.args(["-o", "json"]).outcome().1).unwrap();
    let brief = |it: &Value| {
        let [severity, code, file, field] =
            ["/severity", "/code", "/file", "/field"].map(|key| it.text(key));
        format!("{severity} {code} {file}:{} {field}", it["line"])
            .trim_end()
            .to_owned()
    };
    report.list("/findings").iter().map(brief).collect()
}

fn project_with_streams() -> Project {
    let project = Project::without_daemon();
    project
        .site
        .apply(&fs::read_to_string(repository("deploy/stream-crd.yaml")).unwrap());
    wait_until("streams to be served", || {
        project.kubectl("get imagestreams").outcome().0 == 0
    });
    project
}

#[test]
fn each_finding_has_its_file_line_and_field() {
    let expected = [
        "error exported-field ./export.json:10 metadata.uid",
        "error exported-field ./export.json:11 metadata.resourceVersion",
        "warning exported-field ./export.json:12 metadata.generation",
        "error exported-field ./export.json:21 status",
        "error api-version ./shop.yaml:2 apiVersion",
        "error api-version ./shop.yaml:12 apiVersion",
        "error wrong-type ./shop.yaml:18 spec.replicas",
        "error unknown-field ./shop.yaml:19 spec.serviceAccountName",
        "warning no-fs-group ./shop.yaml:34 spec.template.spec.securityContext.fsGroup",
        "error unserved-kind ./stuck.yaml:3 kind",
        "warning missing-stream ./stuck.yaml:18 spec.triggers[0].imageChangeParams.from.name",
        "warning unknown-field ./stuck.yaml:23 spec.template.spec.containers[0].privileged",
        "error wrong-type ./stuck.yaml:25 spec.template.spec.containers[0].env[0].value",
        "error internal-registry ./stuck.yaml:27 spec.template.spec.containers[1].image",
        "error api-version ./template.yml:1 apiVersion",
        "warning template ./template.yml:2 kind",
        "error api-version ./template.yml:12 apiVersion",
    ];
    assert_eq!(findings(&mut check(". shop.yaml")), expected);
}

#[test]
fn the_guide_shows_what_is_printed() {
    let guide = fs::read_to_string(repository("docs/check.md")).unwrap();
    assert_has(
        &guide,
        &format!(
            "$ rolloutd check shop.yaml\n{}```",
            check("shop.yaml").exits(1)
        ),
    );
}

#[test]
fn the_examples_have_no_findings() {
    assert_has(
        &rolloutd()
            .arg("check")
            .arg(repository("examples"))
            .succeeds(),
        ": 0 errors, 0 warnings.",
    );
}

#[test]
fn a_file_that_cannot_be_read_hides_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    for name in ["deep/er", ".github"] {
        fs::create_dir_all(path(name)).unwrap();
    }
    for (name, text) in [
        (".github/ci.yml", "{"),
        (
            "broken\u{1b}[2J.yaml",
            "kind: Service\nmetadata:\n\tname: a\n",
        ),
        ("deep/er/route.YML", "apiVersion: v1\nkind: Route\n"),
        ("notes.txt", "{"),
        ("package.json", "{}"),
    ] {
        fs::write(path(name), text).unwrap();
    }
    fs::File::create(path("huge.yaml"))
        .unwrap()
        .set_len(1 << 33)
        .unwrap();
    std::os::unix::fs::symlink("..", path("deep/loop")).unwrap();

    let expected = [
        "error unreadable absent.yaml:null",
        "error unreadable ./broken\u{fffd}[2J.yaml:3",
        "error unserved-kind ./deep/er/route.YML:2 kind",
        "error unreadable ./huge.yaml:null",
        "warning not-a-manifest ./package.json:1",
    ];
    assert_eq!(
        findings(check("absent.yaml .").current_dir(&folder)),
        expected
    );
    assert_has(
        &check("huge.yaml").current_dir(&folder).exits(1),
        "over the limit of 8 MiB",
    );
}

#[test]
fn no_input_is_no_success() {
    assert_has(
        &check("-").input("# nothing\n---\n").exits(1),
        "found no manifests",
    );
}

#[test]
fn a_fix_keeps_the_order_and_says_what_it_dropped_and_what_remains() {
    let (code, fixed, remarks) = check("--fix shop.yaml template.yml").outcome();
    assert_eq!(code, 0, "{remarks}");
    assert_has(
        &fixed,
        "---\nkind: DeploymentConfig\napiVersion: apps.openshift.io/v1\nmetadata:\n  name: shop\n",
    );
    assert_has(&fixed, "${{PORT}}");
    assert_has(
        &remarks,
        "dropped: shop.yaml:19: DeploymentConfig/shop: spec.serviceAccountName",
    );
    assert_has(
        &remarks,
        "and made 6 repairs, which leaves: 0 errors, 2 warnings.",
    );
    assert_eq!(check("--fix -").input(&fixed).succeeds(), fixed);

    let (code, fixed, remarks) = check("--fix stuck.yaml").outcome();
    assert_eq!(code, 1);
    assert_has(&fixed, "kind: Route");
    assert_has(&remarks, "Replace it with an Ingress");
}

#[test]
fn fixed_manifests_pass_strict_apply() {
    let project = project_with_streams();
    let apply = |yaml: &str| {
        project
            .kubectl("apply --validate=strict -f -")
            .input(yaml)
            .outcome()
    };
    let template = check("--fix template.yml").succeeds();
    let processed = project
        .oc("process --local -f -")
        .input(&template)
        .succeeds();
    let read =
        |name: &str| fs::read_to_string(repository("tests/fixtures/check").join(name)).unwrap();
    for original in [read("shop.yaml"), read("export.json"), processed] {
        assert_eq!(apply(&original).0, 1, "{original}");
        let (code, _, errors) = apply(&check("--fix -").input(&original).succeeds());
        assert_eq!((code, errors.as_str()), (0, ""));
    }
    assert_eq!(project.names("dc"), ["api", "shop", "worker"]);
}

#[test]
fn a_whole_export_passes_a_strict_dry_run_with_either_kind_of_route() {
    let project = Project::alone();
    project.site.cluster.install_gateway_api().unwrap();
    project.kubectl("create namespace shop").succeeds();
    let apply = |yaml: &str| {
        let mut kubectl = project.site.cluster.kubectl();
        kubectl
            .args(["apply", "--dry-run=server", "--validate=strict", "-f", "-"])
            .input(yaml)
            .outcome()
    };
    let export = fs::read_to_string(repository("tests/fixtures/migration/export.yaml")).unwrap();
    assert_eq!(apply(&export).0, 1);
    for (flags, route) in [
        ("--fix -", "ingress."),
        ("--fix --gateway public -", "httproute."),
    ] {
        let fixed = check(flags).input(&export).succeeds();
        let (code, applied, errors) = apply(&fixed);
        assert_eq!(
            (code, errors.as_str(), applied.lines().count()),
            (0, "", 11)
        );
        assert_has(&applied, route);
        assert_eq!(check(flags).input(&fixed).succeeds(), fixed);
    }
}

#[test]
fn the_guide_processes_a_template_and_exports_every_kind_of_its_example() {
    let (project, folder) = (Project::without_daemon(), tempfile::tempdir().unwrap());
    let template = fs::read_to_string(repository("tests/fixtures/check/template.yml")).unwrap();
    let route = "  - {apiVersion: v1, kind: Route, metadata: {name: a}, \
                 spec: {host: '${NAME}.example.com', to: {name: a}, port: {targetPort: http}}}\n";
    fs::write(folder.path().join("template.yaml"), template + route).unwrap();
    as_printed(
        &project,
        "docs/migrating.md",
        &["Templates", "2."],
        folder.path(),
    )
    .succeeds();
    let result = fs::read_to_string(folder.path().join("project.yaml")).unwrap();
    assert_has(&result, "kind: Ingress");
    assert_has(&result, "host: web.example.com");

    let guide = fs::read_to_string(repository("docs/migrating.md")).unwrap();
    let exported = guide
        .lines()
        .find(|line| line.contains("deploymentconfigs,"))
        .unwrap();
    let export = fs::read_to_string(repository("tests/fixtures/migration/export.yaml")).unwrap();
    for item in serde_saphyr::from_str::<Value>(&export)
        .unwrap()
        .list("/items")
    {
        assert_has(
            exported,
            &format!("{}s,", item.text("/kind").to_lowercase()),
        );
    }
}

#[test]
fn kubectl_reads_the_same_values_before_and_after_a_fix() {
    let project = Project::without_daemon();
    // Strings that YAML reads as something else unless they are quoted, separated by `|`.
    let words = "on|Off|y|N|yes|null|~|0644|089|0o17|0X1F|0b1|1e3|1E+3|1_000|1__0|.5|-.inf|.NaN|\
                 1:30|2020-01-01|<<|=||---| a|a |a: b|a #b|*a|!a|%a|@a|a\nb|a\n\n| a\nb|\n|\
                 a\n \n|a\n---\nb|a\r\nb|\ta|\u{1b}[2J|a\u{85}b|a\u{2028}b|é😀";
    let long = "word  ".repeat(40);
    let strings: Vec<_> = words.split('|').chain([long.as_str()]).collect();
    let quoted =
        json!({"list": strings, "keys": strings.iter().map(|it| (*it, *it)).collect::<Value>()});
    let quoted = quoted
        .to_string()
        .replace('\u{85}', "\\u0085")
        .replace('\u{2028}', "\\u2028");
    let plain = "[on, Off, y, NO, 0644, 089, 0o17, 0x1F, 1e3, 1_000, 1.50, .5, \
                 -0, +1, 1:30, 2020-01-01, ~, {on: 1, 80: 2}]";
    let original = format!(
        "apiVersion: example.com/v1\nkind: Sample\nmetadata: {{name: a}}\n\
         quoted: {quoted}\nplain: {plain}\n\
         base: &base {{a: 1, b: 2}}\nmerged: {{a: 0, <<: *base, b: 3}}\n\
         both: {{<<: [*base, {{b: 4, c: 5}}]}}\n\
         folded: >\n  a\n  b\n\n  c\n"
    );
    let read = |yaml: &str| {
        project
            .kubectl("label --local -o json -f - a=b")
            .input(yaml)
            .succeeds()
    };
    // A comment with a control character cannot be printed, so the document is written afresh.
    let fixed = check("--fix -")
        .input(&format!("# \u{202e}\n{original}"))
        .succeeds();
    assert!(!fixed.contains("*base"), "{fixed}");
    assert_eq!(read(&fixed), read(&original));
}

/// Of `spec.triggers[0]`, this is `triggers`.
fn last_key(field: &str) -> &str {
    let last_part = field.rsplit('.').next().unwrap();
    last_part.split('[').next().unwrap()
}

/// Asserts that the check refuses each object exactly when the API server does, and for the same
/// field.
fn assert_agreement(objects: &[(Value, bool)], refusal: impl Fn(&Value) -> Option<String>) {
    let input: String = objects
        .iter()
        .map(|(object, _)| format!("--- {object}\n"))
        .collect();
    let report: Value =
        serde_json::from_str(&check("- -o json").input(&input).outcome().1).unwrap();
    for ((object, is_good), line) in objects.iter().zip(1..) {
        let errors: Vec<_> = report
            .list("/findings")
            .iter()
            .filter(|it| it["line"] == line && it["severity"] == "error")
            .collect();
        let refusal = refusal(object);
        assert_eq!(
            (errors.is_empty(), refusal.is_none()),
            (*is_good, *is_good),
            "{object}\n{errors:?}\n{refusal:?}"
        );
        for error in errors {
            let expected = match error["field"].as_str() {
                Some(field) => last_key(field),
                // A rule about the whole object blames no field, so its words must agree.
                None => error.text("/message"),
            };
            assert!(!expected.is_empty(), "{error}");
            assert_has(refusal.as_ref().unwrap(), expected);
        }
    }
}

#[test]
fn the_check_and_the_crds_agree() {
    let project = project_with_streams();
    let web = || config("web");
    let pre = |hook: Value| web().rolling(json!({ "pre": hook }));
    let exec = |exec: Value| pre(json!({"failurePolicy": "Abort", "execNewPod": exec}));
    let tag = json!([{"to": {"kind": "ImageStreamTag", "name": "web:live"}}]);
    let ready = |seconds: u32| web().spec(json!({ "minReadySeconds": seconds }));
    let good = [
        web(),
        config(&"a".repeat(58)),
        ready(599),
        ready(600).rolling(json!({"timeoutSeconds": 0})),
        ready(600).recreate(json!({"timeoutSeconds": 601})),
        ready(600).strategy(json!({"type": "Custom", "customParams": {}})),
        web().rolling(json!({"maxSurge": 0})),
        web().rolling(json!({"maxSurge": "200%", "maxUnavailable": "0100%"})),
        web()
            .rolling(json!({"maxSurge": 0, "maxUnavailable": 0}))
            .recreate(json!({})),
        pre(hook("iGNORE", &["a"])),
        pre(json!({"failurePolicy": "Abort", "execNewPod": {"command": ["a"]}, "tagImages": []})),
        exec(json!({"steps": [{"command": ["a"]}]})),
    ];
    let bad = [
        config(&"a".repeat(59)),
        config("Web_1"),
        ready(600),
        ready(9).recreate(json!({"timeoutSeconds": 9})),
        web().spec(json!({"template": null})),
        web().spec(json!({"replicas": -1})),
        web().spec(json!({"replicas": 1_u64 << 31})),
        web().spec(json!({"replicas": "1"})),
        web().spec(json!({"replicas": 1.5})),
        web().spec(json!({"volumes": []})),
        web().spec(json!({"selector": {"matchLabels": {"app": "web"}}})),
        web().spec(json!({"triggers": [{"type": "ImageChange"}]})),
        web().spec(json!({"triggers": [{}]})),
        web().spec(json!({"triggers": [null]})),
        web().strategy(json!({"type": ""})),
        web().strategy(json!({"type": "BlueGreen"})),
        web().strategy(json!({"type": "Custom"})),
        web().strategy(json!({"activeDeadlineSeconds": 0})),
        web().rolling(json!({"maxSurge": "00%", "maxUnavailable": 0})),
        web().rolling(json!({"maxSurge": "1"})),
        web().rolling(json!({"maxSurge": -1})),
        web().rolling(json!({"maxUnavailable": "101%"})),
        pre(hook("Sometimes", &["a"])),
        pre(hook("Abort", &[])),
        pre(json!({"failurePolicy": "Abort", "execNewPod": {"command": ["a"]}, "tagImages": tag})),
        web().strategy(json!({"recreateParams": {"mid": {"failurePolicy": "Abort"}}})),
        exec(json!({})),
        exec(json!({"command": ["a"], "steps": [{"command": ["b"]}]})),
        exec(json!({"steps": [{"name": "A", "command": ["b"]}]})),
        exec(json!({"command": ["a"], "env": [{"name": "A", "value": 1}]})),
    ];
    let mut objects: Vec<_> = good
        .map(|it| (it.0, true))
        .into_iter()
        .chain(bad.map(|it| (it.0, false)))
        .collect();
    for (tags, is_good) in [
        (json!(null), true),
        (
            json!([{"name": "a", "annotations": null, "from": {"name": "b"}}]),
            true,
        ),
        (
            json!([{"name": "a", "from": {"kind": "Image", "name": "b"}}]),
            false,
        ),
        (json!([{"name": "a"}, {"name": "a"}]), false),
        (json!([{"name": "-a"}]), false),
        (json!([{"name": 1.0}]), false),
    ] {
        let mut stream = json!({"apiVersion": "image.openshift.io/v1", "kind": "ImageStream"});
        stream["metadata"] = json!({"name": "web"});
        stream["spec"] = json!({ "tags": tags });
        objects.push((stream, is_good));
    }
    assert_agreement(&objects, |object| {
        let (version, plural) = (
            object.text("/apiVersion"),
            object.text("/kind").to_lowercase() + "s",
        );
        let path = format!(
            "/apis/{version}/namespaces/{}/{plural}?dryRun=All&fieldValidation=Strict",
            project.namespace
        );
        project
            .api
            .post(&path, object)
            .err()
            .map(|refusal| refusal.message)
    });
}

#[test]
fn the_check_and_the_api_server_agree_on_a_templates_types() {
    let project = Project::without_daemon();
    let with = |fields: Value| config("web").container(fields).0;
    let limit = |memory: Value| with(json!({"resources": {"limits": {"memory": memory}}}));
    let field = json!({"fieldRef": {"fieldPath": "metadata.name"}});
    let objects = [
        (with(json!({"unheardOf": 1})), true),
        (
            config("web")
                .pod(json!({"hostname": "a", "subdomain": "b"}))
                .0,
            true,
        ),
        (config("web").pod(json!({"hostname": "A"})).0, false),
        (config("web").pod(json!({"subdomain": "b.com"})).0, false),
        (with(json!({"args": ["a", null]})), true),
        (
            with(json!({
                "livenessProbe": {"httpGet": {"port": "http", "httpHeaders": [{"name": "A"}]}},
            })),
            true,
        ),
        (limit(json!(0.5)), true),
        (limit(json!("1.5Gi")), true),
        (limit(json!("1e3")), true),
        (with(json!({"name": null})), false),
        (with(json!({"command": "run"})), false),
        (with(json!({"env": [{"name": "A", "value": true}]})), false),
        (with(json!({"ports": [{"containerPort": "80"}]})), false),
        (
            with(json!({"ports": [{"containerPort": 1_u64 << 31}]})),
            false,
        ),
        (with(json!({"ports": [{"name": "http"}]})), false),
        (config("web").pod(json!({"containers": []})).0, false),
        (
            config("web")
                .spec(json!({"template": {"metadata": {"labels": {"labels": "a b"}}}}))
                .0,
            false,
        ),
        (with(json!({"name": "Main"})), false),
        (
            with(json!({"volumeMounts": [{"name": "absent", "mountPath": "/a"}]})),
            false,
        ),
        (
            with(json!({"ports": [{"containerPort": 80, "name": "sixteen-letters-"}]})),
            false,
        ),
        (
            with(json!({"ports": [{"containerPort": 80, "protocol": "tcp"}]})),
            false,
        ),
        (with(json!({"ports": [{"containerPort": 65536}]})), false),
        (with(json!({"imagePullPolicy": "always"})), false),
        (
            with(json!({"env": [{"name": "A", "value": "", "valueFrom": field}]})),
            true,
        ),
        (
            with(json!({"env": [{"name": "A", "value": "a", "valueFrom": field}]})),
            false,
        ),
        (with(json!({"readinessProbe": {"periodSeconds": 1}})), false),
        (
            with(json!({"livenessProbe": {"tcpSocket": {"port": 1}, "successThreshold": 2}})),
            false,
        ),
        (
            with(json!({"resources": {"requests": {"cpu": "1000m"}, "limits": {"cpu": 1}}})),
            true,
        ),
        (
            with(json!({"resources": {"requests": {"cpu": "1001m"}, "limits": {"cpu": 1}}})),
            false,
        ),
        (
            config("web").pod(json!({"restartPolicy": "Never"})).0,
            false,
        ),
        (
            config("web").pod(json!({"activeDeadlineSeconds": 9})).0,
            false,
        ),
        (limit(json!("1GB")), false),
        (limit(json!("1K")), false),
        (limit(json!("")), false),
    ];
    assert_agreement(&objects, |config| {
        let revision = json!({
            "metadata": {"name": "web-1"},
            "spec": {"template": config["spec"]["template"]},
        });
        // The API server does not say which quantity it could not read.
        let refusal = project
            .api
            .post(&project.path("rc?dryRun=All"), &revision)
            .err()?;
        Some(refusal.message.replace("quantit", "memory"))
    });
}
