//! The values that flags and arguments take.

use std::time::Duration;

use crate::api::names;
use crate::process::say;

/// Names end up in URLs, selectors and YAML, so anything but a DNS name is refused up front.
pub fn dns_name(text: &str) -> Result<String, &'static str> {
    names::is_dns(text)
        .then(|| text.to_owned())
        .ok_or("expected a Kubernetes name: lower-case letters, digits, '-' and '.'")
}

/// `NAME`, or `KIND/NAME` with any of the spellings that kubectl takes or prints.
pub fn config_name(text: &str) -> Result<String, &'static str> {
    let (kind, name) = text.split_once('/').unwrap_or(("dc", text));
    match kind.to_lowercase().trim_end_matches(".apps.openshift.io") {
        "dc" | "deploymentconfig" | "deploymentconfigs" => dns_name(name),
        _ => Err("expected NAME or dc/NAME"),
    }
}

pub fn image_name(text: &str) -> Result<String, &'static str> {
    let is_valid = !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-/:@[]".contains(c));
    is_valid
        .then(|| text.to_owned())
        .ok_or("expected an image such as registry.example.com/rolloutd:0.1.0")
}

pub fn span(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text).map_err(|_| "expected a time such as 90s or 10m")
}

/// Such as `3m 20s`: the two largest units, which is as much as anyone reads.
pub fn seconds(seconds: i64) -> String {
    let full = humantime::format_duration(Duration::from_secs(seconds.try_into().unwrap_or(0)))
        .to_string();
    full.split(' ').take(2).collect::<Vec<_>>().join(" ")
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Output {
    Text,
    Json,
}

pub fn say_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    say(serde_json::to_string_pretty(value)?);
    Ok(())
}
