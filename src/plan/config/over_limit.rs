//! The status of a config for which its namespace has no room in the daemon's cache.

use super::conditions::{self, ConditionUpdate};
use super::status;
use super::verdict::Verdict;
use crate::api::ConditionKind::Progressing;
use crate::api::{ConfigState, Reason, Status, Time};
use crate::plan::{Config, Plan};

/// The config's revisions and pods have not been seen, so this only says why nothing is done.
pub fn over_limit(config: &Config, why: &str, now: Time) -> Plan {
    let mut status = Status {
        observed_generation: config.generation,
        ..config.status.clone()
    };
    let message = format!("the config is held back, and its pods are left as they are: {why}");
    Verdict::new(ConfigState::Blocked, &message).record(&mut status, false, now);

    // A config that has come from a backup must still wait for its revisions once there is room.
    // It does so if it has no `stateSince` of its own, or was waiting already.
    let progressing = config.status.condition(Progressing);
    let was_waiting = progressing.and_then(|it| it.reason()) == Some(Reason::AwaitingRestore);
    if was_waiting || config.status.state_since < Some(config.created) {
        status.state_since = None;
    }
    let update = ConditionUpdate::held(Reason::ReplicationControllerCreateError, message);
    conditions::set(&mut status, Progressing, update, now);
    status::write(config, status)
}
