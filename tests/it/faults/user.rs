//! A simulated user, who edits, scales, pauses, cancels and retries one config at random.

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
    context: Context<'a>,
    rng: Rng,
    edits: u32,
    spec: Config,
    previous: Option<Config>,
}

/// What every user of a run works with.
#[derive(Clone)]
pub struct Context<'a> {
    pub api: Api,
    pub paths: Paths,
    pub recorder: &'a Recorder,
    pub deployer_kubeconfig: &'a Path,
}

impl<'a> User<'a> {
    /// Creates the config.
    pub fn new(name: String, strategy: Strategy, context: Context<'a>, rng: Rng) -> User<'a> {
        let spec = config(&name);
        let mut user = User {
            name,
            strategy,
            retries: BTreeSet::new(),
            context,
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
    pub fn interfere(&mut self) -> Act {
        let awaits_the_end = self.rng.u32(..100) < 45;
        let wait_millis = if awaits_the_end {
            15_000
        } else {
            self.rng.u64(..1500)
        };
        let until = Instant::now() + Duration::from_millis(wait_millis);
        wait_until("the user's turn", || {
            let state = self.state();
            let is_over =
                |it: &Revision| !it.is_in_progress() && it.frozen.image == state.config.image;
            let is_stuck = state.config.paused && awaits_the_end;
            Instant::now() >= until || is_stuck || state.latest().is_some_and(is_over)
        });
        std::thread::sleep(Duration::from_millis(self.rng.u64(..300)));
        let state = self.state();
        let act = self.choose(&state);
        self.perform(act, &state);
        act
    }

    /// Resumes the config, because a paused rollout has no deadline and would never end.
    pub fn leave(&mut self) {
        self.perform(Act::Resume, &self.state());
    }

    fn state(&self) -> State {
        self.context.recorder.state(&self.name)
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
                    .is_some_and(|it| it.is_in_progress() && !it.cancelled),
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
        let Context { api, paths, .. } = self.context.clone();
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
            // Like `oc`, Cancel and Retry send no resourceVersion, so a cancel can land on a
            // rollout that has just ended.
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
            .context
            .api
            .apply(
                &format!("{}/{}", self.context.paths.configs, self.name),
                &config.0,
            )
            .unwrap();
        self.context.recorder.await_version(version(&written));
    }

    fn annotate(&self, revision: &str, annotations: Value) -> Option<u64> {
        let path = format!("{}/{revision}", self.context.paths.revisions);
        let written = unless_gone(
            self.context
                .api
                .patch(&path, &json!({"metadata": {"annotations": annotations}})),
        )?;
        self.context.recorder.await_version(version(&written));
        Some(version(&written))
    }

    /// A new template, with a random executor, hooks, timeout and speed of its pods.
    fn invent(&mut self) -> Config {
        self.edits += 1;
        let rng = &mut self.rng;
        let executor = if rng.bool() { "Pod" } else { "Controller" };
        let (tag, timeout, held) = match rng.u32(..100) {
            0..10 => ("never-ready", 2, ""),
            10..20 if executor == "Pod" => ("1", 1, "start"),
            // A deployer takes about this long to start, so its start races with the timeout.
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
        let annotations = json!({
            HOLD: held,
            SLOW: slowness(1500),
            "simulated/kubeconfig": self.context.deployer_kubeconfig,
        });
        config
            .strategy(json!({"executor": executor, "annotations": annotations}))
            .spec(json!({
                "revisionHistoryLimit": 2,
                "template": {"metadata": {"annotations": {SLOW: slowness(500)}}},
            }))
            .container(json!({"image": format!("localhost/app{}:{tag}", self.edits)}))
    }
}

fn unless_gone(reply: testbed::Reply) -> Option<Value> {
    match reply {
        Err(refusal) if refusal.code == 404 => None,
        reply => Some(reply.unwrap()),
    }
}
