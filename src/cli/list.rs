//! `rolloutd list`: how each workload stands, worst first.

use std::collections::{HashMap, HashSet};
use std::process::ExitCode;
use std::sync::Arc;

use chrono::Utc;
use comfy_table::{Table, presets};
use kube::api::ListParams;
use serde::Serialize;
use serde_json::json;

use super::Place;
use super::session::explain;
use super::skipped::{self, Skipped};
use super::values::{Output, say_json, seconds};
use crate::api::{KIND, PolicyStatus, Time, WorkloadState};
use crate::cluster::{Error, Listing, Requests, Resource, Unobserved, connect};
use crate::core::report::UNSEEN_CHANGE;
use crate::observed::{Deployment, Object, Revision, RolloutState, WorkloadKey, WorkloadKind};
use crate::process::say;
use crate::text;
use crate::wire::Watch;
use crate::wire::raw::Raw;
use crate::wire::view::{self, Entry};

const DEPLOYMENT: &str = "Deployment";

#[derive(clap::Args)]
pub struct Args {
    /// List the workloads of every namespace
    #[arg(long, short = 'A')]
    all_namespaces: bool,
    /// Only workloads with these labels, such as app=web,tier!=cache
    #[arg(long, short = 'l', value_name = "SELECTOR")]
    selector: Option<String>,
    /// Only workloads that are Degraded, Failed, Blocked or Cancelled
    #[arg(long)]
    problems: bool,
    /// How the result is printed
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Output,
}

#[derive(Serialize)]
struct Item {
    /// `DeploymentConfig` or `Deployment`.
    kind: &'static str,
    namespace: String,
    name: String,
    state: WorkloadState,
    message: String,
    /// The number of the latest revision, or 0 if there is none.
    revision: u64,
    pods: Pods,
    created: Option<Time>,
    /// When it came to be in this state.
    since: Option<Time>,
    /// As a config's `status.policy`.
    policy: Option<Box<PolicyStatus>>,
}

#[derive(Serialize)]
struct Pods {
    desired: u32,
    available: u32,
}

pub async fn run(args: Args, place: Place) -> anyhow::Result<ExitCode> {
    let client = connect(&place.connection).await?;
    let home = place
        .namespace
        .unwrap_or_else(|| client.default_namespace().to_owned());
    let namespace = (!args.all_namespaces).then_some(home.as_str());
    let requests = Requests::new(client, Arc::new(Unobserved));
    let Found {
        mut items, skipped, ..
    } = read_all(&requests, namespace, args.selector).await?;
    let total = items.len();
    if args.problems {
        items.retain(|item| item.state.is_problem());
    }
    // The sort is stable, and the API server lists by namespace and name.
    items.sort_by_key(|item| item.state);

    let scope = match namespace {
        Some(namespace) => format!("the namespace {namespace:?}"),
        None => "any namespace".to_owned(),
    };
    match args.output {
        Output::Json => say_json(&json!({"items": items, "skipped": skipped}))?,
        Output::Text if total == 0 => {
            eprintln!("No configs or guarded Deployments found in {scope}")
        }
        Output::Text if items.is_empty() => eprintln!("Nothing has a problem in {scope}"),
        Output::Text => say(table(&items, args.all_namespaces)),
    }
    for Skipped {
        namespace,
        workload,
        why,
    } in skipped
        .iter()
        .filter(|_| args.output == Output::Text && !args.problems)
    {
        eprintln!("The policy of the namespace {namespace} does not apply to {workload}: {why}");
    }
    Ok(ExitCode::SUCCESS)
}

#[derive(Default)]
struct Found {
    items: Vec<Item>,
    skipped: Vec<Skipped>,
    /// The namespaces that name a policy.
    labelled: HashSet<String>,
}

async fn read_all(
    requests: &Requests,
    namespace: Option<&str>,
    selector: Option<String>,
) -> anyhow::Result<Found> {
    let params = ListParams {
        label_selector: selector,
        ..ListParams::default()
    };
    let mut found = Found {
        labelled: skipped::labelled_namespaces(requests, namespace).await,
        ..Found::default()
    };
    let configs = requests.list(Resource::DeploymentConfigs, namespace, params.clone());
    let of_configs = for_each(configs, |raw| {
        let item = Item::of_config(raw);
        found.skipped.extend(
            skipped::of(raw, WorkloadKind::Config, &found.labelled)
                .filter(|_| item.policy.is_none()),
        );
        found.items.push(item);
    })
    .await;
    let of_deployments = read_deployments(requests, namespace, params, &mut found).await;
    // An install, or a user's role, may have only one of the two kinds.
    let is_absent = |error: &Error| matches!(error.code(), Some(403 | 404));
    match (of_configs, of_deployments) {
        (Err(error), Err(_)) => Err(explain(error)),
        (Err(error), _) | (_, Err(error)) if !is_absent(&error) => Err(explain(error)),
        _ => Ok(found),
    }
}

async fn read_deployments(
    requests: &Requests,
    namespace: Option<&str>,
    params: ListParams,
    found: &mut Found,
) -> Result<(), Error> {
    let mut latest = HashMap::<WorkloadKey, Arc<Revision>>::new();
    let runs = requests.list(Resource::RolloutRuns, namespace, ListParams::default());
    for_each(runs, |raw| {
        if let Some(Entry {
            workload: Some(key),
            object: Object::Revision(run),
        }) = view::in_watch(raw, Watch::Runs)
            && latest.get(&key).is_none_or(|it| it.number < run.number)
        {
            latest.insert(key, run);
        }
    })
    .await?;
    for_each(
        requests.list(Resource::Deployments, namespace, params),
        |raw| {
            if let Some(Entry {
                workload: Some(key),
                object: Object::Deployment(deployment),
            }) = view::in_watch(raw, Watch::GuardedDeployments)
            {
                found.items.push(Item::of_deployment(
                    &deployment,
                    latest.get(&key).map(Arc::as_ref),
                ));
            } else {
                found
                    .skipped
                    .extend(skipped::of(raw, WorkloadKind::Deployment, &found.labelled));
            }
        },
    )
    .await
}

async fn for_each(mut listing: Listing, mut take: impl FnMut(&Raw)) -> Result<(), Error> {
    while let Some(raw) = listing.next().await? {
        take(&raw);
    }
    Ok(())
}

impl Item {
    fn of_deployment(deployment: &Deployment, latest: Option<&Revision>) -> Item {
        let reported = deployment.workload(latest).reported;
        let is_running = |it: &&Revision| it.state() == RolloutState::InProgress;
        let steps = latest
            .filter(is_running)
            .and_then(Revision::steps)
            .filter(|it| it.is_worth_showing());
        let count = |number: usize| u32::try_from(number).unwrap_or(u32::MAX);
        let of_rollout = latest
            .and_then(|it| it.policy.as_deref())
            .map(str::to_owned);
        let policy = deployment
            .policy
            .clone()
            .or(of_rollout)
            .map(|name| PolicyStatus {
                name,
                step: steps.map(|it| count(it.number())),
                steps: steps.map(|it| count(it.listed().count())),
                weight: steps.map(|it| it.weight.into()),
                waiting: reported.policy_wait,
                ..PolicyStatus::default()
            });
        Item {
            kind: DEPLOYMENT,
            namespace: deployment.id.namespace.clone(),
            name: deployment.id.name.clone(),
            state: reported.state.unwrap_or(WorkloadState::Progressing),
            message: text::line(
                reported.state.map_or(UNSEEN_CHANGE, |_| reported.message),
                text::MESSAGE,
            ),
            revision: latest.map_or(0, |it| it.number),
            pods: Pods {
                desired: deployment.spec.replicas,
                available: deployment.status.available_replicas,
            },
            created: Some(deployment.created),
            since: reported.state_since,
            policy: policy.map(Box::new),
        }
    }

    fn of_config(config: &Raw) -> Item {
        let summary = view::config_summary(config);
        let status = &summary.status;
        let (state, message, since) = match status.state_at(summary.generation) {
            Some(state) => (state, status.message.as_str(), status.state_since),
            None => (WorkloadState::Progressing, UNSEEN_CHANGE, None),
        };
        Item {
            kind: KIND,
            namespace: config.metadata.namespace.clone(),
            name: config.metadata.name.clone(),
            state,
            message: text::line(message, text::MESSAGE),
            revision: status.latest_version,
            pods: Pods {
                desired: summary.replicas,
                available: status.available_replicas,
            },
            created: summary.created,
            since,
            policy: status.policy.clone(),
        }
    }

    fn cells(&self, now: Time) -> [String; 7] {
        let age = self
            .created
            .map(|created| seconds((now - created).num_seconds()));
        // A healthy workload needs no explanation, and leaving it out makes the others stand out.
        let cause = if self.state == WorkloadState::Healthy {
            ""
        } else {
            &self.message
        };
        [
            self.namespace.clone(),
            if self.kind == DEPLOYMENT {
                WorkloadKind::Deployment.argument(&self.name)
            } else {
                self.name.clone()
            },
            self.state.to_string(),
            self.revision.to_string(),
            format!("{}/{}", self.pods.available, self.pods.desired),
            age.unwrap_or_default(),
            cause.to_owned(),
        ]
    }
}

fn table(items: &[Item], with_namespace: bool) -> String {
    let header = [
        "NAMESPACE",
        "NAME",
        "STATE",
        "REVISION",
        "PODS",
        "AGE",
        "CAUSE",
    ];
    let first = if with_namespace { 0 } else { 1 };
    let now = Utc::now();
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(&header[first..]);
    for item in items {
        table.add_row(&item.cells(now)[first..]);
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 3));
    }
    table.trim_fmt()
}
