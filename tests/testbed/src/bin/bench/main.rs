//! `make bench`: rolloutd beside OpenShift's deployer and a Deployment. It prints figures, and judges none.
//!
//! Usage: bench ROLLOUTD [rolling|burst|timeouts|memory|real]...

mod bursts;
mod figures;
mod lab;
mod memory;
mod rolling;

use anyhow::{Context, Result, bail};
use lab::Lab;

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let rolloutd = std::path::absolute(
        arguments
            .next()
            .context("usage: bench ROLLOUTD [PART]...")?,
    )?;
    let mut parts: Vec<_> = arguments.collect();
    if parts.is_empty() {
        parts = ["rolling", "burst", "timeouts", "memory"]
            .map(String::from)
            .into();
    }
    // Each part has a new cluster, so that none is slowed by what another left behind.
    for part in parts {
        match part.as_str() {
            "rolling" => rolling::on_simulated_node(&Lab::simulated(&rolloutd)?)?,
            "burst" => bursts::of_configs(&Lab::simulated(&rolloutd)?)?,
            "timeouts" => bursts::of_timeouts(&Lab::simulated(&rolloutd)?)?,
            "memory" => memory::at_scale(&Lab::simulated(&rolloutd)?)?,
            "real" => rolling::on_real_node(&Lab::real(&rolloutd)?)?,
            other => bail!("there is no part {other:?}"),
        }
    }
    Ok(())
}
