//! The content types that a request's body can have.

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
pub enum Format {
    #[strum(to_string = "application/json", serialize = "")]
    Json,
    #[strum(serialize = "application/yaml")]
    Yaml,
    #[strum(serialize = "application/json-patch+json")]
    JsonPatch,
    #[strum(serialize = "application/merge-patch+json")]
    MergePatch,
    #[strum(serialize = "application/strategic-merge-patch+json")]
    StrategicPatch,
    #[strum(serialize = "application/apply-patch+yaml")]
    Apply,
}
