//! The current release takes over what each earlier format version stored.

use std::path::{Path, PathBuf};

use super::finish::Takeover;
use super::fixture::{self, Fixture};
use super::for_each_case;
use super::reports::Reports;
use super::restore::Restore;
use crate::kit::*;

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// Each file, with a name such as `format-1/paused-rolling-pod.yaml`.
fn fixtures() -> Vec<(String, PathBuf)> {
    let root = repository("tests/fixtures");
    let name = |path: &Path| path.strip_prefix(&root).unwrap().display().to_string();
    let mut fixtures = vec![];
    for folder in entries(&root) {
        if name(&folder).starts_with("format-") {
            fixtures.extend(entries(&folder).into_iter().map(|file| (name(&file), file)));
        }
    }
    fixtures.sort();
    fixtures
}

#[test]
fn every_stored_format_opens_whole_and_its_rollouts_finish() {
    for_each_case(fixtures(), |_, file| {
        let project = Project::named(&fixture::namespace_of(&file), Site::shared);
        let fixture = Fixture::read(&file);
        let restore = Restore::all_but_the_deployer(&project, &fixture);
        assert_eq!(Reports::of(&project), fixture.reports);

        let takeover = Takeover::begin(&project);
        restore.start_the_deployer();
        takeover.finish(&fixture.expected);
    });
}
