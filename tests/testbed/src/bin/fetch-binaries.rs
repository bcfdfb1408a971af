//! Fills the cache of Kubernetes programs and prints their folder.
//! The sandbox has no network, so this has to happen before entering it.

fn main() -> anyhow::Result<()> {
    println!("{}", testbed::Binaries::locate()?.dir().display());
    Ok(())
}
