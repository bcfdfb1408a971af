//! The clusters that tests run on.

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use testbed::{Api, Binaries, Cluster, free_port};

use super::{Object, ROLLOUTD, Run, Value, json, repository, wait_until};

pub const IMAGE: &str = "localhost/rolloutd:dev";

pub struct Site {
    pub cluster: Cluster,
    pub api: Api,
}

impl Site {
    /// A simulated node, and nothing installed. It is for tests that change the cluster as a whole.
    pub fn bare() -> Site {
        Site::with_deployer(Path::new(ROLLOUTD))
    }

    /// As [`Site::bare`], with the program that deployer pods run.
    pub fn with_deployer(program: &Path) -> Site {
        Site::of(Cluster::with_simulated_node(&Binaries::locate().unwrap(), program).unwrap())
    }

    /// As [`Site::installed`], on this version of Kubernetes.
    pub fn installed_on(version: &str) -> Arc<Site> {
        let binaries = Binaries::of_version(version).unwrap();
        let site = Site::of(Cluster::with_simulated_node(&binaries, Path::new(ROLLOUTD)).unwrap());
        site.install();
        Arc::new(site)
    }

    pub fn installed() -> Arc<Site> {
        let site = Site::bare();
        site.install();
        Arc::new(site)
    }

    pub fn shared() -> Arc<Site> {
        static SITE: LazyLock<Arc<Site>> = LazyLock::new(|| {
            let site = Site::installed();
            site.cluster.install_gateway_api().unwrap();
            site.add_mesh(
                json!({"name": "mesh", "image": "localhost/mesh:1", "command": ["forever"]}),
            );
            site.await_garbage_collector();
            site
        });
        SITE.clone()
    }

    /// A real node that has the image and Gateway API, and nothing else installed.
    pub fn bare_real() -> Site {
        let site = Site::of(Cluster::with_real_node(&Binaries::locate().unwrap()).unwrap());
        site.cluster
            .import_image(&repository("target/image/rolloutd.tar"))
            .unwrap();
        site.cluster.install_gateway_api().unwrap();
        site
    }

    /// A real node, on which the daemon runs as its Deployment.
    pub fn real() -> Arc<Site> {
        static SITE: LazyLock<Arc<Site>> = LazyLock::new(|| {
            let site = Site::bare_real();
            let prometheus = format!("http://{}", site.prometheus_address());
            site.install_with(Path::new(ROLLOUTD), &["--prometheus", &prometheus]);
            site.await_daemon();
            Arc::new(site)
        });
        SITE.clone()
    }

    /// Where the daemon on the real node looks for Prometheus. Only the tests of gates start one.
    pub fn prometheus_address(&self) -> String {
        let nodes = self.api.get("/api/v1/nodes").unwrap();
        let mut addresses = nodes.list("/items/0/status/addresses").iter();
        let own = addresses.find(|it| it["type"] == "InternalIP").unwrap();
        format!("{}:9090", own.text("/address"))
    }

    /// Returns once every pod of the daemon on the real node is ready, and the API for oc is served.
    pub fn await_daemon(&self) {
        let status = "-n rolloutd-system rollout status deployment/rolloutd --timeout 90s";
        self.cluster.kubectl().args(status.split(' ')).succeeds();
        self.await_oc_api();
    }

    fn of(cluster: Cluster) -> Site {
        Site {
            api: Api::new(&cluster.admin_kubeconfig()).unwrap(),
            cluster,
        }
    }

    pub fn install(&self) {
        self.install_program(Path::new(ROLLOUTD));
    }

    /// Applies the manifests that this build of rolloutd prints.
    pub fn install_program(&self, program: &Path) {
        self.install_with(program, &[]);
    }

    fn install_with(&self, program: &Path, flags: &[&str]) {
        let mut command = Command::new(program);
        self.apply(
            &command
                .args(["manifests", "--image", IMAGE])
                .args(flags)
                .succeeds(),
        );
        self.await_crds();
    }

    pub fn apply(&self, manifests: &str) {
        self.cluster
            .kubectl()
            .args(["apply", "-f", "-"])
            .input(manifests)
            .succeeds();
    }

    pub fn await_crds(&self) {
        self.cluster
            .kubectl()
            .args("wait --for condition=Established crd --all".split(' '))
            .succeeds();
        let registered = "/apis/apiregistration.k8s.io/v1/apiservices/v1direct.apps.openshift.io";
        wait_until("the API to be registered", || {
            self.api.get(registered).is_ok()
        });
        self.await_discovery(&[
            "deploymentconfigs.apps.openshift.io",
            "imagestreams.image.openshift.io",
        ]);
    }

    /// The simulated node cannot run the daemon's pod, so this points its Service at loopback.
    /// Returns the address on which a daemon should serve.
    pub fn route_oc_api_to_loopback(&self) -> String {
        let service = "/api/v1/namespaces/rolloutd-system/services/rolloutd-api";
        let spec = json!({
            "type": "ExternalName",
            "externalName": "127.0.0.1",
            "clusterIP": null,
            "clusterIPs": null,
        });
        self.api.patch(service, &json!({ "spec": spec })).unwrap();
        format!("127.0.0.1:{}", free_port().unwrap())
    }

    /// Returns once a daemon serves `v1` of both groups.
    pub fn await_oc_api(&self) {
        for (group, resource) in [
            ("apps", "deploymentconfigs/instantiate"),
            ("image", "imagestreamtags"),
        ] {
            wait_until("the API for oc", || {
                let found = self.api.get(&format!("/apis/{group}.openshift.io/v1"));
                found.is_ok_and(|found| found.names("/resources").contains(&resource))
            });
        }
        self.await_discovery(&[
            "deploymentconfigs.apps.openshift.io",
            "imagestreamtags.image.openshift.io",
        ]);
    }

    /// This also renews kubectl's cache of what `all` stands for.
    fn await_discovery(&self, resources: &[&str]) {
        wait_until("discovery", || {
            let (_, known, _) = self
                .cluster
                .kubectl()
                .args(["api-resources", "-o", "name"])
                .outcome();
            resources
                .iter()
                .all(|resource| known.lines().any(|line| line == *resource))
        });
    }

    /// It finds a new kind only every 30 s, and until then collects nothing that one owns.
    pub fn await_garbage_collector(&self) {
        let owner = json!({
            "apiVersion": "apps.openshift.io/v1",
            "kind": "DeploymentConfig",
            "name": "gone",
            "uid": "1",
        });
        let maps = "/api/v1/namespaces/default/configmaps";
        self.api
            .post(
                maps,
                &json!({"metadata": {"name": "orphan", "ownerReferences": [owner]}}),
            )
            .unwrap();
        wait_until("the garbage collector", || {
            let orphan = self.api.get(&format!("{maps}/orphan"));
            orphan.is_err_and(|refusal| refusal.code == 404)
        });
    }

    /// Injects `sidecar` into pods labelled `mesh: on`, ahead of their own containers.
    pub fn add_mesh(&self, sidecar: Value) {
        let patch = json!([{"op": "add", "path": "/spec/containers/0", "value": sidecar}]);
        let selector = json!({"objectSelector": {"matchLabels": {"mesh": "on"}}});
        self.cluster
            .mutate("mesh", "pods", selector, &patch)
            .unwrap();
        let pod = json!({
            "metadata": {"name": "probe", "labels": {"mesh": "on"}},
            "spec": {"containers": [{"name": "a", "image": "a"}]},
        });
        wait_until("the mesh to inject", || {
            let tried = self
                .api
                .post("/api/v1/namespaces/default/pods?dryRun=All", &pod);
            tried.is_ok_and(|pod| pod.names("/spec/containers") == ["mesh", "a"])
        });
    }
}
