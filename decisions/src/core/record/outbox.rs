//! Turns a timeline's entries into messages, and has each delivered.

use chrono::TimeDelta;

use super::timeline;
use crate::api::{
    Address, Happening, Ledger, Letter, Message, Passes, Phase, Receiver, Template, Time,
    TimelineEntry, Topic, after,
};
use crate::core::policy;
use crate::core::situation::Situation;
use crate::observed::{
    Delivery, Kind, Observed, PeerName, Query, QueryFailure, Question, Revision, Workload,
};
use crate::plan::{Action, EventReason, Notice, Plan};
use crate::text;

/// A message that is older than this would no longer help anyone.
const GIVE_UP_AFTER: TimeDelta = TimeDelta::hours(24);
const MAX_LETTERS: usize = 50;
const MAX_IMAGES: usize = 5;

/// Those of the namespace's policy and of the workload's own.
pub fn receivers<'a>(seen: &'a Observed, workload: &Workload) -> Vec<(Address, &'a Receiver)> {
    let mut receivers = vec![];
    for policy in policy::all(seen, workload) {
        for receiver in &policy.receivers {
            let is_of_cluster = policy.id.kind == Kind::ClusterPolicy;
            receivers.push((
                Address {
                    secret: receiver.secret.clone(),
                    format: receiver.format,
                    is_of_cluster,
                },
                receiver,
            ));
        }
    }
    receivers
}

pub fn images_of(template: &Template) -> Vec<String> {
    let containers = template.outline.iter().flat_map(|it| it.all_containers());
    let images = containers
        .map(|it| text::quote(&it.image))
        .filter(|it| !it.is_empty());
    images.take(MAX_IMAGES).collect()
}

/// Adds a letter to the ledger's outbox for each receiver that wants to hear of one of these entries.
pub fn post(
    seen: &Observed,
    workload: &Workload,
    revision: &Revision,
    entries: &[TimelineEntry],
    ledger: &mut Ledger,
    now: Time,
) {
    // Nobody is asked for an approval that has already been given.
    let is_outdated = |it: &TimelineEntry| {
        now >= after(it.time, GIVE_UP_AFTER)
            || (it.event == Happening::AwaitingApproval && !revision.awaits_approval())
    };
    for entry in entries.iter().filter(|it| !is_outdated(it)) {
        let id = format!("{}-{}", revision.id.uid.0, ledger.recorded.messages + 1);
        let Some(message) = message(workload, Some((revision, ledger)), entry, id) else {
            continue;
        };
        let letters = letters(seen, workload, &message);
        ledger.recorded.messages += u32::from(!letters.is_empty());
        ledger.outbox.extend(letters);
    }
}

/// A workload whose first rollout is Blocked has no RolloutRun to keep an outbox in. So only this
/// process remembers the delivery, and the next leader repeats it.
pub fn without_revision(seen: &Observed, workload: &Workload, now: Time) -> Vec<Letter> {
    let entry =
        timeline::of_trouble(workload, now).filter(|it| now < after(it.time, GIVE_UP_AFTER));
    let id = |entry: &TimelineEntry| format!("{}-{}", workload.id.uid.0, entry.time.timestamp());
    let message = entry.and_then(|entry| message(workload, None, &entry, id(&entry)));
    message.map_or(vec![], |message| letters(seen, workload, &message))
}

fn letters(seen: &Observed, workload: &Workload, message: &Message) -> Vec<Letter> {
    let mut letters: Vec<Letter> = vec![];
    for (to, receiver) in receivers(seen, workload) {
        if receiver.wants(message.event) && letters.iter().all(|it| it.to != to) {
            letters.push(Letter {
                to,
                message: message.clone(),
                fault: None,
            });
        }
    }
    letters
}

fn message(
    workload: &Workload,
    rollout: Option<(&Revision, &Ledger)>,
    entry: &TimelineEntry,
    id: String,
) -> Option<Message> {
    let event = match entry.event {
        Happening::Started => Topic::Started,
        Happening::AwaitingApproval => Topic::AwaitingApproval,
        Happening::Blocked => Topic::Blocked,
        Happening::Complete => Topic::Complete,
        Happening::Failed => Topic::Failed,
        Happening::Cancelled => Topic::Cancelled,
        Happening::Degraded => Topic::Degraded,
        Happening::Trial => Topic::Trial,
        _ => return None,
    };
    // What is Blocked is the next change, and not the revision that keeps the entry.
    let rollout = rollout.filter(|_| event != Topic::Blocked);
    // Unless that revision has completed, it is an earlier one that is down, and the text names it.
    let is_of_earlier =
        event == Topic::Degraded && rollout.is_some_and(|(it, _)| it.phase != Phase::Complete);
    let rollout = rollout.filter(|_| !is_of_earlier);
    let (namespace, name) = (
        &workload.id.namespace,
        workload.kind.argument(&workload.id.name),
    );
    let awaited =
        rollout.and_then(|(revision, ledger)| Some((revision.number, ledger.awaits?.passes)));
    let command = match (event, awaited) {
        (Topic::AwaitingApproval, Some((number, Passes::Step(step)))) => {
            format!("promote {name} --revision {number} --step {step}")
        }
        (Topic::Complete | Topic::Cancelled, _) => format!("history {name} --timeline"),
        _ => format!("status {name}"),
    };
    Some(Message {
        id,
        time: entry.time,
        event,
        namespace: namespace.clone(),
        workload: PeerName::of(workload).to_string(),
        revision: rollout.map(|(revision, _)| revision.number),
        images: match rollout {
            Some((_, ledger)) => ledger.change.images.clone(),
            None if is_of_earlier => vec![],
            None => images_of(&workload.spec.template),
        },
        text: Vec::from_iter(entry.by.iter().chain([&entry.message]).map(String::as_str)).join(" "),
        command: format!("rolloutd -n {namespace} {command}"),
    })
}

fn result_of<'a>(seen: &'a Observed, letter: &Letter) -> Option<&'a Result<(), QueryFailure>> {
    let last = last_try(seen, letter)?;
    // An earlier message that was tried for a trial's sake has failed in its place.
    let is_for_it = last.purpose == letter.message.id && last.result.is_err();
    (last.message_id == letter.message.id || is_for_it).then_some(&last.result)
}

fn last_try<'a>(seen: &'a Observed, letter: &Letter) -> Option<&'a Delivery> {
    seen.deliveries.iter().find(|it| it.to == letter.to)
}

/// Removes the letters that have been delivered, and notes why others have not. Returns an entry for
/// each that is given up on, and an event for each new fault.
pub fn take_in_results(
    seen: &Observed,
    workload: &Workload,
    outbox: &mut Vec<Letter>,
    now: Time,
) -> (Vec<TimelineEntry>, Vec<Notice>) {
    let (mut entries, mut notices) = (vec![], vec![]);
    outbox.retain(|it| result_of(seen, it) != Some(&Ok(())));
    for letter in readdress(seen, workload, outbox) {
        let secret = letter.to.secret;
        let why = format!("the receiver in the Secret {secret} was removed before it was notified");
        entries.push(timeline::entry(now, Happening::Undelivered, &why));
    }
    let surplus = outbox.len().saturating_sub(MAX_LETTERS);

    for (index, mut letter) in std::mem::take(outbox).into_iter().enumerate() {
        if let Some(Err(failure)) = result_of(seen, &letter)
            && letter.fault.as_ref() != Some(&failure.message)
        {
            letter.fault = Some(failure.message.clone());
            notices.push(EventReason::NotificationFailed.event_on(workload.id, &describe(&letter)));
        }
        if index < surplus || now >= after(letter.message.time, GIVE_UP_AFTER) {
            entries.push(timeline::entry(
                now,
                Happening::Undelivered,
                &describe(&letter),
            ));
        } else {
            outbox.push(letter);
        }
    }
    (entries, notices)
}

/// Correcting a receiver's `secret` or `format` makes it another receiver, which gets the letters that
/// waited. Returns those that no receiver is left for.
fn readdress(seen: &Observed, workload: &Workload, outbox: &mut Vec<Letter>) -> Vec<Letter> {
    // A policy that is missing for a moment, as in a restore, has not dropped its receivers.
    if outbox.is_empty() || policy::of(seen, workload, &workload.spec).is_err() {
        return vec![];
    }
    let (receivers, before) = (receivers(seen, workload), std::mem::take(outbox));
    let mut unwanted = vec![];
    for letter in &before {
        if receivers.iter().any(|(to, _)| *to == letter.to) {
            outbox.push(letter.clone());
            continue;
        }
        let is_heir = |heir: &Letter| {
            let is_same = |it: &Letter| it.to == heir.to && it.message.id == heir.message.id;
            // One that has taken messages was there all along, and has had this one.
            let has_worked = last_try(seen, heir).is_some_and(|it| it.result.is_ok());
            heir.to.is_of_cluster == letter.to.is_of_cluster
                && !has_worked
                && !before.iter().chain(&*outbox).any(is_same)
        };
        let mut heirs = letters(seen, workload, &letter.message);
        heirs.retain(is_heir);
        if heirs.is_empty() {
            unwanted.push(letter.clone());
        }
        outbox.extend(heirs);
    }
    unwanted
}

fn describe(letter: &Letter) -> String {
    let why = letter
        .fault
        .as_deref()
        .unwrap_or("earlier messages have not been delivered");
    format!(
        "cannot notify the receiver in the Secret {}: {why}",
        letter.to.secret
    )
}

/// For the workload's status.
pub fn why_undelivered(situation: &Situation) -> Option<String> {
    let (seen, history) = (situation.seen, &situation.history);
    if history.latest().is_none() {
        let letters = without_revision(seen, situation.workload, situation.now);
        return letters.into_iter().find_map(|letter| {
            let fault = Some(result_of(seen, &letter)?.as_ref().err()?.message.clone());
            Some(describe(&Letter { fault, ..letter }))
        });
    }
    let mut letters = history.iter().flat_map(Revision::outbox);
    letters.find(|it| it.fault.is_some()).map(describe)
}

/// Each receiver gets one message at a time, so that they arrive in order.
pub fn send(seen: &Observed, letters: &[Letter], now: Time) -> Plan {
    let is_next =
        |(index, letter): &(usize, &Letter)| letters[..*index].iter().all(|it| it.to != letter.to);
    let send = |(_, letter): (usize, &Letter)| {
        // Whoever asks for a trial may have mended the receiver, so that ends the wait after a failure.
        let is_trial = |it: &&Letter| it.to == letter.to && it.message.event == Topic::Trial;
        let trial = letters.iter().rfind(is_trial);
        let purpose = trial.map_or(String::new(), |it| it.message.id.clone());
        let last = last_try(seen, letter).filter(|it| it.message_id == letter.message.id);
        match last.map(|it| (&it.result, it.purpose == purpose)) {
            Some((Ok(()), _)) => Plan::idle(),
            Some((Err(failure), true)) if now < failure.retry_at => Plan::wake(failure.retry_at),
            _ => Plan::act(Action::Ask(Query {
                question: Question::Delivery(letter.to.clone(), Box::new(letter.message.clone())),
                purpose,
            })),
        }
    };
    letters
        .iter()
        .enumerate()
        .filter(is_next)
        .map(send)
        .collect()
}
