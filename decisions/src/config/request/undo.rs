//! Decides what an undo comes to: one write to the config, which the config controller acts on.

use super::context::Request;
use crate::api::{Labels, Phase, Spec, Template, Trigger, Undo, names};
use crate::core::request::{
    Accepted, Hooks, Rejected, accepted, note_on_policy_for_undo, unchanged, unless_paused,
};
use crate::observed::Revision;
use crate::plan::Amendment;

/// `frozen` is the template of `target`. An undo is one write, so it makes exactly one revision.
pub fn undo(
    request: &Request,
    target: &Revision,
    frozen: &Template,
    hooks: Hooks,
) -> Result<Accepted, Rejected> {
    unless_paused(request.spec.paused)?;
    let latest = request.history.latest().ok_or(Rejected::NoRevision)?;
    let template = frozen.fingerprint;
    let is_in_place = latest.template == template
        && request.wanted().template == template
        && latest.tracked().has_config_maps_of(target.tracked());
    if is_in_place && latest.phase != Phase::Failed {
        let further = request.history.way_back().map_or(String::new(), |it| {
            format!(
                "; to go back to the release before, add --to-revision {}",
                it.number
            )
        });
        return Ok(unchanged(&format!(
            "{} already has the template{} of revision {}{}{further}",
            latest.id.name,
            if latest.tracked().config_maps.is_empty() || target.tracked().config_maps.is_empty() {
                ""
            } else {
                " and the ConfigMaps"
            },
            target.number,
            what_stays(latest, target)
        )));
    }
    restore(request, target, frozen, hooks)
}

/// An undo that makes a revision even if the template is already in place, as OpenShift's does.
pub fn restore(
    request: &Request,
    target: &Revision,
    frozen: &Template,
    hooks: Hooks,
) -> Result<Accepted, Rejected> {
    let spec = request.spec;
    unless_paused(request.spec.paused)?;
    hooks.can_be_honoured(!spec.strategy.is_built_in())?;
    let latest = request.history.latest().ok_or(Rejected::NoRevision)?;
    let name = &request.config.id.name;
    let mut amendments = vec![
        Amendment::Template(frozen.clone()),
        Amendment::Undo(Undo {
            of: latest.id.uid.0.clone(),
            to: target.number,
            skip_hooks: hooks == Hooks::Skip,
        }),
    ];
    let mut restored = Spec {
        template: frozen.clone(),
        ..request.spec.clone()
    };
    // Today's selector may not match the old template's labels. Then the old one returns too.
    if request.validate(&restored).is_err() {
        restored.selector = target.selector.clone();
        request.validate(&restored)?;
        amendments.push(Amendment::Selector(restored.selector.into()));
    }
    let triggers = triggers_after_undo(request, frozen);
    if triggers != spec.triggers {
        amendments.push(Amendment::Triggers(triggers));
    }
    let undone_images = images_of_undo(request);
    if !undone_images.is_empty() {
        amendments.push(Amendment::UndoneImages(undone_images));
    }

    let number = request.next_number();
    let revision = names::revision(name, number);
    let mut message = format!("Rolling back to revision {} as {revision}", target.number);
    message += hooks.ending();
    if spec.image_triggers().any(|trigger| trigger.automatic) {
        message += ", with its automatic image triggers turned off";
    }
    if !latest.tracked().has_config_maps_of(target.tracked()) {
        message += ", with the content that its ConfigMaps had, until they next change";
    }
    message += &what_stays(latest, target);
    message += &note_on_policy_for_undo(request);
    Ok(accepted(request.amend(amendments), number, message))
}

/// The images that an undo leaves behind in the tags whose triggers it, or an earlier undo,
/// has turned off.
fn images_of_undo(request: &Request) -> Labels {
    let mut images = request.config.undone_images();
    for entry in &request.config.status.images {
        let trigger = request.spec.trigger_of(&entry.container);
        if trigger.is_some_and(|trigger| trigger.automatic) || images.contains_key(&entry.container)
        {
            images.insert(
                entry.container.clone(),
                entry.tag_image.clone().unwrap_or_default(),
            );
        }
    }
    images
}

/// The tags whose automatic triggers an undo to `frozen` turns off, each with the image that it
/// would have to point to for those triggers to be turned on again without a new rollout.
pub fn tags_to_move_back(request: &Request, frozen: &Template) -> Vec<(String, String)> {
    let mut tags = vec![];
    for entry in &request.config.status.images {
        let trigger = request.spec.trigger_of(&entry.container);
        let outline = frozen.outline.as_ref().ok();
        if let Some(image) = outline.and_then(|outline| outline.image_of(&entry.container))
            && trigger.is_some_and(|trigger| trigger.automatic)
            && entry.tag_image.as_deref() != Some(image)
        {
            tags.push((entry.tag.clone(), image.to_owned()));
        }
    }
    tags.sort();
    tags.dedup();
    tags
}

/// Turns the image triggers off. Their tags still point to the images that are being undone,
/// and would bring those straight back.
fn triggers_after_undo(request: &Request, frozen: &Template) -> Vec<Trigger> {
    let outline = frozen.outline.as_ref().ok();
    let mut triggers = request.spec.triggers.clone();
    for trigger in &mut triggers {
        if let Some(params) = &mut trigger.image_change_params {
            let image = params
                .container_names
                .iter()
                .find_map(|name| outline?.image_of(name));
            params.last_triggered_image = image.unwrap_or_default().to_owned();
            params.automatic = false;
        }
    }
    triggers
}

/// The tracked content that an undo does not bring back, as an ending for its message.
fn what_stays(latest: &Revision, target: &Revision) -> String {
    let (now, then) = (latest.tracked(), target.tracked());
    let is_added = |name: &&String| !then.config_maps.contains_key(*name);
    let config_maps = now.config_maps.keys().filter(is_added);
    let has_changed = |name: &&String| {
        then.secrets
            .get(*name)
            .is_some_and(|it| it.hash != now.secrets[*name].hash)
    };
    let secrets = now.secrets.keys().filter(has_changed);
    let mut objects = Vec::from_iter(config_maps.map(|name| format!("the ConfigMap {name}")));
    objects.extend(secrets.map(|name| format!("the Secret {name}")));
    if objects.is_empty() {
        return String::new();
    }
    let objects = crate::text::quote(&objects.join(" or "));
    format!("; no old content of {objects} is kept, so that stays as it is")
}
