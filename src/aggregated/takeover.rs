//! Has the daemon serve `v1` only while the API server can reach it. Otherwise the CRDs do.
//!
//! A replica takes `v1` over when it starts, and after it has given `v1` back itself. So an operator
//! can delete the APIServices to go back to the plain CRDs. And when the API is turned off, the old
//! replicas do not register it again after the new ones have removed it.

use std::time::Duration;

use chrono::{SecondsFormat, Utc};
use http::Method;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::Replica;
use super::format::Format;
use super::probe::{self, Reachability};
use super::registration::{self, Outlook, Registration, SERVICE};
use super::response::StatusError;
use crate::cluster::Retry;

const CHECK_INTERVAL: Duration = Duration::from_secs(5);
/// After a long failure, the API server checks an APIService only every 30 s.
const GIVE_BACK_AFTER: Duration = Duration::from_secs(45);

#[derive(Debug, PartialEq)]
enum Step {
    Wait,
    Probe,
    GiveBack(String),
}

/// What a replica remembers between two looks at the APIServices.
struct Claim {
    /// Present while it wants to take `v1` over.
    probe_at: Option<Instant>,
    unavailable_since: Option<Instant>,
    retry: Retry,
}

impl Claim {
    fn new(now: Instant) -> Claim {
        Claim {
            probe_at: Some(now),
            unavailable_since: None,
            retry: Retry::after_probes(),
        }
    }

    fn next(&mut self, standing: &Outlook, is_ready: bool, now: Instant) -> Step {
        let since = self.unavailable_since.take().unwrap_or(now);
        match standing {
            Outlook::Crds if self.probe_at.is_some_and(|at| now >= at) => Step::Probe,
            Outlook::Crds => Step::Wait,
            Outlook::Available => {
                self.probe_at = None;
                self.retry.reset();
                Step::Wait
            }
            // With no ready replica, that says nothing of the network.
            Outlook::Unavailable(_) if !is_ready => Step::Wait,
            Outlook::Unavailable(why) => {
                self.unavailable_since = Some(since);
                if now - since < GIVE_BACK_AFTER {
                    return Step::Wait;
                }
                Step::GiveBack(why.clone())
            }
        }
    }

    fn try_again_later(&mut self, now: Instant) {
        self.probe_at = Some(now + self.retry.delay());
    }
}

pub struct Takeover<'a> {
    pub registration: &'a Registration,
    pub replica: &'a Replica,
}

impl Takeover<'_> {
    /// Never returns.
    pub async fn run(&self) {
        let mut claim = Claim::new(Instant::now());
        loop {
            if let Err(error) = self.step(&mut claim).await {
                tracing::warn!(
                    error = format!("{error:#}"),
                    "cannot settle who serves v1; trying again"
                );
            }
            sleep(CHECK_INTERVAL).await;
        }
    }

    async fn step(&self, claim: &mut Claim) -> anyhow::Result<()> {
        let Registration {
            upstream,
            own_namespace,
            ..
        } = self.registration;
        let standing = self.registration.standing().await?;
        if standing == Outlook::Available {
            self.report_reachable().await?;
        }
        match claim.next(&standing, (self.replica.is_ready)(), Instant::now()) {
            Step::Wait => {}
            Step::Probe => {
                let result = self.take_over_if_reachable(claim).await;
                let removed = probe::remove(upstream).await;
                self.replica.checked.notify_one();
                removed?;
                result?;
            }
            Step::GiveBack(why) => {
                claim.try_again_later(Instant::now());
                registration::unregister(upstream, own_namespace).await?;
                self.report_unreachable(&why).await?;
            }
        }
        Ok(())
    }

    async fn take_over_if_reachable(&self, claim: &mut Claim) -> anyhow::Result<()> {
        match probe::run(self.registration, self.replica).await? {
            Reachability::Reachable => {
                self.registration.register().await?;
                claim.probe_at = None;
                tracing::info!("took v1 over from the CRDs");
                self.report_reachable().await?;
            }
            Reachability::Unreachable(why) => {
                claim.try_again_later(Instant::now());
                self.report_unreachable(&why).await?;
            }
        }
        Ok(())
    }

    async fn report_unreachable(&self, why: &str) -> Result<(), StatusError> {
        let message = format!(
            "The API server cannot reach rolloutd on port {}, so the CRDs serve v1 and most oc \
             commands fail. It will be tried again. The API server says: {why}",
            self.replica.address.port()
        );
        tracing::warn!("{message}");
        self.replica.unreachable.set(1);
        self.record("Warning", "APIUnreachable", &message).await
    }

    async fn report_reachable(&self) -> Result<(), StatusError> {
        if self.replica.unreachable.get() == 0 {
            return Ok(());
        }
        self.replica.unreachable.set(0);
        let message = "The API server can reach rolloutd, which serves v1 again";
        self.record("Normal", "APIReachable", message).await
    }

    /// Puts an event on the API's Service.
    async fn record(&self, kind: &str, reason: &str, message: &str) -> Result<(), StatusError> {
        let Registration {
            upstream,
            own_namespace,
            ..
        } = self.registration;
        let home = format!("/api/v1/namespaces/{own_namespace}");
        // The Service may be what is missing, and the event is needed all the more.
        let service: Value = upstream
            .get(&format!("{home}/services/{SERVICE}"))
            .await
            .unwrap_or_default();
        let now = Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true);
        let event = json!({
            "metadata": {"generateName": format!("{SERVICE}.")},
            "involvedObject": {
                "apiVersion": "v1", "kind": "Service",
                "namespace": own_namespace, "name": SERVICE, "uid": service["metadata"]["uid"],
            },
            "type": kind, "reason": reason, "message": message,
            "source": {"component": "rolloutd"},
            "count": 1, "firstTimestamp": now, "lastTimestamp": now,
        });
        let events = format!("{home}/events");
        upstream
            .write(Method::POST, &events, Format::Json, &event)
            .await
            .map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn down() -> Outlook {
        Outlook::Unavailable("no route".to_owned())
    }

    #[test]
    fn v1_is_given_back_only_after_it_has_been_unavailable_beside_a_ready_replica() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut claim = Claim::new(start);
        for (second, standing, is_ready) in [
            (0, down(), true),
            (40, Outlook::Available, true),
            (50, down(), true),
            (90, down(), false),
            (300, down(), true),
            (344, down(), true),
        ] {
            assert_eq!(
                claim.next(&standing, is_ready, at(second)),
                Step::Wait,
                "{second}"
            );
        }
        assert_eq!(
            claim.next(&down(), true, at(345)),
            Step::GiveBack("no route".to_owned())
        );

        claim.try_again_later(at(345));
        assert_eq!(claim.next(&Outlook::Crds, true, at(350)), Step::Wait);
        assert_eq!(claim.next(&Outlook::Crds, true, at(385)), Step::Probe);
    }

    #[test]
    fn what_someone_else_has_given_back_is_not_taken_again() {
        let now = Instant::now();
        let mut claim = Claim::new(now);
        assert_eq!(claim.next(&Outlook::Crds, false, now), Step::Probe);
        assert_eq!(claim.next(&Outlook::Available, true, now), Step::Wait);
        assert_eq!(
            claim.next(&Outlook::Crds, true, now + Duration::from_secs(9999)),
            Step::Wait
        );
    }
}
