use serde_json::json;

use super::*;
use crate::api::Phase::*;
use crate::plan::Effect;
use crate::testing::fixtures::{World, at, trigger};

/// Makes the request's write, and lets the controllers answer it.
fn ask(
    world: &mut World,
    decide: impl Fn(&Request) -> Result<Accepted, Rejected>,
) -> Result<Option<u64>, Rejected> {
    let (seen, config) = (world.seen(), world.config());
    let accepted = decide(&Request::of(&seen, &config)?)?;
    accepted.action.into_iter().for_each(|action| {
        world.apply(&Effect {
            action,
            notices: vec![],
        })
    });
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
        let target = request.undo_target(number)?;
        let config: crate::api::FrozenConfig =
            crate::api::parse(&frozen[target.number as usize - 1]).unwrap();
        request.undo(target, &config.spec)
    })
}

#[test]
fn latest_makes_one_revision_and_is_refused_while_that_runs_or_the_config_is_paused() {
    let mut world = World::serving(json!({}));
    assert_eq!(
        ask(&mut world, |request| request.latest(at(0))),
        Ok(Some(2))
    );
    assert_eq!(world.revision("web-2").cause(), "manual change");
    assert_eq!(
        ask(&mut world, |request| request.latest(at(0))),
        Err(Rejected::UnderWay(2))
    );
    ask(&mut world, |request| request.pause()).unwrap();
    assert_eq!(
        ask(&mut world, |request| request.latest(at(0))),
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
            ask(&mut world, |request| request.again(at(0))),
            Ok(Some(number))
        );
        world.set_phase(&format!("web-{number}"), Complete);
    }
    world.tag("app", "shop:2").reconcile();
    let refusal = ask(&mut world, |request| request.again(at(0))).unwrap_err();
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
    assert_eq!(ask(&mut world, |request| request.retry()), Ok(Some(1)));
    assert_eq!(world.revision("web-1").attempt.retries, 1);
    assert_eq!(
        ask(&mut world, |request| request.retry()),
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
