//! Decides the requests that start a config's rollout.

use super::{context::Request, images};
use crate::api::{Time, names};
use crate::config::status;
use crate::core::request::{
    Accepted, Hooks, Rejected, accepted, note_on_policy, unless_paused, unless_under_way,
};
use crate::plan::Action;

/// Starts a manual rollout.
pub fn latest(request: &Request, hooks: Hooks, now: Time) -> Result<Accepted, Rejected> {
    unless_paused(request.spec.paused)?;
    hooks.can_be_honoured(!request.spec.strategy.is_built_in())?;
    unless_under_way(&request.history)?;
    request.validate(request.spec)?;
    images::has_every_image(request)?;
    let number = request.next_number();
    let status = status::requesting(request.config, number, hooks == Hooks::Skip, now);
    let action = Action::SetStatus {
        config: request.config.id.clone(),
        status: Box::new(status),
    };
    let name = names::revision(&request.config.id.name, number);
    let message = format!("Rolling out {name}")
        + hooks.ending()
        + &note_on_policy(request.config.status.policy_fault());
    Ok(accepted(action, number, message))
}

/// As `latest`, for a user who wants no image to change.
pub fn again(request: &Request, now: Time) -> Result<Accepted, Rejected> {
    let newest = request.history.latest();
    for entry in &request.config.status.images {
        let running = newest.and_then(|it| it.trigger_image(&entry.container));
        if let (Some(tag_image), Some(running)) = (&entry.tag_image, running)
            && *tag_image != running.image
        {
            return Err(Rejected::Invalid(format!(
                "the tag {} has moved, and a manual rollout would take its new image",
                entry.tag
            )));
        }
    }
    latest(request, Hooks::Run, now)
}
