//! Reads and writes the APIServices that route `v1` to the daemon.

use std::time::Duration;

use anyhow::{Context, bail};
use http::{Method, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::format::Format;
use super::response::StatusError;
use super::route::Group;
use super::upstream::{MAX_CONFLICTS, Upstream};
use crate::text;

/// The name of the Service, of the certificate's Secret, and of the ClusterRole that owns the
/// APIServices.
pub const SERVICE: &str = "rolloutd-api";
/// That of the Service in the manifests, for a daemon that starts before its Service exists.
const DEFAULT_SERVICE_PORT: u16 = 8443;
pub const API_SERVICES: &str = "/apis/apiregistration.k8s.io/v1/apiservices";
/// Unless this is `false`, the API server puts the CRD's own APIService back.
const AUTOMANAGED: &str = "kube-aggregator.kubernetes.io/automanaged";
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
/// How long a CRD that has just been applied may take to get its APIService.
const API_SERVICE_TIMEOUT: Duration = Duration::from_secs(20);

fn name(group: Group) -> String {
    format!("v1.{}", group.name())
}

fn path(group: Group) -> String {
    format!("{API_SERVICES}/{}", name(group))
}

/// Whether a rolloutd, in any namespace, has registered this APIService.
pub fn is_ours(api_service: &Value) -> bool {
    api_service["metadata"]["labels"][MANAGED_BY] == "rolloutd"
        && api_service["spec"]["service"]["name"] == SERVICE
}

fn is_served_from(api_service: &Value, own_namespace: &str) -> bool {
    is_ours(api_service) && api_service["spec"]["service"]["namespace"] == own_namespace
}

fn may_take_over(api_service: &Value, own_namespace: &str) -> bool {
    let is_for_crd = api_service["metadata"]["labels"][AUTOMANAGED] == "true"
        && api_service["spec"]["service"].is_null();
    is_for_crd || is_served_from(api_service, own_namespace)
}

pub fn is_terminating(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

/// Who serves `v1`.
#[derive(Clone, Debug, PartialEq)]
pub enum Outlook {
    /// The CRDs do, for at least one of the groups.
    Crds,
    Available,
    /// The daemon should, and this is what the API server says of it.
    Unavailable(String),
}

impl Outlook {
    /// Of an APIService that names the daemon's Service.
    pub fn of(api_service: &Value) -> Outlook {
        let mut conditions = api_service["status"]["conditions"]
            .as_array()
            .into_iter()
            .flatten();
        match conditions.find(|condition| condition["type"] == "Available") {
            Some(condition) if condition["status"] == "True" => Outlook::Available,
            Some(condition) => Outlook::Unavailable(text::quote(
                condition["message"].as_str().unwrap_or_default(),
            )),
            None => Outlook::Unavailable("the API server has not checked it".to_owned()),
        }
    }
}

/// How the API server is to reach this replica.
pub struct Registration {
    pub upstream: Upstream,
    pub own_namespace: String,
    port: u16,
    /// The certificates that it is to trust. They change with each renewal.
    pub bundle: Mutex<String>,
    owner: Value,
}

impl Registration {
    /// Fails if either APIService is not rolloutd's to take.
    pub async fn prepare(
        upstream: &Upstream,
        own_namespace: &str,
        own_port: u16,
        bundle: String,
    ) -> anyhow::Result<Registration> {
        let namespace = upstream
            .get(&format!("/api/v1/namespaces/{own_namespace}"))
            .await
            .context("cannot read the namespace")?;
        if is_terminating(&namespace) {
            bail!("the namespace {own_namespace} is being deleted");
        }
        for group in Group::ALL {
            find_replaceable(upstream, group, own_namespace).await?;
        }
        // With this owner, deleting the manifests removes the APIServices even if no daemon runs.
        let role = format!("/apis/rbac.authorization.k8s.io/v1/clusterroles/{SERVICE}");
        let role: Value = upstream
            .get(&role)
            .await
            .context("cannot read the API's ClusterRole")?;
        let owner = json!({
            "apiVersion": role["apiVersion"],
            "kind": role["kind"],
            "name": SERVICE,
            "uid": role["metadata"]["uid"],
        });
        let service = format!("/api/v1/namespaces/{own_namespace}/services/{SERVICE}");
        let service: Option<Value> = upstream
            .find(&service)
            .await
            .context("cannot read the API's Service")?;
        Ok(Registration {
            upstream: upstream.clone(),
            own_namespace: own_namespace.to_owned(),
            port: port_to_register(&service.unwrap_or_default(), own_port),
            bundle: Mutex::new(bundle),
            owner,
        })
    }

    /// The fields that make an APIService ours.
    pub fn fields(&self) -> Value {
        json!({
            "metadata": {
                "labels": {AUTOMANAGED: "false", MANAGED_BY: "rolloutd"},
                "ownerReferences": [self.owner],
            },
            "spec": {
                "service": {"namespace": self.own_namespace, "name": SERVICE, "port": self.port},
                "caBundle": *self.bundle.lock(),
            },
        })
    }

    /// One group that is ours and unavailable is enough to hold up the cluster, so that counts most.
    pub async fn standing(&self) -> Result<Outlook, StatusError> {
        let mut standing = Outlook::Available;
        for group in Group::ALL {
            let found = registered(&self.upstream, group, &self.own_namespace).await?;
            match found.as_ref().map_or(Outlook::Crds, Outlook::of) {
                Outlook::Available => {}
                Outlook::Crds => standing = Outlook::Crds,
                unavailable @ Outlook::Unavailable(_) => return Ok(unavailable),
            }
        }
        Ok(standing)
    }

    pub async fn register(&self) -> anyhow::Result<()> {
        let (upstream, mut patch) = (&self.upstream, self.fields());
        for group in Group::ALL {
            for tries in 1.. {
                let found = find_replaceable(upstream, group, &self.own_namespace).await?;
                patch["metadata"]["resourceVersion"] = found["metadata"]["resourceVersion"].clone();
                match upstream
                    .write(Method::PATCH, &path(group), Format::MergePatch, &patch)
                    .await
                {
                    Ok(_) => break,
                    Err(error) if error.is_conflict() && tries < MAX_CONFLICTS => {}
                    Err(error) => {
                        return Err(error)
                            .context(format!("cannot register the APIService {}", name(group)));
                    }
                }
            }
        }
        Ok(())
    }
}

/// An APIService names a port of the Service, which need not be the one that the pods listen on. So
/// their port can change in a rolling update, while the API stays available.
fn port_to_register(service: &Value, own_port: u16) -> u16 {
    // Such a Service is only another name for a host, and maps no port.
    if service["spec"]["type"] == "ExternalName" {
        return own_port;
    }
    let port = service["spec"]["ports"][0]["port"].as_u64();
    port.and_then(|port| port.try_into().ok())
        .unwrap_or(DEFAULT_SERVICE_PORT)
}

async fn find_replaceable(
    upstream: &Upstream,
    group: Group,
    own_namespace: &str,
) -> anyhow::Result<Value> {
    let name = name(group);
    let found = upstream
        .await_object(API_SERVICES, &name, API_SERVICE_TIMEOUT, |_| true)
        .await;
    match found.with_context(|| format!("cannot read the APIService {name}"))? {
        Some(found) if may_take_over(&found, own_namespace) => Ok(found),
        Some(_) => {
            bail!("refusing to start: the APIService {name} is neither a CRD's nor this daemon's")
        }
        None => bail!("there is no APIService {name}, so rolloutd's CRD for it is not installed"),
    }
}

async fn registered(
    upstream: &Upstream,
    group: Group,
    own_namespace: &str,
) -> Result<Option<Value>, StatusError> {
    Ok(upstream
        .find(&path(group))
        .await?
        .filter(|found| is_served_from(found, own_namespace)))
}

/// Updates the `caBundle` of the APIServices that still point to this daemon.
pub async fn refresh(
    upstream: &Upstream,
    own_namespace: &str,
    bundle: &str,
) -> Result<(), StatusError> {
    for group in Group::ALL {
        if let Some(found) = registered(upstream, group, own_namespace).await?
            && found["spec"]["caBundle"] != bundle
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

/// Deletes our APIServices. The API server then recreates the ones for the CRDs.
pub async fn unregister(upstream: &Upstream, own_namespace: &str) -> Result<(), StatusError> {
    for group in Group::ALL {
        let found = match registered(upstream, group, own_namespace).await {
            // An install without this API is not allowed to read them, and has none to remove.
            Err(error) if error.code == StatusCode::FORBIDDEN => None,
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
            Err(error) if error.is_conflict() || error.code == StatusCode::NOT_FOUND => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_services_port_is_registered_and_not_the_pods() {
        let service = |kind| json!({"spec": {"type": kind, "ports": [{"port": 443}]}});
        assert_eq!(port_to_register(&service("ClusterIP"), 10250), 443);
        assert_eq!(port_to_register(&service("ExternalName"), 10250), 10250);
        assert_eq!(port_to_register(&Value::Null, 10250), 8443);
    }

    #[test]
    fn only_a_crds_apiservice_or_our_own_is_claimed() {
        let claims = |labels, service| {
            may_take_over(
                &json!({"metadata": {"labels": labels}, "spec": {"service": service}}),
                "home",
            )
        };
        let ours = || json!({AUTOMANAGED: "false", MANAGED_BY: "rolloutd"});
        assert!(claims(json!({AUTOMANAGED: "true"}), Value::Null));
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
