//! Finds what would stop OpenShift manifests from working on Kubernetes, without a cluster.
//!
//! There is one pass, which repairs its own copy of each document as it goes. So a fault that can
//! be repaired does not hide the faults behind it, and `check` and `check --fix` always agree.

mod config;
mod conform;
mod exported;
mod finding;
mod hint;
mod images;
mod inspect;
mod kinds;
mod limits;
mod parameters;
mod report;
mod rules;
mod schema;
mod shape;
mod source;
mod streams;
#[cfg(test)]
mod tests;

use anyhow::ensure;
use inspect::Inspection;
pub use report::{Mode, Report};
use schema::Schemas;
use source::Source;
pub use source::sources;

use crate::yaml;

/// The report and, for a fix, the repaired manifests as YAML.
pub fn run(
    sources: impl IntoIterator<Item = Source>,
    mode: Mode,
) -> anyhow::Result<(Report, String)> {
    let mut inspection = Inspection::new(Schemas::embedded()?);
    let mut printed = vec![];
    let mut files = 0;
    for source in sources {
        files += 1;
        for document in inspection.source(&source) {
            if mode == Mode::Fix {
                printed.push(yaml::to_string(&document));
            }
        }
    }
    let (findings, objects) = inspection.finish();
    let report = Report::new(findings, files, objects, mode);
    // A wrong directory, or a pipe from a command that failed, must not pass for a clean result.
    ensure!(
        objects > 0 || !report.passes(),
        "found no manifests in the input"
    );
    Ok((report, printed.join("---\n")))
}
