//! Leaves a user's name and reason in a rollout's timeline.

use super::session::Session;
use crate::api::{Note, NotedRequest};
use crate::core::request::{self, Accepted, Controls};
use crate::text;

#[derive(clap::Args)]
#[group(skip)]
pub struct Why {
    /// Why you do this. It is kept in the timeline, with your name
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    pub reason: Option<String>,
}

pub fn reason(words: &str) -> Result<String, String> {
    match words.trim() {
        "" => Err("expected some words".to_owned()),
        words if words.len() > text::QUOTE => {
            Err(format!("expected at most {} bytes", text::QUOTE))
        }
        words => Ok(text::quote(words)),
    }
}

/// Returns false if the workload keeps no timeline.
pub async fn leave(
    session: &Session,
    asked: NotedRequest,
    reason: Option<&str>,
) -> anyhow::Result<bool> {
    let write = async |controls: &dyn Controls| {
        let mut accepted = request::unchanged("");
        if controls
            .history()
            .latest()
            .is_some_and(|it| it.record.is_some())
        {
            let mut signature = session.signature(reason).await?;
            signature.groups.clear();
            accepted.action = request::leave_note(controls, &Note { asked, signature });
        }
        Ok(accepted)
    };
    Ok(session.control(write).await?.action.is_some())
}

/// As [`Session::control`]. The note comes first, so that the timeline has the request before its
/// effect. A note that cannot be left stops nothing, since the request may be urgent.
pub async fn control(
    session: &Session,
    asked: NotedRequest,
    why: &Why,
    decide: impl AsyncFn(&dyn Controls) -> anyhow::Result<Accepted>,
) -> anyhow::Result<Accepted> {
    let seen = session.look_at_revisions().await?;
    let foreseen = decide(&*session.request(&seen)?).await?;
    if foreseen.action.is_none() {
        return Ok(foreseen);
    }
    let has_timeline = seen.revisions.last().is_some_and(|it| it.record.is_some());
    if has_timeline && let Err(error) = leave(session, asked, why.reason.as_deref()).await {
        eprintln!(
            "warning: your name is not in the timeline: {}",
            text::quote(&error.to_string())
        );
    } else if !has_timeline && why.reason.is_some() {
        eprintln!(
            "warning: the reason is not kept, because only a workload with a policy has a timeline"
        );
    }
    session.control(decide).await
}
