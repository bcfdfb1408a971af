//! Where a config's rollout stands, for someone who is waiting on it.

use chrono::TimeDelta;
use serde::Serialize;

use super::request::{Rejected, Request};
use super::scaling::total;
use super::{Action, Change, Effect, Observed, Revision, after, rollout};
use crate::api::{
    ConditionKind, HookStage, Phase, Reason, TagName, Time, TriggerKind, TriggeredImage, names,
};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub namespace: String,
    pub name: String,
    pub standing: Standing,
    pub message: String,
    /// Absent while the revision that is waited for does not exist.
    pub rollout: Option<Rollout>,
    /// The daemon has had something to do here, and has not done it yet.
    #[serde(skip)]
    pub awaits_daemon: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Standing {
    Waiting,
    Progressing,
    Complete,
    Failed,
    Cancelled,
    HeldBack,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    pub revision: u64,
    pub phase: Phase,
    pub cause: String,
    pub seconds: Option<i64>,
    pub hooks: Vec<HookReport>,
    pub pods: Pods,
    /// When it fails unless it gets further.
    pub times_out_at: Option<Time>,
    pub diagnosis: Option<String>,
    /// The command that shows more.
    pub advice: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HookReport {
    pub stage: HookStage,
    pub state: HookState,
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum HookState {
    Waiting,
    Running,
    Succeeded,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Pods {
    pub desired: u32,
    pub new: u32,
    pub new_available: u32,
    pub old: u32,
}

impl Standing {
    pub fn is_final(self) -> bool {
        !matches!(self, Standing::Waiting | Standing::Progressing)
    }
}

/// Reports on revision `number`, or else on the one that the current spec asks for.
pub fn of(
    seen: &Observed,
    request: &Request,
    number: Option<u64>,
    now: Time,
) -> Result<Report, Rejected> {
    let reporter = Reporter { seen, request, now };
    let newest = request.history.latest().map_or(0, |latest| latest.number);
    match (
        number,
        number.and_then(|number| request.history.numbered(number)),
    ) {
        (_, Some(revision)) => Ok(reporter.on(revision)),
        (None, _) => Ok(reporter.on_current()),
        (Some(number), None) if number <= newest => Err(Rejected::NoSuchRevision(number)),
        // A later one may be about to be made.
        (Some(number), None) => Some(reporter.on_current())
            .filter(|it| it.rollout.is_none())
            .ok_or(Rejected::NoSuchRevision(number)),
    }
}

struct Reporter<'a> {
    seen: &'a Observed,
    request: &'a Request<'a>,
    now: Time,
}

impl Reporter<'_> {
    fn on_current(&self) -> Report {
        let Request {
            config,
            spec,
            history,
        } = self.request;
        let unattended = |message: &str| Report {
            awaits_daemon: true,
            ..self.plain(Standing::Waiting, message)
        };
        if config.status.observed_generation != config.generation {
            return unattended("waiting for rolloutd to see the change");
        }
        if let Some(tag) = self.unseen_tag() {
            return unattended(&format!("waiting for the tag {tag}"));
        }
        if let Some(condition) = config.status.moving_tag() {
            return self.plain(Standing::Waiting, &condition.message);
        }
        let progressing = config.status.condition(ConditionKind::Progressing);
        let words = progressing.map_or("", |condition| &condition.message);
        if config.status.held_back().is_some() {
            return self.plain(Standing::HeldBack, words);
        }
        if progressing.and_then(|condition| condition.reason())
            == Some(Reason::AwaitingCancellation)
        {
            return self.plain(Standing::Waiting, words);
        }
        let is_last =
            |it: &&Revision| it.number >= config.status.latest_version && !config.has_undone(it);
        let follows_changes = spec.has_trigger(TriggerKind::ConfigChange);
        match history.latest().filter(is_last) {
            Some(latest)
                if latest.is_superseded()
                    && (follows_changes || spec.image_triggers().any(|it| it.automatic)) =>
            {
                unattended("waiting for the next revision")
            }
            Some(latest) if latest.template == self.request.wanted() => self.on(latest),
            Some(_) if !follows_changes => self.plain(
                Standing::HeldBack,
                "the template has changed, and no ConfigChange trigger rolls it out",
            ),
            _ => unattended("waiting for the next revision"),
        }
    }

    /// A tag that has been changed, while the config's status still speaks of the time before.
    fn unseen_tag(&self) -> Option<&str> {
        let config = self.request.config;
        let is_behind = |entry: &TriggeredImage| {
            let name = TagName::parse(&entry.tag, &config.id.namespace).ok()?;
            let stream = self
                .seen
                .source(&name.stream)
                .filter(|it| it.admits(&config.id.namespace) && it.tag(&name.tag).0.is_some())?;
            let newest = stream
                .tag(&name.tag)
                .1
                .and_then(|status| status.items.first());
            Some(
                stream.is_resolving(&name.tag)
                    || newest.map(|item| &item.docker_image_reference) != entry.tag_image.as_ref(),
            )
        };
        config
            .status
            .images
            .iter()
            .find(|entry| is_behind(entry) == Some(true))
            .map(|entry| entry.tag.as_str())
    }

    fn on(&self, revision: &Revision) -> Report {
        let name = &revision.id.name;
        let (standing, message) = match revision.phase {
            Phase::Complete => (Standing::Complete, format!("{name} is rolled out")),
            Phase::Failed if revision.cancelled => (
                Standing::Cancelled,
                format!("{name} was stopped: {}", revision.reason),
            ),
            Phase::Failed => (
                Standing::Failed,
                format!("{name} failed: {}", revision.why_it_failed()),
            ),
            _ if revision.cancelled => {
                (Standing::Progressing, format!("{name} is being cancelled"))
            }
            _ if self.request.spec.paused => (
                Standing::HeldBack,
                format!("the rollout of {name} is paused"),
            ),
            Phase::New if revision.is_podless() => {
                (Standing::Progressing, format!("{name} is about to start"))
            }
            Phase::New | Phase::Pending => (
                Standing::Progressing,
                format!("{name} is waiting for its deployer pod"),
            ),
            Phase::Running => (Standing::Progressing, format!("{name} is rolling out")),
        };
        // A deployer pod that the API server refuses is wanted all along, through no fault of the daemon.
        let is_refused = revision.phase == Phase::New && revision.attempt.trouble.is_some();
        // Nor is a diagnosis owed, which the daemon makes from pods that are not watched here.
        let is_diagnosis = |effect: &Effect| matches!(&effect.action, Action::Edit { changes, .. } if matches!(changes[..], [Change::Attempt(_)]));
        // What a podless rollout does next depends on those pods too, and on the daemon's memory.
        let is_opaque = revision.is_podless() && revision.phase == Phase::Running;
        let is_owed = || {
            !is_opaque
                && !rollout::next(self.seen, self.now)
                    .effects
                    .iter()
                    .all(is_diagnosis)
        };
        let awaits_daemon = revision.phase.is_in_progress() && !is_refused && is_owed();
        Report {
            rollout: Some(self.rollout(revision)),
            awaits_daemon,
            ..self.plain(standing, &message)
        }
    }

    fn plain(&self, standing: Standing, message: &str) -> Report {
        let id = &self.request.config.id;
        let message = crate::text::line(message, 2 * crate::text::MESSAGE);
        Report {
            namespace: id.namespace.clone(),
            name: id.name.clone(),
            standing,
            message,
            rollout: None,
            awaits_daemon: false,
        }
    }

    fn rollout(&self, revision: &Revision) -> Rollout {
        let is_live = revision.phase.is_in_progress() && !revision.attempt.closed;
        let trouble = revision.attempt.trouble.as_ref().filter(|_| is_live);
        let others = self
            .request
            .history
            .iter()
            .filter(|other| other.number != revision.number);
        Rollout {
            revision: revision.number,
            phase: revision.phase,
            cause: revision.cause().to_owned(),
            seconds: revision
                .duration(self.now)
                .as_ref()
                .map(TimeDelta::num_seconds),
            hooks: HookStage::ALL
                .into_iter()
                .filter_map(|stage| self.hook(revision, stage))
                .collect(),
            pods: Pods {
                desired: revision.desired.unwrap_or(self.request.spec.replicas),
                new: revision.counts.pods,
                new_available: revision.counts.available,
                old: total(others.map(|other| other.counts.pods)),
            },
            times_out_at: times_out_at(revision).filter(|_| is_live),
            diagnosis: trouble.map(|found| found.cause.clone()),
            advice: trouble
                .map(|found| found.advice.clone())
                .filter(|advice| !advice.is_empty()),
        }
    }

    fn hook(&self, revision: &Revision, stage: HookStage) -> Option<HookReport> {
        let job = self
            .seen
            .job(&names::hook_job(&revision.id.name, stage))
            .filter(|job| job.owner.is(revision));
        let (state, detail) = match revision
            .progress
            .hooks
            .get(&stage)
            .filter(|_| !revision.is_reopening())
            .map(|run| &run.outcome)
        {
            None => revision
                .spec()?
                .strategy
                .hook(stage)
                .map(|_| (HookState::Waiting, None))?,
            Some(None) if revision.phase.is_in_progress() => {
                (HookState::Running, job.map(|job| job.tally()))
            }
            Some(None) => (HookState::Failed, Some("stopped part-way".to_owned())),
            Some(Some(outcome)) if outcome.failure.is_none() => (HookState::Succeeded, None),
            Some(Some(_)) => (HookState::Failed, None),
        };
        Some(HookReport {
            stage,
            state,
            detail,
        })
    }
}

fn times_out_at(revision: &Revision) -> Option<Time> {
    let in_hook = revision
        .progress
        .hooks
        .values()
        .any(|run| run.outcome.is_none());
    match revision.phase {
        Phase::Running if in_hook || revision.paused => None,
        Phase::Running => Some(after(
            revision.progress.at?,
            revision.spec()?.strategy.timeout()?,
        )),
        _ => rollout::deadline(revision),
    }
}

#[cfg(test)]
mod tests;
