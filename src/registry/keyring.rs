//! The logins in a namespace's pull secrets, matched to images as the kubelet matches them.
//!
//! Nothing here is `Debug`, so that no password can reach a log.

use std::cmp::Reverse;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use http::HeaderValue;
use k8s_openapi::api::core::v1::Secret;
use serde_json::{Map, Value};
use wildmatch::WildMatch;

use super::image::{DOCKER_HUB, DOCKER_HUB_INDEX, Image};

/// Bounds the requests that one import can cause.
const MAX_LOGINS: usize = 8;

#[derive(Default)]
pub struct Keyring {
    /// In the order in which they are tried.
    entries: Vec<(Location, Login)>,
}

impl Keyring {
    /// Skips whatever cannot be read, be it a whole Secret or one entry.
    pub fn of(secrets: &[Secret]) -> Keyring {
        let entries = secrets.iter().filter_map(auths).flatten();
        let mut entries: Vec<_> = entries
            .filter_map(|(key, entry)| Some((Location::of(&key), Login::of(&entry)?)))
            .collect();
        // In reverse order, a longer path comes before its prefixes and a host before a wildcard.
        // So the most specific entry is tried first.
        entries.sort_by_cached_key(|(location, _)| Reverse(location.clone()));
        Keyring { entries }
    }

    pub(super) fn logins_for(&self, image: &Image) -> Vec<&Login> {
        let logins = self.matching(|location| location.covers(&image.registry, &image.repository));
        if !logins.is_empty() || image.registry != DOCKER_HUB {
            return logins;
        }
        // `docker login` stores Docker Hub's login under its old host name.
        self.matching(|location| location.host == DOCKER_HUB_INDEX && location.path.is_empty())
    }

    fn matching(&self, applies: impl Fn(&Location) -> bool) -> Vec<&Login> {
        let mut logins = Vec::new();
        for (location, login) in &self.entries {
            if !applies(location) {
                continue;
            }
            // A login is tried only once, because repeating a wrong password can lock the account.
            if logins.len() < MAX_LOGINS && !logins.contains(&login) {
                logins.push(login);
            }
        }
        logins
    }
}

fn auths(secret: &Secret) -> Option<Map<String, Value>> {
    let json = |key: &str| serde_json::from_slice::<Value>(&secret.data.as_ref()?.get(key)?.0).ok();
    let auths = match secret.type_.as_deref()? {
        "kubernetes.io/dockerconfigjson" => field(&json(".dockerconfigjson")?, "auths")?.clone(),
        "kubernetes.io/dockercfg" => json(".dockercfg")?,
        _ => return None,
    };
    serde_json::from_value(auths).ok()
}

/// Go reads JSON keys in any case, so secrets that say `Username` work for the kubelet.
fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let mut fields = object.as_object()?.iter();
    Some(fields.find(|(key, _)| key.eq_ignore_ascii_case(name))?.1)
}

/// The images that an entry is for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Location {
    host: String,
    path: String,
}

impl Location {
    fn of(key: &str) -> Location {
        let key = key
            .strip_prefix("https://")
            .or_else(|| key.strip_prefix("http://"))
            .unwrap_or(key);
        let (host, path) = key.split_once('/').unwrap_or((key, ""));
        // As for the kubelet, an API version at the start of the path is not part of the
        // repository.
        let path = path
            .strip_prefix("v1/")
            .or_else(|| path.strip_prefix("v2/"))
            .unwrap_or(path);
        Location {
            host: host.to_owned(),
            path: path.to_owned(),
        }
    }

    fn covers(&self, registry: &str, repository: &str) -> bool {
        let (patterns, own_port) = labels_and_port(&self.host);
        let (labels, port) = labels_and_port(registry);
        own_port == port
            && repository.starts_with(&self.path)
            && patterns.len() == labels.len()
            && patterns
                .iter()
                .zip(labels)
                .all(|(pattern, label)| WildMatch::new(pattern).matches(label))
    }
}

fn labels_and_port(host: &str) -> (Vec<&str>, &str) {
    let (name, port) = host.rsplit_once(':').unwrap_or((host, ""));
    (name.split('.').collect(), port)
}

/// A user name and a password, as a Basic Authorization header.
#[derive(PartialEq, Eq)]
pub(super) struct Login(HeaderValue);

impl Login {
    fn of(entry: &Value) -> Option<Login> {
        let text = |name| {
            field(entry, name)
                .and_then(Value::as_str)
                .unwrap_or_default()
        };
        let pair = match text("auth") {
            "" => format!("{}:{}", text("username"), text("password")).into_bytes(),
            // The `base64` command wraps long lines, and some tools leave the padding out.
            auth => STANDARD_NO_PAD
                .decode(auth.replace(['\r', '\n'], "").trim_end_matches('='))
                .ok()?,
        };
        if pair == b":" || !pair.contains(&b':') {
            return None;
        }
        let mut header = HeaderValue::try_from(format!("Basic {}", STANDARD.encode(pair))).ok()?;
        header.set_sensitive(true);
        Some(Login(header))
    }

    pub(super) fn header(&self) -> &HeaderValue {
        &self.0
    }
}

#[cfg(test)]
mod tests;
