//! A rollout that the daemon runs itself, with the same strategy code as a deployer pod.

use super::{context::Rollout, failure::Failure, transitions};
use crate::api::Phase;
use crate::core::gates::Check;
use crate::core::strategy::{self, Assignment, Exit, Next};
use crate::plan::{Action, Change, Effect, Event, EventReason, Notice, Plan};

pub fn run_strategy(rollout: &Rollout) -> Plan {
    let assignment = Assignment {
        revision: rollout.revision.id.name.clone(),
        attempt_id: rollout.revision.attempt.id(),
        until: None,
    };
    match strategy::next(rollout.seen, &assignment, rollout.now) {
        // The diagnosis is updated only when the strategy writes nothing, because two edits of
        // the same version of the revision would conflict.
        Next::Do(plan) if plan.only_waits() => {
            plan.and(transitions::advance(rollout, Phase::Running, None))
        }
        Next::Do(mut plan) => {
            for effect in &mut plan.effects {
                effect.notices.extend(log_events(rollout, effect));
            }
            plan
        }
        Next::Exit(Exit::Done | Exit::Reached(_)) => {
            transitions::complete(rollout.revision, rollout.now, None)
        }
        Next::Exit(Exit::NoProgress(why)) => transitions::fail(rollout, Failure::NoProgress(&why)),
        Next::Exit(Exit::HookFailed(why)) => transitions::fail(rollout, Failure::Hook(&why)),
        Next::Exit(Exit::GateFailed(why)) => transitions::fail(rollout, Failure::Gate(&why)),
        // Earlier rows of the state machine have dealt with every other reason to stand down.
        Next::Exit(Exit::StoodDown(why)) => transitions::fail(rollout, Failure::Unreadable(&why)),
    }
}

/// This writes nothing, so it goes beside whatever the strategy does.
pub fn ask_about_gates(rollout: &Rollout) -> Plan {
    Check::of(rollout.seen, rollout.revision)
        .map_or_else(Plan::idle, |check| check.ask(rollout.now))
}

/// There is no deployer pod to keep a log, so events on the revision say what that log would.
fn log_events(rollout: &Rollout, effect: &Effect) -> Vec<Notice> {
    let subject = rollout.revision.id.subject();
    let mut events = vec![];
    let mut log = |reason, message| {
        events.push(Notice::Event(Event {
            about: subject.clone(),
            reason,
            message,
        }));
    };
    for notice in &effect.notices {
        if let Notice::Event(event) = notice
            && event.about != subject
        {
            log(event.reason, event.message.clone());
        }
    }
    if let Action::Edit { revision, changes } = &effect.action {
        for change in changes {
            if let Change::Replicas(size) = change {
                let message = format!("Scaling {} to {size}", revision.name);
                log(EventReason::RevisionScaled, message);
            }
        }
    }
    events
}
