//! Keeps the images of Deployments, StatefulSets, DaemonSets and CronJobs at the tags that their
//! trigger annotations name. Kubernetes' own controllers then roll the change out.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use crate::api::{Time, keys};
use crate::observed::{Follower, FollowingContainer, Observed};
use crate::plan::{Action, EventReason, Plan};
use crate::{stream, text};

pub fn next(seen: &Observed, now: Time) -> Plan {
    let followers = seen.followers.iter();
    followers.map(|it| follow(seen, it, now)).collect()
}

fn follow(seen: &Observed, follower: &Arc<Follower>, now: Time) -> Plan {
    let containers = match &follower.containers {
        Ok(containers) => containers,
        Err(why) => {
            let problem = format!("The annotation {} {why}", keys::TRIGGERS);
            return write(follower, vec![], Some(problem));
        }
    };
    let home = &follower.id.namespace;
    let (mut polls, mut moved, mut problem) = (Plan::idle(), vec![], None);
    let mut is_pending = false;
    for container in containers {
        let reading = stream::for_trigger(seen, &container.tag, home, &follower.id.uid.0, now);
        is_pending |= reading.pending;
        polls = polls.and(reading.plan);
        match reading.image {
            Some(image) if image == container.image => {}
            Some(image) => moved.push(FollowingContainer {
                image,
                ..container.clone()
            }),
            None => {
                let why = reading.problem.map(|it| format!(": {}", it.message));
                problem.get_or_insert(format!(
                    "The container {:?} awaits the tag {}{}",
                    container.name,
                    container.tag.relative_to(home),
                    why.unwrap_or_default()
                ));
            }
        }
    }
    // The tag's last image is about to be replaced, and is not worth a rollout.
    if is_pending {
        return polls;
    }
    polls.and(write(follower, moved, problem))
}

/// The problem is noted on the object, so that it outlasts its event and is reported only once.
fn write(
    follower: &Arc<Follower>,
    moved: Vec<FollowingContainer>,
    problem: Option<String>,
) -> Plan {
    let problem = problem.map(|problem| text::line(&problem, text::MESSAGE));
    if moved.is_empty() && problem == follower.problem {
        return Plan::idle();
    }
    let mut notices = vec![];
    for container in &moved {
        let message = format!(
            "The container {:?} takes {} from the tag {}",
            container.name,
            container.image,
            container.tag.relative_to(&follower.id.namespace)
        );
        notices.push(EventReason::ImageTriggered.event_on(&follower.id, &message));
    }
    if let Some(message) = problem.as_ref().filter(|_| problem != follower.problem) {
        notices.push(EventReason::TriggerFailed.event_on(&follower.id, message));
    }
    let action = Action::Follow {
        follower: follower.clone(),
        moved,
        problem,
    };
    Plan::effect(action, notices)
}
