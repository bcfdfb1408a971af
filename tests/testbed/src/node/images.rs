//! The images that every node starts with, made from programs on this machine.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use super::oci::{Archive, Layer};
use crate::command::Run;

/// The image that holds each pod's namespaces open.
pub(super) const SANDBOX: &str = "localhost/pause:1";
const DEPLOYER: &str = "/usr/bin/openshift-deploy";

/// A container's first process ignores the signals that it has no handler for.
const SLEEP_UNTIL_STOPPED: &str = "trap 'exit 0' TERM INT; sleep 2147483647 & wait";

pub(super) fn write(busybox: &Path, oc: &Path, destination: &Path) -> Result<()> {
    let mut archive = Archive::create(destination)?;

    let layer = archive.add_layer(busybox_layer(busybox)?)?;
    let pause = json!({"Entrypoint": ["/bin/sleep", "2147483647"]});
    archive.add_image(SANDBOX, &layer, pause)?;
    for version in 1..=3 {
        // The variable gives each version a digest of its own.
        let settings = json!({
            "Env": ["PATH=/bin", format!("APP_VERSION={version}")],
            "Cmd": ["/bin/sh", "-c", SLEEP_UNTIL_STOPPED],
        });
        archive.add_image(&format!("localhost/app:{version}"), &layer, settings)?;
    }

    let layer = archive.add_layer(deployer_layer(oc)?)?;
    let settings = json!({"Env": ["PATH=/usr/bin"], "Entrypoint": [DEPLOYER]});
    archive.add_image("localhost/openshift-deployer:1", &layer, settings)?;

    archive.finish()
}

fn busybox_layer(busybox: &Path) -> Result<Layer> {
    ensure!(
        libraries(busybox)?.is_empty(),
        "{} is not static: install the package busybox-static",
        busybox.display()
    );
    let mut layer = Layer::new();
    layer.folder(Path::new("/tmp"), 0o1777)?;
    layer.program(Path::new("/bin/busybox"), busybox)?;
    let applets = Command::new(busybox).arg("--list").run()?;
    for applet in applets.lines().filter(|&applet| applet != "busybox") {
        layer.link(&Path::new("/bin").join(applet), Path::new("busybox"))?;
    }
    Ok(layer)
}

/// `oc` turns into OpenShift's deployer when it is run under that name.
fn deployer_layer(oc: &Path) -> Result<Layer> {
    let mut layer = Layer::new();
    layer.folder(Path::new("/tmp"), 0o1777)?;
    layer.program(Path::new(DEPLOYER), oc)?;
    // ldd omits the loader of a program that needs no library, so take the shell's as well.
    for library in libraries(oc)?.union(&libraries(Path::new("/bin/sh"))?) {
        layer.program(library, library)?;
    }
    Ok(layer)
}

fn libraries(program: &Path) -> Result<BTreeSet<PathBuf>> {
    // ldd fails on a static program, which is an answer too.
    let listing = Command::new("ldd").arg(program).output()?.stdout;
    Ok(String::from_utf8_lossy(&listing)
        .split_whitespace()
        .filter(|word| word.starts_with('/'))
        .map(PathBuf::from)
        .collect())
}
