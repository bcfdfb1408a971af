//! A tenant gains no right by a policy, and the daemon needs only those that its policies use.

use std::process::Command;

use super::*;

/// Binds a role to a new account, and returns a function that runs kubectl as that account.
pub(super) fn tenant<'a>(
    project: &'a Project,
    name: &'a str,
    role: &str,
) -> impl Fn(&str) -> Command + 'a {
    let account = format!("{}:{name}", project.namespace);
    project
        .kubectl(&format!(
            "create rolebinding {name} {role} --serviceaccount {account}"
        ))
        .succeeds();
    let kubectl = move |words: &str| {
        project.kubectl(&format!("--as system:serviceaccount:{account} {words}"))
    };
    wait_until("the binding", || {
        kubectl("get rolloutpolicies").outcome().0 == 0
    });
    kubectl
}

fn apply(kubectl: &impl Fn(&str) -> Command, spec: Value) -> Command {
    let mut command = kubectl("apply -f -");
    command.input(&policy(spec).to_string());
    command
}

#[test]
fn edit_cannot_have_a_route_written_through_a_policy_or_a_revision() {
    let project = Project::new();
    let edit = tenant(&project, "editor", "--clusterrole edit");
    assert_eq!(
        edit("auth can-i create httproutes.gateway.networking.k8s.io")
            .outcome()
            .0,
        1
    );
    let forbidden = "the right to create and patch httproutes";
    assert_has(&apply(&edit, routed(json!([]))).exits(1), forbidden);
    let steps = json!([{"setWeight": 0, "replicas": 1}, {"pause": {}}]);
    apply(&edit, switched(steps.clone())).succeeds();
    assert_has(&apply(&edit, routed(steps.clone())).exits(1), forbidden);

    project.deploy(&web());
    project.apply(&web().image("2"));
    project.await_approval(2, 2);
    let mut forged = project.get("rc/web-2").record("rolloutd.dev/progress");
    let asked = json!({"router": "route", "weight": 50, "traffic": routed(json!([]))["traffic"]});
    json_patch::merge(&mut forged["steps"], &asked);
    edit("annotate --overwrite rc/web-2")
        .arg(format!("rolloutd.dev/progress={forged}"))
        .succeeds();
    project.await_that("dc/web", "to take the forged record", |dc| {
        dc["status"]["policy"]["weight"] == 50
    });
    project.rolloutd("promote web").succeeds();
    project.await_rest("web-2");
    assert_eq!(project.names("httproutes"), Vec::<String>::new());

    // The steps of a policy that someone else has given a route are still the tenant's to change.
    project
        .kubectl("apply -f -")
        .input(&policy(routed(steps)).to_string())
        .succeeds();
    apply(&edit, routed(two_pauses())).succeeds();
    let mut moved = routed(two_pauses());
    moved["traffic"]["route"]["hostnames"] = json!(["bank.test"]);
    assert_has(&apply(&edit, moved).exits(1), forbidden);
}

#[test]
fn the_right_to_policies_alone_brings_no_service_and_no_hook_and_view_only_reads() {
    let project = Project::without_daemon();
    project
        .kubectl("create role policies --verb * --resource rolloutpolicies")
        .succeeds();
    let author = tenant(&project, "author", "--role policies");
    apply(&author, json!({"steps": two_pauses()})).succeeds();
    assert_has(
        &apply(&author, switched(json!([]))).exits(1),
        "create and patch services",
    );

    // Either kind of workload may name the policy, so the right to one of them is not enough.
    let hook = hook("Abort", &["true"]);
    for (has, lacks) in [
        ("deployments", "deploymentconfigs"),
        ("deploymentconfigs", "deployments"),
    ] {
        project
            .kubectl(&format!(
                "create role {has} --verb * --resource rolloutpolicies,{has}"
            ))
            .succeeds();
        let writer = tenant(&project, has, &format!("--role {has}"));
        for spec in [
            json!({"steps": [{"hook": hook}]}),
            json!({"hooks": {"pre": hook}}),
        ] {
            assert_has(&apply(&writer, spec).exits(1), &format!("patch {lacks} in"));
        }
    }

    for (kind, right) in [
        ("configMaps", "get and create configmaps"),
        ("secrets", "get secrets"),
    ] {
        assert_has(
            &apply(&author, json!({"track": {kind: ["*"]}})).exits(1),
            right,
        );
    }

    let view = tenant(&project, "viewer", "--clusterrole view");
    assert_has(&view("delete rolloutpolicy careful").exits(1), "forbidden");
}

#[test]
fn without_the_right_to_services_only_a_policy_with_traffic_is_held_back() {
    let project = Project::without_daemon();
    let kubeconfig = project.daemon_kubeconfig();
    project.delete("rolebindings/rolloutd-services");
    let account = format!("system:serviceaccount:{}:rolloutd", project.namespace);
    wait_until("the right to go", || {
        project
            .kubectl(&format!("auth can-i list services --as {account}"))
            .outcome()
            .0
            == 1
    });
    let _daemon = Daemon::start(&kubeconfig, &["--namespace", &project.namespace]);
    project.set_policy(switched(json!([])));
    project.apply(&web());
    project.deploy(&config("plain"));
    assert_has(
        &project.rolloutd("status web").exits(5),
        "the ClusterRole rolloutd-services",
    );

    project.set_policy(json!({"steps": two_pauses()}));
    project.completes("web-1");
}

#[test]
fn a_policy_with_a_route_waits_for_gateway_api_and_needs_no_restart() {
    let project = Project::on(Site::installed).with_daemon();
    project.set_policy(routed(json!([])));
    project.apply(&web());
    project.deploy(&config("plain"));
    assert_has(
        &project.rolloutd("status web").exits(5),
        "no CRD for httproutes",
    );
    assert_has(
        &project.await_event("web", "PolicyNotReady"),
        "needs Gateway API",
    );

    project.site.cluster.install_gateway_api().unwrap();
    project.completes("web-1");
    project.await_object("httproutes/web");
}
