//! The formats that are stored in the API server: the CRDs' types, and the keys and names of the
//! objects that rolloutd makes.

mod amount;
mod arithmetic;
mod canonical;
mod config;
#[cfg(test)]
mod crd;
mod deployment;
mod extent;
mod field_trigger;
mod freeze;
mod gate;
mod hold_kind;
mod hook;
mod hook_stage;
mod imports;
mod int_or_string;
mod intervals;
pub mod keys;
pub mod names;
mod notify;
mod object;
mod ordered_freeze;
mod packed;
mod params;
mod phase;
mod policy;
pub mod quantity;
mod record;
mod reference;
mod route_rule;
mod rule;
mod run;
mod signature;
mod span;
mod state;
mod status;
mod step;
mod strategy;
mod stream;
mod tag;
mod template;
mod track;
mod traffic;
mod undo;

pub use amount::Amount;
pub use arithmetic::*;
pub use config::*;
pub use deployment::*;
pub use extent::{Extent, Scanner};
pub use field_trigger::{ContainerList, FieldTrigger, FollowerKind};
pub use freeze::*;
pub use gate::*;
pub use hold_kind::{HoldKind, Patience};
pub use hook::*;
pub use hook_stage::HookStage;
pub use imports::{Import, Imports};
pub use int_or_string::IntOrString;
pub use intervals::Intervals;
pub use notify::*;
pub use object::Object;
pub use ordered_freeze::*;
pub use packed::{PackedLabels, PackedList, Words};
pub use params::{HookField, ParamsField};
pub use phase::Phase;
pub use policy::*;
pub use record::*;
pub use reference::{MAX_IMAGE_NAME, Reference, ReferenceKind};
pub use route_rule::{Preview, RouteRule};
pub use rule::{MAX_CONFIG_NAME, Rule};
pub use run::*;
pub use signature::*;
pub use span::Span;
pub use state::WorkloadState;
pub use status::*;
pub use step::*;
pub use strategy::*;
pub use stream::*;
pub use tag::{StreamName, TagName};
pub use template::{Fingerprint, Outline, Template, TemplatePrints};
pub use track::*;
pub use traffic::*;
pub use undo::Undo;

pub type Time = chrono::DateTime<chrono::Utc>;
pub type Labels = std::collections::BTreeMap<String, String>;

pub const GROUP: &str = "apps.openshift.io";
pub const KIND: &str = "DeploymentConfig";
/// The version in users' manifests, in owner references and in frozen configs.
pub const API_VERSION: &str = "apps.openshift.io/v1";
/// A second version of the same objects. The CRD always serves it, even while the API for `oc` has
/// taken `v1` over.
pub const DIRECT_VERSION: &str = "v1direct";

/// Parses JSON, naming the field at fault in the error.
pub fn parse<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Result<T, String> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(
        |error| {
            // The position is one in JSON that no user has seen.
            let (inner, message) = (error.inner(), error.to_string());
            let position = format!(" at line {} column {}", inner.line(), inner.column());
            crate::text::quote(message.trim_end_matches(&position))
        },
    )
}

/// Go writes an unset list or map as `null`.
fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: serde::Deserialize<'de> + Default,
{
    <Option<T> as serde::Deserialize>::deserialize(deserializer).map(Option::unwrap_or_default)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
