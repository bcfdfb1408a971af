//! The account that deployer pods run under, in each namespace that has a rollout.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{Error, Requests, Resource};
use crate::api::names::{DEPLOYER_ACCOUNT, DEPLOYER_ROLE};

/// How long an account is assumed to exist after it was seen. That lets a burst of rollouts share
/// one read, while an account that someone deletes is still soon created again.
const TRUSTED_FOR: Duration = Duration::from_secs(2);

/// When each namespace's account was last seen.
#[derive(Default)]
pub struct Accounts(Mutex<HashMap<String, Instant>>);

impl Accounts {
    pub async fn provide(&self, requests: &Requests, namespace: &str) -> Result<(), Error> {
        self.0
            .lock()
            .retain(|_, seen_at| seen_at.elapsed() < TRUSTED_FOR);
        if !self.0.lock().contains_key(namespace) {
            create_missing(requests, namespace).await?;
            self.0.lock().insert(namespace.to_owned(), Instant::now());
        }
        Ok(())
    }
}

/// An account or binding that exists is used as it is, whoever made it.
async fn create_missing(requests: &Requests, namespace: &str) -> Result<(), Error> {
    let labels = json!({"app.kubernetes.io/managed-by": "rolloutd"});
    let metadata = |name| json!({"name": name, "labels": labels});
    let account = json!({"metadata": metadata(DEPLOYER_ACCOUNT)});
    let binding = json!({
        "metadata": metadata(DEPLOYER_ROLE),
        "roleRef": {
            "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": DEPLOYER_ROLE,
        },
        "subjects": [{"kind": "ServiceAccount", "name": DEPLOYER_ACCOUNT, "namespace": namespace}],
    });
    tokio::try_join!(
        ensure(
            requests,
            Resource::ServiceAccounts,
            namespace,
            DEPLOYER_ACCOUNT,
            &account
        ),
        ensure(
            requests,
            Resource::RoleBindings,
            namespace,
            DEPLOYER_ROLE,
            &binding
        ),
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
    if requests
        .get::<IgnoredAny>(resource, Some(namespace), name)
        .await?
        .is_some()
    {
        return Ok(());
    }
    match requests
        .create::<IgnoredAny>(resource, namespace, object)
        .await
    {
        // Another rollout in the namespace got there first.
        Err(Error::Refused(status)) if status.is_already_exists() => Ok(()),
        result => result.map(drop),
    }
}
