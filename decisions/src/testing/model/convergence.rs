//! Judges the promises that hold once the faults stop.
//!
//! stateright's `eventually` overlooks cycles. So from every state, a schedule with no faults is
//! run until nothing is left to do, and its end is judged.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::audit::Promise;
use super::kubernetes::judge_status;
use super::moves::Move;
use super::user::Request;
use super::world::World;
use crate::api::{HookStage, Phase, StrategyKind};
use crate::observed::{Revision, RolloutState};

/// Several times what the longest scenario takes.
const MAX_MOVES: usize = 1000;

/// A promise, and the state that breaks it.
type Breach = (Promise, Box<World>);

/// The digests of the states that are known to come to a good end. Most schedules soon reach one.
#[derive(Default)]
pub struct Convergence(Mutex<HashSet<u64>>);

impl Convergence {
    pub fn check(&self, start: &World) -> Result<(), Breach> {
        let mut world = start.after(|world| {
            world.standby = None;
            for process in &mut world.processes {
                process.lagging.clear();
            }
        });
        if world.scenario.script[..world.asked]
            .iter()
            .any(|request| matches!(request, Request::Scale(_)))
        {
            check_hold(&world)?;
        }
        // A pause is meant to hold a rollout for good.
        if world.server.spec().paused {
            world = world.after(|world| world.ask(Request::Resume));
        }
        if world.is_backend_ill() {
            world = world.after(|world| world.ask(Request::Backend(true)));
        }
        self.check_end(world)
    }

    fn check_end(&self, mut world: World) -> Result<(), Breach> {
        let mut path = vec![];
        for _ in 0..MAX_MOVES {
            if !world.writes_every_status && self.0.lock().contains(&world.digest()) {
                self.0.lock().extend(path);
                return Ok(());
            }
            path.push(world.digest());
            match world.make(&world.next_work().unwrap_or(Move::Tick)) {
                Some(next) => world = next,
                // So is a manual pause.
                None if world.allows(Request::Promote) => {
                    world = world.after(|world| world.ask(Request::Promote));
                }
                None if !world.writes_every_status => world.writes_every_status = true,
                None => {
                    judge_end(&world).map_err(|promise| (promise, Box::new(world)))?;
                    self.0.lock().extend(path);
                    return Ok(());
                }
            }
        }
        Err((Promise::WritesStop, Box::new(world)))
    }
}

fn judge_end(world: &World) -> Result<(), Promise> {
    let (objects, spec) = (&world.server.objects, world.server.spec());
    let latest = objects.latest();
    if objects
        .revisions()
        .any(|revision| revision.phase.is_in_progress())
    {
        return Err(Promise::RolloutsEnd);
    }
    let is_held_back = world.holds_template_back();
    if latest.template != spec.template.fingerprint && !is_held_back {
        return Err(Promise::LastTemplateIsTried);
    }
    world.judge_content()?;
    world.judge_secret()?;
    world.judge_gates()?;
    world.judge_traffic()?;
    let serving = objects
        .revisions()
        .rfind(|revision| revision.phase == Phase::Complete);
    for revision in objects.revisions() {
        let is_serving = serving.is_some_and(|serving| serving.number == revision.number);
        if revision.replicas != if is_serving { spec.replicas } else { 0 } {
            return Err(Promise::SizesSettle);
        }
    }
    if let Some(deployment) = objects.deployment() {
        let is_done = latest.phase == Phase::Complete && !is_held_back;
        return judge_status(deployment, is_done);
    }
    let status = &objects.config().status;
    if status.latest_version != latest.number || status.phase != Some(latest.phase) {
        return Err(Promise::StatusCatchesUp);
    }
    let is_ready = status.ready_generation() == Some(objects.config().generation);
    if is_ready != (latest.phase == Phase::Complete && !is_held_back) {
        return Err(Promise::StatusCatchesUp);
    }
    Ok(())
}

/// Lets everything happen except the end of the hook or pause that holds the rollout. The
/// revisions' sizes then have to add up to `replicas`, within the strategy's bounds.
fn check_hold(start: &World) -> Result<(), Breach> {
    if !is_held(start.server.objects.latest()) {
        return Ok(());
    }
    let mut world = start.clone();
    for _ in 0..MAX_MOVES {
        if !is_held(world.server.objects.latest()) {
            return Ok(());
        }
        match world
            .next_work_but_hooks()
            .and_then(|next| world.make(&next))
        {
            Some(next) => world = next,
            None if follows_replicas(&world) => return Ok(()),
            None => return Err((Promise::HoldsFollowReplicas, Box::new(world))),
        }
    }
    Err((Promise::WritesStop, Box::new(world)))
}

fn is_held(latest: &Revision) -> bool {
    let is_holding = latest.progress.paused_at.is_some()
        || latest.progress.hooks.running().is_some()
        || latest.awaits_approval();
    latest.state() == RolloutState::InProgress && is_holding
}

fn follows_replicas(world: &World) -> bool {
    let (objects, spec) = (&world.server.objects, world.server.spec());
    if objects.latest().is_routed() {
        let is_serving = |revision: &&Arc<Revision>| revision.phase == Phase::Complete;
        let serving = objects.revisions().rfind(is_serving).unwrap();
        return serving.replicas == spec.replicas && objects.latest().replicas <= spec.replicas;
    }
    let total: u32 = objects.revisions().map(|revision| revision.replicas).sum();
    let bounds = spec.strategy.bounds(spec.replicas);
    // Recreate runs too few pods by design, from the end of the pre hook to the post hook.
    let hook = objects
        .latest()
        .progress
        .hooks
        .running()
        .map(|(stage, _)| stage);
    let may_be_short =
        spec.strategy.kind == StrategyKind::Recreate && matches!(hook, None | Some(HookStage::Mid));
    total <= bounds.ceiling && (total >= bounds.floor || may_be_short)
}
