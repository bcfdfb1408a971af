//! Questions for servers outside the cluster, and their answers.
//!
//! Such a server may be slow or down, so a plan never waits for it. The plan asks with
//! [`crate::plan::Action::Ask`], and finds the answer in what a later pass observes.

use super::{Probe, Reading};
use crate::api::{Address, Message, Time};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub question: Question,
    /// Why it is asked. An answer that was sought for another purpose is not used, as it may be
    /// from before the change that the asker is acting on.
    pub purpose: String,
}

impl Query {
    pub fn image(image: String, purpose: String) -> Query {
        Query {
            question: Question::ImageDigest(image),
            purpose,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    /// Which digest this image name stands for. The registry is asked with the pull secrets of
    /// the asker's namespace.
    ImageDigest(String),
    /// What Prometheus has for some gates of a rollout, within the asker's namespace.
    GateCheck(Vec<Probe>),
    /// The same, for `rolloutd gates`. It does not take the place of a check.
    GateTrial(Vec<Probe>),
    /// Whether this receiver takes this message. The answer is a [`super::Delivery`].
    Delivery(Address, Box<Message>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    /// An image, named by its digest.
    Image(String),
    /// One for each probe, in the same order.
    Readings(Vec<Reading>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// When the latest try ended.
    pub at: Time,
    /// The result of the last try that succeeded. A later failure does not remove it.
    pub found: Option<Found>,
    /// Present if the latest try failed.
    pub failure: Option<QueryFailure>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub finding: Finding,
    /// When a try first gave this finding.
    pub since: Time,
}

impl Answer {
    pub fn readings(&self) -> &[Reading] {
        match self.found.as_ref().map(|found| &found.finding) {
            Some(Finding::Readings(readings)) => readings,
            Some(Finding::Image(_)) | None => &[],
        }
    }
}

impl Found {
    pub fn image(&self) -> &str {
        match &self.finding {
            Finding::Image(image) => image,
            Finding::Readings(_) => "",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct QueryFailure {
    /// In the style of a condition's reason, such as `NotFound`.
    pub reason: &'static str,
    pub message: String,
    pub retry_at: Time,
}
