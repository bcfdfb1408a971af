//! `rolloutd tag`: points a tag at an image, and can follow the rollouts that this starts.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use chrono::Utc;
use serde::Serialize;
use tokio::time::{Instant, timeout_at};

use super::session::{Session, explain};
use super::values::{self, Output, say_json};
use super::{Place, status};
use crate::api::{
    ImageChangeParams, ImportPolicy, Reference, StreamName, TagName, TagSpec, TagStatus,
};
use crate::cluster::{Resource, Scope, tags};
use crate::core::report::Report;
use crate::observed::{SHARED_NAMESPACE, Stream, WorkloadKey, signature};
use crate::process::say;
use crate::text;
use crate::wire::raw::Raw;
use crate::wire::{Watch, view};

#[derive(clap::Args)]
#[command(
    after_help = "With --wait, the exit codes are those of `status`, and a failed import is 3."
)]
pub struct Args {
    /// An image, or a [NAMESPACE/]STREAM:TAG whose image is copied
    #[arg(value_name = "SOURCE", value_parser = values::image_name)]
    from: String,
    /// The tag to set. Its stream is made if there is none
    #[arg(value_name = "[NAMESPACE/]STREAM:TAG")]
    to: String,
    /// What SOURCE is [default: a tag if its stream exists, else an image]
    #[arg(long, value_name = "KIND")]
    source: Option<SourceKind>,
    /// Take the image's name as it is, and contact no registry
    #[arg(long)]
    reference: bool,
    /// Look the image up again at intervals
    #[arg(long, conflicts_with = "reference")]
    scheduled: bool,
    /// Follow the import, and every rollout that it starts
    #[arg(long)]
    wait: bool,
    /// Stop waiting after this long, such as 90s or 10m. 0 means never
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = values::span)]
    #[arg(requires = "wait")]
    timeout: Duration,
    /// How the result is printed
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Output,
}

/// As `oc tag` spells them.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum SourceKind {
    Docker,
    Istag,
}

/// These have the same meaning as the exit codes of `status`.
const EXIT_IMPORT_FAILED: u8 = 3;
const EXIT_TIMED_OUT: u8 = 6;

const NOTHING_TO_FOLLOW: &str = "No config has an automatic trigger on it. \
    For a Deployment or its like that follows the tag, run `kubectl rollout status`";

/// What `--output json` prints.
#[derive(Serialize)]
struct Summary {
    error: Option<String>,
    image: Option<String>,
    rollouts: Vec<Report>,
    source: String,
    tag: String,
}

/// The image that the tag is set to.
struct Source {
    image: String,
    /// Whether the name is used as written, without a registry lookup.
    reference: bool,
}

enum Import {
    Done { stream: Box<Stream>, image: String },
    Failed { exit_code: u8, message: String },
}

pub async fn run(args: Args, place: Place) -> anyhow::Result<ExitCode> {
    let deadline = if args.timeout.is_zero() {
        None
    } else {
        Instant::now().checked_add(args.timeout)
    };
    let mut session = Session::in_namespace(&place).await?;
    let namespace = session.workload.namespace.clone();
    let name = TagName::parse(&args.to, &namespace).map_err(anyhow::Error::msg)?;
    session.workload = name.stream.clone().into();
    session.streams = name.stream.namespace.clone();

    let source = match copied_source(&session, &args, &namespace).await? {
        Some(source) => source,
        None => Source {
            image: args.from.clone(),
            reference: args.reference,
        },
    };
    let tag = TagSpec {
        name: name.tag.clone(),
        from: Some(Reference::image(&source.image)),
        reference: source.reference,
        // A new generation forces a lookup, because `web:latest` may now stand for a new image.
        generation: Some(Utc::now().timestamp_millis()),
        import_policy: ImportPolicy {
            scheduled: args.scheduled,
            ..ImportPolicy::default()
        },
        ..TagSpec::default()
    };
    tags::set(&session.cluster.requests, &name, &tag)
        .await
        .map_err(explain)?;

    let mut summary = Summary {
        error: None,
        image: None,
        rollouts: vec![],
        source: source.image,
        tag: name.relative_to(&namespace),
    };
    progress(
        args.output,
        &format!("Set {} to {}", summary.tag, summary.source),
    );
    let mut code = 0;
    if args.wait {
        match await_import(&session, &tag, deadline).await? {
            Import::Failed { exit_code, message } => {
                progress(args.output, &message);
                code = exit_code;
                summary.error = Some(message);
            }
            Import::Done { stream, image } => {
                progress(args.output, &format!("{} points to {image}", summary.tag));
                summary.image = Some(image);
                for workload in triggered_configs(&session, &stream, &name.tag).await? {
                    let mut config = Session::in_namespace(&place).await?;
                    config.workload = workload;
                    config.streams = name.stream.namespace.clone();
                    let report = status::follow(&config, None, deadline, args.output).await?;
                    summary.rollouts.push(report);
                }
                if summary.rollouts.is_empty() {
                    progress(args.output, NOTHING_TO_FOLLOW);
                }
                code = worst_exit_code(&summary.rollouts);
            }
        }
    }
    if args.output == Output::Json {
        // Going through a `Value` sorts the keys at every level.
        say_json(&serde_json::to_value(summary)?)?;
    }
    Ok(code.into())
}

fn progress(output: Output, line: &str) {
    if output == Output::Text {
        say(text::line(line, 2 * text::MESSAGE));
    }
}

/// Of the codes that are not 0, the lowest counts.
fn worst_exit_code(reports: &[Report]) -> u8 {
    let codes = reports.iter().map(status::exit_code);
    codes.filter(|code| *code > 0).min().unwrap_or(0)
}

/// If SOURCE is a tag, this is its current image. The copy does not follow later moves of SOURCE.
async fn copied_source(
    session: &Session,
    args: &Args,
    namespace: &str,
) -> anyhow::Result<Option<Source>> {
    if args.source == Some(SourceKind::Docker) {
        return Ok(None);
    }
    let must_be_tag = args.source == Some(SourceKind::Istag);
    let name = match TagName::parse(&args.from, namespace) {
        Ok(name) => name,
        Err(why) if must_be_tag => bail!(why),
        Err(_) => return Ok(None),
    };
    // A first segment with a dot in it is a registry's host, and cannot be a namespace.
    if name.stream.namespace.contains('.') {
        return Ok(None);
    }
    let StreamName {
        namespace,
        name: stream,
    } = &name.stream;
    let found = session
        .cluster
        .requests
        .get::<Raw>(Resource::ImageStreams, Some(namespace), stream)
        .await;
    match found {
        Ok(Some(raw)) => current_image(&view::stream(&raw), &name.tag, &args.from).map(Some),
        Ok(None) if must_be_tag => {
            bail!("there is no stream {stream:?} in the namespace {namespace:?}")
        }
        Ok(None) => Ok(None),
        Err(error) if error.code() == Some(403) && !must_be_tag => bail!(
            "cannot tell whether {} is a tag or an image: {error}; \
             if it is an image add --source docker",
            args.from
        ),
        Err(error) => Err(explain(error)),
    }
}

/// `written` is the tag's name as the user gave it.
fn current_image(stream: &Stream, tag: &str, written: &str) -> anyhow::Result<Source> {
    if stream.is_resolving(tag) {
        bail!("{written} is still being imported: set it with --wait");
    }
    // The status has only what the last poll saw, so the registry is asked.
    if let Some(image) = stream.pushed_image(tag) {
        return Ok(Source {
            image,
            reference: false,
        });
    }
    if let (Some(_), Some(status)) = stream.tag(tag)
        && let Some(item) = status.items.first()
    {
        return Ok(Source {
            image: item.docker_image_reference.clone(),
            reference: true,
        });
    }
    bail!("the tag {written} has no image; if a registry's image is meant add --source docker")
}

async fn await_import(
    session: &Session,
    tag: &TagSpec,
    deadline: Option<Instant>,
) -> anyhow::Result<Import> {
    let watches = session.watch(&[Watch::Streams]).await?;
    let give_up_at = deadline.unwrap_or(Instant::now() + 2 * status::DAEMON_TIMEOUT);
    let wanted = signature(tag);
    loop {
        let Some(stream) = session.seen().stream else {
            bail!("the stream has been deleted");
        };
        let (spec, status) = stream.tag(&tag.name);
        if spec.is_none_or(|spec| signature(spec) != wanted) {
            bail!("someone else has changed the tag meanwhile");
        }
        if let Some(status) = status
            && status.observed_source == wanted
        {
            return Ok(import_result(&stream, status));
        }
        if timeout_at(give_up_at, watches.changed.notified())
            .await
            .is_err()
        {
            break;
        }
    }
    if deadline.is_none() {
        bail!(status::NO_DAEMON);
    }
    Ok(Import::Failed {
        exit_code: EXIT_TIMED_OUT,
        message: "timed out: the tag has not been imported".to_owned(),
    })
}

fn import_result(stream: &Stream, status: &TagStatus) -> Import {
    let failure = status.conditions.first();
    if failure.is_none()
        && let Some(item) = status.items.first()
    {
        return Import::Done {
            stream: Box::new(stream.clone()),
            image: item.docker_image_reference.clone(),
        };
    }
    let why = failure.map_or("", |failure| &failure.message);
    Import::Failed {
        exit_code: EXIT_IMPORT_FAILED,
        message: format!("The import failed: {why}"),
    }
}

/// The configs with an automatic trigger on this tag, or on a tag that follows it. A trigger that
/// an undo has turned off counts too, because whoever moves the tag expects a rollout.
async fn triggered_configs(
    session: &Session,
    stream: &Stream,
    tag: &str,
) -> anyhow::Result<Vec<WorkloadKey>> {
    list_referrers(session, stream).await?;
    let mut workloads = Vec::new();
    for workload in session.cluster.cache.referrers_of(&stream.name().into()) {
        let Some(config) = session.cluster.cache.observe(&workload).config else {
            continue;
        };
        let Ok(spec) = &config.spec else { continue };
        let undone = config.undone_images();
        let fires = |trigger: &ImageChangeParams| {
            let is_undone = trigger
                .container_names
                .iter()
                .any(|name| undone.contains_key(name));
            (trigger.automatic || is_undone)
                && follows_tag(trigger, &workload.namespace, stream, tag)
        };
        if stream.admits(&workload.namespace) && spec.image_triggers().any(fires) {
            workloads.push((*workload).clone());
        }
    }
    workloads.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
    workloads.dedup();
    Ok(workloads)
}

/// Fills the cache with the configs of every namespace that may read the stream.
async fn list_referrers(session: &Session, stream: &Stream) -> anyhow::Result<()> {
    let cluster = &session.cluster;
    let is_shared = !stream.readers.is_empty() || stream.id.namespace == SHARED_NAMESPACE;
    if is_shared {
        match cluster.sync(Watch::Configs, &Scope::Cluster, drop).await {
            Ok(_) => return Ok(()),
            Err(error) if error.code() == Some(403) => eprintln!(
                "warning: you may not list other namespaces' configs, \
                 so their rollouts are not followed"
            ),
            Err(error) => return Err(explain(error)),
        }
    }
    let own = Scope::Namespace(stream.id.namespace.clone());
    cluster
        .sync(Watch::Configs, &own, drop)
        .await
        .map_err(explain)?;
    Ok(())
}

fn follows_tag(trigger: &ImageChangeParams, namespace: &str, stream: &Stream, tag: &str) -> bool {
    let Ok(followed) = trigger.from.tag(namespace) else {
        return false;
    };
    followed.stream == stream.name() && stream.chain(&followed.tag).any(|link| link.name == tag)
}
