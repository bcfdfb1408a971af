//! How a workload stands: the one value that its status, events, metrics and commands render.
//!
//! [`of_rollout`] makes a [`Standing`] from one revision's record. The adapter adds the [`Hold`] on
//! the next revision, if there is one, and [`health`] adds what the pods show.

pub mod conditions;
pub mod health;
#[cfg(test)]
mod tests;
mod value;
pub mod words;

pub use value::{Fallback, Outage, PodsHealth, Release, Standing};

pub use super::hold::Hold;
use super::situation::Situation;
use super::traffic::TrafficState;
use super::{freeze, steady_state, waiting};
pub use crate::api::{HoldKind, Patience};
use crate::observed::{Revision, RolloutState};

pub fn of_rollout<'a>(situation: &Situation<'a>, revision: &'a Revision) -> Standing<'a> {
    let release = match revision.state() {
        RolloutState::InProgress => Release::Running,
        RolloutState::Cancelling => Release::Cancelling,
        RolloutState::Complete => Release::Complete(PodsHealth::Available),
        RolloutState::Cancelled => Release::Cancelled(fallback(situation, revision)),
        RolloutState::Failed => Release::Failed(fallback(situation, revision)),
    };
    Standing {
        hold: hold_of_rollout(situation, revision),
        rollout: Some((revision, release)),
        ..Standing::default()
    }
}

fn hold_of_rollout(situation: &Situation, revision: &Revision) -> Option<Hold> {
    let (seen, spec) = (situation.seen, situation.spec);
    let (kind, message) = match revision.state() {
        RolloutState::InProgress if spec.paused => {
            let message = format!("the rollout of {} is paused", revision.id.name);
            (HoldKind::RolloutPaused, message)
        }
        _ if spec.replicas == 0 && revision.awaits_scale_up() => {
            (HoldKind::ScaleUp, waiting::for_scale_up(seen, revision))
        }
        _ if revision.awaits_approval() => {
            (HoldKind::Approval, waiting::for_approval(seen, revision))
        }
        _ => return freeze::hold_after_approval(seen, revision, situation.now),
    };
    Some(Hold::new(kind, message))
}

fn fallback<'a>(situation: &Situation<'a>, stopped: &Revision) -> Fallback<'a> {
    let Some(serving) = situation.history.serving() else {
        return steady_state::partly_serving(situation.history.iter())
            .map_or(Fallback::Nothing, Fallback::Kept);
    };
    if let TrafficState::Stranded { refused, .. } = TrafficState::of(&situation.routing) {
        return Fallback::Stranded { refused, serving };
    }
    match waiting::for_old_pods(situation.seen, stopped, situation.now) {
        Some(why) => Fallback::ShortOfPods(why),
        None if situation.spec.test => Fallback::Nothing,
        None => Fallback::Serves(serving),
    }
}
