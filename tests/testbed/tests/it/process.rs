use std::collections::HashSet;
use std::fs;
use std::net::TcpListener;
use std::process::Command;

use tempfile::NamedTempFile;
use testbed::{Process, free_port};

use crate::{eventually, state};

/// Starts a script, and returns once it has logged its first line.
fn shell(script: &str) -> (Process, String) {
    let log = NamedTempFile::new().unwrap();
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    let process = Process::spawn(command, log.path()).unwrap();
    let logged = || fs::read_to_string(&log).unwrap();
    eventually("the script has started", || logged().ends_with('\n'));
    (process, logged().trim().to_owned())
}

#[test]
fn signals_reach_the_program_and_its_exit_code_comes_back() {
    let (process, _) = shell("trap 'exit 7' TERM; sleep 600 & echo started >&2; wait");
    process.signal("STOP");
    eventually("it stops", || state(process.id()) == Some('T'));
    assert_eq!(process.exited(), None);

    process.signal("CONT");
    process.signal("TERM");
    eventually("it exits", || process.exited().is_some());
    process.signal("KILL");
    assert_eq!(process.exited().unwrap().code(), Some(7));
}

#[test]
fn drop_ends_the_program_and_its_children() {
    let (process, child) = shell("sleep 600 & echo $!; wait");
    let pid = process.id();
    let child = child.parse().unwrap();
    assert!(state(pid).is_some() && state(child).is_some());
    drop(process);
    assert_eq!(state(pid), None);
    eventually("its child dies", || state(child).is_none());
}

#[test]
fn a_missing_program_is_named() {
    let log = NamedTempFile::new().unwrap();
    let error = Process::spawn(Command::new("/no/such/program"), log.path())
        .err()
        .unwrap();
    assert_eq!(error.to_string(), "cannot start /no/such/program");
}

#[test]
fn free_ports_differ_and_can_be_bound() {
    let ports: HashSet<u16> = (0..20).map(|_| free_port().unwrap()).collect();
    assert_eq!(ports.len(), 20);
    for port in ports {
        // A child that another test is forking may hold a copy of the probe for a moment.
        eventually("it can be bound", || {
            TcpListener::bind(("127.0.0.1", port)).is_ok()
        });
    }
}
