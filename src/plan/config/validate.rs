//! Finds the faults in a config that the CRD's schema cannot see, because they involve the
//! template.

use std::collections::BTreeSet;

use super::selector;
use crate::api::{Hook, HookStage, Outline, Spec, keys};

/// Why no revision can be made from a spec.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidSpec {
    #[error("{} {}", self.field(), self.detail())]
    Template(String),
    /// The selector has this label, and the template does not.
    #[error("{} {}", self.field(), self.detail())]
    Selector { key: String, value: String },
    #[error("{}", self.detail())]
    Hook(HookStage, InvalidHook),
}

impl InvalidSpec {
    pub fn field(&self) -> &'static str {
        match self {
            InvalidSpec::Template(_) => "spec.template",
            InvalidSpec::Selector { .. } => "spec.selector",
            InvalidSpec::Hook(..) => "spec.strategy",
        }
    }

    /// The message without the field's name.
    pub fn detail(&self) -> String {
        match self {
            InvalidSpec::Template(why) => format!("is invalid: {why}"),
            InvalidSpec::Selector { key, value } => {
                format!("does not match the template's labels, which lack {key}={value}")
            }
            InvalidSpec::Hook(stage, why) => format!("the {stage} hook {why}"),
        }
    }
}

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

/// Returns the template's outline if a revision can be made from this spec.
pub fn check<'a>(name: &str, spec: &'a Spec) -> Result<&'a Outline, InvalidSpec> {
    let outline = match &spec.template.outline {
        Ok(outline) => outline,
        Err(why) => return Err(InvalidSpec::Template(why.clone())),
    };
    for (key, value) in selector(name, spec) {
        if key != keys::CONFIG_LABEL && outline.labels.get(&key) != Some(value.as_str()) {
            return Err(InvalidSpec::Selector { key, value });
        }
    }
    for (stage, hook) in spec.strategy.hooks() {
        check_hook(hook, outline).map_err(|why| InvalidSpec::Hook(stage, why))?;
    }
    Ok(outline)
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
    let known: Vec<_> = outline
        .containers
        .iter()
        .map(|container| container.name.clone())
        .collect();
    if name.is_empty() && outline.sole_container().is_none() {
        return Err(InvalidHook::AmbiguousContainer { known });
    }
    if !name.is_empty() && !known.contains(&name) {
        return Err(InvalidHook::UnknownContainer { name, known });
    }
    Ok(())
}
