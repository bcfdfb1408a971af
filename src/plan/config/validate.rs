//! Faults in a config that the CRD's schema cannot see, because they involve the template.

use std::collections::BTreeSet;

use crate::api::{Hook, Labels, Outline, Spec, keys};

/// The config's selector, or its default.
pub fn selector(name: &str, spec: &Spec) -> Labels {
    let labels = spec.template.outline.iter().map(|outline| &outline.labels);
    let mut selector = [&spec.selector]
        .into_iter()
        .chain(labels)
        .find(|labels| !labels.is_empty())
        .cloned()
        .unwrap_or_default();
    // Every pod gets these two labels from its revision, whatever the template says.
    selector.remove(keys::REVISION_LABEL);
    if selector.is_empty() || selector.contains_key(keys::CONFIG_LABEL) {
        selector.insert(keys::CONFIG_LABEL.to_owned(), name.to_owned());
    }
    selector
}

/// The template's outline, or why no revision can be made from this spec.
pub fn check<'a>(name: &str, spec: &'a Spec) -> Result<&'a Outline, String> {
    let outline = spec
        .template
        .outline
        .as_ref()
        .map_err(|why| format!("spec.template is invalid: {why}"))?;
    let is_missed = |(key, value): &(String, String)| {
        key != keys::CONFIG_LABEL && outline.labels.get(key) != Some(value)
    };
    if let Some((key, value)) = selector(name, spec).into_iter().find(is_missed) {
        return Err(format!(
            "spec.selector does not match the template's labels, which lack {key}={value}"
        ));
    }
    for (stage, hook) in spec.strategy.hooks() {
        check_hook(hook, outline).map_err(|why| format!("the {stage} hook {why}"))?;
    }
    Ok(outline)
}

fn check_hook(hook: &Hook, outline: &Outline) -> Result<(), String> {
    let Some(exec) = &hook.exec_new_pod else {
        return hook.tag_images.iter().try_for_each(|entry| {
            entry
                .to
                .tag("default")
                .map_err(|why| format!("cannot tag: {why}"))?;
            check_container(&entry.container_name, outline)
        });
    };
    check_container(&exec.container_name, outline)?;
    let mut names = BTreeSet::new();
    match exec
        .containers()
        .into_iter()
        .find(|(name, _)| !names.insert(name.clone()))
    {
        Some((name, _)) => Err(format!(
            "has two steps that would both be the container {name:?}"
        )),
        None => Ok(()),
    }
}

fn check_container(name: &str, outline: &Outline) -> Result<(), String> {
    let known = || {
        outline
            .containers
            .iter()
            .map(|container| container.name.as_str())
    };
    let list = || known().collect::<Vec<_>>().join(", ");
    match name {
        "" if outline.sole_container().is_some() => Ok(()),
        "" => Err(format!("needs a containerName, one of: {}", list())),
        name if known().any(|known| known == name) => Ok(()),
        name => Err(format!(
            "names the container {name:?}, but the template has only: {}",
            list()
        )),
    }
}
