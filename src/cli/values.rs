//! Parses the values of flags and arguments, and formats values for output.

use std::time::Duration;

use crate::api::names;
use crate::observed::WorkloadKind;
use crate::process::say;

/// Names end up in URLs, selectors and YAML, so anything but a DNS name is refused up front.
pub fn dns_name(text: &str) -> Result<String, &'static str> {
    if !names::is_dns(text) {
        return Err("expected a Kubernetes name: lower-case letters, digits, '-' and '.'");
    }
    Ok(text.to_owned())
}

/// A workload, as a user has named it.
#[derive(Clone)]
pub struct WorkloadName {
    /// It is `None` for a bare name.
    pub kind: Option<WorkloadKind>,
    pub name: String,
}

/// `NAME`, or `KIND/NAME` with any of the spellings that kubectl takes or prints.
pub fn workload_name(text: &str) -> Result<WorkloadName, &'static str> {
    let Some((kind, name)) = text.split_once('/') else {
        return Ok(WorkloadName {
            kind: None,
            name: dns_name(text)?,
        });
    };
    let kind = WorkloadKind::from_spelling(kind).ok_or("expected NAME, deploy/NAME or dc/NAME")?;
    Ok(WorkloadName {
        kind: Some(kind),
        name: dns_name(name)?,
    })
}

pub fn image_name(text: &str) -> Result<String, &'static str> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-/:@[]".contains(c);
    if text.is_empty() || !text.chars().all(is_allowed) {
        return Err("expected an image such as registry.example.com/rolloutd:0.2.0");
    }
    Ok(text.to_owned())
}

pub fn span(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text).map_err(|_| "expected a time such as 90s or 10m")
}

/// Formats a duration with its two largest units, such as `3m 20s`.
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
