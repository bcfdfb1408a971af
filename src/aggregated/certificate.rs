//! The API's self-signed serving certificate, which the replicas share through a Secret.

use anyhow::{Context, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::{Datelike, TimeDelta, Utc};
use http::Method;
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use serde_json::{Value, json};
use x509_parser::prelude::GeneralName;

use super::format::Format;
use super::registration::SERVICE;
use super::upstream::{MAX_CONFLICTS, Upstream};
use crate::api::Time;

const VALIDITY: TimeDelta = TimeDelta::days(365);
const RENEW_BEFORE: TimeDelta = TimeDelta::days(120);

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but is what the Kubernetes client uses"
)]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// The fields are PEM. The type is not `Debug`, so that the key cannot reach a log.
pub struct Certificate {
    current: String,
    key: String,
    /// The certificate before the last renewal. It stays trusted while other replicas still serve
    /// it.
    previous: String,
}

impl Certificate {
    /// The certificate in the Secret. It is first created or renewed, if that is needed.
    pub async fn provide(upstream: &Upstream, namespace: &str) -> anyhow::Result<Certificate> {
        let secrets = format!("/api/v1/namespaces/{namespace}/secrets");
        let path = format!("{secrets}/{SERVICE}");
        let host = format!("{SERVICE}.{namespace}.svc");
        for _ in 0..MAX_CONFLICTS {
            let found: Option<Value> = upstream
                .find(&path)
                .await
                .context("cannot read the certificate's Secret")?;
            let stored = Certificate::in_secret(found.as_ref().unwrap_or(&Value::Null));
            if stored.is_usable(&host, Utc::now()) {
                return Ok(stored);
            }
            let issued = stored.renew(&host, Utc::now())?;
            let mut secret = json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "type": "kubernetes.io/tls",
                "metadata": {"name": SERVICE},
                "stringData": {
                    "tls.crt": issued.current,
                    "tls.key": issued.key,
                    "previous.crt": issued.previous,
                },
            });
            let written = match found {
                Some(found) => {
                    secret["metadata"] = found["metadata"].clone();
                    upstream
                        .write(Method::PUT, &path, Format::Json, &secret)
                        .await
                }
                None => {
                    upstream
                        .write(Method::POST, &secrets, Format::Json, &secret)
                        .await
                }
            };
            match written {
                // Another replica was first, and its certificate is the one to use.
                Err(error) if error.is_conflict() => {}
                Err(error) => return Err(error).context("cannot store the certificate"),
                Ok(_) => return Ok(issued),
            }
        }
        bail!("the Secret {namespace}/{SERVICE} keeps changing")
    }

    /// An entry that is missing or unreadable is left empty.
    fn in_secret(secret: &Value) -> Certificate {
        let entry = |key: &str| {
            let encoded = secret["data"][key].as_str().unwrap_or_default();
            String::from_utf8(STANDARD.decode(encoded).unwrap_or_default()).unwrap_or_default()
        };
        Certificate {
            current: entry("tls.crt"),
            key: entry("tls.key"),
            previous: entry("previous.crt"),
        }
    }

    /// Whether it matches its key, is for `host`, and is not due for renewal.
    fn is_usable(&self, host: &str, now: Time) -> bool {
        let Ok(pair) = self.key_pair() else {
            return false;
        };
        let Some(der) = pair.cert.first() else {
            return false;
        };
        let Ok((_, parsed)) = x509_parser::parse_x509_certificate(der) else {
            return false;
        };
        let Ok(Some(names)) = parsed.subject_alternative_name() else {
            return false;
        };
        let is_for_host = names
            .value
            .general_names
            .contains(&GeneralName::DNSName(host));
        is_for_host && (now + RENEW_BEFORE).timestamp() < parsed.validity().not_after.timestamp()
    }

    fn renew(self, host: &str, now: Time) -> anyhow::Result<Certificate> {
        let date =
            |time: Time| rcgen::date_time_ymd(time.year(), time.month() as u8, time.day() as u8);
        let mut params = CertificateParams::new([host.to_owned()])?;
        params.distinguished_name.push(DnType::CommonName, SERVICE);
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // The API server's clock may be behind ours.
        params.not_before = date(now - TimeDelta::days(1));
        params.not_after = date(now + VALIDITY);
        let key = KeyPair::generate()?;
        let previous = if self.key_pair().is_ok() {
            self.current
        } else {
            String::new()
        };
        Ok(Certificate {
            current: params.self_signed(&key)?.pem(),
            key: key.serialize_pem(),
            previous,
        })
    }

    pub fn key_pair(&self) -> anyhow::Result<CertifiedKey> {
        let chain = vec![CertificateDer::from_pem_slice(self.current.as_bytes())?];
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes())
            .ok()
            .context("the key cannot be read")?;
        Ok(CertifiedKey::from_der(chain, key, &provider())?)
    }

    /// The `caBundle` of an APIService: the certificates that the API server is to trust.
    pub fn bundle(&self) -> String {
        STANDARD.encode(format!("{}{}", self.current, self.previous))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_renewed_long_before_it_expires_and_the_last_one_stays_trusted() {
        let host = "rolloutd-api.home.svc";
        let now = Utc::now();
        let none = Certificate::in_secret(&json!({"data": {"tls.crt": "AAAA"}}));
        assert!(!none.is_usable(host, now));
        let first = none.renew(host, now).unwrap();
        assert!(first.is_usable(host, now + TimeDelta::days(240)));
        assert!(!first.is_usable(host, now + TimeDelta::days(250)));
        assert!(!first.is_usable("rolloutd-api.elsewhere.svc", now));

        let old = first.current.clone();
        let old_key = first.key.clone();
        let second = first.renew(host, now + TimeDelta::days(250)).unwrap();
        assert_eq!(
            STANDARD.decode(second.bundle()).unwrap(),
            format!("{}{old}", second.current).into_bytes()
        );
        assert!(
            !Certificate {
                key: old_key,
                ..second
            }
            .is_usable(host, now)
        );
    }
}
