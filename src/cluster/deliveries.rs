//! Delivers notifications in the background, and remembers how each receiver's last one has fared.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use k8s_openapi::api::core::v1::Secret;
use parking_lot::Mutex;

use super::background::{Runner, Task};
use super::{Requests, Resource, Retry};
use crate::api::{Address, Message, Time};
use crate::notify::{Client, Credentials, Failure};
use crate::observed::{Delivery, QueryFailure, WorkloadKey};

/// No message is sent for longer than this.
const FORGET_AFTER: TimeDelta = TimeDelta::hours(24);

pub struct Deliveries {
    client: Client,
    /// The daemon's own namespace, which has the Secrets that ClusterRolloutPolicies name.
    home: String,
    slots: Mutex<HashMap<WorkloadKey, HashMap<Address, Slot>>>,
    runner: Runner,
}

struct Slot {
    task: Task,
    began: Time,
    retry: Retry,
    last: Option<Delivery>,
}

impl Deliveries {
    pub(super) fn new(client: Client, home: String, runner: Runner) -> Arc<Deliveries> {
        Arc::new(Deliveries {
            client,
            home,
            slots: Mutex::default(),
            runner,
        })
    }

    pub(super) fn results_for(&self, workload: &WorkloadKey) -> Vec<Delivery> {
        let slots = self.slots.lock();
        let own = slots.get(workload).into_iter().flat_map(HashMap::values);
        own.filter_map(|slot| slot.last.clone()).collect()
    }

    /// A tenant who keeps renaming receivers or workloads must not pile results up.
    pub(super) fn keep_only(
        &self,
        workload: &WorkloadKey,
        receivers: impl FnOnce() -> Vec<Address>,
    ) {
        let mut slots = self.slots.lock();
        let Some(own) = slots.get_mut(workload) else {
            return;
        };
        let (receivers, now) = (receivers(), Utc::now());
        own.retain(|to, slot| {
            slot.task.is_running() || (receivers.contains(to) && now - slot.began < FORGET_AFTER)
        });
        if own.is_empty() {
            slots.remove(workload);
        }
    }

    /// Does nothing while a delivery to the same receiver runs. Its end starts a pass, which asks again.
    pub(super) fn send(
        self: &Arc<Self>,
        requests: &Requests,
        workload: &WorkloadKey,
        to: &Address,
        message: &Message,
        purpose: &str,
    ) {
        let mut slots = self.slots.lock();
        let own = slots.entry(workload.clone()).or_default();
        // A pass that began before the result came asks once more.
        let is_settled = |it: &Delivery| {
            let still_waits =
                |why: &QueryFailure| it.purpose == purpose && Utc::now() < why.retry_at;
            it.message_id == message.id && it.result.as_ref().err().is_none_or(still_waits)
        };
        if own
            .get(to)
            .is_some_and(|it| it.task.is_running() || it.last.as_ref().is_some_and(is_settled))
        {
            return;
        }

        let work = self.clone().run(
            requests.clone(),
            workload.clone(),
            to.clone(),
            message.clone(),
            purpose.to_owned(),
        );
        let (task, began) = (self.runner.start(workload, work), Utc::now());
        let (retry, last) = own
            .remove(to)
            .map_or((Retry::after_queries(), None), |it| (it.retry, it.last));
        own.insert(
            to.clone(),
            Slot {
                task,
                began,
                retry,
                last,
            },
        );
    }

    async fn run(
        self: Arc<Self>,
        requests: Requests,
        workload: WorkloadKey,
        to: Address,
        message: Message,
        purpose: String,
    ) {
        let deliver = async { Box::pin(self.deliver(&requests, &to, &message)).await };
        let result = self.runner.turns.run(&workload.namespace, deliver).await;

        let mut slots = self.slots.lock();
        let Some(slot) = slots.get_mut(&workload).and_then(|own| own.get_mut(&to)) else {
            return;
        };
        if result.is_ok() {
            slot.retry.reset();
        }
        let result = result.map_err(|failure| QueryFailure {
            reason: "Undelivered",
            message: failure.why,
            retry_at: Utc::now() + slot.retry.delay().max(failure.retry_after),
        });
        slot.last = Some(Delivery {
            to,
            message_id: message.id,
            purpose,
            result,
        });
    }

    async fn deliver(
        &self,
        requests: &Requests,
        to: &Address,
        message: &Message,
    ) -> Result<(), Failure> {
        let namespace = if to.is_of_cluster {
            &self.home
        } else {
            &message.namespace
        };
        let unread = |why| Failure {
            why,
            retry_after: Duration::ZERO,
        };
        let secret: Secret = match requests
            .get(Resource::Secrets, Some(namespace), &to.secret)
            .await
        {
            Ok(Some(secret)) => secret,
            Ok(None) => {
                return Err(unread(format!(
                    "there is no such Secret in the namespace {namespace}"
                )));
            }
            Err(error) if error.code() == Some(403) => {
                return Err(unread(
                    "the daemon may not read it, as it was installed without the right `secrets`"
                        .to_owned(),
                ));
            }
            Err(error) => return Err(unread(error.to_string())),
        };
        self.client
            .send(&Credentials::of(&secret)?, to.format, message)
            .await
    }
}
