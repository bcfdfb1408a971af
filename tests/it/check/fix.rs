//! What `rolloutd check --fix` prints, as kubectl and the API server read it.

use std::fs;

use super::{check, project_with_streams};
use crate::kit::*;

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
    let project = Project::without_daemon();
    let template = fs::read_to_string(repository("tests/fixtures/check/template.yml")).unwrap();
    let route = "  - {apiVersion: v1, kind: Route, metadata: {name: a}, \
                 spec: {host: '${NAME}.example.com', to: {name: a}, port: {targetPort: http}}}\n";
    let guide = Guide::sections("docs/openshift.md", &["Templates", "2."])
        .file("template.yaml", &(template + route));
    guide.run(&project);
    let result = fs::read_to_string(guide.folder.path().join("project.yaml")).unwrap();
    assert_has(&result, "kind: Ingress");
    assert_has(&result, "host: web.example.com");

    let guide = fs::read_to_string(repository("docs/openshift.md")).unwrap();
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
