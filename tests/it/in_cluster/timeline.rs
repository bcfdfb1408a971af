//! What happened around the requests that failed.

use chrono::{DateTime, Utc};
use testbed::{Answer, Change, Recording};

use crate::kit::*;

type Summary = fn(&Value) -> String;

const KINDS: [(&str, Summary); 4] = [
    ("httproutes", route),
    ("services", service),
    ("endpointslices", endpoints),
    ("rc", revision),
];

pub struct Timeline([Recording; 4]);

impl Timeline {
    pub fn start(project: &Project) -> Timeline {
        Timeline(KINDS.map(|(kind, _)| project.record(kind)))
    }

    /// Each change of the routing or of the answers, in the order in which the test saw them.
    pub fn with(&self, answers: &[Answer]) -> String {
        let mut lines: Vec<(DateTime<Utc>, String)> = Vec::new();
        for ((kind, summary), recording) in KINDS.iter().zip(&self.0) {
            let describe = |change: &Change| {
                let state = match change.deleted {
                    true => "is deleted".to_owned(),
                    false => summary(&change.object),
                };
                let line = format!("{kind}/{} {state}", change.object.name());
                (change.seen_at, line)
            };
            let mut changes: Vec<_> = recording.changes().iter().map(describe).collect();
            changes.dedup_by(|a, b| a.1 == b.1);
            lines.extend(changes);
        }
        let failures: Vec<_> = answers.iter().filter(|it| it.outcome.is_err()).collect();
        for burst in failures.chunk_by(|a, b| (b.at - a.at).num_seconds() < 1) {
            let Answer { at, outcome } = burst[0];
            let count = burst.len();
            lines.push((*at, format!("{count} requests FAIL, from {outcome:?} on")));
        }
        lines.sort_by_key(|(at, _)| *at);
        let stamped = lines
            .iter()
            .map(|(at, line)| format!("{} {line}\n", at.format("%T%.3f")));
        stamped.collect()
    }
}

fn route(route: &Value) -> String {
    let backends = route.list("/spec/rules/0/backendRefs").iter();
    let backends: Vec<_> = backends
        .map(|it| format!("{}={}", it.text("/name"), it["weight"]))
        .collect();
    format!("sends to {}", backends.join(" "))
}

fn service(service: &Value) -> String {
    format!("selects {}", service["spec"]["selector"])
}

fn endpoints(slice: &Value) -> String {
    let ready: Vec<_> = (slice.list("/endpoints").iter())
        .filter(|it| it["conditions"]["ready"] == true)
        .map(|it| it.text("/targetRef/name"))
        .collect();
    format!("has {ready:?} ready")
}

fn revision(rc: &Value) -> String {
    format!("is {}, and wants {}", rc.phase(), rc["spec"]["replicas"])
}
