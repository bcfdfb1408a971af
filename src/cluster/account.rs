//! The account that deployer pods run under, in each namespace that has a rollout.

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{Error, Requests, Resource};
use crate::api::names::{DEPLOYER_ACCOUNT, DEPLOYER_ROLE};

/// Creates what is missing. What exists is used as it is, whoever made it.
pub async fn provide(requests: &Requests, namespace: &str) -> Result<(), Error> {
    let metadata = |name| json!({"name": name, "labels": {"app.kubernetes.io/managed-by": "rolloutd"}});
    let account = json!({"metadata": metadata(DEPLOYER_ACCOUNT)});
    let binding = json!({
        "metadata": metadata(DEPLOYER_ROLE),
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": DEPLOYER_ROLE},
        "subjects": [{"kind": "ServiceAccount", "name": DEPLOYER_ACCOUNT, "namespace": namespace}],
    });
    tokio::try_join!(
        ensure(requests, Resource::ServiceAccounts, namespace, DEPLOYER_ACCOUNT, &account),
        ensure(requests, Resource::RoleBindings, namespace, DEPLOYER_ROLE, &binding),
    )?;
    Ok(())
}

async fn ensure(
    requests: &Requests,
    resource: Resource,
    namespace: &str,
    name: &str,
    object: &Value,
) -> Result<(), Error> {
    if requests.get::<IgnoredAny>(resource, Some(namespace), name).await?.is_some() {
        return Ok(());
    }
    match requests.create::<IgnoredAny>(resource, namespace, object).await {
        // Another rollout in the namespace got there first.
        Err(Error::Refused(status)) if status.is_already_exists() => Ok(()),
        result => result.map(drop),
    }
}
