//! A config's selector: its default, and the form of it that autoscalers are given.

use crate::api::{Labels, Spec, keys, names};
use crate::core::History;
use crate::observed::Config;

/// The config's selector, which defaults to the template's labels.
pub fn selector(name: &str, spec: &Spec) -> Labels {
    let mut selector = spec.selector.unpack();
    if selector.is_empty()
        && let Ok(outline) = &spec.template.outline
    {
        selector = outline.labels.unpack();
    }
    // Every pod gets these two labels from its revision, whatever the template says.
    selector.remove(keys::REVISION_LABEL);
    if selector.is_empty() || selector.contains_key(keys::CONFIG_LABEL) {
        selector.insert(keys::CONFIG_LABEL.to_owned(), name.to_owned());
    }
    selector
}

/// The selector for the status, which selects the serving pods whatever the spec asks for.
///
/// A release may change a label of the selector, and then be cancelled. So a label is left out
/// unless every revision that runs has it. The config's own label, which all its pods have, then
/// keeps the pods of other configs out.
pub fn of_running_pods(name: &str, spec: &Spec, history: &History) -> Labels {
    let running = history.iter().filter(|revision| revision.size() > 0);
    let running: Vec<_> = running.chain(history.serving()).collect();
    let mut labels = selector(name, spec);
    let count = labels.len();
    labels.retain(|key, value| {
        key == keys::CONFIG_LABEL || running.iter().all(|it| it.selector.get(key) == Some(value))
    });
    if labels.len() < count {
        labels.insert(keys::CONFIG_LABEL.to_owned(), name.to_owned());
    }
    labels
}

/// The selector that the daemon has to write into the spec, if it has to write one.
///
/// An empty one is filled in, because `oc exec dc/NAME` would pick any pod in the namespace. One
/// that the daemon has written gives way to a change of the template's labels. It keeps the labels
/// that old and new pods share, so an autoscaler sees both, and gains the config's own label, so
/// that it does not come to match another config's pods.
pub fn default_selector(config: &Config, spec: &Spec) -> Option<Labels> {
    let name = &config.id.name;
    let outline = spec.template.outline.as_ref().ok()?;
    if spec.selector.is_empty() {
        return Some(selector(name, spec));
    }
    let still_matches = |key: &str, value: &str| {
        key == keys::CONFIG_LABEL || outline.labels.get(key) == Some(value)
    };
    let mut stored = spec.selector.iter();
    if !config.has_default_selector || stored.all(|(key, value)| still_matches(key, value)) {
        return None;
    }
    let mut kept = spec.selector.unpack();
    kept.retain(|key, value| still_matches(key, value));
    kept.insert(keys::CONFIG_LABEL.to_owned(), name.clone());
    Some(kept)
}

/// The labels that tell one revision's pods from another's.
pub fn pod_labels(config: &str, number: u64) -> [(&'static str, String); 2] {
    [
        (keys::CONFIG_LABEL, config.to_owned()),
        (keys::REVISION_LABEL, names::revision(config, number)),
    ]
}
