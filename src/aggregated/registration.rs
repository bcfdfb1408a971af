//! The APIServices that send `v1` to the daemon.
//!
//! They are claimed only at the start. So an operator who deletes them keeps the plain CRDs, and the
//! last replicas of an install that is being turned off do not undo what the new ones have done.

use std::time::Duration;

use anyhow::{Context, bail};
use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::call::Format;
use super::refusal::Refusal;
use super::route::Group;
use super::upstream::{MAX_CONFLICTS, Upstream};

/// The name of the Service, of the certificate's Secret, and of the ClusterRole that owns the APIServices.
pub const SERVICE: &str = "rolloutd-api";
const API_SERVICES: &str = "/apis/apiregistration.k8s.io/v1/apiservices";
/// Unless this is `false`, the API server puts the CRD's own APIService back.
const AUTOMATIC: &str = "kube-aggregator.kubernetes.io/automanaged";
const MANAGER: &str = "app.kubernetes.io/managed-by";
/// How long a CRD that has just been applied may take to get its APIService.
const PATIENCE: Duration = Duration::from_secs(20);

fn name(group: Group) -> String {
    format!("v1.{}", group.name())
}

fn path(group: Group) -> String {
    format!("{API_SERVICES}/{}", name(group))
}

/// Whether a rolloutd, in any namespace, has registered this APIService.
pub fn is_ours(api_service: &Value) -> bool {
    api_service["metadata"]["labels"][MANAGER] == "rolloutd"
        && api_service["spec"]["service"]["name"] == SERVICE
}

fn is_served_from(api_service: &Value, home: &str) -> bool {
    is_ours(api_service) && api_service["spec"]["service"]["namespace"] == home
}

fn may_claim(api_service: &Value, home: &str) -> bool {
    let is_automatic = api_service["metadata"]["labels"][AUTOMATIC] == "true"
        && api_service["spec"]["service"].is_null();
    is_automatic || is_served_from(api_service, home)
}

pub fn is_leaving(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

pub async fn claim(upstream: &Upstream, home: &str, port: u16, bundle: &str) -> anyhow::Result<()> {
    let namespace = upstream
        .get(&format!("/api/v1/namespaces/{home}"))
        .await
        .context("cannot read the namespace")?;
    if is_leaving(&namespace) {
        bail!("the namespace {home} is being deleted");
    }
    // With this owner, deleting the manifests removes the APIServices even if no daemon runs.
    let role = format!("/apis/rbac.authorization.k8s.io/v1/clusterroles/{SERVICE}");
    let role: Value = upstream
        .get(&role)
        .await
        .context("cannot read the API's ClusterRole")?;
    let owner = json!({"apiVersion": role["apiVersion"], "kind": role["kind"], "name": SERVICE, "uid": role["metadata"]["uid"]});
    let mut patch = json!({
        "metadata": {"labels": {AUTOMATIC: "false", MANAGER: "rolloutd"}, "ownerReferences": [owner]},
        "spec": {"service": {"namespace": home, "name": SERVICE, "port": port}, "caBundle": bundle},
    });
    // Neither is touched unless both can be, as a daemon that then exits would leave one unserved.
    for group in Group::ALL {
        claimable(upstream, group, home).await?;
    }
    for group in Group::ALL {
        for tries in 1.. {
            let found = claimable(upstream, group, home).await?;
            patch["metadata"]["resourceVersion"] = found["metadata"]["resourceVersion"].clone();
            match upstream
                .write(Method::PATCH, &path(group), Format::MergePatch, &patch)
                .await
            {
                Ok(_) => break,
                Err(refusal) if refusal.is_conflict() && tries < MAX_CONFLICTS => {}
                Err(refusal) => bail!("cannot register the APIService {}: {refusal}", name(group)),
            }
        }
    }
    Ok(())
}

async fn claimable(upstream: &Upstream, group: Group, home: &str) -> anyhow::Result<Value> {
    let name = name(group);
    let found = upstream
        .await_object(API_SERVICES, &name, PATIENCE, |_| true)
        .await;
    match found.with_context(|| format!("cannot read the APIService {name}"))? {
        Some(found) if may_claim(&found, home) => Ok(found),
        Some(_) => {
            bail!("refusing to start: the APIService {name} is neither a CRD's nor this daemon's")
        }
        None => bail!("there is no APIService {name}, so rolloutd's CRD for it is not installed"),
    }
}

async fn registered(
    upstream: &Upstream,
    group: Group,
    home: &str,
) -> Result<Option<Value>, Refusal> {
    Ok(upstream
        .find(&path(group))
        .await?
        .filter(|found| is_served_from(found, home)))
}

/// Keeps the certificates current in those that are still ours.
pub async fn refresh(upstream: &Upstream, home: &str, bundle: &str) -> Result<(), Refusal> {
    for group in Group::ALL {
        if let Some(found) = registered(upstream, group, home)
            .await?
            .filter(|it| it["spec"]["caBundle"] != bundle)
        {
            let version = &found["metadata"]["resourceVersion"];
            let patch =
                json!({"metadata": {"resourceVersion": version}, "spec": {"caBundle": bundle}});
            upstream
                .write(Method::PATCH, &path(group), Format::MergePatch, &patch)
                .await?;
        }
    }
    Ok(())
}

/// The API server then makes the CRDs' own again.
pub async fn withdraw(upstream: &Upstream, home: &str) -> Result<(), Refusal> {
    for group in Group::ALL {
        let found = match registered(upstream, group, home).await {
            // An install that has never had the API has no right to look.
            Err(refusal) if refusal.code == StatusCode::FORBIDDEN => None,
            found => found?,
        };
        let Some(found) = found else { continue };
        let options = json!({"preconditions": {"uid": found["metadata"]["uid"]}});
        match upstream
            .write(Method::DELETE, &path(group), Format::Json, &options)
            .await
        {
            Ok(_) => tracing::info!(
                name = name(group),
                "removed the APIService, so that the CRD serves it"
            ),
            // Another replica was first.
            Err(refusal) if refusal.is_conflict() || refusal.code == StatusCode::NOT_FOUND => {}
            Err(refusal) => return Err(refusal),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_crds_apiservice_or_our_own_is_claimed() {
        let claims = |labels, service| {
            may_claim(
                &json!({"metadata": {"labels": labels}, "spec": {"service": service}}),
                "home",
            )
        };
        let ours = || json!({AUTOMATIC: "false", MANAGER: "rolloutd"});
        assert!(claims(json!({AUTOMATIC: "true"}), Value::Null));
        assert!(claims(
            ours(),
            json!({"namespace": "home", "name": SERVICE})
        ));
        assert!(!claims(
            ours(),
            json!({"namespace": "elsewhere", "name": SERVICE})
        ));
        assert!(!claims(
            ours(),
            json!({"namespace": "openshift-apiserver", "name": "api"})
        ));
        assert!(!claims(json!({}), Value::Null));
    }
}
