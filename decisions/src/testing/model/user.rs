//! What a user does, in the way that `oc` or `kubectl` does it.

use serde_json::{Value, json};

use super::world::World;
use crate::api::{Passes, Phase, Promotion, keys};
use crate::core::request::{self, Hooks};
use crate::observed::{Cancellation, Role, WorkloadKind};
use crate::plan::{Action, Change};
use crate::testing::fixtures::controls;
use crate::wire::render;
use crate::{config, deployment};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    Image(u8),
    Scale(u32),
    Pause,
    Resume,
    Latest,
    Cancel,
    Retry,
    /// Passes the pause that the rollout is at.
    Promote,
    PromoteFully,
    RemovePolicy,
    /// Gives the tracked ConfigMap this content.
    Content(u8),
    /// Gives the tracked Secret this value.
    Rotate(u8),
    /// As `kubectl rollout restart` does.
    Restart,
    /// Gives the policy a freeze that begins at once.
    Freeze,
    /// Makes the workload that this one comes after Healthy, or not.
    Backend(bool),
}

impl World {
    pub fn allows(&self, request: Request) -> bool {
        let latest = self.server.objects.latest();
        match request {
            Request::Retry => latest.phase == Phase::Failed,
            Request::Latest => !latest.phase.is_in_progress(),
            Request::Promote => latest.awaits_approval(),
            Request::PromoteFully => latest.phase.is_in_progress(),
            // A cancel names no version, so it may land after the rollout has ended.
            _ => true,
        }
    }

    pub fn ask(&mut self, request: Request) {
        let latest = self.server.objects.latest().clone();
        self.note_request(request);
        match request {
            Request::Freeze => self.freeze(),
            Request::Backend(is_healthy) => self.set_backend(is_healthy),
            Request::Rotate(value) => self.rotate_secret(value),
            Request::Image(tag) => {
                let image = format!("shop:{tag}");
                let container = if self.scenario.tracks {
                    super::tracking::container(&image)
                } else if self.has_secret() {
                    super::refusal::container(&image)
                } else {
                    json!({"name": "main", "image": image})
                };
                self.edit_spec(json!({"template": {"spec": {"containers": [container]}}}));
            }
            Request::Content(content) => self.edit_settings(content),
            Request::Scale(replicas) => self.edit_spec(json!({"replicas": replicas})),
            Request::Pause => self.edit_spec(json!({"paused": true})),
            Request::Resume => self.edit_spec(json!({"paused": false})),
            Request::Restart => {
                let annotations = json!({keys::RESTARTED_AT: self.asked.to_string()});
                self.edit_spec(json!({"template": {"metadata": {"annotations": annotations}}}));
            }
            Request::Latest if self.scenario.is_deployment() => {
                let request = json!({"after": latest.id.uid}).to_string();
                let patch = json!({"metadata": {"annotations": {keys::REQUEST: request}}});
                self.server.patch(&self.workload(), &patch);
                self.ask(Request::Restart);
            }
            Request::Retry if self.scenario.is_deployment() => {
                let seen = deployment::with_sets(&self.server.objects.observed());
                let retry = request::retry(&*controls(&seen), Hooks::Run);
                if let Ok(Some(Action::Edit { changes, .. })) = retry.map(|it| it.action) {
                    self.edit_latest(&changes);
                }
            }
            Request::Latest => {
                let config = self.server.objects.config();
                let status = config::requesting(config, latest.number + 1, false, self.server.now);
                self.server
                    .patch("web", &render::status(&config.id, &status));
            }
            Request::Cancel => self.edit_latest(&[Change::Cancel(Cancellation::ByUser)]),
            Request::Promote => self.promote(Passes::Step(latest.steps().unwrap().number())),
            Request::PromoteFully => self.promote(Passes::AllSteps),
            Request::RemovePolicy => {
                let patch = json!({"metadata": {"annotations": {keys::POLICY: null}}});
                self.server.patch("web", &patch);
            }
            Request::Retry => {
                let pods = self.server.objects.pods();
                let own = pods.filter(|pod| pod.role != Role::App && pod.owner.is(&latest));
                let names: Vec<_> = own.map(|pod| pod.id.name.clone()).collect();
                for name in names {
                    self.remove_pod(&name);
                }
                self.edit_latest(&[
                    Change::Phase(Phase::New),
                    Change::Uncancel,
                    Change::Reason(String::new()),
                ]);
            }
        }
    }

    fn promote(&mut self, passes: Passes) {
        let latest = self.server.objects.latest();
        let retries = latest.attempt.retries;
        self.audit
            .traffic
            .approved
            .push((latest.number, retries, passes));
        self.edit_latest(&[Change::Promote(Promotion { retries, passes })]);
    }

    fn edit_spec(&mut self, spec: Value) {
        self.server.patch(&self.workload(), &json!({"spec": spec}));
    }

    pub fn edit_latest(&mut self, changes: &[Change]) {
        let latest = self.server.objects.latest().id.clone();
        let patch = match self.scenario.kind {
            WorkloadKind::Config => render::edit(&latest, changes),
            WorkloadKind::Deployment => render::run_edit(&latest, changes),
        };
        self.server.patch(&latest.name, &patch);
    }
}
