//! `rolloutd uninstall`: leaves no Deployment frozen behind fences that no daemon tends.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::bail;
use k8s_openapi::api::admissionregistration::v1::{
    ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding,
};
use kube::api::{Api, DeleteParams, ListParams, Patch, PatchParams};
use serde_json::json;

use super::session::{Session, explain};
use super::{Place, unguard};
use crate::api::names::{FENCES, NAMESPACE_FENCE};
use crate::cluster::{Error, Requests, Scope, connect};
use crate::observed::WorkloadKey;
use crate::process::say;
use crate::wire::raw::Raw;
use crate::wire::{Watch, view};

const NAMESPACE_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(clap::Args)]
#[command(after_help = "--namespace names the daemon's own namespace [default: rolloutd-system]")]
pub struct Args {
    /// Go ahead even if Kubernetes would then roll out templates that have failed or are still waiting
    #[arg(long)]
    release: bool,
}

pub async fn run(args: Args, place: Place) -> anyhow::Result<ExitCode> {
    let client = connect(&place.connection).await?;
    let home = place
        .namespace
        .as_deref()
        .unwrap_or(super::manifests::DEFAULT_NAMESPACE);
    let name = format!("{FENCES}.{home}");
    let bindings = Api::<ValidatingAdmissionPolicyBinding>::all(client.clone());
    let Some(binding) = bindings.get_opt(&name).await.map_err(explained)? else {
        say(format_args!(
            "There is no ValidatingAdmissionPolicyBinding {name}, so no Deployment is fenced by that install"
        ));
        return Ok(ExitCode::SUCCESS);
    };
    let requests = Session::of(client.clone(), WorkloadKey::config(home, ""))
        .cluster
        .requests
        .clone();
    let scopes = Scope::serving(served_by(&binding));
    let session = |workload| Session::of(client.clone(), workload);

    let mut would_release = false;
    for workload in guarded(&requests, &scopes).await? {
        if let Some(why) = unguard::what_would_be_released(&session(workload.clone())).await? {
            say(format_args!(
                "{}/{}: {why}",
                workload.namespace, workload.name
            ));
            would_release = true;
        }
    }
    if would_release && !args.release {
        bail!(
            "nothing was changed, because Kubernetes would roll those templates out; revert them, or add --release"
        );
    }
    // The annotations stay, so a daemon that still runs may put its marks back. That freezes nothing
    // once the fences are gone.
    let hand_all_back = async || {
        let all = guarded(&requests, &scopes).await?;
        for workload in &all {
            unguard::hand_back(&session(workload.clone())).await?;
        }
        anyhow::Ok(all.len())
    };
    let count = hand_all_back().await?;
    // The binding that was read above goes last, so that a run which is cut short can be repeated.
    for fence in [NAMESPACE_FENCE, FENCES] {
        remove(&bindings, &format!("{fence}.{home}")).await?;
        let others = bindings
            .list(&ListParams::default())
            .await
            .map_err(explained)?;
        let policy_of = |it: ValidatingAdmissionPolicyBinding| it.spec?.policy_name;
        if !others
            .into_iter()
            .filter_map(policy_of)
            .any(|it| it == fence)
        {
            remove(
                &Api::<ValidatingAdmissionPolicy>::all(client.clone()),
                fence,
            )
            .await?;
        }
    }

    hand_all_back().await?;
    say(format_args!(
        "Handed {count} Deployments back to Kubernetes, and removed the fences. rolloutd can now be deleted"
    ));
    Ok(ExitCode::SUCCESS)
}

fn explained(error: kube::Error) -> anyhow::Error {
    explain(Error::from(error))
}

/// Empty if the install serves the whole cluster.
fn served_by(binding: &ValidatingAdmissionPolicyBinding) -> BTreeSet<String> {
    let resources = binding.spec.iter().flat_map(|it| &it.match_resources);
    let selectors = resources.flat_map(|it| &it.namespace_selector);
    let terms = selectors.flat_map(|it| &it.match_expressions).flatten();
    let lists = terms.filter(|it| it.key == NAMESPACE_LABEL && it.operator == "In");
    lists.flat_map(|it| &it.values).flatten().cloned().collect()
}

/// The Deployments that name a policy, or have a set with rolloutd's marks.
async fn guarded(requests: &Requests, scopes: &[Scope]) -> anyhow::Result<Vec<WorkloadKey>> {
    let mut all = vec![];
    for scope in scopes {
        for watch in [Watch::GuardedDeployments, Watch::ReplicaSets] {
            let mut listing = requests.list(
                watch.kind().into(),
                scope.namespace(),
                scope.selection(watch),
            );
            while let Some(raw) = listing.next::<Raw>().await.map_err(explain)? {
                all.extend(view::in_watch(&raw, watch).and_then(|entry| entry.workload));
            }
        }
    }
    all.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
    all.dedup();
    Ok(all)
}

/// Its finalizer keeps it in force when the manifests are deleted by hand, which may have happened.
async fn remove<K: Clone + serde::de::DeserializeOwned + std::fmt::Debug>(
    api: &Api<K>,
    name: &str,
) -> anyhow::Result<()> {
    let patch = Patch::Merge(json!({"metadata": {"finalizers": null}}));
    let removal = async {
        api.patch(name, &PatchParams::default(), &patch).await?;
        api.delete(name, &DeleteParams::default()).await
    };
    match removal.await.map_err(Error::from) {
        Err(error) if error.code() != Some(404) => Err(explain(error)),
        _ => Ok(()),
    }
}
