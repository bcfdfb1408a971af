//! The interfaces that users and their scripts rely on, observed from a binary as lines of text.
//! Every line in `tests/fixtures/interfaces` must still be observed.

mod commands;
mod crds;
mod keys;
mod metrics;
mod output;
mod tour;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::release;
use crate::kit::*;

type Lines = BTreeSet<String>;

/// What was observed of one interface, and the file that holds its snapshot.
struct Interface {
    file: PathBuf,
    observed: Lines,
}

impl Interface {
    fn new(name: &str, observed: Lines) -> Interface {
        let file = repository(&format!("tests/fixtures/interfaces/{name}.txt"));
        Interface { file, observed }
    }

    fn snapshot(&self) -> Lines {
        let text = std::fs::read_to_string(&self.file)
            .unwrap_or_else(|error| panic!("{}: {error}", self.file.display()));
        text.lines().map(str::to_owned).collect()
    }
}

fn observe_without_a_cluster(program: &Path) -> Vec<Interface> {
    vec![
        Interface::new("commands", commands::observe(program)),
        Interface::new("crds", crds::observe(program)),
    ]
}

#[track_caller]
fn assert_nothing_is_gone(interfaces: &[Interface]) {
    let mut gone = String::new();
    for interface in interfaces {
        let (file, snapshot) = (interface.file.display(), interface.snapshot());
        assert!(!snapshot.is_empty(), "{file} is empty");
        for line in snapshot.difference(&interface.observed) {
            gone += &format!("{file}: {line}\n");
        }
    }
    assert!(
        gone.is_empty(),
        "these were released, and are gone:\n{gone}"
    );
}

#[test]
fn no_released_command_flag_or_crd_field_is_gone() {
    assert_nothing_is_gone(&observe_without_a_cluster(Path::new(ROLLOUTD)));
}

#[test]
fn no_released_exit_code_json_field_key_route_or_metric_is_gone() {
    assert_nothing_is_gone(&tour::observe(Path::new(ROLLOUTD)));
}

/// It writes the union of the old lines and the new, so it cannot drop a line.
#[test]
#[ignore = "it writes fixtures: run make capture-interfaces"]
fn add_a_release_to_the_snapshot() {
    let mut interfaces = observe_without_a_cluster(&release());
    interfaces.extend(tour::observe(&release()));
    for interface in &interfaces {
        let mut lines = interface.observed.clone();
        if interface.file.exists() {
            lines.extend(interface.snapshot());
        }
        let text: String = lines.into_iter().map(|line| line + "\n").collect();
        std::fs::write(&interface.file, text).unwrap();
    }
    assert_nothing_is_gone(&interfaces);
}
