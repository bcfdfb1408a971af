//! Finds the faults in a hook that a schema cannot see, because they involve the template.

use std::collections::BTreeSet;

use crate::api::{Hook, Outline};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidHook {
    #[error("cannot tag: {0}")]
    BadTag(String),
    #[error("has two steps that would both be the container {0:?}")]
    DuplicateStep(String),
    #[error("needs a containerName, one of: {}", known.join(", "))]
    AmbiguousContainer { known: Vec<String> },
    #[error("names the container {name:?}, but the template has only: {}", known.join(", "))]
    UnknownContainer { name: String, known: Vec<String> },
    #[error(
        "names the sidecar {0:?}, but the template has no init container of that name with \
         restartPolicy: Always"
    )]
    UnknownSidecar(String),
}

pub fn check_hook(hook: &Hook, outline: &Outline) -> Result<(), InvalidHook> {
    let Some(exec) = &hook.exec_new_pod else {
        for entry in &hook.tag_images {
            // Only the form of the name is checked, so any namespace will do.
            entry.to.tag("default").map_err(InvalidHook::BadTag)?;
            check_container(&entry.container_name, outline)?;
        }
        return Ok(());
    };
    check_container(&exec.container_name, outline)?;
    for name in exec.sidecars.iter() {
        let mut candidates = outline.init_containers.iter();
        if !candidates.any(|container| container.name == name && container.always_restarts) {
            return Err(InvalidHook::UnknownSidecar(name.to_owned()));
        }
    }
    let mut names = BTreeSet::new();
    for (name, _) in exec.containers() {
        if !names.insert(name.clone()) {
            return Err(InvalidHook::DuplicateStep(name));
        }
    }
    Ok(())
}

fn check_container(name: &str, outline: &Outline) -> Result<(), InvalidHook> {
    let name = name.to_owned();
    let known = Vec::from_iter(outline.containers.iter().map(|it| it.name.clone()));
    if name.is_empty() && outline.sole_container().is_none() {
        return Err(InvalidHook::AmbiguousContainer { known });
    }
    if !name.is_empty() && !known.contains(&name) {
        return Err(InvalidHook::UnknownContainer { name, known });
    }
    Ok(())
}
