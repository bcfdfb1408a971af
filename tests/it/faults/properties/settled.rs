//! What comes to hold once the faults stop.

use std::time::Instant;

use super::super::history::{Phase, Role, State};
use super::super::network::Write;

/// Every config in a run has a timeout, so no rollout, deployer or hook may still be running.
pub fn every_rollout_ended(state: &State) -> Result<(), String> {
    let in_progress = state
        .revisions
        .values()
        .find(|it| it.is_in_progress())
        .map(|it| it.number);
    let acting = state
        .live_pods()
        .find(|pod| pod.role != Role::App)
        .map(|pod| pod.revision);
    in_progress.or(acting).map_or(Ok(()), |number| {
        Err(format!("the rollout of revision {number} never ended"))
    })
}

pub fn the_newest_complete_revision_serves(state: &State) -> Result<(), String> {
    let newest = state
        .revisions
        .values()
        .rfind(|it| it.phase == Phase::Complete)
        .map(|it| it.number);
    for revision in state.revisions.values() {
        let wanted = if Some(revision.number) == newest {
            state.config.replicas
        } else {
            0
        };
        let (number, size, pods) = (
            revision.number,
            revision.replicas,
            state.pods_of(revision).0,
        );
        if (size, pods) != (wanted, wanted) {
            return Err(format!(
                "revision {number} was left at {size} with {pods} pods, and not at {wanted}"
            ));
        }
    }
    Ok(())
}

pub fn the_last_template_was_tried(state: &State) -> Result<(), String> {
    let (applied, tried) = (
        &state.config.image,
        state.latest().map(|it| &it.frozen.image),
    );
    if tried == Some(applied) {
        Ok(())
    } else {
        Err(format!(
            "{applied} was applied last, and {tried:?} tried last"
        ))
    }
}

pub fn no_further_writes(writes: &[Write], since: Instant) -> Result<(), String> {
    let late: Vec<_> = writes.iter().filter(|write| write.at >= since).collect();
    late.last().map_or(Ok(()), |last| {
        Err(format!(
            "{} further writes, the last being {}",
            late.len(),
            last.request
        ))
    })
}
