//! The serving certificate. It signs itself, and the replicas share it through a Secret.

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

use super::call::Format;
use super::registration::SERVICE;
use super::upstream::{MAX_CONFLICTS, Upstream};
use crate::api::Time;

const LIFE: TimeDelta = TimeDelta::days(365);
const RENEW_BEFORE: TimeDelta = TimeDelta::days(120);

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but is what the Kubernetes client uses"
)]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// In PEM. It is not `Debug`, so that the key cannot reach a log.
pub struct Certificate {
    current: String,
    key: String,
    /// Other replicas go on serving this one for a moment.
    previous: String,
}

impl Certificate {
    /// The one in the Secret, which is first made or renewed if need be.
    pub async fn provide(upstream: &Upstream, home: &str) -> anyhow::Result<Certificate> {
        let secrets = format!("/api/v1/namespaces/{home}/secrets");
        let (path, host) = (
            format!("{secrets}/{SERVICE}"),
            format!("{SERVICE}.{home}.svc"),
        );
        for _ in 0..MAX_CONFLICTS {
            let found: Option<Value> = upstream
                .find(&path)
                .await
                .context("cannot read the certificate's Secret")?;
            let stored = Certificate::in_secret(found.as_ref().unwrap_or(&Value::Null));
            if stored.is_good(&host, Utc::now()) {
                return Ok(stored);
            }
            let issued = stored.successor(&host, Utc::now())?;
            let mut secret = json!({
                "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls", "metadata": {"name": SERVICE},
                "stringData": {"tls.crt": issued.current, "tls.key": issued.key, "previous.crt": issued.previous},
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
                Err(refusal) if refusal.is_conflict() => {}
                written => {
                    return written
                        .map(|_| issued)
                        .context("cannot store the certificate");
                }
            }
        }
        bail!("the Secret {home}/{SERVICE} keeps changing")
    }

    fn in_secret(secret: &Value) -> Certificate {
        let entry = |key: &str| {
            String::from_utf8(STANDARD.decode(secret["data"][key].as_str()?).ok()?).ok()
        };
        let [current, key, previous] =
            ["tls.crt", "tls.key", "previous.crt"].map(|key| entry(key).unwrap_or_default());
        Certificate {
            current,
            key,
            previous,
        }
    }

    fn is_good(&self, host: &str, now: Time) -> bool {
        let Ok(pair) = self.pair() else { return false };
        let parsed = pair
            .cert
            .first()
            .and_then(|der| x509_parser::parse_x509_certificate(der).ok());
        parsed.is_some_and(|(_, it)| {
            let names = it.subject_alternative_name().ok().flatten();
            names.is_some_and(|names| {
                names
                    .value
                    .general_names
                    .contains(&x509_parser::prelude::GeneralName::DNSName(host))
            }) && (now + RENEW_BEFORE).timestamp() < it.validity().not_after.timestamp()
        })
    }

    fn successor(self, host: &str, now: Time) -> anyhow::Result<Certificate> {
        let date =
            |time: Time| rcgen::date_time_ymd(time.year(), time.month() as u8, time.day() as u8);
        let mut params = CertificateParams::new([host.to_owned()])?;
        params.distinguished_name.push(DnType::CommonName, SERVICE);
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // The API server's clock may be behind ours.
        (params.not_before, params.not_after) = (date(now - TimeDelta::days(1)), date(now + LIFE));
        let key = KeyPair::generate()?;
        let previous = if self.pair().is_ok() {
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

    pub fn pair(&self) -> anyhow::Result<CertifiedKey> {
        let chain = vec![CertificateDer::from_pem_slice(self.current.as_bytes())?];
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes())
            .ok()
            .context("the key cannot be read")?;
        Ok(CertifiedKey::from_der(chain, key, &provider())?)
    }

    /// What the API server is to trust, as an APIService spells it.
    pub fn bundle(&self) -> String {
        STANDARD.encode(format!("{}{}", self.current, self.previous))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_renewed_long_before_it_expires_and_the_last_one_stays_trusted() {
        let (host, now) = ("rolloutd-api.home.svc", Utc::now());
        let none = Certificate::in_secret(&json!({"data": {"tls.crt": "AAAA"}}));
        assert!(!none.is_good(host, now));
        let first = none.successor(host, now).unwrap();
        assert!(first.is_good(host, now + TimeDelta::days(240)));
        assert!(!first.is_good(host, now + TimeDelta::days(250)));
        assert!(!first.is_good("rolloutd-api.elsewhere.svc", now));

        let (old, old_key) = (first.current.clone(), first.key.clone());
        let second = first.successor(host, now + TimeDelta::days(250)).unwrap();
        assert_eq!(
            STANDARD.decode(second.bundle()).unwrap(),
            format!("{}{old}", second.current).into_bytes()
        );
        assert!(
            !Certificate {
                key: old_key,
                ..second
            }
            .is_good(host, now)
        );
    }
}
