//! A freeze begins, or the workload that this one comes after falls ill, at any moment.

use std::sync::Arc;

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::audit::Promise;
use super::bugs::{Bug, assert_caught};
use super::checker::{assert_all_hold, assert_holds};
use super::objects::Objects;
use super::policies::EMPTY;
use super::scenario::{Fault, Scenario};
use super::stories::SURGE;
use super::user::Request::{self, *};
use super::witnesses::Witness::*;
use super::world::World;
use crate::api::{Executor, Phase, Time, WorkloadState, keys};
use crate::observed::{Kind, Object, Observed, Revision};
use crate::testing::fixtures::at;

const BACKEND: &str = "peerdeployment/backend";
const FREEZE_ENDS: i64 = 1800;
/// A way back waits for nothing but further edits, and for the rollout before it to stop.
const WAY_BACK_WITHIN: TimeDelta = TimeDelta::seconds(20);

#[derive(Clone, Default, Hash)]
pub struct TurnAudit {
    is_freeze_set: bool,
    /// Since when the spec has asked for a template that has served, and no revision has brought it back.
    way_back_since: Option<Time>,
}

fn backend_status(is_healthy: bool) -> Value {
    json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": u8::from(is_healthy)})
}

impl World {
    fn script_has(&self, is_it: fn(&Request) -> bool) -> bool {
        self.scenario.script.iter().any(is_it)
    }

    pub fn with_backend(self) -> World {
        if !self.script_has(|it| matches!(it, Backend(_))) {
            return self;
        }
        self.after(|world| {
            let backend = json!({"metadata": {"name": "backend"}, "spec": {"replicas": 1}, "status": backend_status(true)});
            world.server.create(Kind::PeerDeployment, &backend);
            let annotations = json!({keys::AFTER: "deployment/backend"});
            (world.server).patch(&world.workload(), &json!({"metadata": {"annotations": annotations}}));
        })
    }

    pub fn set_backend(&mut self, is_healthy: bool) {
        self.server
            .patch(BACKEND, &json!({"status": backend_status(is_healthy)}));
    }

    pub fn is_backend_ill(&self) -> bool {
        let backend = self.server.objects.get(BACKEND).map(|it| &it.object);
        matches!(backend, Some(Object::Peer(it)) if it.state != WorkloadState::Healthy)
    }

    /// An ill backend is looked at again for ever, and a search has to end.
    pub fn has_waited_enough_for_backend(&self) -> bool {
        self.is_backend_ill() && self.server.now > at(0) + WAY_BACK_WITHIN * 2
    }

    pub fn freeze(&mut self) {
        self.audit.turn.is_freeze_set = true;
        let spec = json!({"freeze": [{"until": at(FREEZE_ENDS)}]});
        self.server.patch("policy/careful", &json!({"spec": spec}));
    }

    /// Called after each write of the daemon. A rollout begins when its revision is made, and a retry
    /// when it leaves the phase New.
    pub fn audit_beginning(&mut self, before: &Objects) {
        let (was, latest) = (before.latest(), self.server.objects.latest().clone());
        let is_made = latest.number > was.number;
        let is_retried = !is_made
            && latest.attempt.retries > 0
            && (was.phase, latest.phase) == (Phase::New, Phase::Running);
        let has_served =
            |it: &Arc<Revision>| it.phase == Phase::Complete && it.template == latest.template;
        if before.revisions().any(has_served) {
            return;
        }
        let is_frozen = self.audit.turn.is_freeze_set && self.server.now < at(FREEZE_ENDS);
        self.require(
            Promise::FreezesHold,
            !(is_frozen && (is_made || is_retried)),
        );
        self.require(Promise::OrderHolds, !(is_made && self.is_backend_ill()));
    }

    pub fn audit_way_back(&mut self) {
        if !self.script_has(|it| matches!(it, Freeze | Backend(_))) {
            return;
        }
        let (asked_for, now) = (self.server.spec().template.fingerprint, self.server.now);
        let objects = &self.server.objects;
        let has_served =
            |it: &Arc<Revision>| it.phase == Phase::Complete && it.template == asked_for;
        let is_waiting =
            objects.revisions().any(has_served) && objects.latest().template != asked_for;
        let since = self
            .audit
            .turn
            .way_back_since
            .or(Some(now))
            .filter(|_| is_waiting);
        self.audit.turn.way_back_since = since;
        self.require(
            Promise::UndoIsNeverHeld,
            since.is_none_or(|since| now - since < WAY_BACK_WITHIN),
        );
    }
}

impl Bug {
    pub fn distort_turn(self, seen: &mut Observed) {
        match self {
            Bug::OverlooksFreeze => {
                let policy = Arc::make_mut(seen.policy.as_mut().unwrap());
                policy.spec.as_mut().unwrap().freeze.clear();
            }
            Bug::TakesPeerForHealthy => {
                for peer in &mut seen.peers {
                    Arc::make_mut(peer).state = WorkloadState::Healthy;
                }
            }
            Bug::TakesRevertForRelease => {
                for revision in seen.revisions.iter_mut().filter(|it| it.number == 2) {
                    Arc::make_mut(revision).is_undo = true;
                }
            }
            _ => {}
        }
    }
}

const FREEZE: Scenario = Scenario {
    name: "freeze, and edit",
    executor: Executor::Controller,
    release: EMPTY,
    script: &[Freeze, Image(3)],
    reaches: &[Completed, ThirdCompleted],
    ..SURGE
};
const REVERT_IN_FREEZE: Scenario = Scenario {
    name: "freeze, and revert",
    script: &[Freeze, Image(1)],
    ..FREEZE
};
const RETRY_IN_FREEZE: Scenario = Scenario {
    name: "freeze, and retry",
    broken: Some(2),
    script: &[Freeze, Retry],
    reaches: &[NoProgress],
    ..FREEZE
};
const ORDER: Scenario = Scenario {
    name: "the backend falls ill, and an edit",
    script: &[Backend(false), Image(3), Backend(true)],
    ..FREEZE
};
const REVERT_OUT_OF_ORDER: Scenario = Scenario {
    name: "the backend falls ill, and a revert",
    script: &[Backend(false), Image(1)],
    ..FREEZE
};

fn for_both_kinds() -> impl Iterator<Item = Scenario> {
    let stories = [
        FREEZE,
        REVERT_IN_FREEZE,
        RETRY_IN_FREEZE,
        ORDER,
        REVERT_OUT_OF_ORDER,
    ];
    stories.into_iter().flat_map(|it| [it, it.guarded()])
}

#[test]
fn no_release_begins_out_of_turn_and_no_way_back_waits() {
    assert_all_hold(for_both_kinds());
}

/// A pass that is held up between its last read and its write cannot know of a freeze that is set
/// meanwhile, so these are the faults that hold no pass up.
#[test]
#[ignore = "takes minutes"]
fn soak_with_a_crash_a_lost_reply_or_a_stale_cache() {
    for story in for_both_kinds() {
        assert_holds(story.under(&[&[Fault::Crash, Fault::LostReply, Fault::Lag]]));
    }
}

#[test]
fn a_release_out_of_turn_and_a_way_back_that_waits_are_caught() {
    assert_caught(Bug::OverlooksFreeze, Promise::FreezesHold, FREEZE);
    assert_caught(Bug::TakesPeerForHealthy, Promise::OrderHolds, ORDER);
    assert_caught(
        Bug::TakesRevertForRelease,
        Promise::UndoIsNeverHeld,
        REVERT_IN_FREEZE,
    );
}
