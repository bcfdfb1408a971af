//! What a rollout does while a pause or a hook holds it at one stage.
//!
//! It gets no further, but it still follows `replicas`, so that a user or an autoscaler can scale
//! the application. The new and the old revision keep their shares of the pods.

use super::StrategyRun;
use crate::api::HookStage::{Mid, Post};
use crate::api::{Cursor, Progress, Split, Stage};
use crate::plan::scaling::Target;
use crate::plan::{Plan, Read, Revision, total};

impl StrategyRun<'_> {
    pub(super) fn hold_paused(mut self) -> Plan {
        self.stage = self.stage_of_pause();
        if self.new.progress.paused_at.is_some() {
            return self.hold(Plan::idle());
        }
        self.save(Progress {
            paused_at: Some(self.now),
            cursor: Some(self.cursor()),
            ..self.new.progress.clone()
        })
    }

    fn stage_of_pause(&self) -> Stage {
        if let Some(position) = self.stored_position() {
            return self.stages[position];
        }
        // With no cursor, the stage is found by a dry run, which stops at the first that is not
        // done.
        let mut search = StrategyRun {
            until: None,
            ..self.clone()
        };
        let _what_it_would_do = search.run_stages();
        // A hook's stage is entered only by starting the hook. After the pause, the stage before
        // it has to check again that the hook may start.
        let before_hook = self
            .stages
            .windows(2)
            .find(|pair| pair[1] == search.stage && matches!(search.stage, Stage::Hook(_)));
        before_hook.map_or(search.stage, |pair| pair[0])
    }

    /// `waiting` is the plan of whatever holds the rollout. Its writes go first, because two edits
    /// of the same version of the revision would conflict.
    pub(super) fn hold(&self, waiting: Plan) -> Plan {
        if !waiting.only_waits() {
            return waiting;
        }
        waiting.and(self.follow_replicas())
    }

    fn follow_replicas(&self) -> Plan {
        if let Some(plan) = self.follow_replicas_by_policy() {
            return plan;
        }
        match self.stage {
            // No pod runs beside the mid hook.
            Stage::Hook(Mid) => return Plan::idle(),
            Stage::Hook(Post) | Stage::Verify => {
                return self.scale_to(Split {
                    new: self.desired,
                    old: 0,
                });
            }
            _ => {}
        }
        let cursor = self.cursor();
        if let Some(split) = cursor.split {
            return self.scale_to(self.rescale(split, cursor.replicas));
        }
        if cursor.replicas != self.desired {
            let split = Some(Split {
                new: self.new.replicas,
                old: total(self.older().map(|revision| revision.replicas)),
            });
            return self.confirm_older_revisions(self.save_cursor(Cursor { split, ..cursor }));
        }
        if self.new.progress.cursor.is_none() {
            // An earlier version of rolloutd began this hold. The cursor is needed to notice a
            // later change.
            return self.save_cursor(cursor);
        }
        Plan::idle()
    }

    fn save_cursor(&self, cursor: Cursor) -> Plan {
        self.save(Progress {
            cursor: Some(cursor),
            ..self.new.progress.clone()
        })
    }

    /// The sizes for today's `replicas`, given those that were chosen for `chosen_for` replicas.
    ///
    /// Once the new pods are available, they add up to `replicas` with no surge. An autoscaler
    /// multiplies its ratio by the number of ready pods, so a surge that grew with `replicas` could
    /// make it scale up without end.
    fn rescale(&self, split: Split, chosen_for: u32) -> Split {
        let replicas = self.desired;
        if split.new == 0 {
            let old = if self.may_old_pods_run(split, chosen_for) {
                replicas
            } else {
                0
            };
            return Split { new: 0, old };
        }
        if split.old > 0 {
            return self.in_proportion(split);
        }
        // Recreate starts no second pod until it has checked the first. If the new revision was
        // below its full size, that check had not passed.
        let is_unchecked = self.stage == Stage::FirstPod || split.new < chosen_for;
        if !self.is_rolling() && is_unchecked {
            return Split {
                new: split.new.min(replicas),
                old: 0,
            };
        }
        Split {
            new: replicas,
            old: 0,
        }
    }

    /// An old revision without pods is started only if it had none because `replicas` was 0. Even
    /// then it stays empty in a test config, which has no pods between rollouts, and after the mid
    /// hook, which may have migrated its data.
    fn may_old_pods_run(&self, split: Split, chosen_for: u32) -> bool {
        let is_past_mid_hook = matches!(self.stage, Stage::FirstPod | Stage::AllPods);
        split.old > 0 || (chosen_for == 0 && !self.spec.test && !is_past_mid_hook)
    }

    /// For a split in which both sides have pods.
    fn in_proportion(&self, split: Split) -> Split {
        let replicas = self.desired;
        let pods = u64::from(split.new) + u64::from(split.old);
        // Rounding favours the old revision, because that is known to work. The new one keeps a pod
        // as long as there is more than one.
        let share = u64::from(replicas) * u64::from(split.new) / pods;
        let new = u32::try_from(share)
            .unwrap_or(replicas)
            .max(u32::from(replicas > 1));
        // Old pods stand in for new ones that are not available, as far as the bounds ask and
        // allow.
        let bounds = self.spec.strategy.bounds(replicas);
        let for_the_floor = bounds.floor.saturating_sub(self.new.available().min(new));
        let old = (replicas - new)
            .max(for_the_floor)
            .min(bounds.ceiling - new);
        Split { new, old }
    }

    fn scale_to(&self, sizes: Split) -> Plan {
        if !self.is_rolling() {
            return self.scale_without_overlap(sizes);
        }
        let mut scaling = self.scaling(sizes);
        if let Some(serving) = self.serving_in_place_of_old() {
            scaling.from = Some(Target::new(serving, sizes.old));
            scaling.other_revisions = self
                .older()
                .filter(|other| other.number != serving.number)
                .collect();
        }
        let targets = scaling.next();
        if targets.is_empty() {
            return Plan::idle();
        }
        self.write_sizes(&targets, None)
    }

    /// A rollout that was superseded may have replaced every pod of the last good revision, and
    /// migrated its data. Scaling must not bring that revision back, so it goes to the one that
    /// serves now.
    fn serving_in_place_of_old(&self) -> Option<&Revision> {
        if self.old.is_some_and(|old| old.replicas > 0) {
            return None;
        }
        let running = self
            .other_revisions
            .iter()
            .copied()
            .filter(|other| other.replicas > 0);
        running.max_by_key(|other| (other.available(), other.number))
    }

    /// Under Recreate, a revision grows only while no other revision has a pod.
    fn scale_without_overlap(&self, sizes: Split) -> Plan {
        let mut targets = vec![Target::new(self.new, sizes.new)];
        targets.extend(self.old.map(|old| Target::new(old, sizes.old)));
        for other in &self.other_revisions {
            targets.push(Target::new(other, other.replicas.min(sizes.old)));
        }
        targets.retain(|target| {
            let shrinks = target.size < target.revision.replicas;
            let grows = target.size > target.revision.replicas;
            shrinks || (grows && self.is_alone(target.revision))
        });
        if targets.is_empty() {
            return Plan::idle();
        }
        let plan = self.write_sizes(&targets, None);
        // The cache of pods can be behind that of revisions, so list the pods before any starts.
        if targets.iter().any(|target| target.revision.replicas == 0) {
            return self.seen.confirm(Read::AppPods, plan);
        }
        plan
    }

    fn is_alone(&self, revision: &Revision) -> bool {
        let mut all = self.older().chain([self.new.as_ref()]);
        all.all(|other| other.number == revision.number || other.is_empty())
            && self.running_pods().all(|pod| pod.owner.is(revision))
    }
}
