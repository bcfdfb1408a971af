//! Nobody can do more through the API than their own rights allow.

use std::path::PathBuf;
use std::process::Command;

use testbed::{Api, Reply};

use super::{SHARED, idle, project, settles_at, stored};
use crate::kit::*;

const RBAC: &str = "rbac.authorization.k8s.io";

/// The kubeconfig of a new account, once it has the role in the project.
fn account(project: &Project, kind: &str, role: &str) -> PathBuf {
    project.post("serviceaccounts", json!({"metadata": {"name": role}}));
    let subject = json!({"kind": "ServiceAccount", "name": role, "namespace": project.namespace});
    let reference = json!({"apiGroup": RBAC, "kind": kind, "name": role});
    project.post(
        "rolebindings",
        json!({"metadata": {"name": role}, "roleRef": reference, "subjects": [subject]}),
    );
    let kubeconfig = project
        .site
        .cluster
        .kubeconfig_for(&project.namespace, role)
        .unwrap();
    let (api, review) = (
        Api::new(&kubeconfig).unwrap(),
        json!({"spec": {"namespace": project.namespace}}),
    );
    wait_until("the binding", || {
        let rules = api.post(
            "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews",
            &review,
        );
        rules.is_ok_and(|rules| rules["status"].to_string().contains("openshift.io"))
    });
    kubeconfig
}

/// A user who may do `verb` to these resources, in either group, and nothing else.
fn user_who_may(project: &Project, verb: &str, resources: &[&str]) -> Api {
    let rule = json!({
        "apiGroups": ["apps.openshift.io", "image.openshift.io"],
        "resources": resources,
        "verbs": [verb],
    });
    project.post(
        "roles",
        json!({"metadata": {"name": verb}, "rules": [rule]}),
    );
    Api::new(&account(project, "Role", verb)).unwrap()
}

fn images(project: &Project, rest: &str) -> String {
    format!(
        "/apis/image.openshift.io/v1/namespaces/{}/{rest}",
        project.namespace
    )
}

#[track_caller]
fn assert_forbidden(reply: Reply, right: &str) {
    let refusal = reply.unwrap_err();
    assert_eq!(refusal.code, 403, "{refusal}");
    assert_has(&refusal.message, right);
}

#[test]
fn the_daemons_port_believes_only_the_front_proxy() {
    let project = project();
    project.apply(&idle("web"));
    let pki = project.site.cluster.dir().join("pki");
    let curl = |identity: Option<&str>| {
        let mut curl = Command::new("curl");
        curl.args(["-q", "--silent", "--fail", "--insecure", "--noproxy", "*"]);
        curl.args([
            "-H",
            "X-Remote-User: admin",
            "-H",
            "X-Remote-Group: system:masters",
        ]);
        if let Some(name) = identity {
            curl.arg("--cert")
                .arg(pki.join(format!("{name}.crt")))
                .arg("--key")
                .arg(pki.join(format!("{name}.key")));
        }
        curl.arg(format!(
            "https://{}{}",
            SHARED.address,
            project.path("dc/web")
        ));
        curl
    };
    // The administrator's certificate is from the cluster's other authority.
    for identity in [None, Some("admin")] {
        assert_ne!(
            curl(identity).args(["-X", "DELETE"]).outcome().0,
            0,
            "{identity:?}"
        );
    }
    assert_has(
        &curl(Some("front-proxy-client")).succeeds(),
        stored(&project, "web").uid(),
    );

    let large =
        json!({"metadata": {"annotations": {"a": "a".repeat(3 * 1024 * 1024)}}}).to_string();
    let mut put = curl(Some("front-proxy-client"));
    let (_, reply, _) = put
        .args(["--no-fail", "-X", "PUT", "--data-binary", "@-"])
        .input(&large)
        .outcome();
    assert_has(&reply, "has more than 3145728 bytes");
}

#[test]
fn view_can_look_and_edit_can_act_and_neither_in_another_namespace() {
    let project = project();
    let other = project.neighbour();
    for project in [&project, &other] {
        project.deploy(&config("web"));
    }
    let image = format!("localhost/app@sha256:{}", "a".repeat(64));
    other
        .rolloutd(&format!("tag {image} app:secret --reference --wait"))
        .succeeds();
    project
        .rolloutd(&format!("tag {image} app:latest --reference --wait"))
        .succeeds();
    project.apply(&config("web").image("2"));
    settles_at(&project, 2);
    let (viewer, editor) = (
        account(&project, "ClusterRole", "view"),
        account(&project, "ClusterRole", "edit"),
    );
    let oc = |user: &PathBuf, project: &Project, words: &str, code| {
        project.oc(words).env("KUBECONFIG", user).exits(code)
    };

    assert_has(&oc(&viewer, &project, "logs dc/web", 0), "localhost/app:2");
    assert_has(&oc(&viewer, &project, "get istag", 0), "app:latest");
    let before = project.get("is/app")["spec"].take();
    assert_eq!(before.names("/tags"), ["latest"]);
    for words in [
        "rollout latest dc/web",
        "rollout undo dc/web",
        "tag app:latest app:new",
        "tag -d app:latest",
    ] {
        assert_has(&oc(&viewer, &project, words, 1), "forbidden");
    }
    assert_has(
        &oc(
            &viewer,
            &project,
            "import-image new --from localhost/app:1 --confirm",
            1,
        ),
        "forbidden",
    );
    assert_eq!(
        (project.names("is"), project.get("is/app")["spec"].take()),
        (vec!["app".to_owned()], before)
    );
    settles_at(&project, 2);

    let api = Api::new(&editor).unwrap();
    for path in [
        other.path("dc/web/log"),
        other.path("is/app"),
        images(&other, "imagestreamtags/app:secret"),
    ] {
        assert_forbidden(api.get(&path), &other.namespace);
    }
    assert_forbidden(
        api.get("/apis/image.openshift.io/v1/imagestreamtags"),
        "at the cluster scope",
    );
    let copy = |kind: &str, name: &str| {
        let tag = json!({
            "name": kind,
            "from": {"kind": kind, "namespace": other.namespace, "name": name},
        });
        api.post(
            &images(&project, "imagestreamtags"),
            &json!({"metadata": {"name": format!("app:{kind}")}, "tag": tag}),
        )
    };
    assert_forbidden(
        copy("ImageStreamImage", &image.replace("localhost/", "")),
        &other.namespace,
    );
    assert_eq!(
        copy("ImageStreamTag", "app:secret").unwrap()["image"],
        Value::Null
    );

    let tag_status = wait_for("the daemon to refuse the copy", || {
        let stream = project.get("is/app");
        let is_refused = |it: &&Value| {
            it["tag"] == "ImageStreamTag" && it.text("/conditions/0/message").contains("admits")
        };
        stream.list("/status/tags").iter().find(is_refused).cloned()
    });
    assert!(!tag_status.to_string().contains(&image), "{tag_status}");

    oc(&editor, &project, "tag app:latest app:new", 0);
    assert_eq!(
        project.get("is/app").names("/spec/tags").last(),
        Some(&"new")
    );
    oc(&editor, &project, "rollout undo dc/web", 0);
    settles_at(&project, 3);
    oc(&editor, &project, "rollout latest dc/web", 0);
    settles_at(&project, 4);
}

#[test]
fn what_goes_beyond_the_requests_own_verb_needs_its_own_right() {
    let project = project();
    project.deploy(&config("web"));
    settles_at(&project, 1);

    let patcher = user_who_may(&project, "patch", &["deploymentconfigs"]);
    assert_forbidden(
        patcher.apply(&project.path("dc/new"), &idle("new").0),
        "cannot create",
    );
    patcher
        .apply(
            &project.path("dc/web"),
            &config("web").spec(json!({"minReadySeconds": 1})).0,
        )
        .unwrap();
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "1"});
    let adoption = json!({"metadata": {"ownerReferences": [owner]}});
    assert_forbidden(
        patcher.patch(&project.path("dc/web"), &adoption),
        "cannot set an ownerRef on a resource you can't delete",
    );

    let updater = user_who_may(&project, "update", &["deploymentconfigs"]);
    let mut raised = project.reconciled("web");
    raised["status"]["latestVersion"] = json!(2);
    assert_forbidden(
        updater.put(&project.path("dc/web"), &raised),
        "deploymentconfigs/instantiate",
    );

    let reader = user_who_may(&project, "get", &["deploymentconfigs/log"]);
    assert_forbidden(reader.get(&project.path("dc/web/log")), "pods/log");

    let creator = user_who_may(
        &project,
        "create",
        &[
            "deploymentconfigs/rollback",
            "imagestreamtags",
            "imagestreamimports",
        ],
    );
    assert_forbidden(
        creator.post(&project.path("dc/web/rollback"), &json!({})),
        "cannot get",
    );
    let tag = json!({"metadata": {"name": "app:1"}});
    assert_forbidden(
        creator.post(&images(&project, "imagestreamtags"), &tag),
        r#""imagestreams""#,
    );
    let image =
        json!({"from": {"kind": "DockerImage", "name": "localhost/app:1"}, "to": {"name": "1"}});
    let import = json!({"metadata": {"name": "app"}, "spec": {"import": true, "images": [image]}});
    assert_forbidden(
        creator.post(&images(&project, "imagestreamimports"), &import),
        r#""imagestreams""#,
    );

    assert_eq!(
        (project.names("dc"), project.names("is")),
        (vec!["web".to_owned()], vec![])
    );
    settles_at(&project, 1);
}

/// Refuses every write to the project's configs and streams by the account `edit`.
fn refuse_the_editor(project: &Project) {
    let name = &project.namespace;
    let editor = format!("system:serviceaccount:{name}:edit");
    let policy = json!({
        "matchConstraints": {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
            "resourceRules": [{
                "apiGroups": ["apps.openshift.io", "image.openshift.io"],
                "apiVersions": ["*"], "operations": ["*"], "resources": ["*/*"],
            }],
        },
        "validations": [{
            "expression": format!("request.userInfo.username != '{editor}'"),
            "reason": "Forbidden",
            "message": "not the editor",
        }],
    });
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    for (collection, spec) in [("policies", policy), ("policybindings", binding)] {
        let path = format!("/apis/admissionregistration.k8s.io/v1/validatingadmission{collection}");
        let object = json!({"metadata": {"name": name}, "spec": spec});
        project.api.post(&path, &object).unwrap();
    }
}

#[test]
fn an_admission_policy_refuses_one_user_and_admits_another() {
    let project = project();
    let (refused, admitted) = (
        account(&project, "ClusterRole", "edit"),
        account(&project, "ClusterRole", "admin"),
    );
    let oc = |user: &PathBuf, words: &str| {
        let mut oc = project.oc(words);
        oc.env("KUBECONFIG", user);
        oc.input(&idle("web").0.to_string()).outcome()
    };
    refuse_the_editor(&project);
    wait_until("the policy", || {
        let (_, _, errors) = oc(&refused, "create --dry-run=server -f -");
        errors.contains("not the editor")
    });
    for words in [
        "create -f -",
        "apply --server-side -f -",
        "set env dc/web A=1",
        "label dc/web a=b",
        "replace -f -",
        "scale dc/web --replicas 0",
        "rollout latest dc/web",
        "tag --reference --source docker localhost/app:1 app:latest",
        "tag -d app:latest",
        "delete dc/web",
    ] {
        assert_has(&oc(&refused, words).2, "not the editor");
        let (code, _, errors) = oc(&admitted, words);
        assert_eq!(code, 0, "{words}: {errors}");
    }
}

#[test]
fn the_audit_log_names_the_caller_of_a_forwarded_write() {
    let project = project();
    let namespace = testbed::audit::NAMESPACE;
    project
        .kubectl("create namespace")
        .arg(namespace)
        .succeeds();
    let caller = "--as ann --as-group system:masters";
    let mut create = project.site.cluster.oc();
    create.args(format!("create -n {namespace} {caller} -f -").split(' '));
    create.input(&idle("web").0.to_string()).succeeds();

    let entry = wait_for("the audit log", || {
        let log = std::fs::read_to_string(project.site.cluster.dir().join("audit.log")).unwrap();
        let entries = log.lines().map(serde_json::from_str::<Value>);
        let mut entries = entries.flatten();
        entries.find(|it| it["verb"] == "create" && it["objectRef"]["apiVersion"] == "v1direct")
    });
    let caller = &entry["impersonatedUser"];
    assert_eq!(caller["username"], "ann", "{entry}");
    assert!(caller.list("/groups").contains(&json!("system:masters")));
}

#[test]
fn a_narrow_right_is_still_enough_for_its_own_request() {
    let project = project();
    project.apply(&idle("web"));
    let rule = |resource: &str, verbs: &[&str]| json!({"apiGroups": ["apps.openshift.io"], "resources": [resource], "verbs": verbs});
    let rules = [
        rule("deploymentconfigs", &["get", "patch"]),
        rule("deploymentconfigs/instantiate", &["create"]),
        // `oc rollout latest` first looks whether a rollout is running.
        json!({"apiGroups": [""], "resources": ["replicationcontrollers"], "verbs": ["get"]}),
    ];
    project.post(
        "roles",
        json!({"metadata": {"name": "narrow"}, "rules": rules}),
    );
    let user = account(&project, "Role", "narrow");
    for words in ["set env dc/web A=1", "rollout latest dc/web"] {
        project.oc(words).env("KUBECONFIG", &user).succeeds();
    }
    let revision = settles_at(&project, 1);
    assert_eq!(
        revision.names("/spec/template/spec/containers/0/env"),
        ["A"]
    );
}
