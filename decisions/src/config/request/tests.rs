use serde_json::json;

use super::*;
use crate::api::Phase::*;
use crate::plan::Effect;
use crate::testing::fixtures::{World, assert_says, at, hook, rolling, trigger};

/// Makes the request's write, and lets the controllers answer it.
fn ask(
    world: &mut World,
    decide: impl Fn(&Request) -> Result<Accepted, Rejected>,
) -> Result<Option<u64>, Rejected> {
    let (seen, config) = (world.seen(), world.config());
    let accepted = decide(&Request::of(&seen, &config)?)?;
    accepted
        .action
        .into_iter()
        .for_each(|action| world.apply(&Effect::new(action, vec![])));
    world.roll();
    world.reconcile();
    Ok(accepted.revision)
}

fn undo(world: &mut World, number: Option<u64>) -> Result<Option<u64>, Rejected> {
    let frozen: Vec<_> = world
        .revisions()
        .iter()
        .map(|revision| {
            world
                .annotation(&revision.id.name, crate::api::keys::FROZEN_CONFIG)
                .unwrap()
                .to_owned()
        })
        .collect();
    ask(world, |request| {
        let target = undo_target(request, number)?;
        let config: crate::api::FrozenConfig =
            crate::api::parse(&frozen[target.number as usize - 1]).unwrap();
        undo::undo(request, target, &config.spec.template, Hooks::Run)
    })
}

#[test]
fn latest_makes_one_revision_and_is_refused_while_that_runs_or_the_config_is_paused() {
    let mut world = World::serving(json!({}));
    assert_eq!(
        ask(&mut world, |request| control::latest(
            request,
            Hooks::Run,
            at(0)
        )),
        Ok(Some(2))
    );
    assert_eq!(world.revision("web-2").cause(), "manual change");
    assert_eq!(
        ask(&mut world, |request| control::latest(
            request,
            Hooks::Run,
            at(0)
        )),
        Err(Rejected::UnderWay(2))
    );
    ask(&mut world, |it| pause(it)).unwrap();
    assert_eq!(
        ask(&mut world, |request| control::latest(
            request,
            Hooks::Run,
            at(0)
        )),
        Err(Rejected::Paused)
    );
    assert_eq!(world.revisions().len(), 2);
}

#[test]
fn again_is_refused_if_it_would_take_a_new_image() {
    let mut world = World::new(json!({"triggers": [trigger("app", "main", false)]}));
    world.tag("app", "shop:1").reconcile();
    for number in [1, 2] {
        assert_eq!(
            ask(&mut world, |request| control::again(request, at(0))),
            Ok(Some(number))
        );
        world.set_phase(&format!("web-{number}"), Complete);
    }
    world.tag("app", "shop:2").reconcile();
    let refusal = ask(&mut world, |request| control::again(request, at(0))).unwrap_err();
    assert!(
        refusal.to_string().contains("app:latest has moved"),
        "{refusal}"
    );
}

#[test]
fn a_retry_opens_a_new_attempt_even_if_the_last_was_never_closed() {
    let mut world = World::new(json!({}));
    world.add_revision(Failed, 0).annotate(
        "web-1",
        crate::api::keys::ATTEMPT,
        serde_json::Value::Null,
    );
    assert_eq!(
        ask(&mut world, |request| retry(request, Hooks::Run)),
        Ok(Some(1))
    );
    assert_eq!(world.revision("web-1").attempt.retries, 1);
    assert_eq!(
        ask(&mut world, |request| retry(request, Hooks::Run)),
        Err(Rejected::NotFailed(1, Pending))
    );
}

#[test]
fn an_undo_passes_over_failures_and_removes_what_was_added_since() {
    let mut world = World::serving(json!({}));
    let original = world.json("web")["spec"]["template"].clone();
    let relabelled =
        json!({"selector": {"tier": "a"}, "template": {"metadata": {"labels": {"tier": "a"}}}});
    world
        .set_image("shop:2")
        .add_revision(Failed, 0)
        .edit_spec(relabelled)
        .add_revision(Complete, 4);

    assert_eq!(undo(&mut world, Some(7)), Err(Rejected::NoSuchRevision(7)));
    assert_eq!(undo(&mut world, None), Ok(Some(4)));
    assert_eq!(world.json("web")["spec"]["template"], original);
    assert_eq!(
        world.revision("web-4").template,
        world.revision("web-1").template
    );
    assert_eq!(undo(&mut world, Some(1)), Ok(None));
    assert_eq!(world.revisions().len(), 4);
}

fn with_hook() -> serde_json::Value {
    rolling(json!({"pre": hook("Abort")}))
}

fn runs_hook(world: &World, revision: &str) -> bool {
    let revision = world.revision(revision);
    revision.spec().unwrap().strategy.hooks().next().is_some()
}

#[test]
fn hooks_are_skipped_in_just_the_rollout_or_attempt_that_asks_for_it() {
    let mut world = World::serving(with_hook());
    ask(&mut world, |request| {
        control::latest(request, Hooks::Skip, at(0))
    })
    .unwrap();
    assert!(!runs_hook(&world, "web-2"));
    assert_eq!(world.status().skip_hooks_of, None);

    for (hooks, expected) in [(Hooks::Run, true), (Hooks::Skip, false)] {
        world.set_phase("web-2", Failed);
        ask(&mut world, |request| retry(request, hooks)).unwrap();
        assert_eq!(runs_hook(&world, "web-2"), expected);
    }
    world.remove("web-2-deploy").set_phase("web-2", Complete);
    world.set_image("shop:3").reconcile();
    assert!(runs_hook(&world, "web-3"));
}

#[test]
fn a_template_that_overtakes_an_undo_runs_its_hooks_and_is_not_called_an_undo() {
    for (overtaken, cause) in [(false, "undo to revision 1"), (true, "config change")] {
        let mut world = World::serving(with_hook());
        let frozen = world.config().spec.clone().unwrap();
        world.set_image("shop:2").add_revision(Complete, 4);
        let (seen, config) = (world.seen(), world.config());
        let request = &Request::of(&seen, &config).unwrap();
        let undo = undo::undo(
            request,
            undo_target(request, None).unwrap(),
            &frozen.template,
            Hooks::Skip,
        );
        world.apply(&crate::plan::Plan::act(undo.unwrap().action.unwrap()).effects[0]);
        if overtaken {
            world.set_image("shop:3");
        }
        world.reconcile();
        assert_eq!(world.revision("web-3").cause(), cause);
        assert_eq!(runs_hook(&world, "web-3"), overtaken);
    }
}

#[test]
fn skipping_hooks_is_refused_where_they_might_run_all_the_same() {
    let mut world = World::serving(json!({"strategy": {"customParams": {"image": "mine:1"}}}));
    let refusal = ask(&mut world, |request| {
        control::latest(request, Hooks::Skip, at(0))
    })
    .unwrap_err();
    assert_says(&refusal.to_string(), "custom deployer");
}

#[test]
fn latest_is_refused_without_an_image_but_not_if_the_tag_has_only_just_been_set() {
    let latest = |request: &Request| control::latest(request, Hooks::Run, at(0));
    let mut world = World::new(json!({"triggers": [trigger("app", "main", false)]}));
    world.reconcile();
    assert_says(
        &ask(&mut world, latest).unwrap_err().to_string(),
        "awaits the tag app:latest",
    );
    world.tag("app", "shop:1");
    assert_eq!(ask(&mut world, latest), Ok(Some(1)));

    let mut blank = World::new(json!({}));
    blank.set_image(" ");
    assert_says(
        &ask(&mut blank, latest).unwrap_err().to_string(),
        "has no image trigger",
    );
}
