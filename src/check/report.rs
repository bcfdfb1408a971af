//! The findings and their summary, as text and as JSON.

use std::fmt;

use serde::Serialize;

use super::finding::{Code, Finding, Severity};
use super::inspect::Tally;

const MAX_KINDS_NAMED: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Reports on the manifests as they are.
    Check,
    /// Reports on the manifests as repaired.
    Fix,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub(super) findings: Vec<Finding>,
    /// What a fix has repaired. A check leaves these among its findings.
    pub(super) fixed: Vec<Finding>,
    pub(super) summary: Summary,
    /// What could still stop the manifests, although they pass.
    pub(super) unchecked: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Summary {
    pub files: usize,
    pub objects: usize,
    pub errors: usize,
    pub warnings: usize,
    pub fixable: usize,
}

impl Report {
    pub(super) fn new(all: Vec<Finding>, files: usize, tally: &Tally, mode: Mode) -> Report {
        let (fixed, findings): (Vec<_>, Vec<_>) = all
            .into_iter()
            .partition(|finding| finding.fixable && mode == Mode::Fix);
        let errors = findings
            .iter()
            .filter(|finding| finding.severity == Severity::Error)
            .count();
        let fixable = findings.iter().filter(|finding| finding.fixable).count();
        let summary = Summary {
            files,
            objects: tally.objects,
            errors,
            warnings: findings.len() - errors,
            fixable,
        };
        Report {
            findings,
            fixed,
            summary,
            unchecked: unchecked(tally),
        }
    }

    pub fn passes(&self) -> bool {
        self.summary.errors == 0
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // These are the only repairs that discard something that the author wrote on purpose.
        let is_loss = |finding: &&Finding| {
            matches!(
                finding.code,
                Code::UnknownField | Code::DuplicateKey | Code::RouteSetting
            )
        };
        for finding in self.fixed.iter().filter(is_loss) {
            let label = if finding.code == Code::RouteSetting {
                "note"
            } else {
                "dropped"
            };
            entry(f, label, finding)?;
            writeln!(f)?;
        }
        // Errors go last, where a long report leaves them on the screen.
        for (severity, label) in [(Severity::Warning, "warning"), (Severity::Error, "error")] {
            for finding in self
                .findings
                .iter()
                .filter(|finding| finding.severity == severity)
            {
                entry(f, label, finding)?;
                writeln!(f, "{}", if finding.fixable { " [--fix]" } else { "" })?;
            }
        }
        let Summary {
            files,
            objects,
            errors,
            warnings,
            fixable,
        } = self.summary;
        if !self.findings.is_empty() || self.fixed.iter().any(|finding| is_loss(&finding)) {
            writeln!(f)?;
        }
        writeln!(f, "Not checked: {}.", self.unchecked.join("; "))?;
        write!(
            f,
            "Checked {} in {}",
            count(objects, "object"),
            count(files, "file")
        )?;
        if !self.fixed.is_empty() {
            write!(
                f,
                " and made {}, which leaves",
                count(self.fixed.len(), "repair")
            )?;
        }
        write!(
            f,
            ": {}, {}.",
            count(errors, "error"),
            count(warnings, "warning")
        )?;
        if fixable > 0 {
            write!(f, " --fix repairs the {fixable} marked.")?;
        }
        Ok(())
    }
}

fn unchecked(tally: &Tally) -> Vec<String> {
    let mut kinds = Vec::from_iter(tally.without_schema.iter().map(String::as_str));
    if kinds.len() > MAX_KINDS_NAMED {
        kinds.truncate(MAX_KINDS_NAMED);
        kinds.push("others");
    }
    let schemas = (!kinds.is_empty()).then(|| format!("the schemas of {}", kinds.join(", ")));
    let typed = Vec::from_iter(tally.only_typed.iter().map(String::as_str)).join(", ");
    let values =
        (!typed.is_empty()).then(|| format!("the required fields and the values of {typed}"));
    let always = [
        "whether images can be pulled, and as which user they run",
        "the new cluster's classes, quotas and admission policies",
    ];
    schemas
        .into_iter()
        .chain(values)
        .chain(always.map(str::to_owned))
        .collect()
}

pub fn entry(f: &mut fmt::Formatter<'_>, label: &str, finding: &Finding) -> fmt::Result {
    write!(f, "{label}: {}", finding.file)?;
    if let Some(line) = finding.line {
        write!(f, ":{line}")?;
    }
    if let Some(object) = &finding.object {
        write!(f, ": {object}")?;
    }
    if let Some(field) = &finding.field {
        write!(f, ": {field}")?;
    }
    write!(f, "\n    {}", finding.message)?;
    if let Some(advice) = &finding.advice {
        write!(f, "\n    {advice}")?;
    }
    Ok(())
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
