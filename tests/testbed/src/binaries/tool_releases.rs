//! Installing a tool from its project's own release.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;

use super::Tool;
use super::releases::{Mirrors, download, extract, platform};

/// Where a release is published.
struct Release {
    folder: String,
    file: String,
    checksum_file: String,
    /// The program's path in the archive, or `None` if the file is the program itself.
    member: Option<String>,
}

pub(super) fn install(tool: Tool, mirrors: &Mirrors, dir: &Path) -> Result<()> {
    let release = release_of(tool, mirrors)?;
    let program = dir.join(tool.name());
    let file = dir.join("download");
    fs::create_dir_all(dir)?;
    download(
        &release.folder,
        &release.file,
        &release.checksum_file,
        &file,
    )?;
    match release.member {
        Some(member) => {
            extract(&file, &member, dir)?;
            let unpacked = member.rsplit('/').next().unwrap_or(&member);
            fs::rename(dir.join(unpacked), program)?;
            fs::remove_file(file)?;
        }
        None => {
            fs::set_permissions(&file, Permissions::from_mode(0o755))?;
            fs::rename(file, program)?;
        }
    }
    Ok(())
}

fn release_of(tool: Tool, mirrors: &Mirrors) -> Result<Release> {
    let (arch, _) = platform()?;
    let version = tool.version();
    let downloads = |project| format!("{}/{project}/releases/download", mirrors.github);
    Ok(match tool {
        Tool::Actionlint => Release {
            folder: format!("{}/v{version}", downloads("rhysd/actionlint")),
            file: format!("actionlint_{version}_linux_{arch}.tar.gz"),
            checksum_file: format!("actionlint_{version}_checksums.txt"),
            member: Some("actionlint".into()),
        },
        Tool::Argocd => Release {
            folder: format!("{}/v{version}", downloads("argoproj/argo-cd")),
            file: format!("argocd-linux-{arch}"),
            checksum_file: "cli_checksums.txt".into(),
            member: None,
        },
        Tool::Redis => anyhow::bail!("Redis publishes no program: install it, or a conda client"),
        Tool::Helm | Tool::Helm3 => Release {
            folder: mirrors.helm.clone(),
            file: format!("helm-v{version}-linux-{arch}.tar.gz"),
            checksum_file: format!("helm-v{version}-linux-{arch}.tar.gz.sha256sum"),
            member: Some(format!("linux-{arch}/helm")),
        },
        Tool::Kustomize => Release {
            folder: format!(
                "{}/kustomize/v{version}",
                downloads("kubernetes-sigs/kustomize")
            ),
            file: format!("kustomize_v{version}_linux_{arch}.tar.gz"),
            checksum_file: "checksums.txt".into(),
            member: Some("kustomize".into()),
        },
        Tool::Prometheus | Tool::Promtool => Release {
            folder: format!("{}/v{version}", downloads("prometheus/prometheus")),
            file: format!("prometheus-{version}.linux-{arch}.tar.gz"),
            checksum_file: "sha256sums.txt".into(),
            member: Some(format!("prometheus-{version}.linux-{arch}/{}", tool.name())),
        },
        Tool::Registry => Release {
            folder: format!("{}/v{version}", downloads("distribution/distribution")),
            file: format!("registry_{version}_linux_{arch}.tar.gz"),
            checksum_file: format!("registry_{version}_linux_{arch}.tar.gz.sha256"),
            member: Some("registry".into()),
        },
        Tool::Traefik => Release {
            folder: format!("{}/v{version}", downloads("traefik/traefik")),
            file: format!("traefik_v{version}_linux_{arch}.tar.gz"),
            checksum_file: format!("traefik_v{version}_checksums.txt"),
            member: Some("traefik".into()),
        },
    })
}
