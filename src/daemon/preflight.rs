//! What has to be true of a cluster before rolloutd touches it.

use std::time::Duration;

use anyhow::{Context, bail};
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use tokio::time::{Instant, sleep};

use crate::aggregated;
use crate::api::{DIRECT_VERSION, GROUP};
use crate::cluster::{Error, Requests, Resource, Retry};

/// For this long after an outage, no answer is final. An API server that is starting refuses
/// requests until it has read the cluster's roles.
const RECOVERY: Duration = Duration::from_secs(30);

/// Repeats a step of the start for as long as the API server is down. To exit instead would put the
/// pod in a back-off that lasts for minutes after the outage.
pub async fn outlasting_outages<T, F: Future<Output = anyhow::Result<T>>>(
    step: impl Fn() -> F,
) -> anyhow::Result<T> {
    let mut retry = Retry::after_disconnects();
    let mut final_from = Instant::now();
    loop {
        let error = match step().await {
            Ok(done) => return Ok(done),
            Err(error) => error,
        };
        if is_outage(&error) {
            final_from = Instant::now() + RECOVERY;
        } else if Instant::now() >= final_from {
            return Err(error);
        }
        tracing::warn!(
            error = format!("{error:#}"),
            "cannot start yet; trying again"
        );
        sleep(retry.delay()).await;
    }
}

fn is_outage(error: &anyhow::Error) -> bool {
    let code = match (
        error.downcast_ref::<Error>(),
        error.downcast_ref::<aggregated::StatusError>(),
    ) {
        (Some(Error::Transport(_) | Error::Timeout), _) => return true,
        (Some(error), _) => error.code(),
        (_, error) => error.map(|error| error.code.as_u16()),
    };
    matches!(code, Some(429 | 500..))
}

pub async fn check(requests: &Requests) -> anyhow::Result<()> {
    let api_service = async |version: &str| {
        let name = format!("{version}.{GROUP}");
        let found = requests
            .get::<APIService>(Resource::ApiServices, None, &name)
            .await;
        found.with_context(|| format!("cannot read the APIService {name}"))
    };
    // A CRD's APIService is local, and names no Service.
    let foreign = api_service("v1")
        .await?
        .filter(|found| !aggregated::is_ours(&serde_json::json!(found)));
    if let Some(service) = foreign.and_then(|found| found.spec?.service) {
        let (namespace, name) = (
            service.namespace.unwrap_or_default(),
            service.name.unwrap_or_default(),
        );
        bail!(
            "refusing to start: {GROUP}/v1 is served by {namespace}/{name}, so this cluster has \
             OpenShift's own DeploymentConfig controller, and two controllers would fight over \
             every rollout; for Deployments only, pass --no-deployment-configs"
        );
    }
    if api_service(DIRECT_VERSION).await?.is_none() {
        bail!(
            "rolloutd's DeploymentConfig CRD is not installed: \
             run `rolloutd manifests --image IMAGE | kubectl apply -f -`"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    /// The result, and the second at which it came, of a step that depends on the time.
    async fn outcome(step: fn(u64) -> anyhow::Result<()>) -> (bool, u64) {
        let began = Instant::now();
        let result = outlasting_outages(|| async { step(began.elapsed().as_secs()) }).await;
        (result.is_ok(), began.elapsed().as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn an_outage_and_the_refusals_just_after_it_are_outlasted_and_any_other_refusal_is_final()
    {
        let recovering = outcome(|second| match second {
            0..240 => Err(Error::Timeout).context("cannot read"),
            240..250 => Err(anyhow!("forbidden")),
            _ => Ok(()),
        });
        assert!(matches!(recovering.await, (true, 250..254)));
        let refused_later = outcome(|second| match second {
            0..240 => Err(Error::Timeout.into()),
            _ => Err(anyhow!("forbidden")),
        });
        assert!(matches!(refused_later.await, (false, 266..274)));
        assert_eq!(outcome(|_| Err(anyhow!("forbidden"))).await, (false, 0));
    }
}
