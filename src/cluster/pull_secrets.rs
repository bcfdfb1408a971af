//! Reads the credentials with which a namespace pulls its images.

use anyhow::bail;
use k8s_openapi::api::core::v1::Secret;
use kube::api::ListParams;

use super::{Requests, Resource};
use crate::api::Extent;
use crate::registry::Keyring;

/// They are read for each query and then dropped, so the daemon holds no Secret for longer.
pub async fn keyring(requests: &Requests, namespace: &str) -> anyhow::Result<Keyring> {
    let mut secrets = vec![];
    let mut in_all = Extent::default();
    for kind in ["kubernetes.io/dockerconfigjson", "kubernetes.io/dockercfg"] {
        let selection = ListParams::default().fields(&format!("type={kind}"));
        let mut listing = requests.list(Resource::Secrets, Some(namespace), selection);
        loop {
            let secret: Secret = match listing.next().await {
                Ok(Some(secret)) => secret,
                Ok(None) => break,
                // The operator has withheld this right, so only public images can be resolved.
                Err(error) if error.code() == Some(403) => return Ok(Keyring::default()),
                Err(error) => return Err(error.into()),
            };
            let mut data = secret.data.unwrap_or_default();
            data.retain(|key, _| key == ".dockerconfigjson" || key == ".dockercfg");
            for json in data.values() {
                in_all += Extent::of(&json.0);
            }
            if let Err(too_large) = in_all.within(Extent::OBJECT) {
                bail!("their JSON, taken together, {too_large}");
            }
            secrets.push(Secret {
                type_: secret.type_,
                data: Some(data),
                ..Secret::default()
            });
        }
    }
    Ok(Keyring::of(&secrets))
}
