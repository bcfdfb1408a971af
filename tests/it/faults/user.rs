//! Someone who will not leave a config alone.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;
use testbed::Api;

use super::history::{Phase, Revision, Role, State, Strategy};
use super::reading::{CANCELLED, DEPLOYER_FOR, version};
use super::recorder::Recorder;
use crate::kit::{Config, HOLD, PHASE, REASON, Value, config, hook, json, wait_until};

const SLOW: &str = "simulated/slow";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter)]
pub enum Act {
    Edit,
    /// Goes back to the template before.
    Revert,
    Scale,
    Pause,
    Resume,
    Cancel,
    Retry,
    DeleteDeployer,
}

/// The URL paths of a namespace's collections.
#[derive(Clone)]
pub struct Paths {
    pub configs: String,
    pub revisions: String,
    pub pods: String,
}

pub struct User<'a> {
    pub name: String,
    pub strategy: Strategy,
    /// The versions that its retries wrote.
    pub retries: BTreeSet<u64>,
    desk: Desk<'a>,
    rng: Rng,
    edits: u32,
    spec: Config,
    previous: Option<Config>,
}

/// What every user of a run works with.
#[derive(Clone)]
pub struct Desk<'a> {
    pub api: Api,
    pub paths: Paths,
    pub recorder: &'a Recorder,
    pub deployer_kubeconfig: &'a Path,
}

impl<'a> User<'a> {
    /// Creates the config.
    pub fn new(name: String, strategy: Strategy, desk: Desk<'a>, rng: Rng) -> User<'a> {
        let spec = config(&name);
        let mut user = User {
            name,
            strategy,
            retries: BTreeSet::new(),
            desk,
            rng,
            edits: 0,
            spec,
            previous: None,
        };
        user.spec = user.invent();
        user.apply(2, false);
        user
    }

    /// Lets the rollout get somewhere, and then does something to it.
    pub fn meddle(&mut self) -> Act {
        let patience = if self.rng.u32(..100) < 45 {
            15_000
        } else {
            self.rng.u64(..1500)
        };
        let until = Instant::now() + Duration::from_millis(patience);
        wait_until("the user's turn", || {
            let state = self.state();
            let is_over = |it: &Revision| !it.is_active() && it.frozen.image == state.config.image;
            let is_stuck = state.config.paused && patience > 1500;
            Instant::now() >= until || is_stuck || state.latest().is_some_and(is_over)
        });
        std::thread::sleep(Duration::from_millis(self.rng.u64(..300)));
        let state = self.state();
        let act = self.choose(&state);
        self.perform(act, &state);
        act
    }

    /// A paused rollout has no deadline, so nothing is promised of it.
    pub fn leave(&mut self) {
        self.perform(Act::Resume, &self.state());
    }

    fn state(&self) -> State {
        self.desk.recorder.state(&self.name)
    }

    fn choose(&mut self, state: &State) -> Act {
        let (paused, phase) = (state.config.paused, state.latest().map(|it| it.phase));
        let odds = [
            (Act::Edit, 8, true),
            (Act::Revert, 1, self.previous.is_some()),
            (Act::Scale, 3, true),
            (Act::Pause, 2, !paused),
            (Act::Resume, 20, paused),
            (
                Act::Cancel,
                5,
                state
                    .latest()
                    .is_some_and(|it| it.is_active() && !it.cancelled),
            ),
            (Act::Retry, 8, !paused && phase == Some(Phase::Failed)),
            (
                Act::DeleteDeployer,
                6,
                state.live_pods().any(|pod| pod.role == Role::Deployer),
            ),
        ];
        let open = odds.into_iter().filter(|(.., is_open)| *is_open);
        let lots: Vec<_> = open
            .flat_map(|(act, weight, _)| vec![act; weight])
            .collect();
        self.rng.choice(lots).unwrap()
    }

    fn perform(&mut self, act: Act, state: &State) {
        let (mut replicas, mut paused) = (state.config.replicas, state.config.paused);
        let revision = format!("{}-{}", self.name, state.latest().map_or(0, |it| it.number));
        let Desk { api, paths, .. } = self.desk.clone();
        match act {
            Act::Edit | Act::Revert => {
                let next = self
                    .previous
                    .take()
                    .filter(|_| act == Act::Revert)
                    .unwrap_or_else(|| self.invent());
                self.previous = Some(std::mem::replace(&mut self.spec, next));
            }
            Act::Scale => replicas = (replicas + self.rng.u32(1..5)) % 5,
            Act::Pause | Act::Resume => paused = act == Act::Pause,
            // Like `oc`, these two name no version, so a cancel can land on a rollout that has just ended.
            Act::Cancel => {
                self.annotate(
                    &revision,
                    json!({CANCELLED: "true", REASON: "cancelled by the user"}),
                );
                return;
            }
            Act::Retry => {
                let selected = format!(
                    "{}?labelSelector={DEPLOYER_FOR}={revision}&gracePeriodSeconds=0",
                    paths.pods
                );
                api.delete(&selected).unwrap();
                let written = self.annotate(
                    &revision,
                    json!({PHASE: "New", CANCELLED: null, REASON: null}),
                );
                return self.retries.extend(written);
            }
            Act::DeleteDeployer => {
                unless_gone(api.delete(&format!("{}/{revision}-deploy", paths.pods)));
                return;
            }
        }
        self.apply(replicas, paused);
    }

    fn apply(&self, replicas: u32, paused: bool) {
        let config = self
            .spec
            .clone()
            .replicas(replicas)
            .spec(json!({"paused": paused}));
        let written = self
            .desk
            .api
            .apply(
                &format!("{}/{}", self.desk.paths.configs, self.name),
                &config.0,
            )
            .unwrap();
        self.desk.recorder.await_version(version(&written));
    }

    fn annotate(&self, revision: &str, annotations: Value) -> Option<u64> {
        let path = format!("{}/{revision}", self.desk.paths.revisions);
        let written = unless_gone(
            self.desk
                .api
                .patch(&path, &json!({"metadata": {"annotations": annotations}})),
        )?;
        self.desk.recorder.await_version(version(&written));
        Some(version(&written))
    }

    /// A new template, with its own executor, hooks and luck.
    fn invent(&mut self) -> Config {
        self.edits += 1;
        let rng = &mut self.rng;
        let executor = if rng.bool() { "Pod" } else { "Controller" };
        let (tag, timeout, held) = match rng.u32(..100) {
            0..10 => ("never-ready", 2, ""),
            10..20 if executor == "Pod" => ("1", 1, "start"),
            // About as long as a start takes, so that the two race.
            20..40 => ("1", 1, ""),
            _ => ("1", 30, ""),
        };
        let mut some_hook = || match rng.u32(..100) {
            0..15 => hook("Abort", &["true"]),
            15..18 => hook("Abort", &["exit", "1"]),
            18..22 => hook("Ignore", &["exit", "1"]),
            22..26 => hook("Retry", &["fail-times", "1"]),
            _ => Value::Null,
        };
        let mut params =
            json!({"timeoutSeconds": timeout, "pre": some_hook(), "post": some_hook()});
        let config = match self.strategy {
            Strategy::Rolling { surge, unavailable } => {
                params["maxSurge"] = json!(format!("{surge}%"));
                params["maxUnavailable"] = json!(format!("{unavailable}%"));
                config(&self.name).rolling(params)
            }
            Strategy::Recreate => {
                params["mid"] = some_hook();
                config(&self.name).recreate(params)
            }
        };
        let mut slowness = |most| if rng.bool() { 0 } else { rng.u32(..most) }.to_string();
        let annotations = json!({HOLD: held, SLOW: slowness(1500), "simulated/kubeconfig": self.desk.deployer_kubeconfig});
        config
            .strategy(json!({"executor": executor, "annotations": annotations}))
            .spec(json!({"revisionHistoryLimit": 2, "template": {"metadata": {"annotations": {SLOW: slowness(500)}}}}))
            .container(json!({"image": format!("localhost/app{}:{tag}", self.edits)}))
    }
}

fn unless_gone(reply: testbed::Reply) -> Option<Value> {
    match reply {
        Err(refusal) if refusal.code == 404 => None,
        reply => Some(reply.unwrap()),
    }
}
