//! Sends a message to Slack, to Microsoft Teams, or to any receiver of CloudEvents.
//!
//! A webhook's URL is its password, so no error here has more of it than the host.

mod format;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::Utc;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue};
use k8s_openapi::api::core::v1::Secret;
use ring::hmac;
use url::Url;

use crate::api::{Message, MessageFormat};
use crate::egress::{self, Authorities, Network, Pattern, Policy};

/// Slack's incoming webhooks, and the workflows that post to Teams.
const CHAT_SERVICES: [&str; 4] = [
    "hooks.slack.com",
    "*.environment.api.powerplatform.com",
    "*.logic.azure.com",
    "*.webhook.office.com",
];

#[derive(clap::Args, Clone, Default)]
#[group(id = "notifications")]
pub struct Options {
    /// A host that notifications may be sent to: HOST[:PORT], *.example.com or *. Repeatable
    /// [default: Slack's and Teams']
    #[arg(long, value_name = "PATTERN")]
    allow_receiver: Vec<Pattern>,

    /// Allow this host too, and send to it without TLS. Repeatable
    #[arg(long, value_name = "HOST", value_parser = Pattern::exact)]
    plain_http_receiver: Vec<Pattern>,

    /// A PEM file of further certificate authorities to trust for receivers. Repeatable
    #[arg(long, value_name = "FILE")]
    receiver_ca: Vec<PathBuf>,
}

impl Options {
    fn policy(&self) -> anyhow::Result<Policy> {
        let mut allowed = [&self.allow_receiver[..], &self.plain_http_receiver].concat();
        for host in CHAT_SERVICES
            .iter()
            .filter(|_| self.allow_receiver.is_empty())
        {
            allowed.push(
                host.parse()
                    .map_err(|why| anyhow!("the host {host}: {why}"))?,
            );
        }
        Ok(Policy {
            allowed,
            plain_http: self.plain_http_receiver.clone(),
            ..Policy::default()
        })
    }
}

#[derive(Debug)]
pub struct Failure {
    pub why: String,
    /// How long the receiver has asked to be left alone.
    pub retry_after: Duration,
}

impl From<&str> for Failure {
    fn from(why: &str) -> Failure {
        Failure {
            why: why.to_owned(),
            retry_after: Duration::ZERO,
        }
    }
}

impl From<egress::Error> for Failure {
    fn from(error: egress::Error) -> Failure {
        let (remedy, retry_after) = match error {
            egress::Error::NotAllowed(_) => ("; the operator can add it to --allow-receiver", None),
            egress::Error::PlainHttp(_) => (
                "; the operator can allow that with --plain-http-receiver",
                None,
            ),
            egress::Error::RateLimited(_, wait) | egress::Error::Failing(_, wait) => ("", wait),
            _ => ("", None),
        };
        Failure {
            why: format!("{error}{remedy}"),
            retry_after: retry_after.unwrap_or_default(),
        }
    }
}

/// What a receiver's Secret holds. It has no `Debug`, so it cannot reach a log.
pub struct Credentials {
    url: Url,
    key: Option<hmac::Key>,
}

impl Credentials {
    pub fn of(secret: &Secret) -> Result<Credentials, Failure> {
        // A value that was made from a file often ends in a newline.
        let value = |key| {
            Some(
                String::from_utf8_lossy(&secret.data.as_ref()?.get(key)?.0)
                    .trim()
                    .to_owned(),
            )
        };
        let url = Url::parse(&value("url").ok_or("it has no key `url`")?).ok();
        let url = url
            .filter(|it| matches!(it.scheme(), "http" | "https"))
            .ok_or("its `url` is no HTTP URL")?;
        let key = value("key").map(|it| STANDARD.decode(it.strip_prefix("whsec_").unwrap_or(&it)));
        let key = key
            .transpose()
            .map_err(|_| "its `key` is not base64, as `openssl rand -base64 32` prints it")?;
        Ok(Credentials {
            url,
            key: key.map(|it| hmac::Key::new(hmac::HMAC_SHA256, &it)),
        })
    }
}

pub struct Client(egress::Client);

impl Client {
    pub fn new(options: &Options) -> anyhow::Result<Client> {
        let mut authorities = Authorities::public();
        for file in &options.receiver_ca {
            authorities
                .add_pem_file(file)
                .with_context(|| format!("cannot use {}", file.display()))?;
        }
        Ok(Client(egress::Client::new(
            options.policy()?,
            authorities,
            Network::from_env()?,
        )?))
    }

    pub async fn send(
        &self,
        to: &Credentials,
        format: MessageFormat,
        message: &Message,
    ) -> Result<(), Failure> {
        let url = self.0.policy().approve(to.url.clone())?;
        let (content_type, body) = format::render(format, message);
        let mut headers =
            HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(content_type))]);
        if let Some(key) = to
            .key
            .as_ref()
            .filter(|_| format == MessageFormat::CloudEvents)
        {
            for (name, value) in signature_headers(key, &message.id, Utc::now().timestamp(), &body)
            {
                headers.insert(
                    name,
                    value.parse().map_err(|_| "the message's id is no header")?,
                );
            }
        }
        let reply = self.0.post(&url, headers, body).await?;
        if !reply.status().is_success() {
            return Err(reply.status_error().into());
        }
        Ok(())
    }
}

/// As the Standard Webhooks specification has them, so that its libraries can check the message.
fn signature_headers(
    key: &hmac::Key,
    id: &str,
    timestamp: i64,
    body: &str,
) -> [(&'static str, String); 3] {
    let signature = hmac::sign(key, format!("{id}.{timestamp}.{body}").as_bytes());
    [
        ("webhook-id", id.to_owned()),
        ("webhook-timestamp", timestamp.to_string()),
        (
            "webhook-signature",
            format!("v1,{}", STANDARD.encode(signature)),
        ),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn credentials(values: &[(&str, &str)]) -> Result<Credentials, String> {
        let data = values.iter().map(|(key, value)| {
            (
                key.to_string(),
                k8s_openapi::ByteString(value.as_bytes().to_vec()),
            )
        });
        Credentials::of(&Secret {
            data: Some(data.collect()),
            ..Secret::default()
        })
        .map_err(|it| it.why)
    }

    #[test]
    fn a_signature_is_what_openssl_makes_of_the_same_key_and_text() {
        for key in ["c2VjcmV0\n", "whsec_c2VjcmV0"] {
            let key = credentials(&[("url", "https://a.test/\n"), ("key", key)])
                .unwrap()
                .key
                .unwrap();
            // printf 'id.7.{}' | openssl dgst -sha256 -hmac secret -binary | base64
            assert_eq!(
                signature_headers(&key, "id", 7, "{}")[2].1,
                "v1,n+ezSqrogxffCdZ9pbL6XhzvbyzCkH0jgJLHItwcxlI="
            );
        }
    }

    #[test]
    fn a_wrong_secret_is_named_without_its_values() {
        let why = |values| credentials(values).err().unwrap();
        assert_eq!(
            why(&[("address", "https://a.test/token")]),
            "it has no key `url`"
        );
        assert_eq!(why(&[("url", "file:///token")]), "its `url` is no HTTP URL");
        assert!(
            why(&[("url", "https://a.test"), ("key", "token!")])
                .starts_with("its `key` is not base64")
        );
    }

    #[test]
    fn only_chat_services_are_allowed_by_default_and_no_metadata_address_ever() {
        let allows = |options: &Options, url: &str| {
            options
                .policy()
                .unwrap()
                .approve(url.parse().unwrap())
                .is_ok()
        };
        let default = Options::default();
        assert!(allows(&default, "https://hooks.slack.com/services/a"));
        assert!(allows(
            &default,
            "https://default1.9a.environment.api.powerplatform.com:443/a"
        ));
        assert!(
            !allows(&default, "http://hooks.slack.com/a")
                && !allows(&default, "https://hooks.slack.com.test/a")
        );

        let any = Options {
            allow_receiver: vec![Pattern::Any],
            ..default
        };
        assert!(allows(&any, "https://a.test/") && !allows(&any, "https://169.254.169.254/"));
    }
}
