//! Moving a running application.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use testbed::Proxy;

use crate::kit::*;

fn with_hooks(is_recreate: bool) -> Config {
    let (web, hooks) = (
        config("web").replicas(2),
        json!({"pre": hook("Abort", &["true"])}),
    );
    if is_recreate {
        web.recreate(hooks)
    } else {
        web.rolling(hooks)
    }
}

fn ready_pods(project: &Project) -> usize {
    let serves = |pod: &&Value| {
        pod.condition("Ready")["status"] == "True" && pod["metadata"]["deletionTimestamp"].is_null()
    };
    project
        .list("pods?labelSelector=deploymentconfig=web")
        .iter()
        .filter(serves)
        .count()
}

#[track_caller]
fn assert_moved(project: &Project) {
    let deployment = project.get(WEB);
    assert_eq!(deployment["status"]["availableReplicas"], 2);
    assert_eq!(deployment.annotation("rolloutd.dev/converted-from"), None);
    assert_eq!(
        (project.find("dc/web"), project.names("rc").len()),
        (None, 0)
    );
    assert_eq!(
        project.get("rolloutruns/web-1")["status"]["skipHooks"],
        true
    );
}

#[test]
fn a_dry_run_changes_nothing_and_the_move_keeps_the_image_the_hooks_and_the_autoscaler() {
    let project = Project::new();
    project
        .rolloutd("tag localhost/app:2 app:latest --reference")
        .succeeds();
    project.deploy(&with_hooks(false).triggered());
    let target =
        json!({"apiVersion": "apps.openshift.io/v1", "kind": "DeploymentConfig", "name": "web"});
    project.post("hpa", json!({"metadata": {"name": "web"}, "spec": {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 4}}));
    let owner = json!({"apiVersion": target["apiVersion"], "kind": target["kind"], "name": "web", "uid": project.get("dc/web").uid()});
    project.post(
        "secrets",
        json!({"metadata": {"name": "owned", "ownerReferences": [owner]}}),
    );

    let planned = project
        .rolloutd("convert --live dc/web --dry-run")
        .succeeds();
    assert_has(
        &planned,
        "It would have the HorizontalPodAutoscaler web scale the Deployment.",
    );
    assert_eq!(
        (project.find(WEB), project.names("rolloutpolicies").len()),
        (None, 0)
    );

    let history = PodHistory::start(&project);
    project.rolloutd("convert --live dc/web").succeeds();
    assert_moved(&project);
    assert_eq!((history.extremes().0, project.tags()), (2, "2=2".into()));
    assert_eq!(
        project.get("hpa/web")["spec"]["scaleTargetRef"]["kind"],
        "Deployment"
    );
    assert!(project.get("secrets/owned")["metadata"]["ownerReferences"].is_null());
    assert_has(
        &project.rolloutd("convert --live web").succeeds(),
        "is a Deployment now",
    );

    project
        .rolloutd("tag localhost/app:3 app:latest --reference")
        .succeeds();
    project.await_tags("3=2");
    assert_eq!(
        project.get("pods/web-2-hook-pre")["status"]["phase"],
        "Succeeded"
    );
}

/// To the cluster, a command that is refused everything from some write on has been killed there.
fn killed_before_each_write(is_recreate: bool) {
    let first = Project::without_daemon();
    for allowed in 0.. {
        let project = first.neighbour().with_daemon();
        project.deploy(&with_hooks(is_recreate).strategy(json!({"executor": "Controller"})));
        let history = PodHistory::start(&project);
        let writes = AtomicUsize::new(0);
        let judge = move |call: &Call| {
            let is_write = call.method != "GET" && !call.path.contains("dryRun");
            let so_far =
                writes.fetch_add(is_write.into(), Ordering::SeqCst) + usize::from(is_write);
            if so_far > allowed {
                Treatment::Refuse(400)
            } else {
                Treatment::Forward
            }
        };
        let proxy = Proxy::start(&project.site.cluster.admin_kubeconfig(), judge).unwrap();
        let (code, ..) = project
            .rolloutd("convert --live web")
            .env("KUBECONFIG", proxy.kubeconfig())
            .outcome();
        wait_until("the application to serve", || ready_pods(&project) >= 2);
        project.rolloutd("convert --live web").succeeds();
        assert_moved(&project);
        match is_recreate {
            true => assert_eq!(history.most_revisions(), 1, "after {allowed} writes"),
            false => assert_eq!(history.extremes().0, 2, "after {allowed} writes"),
        }
        if code == 0 {
            return assert!(allowed >= 6, "it has made only {allowed} writes");
        }
    }
}

#[test]
fn killed_at_any_point_under_rolling_it_keeps_every_pod_and_a_second_run_finishes() {
    killed_before_each_write(false);
}

#[test]
fn killed_at_any_point_under_recreate_the_application_returns_and_never_has_pods_of_both_kinds() {
    killed_before_each_write(true);
}

#[test]
fn a_deployment_that_does_not_become_available_is_removed_and_the_config_serves_again() {
    for strategy in [Config::rolling, Config::recreate] {
        let project = Project::new();
        let web = config("web").replicas(2).holding("ready");
        project.apply(
            &strategy(web, json!({"timeoutSeconds": 8}))
                .strategy(json!({"executor": "Controller"})),
        );
        wait_until("the config to serve", || {
            project
                .pods_of("web-1")
                .iter()
                .for_each(|it| project.release(it.name()));
            project
                .find("rc/web-1")
                .is_some_and(|it| it.phase() == "Complete")
        });
        let said = project.rolloutd("convert --live web").exits(1);
        assert_has(
            &said,
            "taken back, and the config serves. The Deployment had said: web-1 failed",
        );
        assert_eq!(
            (project.find(WEB), project.names("rolloutpolicies").len()),
            (None, 0)
        );
        project.release_pods("web-1", 2);
        project.await_size("web-1", 2);
    }
}

#[test]
fn a_move_that_would_change_what_is_served_is_refused_before_any_write() {
    let project = Project::new();
    let web = config("web").spec(json!({"triggers": []}));
    project.apply(&web);
    let refused = |why: &str| {
        assert_has(&project.rolloutd("convert --live web").exits(1), why);
        assert_eq!(project.names("rolloutpolicies"), [""; 0]);
    };
    refused("latest rollout is not Complete");
    project.reconciled("web");
    project.rolloutd("latest web").succeeds();
    project.completes("web-1");
    project.apply(&web.clone().image("2"));
    refused("is not the one that serves");
    project.apply(&web);
    let pinned = json!({"selector": {"deployment": "web-1"}, "ports": [{"port": 80}]});
    project.post(
        "services",
        json!({"metadata": {"name": "pinned"}, "spec": pinned}),
    );
    refused("the Service pinned selects one revision");
    project.post("deployments", config("web").as_deployment(json!({})));
    refused("which this command has not made");
}

/// The stand-in for OpenShift has `v1` alone, with no schema, and scales the one revision.
#[test]
fn it_works_beside_openshifts_own_api_with_the_install_for_deployments_only_and_the_role_edit() {
    let project = Project::on(|| {
        let site = Site::bare();
        site.apply(
            &rolloutd()
                .args(["manifests", "--image", "a:1", "--no-deployment-configs"])
                .succeeds(),
        );
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": "deploymentconfigs.apps.openshift.io"},
            "spec": {
                "group": "apps.openshift.io", "scope": "Namespaced",
                "names": {"kind": "DeploymentConfig", "plural": "deploymentconfigs"},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
            },
        });
        site.apply(&crd.to_string());
        site.cluster
            .kubectl()
            .args("wait --for condition=Established crd --all".split(' '))
            .succeeds();
        site.await_garbage_collector();
        Arc::new(site)
    });
    let cluster = &project.site.cluster;
    let _daemon = Daemon::start(
        &cluster.kubeconfig_for(HOME, "rolloutd").unwrap(),
        &["--no-deployment-configs"],
    );
    let mut web = with_hooks(true).0;
    web["status"] = json!({"latestVersion": 1});
    let mut template = web["spec"]["template"].clone();
    template["metadata"]["labels"] =
        json!({"app": "web", "deploymentconfig": "web", "deployment": "web-1"});
    let metadata = json!({
        "name": "web-1",
        "labels": {"openshift.io/deployment-config.name": "web"},
        "annotations": {PHASE: "Complete", FROZEN: web.to_string()},
    });
    project.post("dc", web);
    project.post(
        "rc",
        json!({"metadata": metadata, "spec": {"replicas": 2, "template": template}}),
    );
    project.await_size("web-1", 2);
    project
        .kubectl(&format!(
            "create rolebinding edit --clusterrole edit --serviceaccount {}:default",
            project.namespace
        ))
        .succeeds();
    let user = cluster
        .kubeconfig_for(&project.namespace, "default")
        .unwrap();
    let convert = |flags: &str| {
        project
            .rolloutd(&format!("convert --live dc/web{flags}"))
            .env("KUBECONFIG", &user)
            .outcome()
    };
    wait_until("the role", || convert(" --dry-run").0 == 0);

    let (history, is_over) = (PodHistory::start(&project), &AtomicBool::new(false));
    let (api, config, revision) = (
        &project.api,
        &project.path("dc/web"),
        &project.path("rc/web-1"),
    );
    let (code, _, errors) = std::thread::scope(|scope| {
        scope.spawn(move || {
            wait_until("the config to be scaled", || {
                is_over.load(Ordering::SeqCst) || api.get(config).unwrap()["spec"]["replicas"] == 0
            });
            api.patch(revision, &json!({"spec": {"replicas": 0}}))
                .unwrap();
        });
        let outcome = convert("");
        is_over.store(true, Ordering::SeqCst);
        outcome
    });
    assert_eq!(code, 0, "{errors}");
    assert_moved(&project);
    assert_eq!(history.most_revisions(), 1);
}

#[test]
fn an_edit_of_the_config_during_the_move_is_not_lost() {
    let project = Project::new();
    project.deploy(&with_hooks(false));
    let (api, path) = (project.api.clone(), project.path("dc/web"));
    let edit =
        json!({"spec": {"strategy": {"rollingParams": {"pre": hook("Abort", &["migrate"])}}}});
    let judge = move |call: &Call| {
        if call.method == "PATCH" && call.path.contains("/deployments/") {
            api.patch(&path, &edit).unwrap();
        }
        Treatment::Forward
    };
    let proxy = Proxy::start(&project.site.cluster.admin_kubeconfig(), judge).unwrap();
    let said = project
        .rolloutd("convert --live web")
        .env("KUBECONFIG", proxy.kubeconfig())
        .exits(1);
    assert_has(&said, "has been edited or rolled out meanwhile");
    assert_eq!((project.find(WEB), ready_pods(&project)), (None, 2));

    project.rolloutd("convert --live web").succeeds();
    assert_moved(&project);
    let pre = project.get("rolloutpolicies/web")["spec"]["hooks"]["pre"].take();
    assert_eq!(pre["execNewPod"]["command"], json!(["migrate"]));
}

#[test]
fn what_applied_the_config_on_the_server_can_edit_the_deployment_and_does_not_reset_its_size() {
    let project = Project::new();
    let apply = |objects: Vec<Value>| {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        project
            .kubectl("apply --server-side --field-manager helm -f -")
            .input(&list.to_string())
            .succeeds();
    };
    let chart = |tag| {
        let mut web = with_hooks(false)
            .image(tag)
            .spec(json!({"replicas": null}))
            .0;
        web["metadata"]["annotations"] = json!({"meta.helm.sh/release-name": "shop"});
        web
    };
    apply(vec![chart("1")]);
    project.completes("web-1");
    project.kubectl("scale dc/web --replicas 2").succeeds();
    project.await_size("web-1", 2);
    project.rolloutd("convert --live web").succeeds();
    assert_moved(&project);
    let policy = project.get("rolloutpolicies/web");
    assert_eq!(
        policy["metadata"]["annotations"],
        json!({"meta.helm.sh/release-name": "shop"})
    );

    apply(super::converted(&[chart("2")]));
    project.await_tags("2=2");
}

#[test]
fn applied_beside_its_config_a_deployment_runs_its_own_hook_under_the_same_name() {
    let (project, web) = (Project::new(), with_hooks(false));
    project.deploy(&web);
    let of_config = project.get("pods/web-1-hook-pre");
    let list = json!({"apiVersion": "v1", "kind": "List", "items": super::converted(&[web.0])});
    project
        .kubectl("apply -f -")
        .input(&list.to_string())
        .succeeds();
    wait_until("the pods of both kinds", || ready_pods(&project) == 4);
    assert_ne!(project.get("pods/web-1-hook-pre").uid(), of_config.uid());
}
