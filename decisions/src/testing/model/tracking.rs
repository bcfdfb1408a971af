//! A tracked ConfigMap that changes while a rollout is under way.

use std::sync::Arc;

use serde_json::{Value, json};

use super::audit::Promise;
use super::bugs::{Bug, assert_caught};
use super::checker::{assert_all_hold, assert_holds};
use super::scenario::{ANY, Fault, Scenario};
use super::stories::SURGE;
use super::user::Request::*;
use super::witnesses::Witness::*;
use super::world::World;
use crate::api::{Executor, Phase};
use crate::observed::{Kind, Revision, Uid};

const SETTINGS: &str = "configmap/settings";

/// The container of a config that tracks `settings`.
pub fn container(image: &str) -> Value {
    json!({"name": "main", "image": image, "envFrom": [{"configMapRef": {"name": "settings"}}]})
}

impl World {
    pub fn with_tracking(self) -> World {
        if !self.scenario.tracks {
            return self;
        }
        self.after(|world| {
            let settings = json!({"metadata": {"name": "settings"}, "data": {"a": "1"}});
            world.server.create(Kind::ConfigMap, &settings);
            world.name_policy(&json!({"track": {"configMaps": ["*"]}}));
        })
    }

    pub fn edit_settings(&mut self, content: u8) {
        self.server
            .patch(SETTINGS, &json!({"data": {"a": content.to_string()}}));
    }

    /// For a state in which nothing is left to do.
    pub fn judge_content(&self) -> Result<(), Promise> {
        if !self.scenario.tracks {
            return Ok(());
        }
        let objects = &self.server.objects;
        let json = |name: &str| objects.get(name).map(|entry| entry.stored.json());
        let copy_of = |revision: &str| {
            let pointer = "/spec/template/spec/containers/0/envFrom/0/configMapRef/name";
            Some(json(revision)?.pointer(pointer)?.as_str()?.to_owned())
        };
        let latest = copy_of(&objects.latest().id.name).and_then(|it| json(&format!("copy/{it}")));
        let is_tried =
            latest.map(|copy| copy["data"].clone()) == json(SETTINGS).map(|it| it["data"].clone());
        // Only the new template uses the ConfigMap, so an edit must not bring it back once it has failed.
        let has_served = |it: &Arc<Revision>| it.number > 1 && it.phase == Phase::Complete;
        let is_refused = objects.latest().is_refused() && !objects.revisions().any(has_served);
        if !is_tried && !is_refused {
            return Err(Promise::LastContentIsTried);
        }
        // `web-1` is from before any of them.
        if objects.latest().number > 2 + self.asked as u64 {
            return Err(Promise::NoRevisionWithoutChange);
        }
        for copy in &objects.observed().copies {
            let users = objects
                .revisions()
                .filter(|it| copy_of(&it.id.name).as_ref() == Some(&copy.id.name));
            let users: Vec<Uid> = users.map(|revision| revision.id.uid.clone()).collect();
            if users.is_empty() || users != copy.owners {
                return Err(Promise::CopiesBelongToTheirUsers);
            }
        }
        Ok(())
    }
}

const EDIT: Scenario = Scenario {
    name: "tracked content, edit",
    executor: Executor::Controller,
    replicas: 1,
    tracks: true,
    script: &[Content(2)],
    reaches: &[ThirdCompleted],
    ..SURGE
};
/// Otherwise the rollout ends before the wait for more changes does, unless time leaps.
const EDIT_OF_STUCK: Scenario = Scenario {
    name: "tracked content, edit of a stuck rollout",
    broken: Some(2),
    reaches: &[Superseded, NoProgress, ThirdCompleted],
    ..EDIT
};
const REVERT: Scenario = Scenario {
    name: "tracked content, edit and revert",
    script: &[Content(2), Content(1)],
    ..EDIT_OF_STUCK
};

#[test]
fn a_change_of_content_may_race_a_rollout() {
    assert_holds(EDIT.under(&[&[Fault::Stall, Fault::Crash, Fault::LostReply]]));
    assert_holds(EDIT_OF_STUCK);
    assert_holds(REVERT);
    assert_holds(Scenario {
        executor: Executor::Pod,
        ..EDIT
    });
}

#[test]
#[ignore = "takes minutes"]
fn soak_content_with_any_one_fault() {
    assert_all_hold([EDIT, EDIT_OF_STUCK, REVERT].map(|story| story.under(&[ANY])));
}

#[test]
fn missing_a_change_making_one_up_and_leaking_a_copy_are_caught() {
    assert_caught(
        Bug::MissesChangeDuringRollout,
        Promise::LastContentIsTried,
        EDIT,
    );
    assert_caught(Bug::ForgetsContent, Promise::NoRevisionWithoutChange, EDIT);
    assert_caught(
        Bug::HandsNoCopyOver,
        Promise::CopiesBelongToTheirUsers,
        EDIT,
    );
}
