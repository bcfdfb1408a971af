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
            // Another release began this hold. The cursor is needed to notice a later change.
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

    /// The sizes for today's `replicas`, given those that were chosen for `chosen_for`.
    fn rescale(&self, split: Split, chosen_for: u32) -> Split {
        let desired = self.desired;
        if desired == chosen_for {
            return split;
        }
        let share = |size: u32| {
            let scaled = (u64::from(size) * u64::from(desired)).div_ceil(chosen_for.max(1).into());
            u32::try_from(scaled).unwrap_or(desired).min(desired)
        };
        let was_scaled_to_zero = chosen_for == 0;
        match self.stage {
            Stage::FirstPod => {
                return Split {
                    new: split.new.min(desired),
                    old: 0,
                };
            }
            Stage::AllPods => {
                return Split {
                    new: share(split.new),
                    old: 0,
                };
            }
            _ => {}
        }
        // An old revision without pods stays that way, unless `replicas` was the only reason.
        // A test config has no pods between rollouts, and a failed Recreate may have migrated data.
        let old_may_run = split.old > 0 || (was_scaled_to_zero && !self.spec.test);
        if !old_may_run {
            return Split {
                new: share(split.new),
                old: 0,
            };
        }
        // Rounding favours the old revision, because it is known to work.
        let ceiling = self.spec.strategy.bounds(desired).ceiling;
        let new = share(split.new).min(ceiling - share(split.old));
        let old = share(split.old).max(desired - new);
        Split { new, old }
    }

    fn scale_to(&self, sizes: Split) -> Plan {
        if !self.is_rolling() {
            return self.scale_without_overlap(sizes);
        }
        let targets = self.scaling(sizes).next();
        if targets.is_empty() {
            return Plan::idle();
        }
        self.write_sizes(&targets, None)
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
