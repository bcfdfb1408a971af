//! Renders a config's standing as OpenShift's Progressing condition, and reads the hold back.

use crate::api::ConditionStatus::{False, True, Unknown};
use crate::api::{Condition, ConditionKind, Phase, Reason, Status};
use crate::core::standing::conditions::ConditionUpdate;
use crate::core::standing::{Hold, HoldKind, Release, Standing, words};
use crate::observed::Revision;

/// The condition gives the hold on the next revision if there is one, and else the rollout.
pub fn of(standing: &Standing, is_paused: bool, activity: Option<&str>) -> ConditionUpdate {
    let hold = standing.hold.as_ref();
    match (
        hold,
        hold.and_then(|it| reason_of(it.kind)),
        &standing.rollout,
    ) {
        (Some(hold), Some(reason), _) => held(reason, &hold.message),
        (_, _, Some((revision, release))) => of_rollout(revision, release, is_paused, activity),
        _ => ConditionUpdate::new(Unknown, words::summary(standing, None)),
    }
}

/// For something that has to wait. As on OpenShift, only a refusal makes that False.
pub fn held(reason: Reason, message: impl Into<String>) -> ConditionUpdate {
    let status = match reason {
        Reason::ReplicationControllerCreateError => False,
        _ => Unknown,
    };
    ConditionUpdate::new(status, message).because(reason)
}

/// `None` for a hold that keeps no revision from being made.
fn reason_of(kind: HoldKind) -> Option<Reason> {
    use HoldKind::*;
    Some(match kind {
        SpecPaused => Reason::DeploymentConfigPaused,
        NoTrigger | Refused => Reason::AwaitingManualRollout,
        Invalid | CreationRefused => Reason::ReplicationControllerCreateError,
        ImageMissing | ImageMoving | ImageTriggerOff => Reason::AwaitingImage,
        Policy => Reason::PolicyNotReady,
        Traffic => Reason::AwaitingTraffic,
        Cancellation => Reason::AwaitingCancellation,
        MoreChanges => Reason::AwaitingChanges,
        Restore => Reason::AwaitingRestore,
        Freeze => Reason::Freeze,
        AwaitingOrder => Reason::AwaitingOrder,
        OrderBlocked => Reason::OrderBlocked,
        Requested | RolloutPaused | Approval | ScaleUp | TemplateUntriggered | TagMoving
        | TagMovedSinceUndo | Untracked | Adoption | Predecessor | Unguarded => return None,
    })
}

/// The inverse of [`reason_of`], for commands. They cannot work the hold out for themselves,
/// because only the daemon asks registries and reads tracked objects.
pub fn reported_hold(status: &Status) -> Option<Hold> {
    if let Some(moving) = status.moving_tag() {
        return Some(Hold::new(HoldKind::TagMoving, &moving.message));
    }
    let progressing = status.condition(ConditionKind::Progressing)?;
    let triggers = status
        .condition(ConditionKind::ImageTriggers)
        .and_then(Condition::reason);
    let kind = match progressing.reason()? {
        Reason::DeploymentConfigPaused => HoldKind::SpecPaused,
        Reason::AwaitingManualRollout => HoldKind::Refused,
        Reason::ReplicationControllerCreateError => HoldKind::Invalid,
        Reason::AwaitingImage if triggers == Some(Reason::AwaitingManualRollout) => {
            HoldKind::ImageTriggerOff
        }
        Reason::AwaitingImage => HoldKind::ImageMissing,
        Reason::PolicyNotReady => HoldKind::Policy,
        Reason::AwaitingTraffic => HoldKind::Traffic,
        Reason::AwaitingCancellation => HoldKind::Cancellation,
        Reason::AwaitingChanges => HoldKind::MoreChanges,
        Reason::AwaitingRestore => HoldKind::Restore,
        Reason::Freeze => HoldKind::Freeze,
        Reason::AwaitingOrder => HoldKind::AwaitingOrder,
        Reason::OrderBlocked => HoldKind::OrderBlocked,
        _ => return None,
    };
    Some(Hold::new(kind, &progressing.message))
}

fn of_rollout(
    revision: &Revision,
    release: &Release,
    is_paused: bool,
    activity: Option<&str>,
) -> ConditionUpdate {
    let it = format!("replication controller {:?}", revision.id.name);
    let note = activity.map_or(String::new(), |it| format!(": {it}"));
    use Reason::*;
    let (value, reason) = match (release, revision.phase) {
        (Release::Complete(_), _) => (True, NewReplicationControllerAvailable),
        (Release::Cancelled(_), _) => (False, RolloutCancelled),
        (Release::Failed(_), _) => (False, ProgressDeadlineExceeded),
        (Release::Undone, _) => (Unknown, AwaitingManualRollout),
        _ if is_paused => (Unknown, DeploymentConfigPaused),
        (_, Phase::New) => (True, NewReplicationControllerCreated),
        (_, Phase::Pending) => {
            let message = format!("{it} is waiting for its deployer pod to run{note}");
            return ConditionUpdate::new(Unknown, message);
        }
        _ => (True, ReplicationControllerUpdated),
    };
    let why = || revision.why_it_failed();
    let message = match reason {
        NewReplicationControllerAvailable => format!("{it} successfully rolled out"),
        RolloutCancelled => format!("rollout of {it} was cancelled"),
        ProgressDeadlineExceeded => format!("{it} has failed progressing: {}", why()),
        AwaitingManualRollout => words::why_undone_is_held(revision),
        DeploymentConfigPaused => format!("rollout of {it} is paused{note}"),
        NewReplicationControllerCreated => format!("created new {it}{note}"),
        _ => format!("{it} is progressing{note}"),
    };
    ConditionUpdate::new(value, message).because(reason)
}
