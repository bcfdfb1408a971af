//! The model's server keeps views, for speed. These hold it to what the wire format would give.

use std::sync::Arc;

use serde_json::json;

use super::pods;
use super::server::Server;
use super::stories::PRE_HOOK;
use crate::api::{Attempt, Cause, HookStage, Phase, Progress};
use crate::plan::{Change, Creation, DeployerTimes, Pod, Revision};
use crate::testing::fixtures::{World, at, kubelet};
use crate::wire::render;

#[test]
fn an_edit_has_the_effect_of_its_patch() {
    let mut wire = World::new(PRE_HOOK.spec());
    let mut model = Server::new((*wire.config()).clone(), wire.now);
    let (config, (images, default_executor)) = (wire.config(), Default::default());
    let creation = Creation::Revision {
        config,
        number: 1,
        cause: Cause::ConfigChange,
        images,
        default_executor,
    };
    model.create(&creation);
    wire.make(creation);

    let changes = [
        Change::Phase(Phase::Running),
        Change::Replicas(2),
        Change::Desired(Some(3)),
        Change::Paused(true),
        Change::Progress(Progress {
            at: Some(at(1)),
            ..Progress::default()
        }),
        Change::Deployer(DeployerTimes {
            created: Some(at(0)),
            ..DeployerTimes::default()
        }),
        Change::Cancel,
        Change::Reason("why".to_owned()),
        Change::Attempt(Attempt {
            closed: true,
            ..Attempt::default()
        }),
        Change::Phase(Phase::Failed),
        Change::Uncancel,
        Change::Phase(Phase::New),
        Change::Desired(None),
    ];
    for change in changes.chunks(1) {
        let patch = render::edit(&wire.revision("web-1").id, change);
        let expected = wire.patch("web-1", patch).revision("web-1");
        model.edit("web-1", change);
        let actual = Revision {
            id: expected.id.clone(),
            ..Arc::unwrap_or_clone(model.objects.latest().clone())
        };
        assert_eq!(actual, *expected, "after {change:?}");
    }
}

#[test]
fn a_pod_looks_as_a_rendered_one_does() {
    let gist = |pod: &Pod| {
        let exit = pod.own_exit().map(|exit| exit.code);
        (
            pod.id.name.clone(),
            pod.role,
            pod.owner.clone(),
            pod.attempt_id,
            pod.own_phase(),
            exit,
            pod.ending().is_some(),
        )
    };
    let mut wire = World::first_rollout(PRE_HOOK.spec());
    wire.annotate(
        "web-1",
        crate::api::keys::ATTEMPT,
        json!({"retries": 1}).to_string(),
    );
    let revision = wire.revision("web-1");
    wire.make(Creation::Deployer(revision.clone()))
        .make(Creation::Hook(revision.clone(), HookStage::Pre));
    let (deployer, hook) = (
        pods::deployer(&revision),
        pods::hook(&revision, HookStage::Pre),
    );
    let lives = [
        (deployer.clone(), json!({})),
        (pods::running(&deployer), kubelet::running()),
        (
            pods::exited(&deployer, 143, ""),
            kubelet::failed("deployment", 143, ""),
        ),
        (hook.clone(), json!({})),
        (pods::evicted(&hook), kubelet::evicted()),
    ];
    for (pod, status) in lives {
        assert_eq!(
            gist(&pod),
            gist(&wire.patch(&pod.id.name, status).pod(&pod.id.name))
        );
    }
}
