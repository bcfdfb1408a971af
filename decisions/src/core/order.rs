//! Holds a release until the workloads that it comes after are Healthy at their current spec.

use std::collections::VecDeque;

use chrono::TimeDelta;

use super::admission::NextRevision;
use super::situation::Situation;
use super::standing::{Hold, HoldKind};
use crate::api::{Time, WorkloadState, after};
use crate::observed::{AFTER, Observed, Peer, PeerName, Workload};
use crate::plan::Plan;

/// One apply changes its workloads within this time of each other, in any order.
const APPLIED_WITHIN: TimeDelta = TimeDelta::seconds(5);
/// A change of a direct peer wakes the workload. One further along the chain does not.
const LOOK_AGAIN_AFTER: TimeDelta = TimeDelta::seconds(30);
/// Each step along a chain takes one decision of a pass, and each workload takes one read.
const MAX_DEPTH: usize = 8;
const MAX_EARLIER: usize = 50;

/// `changed_at` is when the daemon saw the change, unless the user is known to have finished editing.
pub fn wait(situation: &Situation, changed_at: Option<Time>) -> Option<NextRevision> {
    let (seen, workload, now) = (situation.seen, situation.workload, situation.now);
    let own = PeerName {
        kind: workload.kind,
        name: workload.id.name.clone(),
    };
    let peers = match PeerName::list(workload.after?) {
        Ok(peers) => peers,
        Err(why) => {
            return Some(NextRevision::Held(blocked(format!(
                "the annotation {AFTER} is wrong: {why}"
            ))));
        }
    };
    let peers_of = |name: &PeerName| PeerName::list(find(seen, name)?.after.as_ref()?).ok();
    let hold = match all_earlier(&own, &peers, peers_of) {
        Ok(earlier) => {
            let unread = earlier
                .iter()
                .find(|it| !seen.confirmed.contains(&it.read()));
            if let Some((name, reads)) =
                unread.zip(Plan::reading(seen, earlier.iter().map(PeerName::read)))
            {
                let message = format!("it comes after {name}, which the daemon cannot read");
                return Some(NextRevision::Unsure(blocked(message), reads));
            }
            let holds = Vec::from_iter(peers.iter().filter_map(|it| hold_for(situation, it)));
            holds
                .into_iter()
                .min_by_key(|it| it.kind != HoldKind::OrderBlocked)
        }
        Err(why) => Some(blocked(why)),
    };
    // What is missing or has failed may be mended by the same apply.
    let settled_at = changed_at
        .map(|at| after(at, APPLIED_WITHIN))
        .filter(|at| now < *at);
    let hold = hold.filter(|it| {
        it.kind == HoldKind::AwaitingOrder || is_blocked(workload) || settled_at.is_none()
    });
    let hold = match hold {
        Some(hold) => hold.until(after(now, LOOK_AGAIN_AFTER)),
        None => {
            let message = "waiting a moment, in case a workload that it comes after is changed too";
            Hold::new(HoldKind::MoreChanges, message).until(settled_at?)
        }
    };
    Some(NextRevision::Held(hold))
}

/// A workload that is Blocked stays so while its own spec or a peer's has only just changed. Otherwise
/// each step of an autoscaler would hide that for a moment, and then report it anew.
fn is_blocked(workload: &Workload) -> bool {
    match workload.reported.state {
        Some(WorkloadState::Degraded) => workload.reported.awaits_turn,
        state => state == Some(WorkloadState::Blocked),
    }
}

/// Everything that `own` comes after, directly or not. The error names a circle, or a limit.
pub fn all_earlier(
    own: &PeerName,
    peers: &[PeerName],
    peers_of: impl Fn(&PeerName) -> Option<Vec<PeerName>>,
) -> Result<Vec<PeerName>, String> {
    let mut earlier = vec![];
    let mut chains =
        VecDeque::from_iter(peers.iter().map(|it| (vec![own.to_string()], it.clone())));
    while let Some((mut chain, last)) = chains.pop_front() {
        chain.push(last.to_string());
        if last == *own {
            return Err(format!(
                "the annotation {AFTER} closes a circle: {}",
                chain.join(" after ")
            ));
        }
        if earlier.contains(&last) {
            continue;
        }
        if chain.len() > MAX_DEPTH + 1 || earlier.len() == MAX_EARLIER {
            return Err(format!(
                "by the annotation {AFTER}, it comes after more than {MAX_EARLIER} workloads, or more than {MAX_DEPTH} in a row"
            ));
        }
        let next = peers_of(&last).into_iter().flatten();
        chains.extend(next.map(|it| (chain.clone(), it)));
        earlier.push(last);
    }
    Ok(earlier)
}

fn find<'a>(seen: &'a Observed, name: &PeerName) -> Option<&'a Peer> {
    Some(seen.peers.iter().find(|it| name.is(it))?)
}

fn blocked(message: String) -> Hold {
    Hold::new(HoldKind::OrderBlocked, message)
}

fn hold_for(situation: &Situation, name: &PeerName) -> Option<Hold> {
    let Some(peer) = find(situation.seen, name) else {
        return Some(blocked(format!(
            "it comes after {name}, which does not exist; create it, or correct the annotation {AFTER}"
        )));
    };
    let lasting = peer.last_problem.filter(|_| is_blocked(situation.workload));
    let state = lasting.unwrap_or(peer.state);
    let mut message = match state {
        WorkloadState::Healthy => return None,
        WorkloadState::Progressing => {
            let message = format!("it comes after {name}, which is not Healthy yet");
            return Some(Hold::new(HoldKind::AwaitingOrder, message));
        }
        state => format!("it comes after {name}, which is {state}"),
    };
    let (cause_name, cause) = first_cause(situation.seen, name, peer);
    if cause_name != *name {
        message += &format!(", as {cause_name} is {}", cause.state);
    }
    let namespace = &peer.id.namespace;
    message += &match cause.is_ours {
        true => format!("; to see why run: rolloutd -n {namespace} status {cause_name}"),
        false => format!("; to see why run: kubectl -n {namespace} describe {cause_name}"),
    };
    Some(match state.is_problem() {
        true => blocked(message),
        false => Hold::new(HoldKind::AwaitingOrder, message),
    })
}

/// Follows a chain of Blocked workloads to the one that needs a person.
fn first_cause<'a>(seen: &'a Observed, name: &PeerName, peer: &'a Peer) -> (PeerName, &'a Peer) {
    let behind = |(_, peer): &(PeerName, &'a Peer)| {
        let after = peer
            .after
            .as_ref()
            .filter(|_| peer.state == WorkloadState::Blocked)?;
        let with_problem = |name| {
            find(seen, &name)
                .filter(|it| it.state.is_problem())
                .map(|it| (name, it))
        };
        PeerName::list(after)
            .ok()?
            .into_iter()
            .find_map(with_problem)
    };
    let first = (name.clone(), peer);
    let chain = std::iter::successors(behind(&first), behind);
    chain.take(MAX_DEPTH).last().unwrap_or(first)
}
