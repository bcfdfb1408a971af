//! The only programs that the simulated node really runs.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use http::{Method, Uri};
use k8s_openapi::api::core::v1::{Container, Pod};
use kube::ResourceExt;
use serde_json::json;

use super::Host;
use super::script::Deployer;
use crate::clients::write_kubeconfig;
use crate::component::SYSTEM_PATH;

/// OpenShift's deployer reads its credentials from a pod's paths only, so it gets a private
/// /var/run.
const AS_IN_A_POD: &str = r#"
    account=/var/run/secrets/kubernetes.io/serviceaccount
    mount -t tmpfs tmpfs /var/run && mkdir -p $account &&
    cp "$1" $account/ca.crt && printf %s "$TOKEN" >$account/token &&
    exec -a openshift-deploy "$2""#;

/// The deployer, with a token of the pod's own account.
pub(super) async fn command(
    host: &Host,
    which: Deployer,
    pod: &Pod,
    container: &Container,
    termination_log: &Path,
) -> Result<Command> {
    let namespace = pod.namespace().unwrap_or_default();
    let account = pod
        .spec
        .as_ref()
        .and_then(|spec| spec.service_account_name.as_deref())
        .unwrap_or("default");
    let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
    let reply = host
        .api
        .send(
            Method::POST,
            &path,
            "json",
            &json!({"spec": {"expirationSeconds": 86_400}}),
        )
        .await?;
    let token = reply["status"]["token"].as_str().context("no token")?;
    std::fs::write(termination_log, "")?;

    let mut command;
    match which {
        Deployer::Ours => {
            command = Command::new(&host.rolloutd);
            command
                .args(container.command.iter().flatten().skip(1))
                .arg("--termination-log")
                .arg(termination_log);
            let kubeconfig = match pod.annotations().get("simulated/kubeconfig") {
                Some(file) => file.into(),
                None => write_kubeconfig(
                    &host.dir,
                    &host.server,
                    &namespace,
                    &json!({ "token": token }),
                )?,
            };
            command.env_clear().env("KUBECONFIG", kubeconfig);
        }
        Deployer::OpenShifts => {
            let [url, ca] = ["server", "certificate-authority"]
                .map(|key| host.server[key].as_str().unwrap_or_default());
            let port = url
                .parse::<Uri>()?
                .port_u16()
                .context("no port")?
                .to_string();
            command = Command::new("unshare");
            command
                .args([
                    "--map-root-user",
                    "--mount",
                    "bash",
                    "-c",
                    AS_IN_A_POD,
                    "bash",
                    ca,
                ])
                .arg(&host.oc)
                .env_clear();
            command.envs([
                ("PATH", SYSTEM_PATH),
                ("TOKEN", token),
                ("KUBERNETES_SERVICE_HOST", "127.0.0.1"),
                ("KUBERNETES_SERVICE_PORT", &port),
            ]);
        }
    }
    // A pod's other variables, such as LD_PRELOAD, have no business on the host.
    let ours = container.env.iter().flatten().filter(|it| {
        ["OPENSHIFT_", "ROLLOUTD_"]
            .iter()
            .any(|prefix| it.name.starts_with(prefix))
    });
    command.envs(ours.map(|it| (&it.name, it.value.as_deref().unwrap_or_default())));
    Ok(command)
}
