//! What else a user who looks at a rollout should know.

use crate::api::Phase;
use crate::core::gates::{self, Check};
use crate::core::request::Controls;
use crate::core::standing::{Release, Standing, health};
use crate::core::{History, Situation, record, tracked, waiting};
use crate::observed::Revision;
use crate::text;

pub fn of(controls: &dyn Controls, situation: &Situation, standing: &Standing) -> Vec<String> {
    let (seen, now) = (situation.seen, situation.now);
    let line = |warning| text::line(warning, text::MESSAGE);
    let outage = unmentioned_outage(situation, standing);
    let Some((revision, _)) = standing.rollout else {
        let own = controls.warnings(None).into_iter().chain(outage.as_deref());
        return own
            .map(line)
            .chain(of_earlier_rollout(&situation.history))
            .collect();
    };
    let blind_gates = revision.steps().into_iter().flat_map(gates::blind_gates);
    (controls.warnings(Some(revision)).into_iter())
        .chain(outage.as_deref())
        .chain(Check::of(seen, revision).and_then(|check| check.delay(now)))
        .map(line)
        .chain(blind_gates.map(|name| format!("the gate {name} never measured anything")))
        .chain(waiting::for_old_pods(seen, revision, now))
        .chain(of_content(&situation.history, revision))
        .chain(record::why_undelivered(situation))
        .collect()
}

/// While a change waits, the report is about that, and not about the rollout before it.
fn of_earlier_rollout(history: &History) -> Vec<String> {
    let Some(latest) = history
        .latest()
        .filter(|it| it.phase != Phase::Complete && !it.is_superseded())
    else {
        return vec![];
    };
    let trouble = latest
        .attempt
        .trouble
        .as_ref()
        .filter(|_| latest.phase.is_in_progress());
    let trouble = trouble.map(|why| format!("{} is held up: {why}", latest.id.name));
    trouble
        .into_iter()
        .chain(of_content(history, latest))
        .collect()
}

/// The report on a release or on a change that waits would otherwise hide an outage.
fn unmentioned_outage(situation: &Situation, standing: &Standing) -> Option<String> {
    let is_about_pods = matches!(standing.rollout, Some((_, Release::Complete(_))));
    health::why_down(situation).filter(|_| !is_about_pods)
}

/// Says where the pods have something other than the spec, a ConfigMap or a Secret asks for.
fn of_content(history: &History, revision: &Revision) -> Vec<String> {
    let mut warnings = vec![];
    for (name, entry) in &revision.tracked().config_maps {
        let name = text::quote(name);
        if entry.has_outlived_source() {
            warnings.push(format!(
                "the ConfigMap {name} no longer exists, so its pods use a copy of it"
            ));
        } else if entry.content != entry.source {
            warnings.push(format!("its pods have older content than the ConfigMap {name}, since an undo; any edit of it rolls all of it out"));
        }
    }
    let is_unfinished =
        revision.number == history.latest_number() && revision.phase != Phase::Complete;
    if let Some(refused) = revision.restarts_in_place_of().filter(|_| is_unfinished) {
        warnings.push(format!(
            "{} only restarts the template that serves, and the release of revision {refused} stays held back",
            revision.id.name
        ));
    }
    warnings.extend(tracked::not_rolled_back(history).filter(|_| is_unfinished));
    if let Some(serving) = history.serving().filter(|_| is_unfinished) {
        for name in revision.tracked().secrets_changed_since(serving.tracked()) {
            warnings.push(format!(
                "the serving pods, of {}, started with the old value of the Secret {}",
                serving.id.name,
                text::quote(name)
            ));
        }
    }
    warnings
}
