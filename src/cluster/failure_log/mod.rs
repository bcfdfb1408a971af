//! Writes and reads the [log that explains a failed rollout](crate::wire::failure_log).

mod migration;

use std::time::Duration;

use anyhow::Context;
use futures::AsyncReadExt;
use k8s_openapi::api::core::v1::Pod;
use kube::api::LogParams;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Error, Requests, Resource};
use crate::observed::Revision;
use crate::plan::ContainerLog;
use crate::text;
use crate::wire::failure_log::{self, FailureLog};

/// The rollback waits for the copy, so a node that does not answer is soon given up on.
const COPY_TIMEOUT: Duration = Duration::from_secs(3);
/// The kubelet applies a limit in bytes from the start of the lines, and it is their end that is
/// wanted. So more is read than is kept.
const MAX_READ: u64 = 512 * 1024;
/// How the kubelet's answer begins if it has deleted the run that was asked for. It has sent the
/// status 200 by then, so the error arrives as the log.
const RUN_IS_GONE: &[u8] = b"unable to retrieve container logs for ";
const RETRY_DELAY: Duration = Duration::from_millis(200);

impl Requests {
    pub(super) async fn copy_log(&self, namespace: &str, log: &ContainerLog, object: &Value) {
        let copy = async {
            let lines = self.last_lines(namespace, log).await?;
            let object = failure_log::with_log(object.clone(), &lines);
            anyhow::Ok(self.create_failure_log(namespace, &object).await?)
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

    async fn create_failure_log(&self, namespace: &str, object: &Value) -> Result<(), Error> {
        match self
            .create::<IgnoredAny>(Resource::FailureLogs, namespace, object)
            .await
        {
            // The decision to fail the rollout has been made again after a conflict.
            Err(Error::Refused(status)) if status.is_already_exists() => Ok(()),
            created => created.map(drop),
        }
    }

    /// The kubelet deletes a container's previous run as soon as the next one has ended, and says so
    /// in the pod's status only afterwards. The log to keep is then that of the latest run.
    async fn last_lines(&self, namespace: &str, log: &ContainerLog) -> anyhow::Result<Vec<u8>> {
        let latest = ContainerLog {
            previous: false,
            ..log.clone()
        };
        let mut lines = self.tail(namespace, log).await?;
        while lines.starts_with(RUN_IS_GONE) {
            tokio::time::sleep(RETRY_DELAY).await;
            lines = self.tail(namespace, &latest).await?;
        }
        Ok(lines)
    }

    async fn tail(&self, namespace: &str, log: &ContainerLog) -> anyhow::Result<Vec<u8>> {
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
        let read = || self.get::<FailureLog>(Resource::FailureLogs, Some(namespace), &name);
        let mut found = read().await;
        if !matches!(found, Ok(Some(_))) {
            found = match self.unmoved_failure_log(revision).await? {
                // It may have been moved between the two reads.
                None => read().await,
                unmoved => Ok(unmoved),
            };
        }
        Ok(found?.filter(|log| log.is_of(revision)))
    }
}
