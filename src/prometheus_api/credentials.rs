//! The headers that let the daemon in. Their files are read for each query, because a service
//! account's token or a mounted Secret is replaced while the daemon runs.
//!
//! No error here quotes a file, as any part of one may be secret.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue};

const TOKEN: &str = "--prometheus-token-file";
const USERNAME: &str = "--prometheus-username-file";
const PASSWORD: &str = "--prometheus-password-file";
const HEADERS: &str = "--prometheus-headers-file";

#[derive(clap::Args, Clone)]
pub struct Credentials {
    /// A file that holds a bearer token for Prometheus. It is read again for each query
    #[arg(long, value_name = "FILE", requires = "prometheus")]
    prometheus_token_file: Option<PathBuf>,
    /// In place of a token: a file that holds the user name for basic auth
    #[arg(long, value_name = "FILE", conflicts_with = "prometheus_token_file")]
    #[arg(requires = "prometheus", requires = "prometheus_password_file")]
    prometheus_username_file: Option<PathBuf>,
    /// A file that holds the password for basic auth
    #[arg(long, value_name = "FILE", conflicts_with = "prometheus_token_file")]
    #[arg(requires = "prometheus_username_file")]
    prometheus_password_file: Option<PathBuf>,
    /// A file of further headers for Prometheus, one a line, such as "X-Scope-OrgID: shop"
    #[arg(long, value_name = "FILE", requires = "prometheus")]
    prometheus_headers_file: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot use {flag} {}: {why}", file.display())]
pub struct Unusable {
    pub flag: &'static str,
    file: PathBuf,
    why: String,
}

/// The text of a flag's file.
struct Source<'a> {
    flag: &'static str,
    file: &'a Path,
    text: String,
}

impl Credentials {
    pub fn headers(&self) -> Result<HeaderMap, Unusable> {
        let mut headers = HeaderMap::new();
        if let Some(file) = &self.prometheus_token_file {
            let token = Source::read(TOKEN, file)?;
            let value = secret(&format!("Bearer {}", token.text));
            let value = value.ok_or_else(|| token.fault("it holds more than a token"))?;
            headers.insert(AUTHORIZATION, value);
        }
        if let (Some(username), Some(password)) = (
            &self.prometheus_username_file,
            &self.prometheus_password_file,
        ) {
            let username = Source::read(USERNAME, username)?;
            let password = Source::read(PASSWORD, password)?;
            if username.text.contains(':') {
                return Err(username.fault("a user name cannot have a colon"));
            }
            let login = STANDARD.encode(format!("{}:{}", username.text, password.text));
            headers.extend(secret(&format!("Basic {login}")).map(|it| (AUTHORIZATION, it)));
        }
        if let Some(file) = &self.prometheus_headers_file {
            Source::read(HEADERS, file)?.add_headers(&mut headers)?;
        }
        Ok(headers)
    }
}

impl<'a> Source<'a> {
    fn read(flag: &'static str, file: &'a Path) -> Result<Source<'a>, Unusable> {
        let text = String::new();
        let mut source = Source { flag, file, text };
        let text = std::fs::read_to_string(file).map_err(|why| source.fault(&why.to_string()))?;
        // An editor may have left a byte order mark before it, and a line end after it.
        source.text = text.trim_start_matches('\u{feff}').trim().to_owned();
        if source.text.is_empty() {
            return Err(source.fault("it is empty"));
        }
        Ok(source)
    }

    fn add_headers(&self, headers: &mut HeaderMap) -> Result<(), Unusable> {
        let has_login = headers.contains_key(AUTHORIZATION);
        let lines = self.text.lines().filter(|line| !line.trim().is_empty());
        for (number, line) in (1..).zip(lines) {
            let fault = |why| self.fault(&format!("header {number} {why}"));
            let header = line.split_once(':').and_then(|(name, value)| {
                Some((
                    HeaderName::try_from(name.trim()).ok()?,
                    secret(value.trim())?,
                ))
            });
            let (name, value) = header.ok_or_else(|| fault("is not of the form Name: value"))?;
            let describes_body = [CONTENT_TYPE, CONTENT_LENGTH, TRANSFER_ENCODING].contains(&name);
            if describes_body || (name == AUTHORIZATION && has_login) {
                return Err(fault("is one that the daemon sets itself"));
            }
            let added = headers.try_append(name, value);
            added.map_err(|_| fault("is one too many"))?;
        }
        Ok(())
    }

    fn fault(&self, why: &str) -> Unusable {
        Unusable {
            flag: self.flag,
            file: self.file.to_owned(),
            why: why.to_owned(),
        }
    }
}

fn secret(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}
