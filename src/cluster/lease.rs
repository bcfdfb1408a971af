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
/// How long a leader may write after it last renewed. The rest of the Lease's duration lets writes
/// that are in flight land before a standby takes over.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);

pub struct Candidate {
    /// The requests that only a leader may make.
    fenced: Requests,
    requests: Requests,
    namespace: String,
    identity: String,
    /// While this replica leads: the Lease as it last wrote it, and until when it may write.
    held: Option<(Lease, Instant)>,
}

/// The Lease as a standby last saw it, and when it may try to take it.
struct Seen {
    lease: Option<Lease>,
    free_at: Instant,
}

impl Candidate {
    /// The Lease itself is written with `requests`.
    pub fn new(
        fenced: &Requests,
        requests: Requests,
        namespace: String,
        identity: String,
    ) -> Candidate {
        fenced.allow_writes_until(Instant::now());
        Candidate {
            fenced: fenced.clone(),
            requests,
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
        let mut seen: Option<Seen> = None;
        loop {
            let free_at = seen.as_ref().map(|seen| seen.free_at);
            tokio::select! {
                biased;
                Some(change) = changes.next() => match change {
                    Ok(lease) => seen = Some(self.after_change(seen, lease)),
                    Err(error) => {
                        tracing::warn!(%error, "cannot watch the lease; trying again");
                        sleep(retry.delay()).await;
                    }
                },
                () = sleep_until(free_at.unwrap_or_else(Instant::now)), if free_at.is_some() => {
                    if let Some(seen) = &mut seen && self.try_to_take(seen, &mut retry).await {
                        return;
                    }
                }
            }
        }
    }

    /// Each change to a Lease that another replica holds starts the wait for it again.
    fn after_change(&self, before: Option<Seen>, lease: Option<Lease>) -> Seen {
        let previous = match before {
            Some(before) if before.lease == lease => return before,
            Some(before) => before.lease,
            None => None,
        };
        // If the Lease has been deleted, its last holder may not know yet, and may still be
        // writing.
        let mut free_at = Instant::now();
        if self.is_held_by_another(lease.as_ref().or(previous.as_ref())) {
            free_at += DURATION;
        }
        Seen { lease, free_at }
    }

    fn is_held_by_another(&self, lease: Option<&Lease>) -> bool {
        lease
            .and_then(holder)
            .is_some_and(|holder| holder != self.identity)
    }

    /// Returns whether this replica now leads. If not, `seen` says when to try again.
    async fn try_to_take(&mut self, seen: &mut Seen, retry: &mut Retry) -> bool {
        let Err(error) = self.claim(seen.lease.as_ref()).await else {
            return true;
        };
        seen.free_at = Instant::now() + retry.delay();
        if error.code() != Some(409) {
            tracing::warn!(%error, "cannot take the lease; trying again");
            return false;
        }
        // The Lease has changed. The watch may have stalled and never say so, so read it.
        if let Ok(live) = self.get().await {
            if live != seen.lease && self.is_held_by_another(live.as_ref()) {
                seen.free_at = Instant::now() + DURATION;
            }
            seen.lease = live;
        }
        false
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
        // This counts from before the request, and a standby counts from after it, so the leader
        // always stops first.
        let until = Instant::now() + RENEW_DEADLINE;
        let now = Utc::now().to_rfc3339_opts(SecondsFormat::Micros, true);
        let mut spec = json!({
            "holderIdentity": self.identity,
            "leaseDurationSeconds": DURATION.as_secs(),
            "renewTime": now,
        });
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
    let holder = lease.spec.as_ref()?.holder_identity.as_deref();
    holder.filter(|holder| !holder.is_empty())
}
