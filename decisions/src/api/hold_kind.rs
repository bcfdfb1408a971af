//! The kinds of cause for which nothing moves. A Deployment's status stores one by its name.

use super::WorkloadState;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum HoldKind {
    // A revision is due, and is not made.
    /// A manual rollout has only just asked for it.
    Requested,
    SpecPaused,
    /// Nothing starts the first rollout but a user.
    NoTrigger,
    /// Its template has failed, was cancelled or was undone.
    Refused,
    /// It cannot be created until a user mends something.
    Invalid,
    /// The API server refuses it for now, as at a full quota.
    CreationRefused,
    ImageMissing,
    /// A tag that it takes an image from is about to change.
    ImageMoving,
    /// Its image is there, and the trigger that would take it is off.
    ImageTriggerOff,
    /// The policy, or an object that it needs, has a fault that a user has to mend.
    Policy,
    /// Services or a route are being made, or requests are draining.
    Traffic,
    /// The rollout that it replaces has yet to stop.
    Cancellation,
    /// A change may be the first of several.
    MoreChanges,
    /// The policy has a freeze at this time.
    Freeze,
    /// A workload that it comes after is on its way to being Healthy.
    AwaitingOrder,
    /// A workload that it comes after has failed, is missing or closes a circle.
    OrderBlocked,
    /// The other revisions have yet to come back from a backup.
    Restore,
    /// Kubernetes has yet to end a rollout that it began before the Deployment was guarded.
    Adoption,
    /// Under Recreate, the config that the Deployment was converted from still has pods.
    Predecessor,
    /// Nothing keeps Kubernetes from rolling the Deployment out, so it is left to Kubernetes.
    Unguarded,

    // A rollout is under way, and waits for a person.
    RolloutPaused,
    Approval,
    ScaleUp,

    // Something has changed, and no revision is due.
    /// Nothing rolls a change of the template out but a user.
    TemplateUntriggered,
    TagMoving,
    /// An undo has turned off the trigger that would follow the tag.
    TagMovedSinceUndo,
    /// The policy can no longer be used, so a change of a tracked object would go unnoticed.
    Untracked,
}

/// Whether a tool that waits for the workload should go on waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    Wait,
    /// The cause often passes by itself, as when Helm creates a workload before its image stream.
    WaitBriefly,
    GiveUp,
}

impl HoldKind {
    /// What the hold means for the workload's state, and for tools that wait.
    pub fn meaning(self) -> (WorkloadState, Patience) {
        use HoldKind::*;
        use WorkloadState::{Blocked, Paused, Progressing};
        match self {
            Requested | ImageMoving | Traffic | Cancellation | MoreChanges | Restore | Adoption
            | Predecessor | AwaitingOrder | TagMoving => (Progressing, Patience::Wait),
            // Neither is a failure, so Helm must not roll its release back.
            Approval | Freeze => (Paused, Patience::Wait),
            SpecPaused | NoTrigger | ImageTriggerOff | RolloutPaused | ScaleUp
            | TemplateUntriggered => (Paused, Patience::GiveUp),
            CreationRefused | ImageMissing | Policy | OrderBlocked => {
                (Blocked, Patience::WaitBriefly)
            }
            Refused | Invalid | TagMovedSinceUndo | Untracked | Unguarded => {
                (Blocked, Patience::GiveUp)
            }
        }
    }
}
