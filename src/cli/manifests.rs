//! `rolloutd manifests`: prints the objects in `deploy`, adapted to the flags.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use serde_json::{Value, json};

use super::values::{dns_name, image_name};
use crate::api::names;
use crate::process::say;
use crate::prometheus_api::server_url;
use crate::registry::secret_name;
use crate::yaml::{self, Document};

const NAMESPACE: &str = include_str!("../../deploy/namespace.yaml");
const CRD_GUARD: &str = include_str!("../../deploy/crd-guard.yaml");
const CRD: &str = include_str!("../../deploy/crd.yaml");
const STREAM_CRD: &str = include_str!("../../deploy/stream-crd.yaml");
const POLICY_CRD: &str = include_str!("../../deploy/policy-crd.yaml");
const CLUSTER_POLICY_CRD: &str = include_str!("../../deploy/cluster-policy-crd.yaml");
const FREEZE_CRD: &str = include_str!("../../deploy/freeze-crd.yaml");
const NAMESPACE_FENCE: &str = include_str!("../../deploy/namespace-fence.yaml");
const FAILURE_LOG_CRD: &str = include_str!("../../deploy/failure-log-crd.yaml");
const RUN_CRD: &str = include_str!("../../deploy/run-crd.yaml");
const FENCES: &str = include_str!("../../deploy/fences.yaml");
const POLICY_ADMISSION: &str = include_str!("../../deploy/policy-admission.yaml");
const ROLES: &str = include_str!("../../deploy/roles.yaml");
const ACCOUNT: &str = include_str!("../../deploy/account.yaml");
const BINDING: &str = include_str!("../../deploy/binding.yaml");
const CONFINED_BINDING: &str = include_str!("../../deploy/confined-binding.yaml");
const OC_API: &str = include_str!("../../deploy/oc-api.yaml");
const DAEMON: &str = include_str!("../../deploy/daemon.yaml");

/// The namespace that the files install into.
pub const DEFAULT_NAMESPACE: &str = "rolloutd-system";
const PULL_SECRETS_ROLE: &str = "rolloutd-pull-secrets";

#[derive(clap::Args)]
pub struct Args {
    /// The image of the daemon, and of deployer pods
    #[arg(long, value_parser = image_name)]
    image: String,
    /// A Secret in the daemon's namespace with which to pull that image. Repeatable
    #[arg(long, value_name = "NAME", value_parser = secret_name)]
    image_pull_secret: Vec<String>,
    /// Run the daemon in this existing namespace, and let it write only there
    #[arg(long, short, value_parser = dns_name)]
    namespace: Option<String>,
    /// Serve this existing namespace, and let the daemon write in no other but its own. Repeatable
    #[arg(long, value_name = "NAMESPACE", value_parser = dns_name, value_delimiter = ',')]
    serve: Vec<String>,
    /// Withhold the rights of an optional feature. Repeatable
    #[arg(long, value_name = "RIGHTS", value_delimiter = ',')]
    without: Vec<Rights>,
    /// Let the daemon read only the pull secrets with this name, and list none. Repeatable
    #[arg(long, value_name = "NAME", value_parser = secret_name)]
    pull_secret: Vec<String>,
    /// Guard Deployments only, without OpenShift's CRDs and API. This install also runs on OpenShift
    #[arg(long)]
    no_deployment_configs: bool,
    /// Leave out the API that most `oc` commands need, as --namespace and --serve also do
    #[arg(long)]
    no_oc_api: bool,
    /// Do not let the daemon keep the last lines of a failed rollout's log
    #[arg(long)]
    no_failure_logs: bool,
    /// The Prometheus that gates ask, such as http://prometheus.monitoring:9090
    #[arg(long, value_name = "URL", value_parser = server_url)]
    prometheus: Option<url::Url>,

    /// A host that notifications may be sent to, in place of Slack's and Teams'. Repeatable
    #[arg(long, value_name = "PATTERN", value_parser = host_pattern)]
    allow_receiver: Vec<String>,
}

fn host_pattern(text: &str) -> Result<String, &'static str> {
    text.parse::<crate::egress::Pattern>()
        .map(|_| text.to_owned())
}

/// The rights that only one feature needs.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Rights {
    PullSecrets,
    FailureLogs,
    Services,
    Routes,
    ConfigMaps,
    Secrets,
    WorkloadTriggers,
}

impl Rights {
    fn roles(self) -> &'static [&'static str] {
        match self {
            Rights::PullSecrets => &[PULL_SECRETS_ROLE],
            Rights::FailureLogs => &["rolloutd-failure-logs"],
            Rights::Services => &["rolloutd-services"],
            Rights::Routes => &["rolloutd-routes"],
            Rights::ConfigMaps => &["rolloutd-config-maps"],
            Rights::Secrets => &[
                "rolloutd-secrets",
                "rolloutd-hash-key",
                "rolloutd-receivers",
            ],
            Rights::WorkloadTriggers => &["rolloutd-workload-triggers"],
        }
    }
}

impl Args {
    /// Empty if the daemon serves the whole cluster.
    fn served(&self) -> BTreeSet<&String> {
        match self.serve.is_empty() {
            true => self.namespace.iter().collect(),
            false => self.serve.iter().collect(),
        }
    }

    fn has_oc_api(&self) -> bool {
        self.served().is_empty() && !self.no_oc_api && !self.no_deployment_configs
    }

    fn withheld(&self) -> Vec<Rights> {
        let failure_logs = self.no_failure_logs.then_some(Rights::FailureLogs);
        // Only image streams have a use for these.
        let of_configs = [Rights::PullSecrets, Rights::WorkloadTriggers];
        let of_configs = of_configs
            .into_iter()
            .filter(|_| self.no_deployment_configs);
        self.without
            .iter()
            .copied()
            .chain(failure_logs)
            .chain(of_configs)
            .collect()
    }
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    ensure!(
        args.pull_secret.is_empty() || !args.without.contains(&Rights::PullSecrets),
        "--pull-secret needs the rights that --without pull-secrets withholds"
    );
    say(render(args)?.trim_end());
    Ok(ExitCode::SUCCESS)
}

fn render(args: &Args) -> anyhow::Result<String> {
    let withheld = Vec::from_iter(args.withheld().into_iter().flat_map(Rights::roles));
    let mut printed = Vec::new();
    for mut document in documents(args)? {
        let object = &mut document.value;
        if withheld
            .iter()
            .any(|role| object["roleRef"]["name"] == **role)
        {
            continue;
        }
        if object["kind"] == "Deployment" {
            configure_daemon(object, args).context("the built-in Deployment lacks a field")?;
        }
        if [names::FENCES, names::NAMESPACE_FENCE]
            .iter()
            .any(|it| object["spec"]["policyName"] == *it)
        {
            confine_fences(object, args);
        }
        if args.no_deployment_configs
            && object["metadata"]["name"] == "rolloutd"
            && let Some(Value::Array(rules)) = object.get_mut("rules")
        {
            rules.retain(|rule| !is_for_configs(rule));
        }
        let is_pull_role =
            object["kind"] == "ClusterRole" && object["metadata"]["name"] == PULL_SECRETS_ROLE;
        if is_pull_role && !args.pull_secret.is_empty() {
            object["rules"][0]["verbs"] = json!(["get"]);
            object["rules"][0]["resourceNames"] = json!(args.pull_secret);
        }
        printed.push(yaml::to_string(&document));
    }
    Ok(printed.join("---\n"))
}

/// The objects of the install, each in its namespace.
fn documents(args: &Args) -> anyhow::Result<Vec<Document>> {
    let read = |file: &str| {
        let mut documents = yaml::parse(file.as_bytes())
            .map_err(|malformed| anyhow!("cannot read a built-in manifest: {}", malformed.why))?;
        if let Some(namespace) = &args.namespace {
            for document in &mut documents {
                move_to_namespace(&mut document.value, namespace);
            }
        }
        anyhow::Ok(documents)
    };
    let mut documents = vec![];
    if args.namespace.is_none() {
        documents.extend(read(NAMESPACE)?);
    }
    documents.extend(read(CRD_GUARD)?);
    if !args.no_deployment_configs {
        documents.extend(read(CRD)?);
        documents.extend(read(STREAM_CRD)?);
    }
    for file in [
        POLICY_CRD,
        CLUSTER_POLICY_CRD,
        FREEZE_CRD,
        RUN_CRD,
        FAILURE_LOG_CRD,
        POLICY_ADMISSION,
        FENCES,
        NAMESPACE_FENCE,
        ROLES,
        ACCOUNT,
    ] {
        documents.extend(read(file)?);
    }
    if args.served().is_empty() {
        documents.extend(read(BINDING)?);
    }
    for namespace in args.served() {
        for mut binding in read(CONFINED_BINDING)? {
            binding.value["metadata"]["namespace"] = json!(namespace);
            documents.push(binding);
        }
    }
    if args.has_oc_api() {
        documents.extend(read(OC_API)?);
    }
    documents.extend(read(DAEMON)?);
    Ok(documents)
}

/// A fence in a namespace that no daemon serves would freeze its guarded Deployments.
fn confine_fences(binding: &mut Value, args: &Args) {
    let served = args.served();
    if !served.is_empty() {
        let term =
            &mut binding["spec"]["matchResources"]["namespaceSelector"]["matchExpressions"][0];
        (term["operator"], term["values"]) = (json!("In"), json!(served));
    }
}

/// Whether a rule of the daemon's role is only for configs, their revisions and their deployers.
fn is_for_configs(rule: &Value) -> bool {
    let is_openshifts = rule["apiGroups"][0]
        .as_str()
        .is_some_and(|it| it.ends_with(".openshift.io"));
    let of_deployers = [
        "replicationcontrollers",
        "serviceaccounts",
        "rolebindings",
        "clusterroles",
    ];
    is_openshifts || of_deployers.iter().any(|it| rule["resources"][0] == *it)
}

/// Returns `None` if the Deployment lacks a field that has to be set.
fn configure_daemon(deployment: &mut Value, args: &Args) -> Option<()> {
    if !args.image_pull_secret.is_empty() {
        let secrets = args.image_pull_secret.iter();
        deployment.pointer_mut("/spec/template/spec")?["imagePullSecrets"] =
            secrets.map(|name| json!({"name": name})).collect();
    }
    let container = deployment
        .pointer_mut("/spec/template/spec/containers/0")?
        .as_object_mut()?;
    container.insert("image".to_owned(), json!(args.image));
    let env = container.get_mut("env")?.as_array_mut()?;
    let deployer_image = env
        .iter_mut()
        .find(|variable| variable["name"] == "ROLLOUTD_DEPLOYER_IMAGE")?;
    deployer_image["value"] = json!(args.image);

    if !args.has_oc_api() {
        let flags = container.get_mut("args")?.as_array_mut()?;
        flags.retain(|flag| flag != "--oc-api");
        let ports = container.get_mut("ports")?.as_array_mut()?;
        ports.retain(|port| port["name"] != "api");
        // Its only hook delays shutdown until the API server has stopped sending requests.
        container.remove("lifecycle");
    }
    let flags = container.get_mut("args")?.as_array_mut()?;
    if args.no_deployment_configs {
        flags.push(json!("--no-deployment-configs"));
    }
    if args.withheld().contains(&Rights::FailureLogs) {
        flags.push(json!("--no-failure-logs"));
    }
    if let Some(url) = &args.prometheus {
        flags.extend([json!("--prometheus"), json!(url.as_str())]);
    }
    for host in &args.allow_receiver {
        flags.extend([json!("--allow-receiver"), json!(host)]);
    }
    for name in &args.pull_secret {
        flags.extend([json!("--pull-secret"), json!(name)]);
    }
    for namespace in args.served() {
        flags.extend([json!("--namespace"), json!(namespace)]);
    }
    Some(())
}

fn move_to_namespace(object: &mut Value, namespace: &str) {
    if let Some(own) = object.pointer_mut("/metadata/namespace") {
        *own = json!(namespace);
    }
    if let Some(Value::Array(subjects)) = object.get_mut("subjects") {
        for subject in subjects
            .iter_mut()
            .filter(|it| it["kind"] == "ServiceAccount")
        {
            subject["namespace"] = json!(namespace);
        }
    }
    if let Some(skipped) =
        object.pointer_mut("/spec/matchResources/namespaceSelector/matchExpressions/1/values/0")
    {
        *skipped = json!(namespace);
    }
    // These bindings are cluster-wide, so each install needs its own names for them.
    for prefix in [
        "rolloutd-preflight:",
        "rolloutd-cluster-policies:",
        "rolloutd-fences.",
        "rolloutd-namespace-fence.",
    ] {
        if object["metadata"]["name"] == format!("{prefix}{DEFAULT_NAMESPACE}") {
            object["metadata"]["name"] = json!(format!("{prefix}{namespace}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_looks_like_a_number_or_a_boolean_stays_a_string() {
        for name in ["123", "no", "on", "y", "1e3", "0x1f", "0644", "null"] {
            let args = Args {
                allow_receiver: vec![],
                image: name.to_owned(),
                image_pull_secret: vec![],
                namespace: Some(name.to_owned()),
                serve: vec![],
                without: vec![],
                pull_secret: vec![],
                no_deployment_configs: false,
                no_oc_api: false,
                no_failure_logs: false,
                prometheus: None,
            };
            let printed = render(&args).unwrap();
            assert!(!printed.contains(DEFAULT_NAMESPACE));
            let documents = yaml::parse(printed.as_bytes()).unwrap();
            let mut objects = documents.iter().map(|document| &document.value);
            let daemon = objects
                .find(|object| object["kind"] == "Deployment")
                .unwrap();
            let container = &daemon["spec"]["template"]["spec"]["containers"][0];
            assert_eq!(daemon["metadata"]["namespace"], name);
            assert_eq!(container["args"], json!(["run", "--namespace", name]));
            assert_eq!(container["image"], name);
        }
    }
}
