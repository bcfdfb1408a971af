//! `make bench`: rolloutd beside OpenShift's deployer and a Deployment, or beside another build of
//! itself. It prints figures, and judges none.
//!
//! `make bench PARTS="burst"` picks some of: rolling, burst, timeouts, memory, deployments, list,
//! tenants, growth, policies, tracking and notifications. The binary is first copied as containerd
//! would unpack it, because what wrote a program's file changes its resident memory by over 1 MiB.
//!
//! `BASELINE=main` builds that commit too, and prints the ratio of each figure of rolling, burst,
//! timeouts and memory to its own. A ratio above 1 is worse. The two binaries take turns, and a
//! figure of several rounds also gets the ratio of its means, with twice the standard error.

mod builds;
mod bursts;
mod cancel;
mod deployments;
mod figures;
mod fleet;
mod growth;
mod hoard;
mod lab;
mod list;
mod memory;
mod notifications;
mod policies;
mod procfs;
mod requests;
mod rolling;
mod router;
mod tenants;
mod tracking;

use std::path::{self, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use builds::{Builds, Unpacked};
use lab::Lab;

const USAGE: &str = "usage: bench ROLLOUTD [--baseline ROLLOUTD] [rolling|burst|timeouts|memory|deployments|list|tenants|hoard|growth|policies|tracking|notifications|real]...";

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Rolling,
    Burst,
    Timeouts,
    Memory,
    Deployments,
    List,
    Tenants,
    /// The second half of `Tenants`.
    Hoard,
    Growth,
    Policies,
    Tracking,
    Notifications,
    Real,
}

fn main() -> Result<()> {
    let (builds, parts) = parse_arguments()?;
    let current = &builds.current.path;
    // Each part has new clusters, so that none is slowed by what another left behind.
    for part in parts {
        match part {
            Part::Rolling => rolling::on_simulated_node(&Lab::one_for_each(&builds)?)?,
            Part::Burst => bursts::of_configs(&builds)?,
            Part::Timeouts => bursts::of_timeouts(&builds)?,
            Part::Memory => memory::at_scale(&Lab::simulated(current)?, &builds)?,
            Part::Deployments => deployments::at_scale(&Lab::simulated(current)?)?,
            Part::List => list::of_fleet(&Lab::simulated(current)?)?,
            Part::Tenants => tenants::all_at_once(&Lab::simulated(current)?)?,
            Part::Hoard => hoard::past_the_limit(&Lab::simulated(current)?)?,
            Part::Growth => growth::tenfold(&Lab::simulated(current)?)?,
            Part::Policies => policies::measure(current)?,
            Part::Tracking => tracking::beside_unrelated(&Lab::simulated(current)?)?,
            Part::Notifications => {
                notifications::to_a_receiver_that_hangs(&Lab::simulated(current)?)?
            }
            Part::Real => rolling::on_real_node(Lab::real(current)?)?,
        }
    }
    Ok(())
}

fn parse_arguments() -> Result<(Builds, Vec<Part>)> {
    let binary = |argument: Option<String>| -> Result<PathBuf> {
        let path = path::absolute(argument.context(USAGE)?)?;
        ensure!(path.is_file(), "there is no file {}", path.display());
        Ok(path)
    };
    let mut arguments = std::env::args().skip(1);
    let current = binary(arguments.next())?;
    let mut baseline = None;
    let mut parts = vec![];
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--baseline" => baseline = Some(binary(arguments.next())?),
            "rolling" => parts.push(Part::Rolling),
            "burst" => parts.push(Part::Burst),
            "timeouts" => parts.push(Part::Timeouts),
            "memory" => parts.push(Part::Memory),
            "deployments" => parts.push(Part::Deployments),
            "list" => parts.push(Part::List),
            "tenants" => parts.extend([Part::Tenants, Part::Hoard]),
            "hoard" => parts.push(Part::Hoard),
            "growth" => parts.push(Part::Growth),
            "policies" => parts.push(Part::Policies),
            "tracking" => parts.push(Part::Tracking),
            "notifications" => parts.push(Part::Notifications),
            "real" => parts.push(Part::Real),
            other => bail!("there is no part {other:?}\n{USAGE}"),
        }
    }
    if parts.is_empty() {
        parts = vec![
            Part::Rolling,
            Part::Burst,
            Part::Timeouts,
            Part::Memory,
            Part::Deployments,
            Part::List,
            Part::Tenants,
            Part::Hoard,
            Part::Growth,
            Part::Policies,
            Part::Tracking,
            Part::Notifications,
        ];
    }
    ensure!(
        baseline.is_none() || !parts.contains(&Part::Real),
        "real pods cannot be measured beside a baseline, because the sandbox holds one cluster"
    );
    if let Some(baseline) = &baseline {
        println!("Current:  {}", current.display());
        println!("Baseline: {}", baseline.display());
    }
    let builds = Builds {
        current: Unpacked::from_binary(&current)?,
        baseline: baseline.as_deref().map(Unpacked::from_binary).transpose()?,
    };
    Ok((builds, parts))
}
