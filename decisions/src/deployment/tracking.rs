//! The ConfigMaps and Secrets that a Deployment's policy tracks. Each run records the content that it
//! began with.

use super::due::Asked;
use crate::api::{ContentKind, ContentReference, Template, Tracked, TrackedConfigMap};
use crate::core::policy::Obstacle;
use crate::core::tracked::{self, TrackedObjects};
use crate::core::{History, Situation};
use crate::observed::{Content, Observed, Revision, TrackedObject, last_good};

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
