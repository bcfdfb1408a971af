//! A kustomization can change a config in ways that would not reach its Deployment.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::config::note;
use crate::api::KIND;
use crate::check::Source;
use crate::check::finding::Finding;
use crate::text;
use crate::yaml::Field;

const PATCHES: [&str; 4] = [
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "replacements",
];

/// Returns notes on the kustomizations among the sources. It fails if one patches a config, because
/// kustomize says nothing when the target of a patch is gone.
pub fn review(sources: &[Source]) -> anyhow::Result<Vec<Finding>> {
    let mentions_config = |source: &&Source| {
        let mut documents = source.parse().into_iter().flatten();
        documents.any(|it| it.value.to_string().contains(KIND))
    };
    let kustomizations = Vec::from_iter(sources.iter().filter(|it| {
        Path::new(&it.name)
            .file_stem()
            .is_some_and(|it| it.eq_ignore_ascii_case("kustomization"))
    }));
    if kustomizations.is_empty() {
        return Ok(vec![]);
    }
    let with_config: HashSet<_> = sources
        .iter()
        .filter(mentions_config)
        .map(|it| tidy(Path::new(&it.name)))
        .collect();
    let mut notes = vec![];
    for source in kustomizations {
        let is_of_config = |patch: &Value| {
            let file = patch
                .as_str()
                .or(patch["path"].as_str())
                .unwrap_or_default();
            patch.to_string().contains(KIND)
                || with_config.contains(&tidy(&Path::new(&source.name).with_file_name(file)))
        };
        for document in source.parse().into_iter().flatten() {
            let mut patches = PATCHES
                .iter()
                .filter_map(|key| document.value[key].as_array())
                .flatten();
            anyhow::ensure!(
                !patches.any(is_of_config),
                "nothing was converted, because {} patches a DeploymentConfig, and that patch would not reach a Deployment; convert the base's files by name, and then rewrite each patch for the Deployment",
                text::quote(&source.name)
            );
            for key in ["namePrefix", "nameSuffix"] {
                if document.value[key].is_string() && !with_config.is_empty() {
                    let (at, message) = (
                        Field::of(key),
                        "renames a Deployment, but neither the policy that it names nor its label deploymentconfig",
                    );
                    let advice = "Add rolloutd's kustomize component for the first, and patch the whole name into the selector and the template for the second.";
                    let line = document.layout.line_of(&at);
                    notes.push(note(at, message).advise(advice).locate(
                        &source.name,
                        Some(line),
                        None,
                    ));
                }
            }
        }
    }
    Ok(notes)
}

/// The path without `.` and `..`.
fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidied.file_name().is_some() => {
                tidied.pop();
            }
            other => tidied.push(other),
        }
    }
    tidied
}
