//! A revision, and the config that is frozen on it.

use super::*;
use crate::api::{Phase, StrategyKind};
use crate::observed::Kind;
use crate::testing::fixtures::entry;

fn frozen(world: &World) -> Value {
    serde_json::from_str(world.annotation("web-1", keys::FROZEN_CONFIG).unwrap()).unwrap()
}

fn refusal(spec: Value) -> String {
    World::new(spec).render_revision(1).unwrap_err().to_string()
}

#[test]
fn a_revision_has_openshifts_keys_and_no_replicas() {
    let mut world = World::new(json!({"minReadySeconds": 5}));
    world.patch("web", json!({"metadata": {"labels": {"team": "a"}}}));
    let revision = world.render_revision(3).unwrap();
    let expected = json!({
        "name": "web-3",
        "labels": {"team": "a", "openshift.io/deployment-config.name": "web"},
        "annotations": {
            "openshift.io/deployment-config.name": "web",
            "openshift.io/deployment-config.latest-version": "3",
            "openshift.io/deployment.phase": "New",
            "openshift.io/deployment.status-reason": "config change",
            "kubectl.kubernetes.io/desired-replicas": "4",
        },
        "ownerReferences": [{
            "apiVersion": "apps.openshift.io/v1", "kind": "DeploymentConfig", "name": "web",
            "uid": world.config().id.uid, "controller": true, "blockOwnerDeletion": true,
        }],
    });
    let unfrozen = json!({"annotations": {"openshift.io/encoded-deployment-config": null}});
    assert_eq!(merged(revision["metadata"].clone(), unfrozen), expected);
    assert_eq!(
        (
            &revision["spec"]["replicas"],
            &revision["spec"]["minReadySeconds"]
        ),
        (&json!(0), &json!(5))
    );
}

#[test]
fn its_pods_are_the_template_with_our_marks_on_top() {
    let metadata = json!({"labels": {"deployment": "stale"}, "annotations": {"mine": "kept"}});
    let world = elaborate(json!({"template": {"metadata": metadata}}));
    let spec = &world.json("web-1")["spec"];
    let labels = json!({"app": "web", "deploymentconfig": "web", "deployment": "web-1"});
    let annotations = json!({
        "mine": "kept",
        "openshift.io/deployment.name": "web-1",
        "openshift.io/deployment-config.name": "web",
        "openshift.io/deployment-config.latest-version": "1",
    });
    assert_eq!(spec["selector"], labels);
    assert_eq!(
        spec["template"]["metadata"],
        json!({"labels": labels, "annotations": annotations})
    );
    assert_eq!(&spec["template"]["spec"], template(&world));
}

#[test]
fn the_frozen_config_spells_out_its_defaults_and_leaves_out_bookkeeping() {
    let mut world = World::new(json!({}));
    world.patch(
        "web",
        json!({"apiVersion": "apps.openshift.io/v1direct", "metadata": {"managedFields": [{}]}}),
    );
    world
        .annotate("web", keys::LAST_APPLIED, "{}")
        .annotate("web", "mine", "kept")
        .add_revision(Phase::New, 0);
    let frozen = frozen(&world);
    assert_eq!(
        json!([frozen["apiVersion"], frozen["kind"]]),
        json!(["apps.openshift.io/v1", "DeploymentConfig"])
    );
    assert_eq!(frozen["metadata"]["annotations"], json!({"mine": "kept"}));
    assert_lacks(&frozen["metadata"], &["managedFields"]);
    assert_eq!(frozen["status"]["latestVersion"], 1);
    assert_eq!(
        frozen["spec"]["strategy"]["rollingParams"],
        json!({
            "timeoutSeconds": 600,
            "updatePeriodSeconds": 0,
            "intervalSeconds": 1,
            "maxSurge": "25%",
            "maxUnavailable": "25%",
        })
    );
}

#[test]
fn a_config_frozen_by_openshift_3_is_read() {
    let mut world = World::first_rollout(json!({}));
    let legacy = json!({
        "kind": "DeploymentConfig",
        "apiVersion": "v1",
        "metadata": {
            "name": "web",
            "namespace": "elsewhere",
            "selfLink": "/oapi/v1",
            "creationTimestamp": null,
        },
        "spec": {
            "strategy": {
                "type": "Recreate", "recreateParams": {"timeoutSeconds": 45}, "resources": {},
            },
            "triggers": null, "replicas": 2, "test": false, "selector": {"app": "web"},
            "template": merged(world.json("web")["spec"]["template"].clone(), json!({
                "spec": {"securityContext": {}},
            })),
        },
        "status": {
            "latestVersion": 1,
            "details": {"message": "manual change", "causes": [{"type": "Manual"}]},
            "conditions": [{"type": "Available", "status": "False", "lastUpdateTime": null}],
        },
    });
    let revision = world
        .annotate("web-1", keys::FROZEN_CONFIG, legacy.to_string())
        .revision("web-1");
    let strategy = &revision.spec().unwrap().strategy;
    assert_eq!(
        (strategy.kind, strategy.timeout().unwrap().num_seconds()),
        (StrategyKind::Recreate, 45)
    );
    assert_eq!(
        revision.template,
        world.config().spec.as_ref().unwrap().template.fingerprint
    );
    assert!(
        !render::deployer(&revision, "rolloutd:1")
            .unwrap()
            .to_string()
            .contains("elsewhere")
    );
}

#[test]
fn a_config_too_large_to_freeze_is_refused_by_name_and_size() {
    let padded = |kib: usize| {
        json!({
            "template": {"metadata": {"annotations": {"pad": "x".repeat(kib * 1024)}}},
        })
    };
    assert!(World::new(padded(239)).render_revision(1).is_ok());
    assert_eq!(
        refusal(padded(240)),
        r#"the config "web" takes 241 KiB as JSON, and the limit is 240 KiB"#
    );
}

#[test]
fn an_ill_typed_annotation_is_refused_by_name() {
    let why = refusal(json!({"template": {"metadata": {"annotations": {"port": 80}}}}));
    assert_says(&why, "spec.template.metadata.annotations is invalid: port");
}

#[test]
fn a_replication_controller_without_a_revisions_name_label_and_phase_is_someone_elses() {
    let revision = World::first_rollout(json!({})).json("web-1").clone();
    assert!(entry(Kind::Revision, &revision).is_some());
    for metadata in [
        json!({"name": "web-one"}),
        json!({"labels": {keys::CONFIG_NAME: "other"}}),
        json!({"annotations": {keys::PHASE: null}}),
    ] {
        assert!(
            entry(
                Kind::Revision,
                &merged(revision.clone(), json!({ "metadata": metadata }))
            )
            .is_none()
        );
    }
}
