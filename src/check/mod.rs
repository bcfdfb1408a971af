//! Finds what would stop OpenShift manifests on Kubernetes, with no cluster.
//!
//! There is one pass, which repairs its own copy of each document as it goes. So a fault that can
//! be repaired hides no other, and a check and a fix cannot disagree on what remains.

mod config;
mod conform;
mod document;
mod exported;
mod field;
mod finding;
mod hint;
mod images;
mod inspect;
mod kinds;
mod parameters;
mod print;
mod report;
mod rules;
mod shape;
mod source;
mod streams;
#[cfg(test)]
mod tests;

use anyhow::ensure;
use inspect::Inspection;
pub use report::Report;
use shape::Shapes;
use source::Source;
pub use source::sources;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Reports on the manifests as they are.
    Check,
    /// Reports on the manifests as repaired.
    Fix,
}

/// The report and, for a fix, the repaired manifests as YAML.
pub fn run(
    sources: impl IntoIterator<Item = Source>,
    mode: Mode,
) -> anyhow::Result<(Report, String)> {
    let mut inspection = Inspection::new(Shapes::embedded()?);
    let mut printed = vec![];
    let mut files = 0;
    for source in sources {
        files += 1;
        for document in inspection.source(&source) {
            if mode == Mode::Fix {
                printed.push(print::yaml(&document));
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
