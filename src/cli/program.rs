//! The names that the binary can be run under: `rolloutd`, `kubectl-dc` and `openshift-deploy`.

use std::ffi::OsString;
use std::path::Path;

fn is_run_as(name: &str) -> bool {
    std::env::args_os()
        .next()
        .is_some_and(|program| Path::new(&program).ends_with(name))
}

/// What the user typed to run this, for the commands that messages suggest.
pub fn program() -> &'static str {
    if is_run_as("kubectl-dc") {
        "kubectl dc"
    } else {
        "rolloutd"
    }
}

/// Custom deployers call `openshift-deploy`, which is a link to this binary.
pub fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    if is_run_as("openshift-deploy") {
        arguments.insert(1, "deploy".into());
    }
    arguments
}
