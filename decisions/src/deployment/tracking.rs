//! Restarts a Deployment's pods when a ConfigMap or a Secret that its policy tracks has changed.
//!
//! Kubernetes compares a ReplicaSet's template with the Deployment's, so the pods cannot be given
//! copies. One annotation of the template starts the release instead, as a restart does. Each run
//! records the content that it began with.

use std::sync::Arc;

use chrono::TimeDelta;

use super::due::Asked;
use crate::api::{ContentKind, ContentReference, Template, Time, Tracked, TrackedConfigMap, after};
use crate::core::policy::Obstacle;
use crate::core::standing::{Hold, HoldKind};
use crate::core::tracked::{self, TrackedObjects};
use crate::core::{History, Situation};
use crate::observed::{Content, Deployment, Observed, Read, Revision, TrackedObject, last_good};
use crate::plan::{Action, Change, DeploymentEdit, Plan};

/// So many restarts within a minute show content that never stops changing. The next waits a minute.
const RESTLESS_RESTARTS: usize = 6;
const RESTLESS_PERIOD: TimeDelta = TimeDelta::minutes(1);
/// So many in a row that were replaced before they could end show the same.
const MAX_REPLACED: usize = 3;

/// The objects that a process has to follow. While the spec's template is refused, the pods that
/// serve may use others than it does.
pub fn references(seen: &Observed) -> Vec<ContentReference> {
    let Some(deployment) = &seen.deployment else {
        return vec![];
    };
    let Some(track) = tracked::track_of(seen, deployment.policy.as_deref()) else {
        return vec![];
    };
    let mut references = tracked::references_in(track, &deployment.spec.template);
    if let Some(serving) = last_good(seen.revisions.iter().map(AsRef::as_ref)) {
        // Its objects may have been pruned, and that holds no release back.
        let optional = |it| ContentReference {
            is_optional: true,
            ..it
        };
        let recorded = track.references_of(serving.tracked());
        tracked::add_references(&mut references, recorded.into_iter().map(optional));
    }
    references
}

/// How a Deployment's tracked objects stand.
pub struct Tracking<'a> {
    pub objects: TrackedObjects<'a>,
    /// The content that the latest run has rolled out, or has tried to.
    tried: Tracked,
    pub present: Tracked,
}

impl<'a> Tracking<'a> {
    pub fn of(situation: &Situation<'a>, asked: &Asked) -> Tracking<'a> {
        let objects = TrackedObjects::of(situation.seen, references(situation.seen));
        let tried = tried(&situation.history, asked);
        Tracking {
            present: record_of(&objects, &tried),
            objects,
            tried,
        }
    }

    /// Why no run can be made. The pods have no copy that would stand in for a missing ConfigMap.
    pub fn obstacle(&self) -> Option<Obstacle> {
        self.objects.obstacle(|_| false)
    }

    /// Such as `ConfigMap settings`.
    pub fn changed(&self) -> Vec<String> {
        tracked::changes(&self.tried, &self.present, false)
    }

    /// Whether some object differs from what the latest run has, or from what `serving` has.
    pub fn has_changed_since(&self, serving: Option<&Revision>) -> bool {
        let differs =
            |it: &Revision| !tracked::changes(it.tracked(), &self.present, false).is_empty();
        !self.changed().is_empty() || serving.is_some_and(differs)
    }

    /// The record for a run that starts pods with this template.
    pub fn record_for(&self, seen: &Observed, template: &Template) -> Tracked {
        let policy = seen.deployment.as_ref().and_then(|it| it.policy.as_deref());
        let track = tracked::track_of(seen, policy);
        let references = track.map_or(vec![], |it| tracked::references_in(it, template));
        record_of(&TrackedObjects::of(seen, references), &self.tried)
    }

    /// The record for a run that starts no pod. Some pod may have read what the latest run tried.
    /// But a password that went out with another template has yet to reach the pods that serve.
    pub fn record_for_return(&self, history: &History) -> Tracked {
        let mut record = self.tried.clone();
        if let (Some(latest), Some(serving)) = (history.latest(), history.serving())
            && latest.template != serving.template
        {
            record.secrets.extend(serving.tracked().secrets.clone());
        }
        record
    }
}

fn tried(history: &History, asked: &Asked) -> Tracked {
    let Some(latest) = history.latest() else {
        return Tracked::default();
    };
    let mut tried = latest.tracked().clone();
    let refused = asked.refused.as_ref().filter(|_| latest.is_refused());
    if let Some(serving) = refused.and_then(|it| it.other_template()) {
        let of_serving = serving.tracked().clone();
        for (name, entry) in of_serving.config_maps {
            tried.config_maps.entry(name).or_insert(entry);
        }
        // A password that went out with a refused template has yet to reach the pods that serve.
        if latest.template != serving.template {
            tried.secrets.extend(of_serving.secrets);
        }
    }
    tried
}

/// An object that is in the way counts as unchanged.
fn record_of(objects: &TrackedObjects, before: &Tracked) -> Tracked {
    let mut record = Tracked::default();
    for (reference, object) in (objects.0.iter()).filter(|it| it.0.kind == ContentKind::ConfigMap) {
        let name = &reference.name;
        let uncopied = |digest: &str| TrackedConfigMap {
            copy: name.clone(),
            content: digest.to_owned(),
            source: digest.to_owned(),
        };
        let entry = match object.map(|object| &object.content) {
            Some(Content::Digest(digest)) => Some(uncopied(digest)),
            Some(Content::Missing) if reference.is_optional => Some(uncopied("")),
            _ => before.config_maps.get(name).cloned(),
        };
        record
            .config_maps
            .extend(entry.map(|it| (name.clone(), it)));
    }
    objects.record_secrets(&mut record, before);
    let version = |(it, object): &(ContentReference, Option<&TrackedObject>)| {
        Some((
            format!("{}/{}", it.kind, it.name),
            (*object)?.id.version.0.clone(),
        ))
    };
    record.versions = objects.0.iter().filter_map(version).collect();
    record
}

/// For the time when no run is due, and nothing holds one back.
pub fn next(situation: &Situation, deployment: &Arc<Deployment>, tracking: &Tracking) -> Plan {
    let Some(latest) = situation.history.latest() else {
        return Plan::idle();
    };
    if !tracking.changed().is_empty() {
        return restart(deployment, situation.now);
    }
    update_record(situation.seen, deployment, latest, tracking).resting_on([Read::Revisions])
}

/// Kubernetes has one ReplicaSet for each template, so new pods need a template that differs.
pub fn restart(deployment: &Arc<Deployment>, now: Time) -> Plan {
    let edit = Action::EditDeployment {
        deployment: deployment.clone(),
        edits: vec![DeploymentEdit::ContentChanged(now)],
    };
    Plan::act(edit).resting_on([Read::Revisions])
}

/// Notes an object that has come to be tracked or no longer is, or a hash under a new key. None of
/// these restarts a pod.
fn update_record(
    seen: &Observed,
    deployment: &Deployment,
    latest: &Revision,
    tracking: &Tracking,
) -> Plan {
    let (stored, mut record) = (latest.tracked(), tracking.present.clone());
    let of_spec = tracking.record_for(seen, &deployment.spec.template);
    record.config_maps.retain(|name, _| {
        stored.config_maps.contains_key(name) || of_spec.config_maps.contains_key(name)
    });
    (record.secrets)
        .retain(|name, _| stored.secrets.contains_key(name) || of_spec.secrets.contains_key(name));
    if record == *stored {
        return Plan::idle();
    }
    Plan::change(latest, Change::Tracked(record))
}

/// If each change replaced the rollout under way, none would ever end.
pub fn hold_if_restless(history: &History, tracking: &Tracking, now: Time) -> Option<Hold> {
    let latest = history.latest()?;
    let restarts = history
        .iter()
        .rev()
        .skip(1)
        .take_while(|it| it.template == latest.template);
    let restarts = Vec::from_iter(restarts.take(RESTLESS_RESTARTS));
    let are_frequent = (restarts.get(RESTLESS_RESTARTS - 1))
        .is_some_and(|it| latest.created < after(it.created, RESTLESS_PERIOD));
    let replaced = restarts.iter().take_while(|it| it.is_superseded()).count();
    // One that waits for a person, or is in trouble, would not end by itself if it were left alone.
    let would_end = !latest.awaits_approval() && latest.attempt.trouble.is_none();
    let is_restless = are_frequent || (replaced >= MAX_REPLACED && would_end);
    let calm_at = after(latest.created, RESTLESS_PERIOD);
    let changed = tracking.changed().join(", ");
    if !is_restless || changed.is_empty() || (now >= calm_at && !latest.phase.is_in_progress()) {
        return None;
    }
    let message = format!(
        "{changed} keeps changing, so the next release waits a minute, and for {} to end",
        latest.id.name
    );
    let hold = Hold::new(HoldKind::MoreChanges, message);
    Some(if now < calm_at {
        hold.until(calm_at)
    } else {
        hold
    })
}
