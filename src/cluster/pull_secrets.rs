//! Reads the credentials with which a namespace pulls its images.

use k8s_openapi::List;
use k8s_openapi::api::core::v1::Secret;
use kube::api::ListParams;

use super::{Error, Requests, Resource};
use crate::registry::Keyring;

/// They are read for each query and then dropped, so the daemon holds no Secret for longer.
pub async fn keyring(requests: &Requests, namespace: &str) -> Result<Keyring, Error> {
    let mut secrets = vec![];
    for kind in ["kubernetes.io/dockerconfigjson", "kubernetes.io/dockercfg"] {
        let selection = ListParams::default().fields(&format!("type={kind}"));
        match requests
            .list::<List<Secret>>(Resource::Secrets, Some(namespace), &selection)
            .await
        {
            Ok(list) => secrets.extend(list.items),
            // The operator has withheld this right, so only public images can be resolved.
            Err(error) if error.code() == Some(403) => break,
            Err(error) => return Err(error),
        }
    }
    Ok(Keyring::of(&secrets))
}
