//! Fills the cache with every program that a test can run, and prints the folder of Kubernetes'
//! own. The sandbox has no network, so this has to happen before entering it.

use strum::VariantArray;
use testbed::{Binaries, Tool};

fn main() -> anyhow::Result<()> {
    for tool in Tool::VARIANTS {
        tool.locate()?;
    }
    println!("{}", Binaries::locate()?.dir().display());
    Ok(())
}
