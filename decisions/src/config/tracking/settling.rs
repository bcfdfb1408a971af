//! Makes one rollout of changes that come close together, and reports what has been seen.

use chrono::TimeDelta;

use super::context::Tracking;
use crate::api::{POLICY_KIND, SeenObject, Settling, Time, TrackedStatus, after};
use crate::core::standing::{Hold, HoldKind};

/// Helm and kubectl apply a ConfigMap and its config well within this time.
const QUIET: TimeDelta = TimeDelta::seconds(3);
/// Content that never stops changing is rolled out this often, at most.
const MAX_WAIT: TimeDelta = TimeDelta::minutes(1);

/// `None` if the config has nothing to do with tracking.
pub fn status(tracking: &Tracking, is_revision_due: bool, now: Time) -> Option<TrackedStatus> {
    tracking.is_involved().then(|| TrackedStatus {
        objects: seen_objects(tracking),
        changed: tracking.next.changed.clone(),
        settling: is_revision_due.then(|| settling(tracking, now)),
    })
}

fn seen_objects(tracking: &Tracking) -> Vec<SeenObject> {
    let version = tracking
        .seen
        .policy
        .as_ref()
        .map(|it| it.id.version.clone());
    let policy = tracking.config.policy().map(|name| SeenObject {
        kind: POLICY_KIND.to_owned(),
        name: crate::text::quote(name),
        resource_version: version.unwrap_or_default().0,
        digest: String::new(),
    });
    let references = tracking.objects.0.iter();
    let objects = references.filter_map(|(reference, object)| {
        Some(SeenObject {
            kind: reference.kind.to_string(),
            name: reference.name.clone(),
            resource_version: (*object)?.id.version.0.clone(),
            digest: (*object)?.digest().chars().take(12).collect(),
        })
    });
    policy.into_iter().chain(objects).collect()
}

/// The times are in the status, so that a new leader neither waits again nor cuts a wait short.
fn settling(tracking: &Tracking, now: Time) -> Settling {
    let status = &tracking.config.status;
    // It is ahead while a manual rollout waits.
    let is_current = status.latest_version >= tracking.latest.map_or(0, |latest| latest.number);
    let stored = status.tracked.as_ref().filter(|_| is_current);
    let Some((objects, before)) = stored.and_then(|it| Some((&it.objects, it.settling?))) else {
        return Settling {
            since: now,
            changed_at: now,
        };
    };
    let digests = |all: &[SeenObject]| all.iter().map(|it| it.digest.clone()).collect::<Vec<_>>();
    let is_unchanged = status.observed_generation == tracking.config.generation
        && digests(objects) == digests(&seen_objects(tracking));
    if is_unchanged && before.changed_at <= after(now, QUIET) {
        return before;
    }
    let had_settled = now >= after(before.changed_at, QUIET);
    Settling {
        since: if had_settled {
            now
        } else {
            before.since.min(now)
        },
        changed_at: now,
    }
}

/// Present if a revision that is due has to wait for further changes.
pub fn wait(tracking: &Tracking, now: Time) -> Option<Hold> {
    let latest = tracking.latest.filter(|_| tracking.is_involved())?;
    let Settling { since, changed_at } = settling(tracking, now);
    let quiet_at = after(changed_at, QUIET);
    let is_restless = now >= after(since, MAX_WAIT);
    // If restless content replaced a rollout under way, none would ever end.
    if now >= quiet_at || (is_restless && !latest.phase.is_in_progress()) {
        return None;
    }
    let what = match tracking.next.changed.join(", ") {
        changed if changed.is_empty() => "the config".to_owned(),
        changed => changed,
    };
    let why = if is_restless {
        format!(
            "{what} keeps changing, so the next revision waits for {}",
            latest.id.name
        )
    } else {
        format!(
            "waiting {}s for more changes, since these have changed: {what}",
            QUIET.num_seconds()
        )
    };
    Some(Hold::new(HoldKind::MoreChanges, why).until(quiet_at))
}
