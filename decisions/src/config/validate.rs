//! Finds the faults in a config that the CRD's schema cannot see, because they involve the
//! template.

use super::selector::selector;
use crate::api::{HookStage, Outline, Spec, keys};
use crate::core::hook::{InvalidHook, check_hook};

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
