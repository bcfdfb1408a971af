//! Writing OCI image archives. Layers are left uncompressed, since they never leave the machine.

use std::collections::BTreeSet;
use std::env::consts::ARCH;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tar::{Builder, EntryType, Header};

use crate::digest::sha256;

/// A root filesystem. Paths in it are given as absolute ones.
pub(super) struct Layer {
    tar: Builder<Vec<u8>>,
    folders: BTreeSet<PathBuf>,
}

impl Layer {
    pub(super) fn new() -> Self {
        Self {
            tar: Builder::new(Vec::new()),
            folders: BTreeSet::new(),
        }
    }

    pub(super) fn folder(&mut self, path: &Path, mode: u32) -> Result<()> {
        if self.folders.insert(path.to_owned()) {
            let name = self.place(path)?;
            self.tar.append_data(
                &mut header(EntryType::Directory, mode, 0),
                name,
                io::empty(),
            )?;
        }
        Ok(())
    }

    pub(super) fn program(&mut self, path: &Path, source: &Path) -> Result<()> {
        let bytes =
            fs::read(source).with_context(|| format!("cannot read {}", source.display()))?;
        let name = self.place(path)?;
        append_file(&mut self.tar, name, 0o755, &bytes)
    }

    pub(super) fn link(&mut self, path: &Path, target: &Path) -> Result<()> {
        let name = self.place(path)?;
        Ok(self
            .tar
            .append_link(&mut header(EntryType::Symlink, 0o777, 0), name, target)?)
    }

    /// Adds the folders above `path`, and returns its name in the archive.
    fn place<'a>(&mut self, path: &'a Path) -> Result<&'a Path> {
        if let Some(parent) = path.parent().filter(|parent| *parent != Path::new("/")) {
            self.folder(parent, 0o755)?;
        }
        Ok(path.strip_prefix("/")?)
    }
}

/// The descriptor of a layer that is in the archive.
pub(super) struct StoredLayer(Value);

pub(super) struct Archive {
    tar: Builder<File>,
    manifests: Vec<Value>,
}

impl Archive {
    pub(super) fn create(path: &Path) -> Result<Self> {
        Ok(Self {
            tar: Builder::new(File::create(path)?),
            manifests: Vec::new(),
        })
    }

    pub(super) fn add_layer(&mut self, layer: Layer) -> Result<StoredLayer> {
        self.add_blob("layer.v1.tar", &layer.tar.into_inner()?)
            .map(StoredLayer)
    }

    /// `settings` is the `config` object of an OCI image configuration.
    pub(super) fn add_image(
        &mut self,
        name: &str,
        layer: &StoredLayer,
        settings: Value,
    ) -> Result<()> {
        let architecture = match ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        };
        let config = json!({
            "os": "linux",
            "architecture": architecture,
            "config": settings,
            "rootfs": {"type": "layers", "diff_ids": [layer.0["digest"]]},
        });
        let manifest = json!({
            "schemaVersion": 2,
            "config": self.add_blob("config.v1+json", config.to_string().as_bytes())?,
            "layers": [layer.0],
        });
        let mut descriptor = self.add_blob("manifest.v1+json", manifest.to_string().as_bytes())?;
        descriptor["annotations"] = json!({"org.opencontainers.image.ref.name": name});
        self.manifests.push(descriptor);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<()> {
        for (name, content) in [
            ("oci-layout", json!({"imageLayoutVersion": "1.0.0"})),
            (
                "index.json",
                json!({"schemaVersion": 2, "manifests": self.manifests}),
            ),
        ] {
            append_file(
                &mut self.tar,
                Path::new(name),
                0o644,
                content.to_string().as_bytes(),
            )?;
        }
        Ok(self.tar.finish()?)
    }

    fn add_blob(&mut self, kind: &str, bytes: &[u8]) -> Result<Value> {
        let digest = sha256(bytes);
        append_file(
            &mut self.tar,
            &Path::new("blobs/sha256").join(&digest),
            0o644,
            bytes,
        )?;
        Ok(json!({
            "mediaType": format!("application/vnd.oci.image.{kind}"),
            "digest": format!("sha256:{digest}"),
            "size": bytes.len(),
        }))
    }
}

fn append_file(tar: &mut Builder<impl Write>, name: &Path, mode: u32, bytes: &[u8]) -> Result<()> {
    Ok(tar.append_data(
        &mut header(EntryType::Regular, mode, bytes.len()),
        name,
        bytes,
    )?)
}

fn header(kind: EntryType, mode: u32, size: usize) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size as u64);
    header
}
