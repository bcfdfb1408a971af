//! Runs a [`Driver`] against the real API server, the real cache and the real clock.

use std::sync::Arc;

use chrono::Utc;

use super::{Cluster, Delays, Error};
use crate::api::Time;
use crate::core::strategy::Next;
use crate::driver::{Backoff, Driver, Failure, Output, PassEnd, Report, Setback};
use crate::observed::{Observed, Read, WorkloadKey};
use crate::plan::Notice;
use crate::{process, text};

impl Cluster {
    pub fn driver(&self, workload: &WorkloadKey) -> Driver<Delays> {
        Driver::new(
            Arc::new(self.context(workload)),
            process::identity(),
            Delays::default(),
        )
    }

    /// Decides and acts until a plan asks for nothing. See [`Driver::begin`] for `anchor`.
    pub async fn pass<N: Into<Next>>(
        &self,
        driver: &mut Driver<Delays>,
        anchor: Option<Read>,
        mut decide: impl FnMut(&Observed, Time) -> N,
    ) -> PassEnd {
        let context = driver.context.clone();
        let workload = &context.workload;
        match self.observe(workload).await {
            Ok(Some(seen)) => driver.begin(seen, anchor),
            unseen => return undecided(driver, unseen.err()),
        }
        loop {
            match driver.poll(Utc::now(), &mut decide) {
                Output::Send(call) => {
                    let result = self.send(&call.request, workload).await;
                    driver.replied(result.map_err(Failure::from), Utc::now());
                }
                Output::Observe(delay) => {
                    tokio::time::sleep(delay.to_std().unwrap_or_default()).await;
                    match self.observe(workload).await {
                        Ok(Some(seen)) => driver.observed(seen),
                        unseen => return undecided(driver, unseen.err()),
                    }
                }
                Output::Report(report) => self.report(report, workload),
                Output::Done(end) => return end,
            }
        }
    }

    fn report(&self, report: Report, workload: &WorkloadKey) {
        match report {
            Report::Performed(call) => self.observer.performed(&call.effect),
            Report::Notice(notice) => {
                self.observer.noticed(&notice);
                if let Notice::Event(event) = notice {
                    self.events.record(event);
                }
            }
            Report::Conflict(object) => {
                tracing::debug!(
                    namespace = object.namespace,
                    name = object.name,
                    "conflict; deciding again"
                );
                self.observer.conflicted(object.kind);
            }
            Report::Failed(target, failure) => tracing::warn!(
                namespace = workload.namespace,
                config = workload.name,
                target = target.map(tracing::field::debug),
                error = text::quote(&failure.message),
                "request failed"
            ),
        }
    }
}

/// Ends a pass that cannot see all of its workload. Without an error, the workload is not served,
/// and is woken when it is again.
fn undecided(driver: &mut Driver<Delays>, error: Option<Error>) -> PassEnd {
    driver.pass = None;
    let Some(error) = error else {
        return PassEnd::default();
    };
    let WorkloadKey {
        namespace, name, ..
    } = &driver.context.workload;
    let error = text::quote(&error.to_string());
    tracing::warn!(
        namespace,
        config = name,
        error,
        "cannot read what it refers to"
    );
    PassEnd {
        wake_at: Some(Utc::now() + driver.backoff.delay(Setback::Error)),
        failed: true,
        exit: None,
    }
}
