//! `rolloutd freeze` and `unfreeze`: stop releases at once, and let one through.

use std::process::ExitCode;

use anyhow::{bail, ensure};
use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use kube::api::DeleteParams;
use serde::de::IgnoredAny;
use serde_json::json;

use super::note;
use super::place::Place;
use super::program::program;
use super::session::{Session, explain};
use super::values::{self, WorkloadName, workload_name};
use crate::api::{FREEZE_KIND, FreezeOrder, POLICY_API_VERSION, Signature, Time, names};
use crate::cluster::{Error, Resource};
use crate::core::request;
use crate::observed::{Kind, Object, Read};
use crate::plan::Action;
use crate::process::say;
use crate::wire::render::Apply;
use crate::wire::request::Reply;

/// An exception is for a change that already waits, so it has soon done its work.
const EXCEPTION_LASTS: TimeDelta = TimeDelta::hours(24);

#[derive(clap::Args)]
pub struct FreezeArgs {
    /// Freeze every namespace
    #[arg(long, short = 'A')]
    all_namespaces: bool,

    /// When the freeze ends, such as 2027-11-30T08:00:00Z, or how long it lasts, such as 4h
    #[arg(long, value_name = "TIME", value_parser = end)]
    until: Time,

    /// It is shown, with your name, to whoever waits for a release
    #[arg(long, value_name = "TEXT", value_parser = note::reason)]
    reason: String,
}

#[derive(clap::Args)]
pub struct UnfreezeArgs {
    /// Leave every freeze in force, and let only this workload's waiting change through
    #[arg(value_parser = workload_name, requires = "reason")]
    name: Option<WorkloadName>,

    /// End the freeze of every namespace that `freeze -A` has begun
    #[arg(long, short = 'A', conflicts_with = "name")]
    all_namespaces: bool,

    /// Why that change cannot wait. It is kept in the timeline, with your name
    #[arg(long, value_name = "TEXT", value_parser = note::reason, requires = "name")]
    reason: Option<String>,
}

fn end(text: &str) -> Result<Time, &'static str> {
    let now = Utc::now().trunc_subsecs(0);
    let after = values::span(text)
        .ok()
        .and_then(|span| now.checked_add_signed(TimeDelta::from_std(span).ok()?));
    let end = after.or_else(|| Some(DateTime::parse_from_rfc3339(text).ok()?.to_utc()));
    match end.ok_or("expected a time such as 2027-11-30T08:00:00Z, or a duration such as 4h")? {
        end if end <= now => Err("that time has passed"),
        end => Ok(end),
    }
}

pub async fn freeze(args: FreezeArgs, place: Place) -> anyhow::Result<ExitCode> {
    let session = Session::in_namespace(&place).await?;
    let namespace = (!args.all_namespaces).then(|| session.workload.namespace.clone());
    if let Some(name) = &namespace {
        // A misspelt name would freeze nothing, and say that it had.
        let found = session
            .cluster
            .requests
            .version_of(Resource::Namespaces, "", name)
            .await;
        ensure!(!matches!(found, Ok(None)), "there is no namespace {name:?}");
    }
    let signature = signature(&session, &args.reason).await?;
    let order = FreezeOrder {
        namespace,
        until: args.until,
        signature,
        let_through: None,
    };
    write(&session, &order).await?;
    say(format_args!(
        "No release of a guarded Deployment or a DeploymentConfig begins in {} until {}; to end that sooner run: {}",
        place_of(&order),
        order.until.format("%a %Y-%m-%d %H:%M UTC"),
        command_to_end(&order)
    ));
    Ok(ExitCode::SUCCESS)
}

pub async fn unfreeze(args: UnfreezeArgs, place: Place) -> anyhow::Result<ExitCode> {
    if let Some((name, reason)) = args.name.zip(args.reason) {
        let_through(&Session::open(&place, name).await?, &reason).await?;
        return Ok(ExitCode::SUCCESS);
    }
    let session = Session::in_namespace(&place).await?;
    let namespace = (!args.all_namespaces).then_some(&session.workload.namespace);
    let mut freezes = orders(&session).await?;
    freezes.retain(|it| it.let_through.is_none() && Utc::now() < it.until);

    let (ended, others): (Vec<_>, _) = freezes
        .into_iter()
        .partition(|it| it.namespace.as_ref() == namespace);
    for order in &ended {
        delete(&session, order).await?;
        say(format_args!("Ended the freeze of {}", place_of(order)));
    }
    if ended.is_empty() {
        say(
            "There is no such freeze from `rolloutd freeze`. To end one that a policy has, edit the policy",
        );
    }
    for order in others
        .iter()
        .filter(|it| namespace.is_none_or(|namespace| it.covers(namespace)))
    {
        say(format_args!(
            "The freeze of {} goes on; to end it run: {}",
            place_of(order),
            command_to_end(order)
        ));
    }
    Ok(ExitCode::SUCCESS)
}

async fn let_through(session: &Session, reason: &str) -> anyhow::Result<()> {
    let seen = session.look_at_revisions().await?;
    let controls = session.request(&seen)?;
    let exception =
        request::rollout_to_let_through(&*controls).map_err(|why| session.explain(why))?;
    let name = names::revision(&session.workload.name, exception.revision);
    let is_retry = (controls.history().numbered(exception.revision))
        .is_some_and(|it| !it.phase.is_in_progress());
    let order = FreezeOrder {
        namespace: Some(session.workload.namespace.clone()),
        until: Utc::now().trunc_subsecs(0) + EXCEPTION_LASTS,
        signature: signature(session, reason).await?,
        let_through: Some(exception),
    };
    write(session, &order).await?;
    let (purpose, verb) = if is_retry {
        ("try it again", "retry")
    } else {
        ("follow it", "status")
    };
    say(format_args!(
        "{name} may now begin in spite of any freeze; to {purpose} run: {}",
        session.command(verb)
    ));
    Ok(())
}

async fn signature(session: &Session, reason: &str) -> anyhow::Result<Signature> {
    Ok(Signature {
        groups: vec![],
        ..session.signature(Some(reason)).await?
    })
}

/// It also deletes the orders that have run out, as nothing else does.
async fn write(session: &Session, order: &FreezeOrder) -> anyhow::Result<()> {
    for ended in orders(session)
        .await?
        .iter()
        .filter(|it| it.until <= Utc::now())
    {
        delete(session, ended).await?;
    }
    let name = order.object_name();
    let apply = Apply {
        object: json!({"apiVersion": POLICY_API_VERSION, "kind": FREEZE_KIND, "metadata": {"name": name}, "spec": order}),
        name: session.workload.object(Kind::Freeze, &name),
        field_manager: names::FIELD_MANAGER.to_owned(),
    };
    session
        .cluster
        .requests
        .apply::<IgnoredAny>(&apply)
        .await
        .map(drop)
        .map_err(explained)
}

async fn delete(session: &Session, order: &FreezeOrder) -> anyhow::Result<()> {
    let (requests, name) = (&session.cluster.requests, order.object_name());
    match requests
        .delete(
            Resource::RolloutFreezes,
            "",
            &name,
            &DeleteParams::default(),
        )
        .await
    {
        Err(error) if error.code() != Some(404) => Err(explained(error)),
        _ => Ok(()),
    }
}

async fn orders(session: &Session) -> anyhow::Result<Vec<FreezeOrder>> {
    let listed = session
        .cluster
        .perform(&Action::Read(Read::Freezes), &session.workload)
        .await;
    let Reply::List(objects) = listed.map_err(explained)? else {
        bail!("the freezes cannot be listed");
    };
    let order = |object| match object {
        Object::Freeze(freeze) => Some(freeze.order.clone()),
        _ => None,
    };
    Ok(objects.into_iter().filter_map(order).collect())
}

fn explained(error: Error) -> anyhow::Error {
    match error.code() {
        Some(403) => anyhow::anyhow!(
            "{error}; freezing takes the ClusterRole rolloutd-freeze, in a ClusterRoleBinding"
        ),
        _ => explain(error),
    }
}

fn place_of(order: &FreezeOrder) -> String {
    order
        .namespace
        .as_ref()
        .map_or("all namespaces".to_owned(), |it| {
            format!("the namespace {it}")
        })
}

fn command_to_end(order: &FreezeOrder) -> String {
    let flag = order
        .namespace
        .as_ref()
        .map_or("-A".to_owned(), |it| format!("-n {it}"));
    format!("{} unfreeze {flag}", program())
}
