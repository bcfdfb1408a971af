use std::process::ExitCode;
use std::time::Duration;

use anyhow::{anyhow, bail};
use chrono::Utc;
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::session::{Session, explain};
use super::values::{self, Output, say_json};
use super::{Place, status};
use crate::api::{ImportPolicy, Reference, TagName, TagSpec};
use crate::cluster::{Resource, Scope, tags};
use crate::plan::WorkloadKey;
use crate::plan::stream::signature;
use crate::plan::{SHARED_NAMESPACE, Stream};
use crate::process::say;
use crate::text;
use crate::wire::Watch;
use crate::wire::view::Raw;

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
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = values::span, requires = "wait")]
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

pub async fn run(args: Args, place: Place) -> anyhow::Result<ExitCode> {
    let deadline = Instant::now()
        .checked_add(args.timeout)
        .filter(|_| !args.timeout.is_zero());
    let mut session = Session::open(&place, String::new()).await?;
    let home = session.workload.namespace.clone();
    let name = TagName::parse(&args.to, &home).map_err(anyhow::Error::msg)?;
    (session.workload, session.streams) =
        (name.stream.clone().into(), name.stream.namespace.clone());
    let (image, reference) = match copied_image(&session, &args, &home).await? {
        Some(copied) => copied,
        None => (args.from.clone(), args.reference),
    };
    let tag = TagSpec {
        name: name.tag.clone(),
        from: Some(Reference::image(&image)),
        reference,
        // A name such as `web:latest` may stand for a new image, so even the same one is looked up again.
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

    let shown = name.relative_to(&home);
    let tell = |line: String| {
        (args.output == Output::Text).then(|| say(text::line(&line, 2 * text::MESSAGE)))
    };
    tell(format!("Set {shown} to {image}"));
    let mut result =
        json!({"tag": shown, "source": image, "image": null, "error": null, "rollouts": []});
    let mut code = 0;
    if args.wait {
        match imported(&session, &tag, deadline).await? {
            Err((exit, why)) => {
                tell(why.clone());
                (code, result["error"]) = (exit, json!(why));
            }
            Ok((stream, image)) => {
                tell(format!("{shown} points to {image}"));
                let mut reports = vec![];
                for workload in triggered(&session, &stream, &name.tag).await? {
                    let config = Session {
                        streams: name.stream.namespace.clone(),
                        workload: workload.clone(),
                        ..Session::open(&place, workload.name).await?
                    };
                    reports.push(status::follow(&config, None, deadline, args.output).await?);
                }
                if reports.is_empty() {
                    tell("No config has an automatic trigger on it".to_owned());
                }
                code = reports
                    .iter()
                    .map(status::exit_code)
                    .filter(|code| *code > 0)
                    .min()
                    .unwrap_or(0);
                (result["image"], result["rollouts"]) = (json!(image), json!(reports));
            }
        }
    }
    if args.output == Output::Json {
        say_json(&result)?;
    }
    Ok(code.into())
}

/// If SOURCE is a tag: its image now, so that the copy stays put, and whether that needs no lookup.
async fn copied_image(
    session: &Session,
    args: &Args,
    home: &str,
) -> anyhow::Result<Option<(String, bool)>> {
    let is_certain = args.source == Some(SourceKind::Istag);
    let name = match TagName::parse(&args.from, home) {
        Err(why) if is_certain => bail!(why),
        Ok(name)
            if args.source != Some(SourceKind::Docker) && !name.stream.namespace.contains('.') =>
        {
            name
        }
        _ => return Ok(None),
    };
    let found = session
        .cluster
        .requests
        .get::<Raw>(
            Resource::ImageStreams,
            Some(&name.stream.namespace),
            &name.stream.name,
        )
        .await;
    let stream = match found {
        Ok(Some(raw)) => raw.stream(),
        Ok(None) if is_certain => {
            bail!(
                "there is no stream {:?} in the namespace {:?}",
                name.stream.name,
                name.stream.namespace
            )
        }
        Ok(None) => return Ok(None),
        Err(error) if error.code() == Some(403) && !is_certain => {
            bail!(
                "cannot tell whether {} is a tag or an image: {error}; if it is an image add --source docker",
                args.from
            )
        }
        Err(error) => return Err(explain(error)),
    };
    let repositories = [
        &stream.spec.docker_image_repository,
        &stream.status.docker_image_repository,
    ];
    let image = match stream.tag(&name.tag) {
        _ if stream.is_resolving(&name.tag) => {
            bail!("{} is still being imported: set it with --wait", args.from)
        }
        (Some(_), status) => status
            .and_then(|status| status.items.first())
            .map(|item| (item.docker_image_reference.clone(), true)),
        (None, _) => repositories
            .iter()
            .find(|it| !it.is_empty())
            .map(|it| (format!("{it}:{}", name.tag), false)),
    };
    image.map(Some).ok_or_else(|| {
        anyhow!(
            "the tag {} has no image; if a registry's image is meant add --source docker",
            args.from
        )
    })
}

/// The stream and the tag's image, or an exit code and its reason.
async fn imported(
    session: &Session,
    tag: &TagSpec,
    deadline: Option<Instant>,
) -> anyhow::Result<Result<(Stream, String), (u8, String)>> {
    let watches = session.watch(&[Watch::Streams]).await?;
    let give_up_at = deadline.unwrap_or(Instant::now() + 2 * status::DAEMON_TIMEOUT);
    loop {
        let stream = session
            .seen()
            .stream
            .ok_or_else(|| anyhow!("the stream has been deleted"))?;
        match stream.tag(&tag.name) {
            (spec, _) if spec.map(signature) != Some(signature(tag)) => {
                bail!("someone else has changed the tag meanwhile")
            }
            (_, Some(status)) if status.observed_source == signature(tag) => {
                return Ok(match (status.conditions.first(), status.items.first()) {
                    (None, Some(item)) => {
                        Ok(((*stream).clone(), item.docker_image_reference.clone()))
                    }
                    (failure, _) => Err((
                        3,
                        format!(
                            "The import failed: {}",
                            failure.map_or("", |it| &it.message)
                        ),
                    )),
                });
            }
            _ if timeout_at(give_up_at, watches.changed.notified())
                .await
                .is_ok() => {}
            _ if deadline.is_some() => {
                return Ok(Err((
                    6,
                    "timed out: the tag has not been imported".to_owned(),
                )));
            }
            _ => bail!(status::NO_DAEMON),
        }
    }
}

/// The configs with an automatic trigger on this tag, or on one that follows it.
async fn triggered(
    session: &Session,
    stream: &Stream,
    tag: &str,
) -> anyhow::Result<Vec<WorkloadKey>> {
    let (cluster, own) = (
        &session.cluster,
        Scope::Namespace(stream.id.namespace.clone()),
    );
    let is_shared = !stream.readers.is_empty() || stream.id.namespace == SHARED_NAMESPACE;
    match cluster
        .sync(
            Watch::Configs,
            if is_shared { &Scope::Cluster } else { &own },
            drop,
        )
        .await
    {
        Err(error) if is_shared && error.code() == Some(403) => {
            eprintln!(
                "warning: you may not list other namespaces' configs, so their rollouts are not followed"
            );
            cluster
                .sync(Watch::Configs, &own, drop)
                .await
                .map_err(explain)?
        }
        result => result.map_err(explain)?,
    };
    let is_moved = |name: &TagName| {
        name.stream == stream.name() && stream.chain(&name.tag).any(|link| link.name == tag)
    };
    let fires = |workload: &WorkloadKey| {
        let config = cluster.cache.observe(workload).config;
        let mut triggers = config
            .iter()
            .flat_map(|config| &config.spec)
            .flat_map(|spec| spec.image_triggers());
        stream.admits(&workload.namespace)
            && triggers.any(|it| {
                it.automatic
                    && it
                        .from
                        .tag(&workload.namespace)
                        .is_ok_and(|name| is_moved(&name))
            })
    };
    let mut workloads: Vec<_> = cluster
        .cache
        .referrers_of(
            &session
                .workload
                .object(crate::plan::Kind::Stream, &session.workload.name),
        )
        .iter()
        .map(|it| (**it).clone())
        .filter(fires)
        .collect();
    workloads.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
    workloads.dedup();
    Ok(workloads)
}
