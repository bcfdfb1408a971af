//! Generates the manual's reference from the source, and fails if the pages have drifted from it.

mod commands;
mod metrics;
mod policy;

use std::fs;
use std::path::{Path, PathBuf};

const BEGIN: &str = "<!-- `make reference` generates the text from here on. -->\n";

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A help text or a description, such that Markdown shows it as it is in one cell of a table.
fn cell(text: &str) -> String {
    let spans = text.split('`').enumerate().map(|(index, span)| {
        let is_code = index % 2 == 1;
        let span = span.replace('\n', " ").replace('|', "\\|");
        if is_code {
            span
        } else {
            span.replace('*', "\\*").replace('<', "\\<")
        }
    });
    Vec::from_iter(spans).join("`")
}

fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
    let rows: String = rows.into_iter().map(|row| line(&row)).collect();
    format!(
        "{}|{}\n{rows}",
        line(&head.map(String::from)),
        "---|".repeat(N)
    )
}

#[test]
fn the_reference_matches_the_source() {
    for (page, generated) in [
        ("docs/commands.md", commands::generate()),
        ("docs/metrics.md", metrics::generate()),
        ("docs/policy.md", policy::generate()),
    ] {
        let on_disk = fs::read_to_string(repository(page)).unwrap();
        let (introduction, _) = on_disk.split_once(BEGIN).unwrap();
        let current = format!("{introduction}{BEGIN}{generated}");
        if std::env::var_os("WRITE_REFERENCE").is_some() {
            fs::write(repository(page), current).unwrap();
        } else {
            assert!(
                on_disk == current,
                "{page} is out of date: run `make reference`"
            );
        }
    }
}
