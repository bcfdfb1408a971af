//! Reduces an indexed hook's Job to its state and to the indexes that have finished.

use k8s_openapi::api::batch::v1::JobStatus;
use serde::Deserialize;

use crate::api::Intervals;
use crate::observed::{Job, JobState, Kind};
use crate::wire::raw::{Raw, validated};

#[derive(Default, Deserialize)]
struct JobSpec {
    completions: u32,
}

pub fn view(raw: &Raw) -> Job {
    let meta = &raw.metadata;
    let status = validated::<JobStatus>(&raw.status);
    let completions = validated::<JobSpec>(&raw.spec).completions;
    let condition = |kind| {
        let mut conditions = status.conditions.iter().flatten();
        conditions.find(|condition| condition.type_ == kind && condition.status == "True")
    };
    let indexes =
        |text: &Option<String>| Intervals::parse(text.as_deref().unwrap_or_default(), completions);
    Job {
        id: meta.identity(Kind::Job),
        owner: meta.owner(),
        attempt_id: meta.attempt_id(),
        deleting: meta.deletion_timestamp.is_some(),
        state: match (condition("Complete"), condition("Failed")) {
            (Some(_), _) => JobState::Complete,
            (_, Some(failed)) => JobState::Failed(failed.message.clone().unwrap_or_default()),
            (None, None) => JobState::Running,
        },
        completions,
        completed: indexes(&status.completed_indexes),
        failed: indexes(&status.failed_indexes),
    }
}
