//! What the chart renders, beside `rolloutd manifests` and `deploy/`.

use std::collections::BTreeMap;
use std::fs;

use crate::kit::*;

fn by_name(objects: Vec<Value>) -> BTreeMap<String, Value> {
    let name = |it: &Value| {
        let namespace = it.text("/metadata/namespace");
        format!("{} {namespace}/{}", it.text("/kind"), it.name())
    };
    let count = objects.len();
    let named: BTreeMap<_, _> = objects.into_iter().map(|it| (name(&it), it)).collect();
    assert_eq!(named.len(), count, "an object is given twice");
    named
}

#[track_caller]
fn assert_same(namespace: &str, values: Value, flags: &str) {
    let rendered = Chart::with(values).objects(namespace);
    let printed = rolloutd()
        .args(["manifests", "--image", "localhost/rolloutd:dev"])
        .args(flags.split_whitespace())
        .succeeds();
    let mut printed: Vec<Value> = serde_saphyr::from_multiple(&printed).unwrap();
    // Helm needs the namespace before it can install into it.
    printed.retain(|object| object["kind"] != "Namespace");
    let (rendered, printed) = (by_name(rendered), by_name(printed));
    assert_eq!(
        Vec::from_iter(rendered.keys()),
        Vec::from_iter(printed.keys())
    );
    for (name, object) in rendered {
        assert_eq!(object, printed[&name], "{name}, with {flags:?}");
    }
}

#[test]
fn the_chart_and_the_command_give_the_same_objects() {
    assert_same(HOME, json!({}), "");
    assert_same(HOME, json!({"ocApi": {"enabled": false}}), "--no-oc-api");
    let for_deployments = json!({"deploymentConfigs": {"enabled": false}});
    assert_same(HOME, for_deployments, "--no-deployment-configs");
    let login = json!({"imagePullSecrets": ["login"]});
    assert_same(HOME, login, "--image-pull-secret login");
    assert_same("123", json!({"namespaces": ["123"]}), "--namespace 123");
    assert_same(
        HOME,
        json!({"namespaces": ["shop", "no"]}),
        "--serve shop,no",
    );
    let values = json!({
        "namespaces": ["shop"],
        "prometheus": {"url": "http://prometheus:9090/"},
        "registries": {"pullSecretNames": ["login"]},
    });
    let flags = "-n ops --serve shop --prometheus http://prometheus:9090 --pull-secret login";
    assert_same("ops", values, flags);
    for (key, name) in [
        ("pullSecrets", "pull-secrets"),
        ("failureLogs", "failure-logs"),
        ("services", "services"),
        ("routes", "routes"),
        ("configMaps", "config-maps"),
        ("secrets", "secrets"),
        ("workloadTriggers", "workload-triggers"),
    ] {
        let values = json!({"rights": {key: false}});
        let role = format!("rolloutd-{name}");
        let objects = Chart::with(values.clone()).objects(HOME);
        assert!(
            objects
                .iter()
                .any(|it| it["kind"] == "ClusterRole" && it.name() == role)
        );
        assert!(!objects.iter().any(|it| it["roleRef"]["name"] == role));
        assert_same(HOME, values, &format!("--without {name}"));
    }
}

#[test]
fn the_charts_version_is_current() {
    let chart = fs::read_to_string(repository("deploy/chart/Chart.yaml")).unwrap();
    let chart: Value = serde_saphyr::from_str(&chart).unwrap();
    let version = env!("CARGO_PKG_VERSION");
    assert_eq!(
        (chart.text("/version"), chart.text("/appVersion")),
        (version, version)
    );
}

/// A value for everything that does not rule out another.
pub fn everything() -> Value {
    let peers = json!([{"namespaceSelector": {"matchLabels": {"team": "monitoring"}}}]);
    json!({
        "image": {"pullPolicy": "Always"},
        "imagePullSecrets": ["login"],
        "rights": {"failureLogs": false},
        "ocApi": {"port": 9443},
        "executor": "controller",
        "namespaceCacheMiB": 96,
        "deployerImage": "localhost/deployer:1",
        "leaseNamespace": HOME,
        "metricsPort": 9090,
        "logFormat": "text",
        "logLevel": "debug",
        "registries": {
            "allow": ["*.invalid", "none.invalid"], "plainHttp": ["plain.invalid"], "allowLinkLocal": true,
            "integrated": "own.invalid", "importInterval": "5m", "pullSecretNames": ["login"],
            "caConfigMap": {"name": "authorities"},
        },
        "prometheus": {
            "url": "https://prometheus.invalid", "namespaceLabel": "ns", "podLabel": "instance",
            "tokenSecret": {"name": "reader"}, "caConfigMap": {"name": "authorities", "key": "other.crt"},
        },
        "notifications": {
            "allow": ["chat.invalid"], "plainHttp": ["hook.invalid"], "caConfigMap": {"name": "authorities"},
        },
        "replicas": 3,
        "resources": {"limits": {"memory": "1Gi"}},
        "nodeSelector": {"pool": "system"},
        "tolerations": [{"key": "system", "operator": "Exists"}],
        "affinity": {"nodeAffinity": {}},
        "priorityClass": {"name": "rolloutd", "create": true},
        "podLabels": {"team": "platform"},
        "podAnnotations": {"prometheus.io/scrape": "false"},
        "env": [{"name": "NO_PROXY", "value": "*"}],
        "networkPolicy": {"enabled": true, "metricsFrom": peers, "apiFrom": peers, "egress": [{"to": peers}]},
        "monitoring": {"dashboard": {"enabled": true}},
    })
}

/// A login excludes the token that [`everything`] has.
fn with_login() -> Value {
    let secret = json!({"name": "mimir"});
    json!({"prometheus": {
        "url": "http://127.0.0.1:9009/prometheus",
        "usernameSecret": secret, "passwordSecret": secret, "headersSecret": secret,
    }})
}

#[test]
fn the_files_of_a_login_to_prometheus_reach_the_pod() {
    let pod = daemon_pod(with_login());
    let args = pod.list("/spec/containers/0/args");
    let mut keys = vec![];
    for source in pod.list("/spec/volumes/0/projected/sources") {
        let (key, path) = (
            source.text("/secret/items/0/key"),
            source.text("/secret/items/0/path"),
        );
        let given = [
            json!(format!("--prometheus-{key}-file")),
            json!(format!("/etc/rolloutd/{path}")),
        ];
        assert!(args.windows(2).any(|it| it == given), "{given:?}");
        keys.push(key);
    }
    assert_eq!(keys, ["username", "password", "headers"]);
}

fn daemon_pod(values: Value) -> Value {
    let mut objects = by_name(Chart::with(values).objects(HOME));
    let daemon = objects
        .remove("Deployment rolloutd-system/rolloutd")
        .unwrap();
    daemon["spec"]["template"].clone()
}

#[test]
fn every_flag_of_the_daemon_has_a_value_that_it_accepts() {
    let mut given = vec![];
    for values in [
        everything(),
        json!({"namespaces": ["a", "b"]}),
        json!({"deploymentConfigs": {"enabled": false}}),
        with_login(),
    ] {
        let pod = daemon_pod(values);
        let args = pod.list("/spec/containers/0/args").iter();
        let args: Vec<_> = args.map(|it| it.as_str().unwrap().to_owned()).collect();
        // Wrong flags would give 2. With 1 it has got as far as looking for a cluster.
        let mut daemon = rolloutd();
        daemon.args(&args).env("ROLLOUTD_DEPLOYER_IMAGE", "a:1");
        assert_has(
            &daemon.args(["--kubeconfig", "/nonexistent"]).exits(1),
            "/nonexistent",
        );
        given.extend(args);
    }
    let help = rolloutd().args(["run", "-h"]).succeeds();
    let flags = help.lines().filter_map(|line| {
        line.split_whitespace()
            .take(2)
            .find(|it| it.starts_with("--"))
    });
    let missing: Vec<_> = flags
        .filter(|flag| !given.iter().any(|it| it == flag))
        .collect();
    // The first is given as a variable. A pod needs none of the others.
    assert_eq!(
        missing,
        ["--deployer-image", "--help", "--kubeconfig", "--context"]
    );
}

#[test]
fn placement_and_files_reach_the_pod() {
    let (values, pod) = (everything(), daemon_pod(everything()));
    for key in ["tolerations", "affinity"] {
        assert_eq!(pod["spec"][key], values[key]);
    }
    assert_eq!(pod.text("/spec/nodeSelector/pool"), "system");
    assert_eq!(pod.text("/spec/priorityClassName"), "rolloutd");
    assert_eq!(pod.names("/spec/imagePullSecrets"), ["login"]);
    assert_eq!(pod.annotation("prometheus.io/scrape"), Some("false"));
    assert_eq!(pod.annotation("prometheus.io/port"), Some("9090"));
    let container = &pod["spec"]["containers"][0];
    assert_eq!(container.text("/resources/limits/memory"), "1Gi");
    assert_eq!(container.text("/env/0/value"), "localhost/deployer:1");
    let sources = pod.list("/spec/volumes/0/projected/sources");
    assert_eq!(sources.len(), 4);
    for source in sources {
        let source = source.as_object().unwrap().values().next().unwrap();
        let folder = container.text("/volumeMounts/0/mountPath");
        let file = format!("{folder}/{}", source.text("/items/0/path"));
        assert!(container.list("/args").contains(&json!(file)), "{file}");
    }
}

#[test]
fn the_monitoring_objects_are_those_of_deploy() {
    let labelled = json!({"enabled": true, "labels": {"release": "prometheus"}});
    let monitoring = json!({"serviceMonitor": labelled, "alerts": labelled, "dashboard": labelled});
    let objects = by_name(Chart::with(json!({"monitoring": monitoring})).objects("ops"));
    let read = |path: &str| fs::read_to_string(repository(path)).unwrap();
    for (kind, file) in [
        ("ServiceMonitor", "service-monitor"),
        ("PrometheusRule", "alerts"),
    ] {
        let original: Value =
            serde_saphyr::from_str(&read(&format!("deploy/monitoring/{file}.yaml"))).unwrap();
        let rendered = &objects[&format!("{kind} ops/rolloutd")];
        assert_eq!(rendered["spec"], original["spec"]);
        assert_eq!(rendered.text("/metadata/labels/release"), "prometheus");
    }
    let dashboard = objects["ConfigMap ops/rolloutd-dashboard"].text("/data/rolloutd.json");
    assert!(dashboard.trim() == read("dashboards/rolloutd.json").trim());
}

#[test]
fn wrong_values_are_refused_by_name() {
    for (values, named) in [
        (json!({"image": {"repository": ""}}), "set image.repository"),
        (
            json!({"image": {"repository": "a/rolloutd:1"}}),
            "repository",
        ),
        (json!({"image": {"tag": 1.10}}), "tag"),
        (json!({"namespace": "shop"}), "namespace"),
        (json!({"namespaces": ["Shop"]}), "namespaces"),
        (json!({"rights": {"secret": false}}), "secret"),
        (json!({"executor": "podless"}), "executor"),
        (json!({"logLevel": "warning"}), "logLevel"),
        (json!({"resources": {"limit": {"memory": "1Gi"}}}), "limit"),
        (
            json!({"registries": {"importInterval": "0s"}}),
            "importInterval",
        ),
        (
            json!({"registries": {"pullSecretNames": ["a"]}, "rights": {"pullSecrets": false}}),
            "needs rights.pullSecrets",
        ),
        (
            json!({"registries": {"allow": ["https://quay.io"]}}),
            "allow",
        ),
        (
            json!({"prometheus": {"tokenSecret": {"name": "a"}}}),
            "need prometheus.url",
        ),
        (
            json!({"prometheus": {"url": "http://127.0.0.1", "usernameSecret": {"name": "a"}}}),
            "need each other",
        ),
        (json!({"leaseNamespace": "other"}), "unset leaseNamespace"),
        (json!({"metricsPort": 10250}), "must differ"),
        (
            json!({"priorityClass": {"create": true}}),
            "needs priorityClass.name",
        ),
    ] {
        assert_has(&Chart::with(values).template(HOME).exits(1), named);
    }
    let mut lint = Chart::with(json!({})).helm();
    lint.args(["lint", "--strict", "--set", "image.repository=a"]);
    lint.arg(repository("deploy/chart")).succeeds();
}
