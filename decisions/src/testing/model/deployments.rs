//! The same stories for a guarded Deployment, beside Kubernetes' own controller.

use serde_json::json;

use super::audit::Promise;
use super::bugs::{Bug, assert_caught};
use super::checker::{assert_all_hold, assert_holds};
use super::scenario::{ANY, Fault, Scenario, TIMEOUT};
use super::stories::*;
use super::user::Request::*;
use super::witnesses::Witness::*;
use super::world::World;
use super::{gates, policies};
use crate::observed::{Kind, Observed};
use crate::plan::{Action, Creation};
use crate::testing::fixtures::{self, DEPLOYMENT};

impl World {
    /// Kubernetes has rolled it out, and rolloutd has adopted that as `web-1`.
    pub fn create_deployment(&mut self) {
        let bounds = self.scenario.rolling_bounds();
        let bounds = bounds.map(|(surge, dip)| json!({"maxSurge": surge, "maxUnavailable": dip}));
        let spec = json!({
            "replicas": self.scenario.replicas,
            "progressDeadlineSeconds": TIMEOUT.num_seconds(),
            "strategy": {"rollingUpdate": bounds},
        });
        let mut adopted = fixtures::World::guarded(json!({}), spec);
        let progressing =
            json!({"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"});
        adopted.patch(DEPLOYMENT, json!({"status": {"conditions": [progressing]}}));
        for (kind, name) in [
            (Kind::Deployment, DEPLOYMENT),
            (Kind::ReplicaSet, "replicaset/web-first"),
            (Kind::Run, "web-1"),
        ] {
            let mut object = adopted.json(name).clone();
            // Here an object's uid is its name.
            if let Some(owner) = object.pointer_mut("/metadata/ownerReferences/0/uid") {
                *owner = json!("web");
            }
            self.server.create(kind, &object);
        }
    }
}

impl Bug {
    pub fn distort_deployment(self, seen: &Observed, action: &mut Action) {
        match (self, action) {
            (Bug::CreatesUnfencedSet, Action::Create(Creation::ReplicaSet { marks, .. })) => {
                marks.fence = None;
            }
            (Bug::NeverHoldsGenerationBack, Action::SetDeploymentStatus { status, .. }) => {
                status.observed_generation = seen.deployment.as_ref().unwrap().generation;
            }
            _ => {}
        }
    }
}

const RESTART: Scenario = Scenario {
    name: "cancel, restart",
    script: &[Cancel, Restart],
    reaches: &[Cancelled, ThirdCompleted],
    ..SURGE
};
const REVERT_TO_SERVING: Scenario = Scenario {
    name: "revert to what serves",
    script: &[Image(1)],
    reaches: &[Superseded, ThirdCompleted],
    ..SURGE
};
const SCALE_AFTER_FAILURE: Scenario = Scenario {
    name: "rollback, scale",
    broken: Some(2),
    script: &[Scale(2)],
    reaches: &[NoProgress],
    ..SURGE
};
const OWN: [Scenario; 3] = [RESTART, REVERT_TO_SERVING, SCALE_AFTER_FAILURE];

fn with_a_user() -> impl Iterator<Item = Scenario> {
    // Without its policy, a Deployment is Kubernetes' again.
    let keeps_policy = |it: &Scenario| !it.script.contains(&RemovePolicy);
    let of_policies = policies::WITH_REQUESTS.into_iter().filter(keeps_policy);
    let stories = OWN
        .into_iter()
        .chain(WITH_REQUESTS)
        .chain(SCALED_WHILE_HELD);
    stories.chain(of_policies).map(Scenario::guarded)
}

#[test]
fn rollouts_rollbacks_and_hooks_survive_any_one_fault() {
    for story in [SURGE, RECREATE, ROLLBACK, PRE_HOOK] {
        assert_holds(story.guarded().under(&[ANY]));
    }
}

#[test]
fn steps_and_gates_survive_a_crash() {
    for story in [
        policies::CANARY,
        policies::BLUE_GREEN,
        gates::SHORT_PAUSE,
        gates::THRESHOLD,
    ] {
        assert_holds(story.guarded().under(&[&[Fault::Crash]]));
    }
}

#[test]
fn a_user_may_step_in_at_any_moment() {
    assert_all_hold(with_a_user());
}

#[test]
#[ignore = "takes minutes"]
fn soak_with_any_one_fault() {
    let steps = [
        policies::BY_PODS,
        policies::CANARY,
        policies::BLUE_GREEN,
        gates::FAULTY_COMPARISON,
    ];
    let stories = UNATTENDED.into_iter().chain(steps).map(Scenario::guarded);
    assert_all_hold(stories.chain(with_a_user()).map(|it| it.under(&[ANY])));
}

#[test]
fn a_gap_in_the_fences_is_caught() {
    let story = SURGE.guarded().under(&[&[Fault::Stall]]);
    assert_caught(
        Bug::CreatesUnfencedSet,
        Promise::OnlyAdmittedTemplatesRun,
        story,
    );
}

#[test]
fn counts_that_pass_for_success_before_the_post_hook_are_caught() {
    let story = POST_HOOK.guarded();
    assert_caught(
        Bug::NeverHoldsGenerationBack,
        Promise::ReadyMeansComplete,
        story,
    );
}
