//! The promises about policies, as pure functions of what was recorded.

use std::collections::BTreeSet;

use super::history::{History, Revision, State, Step, has_drained};
use crate::faults::reading::version;
use crate::kit::*;

/// How many of the writes that led to a violation its account shows.
const CONTEXT: usize = 60;

pub type Always = fn(&Step) -> bool;
pub type Settled = fn(&State, &[Value]) -> bool;

const ALWAYS: [(&str, Always); 10] = [
    ("WeightNeedsPods", weight_needs_pods),
    ("DrainsFirst", drains_first),
    ("DrainsFirst, by its clock", a_change_restarts_the_drain),
    ("ServicesMoveWhenIdle", services_move_when_idle),
    ("PausesHold", pauses_hold),
    (
        "PausesNeedEvidence and NoDataNeverPasses",
        steps_need_evidence,
    ),
    ("PeriodsJoinUp", no_period_is_counted_twice),
    ("RefusedStaysOut", refused_stays_out),
    ("ReadyMeansComplete", ready_means_complete),
    ("OnlyAdmittedTemplatesRun", only_admitted_templates_run),
];
const SETTLED: [(&str, Settled); 3] = [
    ("WeightSettles", weight_settles),
    ("LastContentIsTried", last_content_is_tried),
    ("CopiesBelongToTheirUsers", copies_belong_to_their_users),
];

/// An account of the first violation of each promise, in a history that ends well after the faults.
pub fn broken(history: &History, config_maps: &[Value]) -> Vec<String> {
    let end = history.end();
    let always = ALWAYS
        .iter()
        .filter_map(|(name, holds)| Some((name, history.steps().position(|it| !holds(&it))?)));
    let unsettled = SETTLED
        .iter()
        .filter(|(_, holds)| !holds(&end, config_maps));
    let at_the_end = unsettled.map(|(name, _)| (name, history.0.len() - 1));
    let account = |(name, last): (&&str, usize)| {
        let writes = history.0[last.saturating_sub(CONTEXT)..=last]
            .iter()
            .map(|change| {
                let it = &change.object;
                let (spec, record) = (&it["spec"], it.record("rolloutd.dev/routing"));
                let (backends, replicas) = (&spec["rules"][0]["backendRefs"], &spec["replicas"]);
                let selector = &spec["selector"]["deployment"];
                format!(
                    "\n  {} {} {} {} {replicas} {selector} {backends} {record}",
                    version(it),
                    change.seen_at,
                    it["kind"],
                    it.name()
                )
            });
        format!("{name} is broken{}", String::from_iter(writes))
    };
    always.chain(at_the_end).map(account).collect()
}

/// No pod of this run fails, so a revision that has requests always has a ready one.
pub fn weight_needs_pods(step: &Step) -> bool {
    step.after
        .with_requests()
        .iter()
        .all(|it| step.after.has_ready_pod(it))
}

/// Only a fall of `replicas` takes pods sooner, and that leaves some.
pub fn drains_first(step: &Step) -> bool {
    let Some((old, new)) = step.revised().filter(|_| step.before.live().is_some()) else {
        return true;
    };
    old.replicas() == 0 || new.replicas() > 0 || step.drained.contains(new.0.name())
}

pub fn a_change_restarts_the_drain(step: &Step) -> bool {
    let weights = |it: &Value| (it["spec"]["rules"].clone(), it["spec"]["selector"].clone());
    let is_steering = step.new["kind"] == "HTTPRoute" || step.after.live() == Some(step.new);
    !is_steering
        || weights(step.old) == weights(step.new)
        || step.new.record("rolloutd.dev/routing")["settledAt"].is_null()
}

pub fn services_move_when_idle(step: &Step) -> bool {
    let number = |it: &Value| {
        it["spec"]["selector"]["deployment"]
            .as_str()?
            .rsplit_once('-')?
            .1
            .parse::<u64>()
            .ok()
    };
    let moves_forward = step.new["kind"] == "Service"
        && number(step.old).is_some()
        && number(step.new) > number(step.old);
    let mut routes = step.before.all("HTTPRoute");
    !moves_forward
        || (!step.before.is_routed(step.new.name())
            && routes.all(|it| has_drained(it, step.seen_at)))
}

/// The step that this write leaves, and its number from 1.
fn step_left<'a>(step: &Step<'a>) -> Option<(Revision<'a>, Value, u64)> {
    let (old, new) = step.revised()?;
    let (before, position) = (old.steps(), old.steps()["position"].as_u64()?);
    let goes_on = new.steps()["position"].as_u64() > Some(position)
        || (new.0.phase() == "Complete" && old.is_in_progress());
    goes_on.then(|| {
        (
            old,
            before["steps"][position as usize].clone(),
            position + 1,
        )
    })
}

pub fn pauses_hold(step: &Step) -> bool {
    step_left(step).is_none_or(|(revision, left, number)| {
        left != json!({"pause": {}})
            || revision.0.record("rolloutd.dev/promote")["passes"]["step"] == number
    })
}

/// A faulty release would fail its gate, so this covers `FailedGateRollsBack` with [`weight_settles`].
pub fn steps_need_evidence(step: &Step) -> bool {
    let needs_evidence =
        |left: &Value| !left["analysis"].is_null() || !left["pause"]["duration"].is_null();
    step_left(step)
        .filter(|(_, left, _)| needs_evidence(left))
        .is_none_or(|(revision, ..)| {
            let gate = &revision.steps()["gates"]["gates"][0];
            let has_measured = gate["streak"]["good"].as_u64() > Some(0)
                || gate["evidence"]["new"]["total"].as_u64() >= Some(50);
            has_measured && gate["noData"].is_null() && !revision.0.image().ends_with(FAULTY)
        })
}

pub fn no_period_is_counted_twice(step: &Step) -> bool {
    step.revised().is_none_or(|(old, new)| {
        let [old, new] = [old, new].map(|it| it.steps()["gates"]["gates"][0].clone());
        let has_counted =
            new["evidence"]["periods"].as_u64() > old["evidence"]["periods"].as_u64().or(Some(0));
        !has_counted || new["countedUntil"].as_str() > old["countedUntil"].as_str()
    })
}

/// A revision is judged until it is Complete. After that, the one that it stood in for may be pruned.
pub fn refused_stays_out(step: &Step) -> bool {
    let is_on_trial = |it: &Revision| it.replicas() > 0 && it.0.phase() != "Complete";
    let Some((_, new)) = step.revised().filter(|(_, new)| is_on_trial(new)) else {
        return true;
    };
    let earlier = step
        .after
        .revisions()
        .filter(|it| it.number() < new.number() && it.0.image() == new.0.image());
    let outcomes = BTreeSet::from_iter(earlier.filter_map(Revision::outcome));
    outcomes.contains("complete") || outcomes.iter().all(|it| it == "superseded")
}

/// A ReplicaSet has the label `deployment` here only if it has a run.
pub fn only_admitted_templates_run(step: &Step) -> bool {
    let mut sets = step.after.all("ReplicaSet");
    sets.all(|it| it["spec"]["replicas"] == 0 || it["metadata"]["labels"]["deployment"].is_string())
}

pub fn ready_means_complete(step: &Step) -> bool {
    let config = step.new;
    let is_ready = config["kind"] == "DeploymentConfig"
        && config["status"]["observedGeneration"] == config["metadata"]["generation"]
        && config.condition("Ready")["status"] == "True";
    let mut revisions = step.after.revisions();
    !is_ready || revisions.any(|it| it.0.phase() == "Complete" && it.0.image() == config.image())
}

/// Each user has ended with a healthy release, so that is the newest revision.
pub fn weight_settles(end: &State, _: &[Value]) -> bool {
    let newest = end.revisions().map(Revision::number).max();
    let has_its_size = |it: Revision| match Some(it.number()) == newest {
        true => it.0.phase() == "Complete" && end.config()["spec"]["replicas"] == it.replicas(),
        false => it.replicas() == 0,
    };
    end.with_requests().is_empty() && end.revisions().all(has_its_size)
}

fn copy_of(revision: Revision<'_>) -> &str {
    revision
        .0
        .text("/spec/template/spec/containers/0/envFrom/0/configMapRef/name")
}

pub fn last_content_is_tried(end: &State, config_maps: &[Value]) -> bool {
    let data = |name: &str| Some(&config_maps.iter().find(|it| it.name() == name)?["data"]);
    let newest = end.revisions().max_by_key(|it| it.number());
    newest.is_some_and(|it| data(copy_of(it)) == data(end.config().name()))
}

pub fn copies_belong_to_their_users(end: &State, config_maps: &[Value]) -> bool {
    let is_own =
        |it: &&Value| it["metadata"]["labels"]["rolloutd.dev/copy-for"] == end.config().name();
    config_maps.iter().filter(is_own).all(|copy| {
        let owners = copy
            .list("/metadata/ownerReferences")
            .iter()
            .map(|it| it.text("/name"));
        let users = end.revisions().filter(|it| copy_of(*it) == copy.name());
        let users = BTreeSet::from_iter(users.map(|it| it.0.name()));
        // One that a superseded change left unused stays the config's for a while.
        let owners = BTreeSet::from_iter(owners.filter(|it| *it != end.config().name()));
        owners == users
    })
}
