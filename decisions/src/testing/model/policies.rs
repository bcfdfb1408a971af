//! The stories of rollouts under a policy, and the searches of them.

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::audit::Promise;
use super::bugs::{Bug, assert_caught};
use super::checker::{assert_all_hold, assert_holds};
use super::gates::Gating;
use super::scenario::{ANY, Fault, Scenario};
use super::stories::SURGE;
use super::user::Request::*;
use super::witnesses::Witness::*;
use super::world::World;
use crate::api::{Amount, DEFAULT_DRAIN, Executor, HookStage, Router, Step, Weight, keys};
use crate::observed::Kind;
use crate::testing::fixtures::{blue_green, routed};
use crate::wire::Watch;

pub const DRAIN: TimeDelta = TimeDelta::seconds(DEFAULT_DRAIN.0 as i64);

#[derive(Clone, Copy, Debug)]
pub struct Release {
    pub steps: &'static [Step],
    pub router: Router,
    pub gating: Option<Gating>,
}

impl Release {
    pub fn has_traffic(self) -> bool {
        self.router != Router::Pods
    }

    pub fn watches(self) -> &'static [Watch] {
        match self.router {
            Router::Pods => &[],
            Router::Service => &[Watch::Services],
            Router::Route => &[Watch::Services, Watch::Routes],
        }
    }
}

impl World {
    /// Applies the scenario's policy, if it has one, and lets the daemon make its objects.
    pub fn with_policy(self) -> World {
        // A Deployment is guarded only while it names one.
        let empty = EMPTY.filter(|_| self.scenario.is_deployment());
        let Some(Release {
            steps,
            router,
            gating,
        }) = self.scenario.release.or(empty)
        else {
            return self;
        };
        let mut spec = match router {
            Router::Pods => json!({"steps": steps}),
            Router::Service => blue_green(json!(steps)),
            Router::Route => routed(json!(steps)),
        };
        if let Some(gating) = gating {
            gating.add_to(&mut spec);
        }
        if self.scenario.is_deployment() {
            spec["hooks"] = self.scenario.hooks();
        }
        let mut world = self.after(|world| world.name_policy(&spec));
        while let Some(next) = world.next_work().and_then(|work| world.make(&work)) {
            world = next;
        }
        world
    }

    pub fn name_policy(&mut self, spec: &Value) {
        let policy = json!({"metadata": {"name": "careful"}, "spec": spec});
        self.server.create(Kind::Policy, &policy);
        let annotations = json!({keys::POLICY: "careful"});
        self.server.patch(
            &self.workload(),
            &json!({"metadata": {"annotations": annotations}}),
        );
    }
}

pub const fn weight(weight: Weight) -> Step {
    Step::SetWeight {
        weight,
        replicas: None,
    }
}

const fn release(router: Router, steps: &'static [Step]) -> Option<Release> {
    Some(Release {
        steps,
        router,
        gating: None,
    })
}

pub const EMPTY: Option<Release> = release(Router::Pods, &[]);

pub const BY_PODS: Scenario = Scenario {
    name: "canary by pods",
    executor: Executor::Controller,
    replicas: 2,
    release: release(Router::Pods, const { &[weight(50), Step::Approval(None)] }),
    script: &[Promote],
    reaches: &[AtApproval, Completed],
    ..SURGE
};
pub const CANARY: Scenario = Scenario {
    name: "canary by route",
    replicas: 1,
    release: release(Router::Route, const { &[weight(20), Step::Approval(None)] }),
    reaches: &[AtApproval, Split, Completed],
    ..BY_PODS
};
pub const BLUE_GREEN: Scenario = Scenario {
    name: "blue-green",
    release: release(
        Router::Service,
        &[
            Step::SetWeight {
                weight: 0,
                replicas: Some(Amount::Percent(100)),
            },
            Step::Approval(None),
        ],
    ),
    reaches: &[AtApproval, Completed],
    ..CANARY
};
const TWO_PAUSES: Scenario = Scenario {
    name: "two pauses",
    release: release(
        Router::Pods,
        const { &[Step::Approval(None), weight(50), Step::Approval(None)] },
    ),
    script: &[Promote, Cancel, Retry],
    reaches: &[AtApproval, Cancelled],
    ..BY_PODS
};
pub const CANCEL: Scenario = Scenario {
    name: "canary, cancel",
    release: release(Router::Route, const { &[weight(20)] }),
    script: &[Cancel],
    reaches: &[Split, Cancelled, Completed],
    ..CANARY
};
pub const CANCEL_SWITCH: Scenario = Scenario {
    name: "switch, cancel",
    release: release(Router::Service, &[]),
    reaches: &[Cancelled, Completed],
    ..CANCEL
};

/// Each has a user who steps in at any moment.
pub const WITH_REQUESTS: [Scenario; 9] = [
    CANCEL,
    CANCEL_SWITCH,
    Scenario {
        name: "canary, promote in full",
        script: &[PromoteFully],
        ..CANARY
    },
    Scenario {
        name: "canary, newer revision",
        script: &[Image(3)],
        reaches: &[Split, Superseded, ThirdCompleted],
        ..CANCEL
    },
    Scenario {
        name: "switch, cancel and retry",
        script: &[Cancel, Retry],
        reaches: &[Retried],
        ..CANCEL_SWITCH
    },
    Scenario {
        name: "blue-green, scale",
        script: &[Scale(2), Scale(1)],
        reaches: &[AtApproval],
        ..BLUE_GREEN
    },
    Scenario {
        name: "canary by pods, scale",
        script: &[Scale(3), Promote],
        ..BY_PODS
    },
    Scenario {
        name: "switch, policy removed, newer revision",
        script: &[RemovePolicy, Image(3)],
        reaches: &[Superseded, ThirdCompleted],
        ..CANCEL_SWITCH
    },
    Scenario {
        name: "switch, post hook",
        hooks: &[HookStage::Post],
        faults: &[&[Fault::PodFailure]],
        reaches: &[HookFailed, Cancelled],
        ..CANCEL_SWITCH
    },
];

#[test]
fn steps_survive_any_one_fault() {
    for story in [BY_PODS, CANARY, BLUE_GREEN] {
        assert_holds(story.under(&[ANY]));
    }
}

#[test]
fn a_user_may_step_in_at_any_moment_of_the_steps() {
    for story in WITH_REQUESTS {
        assert_holds(story);
    }
}

#[test]
#[ignore = "takes minutes"]
fn soak_with_a_user_and_any_one_fault() {
    assert_all_hold(WITH_REQUESTS.map(|story| story.under(&[ANY])));
}

#[test]
fn giving_weight_to_pods_that_are_not_available_is_caught() {
    assert_caught(Bug::TakesPodsForAvailable, Promise::WeightNeedsPods, CANARY);
}

#[test]
fn shrinking_before_the_end_of_a_drain_is_caught() {
    assert_caught(Bug::SkipsDrain, Promise::DrainsFirst, CANCEL_SWITCH);
}

#[test]
fn counting_a_drain_before_the_router_has_answered_is_caught() {
    let late_router = CANCEL.under(&[&[Fault::Delay]]);
    assert_caught(
        Bug::TrustsRouter,
        Promise::ServicesMoveWhenIdle,
        late_router,
    );
}

#[test]
fn a_promotion_that_passes_another_pause_or_another_attempt_is_caught() {
    for bug in [Bug::PromotesAnyPause, Bug::PromotesAnyAttempt] {
        assert_caught(bug, Promise::PausesHold, TWO_PAUSES);
    }
}

#[test]
fn leaving_weight_behind_is_caught() {
    assert_caught(Bug::NeverShiftsBack, Promise::WeightSettles, CANCEL);
}

#[test]
fn moving_a_service_before_it_has_drained_is_caught() {
    assert_caught(Bug::MovesBusyService, Promise::ServicesMoveWhenIdle, CANARY);
}
