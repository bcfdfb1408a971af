//! A reference to an image or a tag, as triggers, hooks and streams write it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::TagName;

/// A repository's name has up to 255 characters. A tag and a SHA-512 digest add 265 more.
pub const MAX_IMAGE_NAME: usize = 600;

/// Names an image stream tag.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = MAX_IMAGE_NAME))]
    pub name: Option<String>,
}

/// What a [`Reference`] points to. The stored field stays a string, so that it is written back as
/// it was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReferenceKind {
    ImageStreamTag,
    ImageStreamImage,
    DockerImage,
    Unknown,
}

impl ReferenceKind {
    pub fn of(kind: &str) -> ReferenceKind {
        match kind {
            // OpenShift reads the two older kinds as the stream's tag `latest`.
            "" | "ImageStreamTag" | "ImageStream" | "ImageRepository" => {
                ReferenceKind::ImageStreamTag
            }
            "ImageStreamImage" => ReferenceKind::ImageStreamImage,
            "DockerImage" => ReferenceKind::DockerImage,
            _ => ReferenceKind::Unknown,
        }
    }
}

impl Reference {
    pub fn image(name: &str) -> Reference {
        Reference {
            kind: Some("DockerImage".to_owned()),
            name: Some(name.to_owned()),
            ..Reference::default()
        }
    }

    pub fn kind(&self) -> ReferenceKind {
        ReferenceKind::of(self.kind.as_deref().unwrap_or_default())
    }

    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default().trim()
    }

    pub fn namespace_or<'a>(&'a self, default: &'a str) -> &'a str {
        match self.namespace.as_deref() {
            None | Some("") => default,
            Some(namespace) => namespace,
        }
    }

    /// The tag that a trigger or a hook names. A stream's name alone means its tag `latest`.
    pub fn tag(&self, current_namespace: &str) -> Result<TagName, String> {
        if self.kind() != ReferenceKind::ImageStreamTag {
            let kind = crate::text::quote(self.kind.as_deref().unwrap_or_default());
            return Err(format!(
                "its kind is {kind:?}, and has to be ImageStreamTag"
            ));
        }
        TagName::parse(self.name(), self.namespace_or(current_namespace))
    }
}
