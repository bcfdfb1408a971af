//! What is searched. Many small stories reach more than one large one would in the same time.
//!
//! Each has a deployer pod and no fault, until a search says otherwise.

use super::scenario::{Scenario, Strategy};
use super::user::Request::*;
use super::witnesses::Witness::*;
use crate::api::{Executor, FailurePolicy, HookStage};
use crate::observed::WorkloadKind;

pub const SURGE: Scenario = Scenario {
    name: "surge",
    kind: WorkloadKind::Config,
    executor: Executor::Pod,
    strategy: Strategy::Surge,
    replicas: 1,
    hooks: &[],
    policy: FailurePolicy::Abort,
    release: None,
    tracks: false,
    broken: None,
    script: &[],
    faults: &[],
    reaches: &[Completed, Mixed],
    excuses_late_writes: true,
    follows_readiness: false,
    bug: None,
};
pub const DIP: Scenario = Scenario {
    name: "dip",
    strategy: Strategy::Dip,
    replicas: 2,
    ..SURGE
};
pub const RECREATE: Scenario = Scenario {
    name: "recreate",
    strategy: Strategy::Recreate,
    reaches: &[Completed, Draining],
    ..SURGE
};
pub const ROLLBACK: Scenario = Scenario {
    name: "rollback",
    broken: Some(2),
    reaches: &[NoProgress, RollingBack],
    ..DIP
};
pub const RECREATE_ROLLBACK: Scenario = Scenario {
    name: "recreate, rollback",
    strategy: Strategy::Recreate,
    replicas: 1,
    ..ROLLBACK
};

pub const PRE_HOOK: Scenario = Scenario {
    name: "pre hook",
    hooks: &[HookStage::Pre],
    reaches: &[Completed, HookRan],
    ..SURGE
};
pub const POST_HOOK: Scenario = Scenario {
    name: "ignored post hook",
    hooks: &[HookStage::Post],
    policy: FailurePolicy::Ignore,
    ..PRE_HOOK
};
pub const MID_HOOK: Scenario = Scenario {
    name: "retried mid hook",
    strategy: Strategy::Recreate,
    hooks: &[HookStage::Mid],
    policy: FailurePolicy::Retry,
    ..PRE_HOOK
};

pub const CANCEL: Scenario = Scenario {
    name: "cancel",
    script: &[Cancel],
    reaches: &[Cancelled, CancelMeetsSuccess, RollingBack],
    ..SURGE
};
pub const RETRY: Scenario = Scenario {
    name: "cancel, retry",
    script: &[Cancel, Retry],
    reaches: &[RollingBack, Retried],
    ..SURGE
};
pub const DIP_RETRY: Scenario = Scenario {
    name: "dip, cancel, retry",
    strategy: Strategy::Dip,
    replicas: 2,
    ..RETRY
};
pub const RECREATE_RETRY: Scenario = Scenario {
    name: "recreate, cancel, retry",
    strategy: Strategy::Recreate,
    ..RETRY
};
pub const HOOK_RETRY: Scenario = Scenario {
    name: "hook, cancel, retry",
    hooks: &[HookStage::Pre],
    ..RETRY
};
pub const LATEST: Scenario = Scenario {
    name: "cancel, latest",
    script: &[Cancel, Latest],
    reaches: &[Cancelled, ThirdCompleted],
    ..SURGE
};

pub const EDIT: Scenario = Scenario {
    name: "edit",
    script: &[Image(3)],
    reaches: &[Superseded, ThirdCompleted],
    ..SURGE
};
pub const DIP_EDIT: Scenario = Scenario {
    name: "dip, edit",
    strategy: Strategy::Dip,
    ..EDIT
};
pub const RECREATE_EDIT: Scenario = Scenario {
    name: "recreate, edit",
    strategy: Strategy::Recreate,
    ..EDIT
};
pub const REVERT: Scenario = Scenario {
    name: "edit, revert",
    script: &[Image(3), Image(2)],
    ..EDIT
};
pub const SCALE: Scenario = Scenario {
    name: "scale",
    script: &[Scale(2)],
    reaches: &[Resized],
    ..SURGE
};
pub const SHRINK: Scenario = Scenario {
    name: "dip, scale down",
    script: &[Scale(1)],
    reaches: &[Resized],
    ..DIP
};
pub const PAUSE: Scenario = Scenario {
    name: "pause, resume",
    script: &[Pause, Resume],
    reaches: &[Held, Completed],
    ..SURGE
};
pub const STUCK_PAUSE: Scenario = Scenario {
    name: "rollback, pause, resume",
    broken: Some(2),
    reaches: &[Held, NoProgress],
    ..PAUSE
};

pub const SCALE_IN_PAUSE: Scenario = Scenario {
    name: "pause, scale, resume",
    script: &[Pause, Scale(2), Resume],
    reaches: &[ResizedWhileHeld, Resized],
    ..SURGE
};
pub const SHRINK_IN_PAUSE: Scenario = Scenario {
    name: "dip, pause, scale down",
    script: &[Pause, Scale(1)],
    reaches: &[Held],
    ..DIP
};
pub const SCALE_IN_HOOK: Scenario = Scenario {
    name: "pre hook, scale",
    script: &[Scale(2)],
    reaches: &[ResizedWhileHeld, Resized],
    ..PRE_HOOK
};
pub const RECREATE_SCALE_IN_HOOK: Scenario = Scenario {
    name: "recreate, post hook, scale",
    strategy: Strategy::Recreate,
    hooks: &[HookStage::Post],
    ..SCALE_IN_HOOK
};
pub const RECREATE_SCALE_IN_PAUSE: Scenario = Scenario {
    name: "recreate, pause, scale, resume",
    strategy: Strategy::Recreate,
    ..SCALE_IN_PAUSE
};

/// The user scales the config while a pause or a hook may be holding the rollout.
pub const SCALED_WHILE_HELD: [Scenario; 5] = [
    SCALE_IN_PAUSE,
    SHRINK_IN_PAUSE,
    SCALE_IN_HOOK,
    RECREATE_SCALE_IN_HOOK,
    RECREATE_SCALE_IN_PAUSE,
];
/// The user does nothing after the edit that starts the rollout.
pub const UNATTENDED: [Scenario; 8] = [
    SURGE,
    DIP,
    RECREATE,
    ROLLBACK,
    RECREATE_ROLLBACK,
    PRE_HOOK,
    POST_HOOK,
    MID_HOOK,
];
/// [`REVERT`] is left out, as it makes up to four revisions and is by far the largest.
pub const WITH_REQUESTS: [Scenario; 13] = [
    CANCEL,
    RETRY,
    DIP_RETRY,
    RECREATE_RETRY,
    HOOK_RETRY,
    LATEST,
    EDIT,
    DIP_EDIT,
    RECREATE_EDIT,
    SCALE,
    SHRINK,
    PAUSE,
    STUCK_PAUSE,
];
