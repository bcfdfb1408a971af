//! The deployer's log, which people read as the story of a rollout.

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
                Change::Progress(progress) if progress.paused_at.is_some() => say("--> Paused"),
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
