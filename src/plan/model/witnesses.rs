//! States that a search has to come across, or its promises would hold for want of a test.

use stateright::Property;

use super::checker::Search;
use super::driver::Request;
use super::world::World;
use crate::api::{Outcome, Phase};
use crate::plan::{PodPhase, Revision, Role};

pub fn named(name: &'static str) -> Property<Search> {
    let condition: fn(&Search, &World) -> bool = match name {
        "complete" => |_, world| ended(world, Outcome::Complete),
        "cancelled" => |_, world| ended(world, Outcome::Cancelled),
        "superseded" => |_, world| ended(world, Outcome::Superseded),
        "not created" => |_, world| ended(world, Outcome::DeployerNotCreated),
        "not started" => |_, world| ended(world, Outcome::DeployerNotStarted),
        "no progress" => |_, world| ended(world, Outcome::NoProgress),
        "hook failed" => |_, world| ended(world, Outcome::HookFailed),
        "retried" => |_, world| completed(world, |it| it.attempt.retries > 0),
        "replaced" => |_, world| completed(world, |it| it.attempt.replacement.is_some()),
        "third revision" => |_, world| completed(world, |it| it.number == 3),
        "resized" => |_, world| completed(world, |it| it.number == 2 && it.replicas > world.scenario.replicas),
        "hook outlived" => |_, world| {
            completed(world, |it| it.progress.hooks.values().any(|run| run.outcome.iter().any(|it| it.failure.is_some())))
        },
        "held" => |_, world| world.server.objects.latest().progress.paused_at.is_some(),
        "former leader" => |_, world| world.running.is_some_and(|seat| world.processes[seat.process].deposed),
        "conflict" => |_, world| {
            let pass = world.running.and_then(|seat| world.driver(seat).pass.as_ref());
            pass.is_some_and(|pass| matches!(pass.requests[0], Request::Reread(_)))
        },
        "cancel meets success" => |_, world| {
            let (objects, latest) = (&world.server.objects, world.server.objects.latest());
            let mut deployers = objects.pods().filter(|pod| pod.role == Role::Deployer && pod.maker.is(latest));
            latest.cancelled && latest.phase.is_active() && deployers.any(|pod| pod.phase == PodPhase::Succeeded)
        },
        _ => panic!("there is no witness {name:?}"),
    };
    Property::sometimes(name, condition)
}

fn ended(world: &World, outcome: Outcome) -> bool {
    world.server.objects.revisions().any(|revision| revision.attempt.outcome == Some(outcome))
}

fn completed(world: &World, is_so: impl Fn(&Revision) -> bool) -> bool {
    world.server.objects.revisions().any(|revision| revision.phase == Phase::Complete && is_so(revision))
}
