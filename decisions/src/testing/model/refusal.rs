//! A tracked Secret is rotated before, during or after a rollout that fails or is cancelled.

use std::sync::Arc;

use serde_json::{Value, json};

use super::audit::Promise;
use super::bugs::{Bug, assert_caught};
use super::checker::{assert_all_hold, assert_holds};
use super::scenario::{ANY, Fault, Scenario};
use super::stories::SURGE;
use super::user::Request;
use super::user::Request::*;
use super::witnesses::Witness::*;
use super::world::World;
use crate::api::{Cause, ContentKind, Executor, Labels, Phase};
use crate::observed::{Cancellation, Content, Kind, Observed, Revision};
use crate::plan::NextContent;
use crate::wire::render;

const DATABASE: &str = "secret/database";

#[derive(Clone, Default, Hash)]
pub struct RefusalAudit {
    /// The number of the latest revision when the user last asked for the spec's template.
    asked_after: u64,
}

pub fn container(image: &str) -> Value {
    json!({"name": "main", "image": image, "envFrom": [{"secretRef": {"name": "database"}}]})
}

impl World {
    pub fn has_secret(&self) -> bool {
        let mut script = self.scenario.script.iter();
        script.any(|request| matches!(request, Rotate(_)))
    }

    /// The other stories have nothing that could start a rollout unasked, and need fewer states.
    fn may_restart(&self) -> bool {
        self.has_secret() || self.scenario.script.contains(&Restart)
    }

    /// Turns `web-1` into a revision that was made with the first value of a tracked Secret.
    pub fn with_secret(self) -> World {
        if !self.has_secret() {
            return self;
        }
        self.after(|world| {
            let secret = json!({"metadata": {"name": "database"}, "data": {"a": "1111"}});
            world.server.create(Kind::Secret, &secret);
            world.name_policy(&json!({"track": {"secrets": ["*"]}}));
            world.ask(Image(1));

            let seen = world.server.objects.observed();
            let secret = seen.tracked_object(ContentKind::Secret, "database");
            let Content::Hash(hash) = secret.unwrap().content.clone() else {
                unreachable!("it has just been created")
            };
            let mut content = NextContent::default();
            content.tracked.secrets.insert("database".to_owned(), hash);
            let (config, cause) = (world.server.objects.config(), Cause::ConfigChange.into());
            let first = render::revision(config, 1, cause, &Labels::new(), &content, Executor::Pod);
            let annotations = &first.unwrap()["metadata"]["annotations"];
            let mut patch = json!({"metadata": {"annotations": {}}});
            for key in [crate::api::keys::FROZEN_CONFIG, crate::api::keys::TRACKED] {
                patch["metadata"]["annotations"][key] = annotations[key].clone();
            }
            world.server.patch("web-1", &patch);
        })
    }

    pub fn rotate_secret(&mut self, value: u8) {
        let patch = json!({"data": {"a": value.to_string().repeat(4)}});
        self.server.patch(DATABASE, &patch);
    }

    /// Called before the request has its effect.
    pub fn note_request(&mut self, request: Request) {
        let latest = self.server.objects.latest();
        // `oc` can mark a rollout as cancelled after its successor has been decided on.
        let is_too_late =
            request == Cancel && latest.phase == Phase::Failed && latest.is_superseded();
        if self.may_restart() && (matches!(request, Image(_) | Latest) || is_too_late) {
            self.audit.refusal.asked_after = latest.number;
        }
    }

    /// The revisions that failed or were cancelled, if no one has asked for a template since.
    fn refused(&self) -> impl Iterator<Item = &Arc<Revision>> {
        self.server.objects.revisions().filter(|revision| {
            revision.phase == Phase::Failed
                && revision.cancellation != Some(Cancellation::Superseded)
                && revision.number > self.audit.refusal.asked_after
        })
    }

    /// A template that has completed before is the one that a restart should have.
    pub fn audit_refusal(&mut self) {
        if !self.may_restart() {
            return;
        }
        let revisions = || self.server.objects.revisions();
        let has_returned = self.refused().any(|refused| {
            let alike = || revisions().filter(|it| it.template == refused.template);
            let has_served =
                alike().any(|it| it.number < refused.number && it.phase == Phase::Complete);
            !has_served && alike().any(|it| it.number > refused.number && it.replicas > 0)
        });
        self.require(Promise::RefusedStaysOut, !has_returned);
    }

    /// Whether the latest revision is right to have another template than the spec.
    pub fn holds_template_back(&self) -> bool {
        let (asked_for, objects) = (
            self.server.spec().template.fingerprint,
            &self.server.objects,
        );
        let is_refused = |it: &Arc<Revision>| it.template == asked_for && it.is_refused();
        objects.latest().template != asked_for
            && self.may_restart()
            && objects.revisions().any(is_refused)
    }

    /// For a state in which nothing is left to do. Holding a template back must not hold the
    /// Secret back too.
    pub fn judge_secret(&self) -> Result<(), Promise> {
        let seen = self.server.objects.observed();
        let Some(secret) = seen.tracked_object(ContentKind::Secret, "database") else {
            return Ok(());
        };
        let serving = seen
            .revisions
            .iter()
            .rfind(|it| it.phase == Phase::Complete);
        let is_tried = |it: &Arc<Revision>| {
            Some(it.template) == serving.map(|serving| serving.template)
                && it.tracked().secrets["database"].hash == secret.digest()
        };
        if !seen.revisions.iter().any(is_tried) {
            return Err(Promise::LastContentIsTried);
        }
        Ok(())
    }
}

impl Bug {
    pub fn distort_refusal(self, seen: &mut Observed) {
        let has_rotated = seen.tracked.iter().any(|secret| {
            let recorded = seen.revisions.last().unwrap().tracked().secrets.values();
            recorded
                .map(|it| &it.hash)
                .any(|hash| hash != secret.digest())
        });
        let latest = Arc::make_mut(seen.revisions.last_mut().unwrap());
        match self {
            Bug::ForgetsRefusal if has_rotated && latest.phase == Phase::Failed => {
                latest.cancellation = Some(Cancellation::Superseded);
            }
            Bug::ForgetsWhatIsHeldBack => latest.held_back = None,
            Bug::ForgetsRotation => {
                if let Some(record) = &mut latest.tracked {
                    Arc::make_mut(record).rotated.clear();
                }
            }
            _ => {}
        }
    }
}

const CANCEL: Scenario = Scenario {
    name: "cancel, and rotate a Secret",
    executor: Executor::Controller,
    replicas: 1,
    script: &[Cancel, Rotate(2)],
    reaches: &[Cancelled, ThirdCompleted],
    ..SURGE
};
const FAILURE: Scenario = Scenario {
    name: "failure, and rotate a Secret",
    broken: Some(2),
    script: &[Rotate(2)],
    reaches: &[NoProgress, ThirdCompleted],
    ..CANCEL
};
const ROTATE_FIRST: Scenario = Scenario {
    name: "rotate a Secret, and cancel",
    script: &[Rotate(2), Cancel],
    ..CANCEL
};
const ASK_AGAIN: Scenario = Scenario {
    name: "cancel, rotate a Secret, and ask again",
    script: &[Cancel, Rotate(2), Latest],
    ..CANCEL
};

#[test]
fn a_rotated_secret_brings_no_refused_template_back() {
    assert_holds(FAILURE.under(&[&[Fault::Crash, Fault::LostReply]]));
    assert_holds(ASK_AGAIN);
}

#[test]
#[ignore = "takes minutes"]
fn soak_refusals_with_any_one_fault() {
    assert_all_hold([CANCEL, FAILURE, ROTATE_FIRST].map(|story| story.under(&[ANY])));
}

#[test]
fn forgetting_a_refusal_or_a_rotation_is_caught() {
    assert_caught(Bug::ForgetsRefusal, Promise::RefusedStaysOut, FAILURE);
    assert_caught(Bug::ForgetsWhatIsHeldBack, Promise::RefusedStaysOut, CANCEL);
    assert_caught(
        Bug::ForgetsRotation,
        Promise::LastContentIsTried,
        ROTATE_FIRST,
    );
}
