//! A release that failed, was cancelled or was undone stays out, whatever else changes.

use super::*;
use crate::api::WorkloadState::{Blocked, Cancelled, Healthy};
use crate::config::request;
use crate::config::request::{Hooks, Rejected, Request};
use crate::core::report;
use crate::core::report::{Advice, Outlook, Report};
use crate::plan::Effect;
use crate::testing::fixtures::{DATABASE, SETTINGS, trigger};

const ROTATED: &str = "cm90YXRlZA==";

fn with_approval() -> World {
    World::tracking(json!({"steps": [{"setWeight": 25}, {"pause": {}}]}))
}

/// The revisions that have pods, each with its image.
fn running(world: &World) -> Vec<(u64, String)> {
    let with_pods = world.revisions().into_iter().filter(|it| it.replicas > 0);
    with_pods
        .map(|it| (it.number, world.image_of(&it.id.name).to_owned()))
        .collect()
}

#[track_caller]
fn assert_runs(world: &World, number: u64, image: &str) {
    assert_eq!(running(world), [(number, image.to_owned())]);
    assert_eq!(world.revisions().last().unwrap().number, number);
}

fn report(world: &World) -> Report {
    let (seen, config) = (world.seen(), world.config());
    report::of(&Request::of(&seen, &config).unwrap(), None, world.now).unwrap()
}

/// `web-2`, with the image `shop:2`, has failed, and `web-1` serves.
fn failed() -> World {
    let mut world = World::tracking(json!({}));
    world.change_image("shop:2").let_fail();
    world
}

/// `web-3` has undone `web-2`, with the image `shop:2`.
fn undone() -> World {
    let mut world = World::tracking(json!({}));
    world.change_image("shop:2").wait(10).undo(None);
    assert_runs(world.wait(10), 3, "shop:1");
    world
}

#[test]
fn a_rotated_secret_restarts_the_serving_template_and_the_cancelled_one_stays_cancelled() {
    let mut world = with_approval();
    world
        .change_image("shop:2")
        .wait(10)
        .cancel("web-2")
        .wait(10);
    world.set_content(DATABASE, ROTATED).wait(10).promote();
    assert_runs(world.restart().wait(3600), 3, "shop:1");
    assert_eq!(
        world.revision("web-3").cause(),
        "config change: Secret database, with revision 2 held back"
    );
    assert_eq!(state(&world), Cancelled);
    assert_eq!(
        world.status().message,
        "web-2 was cancelled, so web-3 serves"
    );
    assert_eq!(progressing(&world).1, Some(Reason::RolloutCancelled));
    let report = report(&world);
    assert_eq!(
        (report.standing, report.advice),
        (Outlook::Cancelled, vec![Advice::Latest])
    );
    let refusal = world.ask(|request| request::retry(request, Hooks::Run));
    assert_eq!(refusal, Err(Rejected::HeldBack(2)));

    world.roll_out_latest().wait(10).promote().wait(10);
    assert_runs(&world, 4, "shop:2");
    assert_eq!(state(&world), Healthy);
}

#[test]
fn no_change_but_one_of_the_template_brings_a_failed_template_back() {
    let changes: [fn(&mut World) -> &mut World; 4] = [
        |world| world.set_content(DATABASE, ROTATED),
        |world| world.set_content(SETTINGS, "better"),
        |world| {
            world
                .set_policy(json!({}))
                .wait(10)
                .set_policy(json!({"track": {"secrets": ["*"]}}))
        },
        |world| world.scale("web", 6).restart(),
    ];
    let mut world = failed();
    world.edit_spec(json!({"revisionHistoryLimit": 0}));
    for change in changes {
        let [(_, image)] = &running(change(&mut world).wait(600))[..] else {
            panic!("{:?}", running(&world));
        };
        assert_eq!(
            (image.as_str(), state(&world)),
            ("shop:1", WorkloadState::Failed)
        );
        assert_says(&world.status().message, "web-2 failed");
    }
    assert_runs(&world, 4, "shop:1");
    assert_eq!(world.content_of("web-4"), "better");
    assert_runs(world.change_image("shop:3").wait(10), 5, "shop:3");
    assert_eq!((state(&world), world.has("web-2")), (Healthy, false));
}

#[test]
fn turning_tracking_on_restarts_the_serving_template() {
    let mut world = World::tracking(json!({"track": null}));
    world.change_image("shop:2").let_fail();
    world.set_policy(json!({"track": {"secrets": ["*"]}}));
    assert_runs(world.wait(600), 3, "shop:1");
    assert_runs(world.set_content(DATABASE, ROTATED).wait(600), 4, "shop:1");
}

#[test]
fn a_rotation_in_mid_canary_is_reported_and_reaches_the_serving_pods_after_a_cancel() {
    let mut world = with_approval();
    world.change_image("shop:2").wait(10);
    world.set_content(DATABASE, ROTATED).wait(10);
    assert_eq!(
        report(&world).warnings,
        ["the serving pods, of web-1, started with the old value of the Secret database"]
    );
    world.cancel("web-3").wait(10).promote();
    assert_runs(world.wait(600), 4, "shop:1");
    assert_says(&world.status().message, "web-3 was cancelled");
}

#[test]
fn a_cancel_counts_even_if_a_rotation_is_already_replacing_the_rollout() {
    let mut world = with_approval();
    world.change_image("shop:2").wait(10);
    world.set_content(DATABASE, ROTATED).reconcile();
    world.now += chrono::TimeDelta::seconds(4);
    world.reconcile();
    assert!(world.revision("web-2").is_superseded());
    world.ask(|it| request::cancel(it)).unwrap();
    assert_runs(world.wait(10).promote().wait(10), 3, "shop:1");
}

#[test]
fn a_failure_that_an_earlier_release_recorded_starts_no_restart_by_itself() {
    let mut world = World::tracking(json!({}));
    world.change_image("shop:2").set_content(DATABASE, ROTATED);
    world.wait_with(5, |world| {
        world.make_ready("web-1");
    });
    let mut record = world.revision("web-2").tracked().clone();
    assert_eq!(std::mem::take(&mut record.rotated).len(), 1);
    world.annotate("web-2", keys::TRACKED, json!(record).to_string());
    assert_eq!(world.let_fail().wait(600).sizes(), [4, 0]);
}

#[test]
fn a_restart_that_fails_is_not_repeated_until_the_secret_changes_again() {
    let mut world = failed();
    world.set_content(DATABASE, ROTATED).let_fail();
    assert_eq!(world.wait(3600).sizes(), [4, 0, 0]);
    assert_says(&world.status().message, "web-3 failed");
    assert_runs(world.set_content(DATABASE, "Yw==").wait(600), 4, "shop:1");
    assert_says(&world.status().message, "web-2 failed");
}

#[test]
fn failed_content_stays_out_of_a_restart_and_goes_out_once_it_is_mended() {
    let mut world = World::tracking(json!({}));
    world.set_content(SETTINGS, "bad").let_fail();
    assert_runs(world.set_content(DATABASE, ROTATED).wait(600), 3, "shop:1");
    assert_eq!(
        (world.content_of("web-3"), state(&world)),
        ("good", WorkloadState::Failed)
    );
    world.set_content(SETTINGS, "mended").wait(10);
    assert_eq!(
        (world.content_of("web-4"), state(&world)),
        ("mended", Healthy)
    );

    world.set_content(SETTINGS, "bad").let_fail();
    world.set_content(DATABASE, "Yw==").wait(10);
    assert_runs(world.set_content(SETTINGS, "mended").wait(10), 6, "shop:1");
    assert_eq!(state(&world), Healthy);
}

#[test]
fn the_config_map_and_the_hook_that_came_with_a_refused_template_wait_with_it() {
    let mut world = World::tracking(json!({}));
    world.edit_spec(rolling(json!({"pre": hook("Abort")})));
    world.change_image("shop:2").set_content(SETTINGS, "new");
    world.wait(5).cancel("web-2").wait(60);
    assert_eq!(
        world.set_content(SETTINGS, "newer").wait(60).sizes(),
        [4, 0]
    );
    assert_runs(world.set_content(DATABASE, ROTATED).wait(60), 3, "shop:1");
    assert_eq!(world.content_of("web-3"), "good");
    assert_eq!(world.roll_out_latest().wait(1).content_of("web-4"), "newer");
    assert!(world.has("web-4-hook-pre"));
}

#[test]
fn a_secret_that_only_the_serving_template_uses_is_still_followed() {
    let mut world = World::tracking(json!({}));
    world.set_image("shop:2").let_fail();
    let followed = crate::config::tracking::references(&world.seen());
    assert!(followed.iter().any(|it| it.name == "database"));
    world.remove(SETTINGS).set_content(DATABASE, ROTATED);
    assert_runs(world.wait(60), 3, "shop:1");
    assert_eq!(world.content_of("web-3"), "good");
}

#[test]
fn a_template_that_is_reverted_and_then_applied_again_is_asked_for() {
    for mut world in [failed(), undone()] {
        world.change_image("shop:2").set_content(DATABASE, ROTATED);
        let number = world.wait(60).revisions().last().unwrap().number;
        assert_runs(world.change_image("shop:1").wait(60), number, "shop:1");
        assert_eq!(state(&world), Healthy);
        assert_runs(world.change_image("shop:2").wait(60), number + 1, "shop:2");
    }
}

#[test]
fn mending_a_secret_tries_a_first_rollout_again_if_it_failed_but_not_if_it_was_cancelled() {
    for is_cancelled in [false, true] {
        let mut world = World::tracking(json!({}));
        world.set_phase("web-1", Failed);
        if is_cancelled {
            world.cancel("web-1");
        }
        world.set_content(DATABASE, ROTATED).wait(60);
        assert_eq!(world.has("web-2"), !is_cancelled);
    }
}

#[test]
fn deleting_a_revision_does_not_ask_for_the_refused_template() {
    for (rotates, deleted) in [(false, "web-2"), (true, "web-2"), (true, "web-3")] {
        let mut world = failed();
        if rotates {
            world.set_content(DATABASE, ROTATED).wait(60);
        }
        world.remove(deleted).restart().scale("web", 5).wait(600);
        assert_eq!(running(&world)[0].1, "shop:1");
        assert_eq!((running(&world).len(), state(&world)), (1, Blocked));
        assert_eq!(running(world.roll_out_latest().wait(60))[0].1, "shop:2");
    }
}

#[test]
fn an_undone_template_that_is_applied_again_is_held_back_until_someone_asks_for_it() {
    let mut world = undone();
    assert_runs(world.change_image("shop:2").wait(600), 3, "shop:1");
    assert_eq!(state(&world), Blocked);
    let report = report(&world);
    assert_says(&report.message, "the template of web-2 was undone");
    assert_eq!(
        (report.standing, report.advice),
        (Outlook::HeldBack, vec![Advice::Latest])
    );
    assert_runs(world.set_content(DATABASE, ROTATED).wait(60), 4, "shop:1");
    world.undo(None);
    assert_runs(world.change_image("shop:2").wait(60), 5, "shop:1");
    assert_runs(world.roll_out_latest().wait(60), 6, "shop:2");
    assert_eq!(state(&world), Healthy);

    assert_runs(undone().change_image("shop:3").wait(60), 4, "shop:3");
    let mut world = undone();
    world.undo(Some(2));
    assert_runs(world.wait(60), 4, "shop:2");
}

#[test]
fn an_undo_completes_however_soon_the_undone_template_is_applied_again() {
    for passes_before in 0..4 {
        let mut world = with_approval();
        world.change_image("shop:2").set_content(SETTINGS, "new");
        world.wait(10).undo(None);
        for _ in 0..passes_before {
            world.reconcile();
            world.roll();
        }
        assert_runs(world.change_image("shop:2").wait(600), 3, "shop:1");
        assert_eq!(
            world.revision("web-3").cause(),
            "undo to revision 1: ConfigMap settings"
        );
        assert_eq!(
            (world.content_of("web-3"), state(&world)),
            ("good", Blocked)
        );
        assert_eq!(world.roll_out_latest().wait(1).content_of("web-4"), "new");
    }
}

#[test]
fn an_undone_image_stays_out_when_its_trigger_is_applied_again_and_a_new_one_goes_out() {
    for waits in [false, true] {
        let spec = json!({
            "triggers": [{"type": "ConfigChange"}, trigger("app", "main", true)],
            "strategy": {"executor": "Controller"},
        });
        let mut world = World::new(spec);
        let manifest = world.set_image("app").json("web")["spec"].clone();
        world.tag("app", "shop:1").wait(10);
        world.tag("app", "shop:2").wait(10).undo(None);
        if waits {
            assert_eq!(state(world.wait(10)), Healthy);
        }
        assert_runs(world.edit_spec(manifest).wait(600), 3, "shop:1");
        assert_eq!(state(&world), Blocked);
        assert_runs(world.tag("app", "shop:3").wait(10), 4, "shop:3");
    }
}

#[test]
fn an_undo_runs_from_its_copy_of_a_config_map_that_has_been_pruned() {
    let mut world = World::tracking(json!({}));
    world
        .set_image("shop:2")
        .wait(10)
        .remove(SETTINGS)
        .undo(None);
    assert_runs(world.wait(600), 3, "shop:1");
    assert_eq!(
        (world.content_of("web-3"), state(&world)),
        ("good", Healthy)
    );
    assert_eq!(
        report(&world).warnings,
        ["the ConfigMap settings no longer exists, so its pods use a copy of it"]
    );
    assert_runs(world.set_content(DATABASE, ROTATED).wait(60), 4, "shop:1");
    let settings = json!({"metadata": {"name": "settings"}, "data": {"a": "good"}});
    assert_runs(
        world.create(Kind::ConfigMap, settings).wait(60),
        4,
        "shop:1",
    );
    assert_eq!(report(&world).warnings, [""; 0]);
}

#[test]
fn a_manual_rollout_replaces_the_restart_that_mending_a_secret_has_started() {
    let mut world = with_approval();
    world.change_image("shop:2").let_fail();
    world.set_content(DATABASE, ROTATED).wait(10);
    assert_says(
        &report(&world).warnings.concat(),
        "web-3 only restarts the template that serves",
    );
    let (seen, config) = (world.seen(), world.config());
    let accepted =
        request::latest(&Request::of(&seen, &config).unwrap(), Hooks::Run, world.now).unwrap();
    world.apply(&Effect::new(accepted.action.unwrap(), vec![]));
    assert_runs(world.wait(10).promote().wait(10), 4, "shop:2");
}
