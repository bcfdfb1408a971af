//! `rolloutd unguard`: hands a Deployment back to Kubernetes, also while the daemon is down.

use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use chrono::Utc;

use super::Place;
use super::session::{Session, explain};
use super::values::{WorkloadName, workload_name};
use crate::cluster::Scope;
use crate::core::namespace_policy;
use crate::deployment::hand_back;
use crate::observed::{Object, Observed, Read, WorkloadKind};
use crate::plan::{Action, DeploymentEdit};
use crate::process::say;
use crate::wire::Watch;
use crate::wire::request::Reply;

/// Kubernetes and a running daemon write the same objects, so a pass may have to be repeated.
const MAX_PASSES: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The Deployment, as NAME or deploy/NAME
    #[arg(value_parser = workload_name)]
    name: WorkloadName,
    /// Go ahead even if Kubernetes would then roll out a template that has failed or is still waiting
    #[arg(long)]
    release: bool,
}

pub async fn run(mut args: Args, place: Place) -> anyhow::Result<ExitCode> {
    let kind = *args.name.kind.get_or_insert(WorkloadKind::Deployment);
    ensure!(
        kind == WorkloadKind::Deployment,
        "only a Deployment can be handed back to Kubernetes"
    );
    let session = Session::open(&place, args.name).await?;
    session.learn_rules().await?;
    let seen = look(&session).await?;
    if let Some(policy) = seen
        .workload()
        .ok()
        .and_then(|it| namespace_policy::name(&seen, &it))
    {
        bail!(
            "nothing was changed, because the namespace names the ClusterRolloutPolicy {policy:?}; \
         unless that is enforced, first set the annotation {} to an empty value",
            crate::api::keys::POLICY
        );
    }
    if let Some(why) = what_would_be_released(&session)
        .await?
        .filter(|_| !args.release)
    {
        bail!(
            "nothing was changed, because {why}; revert the template, or to have Kubernetes roll it out run: {}",
            session.command("unguard --release")
        );
    }
    let deployment = look(&session).await?.deployment;
    if deployment.is_some_and(|it| it.policy.is_none() && !it.status.has_our_conditions()) {
        say(format_args!(
            "deploy/{} is not guarded",
            session.workload.name
        ));
        return Ok(ExitCode::SUCCESS);
    }
    remove_annotation(&session).await?;
    ensure!(
        hand_back(&session).await?,
        "deploy/{} keeps changing, and has been handed back only in part: try again",
        session.workload.name
    );
    say(format_args!(
        "Kubernetes rolls out deploy/{} from now on",
        session.workload.name
    ));
    Ok(ExitCode::SUCCESS)
}

/// The Deployment is read by name, because one that has lost its annotation is not cached.
async fn look(session: &Session) -> anyhow::Result<Observed> {
    let mut seen = session.look_at_revisions().await?;
    let read = session
        .cluster
        .perform(&Action::Read(Read::Deployment), &session.workload)
        .await;
    if let Reply::Object(Some(deployment @ Object::Deployment(_))) = read.map_err(explain)? {
        seen.insert(deployment);
    }
    Ok(seen)
}

pub async fn what_would_be_released(session: &Session) -> anyhow::Result<Option<String>> {
    Ok(hand_back::what_would_be_released(
        &look(session).await?,
        Utc::now(),
    ))
}

async fn remove_annotation(session: &Session) -> anyhow::Result<()> {
    for _ in 0..MAX_PASSES {
        let name = &session.workload.name;
        let deployment = look(session).await?.deployment;
        let deployment = deployment.with_context(|| format!("there is no Deployment {name:?}"))?;
        let edit = Action::EditDeployment {
            deployment,
            edits: vec![DeploymentEdit::Unguard],
        };
        match session.cluster.perform(&edit, &session.workload).await {
            Err(error) if error.code() == Some(409) => {}
            result => return result.map(drop).map_err(explain),
        }
    }
    bail!("the Deployment keeps changing, and nothing was written: try again")
}

/// Removes all that rolloutd has added for the Deployment, but leaves its annotation. Returns false
/// if something keeps putting it back.
pub async fn hand_back(session: &Session) -> anyhow::Result<bool> {
    for _ in 0..MAX_PASSES {
        // An install that has no right to Services has steered none.
        let scope = Scope::Workload(session.workload.clone());
        match session.cluster.sync(Watch::Services, &scope, drop).await {
            Err(error) if error.code() != Some(403) => return Err(explain(error)),
            _ => {}
        }
        let plan = hand_back::at_once(&look(session).await?, Utc::now());
        if plan.only_waits() {
            return Ok(true);
        }
        for effect in plan.effects {
            match session
                .cluster
                .perform(&effect.action, &session.workload)
                .await
            {
                Err(error) if !matches!(error.code(), Some(404 | 409)) => {
                    return Err(explain(error));
                }
                _ => {}
            }
        }
    }
    Ok(false)
}
