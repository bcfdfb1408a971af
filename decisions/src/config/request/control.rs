//! Decides the requests that start, stop and pause a rollout.

use super::answer::{Accepted, Hooks, Rejected, accepted, unchanged};
use super::{context::Request, images};
use crate::api::{Attempt, Phase, Time, names};
use crate::config::status;
use crate::observed::{Cancellation, RolloutState};
use crate::plan::{Action, Amendment, Change};

/// Asks the daemon to try the policy's gates on the revision that serves.
pub fn try_gates(request: &Request) -> Result<Accepted, Rejected> {
    let Some(serving) = request.history.serving() else {
        let why = "no revision serves yet, so there is nothing to try the gates on";
        return Err(Rejected::Invalid(why.to_owned()));
    };
    let message = format!("Trying the gates on {}", serving.id.name);
    let action = Action::edit(serving, vec![Change::Trial(None)]);
    Ok(accepted(action, serving.number, message))
}

/// Starts a manual rollout.
pub fn latest(request: &Request, hooks: Hooks, now: Time) -> Result<Accepted, Rejected> {
    request.unless_paused()?;
    hooks.can_be_honoured(!request.spec.strategy.is_built_in())?;
    // Mending a tracked Secret starts such a restart, which must not keep the release out.
    if let Some(latest) = request.history.latest()
        && latest.state() == RolloutState::InProgress
        && latest.restarts_in_place_of().is_none()
    {
        return Err(Rejected::UnderWay(latest.number));
    }
    request.validate(request.spec)?;
    images::has_every_image(request)?;
    let number = request.next_number();
    let status = status::requesting(request.config, number, hooks == Hooks::Skip, now);
    let action = Action::SetStatus {
        config: request.config.id.clone(),
        status: Box::new(status),
    };
    let name = names::revision(&request.config.id.name, number);
    let message = format!("Rolling out {name}") + hooks.ending() + &request.note_on_policy();
    Ok(accepted(action, number, message))
}

pub fn cancel(request: &Request) -> Result<Accepted, Rejected> {
    let Some(running) = request.history.iter().rfind(|it| it.phase.is_in_progress()) else {
        return Ok(unchanged("No rollout is running"));
    };
    // A cancellation that makes way for another template is left as it is, since overwriting it
    // could keep that revision from being made. One that makes way for the same template, as
    // after the rotation of a Secret, would bring back what the user wants to stop.
    let would_return = running.is_superseded()
        && running.template == request.wanted().template
        && !request.config.has_undone(running);
    let action = (running.cancellation.is_none() || would_return)
        .then(|| Action::edit(running, vec![Change::Cancel(Cancellation::ByUser)]));
    Ok(Accepted {
        action,
        revision: Some(running.number),
        message: format!("Cancelling the rollout of {}", running.id.name),
    })
}

/// Sets the phase back to New. The state machine then removes the failed attempt's pods, and
/// opens the next attempt.
pub fn retry(request: &Request, hooks: Hooks) -> Result<Accepted, Rejected> {
    request.unless_paused()?;
    let latest = request.history.latest().ok_or(Rejected::NoRevision)?;
    if let Some(refused) = request.held_back() {
        return Err(Rejected::HeldBack(refused.revision().number));
    }
    if latest.phase != Phase::Failed {
        return Err(Rejected::NotFailed(latest.number, latest.phase));
    }
    hooks.can_be_honoured(latest.has_custom_deployer)?;
    let changes = vec![
        Change::Phase(Phase::New),
        Change::SkipHooks(hooks == Hooks::Skip),
        Change::Uncancel,
        Change::Reason(latest.cause().to_owned()),
        Change::Attempt(Attempt {
            closed: true,
            ..latest.attempt.clone()
        }),
    ];
    let mut message = format!(
        "Retrying the rollout of {}{}",
        latest.id.name,
        hooks.ending()
    );
    if latest.has_other_strategy_than(&request.spec.clone().into()) {
        message += ", with the strategy that it was made with, and not the config's present one";
    }
    Ok(accepted(
        Action::edit(latest, changes),
        latest.number,
        message,
    ))
}

pub fn pause(request: &Request) -> Result<Accepted, Rejected> {
    if request.spec.paused {
        return Ok(unchanged("Already paused"));
    }
    Ok(set_paused(request, true, "Paused"))
}

pub fn resume(request: &Request) -> Result<Accepted, Rejected> {
    if !request.spec.paused {
        return Ok(unchanged("Not paused"));
    }
    Ok(set_paused(request, false, "Resumed"))
}

fn set_paused(request: &Request, paused: bool, message: &str) -> Accepted {
    Accepted {
        action: Some(request.amend(vec![Amendment::Paused(paused)])),
        revision: None,
        message: message.to_owned(),
    }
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
