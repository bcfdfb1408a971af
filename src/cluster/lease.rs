//! Leader election on a Lease, by compare-and-swap.
//!
//! Expiry is measured on each replica's own monotonic clock, from when it saw the Lease change, so
//! clocks need not agree.

use std::time::Duration;

use chrono::{SecondsFormat, Utc};
use futures::StreamExt;
use k8s_openapi::api::coordination::v1::Lease;
use kube::runtime::watcher;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::{Error, Requests, Resource, Retry};

pub const NAME: &str = "rolloutd";
/// How long a standby waits for a silent leader.
const DURATION: Duration = Duration::from_secs(15);
/// How long a leader writes after it last renewed. The rest of the duration is for writes in flight.
const TENURE: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);

pub struct Candidate {
    /// The requests that only a leader may make.
    fenced: Requests,
    requests: Requests,
    namespace: String,
    identity: String,
    /// The Lease as this replica last wrote it, while it leads.
    held: Option<(Lease, Instant)>,
}

impl Candidate {
    pub fn new(fenced: &Requests, namespace: String, identity: String) -> Candidate {
        fenced.allow_writes_until(Instant::now());
        Candidate {
            fenced: fenced.clone(),
            requests: fenced.unfenced(),
            namespace,
            identity,
            held: None,
        }
    }

    /// Returns once this replica leads.
    pub async fn acquire(&mut self) {
        let api = kube::Api::<Lease>::namespaced(self.requests.client.clone(), &self.namespace);
        let mut changes = std::pin::pin!(watcher::watch_object(api, NAME));
        let mut retry = Retry::after_disconnects();
        let mut seen: Option<(Option<Lease>, Instant)> = None;
        loop {
            let free_at = seen.as_ref().map(|(_, free_at)| *free_at);
            tokio::select! {
                biased;
                Some(change) = changes.next() => match change {
                    Ok(lease) if seen.as_ref().is_some_and(|(known, _)| *known == lease) => {}
                    Ok(lease) => {
                        // A Lease that was deleted from under its holder is waited out like any other.
                        let last = lease.as_ref().or(seen.as_ref().and_then(|(known, _)| known.as_ref()));
                        let is_taken = last.and_then(holder).is_some_and(|holder| holder != self.identity);
                        seen = Some((lease, Instant::now() + if is_taken { DURATION } else { Duration::ZERO }));
                    }
                    Err(error) => {
                        tracing::warn!(%error, "cannot watch the lease; trying again");
                        sleep(retry.delay()).await;
                    }
                },
                () = sleep_until(free_at.unwrap_or_else(Instant::now)), if free_at.is_some() => {
                    let Some((lease, free_at)) = seen.as_mut() else { continue };
                    match self.claim(lease.as_ref()).await {
                        Ok(()) => return,
                        Err(error) => {
                            *free_at = Instant::now() + retry.delay();
                            if error.code() == Some(409) {
                                // The watch may have stalled, and would then never bring the version to swap.
                                self.catch_up(lease, free_at).await;
                            } else {
                                tracing::warn!(%error, "cannot take the lease; trying again");
                            }
                        }
                    }
                }
            }
        }
    }

    async fn catch_up(&self, known: &mut Option<Lease>, free_at: &mut Instant) {
        if let Ok(live) = self.get().await {
            if live != *known
                && live
                    .as_ref()
                    .and_then(holder)
                    .is_some_and(|holder| holder != self.identity)
            {
                *free_at = Instant::now() + DURATION;
            }
            *known = live;
        }
    }

    /// Renews the Lease, and returns once this replica no longer leads.
    pub async fn hold(&mut self) {
        while let Some((lease, until)) = self.held.clone() {
            let renew = async {
                sleep(RENEW_EVERY).await;
                self.renew(lease).await;
            };
            if timeout_at(until, renew).await.is_err() {
                self.step_down();
            }
        }
    }

    async fn renew(&mut self, mut lease: Lease) {
        let mut retry = Retry::after_disconnects();
        while let Err(error) = self.claim(Some(&lease)).await {
            tracing::warn!(%error, "cannot renew the lease");
            match self.get().await {
                // Our last renewal went through, and its reply was lost.
                Ok(Some(live)) if holder(&live) == Some(&self.identity) => lease = live,
                Ok(_) => return self.step_down(),
                Err(_) => {}
            }
            sleep(retry.delay()).await;
        }
    }

    /// Hands over at once, instead of leaving the standby to wait the Lease out.
    pub async fn release(&mut self) -> Result<(), Error> {
        let held = self.held.is_some();
        self.step_down();
        // A renewal may have been cut off half-way, so the version that we hold can be stale.
        if held
            && let Some(lease) = self
                .get()
                .await?
                .filter(|lease| holder(lease) == Some(&self.identity))
        {
            self.swap(&lease, json!({"holderIdentity": null})).await?;
        }
        Ok(())
    }

    fn step_down(&mut self) {
        self.fenced.allow_writes_until(Instant::now());
        self.held = None;
    }

    async fn claim(&mut self, lease: Option<&Lease>) -> Result<(), Error> {
        // Counted from before the request: a standby starts counting no earlier than the write.
        let until = Instant::now() + TENURE;
        let now = Utc::now().to_rfc3339_opts(SecondsFormat::Micros, true);
        let mut spec = json!({"holderIdentity": self.identity, "leaseDurationSeconds": DURATION.as_secs(), "renewTime": now});
        if lease.and_then(holder) != Some(&self.identity) {
            let transitions = lease.and_then(|lease| lease.spec.as_ref()?.lease_transitions);
            spec["acquireTime"] = json!(now);
            spec["leaseTransitions"] =
                json!(transitions.map_or(0, |count| count.saturating_add(1)));
        }
        let written = match lease {
            Some(lease) => self.swap(lease, spec).await?,
            None => {
                self.requests
                    .create(
                        Resource::Leases,
                        &self.namespace,
                        &json!({"metadata": {"name": NAME}, "spec": spec}),
                    )
                    .await?
            }
        };
        self.held = Some((written, until));
        self.fenced.allow_writes_until(until);
        Ok(())
    }

    async fn swap(&self, lease: &Lease, spec: Value) -> Result<Lease, Error> {
        let patch =
            json!({"metadata": {"resourceVersion": lease.metadata.resource_version}, "spec": spec});
        self.requests
            .patch(Resource::Leases, &self.namespace, NAME, &patch)
            .await
    }

    async fn get(&self) -> Result<Option<Lease>, Error> {
        self.requests
            .get(Resource::Leases, Some(&self.namespace), NAME)
            .await
    }
}

fn holder(lease: &Lease) -> Option<&str> {
    lease
        .spec
        .as_ref()?
        .holder_identity
        .as_deref()
        .filter(|holder| !holder.is_empty())
}
