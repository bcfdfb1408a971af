//! Finds what would stop OpenShift manifests from working on Kubernetes, without a cluster.
//!
//! There is one pass, which repairs its own copy of each document as it goes. So a fault that can
//! be repaired does not hide the faults behind it, and `check` and `check --fix` always agree.

mod assigned;
mod built_in;
mod config;
pub(crate) mod conform;
pub(crate) mod documents;
pub(crate) mod exported;
pub(crate) mod finding;
mod generated;
mod hint;
mod images;
mod inspect;
mod inventory;
pub(crate) mod kinds;
mod limits;
mod order;
pub(crate) mod parameters;
mod pod;
mod pod_rules;
mod policy;
mod references;
mod reliance;
mod report;
mod route;
mod rules;
pub(crate) mod schema;
mod shape;
mod source;
mod streams;
#[cfg(test)]
mod tests;
mod workload;

use anyhow::ensure;
use inspect::Inspection;
use inventory::Inventory;
pub use report::{Mode, Report, count, entry};
pub use route::Gateway;
use schema::Schemas;
pub use source::{Origin, Source, sources};

use crate::yaml::{self, Revised};

/// The report and, for a fix, the repaired manifests as YAML. With a `gateway`, Routes become
/// HTTPRoutes.
pub fn run(
    sources: impl IntoIterator<Item = Source>,
    mode: Mode,
    gateway: Option<&Gateway>,
) -> anyhow::Result<(Report, String)> {
    // An object may refer to one in a later file, so all are read before any is judged. Each is
    // parsed twice, because parsed files take many times the memory of their text.
    let sources = Vec::from_iter(sources);
    let mut inventory = Inventory::default();
    for document in sources.iter().flat_map(Source::parse).flatten() {
        inventory.add(&document.value);
    }

    let mut inspection = Inspection::new(Schemas::embedded()?, &inventory, gateway);
    let mut printed = yaml::Stream::default();
    for source in &sources {
        let documents = match source.parse() {
            Ok(documents) => documents,
            Err(malformed) => {
                inspection.unreadable(&source.name, malformed);
                continue;
            }
        };
        let revise = |before| Revised {
            after: inspection.document(&source.name, source.origin, &before),
            before,
        };
        let revised = documents.into_iter().map(revise).collect();
        if let (Mode::Fix, Ok(bytes)) = (mode, &source.bytes) {
            printed.add_file(bytes, revised);
        }
    }
    let (findings, tally) = inspection.finish();
    let report = Report::new(findings, sources.len(), &tally, mode);
    // A wrong directory, or a pipe from a command that failed, must not pass for a clean result.
    ensure!(
        tally.objects > 0 || !report.passes(),
        "found no manifests in the input"
    );
    Ok((report, printed.into()))
}
