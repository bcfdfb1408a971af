//! The component in `deploy/kustomize-component`, under the real kustomize. The right outcome for
//! a config is what kustomize does to a Deployment with the same spec.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use testbed::{Binaries, Tool};

use crate::kit::*;

const MAIN: &str = "/spec/template/spec/containers/0";

/// A base that holds the objects, and an overlay that changes them.
struct Layout {
    objects: Vec<Value>,
    overlay: Value,
}

/// Which kustomizations list the component.
#[derive(Clone, Copy, Debug)]
enum Listed {
    Nowhere,
    InBase,
    InOverlay,
    InBoth,
}

impl Layout {
    /// What kustomize builds, which must be the same wherever the component is listed.
    fn with_component(&self) -> Vec<Value> {
        let built = self.build(Listed::InOverlay, kustomize());
        for listed in [Listed::InBase, Listed::InBoth] {
            assert_eq!(self.build(listed, kustomize()), built, "{listed:?}");
        }
        let mut kubectl = Command::new(Binaries::locate().unwrap().path("kubectl"));
        kubectl.arg("kustomize").env("KUBERC", "off");
        assert_eq!(self.build(Listed::InOverlay, kubectl), built, "kubectl");
        built
    }

    fn without_component(&self) -> Vec<Value> {
        self.build(Listed::Nowhere, kustomize())
    }

    fn build(&self, listed: Listed, mut program: Command) -> Vec<Value> {
        let mut base = json!({"resources": ["objects.yaml"]});
        let mut overlay = self.overlay.clone();
        overlay["resources"] = json!(["../base"]);
        if matches!(listed, Listed::InBase | Listed::InBoth) {
            base["components"] = json!(["../component"]);
        }
        if matches!(listed, Listed::InOverlay | Listed::InBoth) {
            overlay["components"] = json!(["../component"]);
        }
        let objects = json!({"apiVersion": "v1", "kind": "List", "items": self.objects});

        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        symlink(
            repository("deploy/kustomize-component"),
            root.join("component"),
        )
        .unwrap();
        write(&root.join("base/objects.yaml"), &objects);
        write(&root.join("base/kustomization.yaml"), &base);
        write(&root.join("overlay/kustomization.yaml"), &overlay);
        serde_saphyr::from_multiple(&program.arg(root.join("overlay")).succeeds()).unwrap()
    }
}

fn kustomize() -> Command {
    let mut command = Command::new(Tool::Kustomize.locate().unwrap());
    command.arg("build");
    command
}

fn write(file: &Path, content: &Value) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, serde_saphyr::to_string(content).unwrap()).unwrap();
}

#[track_caller]
fn of_kind(objects: &[Value], kind: &str) -> Value {
    let found = objects.iter().find(|object| object["kind"] == kind);
    found.unwrap_or_else(|| panic!("no {kind}")).clone()
}

fn as_deployment(config: &Config) -> Value {
    let mut object = config.0.clone();
    object["apiVersion"] = json!("apps/v1");
    object["kind"] = json!("Deployment");
    object
}

fn patch(object: &Value) -> Value {
    json!({"patch": serde_saphyr::to_string(object).unwrap()})
}

/// Asserts that the overlay changes the config as it does a Deployment, and only thanks to the
/// component. Returns the changed config.
#[track_caller]
fn behaves_as_a_deployment(web: &Config, others: &[Value], overlay: Value) -> Value {
    let objects = [&[web.0.clone(), as_deployment(web)], others].concat();
    let layout = Layout { objects, overlay };
    let (with, without) = (layout.with_component(), layout.without_component());
    let expected = of_kind(&without, "Deployment");
    assert_eq!(of_kind(&with, "Deployment"), expected);
    assert_ne!(
        of_kind(&without, "DeploymentConfig")["spec"],
        expected["spec"]
    );
    let built = of_kind(&with, "DeploymentConfig");
    assert_eq!(built["spec"], expected["spec"]);
    built
}

/// A strategy with this `execNewPod` in every hook that the CRD has.
fn in_every_hook(exec_new_pod: &Value) -> Value {
    let crd = fs::read_to_string(repository("deploy/crd.yaml")).unwrap();
    let crd: Value = serde_saphyr::from_str(&crd).unwrap();
    let fields = |schema: &Value| {
        schema["properties"]
            .as_object()
            .cloned()
            .unwrap_or_default()
    };
    let root = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    let mut strategy = json!({});
    for (params, schema) in fields(&root["properties"]["spec"]["properties"]["strategy"]) {
        for (stage, schema) in fields(&schema) {
            if fields(&schema).contains_key("execNewPod") {
                strategy[&params][&stage] = json!({"execNewPod": exec_new_pod});
            }
        }
    }
    assert!(strategy["recreateParams"]["mid"].is_object(), "{strategy}");
    strategy
}

fn variables(pairs: &[(&str, &str)]) -> Value {
    let variable = |(name, value): &(&str, &str)| json!({"name": name, "value": value});
    pairs.iter().map(variable).collect()
}

fn with_probe() -> Config {
    config("web").container(json!({
        "env": variables(&[("A", "old"), ("B", "kept")]),
        "readinessProbe": {"tcpSocket": {"port": 80}},
    }))
}

fn change_of_one_variable() -> Config {
    config("web").container(json!({"image": null, "env": variables(&[("A", "new")])}))
}

fn generators() -> Value {
    json!({
        "configMapGenerator": [{"name": "settings", "literals": ["a=1"]}],
        "secretGenerator": [{"name": "keys", "literals": ["a=1"]}],
    })
}

fn variables_from(config_map: &str, secret: &str) -> Value {
    json!([
        {"name": "A", "valueFrom": {"configMapKeyRef": {"name": config_map, "key": "a"}}},
        {"name": "B", "valueFrom": {"secretKeyRef": {"name": secret, "key": "a"}}},
    ])
}

#[test]
fn a_patch_of_one_variable_keeps_the_probe_and_the_other_variables() {
    let change = change_of_one_variable();
    let overlay = json!({"patches": [patch(&change.0), patch(&as_deployment(&change))]});
    let built = behaves_as_a_deployment(&with_probe(), &[], overlay);
    let expected =
        with_probe().container(json!({"env": variables(&[("A", "new"), ("B", "kept")])}));
    assert_eq!(built, expected.0);
}

#[test]
fn a_patch_of_one_variable_keeps_the_others_of_a_hook_and_of_a_custom_deployer() {
    let with_env = |pairs| {
        let mut strategy = in_every_hook(&json!({"env": variables(pairs)}));
        strategy["customParams"] = json!({"environment": variables(pairs)});
        config("web").strategy(strategy).0
    };
    let layout = Layout {
        objects: vec![with_env(&[("A", "old"), ("B", "kept")])],
        overlay: json!({"patches": [patch(&with_env(&[("A", "new")]))]}),
    };
    assert_eq!(
        layout.with_component(),
        [with_env(&[("A", "new"), ("B", "kept")])]
    );
    assert_eq!(layout.without_component(), [with_env(&[("A", "new")])]);
}

/// With no config among the objects, only `keep-built-in-schema` makes this pass.
#[test]
fn a_patch_of_a_built_in_kind_still_merges_where_there_is_no_config() {
    let layout = Layout {
        objects: vec![as_deployment(&with_probe())],
        overlay: json!({"patches": [patch(&as_deployment(&change_of_one_variable()))]}),
    };
    let built = layout.with_component();
    assert_eq!(built[0].names(&format!("{MAIN}/env")), ["A", "B"]);
    assert_eq!(built, layout.without_component());
}

#[test]
fn generated_names_are_rewritten_in_the_template() {
    let container = |name| {
        json!({
            "name": name,
            "env": variables_from("settings", "keys"),
            "envFrom": [{"configMapRef": {"name": "settings"}}, {"secretRef": {"name": "keys"}}],
        })
    };
    let sources = json!([{"configMap": {"name": "settings"}}, {"secret": {"name": "keys"}}]);
    let web = config("web").container(container("main")).pod(json!({
        "initContainers": [container("first")],
        "imagePullSecrets": [{"name": "keys"}],
        "volumes": [
            {"name": "a", "configMap": {"name": "settings"}},
            {"name": "b", "secret": {"secretName": "keys"}},
            {"name": "c", "projected": {"sources": sources}},
        ],
    }));
    let built = behaves_as_a_deployment(&web, &[], generators()).to_string();
    assert_eq!(built.matches("\"settings-").count(), 6, "{built}");
    assert_eq!(built.matches("\"keys-").count(), 7, "{built}");
}

#[test]
fn generated_names_are_rewritten_in_hooks_steps_and_a_custom_deployer() {
    let referring_to = |config_map: &str, secret: &str| {
        let env = variables_from(config_map, secret);
        let mut strategy = in_every_hook(&json!({"env": env, "steps": [{"env": env}]}));
        strategy["customParams"] = json!({ "environment": env });
        config("web").strategy(strategy).0
    };
    let web = referring_to("settings", "keys");
    let layout = Layout {
        objects: vec![web.clone()],
        overlay: generators(),
    };
    let built = layout.with_component();
    let (config_map, secret) = (of_kind(&built, "ConfigMap"), of_kind(&built, "Secret"));
    assert_has(config_map.name(), "settings-");
    assert_eq!(
        of_kind(&built, "DeploymentConfig"),
        referring_to(config_map.name(), secret.name())
    );
    assert_eq!(
        of_kind(&layout.without_component(), "DeploymentConfig"),
        web
    );
}

#[test]
fn replicas_applies_whether_or_not_the_config_has_the_field() {
    for web in [config("web"), config("web").spec(json!({"replicas": null}))] {
        let overlay = json!({"replicas": [{"name": "web", "count": 5}]});
        assert_eq!(
            behaves_as_a_deployment(&web, &[], overlay)["spec"]["replicas"],
            5
        );
    }
}

#[test]
fn images_rewrites_the_steps_and_the_custom_deployer() {
    let running = |image: &str| {
        let steps = json!([{"image": image}, {"command": ["true"]}, {"image": "other:1"}]);
        let mut strategy = in_every_hook(&json!({ "steps": steps }));
        strategy["customParams"] = json!({ "image": image });
        config("web").strategy(strategy)
    };
    let layout = Layout {
        objects: vec![running("localhost/app:1").0],
        overlay: json!({"images": [{"name": "localhost/app", "newTag": "2"}]}),
    };
    assert_eq!(
        layout.with_component(),
        [running("localhost/app:2").image("2").0]
    );
    assert_eq!(
        layout.without_component(),
        [running("localhost/app:1").image("2").0]
    );
}

#[test]
fn a_name_prefix_reaches_what_the_template_names_and_an_autoscaler() {
    let named =
        |version, kind| json!({"apiVersion": version, "kind": kind, "metadata": {"name": "web"}});
    let web = config("web").pod(json!({
        "serviceAccountName": "web",
        "priorityClassName": "web",
        "volumes": [{"name": "a", "persistentVolumeClaim": {"claimName": "web"}}],
    }));
    let others = [
        named("v1", "ServiceAccount"),
        named("v1", "PersistentVolumeClaim"),
        named("scheduling.k8s.io/v1", "PriorityClass"),
    ];
    let overlay = json!({"namePrefix": "new-"});
    let built = behaves_as_a_deployment(&web, &others, overlay.clone());
    assert_eq!(built["spec"].to_string().matches("new-web").count(), 3);

    let mut autoscaler = named("autoscaling/v2", "HorizontalPodAutoscaler");
    autoscaler["spec"] = json!({"scaleTargetRef": {"kind": "DeploymentConfig", "name": "web"}});
    let objects = vec![web.0, autoscaler];
    let layout = Layout { objects, overlay };
    let target = |built: Vec<Value>| {
        of_kind(&built, "HorizontalPodAutoscaler")["spec"]["scaleTargetRef"]["name"].take()
    };
    assert_eq!(target(layout.with_component()), "new-web");
    assert_eq!(target(layout.without_component()), "web");
}

#[test]
fn a_config_follows_its_policys_new_name_and_the_policys_hooks_are_rewritten() {
    let with_hook = |prefix: &str, image: &str| {
        let name = format!("{prefix}settings");
        let env = variables_from(&name, &name);
        let step = json!({"command": ["true"], "image": image, "env": env});
        let hook = json!({"failurePolicy": "Abort", "execNewPod": {"env": env, "steps": [step]}});
        policy(
            json!({"steps": [{"pause": {}}, {"hook": hook}], "hooks": {"pre": hook, "mid": hook, "post": hook}}),
        )
    };
    let named = |kind| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "settings"}});
    let layout = Layout {
        objects: vec![
            config("web").careful().0,
            config("api").careful().as_deployment(json!({})),
            with_hook("", "tools:1"),
            named("ConfigMap"),
            named("Secret"),
        ],
        overlay: json!({"namePrefix": "new-", "images": [{"name": "tools", "newTag": "2"}]}),
    };
    let built = layout.with_component();
    let policy_of = |built: &[Value]| {
        of_kind(built, "DeploymentConfig")["metadata"]["annotations"]["rolloutd.dev/policy"].take()
    };
    assert_eq!(policy_of(&built), "new-careful");
    assert_eq!(
        of_kind(&built, "Deployment").annotation("rolloutd.dev/policy"),
        Some("new-careful")
    );
    assert_eq!(policy_of(&layout.without_component()), "careful");
    assert_eq!(
        of_kind(&built, "RolloutPolicy")["spec"],
        with_hook("new-", "tools:2")["spec"]
    );
}

#[test]
fn labels_and_annotations_reach_the_template_and_a_selector_that_exists() {
    let objects = vec![
        config("web").spec(json!({"selector": {"app": "web"}})).0,
        config("bare").0,
    ];
    let overlay = json!({
        "labels": [
            {"pairs": {"selected": "a"}, "includeSelectors": true},
            {"pairs": {"shown": "a"}, "includeTemplates": true},
        ],
        "commonAnnotations": {"noted": "a"},
        "sortOptions": {"order": "fifo"},
    });
    let layout = Layout { objects, overlay };
    let built = layout.with_component();
    let metadata = json!({
        "labels": {"app": "web", "selected": "a", "shown": "a"},
        "annotations": {"noted": "a"},
    });
    assert_eq!(built[0]["spec"]["template"]["metadata"], metadata);
    assert_eq!(
        built[0]["spec"]["selector"],
        json!({"app": "web", "selected": "a"})
    );
    assert_eq!(built[1]["spec"]["selector"], Value::Null);
    assert_eq!(
        layout.without_component()[0]["spec"],
        layout.objects[0]["spec"]
    );
}
