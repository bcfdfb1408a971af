//! Every version of one config's objects, in the order in which etcd stored them. It shares no code
//! with the product, so the two cannot share a mistake.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use testbed::Change;

use super::deployments::Deployments;
use crate::faults::history::Time;
use crate::faults::reading::version;
use crate::kit::*;

pub const DRAIN_SECONDS: i64 = 2;

#[derive(Default)]
pub struct History(pub Vec<Change>);

/// The objects that exist, by kind and name.
#[derive(Clone, Default)]
pub struct State<'a>(BTreeMap<(&'a str, &'a str), &'a Value>);

/// One write, and the states on either side of it.
pub struct Step<'a> {
    pub before: State<'a>,
    pub after: State<'a>,
    /// The object as it was, and as it is. Both are null if it was created or deleted.
    pub old: &'a Value,
    pub new: &'a Value,
    /// When the watch delivered it, which is no earlier than the write.
    pub seen_at: Time,
    /// The revisions that have had no requests for a drain.
    pub drained: BTreeSet<&'a str>,
}

#[derive(Clone, Copy)]
pub struct Revision<'a>(pub &'a Value);

impl History {
    /// Every name begins with its config's, which has no hyphen.
    pub fn of_each_config(changes: impl Iterator<Item = Change>) -> BTreeMap<String, History> {
        let mut changes = Vec::from_iter(changes);
        changes.sort_by_key(|change| version(&change.object));
        let mut histories = BTreeMap::<_, History>::new();
        let mut deployments = Deployments::default();
        for change in changes.into_iter().flat_map(|it| deployments.translate(it)) {
            let config = change.object.name().split('-').next().unwrap().to_owned();
            histories.entry(config).or_default().0.push(change);
        }
        histories
    }

    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        // For each revision without requests, the first record of a drain since it has had any.
        let mut drains = BTreeMap::<&str, Vec<&Value>>::new();
        self.0.iter().scan(State::default(), move |state, change| {
            let (before, object) = (state.clone(), &change.object);
            let is_over =
                |records: &Vec<&Value>| records.iter().all(|it| has_drained(it, change.seen_at));
            let drained = drains.iter().filter(|(_, records)| is_over(records));
            let drained = drained.map(|(revision, _)| *revision).collect();
            let key = (object.text("/kind"), object.name());
            let old = if change.deleted {
                state.0.remove(&key)
            } else {
                state.0.insert(key, object)
            };
            let (old, new) = match old.filter(|_| !change.deleted) {
                Some(old) => (old, object),
                None => (&Value::Null, &Value::Null),
            };
            let (after, seen_at) = (state.clone(), change.seen_at);
            let steering = Vec::from_iter(state.all("HTTPRoute").chain(state.live()));
            let is_settled = steering
                .iter()
                .all(|it| it.record("rolloutd.dev/routing")["settledAt"].is_string());
            for name in state.revisions().map(|it| it.0.name()) {
                if state.with_requests().is_empty() || state.with_requests().contains(name) {
                    drains.remove(name);
                } else if is_settled {
                    drains.entry(name).or_insert_with(|| steering.clone());
                }
            }
            Some(Step {
                before,
                after,
                old,
                new,
                seen_at,
                drained,
            })
        })
    }

    pub fn end(&self) -> State<'_> {
        self.steps()
            .last()
            .map(|step| step.after)
            .unwrap_or_default()
    }

    /// Of each rollout that has ended.
    pub fn outcomes(&self) -> Vec<String> {
        let revisions = self
            .0
            .iter()
            .map(|it| &it.object)
            .filter(|it| it["kind"] == "ReplicationController");
        let outcomes = revisions.filter_map(|it| Some((it.name(), Revision(it).outcome()?)));
        BTreeMap::from_iter(outcomes).into_values().collect()
    }
}

impl<'a> Step<'a> {
    pub fn revised(&self) -> Option<(Revision<'a>, Revision<'a>)> {
        (self.new["kind"] == "ReplicationController")
            .then_some((Revision(self.old), Revision(self.new)))
    }
}

impl<'a> State<'a> {
    pub fn all(&self, kind: &'a str) -> impl Iterator<Item = &'a Value> + use<'a, '_> {
        self.0
            .iter()
            .filter(move |((other, _), _)| *other == kind)
            .map(|(_, object)| *object)
    }

    pub fn config(&self) -> &'a Value {
        self.all("DeploymentConfig").next().unwrap_or(&Value::Null)
    }

    pub fn revisions(&self) -> impl Iterator<Item = Revision<'a>> + use<'a, '_> {
        self.all("ReplicationController").map(Revision)
    }

    pub fn live(&self) -> Option<&'a Value> {
        self.all("Service").find(|it| it.name().ends_with("-live"))
    }

    /// Whether the route sends the Service any requests.
    pub fn is_routed(&self, service: &str) -> bool {
        let mut backends = self
            .all("HTTPRoute")
            .flat_map(|it| it.list("/spec/rules/0/backendRefs"));
        backends.any(|it| it["name"] == service && it["weight"] != 0)
    }

    /// The revisions that the live Service or the route name for requests.
    pub fn with_requests(&self) -> BTreeSet<&'a str> {
        let services = self.all("Service");
        let in_use =
            services.filter(|it| it.name().ends_with("-live") || self.is_routed(it.name()));
        in_use
            .filter_map(|it| it["spec"]["selector"]["deployment"].as_str())
            .collect()
    }

    pub fn has_ready_pod(&self, revision: &str) -> bool {
        self.all("Pod").any(|pod| {
            pod["metadata"]["labels"]["deployment"] == revision
                && pod["metadata"]["deletionTimestamp"].is_null()
                && pod.condition("Ready")["status"] == "True"
        })
    }
}

/// Whether a drain has passed since the Service or the route took its present weights. The write
/// that changes them has to remove the time, and [`super::promises`] checks that too.
pub fn has_drained(object: &Value, now: Time) -> bool {
    let record = object.record("rolloutd.dev/routing");
    match record["settledAt"].as_str() {
        Some(at) => now >= at.parse::<Time>().unwrap() + TimeDelta::seconds(DRAIN_SECONDS),
        None => record["writtenFor"].is_null(),
    }
}

impl Revision<'_> {
    pub fn number(self) -> u64 {
        self.0.name().rsplit_once('-').unwrap().1.parse().unwrap()
    }

    pub fn replicas(self) -> u64 {
        self.0["spec"]["replicas"].as_u64().unwrap()
    }

    pub fn is_in_progress(self) -> bool {
        !["Complete", "Failed"].contains(&self.0.phase())
    }

    pub fn outcome(self) -> Option<String> {
        let attempt = self.0.record("rolloutd.dev/attempt");
        attempt["outcome"].as_str().map(str::to_owned)
    }

    pub fn steps(self) -> Value {
        self.0.record("rolloutd.dev/progress")["steps"].take()
    }
}
