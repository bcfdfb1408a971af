//! What `rolloutd status` prints, and its JSON.

use serde::Serialize;

use super::advice::Advice;
use super::rollout::RolloutReport;
use crate::api::WorkloadState;
use crate::core::namespace_policy::{self, PolicySource};
use crate::core::request::Controls;
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub namespace: String,
    pub name: String,
    pub standing: Outlook,
    /// The workload's state. It is absent until the daemon has seen the current spec.
    pub state: Option<WorkloadState>,
    pub message: String,
    /// The API server's warnings about the revision's template, and those about its policy.
    pub warnings: Vec<String>,
    /// Where each part of the policy in force comes from, if the namespace has a policy.
    pub policies: Vec<PolicySource>,
    /// Absent while the revision that is waited for does not exist.
    pub rollout: Option<RolloutReport>,
    /// The daemon has something to do here, and has not done it yet.
    #[serde(skip)]
    pub awaits_daemon: bool,
    /// It is held back by another object, which may have been mended a moment ago. That leaves the
    /// workload's generation as it is, so nothing shows whether the daemon has seen it.
    #[serde(skip)]
    pub may_be_outdated: bool,
    /// The revision that takes the pods back, after a failure or a cancel.
    #[serde(skip)]
    pub rolled_back_to: Option<String>,
    /// What to do next.
    #[serde(skip)]
    pub advice: Vec<Advice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Outlook {
    Waiting,
    Progressing,
    Complete,
    Failed,
    Cancelled,
    HeldBack,
    Degraded,
}

impl Report {
    pub fn new(controls: &dyn Controls, standing: Outlook, message: &str) -> Report {
        let id = controls.workload().id;
        Report {
            namespace: id.namespace.clone(),
            name: id.name.clone(),
            standing,
            state: controls.state(),
            message: text::line(message, 2 * text::MESSAGE),
            policies: namespace_policy::sources(controls.seen(), &controls.workload()),
            rollout: None,
            awaits_daemon: false,
            may_be_outdated: false,
            warnings: vec![],
            rolled_back_to: None,
            advice: vec![],
        }
    }

    pub fn awaiting_daemon(controls: &dyn Controls, message: &str) -> Report {
        Report {
            awaits_daemon: true,
            ..Report::new(controls, Outlook::Waiting, message)
        }
    }
}

impl Outlook {
    /// Whether waiting any longer is pointless.
    pub fn is_final(self) -> bool {
        !matches!(self, Outlook::Waiting | Outlook::Progressing)
    }
}
