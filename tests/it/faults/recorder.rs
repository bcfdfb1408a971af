//! Watches the API server directly, past the proxy, and keeps every version of every object.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::{Mutex, MutexGuard};
use testbed::Recording;

use super::history::{Event, State};
use super::reading;
use super::tally::Tally;
use crate::kit::{Object, Project, config, json, wait_until};

const MARKER: &str = "marker";

pub struct Recorder {
    recordings: [Recording; 3],
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    events: BTreeMap<String, Vec<Event>>,
    states: BTreeMap<String, State>,
    versions: BTreeSet<u64>,
    tally: Tally,
}

impl Recorder {
    pub fn start(project: &Project) -> Recorder {
        Recorder {
            recordings: ["dc", "rc", "pods"].map(|it| project.record(it)),
            seen: Mutex::default(),
        }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        let mut guard = self.seen.lock();
        let seen = &mut *guard;
        for change in self.recordings.iter().flat_map(Recording::drain) {
            seen.versions.insert(reading::version(&change.object));
            if change.object.name() != MARKER {
                let (config, event) = reading::event(&change);
                let state = seen.states.entry(config.clone()).or_default();
                seen.tally.observe(state, &event);
                state.apply(&event);
                seen.events.entry(config).or_default().push(event);
            }
        }
        guard
    }

    pub fn state(&self, config: &str) -> State {
        self.seen().states.get(config).cloned().unwrap_or_default()
    }

    pub fn tally(&self) -> Tally {
        self.seen().tally.clone()
    }

    pub fn await_version(&self, version: u64) {
        wait_until("the recorder to catch up", || {
            self.seen().versions.contains(&version)
        });
    }

    /// Each config's events up to now. A marker object of each kind shows when its watch has caught
    /// up. All three kinds are stored in one etcd, so their resourceVersions give one order.
    pub fn finish(self, project: &Project) -> BTreeMap<String, Vec<Event>> {
        let marker = config(MARKER).spec(json!({"paused": true})).0;
        let (metadata, template) = (&marker["metadata"], &marker["spec"]["template"]);
        let markers = [
            project.post("dc", marker.clone()),
            project.post(
                "rc",
                json!({"metadata": metadata, "spec": {"replicas": 0, "template": template}}),
            ),
            project.post(
                "pods",
                json!({"metadata": metadata, "spec": template["spec"]}),
            ),
        ];
        markers
            .iter()
            .for_each(|marker| self.await_version(reading::version(marker)));
        let mut events = self.seen.into_inner().events;
        for events in events.values_mut() {
            events.retain(|event| event.version < reading::version(&markers[0]));
            events.sort_by_key(|event| event.version);
        }
        events
    }
}
