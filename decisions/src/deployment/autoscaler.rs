//! Keeps a HorizontalPodAutoscaler from counting a rollout's extra pods as load.
//!
//! It multiplies its ratio by the number of all the Deployment's pods. With both revisions at full
//! size, that is right for a load that the pods share, such as CPU. But each pod takes its own memory,
//! so 10 replicas would become 24, and then 58. Here `replicas` may read higher, and the revisions
//! grow only as far as the autoscaler's own measurements say that they have to.

use chrono::TimeDelta;

use crate::api::{SECOND, after, total};
use crate::core::{Situation, traffic};
use crate::observed::{Deployment, Read, Usage};
use crate::plan::Plan;

/// Kubernetes' default: within a tenth of its target, a metric scales nothing.
const TOLERANCE: f64 = 1.1;
/// An autoscaler measures this often, and is not watched.
const READ_AGAIN_AFTER: TimeDelta = TimeDelta::seconds(15);

/// The size that a revision should have, and the plan that keeps that answer current.
pub fn size(situation: &Situation, deployment: &Deployment) -> (u32, Plan) {
    let (seen, history, asked) = (situation.seen, &situation.history, deployment.spec.replicas);
    let (Some(serving), Some(latest)) = (history.serving(), history.latest()) else {
        return (asked, Plan::idle());
    };
    let present = latest
        .desired
        .filter(|_| latest.phase.is_in_progress())
        .unwrap_or(serving.replicas);
    if !deployment.is_autoscaled || asked <= present || !traffic::is_steered(&situation.routing) {
        return (asked, Plan::idle());
    }
    if let Some(read) = Plan::reading(seen, [Read::Autoscalers]) {
        return (present, read);
    }
    let mut autoscalers = seen.autoscalers.iter();
    let own = autoscalers.find(|it| it.deployment.as_ref() == Some(&deployment.id.name));
    let Some(autoscaler) = own.filter(|it| !it.metrics.is_empty()) else {
        return (asked, Plan::idle());
    };
    // It writes its measurements just after it has scaled.
    if autoscaler.desired_replicas != Some(asked.into()) {
        return (present, Plan::wake(after(situation.now, SECOND)));
    }
    let at_first = latest.set.as_ref().map_or(present, |it| it.first_replicas);
    let ready = total(history.iter().map(|it| it.counts.ready));
    let needed = |usage: &Usage| {
        let (pods, size) = match usage.is_memory {
            true => (at_first, at_first),
            false => (ready, present),
        };
        let needed = usage.ratio * f64::from(pods);
        match needed > TOLERANCE * f64::from(size) {
            true => needed.ceil() as u32,
            false => 0,
        }
    };
    let least = present.max(autoscaler.min_replicas);
    let size = autoscaler.metrics.iter().map(needed).fold(least, u32::max);
    (
        size.min(asked),
        Plan::wake(after(situation.now, READ_AGAIN_AFTER)),
    )
}
