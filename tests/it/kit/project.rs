//! One test's namespace.

use std::any::Any;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use testbed::{Api, Proxy, Recording, Reply};

use super::site::IMAGE;
use super::{
    Call, Config, Daemon, Object, ROLLOUTD, Run, Site, Treatment, Value, Workload, json, rolloutd,
    wait_until,
};

/// A test that measures time takes this alone, so that no other test takes its processor.
static MACHINE: RwLock<()> = RwLock::new(());

pub struct Project {
    pub namespace: String,
    pub api: Api,
    /// The build of rolloutd that its daemons and commands run. At first it is the current one.
    pub program: PathBuf,
    pub workload: Workload,
    daemon: Option<Daemon>,
    pub site: Arc<Site>,
    _turn: Box<dyn Any>,
}

fn next_namespace() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    format!("test-{}", COUNT.fetch_add(1, Ordering::Relaxed))
}

impl Project {
    /// On the shared cluster, with its daemon running.
    pub fn new() -> Project {
        Project::without_daemon().with_daemon()
    }

    pub fn with_executor(executor: &str) -> Project {
        let mut project = Project::without_daemon();
        project.daemon = Some(project.start_daemon_with(&["--executor", executor]));
        project
    }

    pub fn without_daemon() -> Project {
        Project::on(Site::shared)
    }

    /// Without a daemon, and while no other test runs.
    pub fn alone() -> Project {
        Project::alone_on(Site::shared)
    }

    pub fn alone_on(site: impl FnOnce() -> Arc<Site>) -> Project {
        let turn = Box::new(MACHINE.write().unwrap_or_else(PoisonError::into_inner));
        Project::create(&next_namespace(), site(), turn)
    }

    pub fn on(site: impl FnOnce() -> Arc<Site>) -> Project {
        Project::named(&next_namespace(), site)
    }

    pub fn named(namespace: &str, site: impl FnOnce() -> Arc<Site>) -> Project {
        let turn = Project::turn();
        Project::create(namespace, site(), turn)
    }

    /// For a test that has no project, and is heavy enough to disturb one that measures time.
    pub fn turn() -> Box<dyn Any> {
        Box::new(MACHINE.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// Another namespace on the same cluster.
    pub fn neighbour(&self) -> Project {
        Project::create(&next_namespace(), self.site.clone(), Box::new(()))
    }

    fn create(namespace: &str, site: Arc<Site>, turn: Box<dyn Any>) -> Project {
        site.api
            .post(
                "/api/v1/namespaces",
                &json!({"metadata": {"name": namespace}}),
            )
            .unwrap();
        let project = Project {
            namespace: namespace.to_owned(),
            api: site.api.clone(),
            program: ROLLOUTD.into(),
            workload: Workload::Config,
            daemon: None,
            site,
            _turn: turn,
        };
        project.await_object("serviceaccounts/default");
        project
    }

    pub fn with_daemon(mut self) -> Project {
        self.daemon = Some(self.start_daemon());
        self
    }

    pub fn daemon(&self) -> &Daemon {
        self.daemon.as_ref().unwrap()
    }

    pub fn start_daemon(&self) -> Daemon {
        self.start_daemon_with(&[])
    }

    pub fn start_daemon_with(&self, flags: &[&str]) -> Daemon {
        Daemon::start_program(
            &self.program,
            &self.daemon_kubeconfig(),
            &[&["--namespace", &self.namespace], flags].concat(),
        )
    }

    /// A daemon whose every request goes past `judge`.
    pub fn start_daemon_behind(
        &self,
        judge: impl Fn(&Call) -> Treatment + Send + Sync + 'static,
    ) -> (Daemon, Proxy) {
        let proxy = Proxy::start(&self.daemon_kubeconfig(), judge).unwrap();
        (
            Daemon::start_program(
                &self.program,
                proxy.kubeconfig(),
                &["--namespace", &self.namespace],
            ),
            proxy,
        )
    }

    /// The account and the rights that `rolloutd manifests --namespace` gives, and no others.
    pub fn daemon_kubeconfig(&self) -> PathBuf {
        static MANIFESTS: LazyLock<Vec<Value>> = LazyLock::new(|| {
            let yaml = rolloutd()
                .args(["manifests", "--image", IMAGE, "--namespace", "placeholder"])
                .succeeds();
            serde_saphyr::from_multiple(&yaml).unwrap()
        });
        for object in MANIFESTS.iter() {
            let collection = match object.text("/kind") {
                "ServiceAccount" => self.path("serviceaccounts"),
                "Role" => self.path("roles"),
                "RoleBinding" => self.path("rolebindings"),
                "ClusterRoleBinding" => {
                    "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings".to_owned()
                }
                _ => continue,
            };
            let object: Value =
                serde_json::from_str(&object.to_string().replace("placeholder", &self.namespace))
                    .unwrap();
            self.api
                .apply(&format!("{collection}/{}", object.name()), &object)
                .unwrap();
        }
        self.site
            .cluster
            .kubeconfig_for(&self.namespace, "rolloutd")
            .unwrap()
    }

    /// Takes from the daemon what `rolloutd manifests --without secrets` leaves out.
    pub fn withhold_secrets(&self) {
        self.delete("rolebindings/rolloutd-secrets");
        self.delete("rolebindings/rolloutd-receivers");
    }

    /// The URL path of `object`, such as `dc/web`, `rc/web-1/scale` or `pods`.
    pub fn path(&self, object: &str) -> String {
        let (kind, rest) = object.split_at(object.find(['/', '?']).unwrap_or(object.len()));
        let (group, plural) = match kind {
            "dc" if self.workload == Workload::Deployment => ("apis/apps/v1", "deployments"),
            "dc" => ("apis/apps.openshift.io/v1", "deploymentconfigs"),
            "is" => ("apis/image.openshift.io/v1", "imagestreams"),
            "rc" => ("api/v1", "replicationcontrollers"),
            "hpa" => ("apis/autoscaling/v2", "horizontalpodautoscalers"),
            "endpointslices" => ("apis/discovery.k8s.io/v1", kind),
            "gateways" | "httproutes" => ("apis/gateway.networking.k8s.io/v1", kind),
            "deployments" | "replicasets" => ("apis/apps/v1", kind),
            "rolloutpolicies" | "rolloutruns" | "failurelogs" => ("apis/rolloutd.dev/v1", kind),
            "applications" => ("apis/argoproj.io/v1alpha1", kind),
            "jobs" => ("apis/batch/v1", kind),
            "leases" => ("apis/coordination.k8s.io/v1", kind),
            "roles" | "rolebindings" => ("apis/rbac.authorization.k8s.io/v1", kind),
            _ => ("api/v1", kind),
        };
        format!("/{group}/namespaces/{}/{plural}{rest}", self.namespace)
    }

    /// As [`Project::path`], for a request that goes straight to the CRD.
    pub fn direct_path(&self, object: &str) -> String {
        self.path(object).replace("/v1/", "/v1direct/")
    }

    pub fn try_apply(&self, config: &Config) -> Reply {
        if self.workload == Workload::Deployment {
            return self.apply_as_deployment(config);
        }
        self.api
            .apply(&self.path(&format!("dc/{}", config.0.name())), &config.0)
    }

    #[track_caller]
    pub fn apply(&self, config: &Config) {
        self.try_apply(config).unwrap();
    }

    fn read(&self, object: &str) -> Reply {
        match self.workload {
            Workload::Config => self.api.get(&self.path(object)),
            Workload::Deployment => self.read_as_config(object),
        }
    }

    #[track_caller]
    pub fn find(&self, object: &str) -> Option<Value> {
        match self.read(object) {
            Err(refusal) if refusal.code == 404 => None,
            reply => Some(reply.unwrap()),
        }
    }

    #[track_caller]
    pub fn get(&self, object: &str) -> Value {
        self.read(object).unwrap()
    }

    pub fn list(&self, collection: &str) -> Vec<Value> {
        self.get(collection).list("/items").to_vec()
    }

    pub fn names(&self, collection: &str) -> Vec<String> {
        self.list(collection)
            .iter()
            .map(|object| object.name().to_owned())
            .collect()
    }

    pub fn pods_of(&self, revision: &str) -> Vec<Value> {
        self.list(&format!("pods?labelSelector=deployment={revision}"))
    }

    #[track_caller]
    pub fn post(&self, collection: &str, object: Value) -> Value {
        self.api.post(&self.path(collection), &object).unwrap()
    }

    #[track_caller]
    pub fn patch(&self, object: &str, patch: Value) -> Value {
        self.api.patch(&self.path(object), &patch).unwrap()
    }

    #[track_caller]
    pub fn annotate(&self, object: &str, key: &str, value: &str) {
        self.patch(object, json!({"metadata": {"annotations": {key: value}}}));
    }

    #[track_caller]
    pub fn delete(&self, object: &str) {
        self.api.delete(&self.path(object)).unwrap();
    }

    pub fn record(&self, collection: &str) -> Recording {
        self.api.record(&self.path(collection)).unwrap()
    }

    /// Sets a quota on pods, and returns once it bites.
    pub fn limit_pods(&self, pods: u32) {
        let quota = json!({
            "apiVersion": "v1",
            "kind": "ResourceQuota",
            "metadata": {"name": "pods"},
            "spec": {"hard": {"pods": pods.to_string()}},
        });
        self.api
            .apply(&self.path("resourcequotas/pods"), &quota)
            .unwrap();
        wait_until("the quota", || {
            self.get("resourcequotas/pods").text("/status/hard/pods") == pods.to_string()
        });
    }

    /// Has Pod Security warn of whatever is not `restricted`, and returns once it does.
    pub fn warn_of_pod_security(&self) {
        let namespace = &self.namespace;
        self.kubectl(&format!(
            "label namespace {namespace} pod-security.kubernetes.io/warn=restricted"
        ))
        .succeeds();
        wait_until("Pod Security", || {
            let (_, _, warnings) = self
                .kubectl("run probe --image a --dry-run=server")
                .outcome();
            warnings.contains("would violate")
        });
    }

    /// `words` are split at spaces.
    pub fn kubectl(&self, words: &str) -> Command {
        self.command(self.site.cluster.kubectl(), words)
    }

    pub fn oc(&self, words: &str) -> Command {
        self.command(self.site.cluster.oc(), words)
    }

    pub fn rolloutd(&self, words: &str) -> Command {
        let mut command = Command::new(&self.program);
        command
            .env("KUBECONFIG", self.site.cluster.admin_kubeconfig())
            .args(words.split(' '));
        command.args(["--namespace", &self.namespace]);
        command
    }

    /// Runs the command that `output` gives for `purpose`, just as it is printed. Returns what that
    /// command prints.
    #[track_caller]
    pub fn follow_advice(&self, output: &str, purpose: &str) -> String {
        let introduction = format!("{purpose} run: ");
        let Some((_, rest)) = output.split_once(&introduction) else {
            panic!("{introduction:?} is not in:\n{output}");
        };
        let mut words = rest.lines().next().unwrap().split(' ');
        let mut command = match words.next() {
            Some("rolloutd") => Command::new(&self.program),
            Some("kubectl") => self.site.cluster.kubectl(),
            other => panic!("{other:?} is no program of ours"),
        };
        command
            .env("KUBECONFIG", self.site.cluster.admin_kubeconfig())
            .args(words)
            .succeeds()
    }

    fn command(&self, mut command: Command, words: &str) -> Command {
        command
            .args(["--namespace", &self.namespace])
            .args(words.split(' '));
        command
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let (_, objects, _) = self
                .kubectl("get dc,rc,deploy,rs,rolloutruns,pods,jobs,events")
                .outcome();
            let (_, conditions, _) = self
                .kubectl("get dc,deploy -o jsonpath={..status}")
                .outcome();
            eprintln!("{objects}\n{conditions}");
        }
        // Deleting the namespace would cost far more, and only running pods weigh on other tests.
        self.daemon = None;
        for collection in [
            "hpa",
            "dc",
            "is",
            "deployments",
            "jobs",
            "rc",
            "replicasets",
            "pods",
        ] {
            let _ = self
                .api
                .delete(&self.path(&format!("{collection}?propagationPolicy=Background")));
        }
    }
}
