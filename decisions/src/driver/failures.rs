//! How users learn of each kind of write that fails.

use crate::observed::{Identity, Kind};
use crate::plan::{Action, Creation, DeploymentEdit, EventReason, Notice};
use crate::text;

/// The object of a write whose refusal the next decision is shown, and reports in the status.
pub fn reported_in_status(action: &Action) -> Option<&Identity> {
    match action {
        Action::Amend { config, .. } => Some(&config.id),
        Action::EditDeployment { deployment, edits }
            if matches!(edits[..], [DeploymentEdit::ContentChanged(_)]) =>
        {
            Some(&deployment.id)
        }
        Action::SetRoute { route, .. } => Some(route),
        Action::Disown { service, .. } => Some(service),
        Action::HandBack(service) => Some(&service.id),
        Action::Adopt { object, .. } if object.kind == Kind::Revision => Some(object),
        _ => None,
    }
}

/// The event for a write that fails, if its object has no other way to show that.
pub fn notice(action: &Action, message: &str) -> Option<Notice> {
    use EventReason::{ImportFailed, RoutingFailed, TriggerFailed};
    let (object, reason, what) = match action {
        Action::SetTags { stream, .. } => {
            (stream, ImportFailed, "No tag can move, because the status")
        }
        Action::Follow { follower, .. } => (&follower.id, TriggerFailed, "The images of its tags"),
        Action::SetService { service, .. } => (&service.id, RoutingFailed, "The Service"),
        Action::SetRoute { route, .. } => (route, RoutingFailed, "The route"),
        Action::MarkSet { set, .. } => (set, EventReason::RolloutStalled, "The ReplicaSet"),
        _ => return None,
    };
    let message = format!("{what} cannot be written: {message}");
    Some(reason.event_on(object, &message))
}

/// A refused revision, copy, Service or route has no event here, because the status reports it.
pub fn notice_of_refusal(creation: &Creation, message: &str) -> Option<Notice> {
    let (revision, what) = match creation {
        Creation::Deployer(revision) => (revision, "deployer pod".to_owned()),
        Creation::Hook(revision, stage) => (revision, format!("{stage} hook")),
        _ => return None,
    };
    let (name, why) = (&revision.id.name, text::line(message, 2 * text::QUOTE));
    let message = format!("Error creating the {what} of {name:?}: {why}");
    Some(EventReason::FailedCreate.event(revision, &message))
}
