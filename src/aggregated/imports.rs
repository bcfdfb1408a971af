//! ImageStreamImports, for `oc import-image`. One sets tags, and waits for the stream controller's answers.

use std::time::Duration;

use chrono::Utc;
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::{Right, Verb};
use super::call::Call;
use super::refusal::{Answer, Refusal, reply};
use super::route::{self, Group};
use super::tags::{self, Metadata, Stored};
use super::translate;
use crate::api::{ImportPolicy, Reference, ReferencePolicy, StreamName, TagSpec};

/// Less than the minute after which the API server gives up on us.
const PATIENCE: Duration = Duration::from_secs(45);
/// As many tags as a stream can hold.
const MAX_IMAGES: usize = 1000;

#[derive(Deserialize)]
struct Import {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    import: bool,
    repository: Option<Value>,
    images: Vec<Image>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Image {
    from: Reference,
    to: Reference,
    import_policy: ImportPolicy,
    reference_policy: Option<ReferencePolicy>,
}

pub async fn create(call: &Call, namespace: &str) -> Answer {
    let Import { metadata, spec } = call.parse()?;
    if let Some(why) = rejected(&spec, call.is_dry_run()) {
        return Err(Refusal::bad_request(why));
    }
    let names = spec
        .images
        .iter()
        .map(|image| route::tag(&format!("{}:{}", metadata.name, image.to.name()), namespace));
    let names: Vec<_> = names
        .collect::<Result<_, _>>()
        .map_err(Refusal::bad_request)?;
    let stream = StreamName {
        namespace: namespace.to_owned(),
        name: metadata.name,
    };
    let (old, place) = (Stored::find(call, &stream).await?, tags::place(&stream));
    call.require(Right::to(
        if old.is_some() {
            Verb::Update
        } else {
            Verb::Create
        },
        &place,
    ))
    .await?;

    let mut wanted = vec![];
    for (name, image) in names.iter().zip(spec.images) {
        let tag = TagSpec {
            name: name.tag.clone(),
            from: Some(Reference::image(image.from.name())),
            reference: false,
            generation: Some(Utc::now().timestamp_millis()),
            import_policy: image.import_policy,
            reference_policy: image.reference_policy,
            ..old
                .as_ref()
                .and_then(|old| old.stream.tag(&name.tag).0)
                .cloned()
                .unwrap_or_default()
        };
        crate::cluster::tags::set(&call.upstream.requests, name, &tag).await?;
        wanted.push(tag);
    }
    let mut stored = Stored::answering(call, &stream, &wanted, PATIENCE).await?;
    let images: Vec<_> = wanted.iter().map(|tag| outcome(&stored, tag)).collect();
    translate::outward(Group::Image, &mut stored.object);
    let mut import = call.object()?;
    import["status"] = json!({"import": stored.object, "images": images});
    Ok(reply(StatusCode::CREATED, &import))
}

fn rejected(spec: &Spec, is_dry_run: bool) -> Option<&'static str> {
    if spec.repository.is_some() {
        Some("a whole repository cannot be imported: import each tag by its name")
    } else if !spec.import || is_dry_run {
        Some("an import cannot be a dry run, because only a stream's own tags are looked up")
    } else if !(1..=MAX_IMAGES).contains(&spec.images.len()) {
        Some("spec.images is empty, or names more tags than a stream can hold")
    } else if spec
        .images
        .iter()
        .any(|it| it.from.kind.as_deref() != Some("DockerImage") || it.from.name().is_empty())
    {
        Some("only a DockerImage can be imported")
    } else {
        None
    }
}

fn outcome(stored: &Stored, tag: &TagSpec) -> Value {
    let failure = |reason: &str, message: &str| json!({"tag": tag.name, "status": {"status": "Failure", "reason": reason, "message": message}});
    let status = stored
        .stream
        .tag(&tag.name)
        .1
        .filter(|_| stored.answers(tag));
    match status.map(|status| (status.conditions.first(), status.items.first())) {
        Some((Some(condition), _)) => failure(&condition.reason, &condition.message),
        Some((None, Some(item))) => {
            json!({"tag": tag.name, "status": {"status": "Success"}, "image": tags::image(item)})
        }
        _ => failure(
            "Timeout",
            "the tag is set, and its image has not been looked up yet",
        ),
    }
}
