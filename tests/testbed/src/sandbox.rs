//! What `scripts/sandbox.sh` has prepared for a real node.

use std::fs::File;
use std::net::Ipv4Addr;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

/// It lies on a private mount, so no process outside the sandbox can see it.
const DESCRIPTION: &str = "/run/rolloutd-sandbox/network.json";

#[derive(Deserialize)]
pub(crate) struct Network {
    pub(crate) bridge: String,
    pub(crate) node_address: Ipv4Addr,
    pub(crate) pod_subnet: String,
    /// The address of the `kubernetes` Service.
    pub(crate) api_address: Ipv4Addr,
    pub(crate) service_subnet: String,
}

/// The exclusive use of the sandbox's addresses.
pub(crate) struct Sandbox {
    pub(crate) network: Network,
    _lock: File,
}

impl Sandbox {
    pub(crate) fn is_active() -> bool {
        Path::new(DESCRIPTION).exists()
    }

    pub(crate) fn claim() -> Result<Self> {
        let file = File::open(DESCRIPTION)
            .context("a real node needs a sandbox: run this under scripts/sandbox.sh, as root")?;
        file.try_lock()
            .context("this sandbox already has a real node")?;
        let network = serde_json::from_reader(&file).context(DESCRIPTION)?;
        Ok(Self {
            network,
            _lock: file,
        })
    }
}
