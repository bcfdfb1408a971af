//! Identifies the caller from the API server's request headers.
//!
//! The headers are believed only on a connection that has the front proxy's client certificate.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, ensure};
use http::HeaderMap;
use k8s_openapi::api::core::v1::ConfigMap;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::Serialize;

use super::upstream::Upstream;
use crate::api::Labels;

const SETTINGS: &str =
    "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication";

/// The fields are named as in a SubjectAccessReview's spec.
#[derive(Debug, PartialEq, Serialize)]
pub struct Caller {
    pub user: String,
    pub uid: Option<String>,
    pub groups: Vec<String>,
    pub extra: BTreeMap<String, Vec<String>>,
}

pub struct FrontProxy {
    pub authorities: Arc<RootCertStore>,
    /// The common names that the client certificate may have. If this is empty, any name will do.
    names: Vec<String>,
    user_headers: Vec<String>,
    uid_headers: Vec<String>,
    group_headers: Vec<String>,
    extra_prefixes: Vec<String>,
}

impl FrontProxy {
    pub async fn read(upstream: &Upstream) -> anyhow::Result<FrontProxy> {
        let map: ConfigMap = upstream
            .get(SETTINGS)
            .await
            .context("cannot read the request-header settings")?;
        FrontProxy::of(&map.data.unwrap_or_default())
    }

    fn of(settings: &Labels) -> anyhow::Result<FrontProxy> {
        let setting = |key: &str| {
            settings
                .get(&format!("requestheader-{key}"))
                .filter(|text| !text.is_empty())
        };
        let list = |key: &str| -> anyhow::Result<Vec<String>> {
            let Some(text) = setting(key) else {
                return Ok(vec![]);
            };
            let list: Option<Vec<String>> = serde_json::from_str(text)
                .with_context(|| format!("requestheader-{key} cannot be read"))?;
            Ok(list.unwrap_or_default())
        };
        let mut authorities = RootCertStore::empty();
        let pem = setting("client-ca-file").map_or("", String::as_str);
        authorities
            .add_parsable_certificates(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
        ensure!(
            !authorities.is_empty(),
            "this cluster's API server has no front proxy: \
             install with `rolloutd manifests --no-oc-api`"
        );
        Ok(FrontProxy {
            authorities: Arc::new(authorities),
            names: list("allowed-names")?,
            user_headers: list("username-headers")?,
            uid_headers: list("uid-headers")?,
            group_headers: list("group-headers")?,
            extra_prefixes: list("extra-headers-prefix")?,
        })
    }

    /// `peer` is the common name of a certificate that one of the authorities has signed.
    pub fn caller(&self, peer: &str, headers: &HeaderMap) -> Option<Caller> {
        if !self.names.is_empty() && !self.names.iter().any(|name| name == peer) {
            return None;
        }
        let text =
            |value: &http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        let all = |names: &[String]| -> Vec<String> {
            let values = names.iter().flat_map(|name| headers.get_all(name));
            values.map(text).filter(|value| !value.is_empty()).collect()
        };
        let mut extra = BTreeMap::<_, Vec<_>>::new();
        for (name, value) in headers {
            for prefix in &self.extra_prefixes {
                let Some(key) = name.as_str().strip_prefix(&prefix.to_lowercase()) else {
                    continue;
                };
                let key = percent_encoding::percent_decode_str(key)
                    .decode_utf8_lossy()
                    .into_owned();
                extra.entry(key).or_default().push(text(value));
            }
        }
        let first = |names: &[String]| all(names).into_iter().next();
        Some(Caller {
            user: first(&self.user_headers)?,
            uid: first(&self.uid_headers),
            groups: all(&self.group_headers),
            extra,
        })
    }
}

pub fn common_name(certificate: &CertificateDer) -> Option<String> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
    let name = parsed.subject().iter_common_name().last()?;
    Some(name.as_str().ok()?.to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn proxy(names: &str) -> anyhow::Result<FrontProxy> {
        let authority = rcgen::generate_simple_self_signed([]).unwrap().cert.pem();
        let settings = json!({
            "requestheader-client-ca-file": authority, "requestheader-allowed-names": names,
            "requestheader-username-headers": r#"["X-Who"]"#,
            "requestheader-group-headers": r#"["X-Team"]"#,
            "requestheader-extra-headers-prefix": r#"["X-More-"]"#,
        });
        FrontProxy::of(&serde_json::from_value(settings).unwrap())
    }

    #[test]
    fn the_clusters_settings_say_which_peers_and_headers_count() {
        let pairs = [
            ("x-remote-user", "root"),
            ("x-who", "ann"),
            ("x-team", "a"),
            ("x-team", "b"),
            ("x-more-a%2fb", "c"),
        ];
        let headers: HeaderMap = pairs
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        let named = proxy(r#"["front"]"#).unwrap();
        let expected =
            json!({"user": "ann", "uid": null, "groups": ["a", "b"], "extra": {"a/b": ["c"]}});
        assert_eq!(json!(named.caller("front", &headers)), expected);
        assert_eq!(named.caller("other", &headers), None);
        assert_eq!(named.caller("front", &HeaderMap::new()), None);
        assert!(proxy("[]").unwrap().caller("other", &headers).is_some());
    }

    #[test]
    fn settings_that_cannot_be_read_admit_nobody() {
        assert!(proxy("front").is_err());
        assert!(FrontProxy::of(&Labels::new()).is_err());
    }
}
