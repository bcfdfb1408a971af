//! `rolloutd list`: how each config stands, worst first.

use std::process::ExitCode;
use std::sync::Arc;

use chrono::Utc;
use comfy_table::{Table, presets};
use kube::api::ListParams;
use serde::Serialize;
use serde_json::json;

use super::Place;
use super::session::explain;
use super::values::{Output, say_json, seconds};
use crate::api::{PolicyStatus, Time, WorkloadState};
use crate::cluster::{Requests, Resource, Unobserved, connect};
use crate::process::say;
use crate::text;
use crate::wire::raw::Raw;
use crate::wire::view;

#[derive(clap::Args)]
pub struct Args {
    /// List the configs of every namespace
    #[arg(long, short = 'A')]
    all_namespaces: bool,
    /// Only configs with these labels, such as app=web,tier!=cache
    #[arg(long, short = 'l', value_name = "SELECTOR")]
    selector: Option<String>,
    /// Only configs that are Degraded, Failed, Blocked or Cancelled
    #[arg(long)]
    problems: bool,
    /// How the result is printed
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Output,
}

#[derive(Serialize)]
struct Item {
    namespace: String,
    name: String,
    state: WorkloadState,
    message: String,
    /// The number of the latest revision, or 0 if there is none.
    revision: u64,
    pods: Pods,
    created: Option<Time>,
    /// When the config came to be in this state.
    since: Option<Time>,
    /// The config's `status.policy`.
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
    let mut items = read_all(&requests, namespace, args.selector).await?;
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
        Output::Json => say_json(&json!({"items": items}))?,
        Output::Text if total == 0 => eprintln!("No configs found in {scope}"),
        Output::Text if items.is_empty() => eprintln!("No config has a problem in {scope}"),
        Output::Text => say(table(&items, args.all_namespaces)),
    }
    Ok(ExitCode::SUCCESS)
}

async fn read_all(
    requests: &Requests,
    namespace: Option<&str>,
    selector: Option<String>,
) -> anyhow::Result<Vec<Item>> {
    let params = ListParams {
        label_selector: selector,
        ..ListParams::default()
    };
    let mut listing = requests.list(Resource::DeploymentConfigs, namespace, params);
    let mut items = vec![];
    while let Some(config) = listing.next().await.map_err(explain)? {
        items.push(Item::of(&config));
    }
    Ok(items)
}

impl Item {
    fn of(config: &Raw) -> Item {
        let summary = view::config_summary(config);
        let status = &summary.status;
        let (state, message, since) = match status.state_at(summary.generation) {
            Some(state) => (state, status.message.as_str(), status.state_since),
            None => (
                WorkloadState::Progressing,
                "waiting for rolloutd to see the change",
                None,
            ),
        };
        Item {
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
        // A healthy config needs no explanation, and leaving it out makes the others stand out.
        let cause = if self.state == WorkloadState::Healthy {
            ""
        } else {
            &self.message
        };
        [
            self.namespace.clone(),
            self.name.clone(),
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
