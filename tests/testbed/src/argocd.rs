//! A real Argo CD, whose controller syncs from a repository on this machine.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::command::Run;
use crate::{Api, Cluster, Process, Tool, free_port, wait_until};

const KINDS: [(&str, &str); 3] = [
    ("Application", "applications"),
    ("ApplicationSet", "applicationsets"),
    ("AppProject", "appprojects"),
];

pub struct ArgoCd {
    _processes: Vec<Process>,
    folder: TempDir,
    /// That of the API server, which runs resource actions.
    port: u16,
}

impl ArgoCd {
    /// It keeps its own objects in `namespace`. `settings` are the data of `argocd-cm`.
    pub fn start(cluster: &Cluster, namespace: &str, settings: &Value) -> Result<ArgoCd> {
        install(&Api::new(&cluster.admin_kubeconfig())?, namespace, settings)?;
        let folder = TempDir::new()?;
        let log = |name: &str| folder.path().join(format!("{name}.log"));
        let (redis_port, repositories_port) = (free_port()?, free_port()?);
        let mut redis = Command::new(Tool::Redis.locate()?);
        redis
            .current_dir(folder.path())
            .args(["--bind", "127.0.0.1", "--save", ""]);
        redis.args(["--port", &redis_port.to_string()]);

        let server = |name: &str| -> Result<Command> {
            let mut command = Command::new(Tool::Argocd.locate()?);
            command
                .env("ARGOCD_BINARY_NAME", name)
                .env("ARGOCD_FAKE_IN_CLUSTER", "true")
                .env("ARGOCD_GPG_ENABLED", "false")
                .env("KUBECONFIG", cluster.admin_kubeconfig())
                .args(["--redis", &format!("127.0.0.1:{redis_port}")])
                .args(["--metrics-port", &free_port()?.to_string()]);
            for variable in [
                "HOME",
                "TMPDIR",
                "ARGOCD_TLS_DATA_PATH",
                "ARGOCD_SSH_DATA_PATH",
                "ARGOCD_GNUPGHOME",
                "ARGOCD_PLUGINSOCKFILEPATH",
            ] {
                let empty = folder.path().join(variable);
                fs::create_dir_all(&empty)?;
                command.env(variable, empty);
            }
            Ok(command)
        };
        let mut repositories = server("argocd-repo-server")?;
        repositories.args(["--address", "127.0.0.1", "--metrics-address", "127.0.0.1"]);
        repositories.args(["--port", &repositories_port.to_string()]);
        let mut controller = server("argocd-application-controller")?;
        controller.args([
            "-n",
            namespace,
            "--repo-server",
            &format!("127.0.0.1:{repositories_port}"),
        ]);

        let (mut api, port) = (server("argocd-server")?, free_port()?);
        api.args([
            "-n",
            namespace,
            "--repo-server",
            &format!("127.0.0.1:{repositories_port}"),
        ]);
        api.args([
            "--address",
            "127.0.0.1",
            "--metrics-address",
            "127.0.0.1",
            "--port",
            &port.to_string(),
        ]);
        api.args(["--insecure", "--disable-auth"]);

        let redis = Process::spawn(redis, &log("redis"))?;
        let repositories = Process::spawn(repositories, &log("repositories"))?;
        repositories.wait_until("listen", || {
            Ok(std::net::TcpStream::connect((
                "127.0.0.1",
                repositories_port,
            ))?)
        })?;
        let controller = Process::spawn(controller, &log("controller"))?;
        let argo = ArgoCd {
            _processes: vec![
                Process::spawn(api, &log("api"))?,
                controller,
                repositories,
                redis,
            ],
            port,
            folder,
        };
        fs::create_dir(argo.repository())?;
        argo.git(&["init", "--initial-branch", "main"])?;
        Ok(argo)
    }

    /// Makes these objects the repository's content, and returns the commit.
    pub fn commit(&self, objects: &[Value]) -> Result<String> {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        fs::write(self.repository().join("objects.json"), list.to_string())?;
        self.git(&["add", "--all"])?;
        self.git(&["commit", "--message", "Release"])?;
        Ok(self.git(&["rev-parse", "HEAD"])?.trim().to_owned())
    }

    /// An Application that keeps `namespace` equal to the repository, with self-heal and pruning.
    pub fn application(&self, name: &str, namespace: &str) -> Value {
        let url = format!("file://{}", self.repository().display());
        json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {"name": name},
            "spec": {
                "project": "default",
                "source": {"repoURL": url, "path": ".", "targetRevision": "main"},
                "destination": {"server": "https://kubernetes.default.svc", "namespace": namespace},
                "syncPolicy": {"automated": {"prune": true, "selfHeal": true}},
            },
        })
    }

    /// As the button on a RolloutRun in the application's tree does.
    pub fn run_action(
        &self,
        application: &str,
        namespace: &str,
        run: &str,
        action: &str,
    ) -> Result<()> {
        let body = json!({
                    "namespace": namespace, "resourceName": run, "action": action,
                    "group": "rolloutd.dev", "version": "v1", "kind": "RolloutRun",
        });
        let request = http::Request::post(format!(
            "/api/v1/applications/{application}/resource/actions/v2"
        ));
        let request = request
            .header("content-type", "application/json")
            .body(body.to_string().into_bytes())?;
        crate::api::http(&format!("127.0.0.1:{}", self.port), request).map(drop)
    }

    fn repository(&self) -> PathBuf {
        self.folder.path().join("repository")
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        let mut git = Command::new("git");
        git.current_dir(self.repository())
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        git.args(arguments).run()
    }
}

impl Drop for ArgoCd {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = fs::read_to_string(self.folder.path().join("controller.log"));
            eprintln!("Argo CD's log:\n{}", log.unwrap_or_default());
        }
    }
}

fn install(api: &Api, namespace: &str, settings: &Value) -> Result<()> {
    for (kind, plural) in KINDS {
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let version = json!({"name": "v1alpha1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
        let names = json!({"kind": kind, "plural": plural});
        let name = format!("{plural}.argoproj.io");
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": name},
            "spec": {"group": "argoproj.io", "scope": "Namespaced", "names": names, "versions": [version]},
        });
        api.apply(
            &format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}"),
            &crd,
        )?;
        wait_until("the CRD", || {
            api.get(&format!("/apis/argoproj.io/v1alpha1/{plural}"))
                .is_ok()
        });
    }
    let metadata = |name| json!({"name": name, "labels": {"app.kubernetes.io/part-of": "argocd"}});
    let core = format!("/api/v1/namespaces/{namespace}");
    api.post(
        &format!("{core}/configmaps"),
        &json!({"metadata": metadata("argocd-cm"), "data": settings}),
    )?;
    let secret =
        json!({"metadata": metadata("argocd-secret"), "stringData": {"server.secretkey": "test"}});
    api.post(&format!("{core}/secrets"), &secret)?;
    let project = json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": "default"},
        "spec": {"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]},
    });
    api.post(
        &format!("/apis/argoproj.io/v1alpha1/namespaces/{namespace}/appprojects"),
        &project,
    )?;
    Ok(())
}
