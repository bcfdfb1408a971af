//! The ImageStream. Doc comments on its types are what `kubectl explain` prints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    ConditionStatus, Labels, MAX_IMAGE_NAME, Reference, Time, is_default, null_as_default,
};

pub const STREAM_GROUP: &str = "image.openshift.io";
pub const STREAM_KIND: &str = "ImageStream";
pub const STREAM_API_VERSION: &str = "image.openshift.io/v1";

/// The tags of the stream, and where each takes its image from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct StreamSpec {
    /// Has no effect: a pod's image is never looked up in a stream by its name alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lookup_policy: Option<LookupPolicy>,
    /// A repository in which tags that have no source of their own are looked up.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(length(max = MAX_IMAGE_NAME))]
    pub docker_image_repository: String,
    #[serde(
        skip_serializing_if = "is_default",
        deserialize_with = "null_as_default"
    )]
    #[schemars(length(max = 1000))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub tags: Vec<TagSpec>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LookupPolicy {
    pub local: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TagSpec {
    /// The tag's name, such as latest.
    #[schemars(pattern(r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$"))]
    pub name: String,
    #[serde(
        default,
        skip_serializing_if = "is_default",
        deserialize_with = "null_as_default"
    )]
    pub annotations: Labels,
    /// A DockerImage, an ImageStreamTag or an ImageStreamImage (STREAM@DIGEST). A tag of the same
    /// stream is followed. One of another stream is copied once, unless this tag is scheduled.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub from: Option<Reference>,
    /// Takes the image's name as it is, and contacts no registry.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reference: bool,
    /// Changing this has the image imported again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generation: Option<i64>,
    #[serde(
        default,
        skip_serializing_if = "is_default",
        deserialize_with = "null_as_default"
    )]
    pub import_policy: ImportPolicy,
    /// Has no effect: images are always pulled from their source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference_policy: Option<ReferencePolicy>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ImportPolicy {
    /// Has no effect: only the daemon's operator can allow plain HTTP.
    #[serde(skip_serializing_if = "is_default")]
    pub insecure: bool,
    /// Keeps up with the source: a registry is asked again at intervals.
    #[serde(skip_serializing_if = "is_default")]
    pub scheduled: bool,
    /// Has no effect: a multi-platform image always keeps all of its platforms.
    #[serde(skip_serializing_if = "is_default")]
    pub import_mode: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReferencePolicy {
    #[serde(rename = "type")]
    pub kind: String,
}

/// The images that each tag has pointed to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct StreamStatus {
    /// Where the stream's images are pushed, if the daemon has an integrated registry.
    pub docker_image_repository: String,
    /// Never set by rolloutd.
    #[serde(skip_serializing_if = "is_default")]
    pub public_docker_image_repository: String,
    pub tags: Vec<TagStatus>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct TagStatus {
    pub tag: String,
    /// The source that was last resolved, successfully or not.
    #[serde(skip_serializing_if = "is_default")]
    pub observed_source: String,
    /// Newest first.
    #[serde(deserialize_with = "null_as_default")]
    pub items: Vec<TagItem>,
    /// ImportSuccess, which is present, and False, while the source cannot be resolved.
    #[serde(skip_serializing_if = "is_default")]
    pub conditions: Vec<TagCondition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct TagItem {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created: Option<Time>,
    /// What a pod pulls.
    pub docker_image_reference: String,
    /// The digest, if it is known.
    pub image: String,
    pub generation: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TagCondition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: ConditionStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<Time>,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub message: String,
    #[serde(default)]
    pub generation: i64,
}
