//! The content that a revision was made with: the annotation `rolloutd.dev/tracked`.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{Labels, Time, is_default};

/// Both maps go by the name of the user's own object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Tracked {
    #[serde(skip_serializing_if = "is_default")]
    pub config_maps: BTreeMap<String, TrackedConfigMap>,
    #[serde(skip_serializing_if = "is_default")]
    pub secrets: BTreeMap<String, SecretHash>,
    /// The Secrets whose new values go out together with another template or ConfigMap. If this
    /// revision is refused, the serving pods still have to restart for them.
    #[serde(skip_serializing_if = "is_default")]
    pub rotated: BTreeSet<String>,
    /// For a Deployment: by `KIND/NAME`, the resourceVersion at which each object last had this
    /// content. `rolloutd status` tells by it whether the daemon has seen an edit.
    #[serde(skip_serializing_if = "is_default")]
    pub versions: Labels,
}

/// A digest is empty for an optional ConfigMap that does not exist.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TrackedConfigMap {
    /// What the revision's pods refer to instead. It does not exist if the ConfigMap did not, so
    /// that they never see one that is created later. A Deployment's pods get no copy, and this is
    /// then the ConfigMap's own name.
    pub copy: String,
    /// The digest of the copy.
    pub content: String,
    /// The digest of the user's ConfigMap when the revision was made. After an undo it differs from
    /// `content`.
    pub source: String,
}

/// All is empty for an optional Secret that does not exist.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SecretHash {
    /// Names the daemon's key. Hashes under two different keys cannot be compared.
    pub key_id: String,
    pub hash: String,
    /// A short hash for each of the Secret's keys, so that `history` can name those that changed.
    /// It is left out if there are many.
    #[serde(skip_serializing_if = "is_default")]
    pub keys: Labels,
}

impl Tracked {
    pub fn none() -> &'static Tracked {
        static NONE: Tracked = Tracked {
            config_maps: BTreeMap::new(),
            secrets: BTreeMap::new(),
            rotated: BTreeSet::new(),
            versions: Labels::new(),
        };
        &NONE
    }

    pub fn is_empty(&self) -> bool {
        self.config_maps.is_empty() && self.secrets.is_empty()
    }

    /// The copies that have to exist, each with the name of its source.
    pub fn copies(&self) -> impl Iterator<Item = (&String, &TrackedConfigMap)> {
        self.config_maps
            .iter()
            .filter(|(name, it)| !it.content.is_empty() && it.copy != **name)
    }

    pub fn uses_copy(&self, name: &str) -> bool {
        self.copies().any(|(_, it)| it.copy == name)
    }

    /// Whether every ConfigMap that both track has the same content in both.
    pub fn has_config_maps_of(&self, other: &Tracked) -> bool {
        self.config_maps.iter().all(|(name, own)| {
            let theirs = other.config_maps.get(name);
            theirs.is_none_or(|theirs| theirs.content == own.content)
        })
    }

    /// The Secrets that are known to have had another value in `earlier`.
    pub fn secrets_changed_since<'a>(
        &'a self,
        earlier: &'a Tracked,
    ) -> impl Iterator<Item = &'a String> {
        let changed = self.secrets.iter().filter(|(name, now)| {
            let before = earlier.secrets.get(*name);
            before.is_some_and(|it| it.hash != now.hash && !it.has_other_key_than(now))
        });
        changed.map(|(name, _)| name)
    }

    /// Whether both track the same objects, with the same content.
    pub fn has_content_of(&self, other: &Tracked) -> bool {
        let (own, theirs) = (self.secrets.iter(), other.secrets.iter());
        self.config_maps.keys().eq(other.config_maps.keys())
            && self.has_config_maps_of(other)
            && own
                .map(|it| (it.0, &it.1.hash))
                .eq(theirs.map(|it| (it.0, &it.1.hash)))
    }
}

impl TrackedConfigMap {
    /// Whether the user's ConfigMap was gone when the revision was made, so that it has only the copy.
    pub fn has_outlived_source(&self) -> bool {
        self.source.is_empty() && !self.content.is_empty()
    }
}

impl SecretHash {
    /// Whether both Secrets exist, and were hashed under different keys.
    pub fn has_other_key_than(&self, other: &SecretHash) -> bool {
        !self.hash.is_empty() && !other.hash.is_empty() && self.key_id != other.key_id
    }
}

/// What rolloutd has seen of the objects that the config's policy tracks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct TrackedStatus {
    /// The policy itself, and each object that it tracks.
    pub objects: Vec<SeenObject>,
    /// Those that differ from what the newest revision has.
    pub changed: Vec<String>,
    /// Present while a revision is due. It waits until changes have stopped for a moment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settling: Option<Settling>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct SeenObject {
    pub kind: String,
    pub name: String,
    /// Empty if it does not exist.
    pub resource_version: String,
    /// Changes when its content does. For a Secret it is made with a key that only the daemon has.
    #[serde(skip_serializing_if = "is_default")]
    pub digest: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Settling {
    /// When the first of these changes was seen.
    pub since: Time,
    /// When the last was seen.
    pub changed_at: Time,
}
