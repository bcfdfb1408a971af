//! Releases that an edit of a ConfigMap or a Secret starts.

use super::*;
use crate::testing::fixtures::{DATABASE, SETTINGS};

#[test]
fn edits_of_tracked_objects_and_of_the_template_that_come_together_make_one_release() {
    let mut world = World::guarded_and_tracking(json!({}));
    world.set_content(SETTINGS, "2222").wait(1);
    world.set_content(DATABASE, "2222").wait(0);
    world.change_image("shop:2");
    assert_eq!(world.wait(100).sizes(), [0, 4]);
    assert_eq!(
        world.revision("web-2").reason,
        "template change: ConfigMap settings, Secret database"
    );
}

#[test]
fn a_refused_edit_of_a_config_map_is_said_not_to_be_rolled_back_until_it_is_reverted() {
    let mut world = World::guarded_and_tracking(canary());
    world.set_content(SETTINGS, "2222").wait(5);
    assert_eq!(world.sizes(), [3, 1]);
    assert_eq!(world.command(request::cancel).wait(100).sizes(), [4, 0]);
    assert_says(
        &message(&world),
        "the content of the ConfigMap settings was not rolled back",
    );
    // The pod that the rollback has started has read the edit, so all restart, without the steps.
    world.set_content(SETTINGS, "1111").wait(100);
    assert_eq!(
        (world.sizes(), world.reason(Guarded)),
        (vec![0, 0, 4], "Healthy".into())
    );
}

#[test]
fn a_secret_that_was_rotated_with_a_refused_template_restarts_the_one_that_serves() {
    let mut world = World::guarded_and_tracking(canary());
    world.change_image("shop:2");
    world.set_content(DATABASE, "2222").wait(5);
    world.command(request::cancel).wait(100).promote().wait(100);
    assert_eq!(
        (world.sizes(), world.running_images()),
        (vec![0, 0, 4], "shop:1=4".into())
    );
}

#[test]
fn content_that_never_stops_changing_lets_rollouts_end_and_its_last_value_is_rolled_out() {
    let mut world = World::guarded_and_tracking(
        json!({"steps": [{"setWeight": 25}, {"pause": {"duration": "20s"}}]}),
    );
    let mut has_said_why = false;
    for value in 2000..2060 {
        world.set_content(SETTINGS, &value.to_string()).wait(5);
        has_said_why |= message(&world).contains("keeps changing") && !is_observed(&world);
    }
    assert!(has_said_why);
    let runs = world.revisions();
    assert!(
        runs.last().unwrap().number < 30,
        "{}",
        runs.last().unwrap().number
    );
    assert!(
        runs.iter()
            .any(|it| it.number > 1 && it.phase == Phase::Complete)
    );
    let last = world.wait(200).revisions().pop().unwrap();
    let Some(Object::Tracked(present)) = world.view(SETTINGS).cloned() else {
        panic!("there is no ConfigMap")
    };
    assert_eq!(
        last.tracked().config_maps["settings"].content,
        present.digest()
    );
    assert_eq!(last.phase, Phase::Complete);
}

#[test]
fn content_that_changes_more_often_than_a_rollout_takes_lets_some_end() {
    let steps = json!([{"setWeight": 25}, {"pause": {"duration": "40s"}}]);
    let mut world = World::guarded_and_tracking(json!({"steps": steps}));
    for value in 2000..2010 {
        world.set_content(SETTINGS, &value.to_string()).wait(15);
    }
    assert!(
        world
            .revisions()
            .iter()
            .any(|it| it.number > 1 && it.phase == Phase::Complete)
    );
}

#[test]
fn each_edit_replaces_a_canary_that_waits_for_approval_however_many_there_have_been() {
    let mut world = World::guarded_and_tracking(canary());
    for value in 2000..2006 {
        world.set_content(SETTINGS, &value.to_string()).wait(600);
    }
    assert!(world.revision("web-7").awaits_approval());
}

#[test]
fn an_undo_of_a_canary_does_not_lose_a_secret_that_was_rotated_meanwhile() {
    let mut world = World::guarded_and_tracking(canary());
    let old_pods = world.holder("web-1");
    world.change_image("shop:2").wait(10);
    world.set_content(DATABASE, "2222").wait(10);
    undo(&mut world).wait(100).promote().wait(100);
    assert_eq!(world.running_images(), "shop:1=4");
    assert_eq!(world.replicas(&old_pods).len(), 0);
}

#[test]
fn an_edit_after_a_first_release_was_cancelled_writes_nothing_until_a_retry() {
    let mut world = World::with_deployment(json!({}));
    world.set_policy(json!({"track": {"secrets": ["database"]}}));
    let secret = json!({"metadata": {"name": "database"}, "data": {"a": "MTEx"}});
    world.create(Kind::Secret, secret).wait_with(10, |_| ());
    world.command(request::cancel).wait(10);
    let before = world.json(DEPLOYMENT)["spec"].clone();
    assert_eq!(world.set_content(DATABASE, "2222").wait(60).sizes(), [0]);
    assert_eq!(world.json(DEPLOYMENT)["spec"], before);

    world.command(|it| request::retry(it, Hooks::Run)).wait(60);
    assert_eq!(world.reason(Guarded), "Healthy");
}

#[test]
fn tools_are_told_to_wait_for_an_edit_as_soon_as_it_has_been_read() {
    let mut world = World::guarded_and_tracking(json!({}));
    world.set_content(SETTINGS, "2222");
    world.clear_record().reconcile();
    assert_eq!(
        world.requests()[..3],
        [
            "read configmap/settings",
            "read secret/database",
            "set status"
        ]
    );
}

#[test]
fn an_edit_that_a_policy_holds_back_is_not_reported_as_rolled_out() {
    let mut world = World::guarded_and_tracking(json!({}));
    world.remove(DATABASE).set_content(SETTINGS, "2222").wait(0);
    assert_eq!(
        (outlook(&world), is_observed(&world)),
        (Outlook::Waiting, false)
    );
    assert_eq!(outlook(world.wait(100)), Outlook::HeldBack);
    assert_eq!(
        (world.reason(Progressing), world.sizes()),
        (FAILED.into(), vec![4])
    );
    assert_says(&message(&world), r#"Secret "database" does not exist"#);
    world.edit_spec(json!({"replicas": 6})).wait(10);
    assert_eq!(world.running_images(), "shop:1=6");

    world.set_content(SETTINGS, "1111").wait(10);
    assert_eq!(
        (outlook(&world), is_observed(&world)),
        (Outlook::Complete, true)
    );
    assert_eq!(world.reason(Progressing), "NewReplicaSetAvailable");

    world.set_content(SETTINGS, "3333").wait(100);
    let secret = json!({"metadata": {"name": "database"}, "data": {"a": "1111"}});
    assert_eq!(world.create(Kind::Secret, secret).wait(100).sizes(), [0, 6]);
}

#[test]
fn an_edit_that_a_policy_holds_back_is_reported_only_after_the_rollout_under_way() {
    let mut world = World::guarded_and_tracking(canary());
    world.change_image("shop:2").wait(10);
    world
        .remove(DATABASE)
        .set_content(SETTINGS, "2222")
        .wait(100);
    assert_eq!(
        (world.reason(Guarded), world.reason(Progressing)),
        ("Paused".into(), "ReplicaSetUpdated".into())
    );
    assert_eq!(outlook(world.promote().wait(100)), Outlook::HeldBack);
}

#[test]
fn a_restart_that_admission_refuses_is_named_and_tried_again() {
    let mut world = World::guarded_and_tracking(json!({}));
    world.refuse_patches(DEPLOYMENT, "denied by a webhook");
    world.set_content(SETTINGS, "2222").wait(100);
    assert_says(&message(&world), "ConfigMap settings: denied by a webhook");
    assert_eq!(outlook(&world), Outlook::HeldBack);
    let requests = world.clear_record().wait(100).requests();
    assert!(!requests.contains(&"set status".to_owned()), "{requests:?}");
    assert_eq!(world.stop_refusing().wait(100).sizes(), [0, 4]);
}
