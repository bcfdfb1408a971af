//! The CRDs' validation rules, and the message of each.
//!
//! `crd.rs` states each rule in CEL for the API server, and `check/rules.rs` states it in Rust for
//! `rolloutd check`. Both match on this enum, so neither can leave a rule out.

use super::ParamsField;

/// Leaves room in a 63-character label value for `-9999`.
pub const MAX_CONFIG_NAME: usize = 58;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    NameLength,
    ReadyBeforeTimeout(ParamsField),
    CustomHasParams,
    RollingCanProgress,
    MaxUnavailableRange,
    ImageChangeHasParams,
    ImageChangeHasFrom,
    HookHasOneAction,
    CommandOrSteps,
    TagSourceKind,
}

impl Rule {
    /// In the order in which the CRDs list the rules of one field.
    pub fn all() -> Vec<Rule> {
        let mut rules = vec![Rule::NameLength];
        rules.extend(ParamsField::ALL.map(Rule::ReadyBeforeTimeout));
        rules.extend([
            Rule::CustomHasParams,
            Rule::RollingCanProgress,
            Rule::MaxUnavailableRange,
            Rule::ImageChangeHasParams,
            Rule::ImageChangeHasFrom,
            Rule::HookHasOneAction,
            Rule::CommandOrSteps,
            Rule::TagSourceKind,
        ]);
        rules
    }

    pub fn message(self) -> String {
        match self {
            Rule::NameLength => format!(
                "metadata.name may have at most {MAX_CONFIG_NAME} characters, \
                 because NAME-REVISION is used as a label value"
            ),
            Rule::ReadyBeforeTimeout(params) => format!(
                "must be less than strategy.{}.timeoutSeconds, \
                 or no pod could become available in time",
                params.name
            ),
            Rule::CustomHasParams => "is required by the Custom strategy".into(),
            Rule::RollingCanProgress => "may not be 0 when maxSurge is 0".into(),
            Rule::MaxUnavailableRange => {
                "must be a number of pods, or a percentage up to 100%".into()
            }
            Rule::ImageChangeHasParams => "is required by an ImageChange trigger".into(),
            Rule::ImageChangeHasFrom => {
                "must name the tag that an ImageChange trigger follows".into()
            }
            Rule::HookHasOneAction => "needs exactly one of execNewPod and tagImages".into(),
            Rule::CommandOrSteps => "needs exactly one of command and steps".into(),
            Rule::TagSourceKind => "must be DockerImage, ImageStreamTag or ImageStreamImage".into(),
        }
    }
}
