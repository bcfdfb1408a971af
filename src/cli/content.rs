//! Shows how the tracked content of two revisions differs, for `history` and `undo --dry-run`.
//!
//! It reads with the user's own rights, and never reads a Secret.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use super::diff::text_difference;
use super::session::Session;
use crate::api::{ContentKind, SecretHash, Template, Track, Tracked, TrackedConfigMap, names};
use crate::cluster::Resource;
use crate::text;
use crate::wire::raw::Raw;
use crate::wire::view;

/// Of the diff of one key.
const MAX_LINES: usize = 200;

#[derive(Serialize)]
pub struct ContentChange {
    kind: String,
    name: String,
    /// Those that were added, removed or changed.
    keys: Vec<String>,
    /// For a ConfigMap, a unified diff of each of those keys.
    changes: Option<String>,
    /// Why less is shown.
    note: Option<String>,
}

#[derive(PartialEq)]
enum Value {
    Text(String),
    Binary(String),
}

/// One entry for each object that both revisions track, and that differs.
pub async fn changes(session: &Session, old: &Tracked, new: &Tracked) -> Vec<ContentChange> {
    let mut changes = vec![];
    for (name, after) in &new.config_maps {
        if let Some(before) = old
            .config_maps
            .get(name)
            .filter(|it| it.content != after.content)
        {
            changes.push(of_config_map(session, name, before, after).await);
        }
    }
    for (name, after) in &new.secrets {
        if let Some(before) = old.secrets.get(name).filter(|it| it.hash != after.hash) {
            changes.push(of_secret(name, before, after));
        }
    }
    changes
}

/// Why the content of this record cannot be brought back, as far as the user may see.
pub async fn lost(session: &Session, tracked: &Tracked, template: &Template) -> Option<String> {
    let (requests, namespace) = (&session.cluster.requests, &session.workload.namespace);
    for (source, entry) in tracked.copies() {
        let lacks_content = async |name: &str| {
            names::is_dns(name)
                && requests
                    .get::<Raw>(Resource::ConfigMaps, Some(namespace), name)
                    .await
                    .is_ok_and(|found| {
                        found.is_none_or(|it| view::digest_as(&it, source) != entry.content)
                    })
        };
        if lacks_content(&entry.copy).await && lacks_content(source).await {
            return Some(format!(
                "its copy {} is gone, and the ConfigMap {source} no longer has that content",
                entry.copy
            ));
        }
    }
    // A Secret has no copy, so the daemon would hold the undo back until it exists again.
    let secrets = Track {
        secrets: tracked.secrets.keys().cloned().collect(),
        ..Track::default()
    };
    for secret in secrets.references_in(template) {
        let version = requests.version_of(Resource::Secrets, namespace, &secret.name);
        if !secret.is_optional && version.await.is_ok_and(|version| version.is_none()) {
            let name = &secret.name;
            return Some(format!(
                "its pods need the Secret {name}, which no longer exists"
            ));
        }
    }
    None
}

fn change(kind: ContentKind, name: &str) -> ContentChange {
    ContentChange {
        kind: kind.to_string(),
        name: text::quote(name),
        keys: vec![],
        changes: None,
        note: None,
    }
}

fn of_secret(name: &str, before: &SecretHash, after: &SecretHash) -> ContentChange {
    let mut change = change(ContentKind::Secret, name);
    let lacks_keys = |it: &SecretHash| it.keys.is_empty() && !it.hash.is_empty();
    if before.has_other_key_than(after) {
        change.note =
            Some("it is not known whether it changed, as the daemon has a new key".to_owned());
    } else if lacks_keys(before) || lacks_keys(after) {
        change.note = Some("its keys were not recorded".to_owned());
    } else {
        change.keys = differing_keys(&before.keys, &after.keys)
            .map(|key| text::quote(key))
            .collect();
    }
    change
}

async fn of_config_map(
    session: &Session,
    name: &str,
    before: &TrackedConfigMap,
    after: &TrackedConfigMap,
) -> ContentChange {
    let mut change = change(ContentKind::ConfigMap, name);
    let read = async {
        Ok((
            read(session, name, before).await?,
            read(session, name, after).await?,
        ))
    };
    let (old, new) = match read.await {
        Ok(both) => both,
        Err(why) => {
            return ContentChange {
                note: Some(why),
                ..change
            };
        }
    };
    let mut diff = String::new();
    for key in differing_keys(&old, &new) {
        let text_in = |content: &'_ BTreeMap<String, Value>| match content.get(key) {
            Some(Value::Text(text)) => Some(text.clone()),
            Some(Value::Binary(_)) => None,
            None => Some(String::new()),
        };
        let key = text::quote(key);
        diff += &match (text_in(&old), text_in(&new)) {
            (Some(old), Some(new)) => {
                format!("--- {key}\n{}", abridged(&text_difference(&old, &new)))
            }
            _ => format!("--- {key}\nIt is binary.\n"),
        };
        change.keys.push(key);
    }
    ContentChange {
        changes: Some(diff),
        ..change
    }
}

fn abridged(diff: &str) -> String {
    let mut lines = diff.split_inclusive('\n');
    let shown: String = lines.by_ref().take(MAX_LINES).collect();
    match lines.count() {
        0 => shown,
        rest => format!("{shown}There are {rest} more lines.\n"),
    }
}

/// The error says why the content is not shown.
async fn read(
    session: &Session,
    source: &str,
    entry: &TrackedConfigMap,
) -> Result<BTreeMap<String, Value>, String> {
    let (requests, namespace) = (&session.cluster.requests, &session.workload.namespace);
    if entry.content.is_empty() {
        return Ok(BTreeMap::new());
    }
    if !names::is_dns(source) || !names::is_dns(&entry.copy) {
        return Err("the revision's record of it cannot be read".to_owned());
    }
    if entry.copy == source {
        return Err(
            "a Deployment's pods get no copy of it, so its earlier content is unknown".to_owned(),
        );
    }
    let refused = |error: crate::cluster::Error| match error.code() {
        Some(403) => "you may not read it and its copies".to_owned(),
        _ => text::quote(&error.to_string()),
    };
    // A right to the copy alone is not enough.
    requests
        .version_of(Resource::ConfigMaps, namespace, source)
        .await
        .map_err(refused)?;
    let copy = requests.get::<Raw>(Resource::ConfigMaps, Some(namespace), &entry.copy);
    let copy = copy.await.map_err(refused)?;
    let copy = copy.filter(|copy| view::digest_as(copy, source) == entry.content);
    let (data, binary) = view::content(&copy.ok_or(format!("its copy {} is gone", entry.copy))?);
    let texts = data.into_iter().map(|(key, text)| (key, Value::Text(text)));
    Ok(texts
        .chain(binary.into_iter().map(|(key, it)| (key, Value::Binary(it))))
        .collect())
}

fn differing_keys<'a, V: PartialEq>(
    old: &'a BTreeMap<String, V>,
    new: &'a BTreeMap<String, V>,
) -> impl Iterator<Item = &'a String> {
    let all: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    all.into_iter().filter(|key| old.get(*key) != new.get(*key))
}

impl fmt::Display for ContentChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The {} {}", self.kind, self.name)?;
        match &self.note {
            Some(note) => write!(f, " is not shown: {note}")?,
            None => write!(f, " differs in: {}", self.keys.join(", "))?,
        }
        match &self.changes {
            Some(diff) => write!(f, "\n{}", diff.trim_end()),
            None => Ok(()),
        }
    }
}
