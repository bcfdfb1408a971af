//! What became of one config, its revisions and its pods, in the order in which etcd stored it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

pub type Time = chrono::DateTime<chrono::Utc>;

#[derive(Clone, Debug)]
pub struct History {
    pub strategy: Strategy,
    pub events: Vec<Event>,
    /// The versions that a user's retries wrote.
    pub retries: BTreeSet<u64>,
}

#[derive(Clone, Copy, Debug)]
pub enum Strategy {
    /// In percent.
    Rolling {
        surge: u32,
        unavailable: u32,
    },
    Recreate,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub version: u64,
    /// When the watch delivered it, which is no earlier than the write.
    pub seen_at: Time,
    pub deleted: bool,
    pub subject: Subject,
}

#[derive(Clone, Debug)]
pub enum Subject {
    Config(Config),
    Revision(Revision),
    Pod(Pod),
}

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub generation: u64,
    pub replicas: u32,
    pub paused: bool,
    /// It identifies the template, because every template in a run has a different image.
    pub image: String,
}

#[derive(Clone, Debug, Default)]
pub struct Revision {
    pub number: u64,
    pub phase: Phase,
    pub replicas: u32,
    /// The count in its status, which lags behind the pods themselves.
    pub available: u32,
    pub cancelled: bool,
    pub attempt: Attempt,
    pub progress: Progress,
    pub created: Time,
    pub frozen: Frozen,
}

#[derive(Clone, Debug, Default)]
pub struct Frozen {
    pub generation: u64,
    pub image: String,
    pub executor: Executor,
    pub timeout_seconds: i64,
    pub hooks: BTreeMap<Stage, Policy>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum Phase {
    #[default]
    New,
    Pending,
    Running,
    Complete,
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum Executor {
    #[default]
    Pod,
    Controller,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Pre,
    Mid,
    Post,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Policy {
    Abort,
    Retry,
    Ignore,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Attempt {
    pub retries: u32,
    pub started_at: Option<Time>,
    pub outcome: Option<Outcome>,
    pub replacement: Option<Replacement>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Replacement {
    pub number: u32,
    pub wanted_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Complete,
    Cancelled,
    Superseded,
    DeployerNotCreated,
    DeployerNotStarted,
    DeployerLost,
    DeployerFailed,
    NoProgress,
    HookFailed,
    UnrelatedPod,
    Unreadable,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub at: Option<Time>,
    pub hooks: BTreeMap<Stage, HookRun>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct HookRun {
    pub outcome: Option<serde::de::IgnoredAny>,
}

#[derive(Clone, Debug, Default)]
pub struct Pod {
    pub uid: String,
    pub revision: u64,
    pub role: Role,
    pub attempt_id: AttemptId,
    pub phase: PodPhase,
    pub ready: bool,
    pub terminating: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    App,
    Deployer,
    Hook(Stage),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct AttemptId {
    pub retries: u32,
    pub replacements: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum PodPhase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
}

impl Revision {
    pub fn is_in_progress(&self) -> bool {
        self.phase < Phase::Complete
    }

    pub fn attempt_id(&self) -> AttemptId {
        AttemptId {
            retries: self.attempt.retries,
            replacements: self.attempt.replacement.map_or(0, |it| it.number),
        }
    }

    pub fn has_outcome_of(&self, stage: Stage) -> bool {
        self.progress
            .hooks
            .get(&stage)
            .is_some_and(|run| run.outcome.is_some())
    }
}

#[derive(Clone, Debug, Default)]
pub struct State {
    pub config: Config,
    pub revisions: BTreeMap<u64, Revision>,
    pub pods: BTreeMap<String, Pod>,
}

impl State {
    pub fn apply(&mut self, event: &Event) {
        match (event.subject.clone(), event.deleted) {
            (Subject::Config(config), _) => self.config = config,
            (Subject::Revision(revision), false) => {
                drop(self.revisions.insert(revision.number, revision))
            }
            (Subject::Revision(revision), true) => drop(self.revisions.remove(&revision.number)),
            (Subject::Pod(pod), false) => drop(self.pods.insert(pod.uid.clone(), pod)),
            (Subject::Pod(pod), true) => drop(self.pods.remove(&pod.uid)),
        }
    }

    pub fn latest(&self) -> Option<&Revision> {
        self.revisions.values().next_back()
    }

    /// The pods that have not finished, including terminating ones.
    pub fn live_pods(&self) -> impl Iterator<Item = &Pod> {
        self.pods
            .values()
            .filter(|pod| pod.phase == PodPhase::Pending || pod.phase == PodPhase::Running)
    }

    /// How many of the application's pods the revision has, and how many are ready. Terminating
    /// ones do not count.
    pub fn pods_of(&self, revision: &Revision) -> (u32, u32) {
        let pods = self
            .live_pods()
            .filter(|it| it.role == Role::App && it.revision == revision.number);
        let pods: Vec<_> = pods.filter(|it| !it.terminating).collect();
        let ready = pods.iter().filter(|it| it.ready).count();
        (pods.len() as u32, ready as u32)
    }
}

/// One write, and the states on either side of it.
pub struct Step<'a> {
    pub before: State,
    pub event: &'a Event,
    pub after: State,
}

impl Step<'_> {
    /// The revision as it was and as it is, if the write changed one.
    pub fn revised(&self) -> Option<(&Revision, &Revision)> {
        let Subject::Revision(new) = &self.event.subject else {
            return None;
        };
        Some((self.before.revisions.get(&new.number)?, new))
    }

    pub fn new_pod(&self) -> Option<&Pod> {
        let Subject::Pod(pod) = &self.event.subject else {
            return None;
        };
        (!self.before.pods.contains_key(&pod.uid)).then_some(pod)
    }
}

impl History {
    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        self.events.iter().scan(State::default(), |state, event| {
            let before = state.clone();
            state.apply(event);
            Some(Step {
                before,
                event,
                after: state.clone(),
            })
        })
    }

    pub fn end(&self) -> State {
        let mut state = State::default();
        self.events.iter().for_each(|event| state.apply(event));
        state
    }
}
