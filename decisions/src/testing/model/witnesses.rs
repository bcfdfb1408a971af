//! States that a search has to reach. Otherwise a promise could hold only because the search never
//! came near to breaking it.

use stateright::Property;

use super::checker::Search;
use super::world::World;
use crate::api::{HookOutcome, Outcome, Phase};
use crate::core::rollout;
use crate::driver::Step;
use crate::observed::{PodPhase, Revision, Role};

#[derive(Clone, Copy, Debug, strum::IntoStaticStr)]
pub enum Witness {
    Completed,
    Cancelled,
    Superseded,
    NotCreated,
    NotStarted,
    NoProgress,
    HookFailed,
    GateFailed,
    Retried,
    Replaced,
    ThirdCompleted,
    Resized,
    Held,
    /// `replicas` has changed during a pause or a hook, and the rollout has followed it.
    ResizedWhileHeld,
    HookRan,
    HookIgnored,
    /// Two revisions serve at once.
    Mixed,
    /// An old pod is terminating during a rollout.
    Draining,
    /// A failed revision still has pods.
    RollingBack,
    /// A rollout waits for approval.
    AtApproval,
    /// The router sends requests to two revisions.
    Split,
    FormerLeaderActs,
    Conflict,
    CancelMeetsSuccess,
    DeadlineMeetsSuccess,
}

impl Witness {
    pub fn needs_deployer_pod(self) -> bool {
        use Witness::*;
        matches!(
            self,
            NotCreated | NotStarted | Replaced | CancelMeetsSuccess | DeadlineMeetsSuccess
        )
    }

    pub fn property(self) -> Property<Search> {
        let condition: fn(&Search, &World) -> bool = match self {
            Witness::Completed => |_, world| ended(world, Outcome::Complete),
            Witness::Cancelled => |_, world| ended(world, Outcome::Cancelled),
            Witness::Superseded => |_, world| ended(world, Outcome::Superseded),
            Witness::NotCreated => |_, world| ended(world, Outcome::DeployerNotCreated),
            Witness::NotStarted => |_, world| ended(world, Outcome::DeployerNotStarted),
            Witness::NoProgress => |_, world| ended(world, Outcome::NoProgress),
            Witness::HookFailed => |_, world| ended(world, Outcome::HookFailed),
            Witness::GateFailed => |_, world| ended(world, Outcome::GateFailed),
            Witness::AtApproval => |_, world| world.server.objects.latest().awaits_approval(),
            Witness::Split => |_, world| world.router.len() > 1,
            Witness::Retried => {
                |_, world| completed(world, |revision| revision.attempt.retries > 0)
            }
            Witness::Replaced => {
                |_, world| completed(world, |revision| revision.attempt.replacement.is_some())
            }
            Witness::ThirdCompleted => |_, world| completed(world, |revision| revision.number == 3),
            Witness::Resized => |_, world| {
                completed(world, |revision| {
                    revision.number == 2
                        && revision.replicas > 0
                        && revision.replicas != world.scenario.replicas
                })
            },
            Witness::Held => |_, world| world.server.objects.latest().progress.paused_at.is_some(),
            Witness::ResizedWhileHeld => |_, world| {
                let objects = &world.server.objects;
                let progress = &objects.latest().progress;
                let is_held = progress.paused_at.is_some() || progress.hooks.running().is_some();
                let replicas = world.server.spec().replicas;
                is_held
                    && replicas > world.scenario.replicas
                    && objects
                        .revisions()
                        .any(|revision| revision.replicas == replicas)
            },
            Witness::HookRan => |_, world| {
                completed(world, |revision| {
                    hooks(revision).any(|end| end.failure.is_none())
                })
            },
            Witness::HookIgnored => |_, world| {
                completed(world, |revision| {
                    hooks(revision).any(|end| end.failure.is_some())
                })
            },
            Witness::Mixed => |_, world| {
                world
                    .server
                    .objects
                    .revisions()
                    .filter(|revision| revision.available() > 0)
                    .count()
                    > 1
            },
            Witness::Draining => |_, world| {
                let objects = &world.server.objects;
                objects.latest().phase.is_in_progress()
                    && objects
                        .pods()
                        .any(|pod| pod.role == Role::App && pod.deletion_deadline.is_some())
            },
            Witness::RollingBack => |_, world| {
                world
                    .server
                    .objects
                    .revisions()
                    .any(|revision| revision.phase == Phase::Failed && revision.replicas > 0)
            },
            Witness::FormerLeaderActs => |_, world| {
                world
                    .running
                    .is_some_and(|seat| world.processes[seat.process].deposed)
            },
            Witness::Conflict => |_, world| {
                let step = world
                    .running
                    .and_then(|seat| world.worker(seat).next_step());
                matches!(step, Some(Step::Observe(_)))
            },
            Witness::CancelMeetsSuccess => |_, world| {
                unrecorded_success(world).is_some_and(|revision| revision.cancellation.is_some())
            },
            Witness::DeadlineMeetsSuccess => |_, world| {
                unrecorded_success(world)
                    .and_then(rollout::deadline)
                    .is_some_and(|at| world.server.now >= at)
            },
        };
        Property::sometimes(self.into(), condition)
    }
}

fn ended(world: &World, outcome: Outcome) -> bool {
    world
        .server
        .objects
        .revisions()
        .any(|revision| revision.attempt.outcome == Some(outcome))
}

fn completed(world: &World, is_so: impl Fn(&Revision) -> bool) -> bool {
    world
        .server
        .objects
        .revisions()
        .any(|revision| revision.phase == Phase::Complete && is_so(revision))
}

fn hooks(revision: &Revision) -> impl Iterator<Item = &HookOutcome> {
    revision
        .progress
        .hooks
        .iter()
        .filter_map(|(_, run)| run.outcome.as_ref())
}

/// The latest revision, if it is still in progress although its deployer has succeeded.
fn unrecorded_success(world: &World) -> Option<&Revision> {
    let (objects, latest) = (&world.server.objects, world.server.objects.latest());
    let mut deployers = objects
        .pods()
        .filter(|pod| pod.role == Role::Deployer && pod.owner.is(latest));
    (latest.phase.is_in_progress() && deployers.any(|pod| pod.phase == PodPhase::Succeeded))
        .then_some(latest)
}
