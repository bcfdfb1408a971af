//! Installing rolloutd on a whole cluster.

use std::sync::Arc;

use crate::kit::*;

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const CONFIG_CRD: &str = "deploymentconfigs.apps.openshift.io";

#[test]
fn the_kustomization_and_the_command_give_the_same_objects() {
    let project = Project::without_daemon();
    let overlay = tempfile::tempdir().unwrap();
    std::process::Command::new("cp")
        .arg("-r")
        .arg(repository("deploy"))
        .arg(overlay.path())
        .succeeds();
    let image = json!({
        "name": "localhost/rolloutd",
        "newName": "registry.example.com/rolloutd",
        "newTag": "1.0",
    });
    let kustomization = json!({"resources": ["deploy"], "images": [image]});
    std::fs::write(
        overlay.path().join("kustomization.yaml"),
        kustomization.to_string(),
    )
    .unwrap();

    let objects = |yaml: String| {
        let mut objects: Vec<Value> = serde_saphyr::from_multiple(&yaml).unwrap();
        objects.sort_by_key(|object| format!("{}/{}", object["kind"], object.name()));
        objects
    };
    let printed = objects(
        rolloutd()
            .args(["manifests", "--image", "registry.example.com/rolloutd:1.0"])
            .succeeds(),
    );
    assert!(objects(project.kubectl("kustomize").arg(overlay.path()).succeeds()) == printed);
    let daemon = printed
        .iter()
        .find(|object| object["kind"] == "Deployment")
        .unwrap();
    assert_eq!(
        daemon.text("/spec/template/spec/containers/0/env/0/value"),
        "registry.example.com/rolloutd:1.0"
    );
}

#[test]
fn the_api_for_oc_is_in_the_default_install_only() {
    let manifests = |flags: &[&str]| {
        let yaml = rolloutd()
            .args(["manifests", "--image", "a:1"])
            .args(flags)
            .succeeds();
        let objects: Vec<Value> = serde_saphyr::from_multiple(&yaml).unwrap();
        let daemon = objects
            .iter()
            .find(|object| object["kind"] == "Deployment")
            .unwrap();
        let container = &daemon["spec"]["template"]["spec"]["containers"][0];
        let has_objects = objects
            .iter()
            .any(|object| object.name().starts_with("rolloutd-api"));
        json!([container["args"], container.names("/ports"), has_objects])
    };
    assert_eq!(
        manifests(&[]),
        json!([["run", "--oc-api"], ["metrics", "api"], true])
    );
    assert_eq!(
        manifests(&["--no-oc-api"]),
        json!([["run"], ["metrics"], false])
    );
    assert_eq!(
        manifests(&["--namespace", "shop"]),
        json!([["run", "--namespace", "shop"], ["metrics"], false])
    );
}

#[test]
fn the_daemon_serves_a_cluster_once_it_is_installed_and_never_beside_openshift() {
    let project = Project::on(|| Arc::new(Site::bare()));
    let site = &project.site;
    let refusal = || {
        project
            .rolloutd("run --deployer-image a --listen 127.0.0.1:0")
            .exits(1)
    };
    assert_has(&refusal(), "CRD is not installed");
    assert_has(
        &project.rolloutd("status web").exits(1),
        "to install them run: rolloutd manifests --image IMAGE | kubectl apply -f -",
    );

    site.cluster
        .kubectl()
        .args(["apply", "-k"])
        .arg(repository("deploy"))
        .succeeds();
    site.await_crds();
    let daemon = Daemon::start(
        &site
            .cluster
            .kubeconfig_for("rolloutd-system", "rolloutd")
            .unwrap(),
        &[],
    );
    project.deploy(&config("web"));
    project.neighbour().deploy(&config("web"));
    assert_eq!(
        testbed::http_get(&daemon.address, "/healthz").unwrap(),
        "ok\n"
    );
    let version = rolloutd().arg("--version").succeeds();
    let commit = version
        .split_once("(commit ")
        .unwrap()
        .1
        .trim_end_matches([')', '\n']);
    let build = format!(
        r#"rolloutd_build_info{{commit="{commit}",version="{}"}}"#,
        env!("CARGO_PKG_VERSION")
    );
    assert_eq!(daemon.metric(&build), Some(1.));
    let lines: Vec<Value> = daemon
        .log()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        lines
            .iter()
            .any(|line| line["reason"] == "RolloutComplete"
                && line["namespace"] == project.namespace)
    );
    daemon.stop();

    let labels = json!({"kube-aggregator.kubernetes.io/automanaged": "false"});
    let service = json!({"namespace": "openshift-apiserver", "name": "api", "port": 443});
    let patch = json!({"metadata": {"labels": labels}, "spec": {"service": service}});
    site.api
        .patch(
            "/apis/apiregistration.k8s.io/v1/apiservices/v1.apps.openshift.io",
            &patch,
        )
        .unwrap();
    assert_has(&refusal(), "served by openshift-apiserver/api");
}

#[test]
fn applications_outlive_deleting_the_manifests_and_a_removal_by_the_manual() {
    let project = Project::on(Site::installed);
    let site = &project.site;
    // An orphaning deletion waits for the garbage collector, which must know the kind.
    site.await_garbage_collector();
    let daemon = project.start_daemon();
    project.deploy(&config("web").replicas(2));
    let (pods, saved) = (
        project.pods_of("web-1"),
        project
            .kubectl("get dc,is,rolloutpolicies --all-namespaces -o yaml")
            .succeeds(),
    );

    assert_eq!(pods.len(), 2);
    assert!(project.find("serviceaccounts/deployer").is_some());

    daemon.stop();

    let kubectl = |words: &str| site.cluster.kubectl().args(words.split(' ')).succeeds();
    let manifests = rolloutd().args(["manifests", "--image", "a:1"]).succeeds();
    let delete_manifests = || {
        let mut delete = site.cluster.kubectl();
        delete.args("delete --ignore-not-found -f -".split(' '));
        delete.input(&manifests).outcome()
    };
    // The first try deletes the guard as well, which has to refuse the later ones all the same.
    for _ in 0..3 {
        let (code, _, errors) = delete_manifests();
        assert_eq!(code, 1, "{errors}");
        assert_eq!(errors.matches("confirm-delete=true").count(), 7, "{errors}");
        assert_has(
            &errors,
            "every DeploymentConfig in the cluster, and their pods",
        );
    }
    let collection = format!("{CRDS}?fieldSelector=metadata.name={CONFIG_CRD}");
    let refusal = site.api.delete(&collection).unwrap_err();
    assert_has(&refusal.message, "confirm-delete=true");
    assert!(project.find("dc/web").is_some());
    assert_eq!(project.pods_of("web-1"), pods);

    let admin = site.cluster.admin_kubeconfig();
    rolloutd()
        .arg("uninstall")
        .env("KUBECONFIG", admin)
        .succeeds();
    kubectl("delete dc --all --all-namespaces --cascade=orphan");
    kubectl(&format!(
        "annotate crd {CONFIG_CRD} imagestreams.image.openshift.io rolloutpolicies.rolloutd.dev rolloutruns.rolloutd.dev failurelogs.rolloutd.dev \
         clusterrolloutpolicies.rolloutd.dev rolloutfreezes.rolloutd.dev \
         rolloutd.dev/confirm-delete=true"
    ));
    kubectl(&format!("delete crd {CONFIG_CRD}"));
    kubectl(
        r#"patch validatingadmissionpolicy,validatingadmissionpolicybinding rolloutd-crd-guard --type merge -p {"metadata":{"finalizers":null}}"#,
    );
    let (code, _, errors) = delete_manifests();
    assert_eq!(code, 0, "{errors}");
    assert_eq!(
        kubectl("get crd,validatingadmissionpolicy,validatingadmissionpolicybinding -o name"),
        ""
    );
    kubectl(
        "delete serviceaccount,rolebinding --all-namespaces \
         -l app.kubernetes.io/managed-by=rolloutd",
    );
    assert!(project.find("serviceaccounts/deployer").is_none());

    site.install();
    let _daemon = project.start_daemon();
    site.apply(&saved);
    assert_eq!(project.reconciled("web")["status"]["latestVersion"], 1);
    assert_eq!(project.pods_of("web-1"), pods);
}

#[test]
fn helm_argo_cd_and_flux_are_told_to_keep_the_crds_and_their_guard() {
    let manifests = rolloutd().args(["manifests", "--image", "a:1"]).succeeds();
    let mut objects: Vec<Value> = serde_saphyr::from_multiple(&manifests).unwrap();
    objects.retain(|it| {
        it["kind"] == "CustomResourceDefinition"
            || it.name() == "rolloutd-crd-guard"
            || it.name().starts_with("rolloutd-fences")
            || it.name().starts_with("rolloutd-namespace-fence")
    });
    assert_eq!(objects.len(), 13);
    let keep = json!({
        "helm.sh/resource-policy": "keep",
        "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
        "kustomize.toolkit.fluxcd.io/prune": "disabled",
    });
    for object in objects {
        assert_eq!(object["metadata"]["annotations"], keep, "{}", object.name());
    }
}

/// A CRD's defaults apply on every read, so this holds only because the old default was stored.
#[test]
fn a_config_that_was_given_the_old_default_of_no_replicas_keeps_it_through_an_upgrade() {
    let project = Project::on(Site::installed);
    let (site, crd) = (&project.site, format!("{CRDS}/{CONFIG_CRD}"));
    let without_replicas = |name| config(name).spec(json!({"replicas": null}));
    let await_default = |replicas: u32| {
        wait_until("the CRD's default", || {
            let created = project.post("dc?dryRun=All", without_replicas("probe").0);
            created["spec"]["replicas"] == replicas
        });
    };
    let mut versions = site.api.get(&crd).unwrap()["spec"]["versions"].take();
    for version in versions.as_array_mut().unwrap() {
        let spec = &mut version["schema"]["openAPIV3Schema"]["properties"]["spec"];
        spec["properties"]["replicas"]["default"] = json!(0);
    }
    let older = json!({"spec": {"versions": versions}});
    site.api.patch(&crd, &older).unwrap();
    await_default(0);
    project.apply(&without_replicas("web"));

    site.install();
    await_default(1);
    project.apply(&without_replicas("web"));
    assert_eq!(project.get("dc/web")["spec"]["replicas"], 0);
}

/// The firewall of a private GKE cluster lets the API server reach pods on 443 and 10250 only.
#[test]
fn the_api_for_oc_listens_on_the_kubelets_port() {
    let manifests = rolloutd().args(["manifests", "--image", "a:1"]).succeeds();
    let objects: Vec<Value> = serde_saphyr::from_multiple(&manifests).unwrap();
    let find = |kind: &str, name: &str| {
        let mut objects = objects.iter();
        objects
            .find(|it| it["kind"] == kind && it.name() == name)
            .unwrap()
    };
    assert_eq!(
        find("Deployment", "rolloutd").list("/spec/template/spec/containers/0/ports")[1],
        json!({"name": "api", "containerPort": 10250})
    );
    assert_eq!(
        find("Service", "rolloutd-api")["spec"]["ports"],
        json!([{"name": "api", "port": 8443, "targetPort": "api"}])
    );
}
