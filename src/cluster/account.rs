//! The account that deployer pods run under, in each namespace that has a rollout.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::LocalObjectReference;
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{Error, Requests, Resource};
use crate::api::names::{DEPLOYER_ACCOUNT, DEPLOYER_ROLE};

/// How long an account is assumed to exist after it was read. That lets a burst of rollouts share
/// one read, while an account that someone deletes is still soon created again.
const TRUSTED_FOR: Duration = Duration::from_secs(2);

/// The latest read in each namespace.
#[derive(Default)]
pub struct Accounts(Mutex<HashMap<String, Arc<Read>>>);

struct Read {
    began: Instant,
    /// Rollouts that start together all wait for the first one's reply.
    pull_secrets: OnceCell<Vec<String>>,
}

impl Accounts {
    /// Makes sure that the account exists, and returns the names of its pull secrets.
    pub async fn provide(
        &self,
        requests: &Requests,
        namespace: &str,
    ) -> Result<Vec<String>, Error> {
        let read = self.recent_or_new_read(namespace);
        let create = || create_missing(requests, namespace);
        read.pull_secrets.get_or_try_init(create).await.cloned()
    }

    fn recent_or_new_read(&self, namespace: &str) -> Arc<Read> {
        let mut reads = self.0.lock();
        reads.retain(|_, read| read.began.elapsed() < TRUSTED_FOR);
        let read = reads.entry(namespace.to_owned()).or_insert_with(|| {
            Arc::new(Read {
                began: Instant::now(),
                pull_secrets: OnceCell::new(),
            })
        });
        read.clone()
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Account {
    image_pull_secrets: Vec<LocalObjectReference>,
}

/// An account or binding that exists is used as it is, whoever made it.
async fn create_missing(requests: &Requests, namespace: &str) -> Result<Vec<String>, Error> {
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
    let (account, _): (Account, IgnoredAny) = tokio::try_join!(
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
    let secrets = account.image_pull_secrets.into_iter();
    Ok(secrets.map(|secret| secret.name).collect())
}

async fn ensure<T: DeserializeOwned + Default>(
    requests: &Requests,
    resource: Resource,
    namespace: &str,
    name: &str,
    object: &Value,
) -> Result<T, Error> {
    if let Some(found) = requests.get(resource, Some(namespace), name).await? {
        return Ok(found);
    }
    match requests.create(resource, namespace, object).await {
        // Another rollout in the namespace got there first.
        Err(Error::Refused(status)) if status.is_already_exists() => Ok(T::default()),
        result => result,
    }
}
