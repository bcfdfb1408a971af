//! A real image registry on loopback, over plain HTTP, with one password.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderMap, Method, Request, header};
use serde_json::{Value, json};

use crate::api::RUNTIME;
use crate::digest::sha256;
use crate::scratch::Scratch;
use crate::{Process, free_port};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const BYTES: &str = "application/octet-stream";
/// The lowest cost that bcrypt allows, because the registry checks the hash on every request.
const BCRYPT_COST: u32 = 4;
const READ_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Registry {
    process: Mutex<Option<Process>>,
    program: PathBuf,
    host: String,
    authorization: String,
    scratch: Scratch,
}

impl Registry {
    pub fn start(user: &str, password: &str) -> Result<Registry> {
        let program = crate::Tool::Registry.locate()?;
        let (scratch, host) = (Scratch::new()?, format!("127.0.0.1:{}", free_port()?));
        let passwords = scratch.path().join("htpasswd");
        fs::write(
            &passwords,
            format!("{user}:{}\n", bcrypt::hash(password, BCRYPT_COST)?),
        )?;
        let config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": scratch.path().join("images")}},
            "http": {"addr": host, "relativeurls": true},
            "auth": {"htpasswd": {"realm": "testbed", "path": passwords}},
        });
        fs::write(scratch.path().join("config.yaml"), config.to_string())?;
        let authorization = format!("Basic {}", STANDARD.encode(format!("{user}:{password}")));
        let registry = Registry {
            process: Mutex::default(),
            program,
            host,
            authorization,
            scratch,
        };
        registry.start_again()?;
        Ok(registry)
    }

    /// `127.0.0.1:<port>`.
    pub fn host(&self) -> String {
        self.host.clone()
    }

    /// Pushes an image whose only file holds `content`, and returns its digest. It cannot be run.
    pub fn push(&self, repository: &str, tag: &str, content: &str) -> Result<String> {
        let layer = self.upload(repository, "layer.v1.tar", layer(content)?)?;
        let config = json!({
            "os": "linux",
            "architecture": "amd64",
            "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]},
        });
        let config = self.upload(repository, "config.v1+json", config.to_string().into())?;
        let manifest =
            json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer]});
        let manifest = manifest.to_string().into_bytes();
        let digest = format!("sha256:{}", sha256(&manifest));
        self.send(
            Method::PUT,
            &format!("/v2/{repository}/manifests/{tag}"),
            MANIFEST,
            manifest,
        )?;
        Ok(digest)
    }

    /// Kills it. Its port and its images are kept for [`Registry::start_again`].
    pub fn stop(&self) {
        *self.process() = None;
    }

    pub fn start_again(&self) -> Result<()> {
        self.stop();
        let mut command = Command::new(&self.program);
        // REGISTRY_* variables would override the file.
        command
            .arg("serve")
            .arg(self.scratch.path().join("config.yaml"))
            .env_clear();
        let process = Process::spawn(command, &self.scratch.path().join("docker-registry.log"))?;
        process.wait_until("accept its password", || {
            self.send(Method::GET, "/v2/", BYTES, vec![])
        })?;
        *self.process() = Some(process);
        Ok(())
    }

    /// Returns the blob's descriptor.
    fn upload(&self, repository: &str, kind: &str, bytes: Vec<u8>) -> Result<Value> {
        let (digest, size) = (format!("sha256:{}", sha256(&bytes)), bytes.len());
        let opened = self.send(
            Method::POST,
            &format!("/v2/{repository}/blobs/uploads/"),
            BYTES,
            vec![],
        )?;
        let location = opened
            .get(header::LOCATION)
            .context("the registry gave no place to upload to")?
            .to_str()?;
        let separator = if location.contains('?') { '&' } else { '?' };
        self.send(
            Method::PUT,
            &format!("{location}{separator}digest={digest}"),
            BYTES,
            bytes,
        )?;
        Ok(json!({
            "mediaType": format!("application/vnd.oci.image.{kind}"),
            "digest": digest,
            "size": size,
        }))
    }

    fn send(
        &self,
        method: Method,
        path: &str,
        media_type: &str,
        body: Vec<u8>,
    ) -> Result<HeaderMap> {
        let request = Request::builder()
            .method(&method)
            .uri(path)
            .header(header::CONTENT_TYPE, media_type);
        let request = request
            .header(header::AUTHORIZATION, &self.authorization)
            .body(body.into())?;
        RUNTIME.block_on(async {
            let mut config = kube::Config::new(format!("http://{}", self.host).parse()?);
            config.default_retry = false;
            config.read_timeout = Some(READ_TIMEOUT);
            let (head, body) = kube::Client::try_from(config)?
                .send(request)
                .await?
                .into_parts();
            let body = body.collect_bytes().await?;
            ensure!(
                head.status.is_success(),
                "{method} {path}: {} {}",
                head.status,
                String::from_utf8_lossy(&body)
            );
            Ok(head.headers)
        })
    }

    fn process(&self) -> MutexGuard<'_, Option<Process>> {
        self.process.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn layer(content: &str) -> Result<Vec<u8>> {
    let mut header = tar::Header::new_gnu();
    header.set_mode(0o644);
    header.set_size(content.len() as u64);
    let mut archive = tar::Builder::new(Vec::new());
    archive.append_data(&mut header, "content", content.as_bytes())?;
    Ok(archive.into_inner()?)
}
