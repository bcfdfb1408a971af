//! Weights with `traffic`: the old revision stays at full size, so that going back is one write.

use std::ops::ControlFlow::{Break, Continue};

use crate::api::{FULL_WEIGHT, Progress, Step, StepsRun, Time, Weight};
use crate::plan::scaling::Target;
use crate::plan::strategy::{Flow, StrategyRun};
use crate::plan::traffic::Routing;
use crate::plan::{Plan, Read};

const NO_CONFIG: &str = "its config is gone, or cannot be read";

impl StrategyRun<'_> {
    /// Whether a revision may lose pods only once it has drained.
    pub(in crate::plan::strategy) fn is_steered(&self) -> bool {
        self.new.is_routed() || self.routing.as_ref().is_some_and(Routing::is_steered)
    }

    /// The step's pods have been asked for by now. The config controller writes the weight.
    pub(super) fn move_traffic(&self, run: &StepsRun, weight: Weight) -> Flow {
        let Some(routing) = &self.routing else {
            return self.wait(NO_CONFIG);
        };
        if let Some(why) = routing.why_not_fenced() {
            return self.await_routing(&why);
        }
        self.await_available(self.size_of_step(run))?;
        if let Some((why, drained_at)) = routing.why_not_previewed(self.new) {
            if let Some(drained_at) = drained_at.filter(|at| self.now < *at) {
                self.await_drain(drained_at)?;
            }
            return self.await_routing(&why);
        }
        if run.weight != weight {
            // A BackendTLSPolicy may have come since the steps began.
            let reads = routing.read_conflicts();
            if !reads.only_waits() {
                return Break(reads.into());
            }
            if let Some(conflict) = routing.conflict_for(false) {
                return self.await_policy(&conflict.to_string());
            }
            let run = StepsRun {
                weight,
                ..run.clone()
            };
            return Break(self.save_steps(run, vec![]).into());
        }
        match routing.why_not_shifted(weight) {
            Some(why) => self.await_routing(&why),
            None => Continue(()),
        }
    }

    /// Only the config controller learns why a Service is refused, and it says so in the status.
    fn await_routing(&self, why: &str) -> Flow {
        let fault = self
            .seen
            .config
            .as_ref()
            .and_then(|it| it.status.policy_fault());
        self.wait(fault.unwrap_or(why))
    }

    /// The rollout is Complete once the old revision has drained, and the config controller then
    /// removes its pods. Removing them here could race with a cancel that sends requests back.
    pub(in crate::plan::strategy) fn drain_old_revision(&self) -> Flow {
        let (Some(routing), Some(run)) = (&self.routing, self.new.steps()) else {
            return self.wait(NO_CONFIG);
        };
        self.size_for_traffic()?;
        if let Some(why) = routing.why_not_shifted(run.weight) {
            return self.await_routing(&why);
        }
        let Some(drained_at) = routing.drained_at() else {
            return self.wait("the drain has not begun");
        };
        self.await_drain(drained_at)?;
        self.await_available(self.desired)
    }

    /// A drain does not count against the timeout.
    fn await_drain(&self, drained_at: Time) -> Flow {
        if self.new.progress.at < Some(drained_at) {
            let progress = Progress {
                at: Some(drained_at),
                cursor: Some(self.cursor_while_scaling()),
                ..self.new.progress.clone()
            };
            return Break(self.save(progress).into());
        }
        if self.now < drained_at {
            return Break(Plan::wake(drained_at).into());
        }
        Continue(())
    }

    pub(in crate::plan::strategy) fn size_for_traffic(&self) -> Flow {
        let plan = self.sizes_for_traffic();
        if plan.only_waits() {
            return Continue(());
        }
        Break(plan.into())
    }

    pub(super) fn sizes_for_traffic(&self) -> Plan {
        let Some(routing) = &self.routing else {
            return Plan::idle();
        };
        let mut targets = vec![Target::new(self.new, self.next_size_of_new(routing))];
        targets.extend(self.old.map(|old| Target::new(old, self.desired)));
        for other in &self.other_revisions {
            targets.push(routing.leaving(other));
        }
        targets.retain(|target| !target.is_set());
        if targets.is_empty() {
            return Plan::idle();
        }
        let own_size = self.own_size(&targets);
        let mut plan = self.write_sizes(&targets, own_size.map(|size| self.progress(size)));
        if targets.iter().any(|it| it.size < it.revision.replicas) {
            plan = routing.confirm(self.seen.confirm(Read::Revisions, plan));
        }
        plan
    }

    /// When a revision that an earlier rollout left with pods may lose them.
    pub(in crate::plan::strategy) fn next_drain(&self) -> Plan {
        let has_leftovers = self.other_revisions.iter().any(|other| other.replicas > 0);
        let routing = self.routing.as_ref().filter(|_| has_leftovers);
        Plan::wake(
            routing
                .and_then(Routing::drained_at)
                .filter(|at| *at > self.now),
        )
    }

    fn next_size_of_new(&self, routing: &Routing) -> u32 {
        let present = self.new.replicas.min(self.desired);
        let Some(run) = self.new.steps() else {
            return present;
        };
        let size = self.size_of_step(run);
        // After a retry, the revision may still have the pods and the requests of a later step.
        let cursor = self.new.progress.cursor.as_ref();
        let may_shrink = cursor.is_some_and(|cursor| cursor.replicas > self.desired)
            || routing.has_drained(self.new);
        let may_grow = routing.why_not_fenced().is_none();
        if (size < present && may_shrink) || (size > present && may_grow) {
            return size;
        }
        present
    }

    /// The largest size that a step so far has asked for, as pods with weight are not taken away.
    fn size_of_step(&self, run: &StepsRun) -> u32 {
        if self.old.is_none() && run.weight == FULL_WEIGHT {
            return self.desired;
        }
        let so_far = run
            .steps
            .iter()
            .chain([&Step::LAST])
            .take(run.position.saturating_add(1));
        let sizes = so_far.filter_map(|step| match *step {
            Step::SetWeight { weight, replicas } => {
                let size =
                    replicas.map_or(self.share_for(weight), |it| it.rounded_up(self.desired));
                Some(size.max(u32::from(weight > 0)))
            }
            _ => None,
        });
        sizes.max().unwrap_or(0).min(self.desired)
    }

    /// An autoscaler sets `replicas` to what the revision with the most weight needs, and not to
    /// what all the requests need.
    fn share_for(&self, weight: Weight) -> u32 {
        let is_autoscaled = self.seen.config.as_ref().is_some_and(|it| it.is_autoscaled);
        let whole = if is_autoscaled {
            weight.max(FULL_WEIGHT.saturating_sub(weight))
        } else {
            FULL_WEIGHT
        };
        let pods = (u64::from(self.desired) * u64::from(weight)).div_ceil(whole.into());
        u32::try_from(pods).unwrap_or(u32::MAX)
    }
}
