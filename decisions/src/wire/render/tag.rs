//! Sets the tags of image streams, for users and for `tagImages` hooks.

use serde_json::{Value, json};

use super::frozen_spec;
use crate::api::{
    DIRECT_VERSION, HookStage, Outline, Reference, STREAM_GROUP, STREAM_KIND, TagImage, TagName,
    TagSpec,
};
use crate::observed::{ObjectName, Revision};
use crate::wire::Invalid;

/// The API server's limit on the name of a field manager.
const MAX_MANAGER_LENGTH: usize = 128;

/// Sets one tag, and creates its stream if there is none. Other tags are not touched.
pub fn tag(name: &TagName, spec: &TagSpec) -> Apply {
    let mut tag = json!(spec);
    // These are left out when they are false, and would then keep a value that someone else set.
    tag["reference"] = json!(spec.reference);
    tag["importPolicy"]["scheduled"] = json!(spec.import_policy.scheduled);
    // A manager's next apply removes whatever it no longer names, so each tag has its own manager.
    let manager = format!("rolloutd:{}", name.tag);
    Apply {
        name: name.stream.clone().into(),
        field_manager: manager.chars().take(MAX_MANAGER_LENGTH).collect(),
        object: json!({
            "apiVersion": format!("{STREAM_GROUP}/{DIRECT_VERSION}"),
            "kind": STREAM_KIND,
            "metadata": {"name": name.stream.name},
            "spec": {"tags": [tag]},
        }),
    }
}

/// The tags that a revision's hook sets, or `None` if that hook runs a pod instead.
pub fn tags_of_hook(revision: &Revision, stage: HookStage) -> Result<Option<Vec<Apply>>, Invalid> {
    let spec = frozen_spec(revision)?;
    let Some(hook) = revision
        .hook(stage)
        .filter(|hook| hook.exec_new_pod.is_none())
    else {
        return Ok(None);
    };
    let home = &revision.id.namespace;
    let mut tags = vec![];
    for entry in &hook.tag_images {
        let name = entry.to.tag(home).map_err(Invalid)?;
        // The daemon may write streams everywhere, and a tenant must not gain that right by a hook.
        if name.stream.namespace != *home {
            let name = name.relative_to(home);
            return Err(Invalid(format!(
                "it may set tags only in its own namespace, and not {name}"
            )));
        }
        let outline = spec.template.outline.as_ref().ok();
        let Some(image) = outline.and_then(|outline| image_to_tag(entry, outline)) else {
            return Err(Invalid(format!(
                "the template has no container {:?}",
                entry.container_name
            )));
        };
        let spec = TagSpec {
            name: name.tag.clone(),
            from: Some(Reference::image(image.trim())),
            reference: true,
            ..TagSpec::default()
        };
        tags.push(tag(&name, &spec));
    }
    Ok(Some(tags))
}

fn image_to_tag<'a>(entry: &TagImage, outline: &'a Outline) -> Option<&'a str> {
    match entry.container_name.as_str() {
        "" => outline.image_of(outline.sole_container()?),
        name => outline.image_of(name),
    }
}

#[derive(Clone, Debug, Hash)]
pub struct Apply {
    pub name: ObjectName,
    pub field_manager: String,
    pub object: Value,
}
