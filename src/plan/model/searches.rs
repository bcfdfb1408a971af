//! The scenarios. Many small ones reach more than one large one would in the same time.

use super::scenario::{Scenario, Strategy};
use super::user::Request::*;
use crate::api::{Executor, FailurePolicy, Stage};

/// Each for both executors.
pub fn all() -> Vec<Scenario> {
    let plain = Scenario::PLAIN;
    let recreate = Scenario { strategy: Strategy::Recreate, ..Scenario::PLAIN };
    let stories = [
        Scenario { name: "surge", ..plain },
        Scenario { name: "dip", strategy: Strategy::Dip, replicas: 2, ..plain },
        Scenario { name: "recreate", ..recreate },
        Scenario { name: "pre hook", hooks: &[Stage::Pre], ..plain },
        Scenario { name: "ignored post hook", hooks: &[Stage::Post], policy: FailurePolicy::Ignore, ..plain },
        Scenario { name: "retried mid hook", hooks: &[Stage::Mid], policy: FailurePolicy::Retry, ..recreate },
        Scenario { name: "rollback", strategy: Strategy::Dip, replicas: 2, broken: Some(2), ..plain },
        Scenario { name: "cancel, retry", script: &[Cancel, Retry], ..plain },
        Scenario { name: "recreate, cancel, retry", script: &[Cancel, Retry], ..recreate },
        Scenario { name: "hook, cancel, retry", hooks: &[Stage::Pre], script: &[Cancel, Retry], ..plain },
        Scenario { name: "edit", script: &[Image(3)], ..plain },
        Scenario { name: "recreate, edit", script: &[Image(3)], ..recreate },
        Scenario { name: "edit, undo", script: &[Image(3), Image(2)], ..plain },
        Scenario { name: "cancel, latest", script: &[Cancel, Latest], ..plain },
        Scenario { name: "scale", script: &[Scale(2)], ..plain },
        Scenario { name: "pause, resume", script: &[Pause, Resume], ..plain },
    ];
    let both = |story: Scenario| [Executor::Pod, Executor::Controller].map(|executor| Scenario { executor, ..story });
    stories.into_iter().flat_map(both).collect()
}
