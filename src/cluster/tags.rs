//! Setting a stream's tags, for `tagImages` hooks and for users.

use serde_json::json;

use super::{Error, Requests, Resource};
use crate::api::{
    DIRECT_VERSION, HookStage, Reference, STREAM_GROUP, STREAM_KIND, TagName, TagSpec,
};
use crate::plan::{Revision, Stream};
use crate::wire::view::Raw;

/// Sets one tag, and makes its stream if there is none. Other tags are untouched, whoever is writing them.
pub async fn set(requests: &Requests, name: &TagName, spec: &TagSpec) -> Result<Stream, Error> {
    // What is left out would keep the value that someone else gave it.
    let mut tag = json!(spec);
    (tag["reference"], tag["importPolicy"]["scheduled"]) =
        (json!(spec.reference), json!(spec.import_policy.scheduled));
    let object = json!({
        "apiVersion": format!("{STREAM_GROUP}/{DIRECT_VERSION}"),
        "kind": STREAM_KIND,
        "metadata": {"name": name.stream.name},
        "spec": {"tags": [tag]},
    });
    // A manager's next apply removes whatever it no longer names, so each tag has a manager of its own.
    let manager: String = format!("rolloutd:{}", name.tag).chars().take(128).collect();
    let stream: Raw = requests
        .apply(
            Resource::ImageStreams,
            &name.stream.namespace,
            &name.stream.name,
            &manager,
            &object,
        )
        .await?;
    Ok(stream.stream())
}

/// The tags that a revision's hook sets. `None` if that hook runs a pod instead.
pub fn of_hook(
    revision: &Revision,
    stage: HookStage,
) -> Option<Result<Vec<(TagName, TagSpec)>, Error>> {
    let (spec, home) = (revision.spec()?, &revision.id.namespace);
    let hook = spec
        .strategy
        .hook(stage)
        .filter(|hook| hook.exec_new_pod.is_none())?;
    let outline = spec.template.outline.as_ref().ok();
    let tags = hook.tag_images.iter().map(|entry| {
        let name = entry.to.tag(home)?;
        if name.stream.namespace != *home {
            return Err(format!(
                "it may set tags only in its own namespace, and not {}",
                name.relative_to(home)
            ));
        }
        let container = Some(entry.container_name.as_str())
            .filter(|it| !it.is_empty())
            .or_else(|| outline?.sole_container());
        let image = container.and_then(|container| outline?.image_of(container));
        let image = image
            .ok_or_else(|| format!("the template has no container {:?}", entry.container_name))?;
        let tag = TagSpec {
            name: name.tag.clone(),
            from: Some(Reference::image(image)),
            reference: true,
            ..TagSpec::default()
        };
        Ok((name, tag))
    });
    Some(tags.collect::<Result<_, String>>().map_err(Error::Invalid))
}
