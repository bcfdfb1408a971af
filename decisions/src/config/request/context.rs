//! The config that a request is about, and the checks that several kinds of request share.

use std::sync::Arc;

use crate::api::{Fingerprint, Spec};
use crate::config::due::{self, Wanted};
use crate::config::validate;
use crate::core::{History, refused::Refused, request::Rejected};
use crate::observed::{Config, Observed};
use crate::plan::{Action, Amendment};

pub struct Request<'a> {
    pub seen: &'a Observed,
    pub config: &'a Arc<Config>,
    pub spec: &'a Spec,
    pub history: History<'a>,
}

impl<'a> Request<'a> {
    pub fn of(seen: &'a Observed, config: &'a Arc<Config>) -> Result<Request<'a>, Rejected> {
        match &config.spec {
            Ok(spec) => Ok(Request {
                seen,
                config,
                spec,
                history: History::of(seen, &config.id),
            }),
            Err(why) => Err(Rejected::Invalid(format!("the spec cannot be read: {why}"))),
        }
    }

    pub fn wanted(&self) -> Wanted {
        let wanted = Wanted::from_status(self.config, self.spec, self.history.latest());
        Wanted {
            is_refused: self.refusal_of(wanted.template).is_some(),
            ..wanted
        }
    }

    pub fn refusal_of(&self, template: Fingerprint) -> Option<Refused<'a>> {
        Refused::of(
            due::pending(self.config, &self.history),
            &self.history,
            template,
        )
    }

    /// Whether the config should have a newer revision than it has.
    pub fn is_revision_due(&self) -> bool {
        due::due(self.config, self.spec, self.history.latest(), self.wanted()).is_some()
    }

    /// Whether the revision `number` exists, or a manual rollout has asked for it.
    pub fn has_reached(&self, number: u64) -> bool {
        self.requested().unwrap_or(self.history.latest_number()) >= number
    }

    pub fn requested(&self) -> Option<u64> {
        due::requested(self.config, self.history.latest())
    }

    /// A manual rollout that is still waiting for its revision is joined, and not repeated.
    pub fn next_number(&self) -> u64 {
        self.requested().unwrap_or(self.history.latest_number() + 1)
    }

    pub fn validate(&self, spec: &Spec) -> Result<(), Rejected> {
        match validate::check(&self.config.id.name, spec) {
            Ok(_) => Ok(()),
            Err(why) => Err(Rejected::Invalid(why.to_string())),
        }
    }

    pub fn amend(&self, amendments: Vec<Amendment>) -> Action {
        Action::Amend {
            config: self.config.clone(),
            amendments,
        }
    }
}
