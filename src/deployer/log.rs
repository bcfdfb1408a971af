//! The deployer's log, in which users follow a rollout step by step.

use crate::api::Progress;
use crate::cluster::Observer;
use crate::plan::{Action, Change, Effect, Notice};
use crate::process::say;

pub struct DeployerLog;

impl Observer for DeployerLog {
    fn performed(&self, effect: &Effect) {
        let Action::Edit { revision, changes } = &effect.action else {
            return;
        };
        for change in changes {
            match change {
                Change::Replicas(size) => {
                    say(format_args!("--> Scaling {} to {size}", revision.name))
                }
                Change::Progress(progress) if begins_pause(progress) => say("--> Paused"),
                _ => {}
            }
        }
    }

    fn noticed(&self, notice: &Notice) {
        if let Notice::Event(event) = notice {
            say(format_args!("--> {}", event.message));
        }
    }
}

/// The record is written once more during a pause if `replicas` changes, and then has a split.
fn begins_pause(progress: &Progress) -> bool {
    let has_split = progress
        .cursor
        .as_ref()
        .is_some_and(|cursor| cursor.split.is_some());
    progress.paused_at.is_some() && !has_split
}
