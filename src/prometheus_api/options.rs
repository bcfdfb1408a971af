//! The flags of `rolloutd run` that say where Prometheus is, and how it labels series.

use std::path::PathBuf;

use url::Url;

use super::credentials::Credentials;

#[derive(clap::Args, Clone)]
// Clap names a flattened group after its struct, and refuses two of one name.
#[group(id = "gates")]
pub struct Options {
    /// The Prometheus that gates ask, such as http://prometheus.monitoring:9090
    #[arg(long, env = "ROLLOUTD_PROMETHEUS", value_name = "URL", value_parser = server_url)]
    #[arg(hide_env_values = true)]
    pub(super) prometheus: Option<Url>,
    #[command(flatten)]
    pub(super) credentials: Credentials,
    /// A PEM file of further certificate authorities to trust for Prometheus
    #[arg(long, value_name = "FILE", requires = "prometheus")]
    pub(super) prometheus_ca: Option<PathBuf>,
    /// The label that holds a series' namespace. Tenants must be unable to set it
    #[arg(long, value_name = "LABEL", default_value = "namespace", value_parser = label_name)]
    pub(super) prometheus_namespace_label: String,
    /// The label that holds the name of a series' pod
    #[arg(long, value_name = "LABEL", default_value = "pod", value_parser = label_name)]
    pub(super) prometheus_pod_label: String,
}

pub fn server_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("expected a URL that begins with http:// or https://")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(
            "a login does not belong in the URL: use --prometheus-token-file, \
             or --prometheus-username-file and --prometheus-password-file",
        );
    }
    Ok(url)
}

fn label_name(text: &str) -> Result<String, &'static str> {
    let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_word || !text.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return Err("expected a letter, and then letters, digits and underscores");
    }
    Ok(text.to_owned())
}
