//! Reads from `metadata.managedFields` who has written a config's selector.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::api::names::FIELD_MANAGER;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Manager {
    manager: String,
    #[serde(rename = "fieldsV1")]
    fields: Option<Fields>,
}

#[derive(Clone, Debug, Deserialize)]
struct Fields {
    #[serde(rename = "f:spec")]
    spec: Option<SpecFields>,
}

#[derive(Clone, Debug, Deserialize)]
struct SpecFields {
    #[serde(rename = "f:selector")]
    selector: Option<IgnoredAny>,
}

impl Manager {
    fn has_selector(&self) -> bool {
        let spec = self.fields.as_ref().and_then(|fields| fields.spec.as_ref());
        spec.is_some_and(|spec| spec.selector.is_some())
    }
}

/// Whether rolloutd has written the selector, and nobody else has written any of it.
pub fn is_selector_ours(managers: &[Manager]) -> bool {
    let mut writers = managers
        .iter()
        .filter(|manager| manager.has_selector())
        .peekable();
    writers.peek().is_some() && writers.all(|writer| writer.manager == FIELD_MANAGER)
}
