//! Why a revision is made, and what it gets beside its template.

use std::fmt;
use std::hash::Hash;

use crate::api::{Cause, HeldBack, PolicyHooks, Tracked};

/// Why a revision is made, and what a user has asked of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Origin {
    pub cause: Cause,
    /// For an undo, the revision whose template it brings back.
    pub undo_to: Option<u64>,
    pub skips_hooks: bool,
}

impl From<Cause> for Origin {
    fn from(cause: Cause) -> Origin {
        Origin {
            cause,
            undo_to: None,
            skips_hooks: false,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.undo_to {
            Some(number) => write!(f, "undo to revision {number}"),
            None => self.cause.fmt(f),
        }
    }
}

/// What a new revision gets from its policy.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct NextContent {
    pub tracked: Tracked,
    /// Such as `ConfigMap settings`.
    pub changed: Vec<String>,
    /// The objects whose content has failed before, and goes out again with this revision.
    pub tried_again: Vec<String>,
    /// The policy by whose steps or approvals the rollout goes.
    pub policy: Option<String>,
    pub held_back: HeldBack,
    pub hooks: PolicyHooks,
}

impl NextContent {
    /// Such as `config change: ConfigMap settings`.
    pub fn describe(&self, origin: Origin) -> String {
        let objects = [&self.changed[..], &self.tried_again].concat();
        let mut cause = origin.to_string();
        if !objects.is_empty() {
            cause = crate::text::quote(&format!("{cause}: {}", objects.join(", ")));
        }
        match self.held_back.revisions.first() {
            Some(number) if self.held_back.applied && origin.undo_to.is_none() => {
                format!("{cause}, with revision {number} held back")
            }
            _ => cause,
        }
    }
}
