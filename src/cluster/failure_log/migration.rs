//! Moves the logs that version 0.1 kept in ConfigMaps, which many accounts may read, into
//! FailureLogs. Nothing else knows of that form.

use std::time::Duration;

use kube::api::{DeleteParams, ListParams, Preconditions};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{Labels, keys, names};
use crate::cluster::{Error, Requests, Resource, Scope};
use crate::observed::Revision;
use crate::text;
use crate::wire::failure_log::{self, FailureLog};
use crate::wire::raw::Metadata;

/// The daemon may be upgraded before its CRDs and roles.
const TRY_AGAIN_AFTER: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
struct ConfigMap {
    metadata: Metadata,
    data: Option<Labels>,
}

impl ConfigMap {
    /// The FailureLog to take its place. It is `None` for a user's own ConfigMap. An owner is not
    /// asked for, because a restore from a backup removes it.
    fn converted(&self) -> Option<Value> {
        let (meta, data) = (&self.metadata, self.data.as_ref()?);
        let config = meta.labels.get(keys::CONFIG_NAME)?;
        let (revision, suffix) = meta.name.rsplit_once("-failure-log")?;
        let retries = suffix.trim_start_matches('-').parse().unwrap_or(0);
        let is_ours = names::split_revision(revision)?.0 == config
            && names::failure_log(revision, retries) == meta.name
            && data.keys().eq(["container", "log", "pod"]);
        is_ours.then(|| {
            let owners = json!(meta.owner_references);
            let mut object = failure_log::object(
                &meta.name,
                json!({keys::CONFIG_NAME: config}),
                owners,
                &data["pod"],
                &data["container"],
            );
            object["log"] = json!(data["log"]);
            object
        })
    }
}

impl Requests {
    /// For the leader. Returns once no ConfigMap in the scope is left to move.
    pub async fn move_old_failure_logs(self, scope: Scope) {
        let mut has_warned = false;
        while let Err(error) = self.move_all(scope.namespace()).await {
            // Without the right to list ConfigMaps, it is not known whether there are any to move.
            if !std::mem::replace(&mut has_warned, true) {
                let error = text::quote(&error.to_string());
                tracing::info!(
                    error,
                    "cannot yet move any failure logs that are kept in ConfigMaps"
                );
            }
            tokio::time::sleep(TRY_AGAIN_AFTER).await;
        }
    }

    /// One that cannot be moved, as in a namespace that is being deleted, holds up no other.
    async fn move_all(&self, namespace: Option<&str>) -> Result<(), Error> {
        let selection = ListParams::default().labels(keys::CONFIG_NAME);
        let mut listing = self.list(Resource::ConfigMaps, namespace, selection);
        let mut result = Ok(());
        while let Some(old) = listing.next::<ConfigMap>().await? {
            if let Some(new) = old.converted() {
                result = result.and(self.replace(&old.metadata, &new).await);
            }
        }
        result
    }

    /// The ConfigMap is deleted only once the FailureLog exists, so a crash loses no log.
    async fn replace(&self, old: &Metadata, new: &Value) -> Result<(), Error> {
        self.create_failure_log(&old.namespace, new).await?;
        let params = DeleteParams::background().preconditions(Preconditions {
            uid: Some(old.uid.clone()),
            resource_version: Some(old.resource_version.clone()),
        });
        self.delete(Resource::ConfigMaps, &old.namespace, &old.name, &params)
            .await
    }

    /// The revision's log, if it has not been moved yet.
    pub(super) async fn unmoved_failure_log(
        &self,
        revision: &Revision,
    ) -> Result<Option<FailureLog>, Error> {
        let (namespace, name) = (&revision.id.namespace, failure_log::name(revision));
        let found: Option<ConfigMap> =
            match self.get(Resource::ConfigMaps, Some(namespace), &name).await {
                // A reader of FailureLogs needs no right to ConfigMaps.
                Err(error) if error.code() == Some(403) => None,
                found => found?,
            };
        let converted = found.as_ref().and_then(ConfigMap::converted);
        Ok(converted.and_then(|object| serde_json::from_value(object).ok()))
    }
}
