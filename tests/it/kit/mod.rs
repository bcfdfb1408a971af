//! What the tests are written with.

mod argocd;
pub mod as_config;
mod chart;
mod config;
mod daemon;
mod deployment;
mod guide;
mod object;
mod pods;
mod policy;
mod program;
mod project;
mod receiver;
mod release;
mod requests;
mod site;
mod team;
mod waits;

pub use as_config::Workload;
pub use chart::{Chart, HOME};
pub use config::{Config, config, hook};
pub use daemon::Daemon;
pub use deployment::WEB;
pub use guide::Guide;
pub use object::Object;
pub use pods::PodHistory;
pub use policy::{policy, routed, settings, switched};
pub use program::{ROLLOUTD, Run, repository, rolloutd};
pub use project::Project;
pub use receiver::{Receiver, TOKEN};
pub use release::Release;
pub use requests::{FAULTY, errors_gate, gated};
pub use serde_json::{Value, json};
pub use site::Site;
pub use testbed::{Call, Treatment, wait_for, wait_until};

pub const PHASE: &str = "openshift.io/deployment.phase";
pub const REASON: &str = "openshift.io/deployment.status-reason";
pub const FROZEN: &str = "openshift.io/encoded-deployment-config";
pub const HOLD: &str = "simulated/hold";

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(!part.is_empty(), "every text has the empty one");
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// Makes two tests of each function that takes a project: one for each executor.
macro_rules! under_both_executors {
    ($($test:ident),* $(,)?) => {
        mod pod {
            $(#[test] fn $test() { super::$test(super::Project::with_executor("pod")) })*
        }
        mod controller {
            $(#[test] fn $test() { super::$test(super::Project::with_executor("controller")) })*
        }
    };
}
pub(crate) use under_both_executors;

/// Makes two tests of each function that takes a [`Workload`]: one for each kind.
macro_rules! for_both_kinds {
    ($(#[$attribute:meta])? $first:ident $(, $rest:ident)* $(,)?) => {
        mod $first {
            #[test] $(#[$attribute])?
            fn config() { super::$first(crate::kit::Workload::Config) }
            #[test] $(#[$attribute])?
            fn deployment() { super::$first(crate::kit::Workload::Deployment) }
        }
        for_both_kinds!($(#[$attribute])? $($rest),*);
    };
    ($(#[$attribute:meta])?) => {};
}
pub(crate) use for_both_kinds;
