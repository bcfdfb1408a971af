//! Reduces a ConfigMap or a Secret to a digest, so that no content is kept.

use ring::{digest, hmac};
use serde_json::{Value, json};

use crate::api::{Labels, SecretHash, keys};
use crate::observed::{ConfigMapCopy, Content, Kind, TrackedObject, Uid};
use crate::wire::raw::{Raw, validated};

/// A Secret with more keys than this has no hash for each.
const MAX_KEYS: usize = 50;

/// The daemon's key. Without it, a hash does not help anyone to guess a Secret.
pub struct HashKey(hmac::Key);

impl HashKey {
    pub fn new(bytes: &[u8]) -> HashKey {
        HashKey(hmac::Key::new(hmac::HMAC_SHA256, bytes))
    }

    fn hash(&self, parts: Value, bytes: usize) -> String {
        hex::encode(&hmac::sign(&self.0, parts.to_string().as_bytes()).as_ref()[..bytes])
    }
}

/// Its `data` and its `binaryData`, which is in base64.
pub fn content(raw: &Raw) -> (Labels, Labels) {
    (validated(&raw.data), validated(&raw.binary_data))
}

/// The source's name is part of it, so that two sources never share a copy.
pub fn digest_as(raw: &Raw, source: &str) -> String {
    let json = json!((source, content(raw))).to_string();
    hex::encode(&digest::digest(&digest::SHA256, json.as_bytes()).as_ref()[..16])
}

pub fn config_map(raw: &Raw) -> TrackedObject {
    TrackedObject {
        id: raw.metadata.identity(Kind::ConfigMap),
        content: Content::Digest(digest_as(raw, &raw.metadata.name)),
    }
}

/// The Secret's namespace and name are hashed too. Otherwise a tenant could have guesses hashed,
/// by putting them into a Secret of its own.
pub fn secret(raw: &Raw, key: &HashKey) -> TrackedObject {
    let (meta, (data, _)) = (&raw.metadata, content(raw));
    let place = (&meta.namespace, &meta.name);
    let of_key =
        |(name, value): (&String, _)| (name.clone(), key.hash(json!((place, name, value)), 4));
    let listed = data.iter().filter(|_| data.len() <= MAX_KEYS);
    TrackedObject {
        id: meta.identity(Kind::Secret),
        content: Content::Hash(SecretHash {
            key_id: key.hash(json!("id"), 4),
            hash: key.hash(json!((place, &data)), 16),
            keys: listed.map(of_key).collect(),
        }),
    }
}

pub fn copy(raw: &Raw) -> ConfigMapCopy {
    let meta = &raw.metadata;
    let owners = meta.owner_references.iter();
    ConfigMapCopy {
        id: meta.identity(Kind::Copy),
        config: meta.label(keys::COPY_FOR).map(str::to_owned),
        created: meta.creation_timestamp.unwrap_or_default(),
        deleting: meta.deletion_timestamp.is_some(),
        digest: digest_as(raw, meta.annotation(keys::COPY_OF).unwrap_or_default()),
        owners: owners.map(|owner| Uid(owner.uid.clone())).collect(),
    }
}

/// `copy` with this ConfigMap's content in it.
pub fn fill(raw: &Raw, copy: &Value) -> Value {
    let (mut copy, (data, binary_data)) = (copy.clone(), content(raw));
    copy["data"] = json!(data);
    copy["binaryData"] = json!(binary_data);
    copy
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object(namespace: &str) -> Raw {
        let json = json!({
            "metadata": {"namespace": namespace, "name": "settings"},
            "data": {"b": "", "a": "é\n"},
            "binaryData": {"c": "AAE="},
        });
        serde_json::from_str(&json.to_string()).unwrap()
    }

    /// Revisions store these. If a release computed them otherwise, its upgrade would roll out
    /// every config that tracks something.
    #[test]
    fn digests_and_hashes_never_change() {
        assert_eq!(
            config_map(&object("shop")).digest(),
            "d463a71cc23b9dfab3bb635240f81361"
        );
        assert_eq!(
            secret(&object("shop"), &HashKey::new(b"key")).digest(),
            "51983c980817ead9ff8030fc720bec08"
        );
    }

    #[test]
    fn the_same_value_has_another_hash_in_another_namespace_or_under_another_key() {
        let hashes =
            |namespace, key: &[u8]| match secret(&object(namespace), &HashKey::new(key)).content {
                Content::Hash(secret) => [secret.hash, secret.keys["a"].clone()],
                other => panic!("{other:?}"),
            };
        for other in [hashes("bank", b"key"), hashes("shop", b"other")] {
            assert!(
                other
                    .iter()
                    .all(|hash| !hashes("shop", b"key").contains(hash))
            );
        }
    }
}
