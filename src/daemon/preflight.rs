//! What has to be true of a cluster before rolloutd touches it.

use anyhow::{Context, bail};
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;

use crate::aggregated;
use crate::api::{DIRECT_VERSION, GROUP};
use crate::cluster::{Requests, Resource};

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
             every rollout"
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
