//! Writes and reads the [log that explains a failed rollout](crate::wire::failure_log).

use std::time::Duration;

use anyhow::Context;
use futures::AsyncReadExt;
use k8s_openapi::api::core::v1::Pod;
use kube::api::LogParams;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Error, Requests, Resource};
use crate::plan::{ContainerLog, Revision};
use crate::text;
use crate::wire::failure_log::{self, ConfigMap, FailureLog};

/// The rollback waits for the copy, so a node that does not answer is soon given up on.
const COPY_TIMEOUT: Duration = Duration::from_secs(3);
/// The kubelet applies a limit in bytes from the start of the lines, and it is their end that is
/// wanted. So more is read than is kept.
const MAX_READ: u64 = 512 * 1024;

impl Requests {
    pub(super) async fn copy_log(&self, namespace: &str, log: &ContainerLog, config_map: &Value) {
        let copy = async {
            let lines = self.last_lines(namespace, log).await?;
            let config_map = failure_log::with_log(config_map.clone(), &lines);
            match self
                .create::<IgnoredAny>(Resource::ConfigMaps, namespace, &config_map)
                .await
            {
                // The decision to fail the rollout has been made again after a conflict.
                Err(Error::Refused(status)) if status.is_already_exists() => Ok(()),
                created => anyhow::Ok(created.map(drop)?),
            }
        };
        let copied = tokio::time::timeout(COPY_TIMEOUT, Box::pin(copy)).await;
        if let Err(error) = copied.context("no answer in time").flatten() {
            let error = text::quote(&error.to_string());
            tracing::warn!(
                namespace,
                pod = log.pod,
                error,
                "cannot keep a failure's log"
            );
        }
    }

    async fn last_lines(&self, namespace: &str, log: &ContainerLog) -> anyhow::Result<Vec<u8>> {
        let params = LogParams {
            container: Some(log.container.clone()),
            previous: log.previous,
            tail_lines: Some(failure_log::MAX_LINES),
            ..LogParams::default()
        };
        let pods = kube::Api::<Pod>::namespaced(self.client.clone(), namespace);
        let stream = pods
            .log_stream(&log.pod, &params)
            .await
            .map_err(Error::from)?;
        let mut bytes = vec![];
        Box::pin(stream)
            .take(MAX_READ)
            .read_to_end(&mut bytes)
            .await?;
        Ok(bytes)
    }

    /// The log that was kept from the revision's latest attempt, if one was.
    pub async fn failure_log(&self, revision: &Revision) -> Result<Option<FailureLog>, Error> {
        let (namespace, name) = (&revision.id.namespace, failure_log::name(revision));
        let found: Option<ConfigMap> = self
            .get(Resource::ConfigMaps, Some(namespace), &name)
            .await?;
        Ok(found.and_then(|config_map| config_map.log_of(revision)))
    }
}
