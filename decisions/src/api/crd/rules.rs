//! The rules of a config, in CEL. Those for hooks apply to a policy's hooks too.

use serde_json::{Value, json};

use super::schema::add_entry;
use crate::api::*;

/// How a rule is written in a CRD.
pub struct Validation {
    /// The fields that it applies to, with `[]` for the items of a list.
    paths: Vec<String>,
    /// The field below each of those that an error names.
    field_path: Option<&'static str>,
    pub cel: String,
}

pub fn validation(rule: Rule) -> Validation {
    let at = |path: &str, field_path, cel: &str| Validation {
        paths: vec![path.to_owned()],
        field_path,
        cel: cel.to_owned(),
    };
    let at_each_hook = |suffix: &str, cel: &str| Validation {
        paths: HookField::all().map(|hook| hook.path() + suffix).collect(),
        field_path: None,
        cel: cel.to_owned(),
    };
    match rule {
        Rule::NameLength => at(
            "",
            None,
            &format!("self.metadata.name.size() <= {MAX_CONFIG_NAME}"),
        ),
        Rule::ReadyBeforeTimeout(ParamsField { kind, name, .. }) => {
            let timeout =
                format!("self.strategy.?{name}.?timeoutSeconds.orValue({DEFAULT_TIMEOUT_SECONDS})");
            let cel = format!(
                "self.strategy.type != '{kind:?}' || {timeout} == 0 || \
                 self.minReadySeconds < {timeout}"
            );
            at("spec", Some(".minReadySeconds"), &cel)
        }
        Rule::CustomHasParams => at(
            "spec.strategy",
            Some(".customParams"),
            "self.type != 'Custom' || has(self.customParams)",
        ),
        Rule::RollingCanProgress => {
            let is_zero = |field| {
                let field = format!("self.rollingParams.{field}");
                format!("has({field}) && string({field}).matches('^0+%?$')")
            };
            let cel = format!(
                "!(self.type == 'Rolling' && has(self.rollingParams) && {} && {})",
                is_zero("maxSurge"),
                is_zero("maxUnavailable")
            );
            at("spec.strategy", Some(".rollingParams.maxUnavailable"), &cel)
        }
        Rule::MaxUnavailableRange => at(
            "spec.strategy.rollingParams.maxUnavailable",
            None,
            "type(self) == int || self.matches('^0*([0-9]{1,2}|100)%$')",
        ),
        Rule::ImageChangeHasParams => at(
            "spec.triggers.[]",
            Some(".imageChangeParams"),
            "self.type != 'ImageChange' || has(self.imageChangeParams)",
        ),
        Rule::ImageChangeHasFrom => at(
            "spec.triggers.[]",
            Some(".imageChangeParams.from"),
            "self.type != 'ImageChange' || !has(self.imageChangeParams) || \
             has(self.imageChangeParams.from)",
        ),
        Rule::HookHasOneAction => at_each_hook(
            "",
            "has(self.execNewPod) != (has(self.tagImages) && self.tagImages.size() > 0)",
        ),
        Rule::CommandOrSteps => {
            let cel = format!(
                "has(self.steps) == (!has(self.command) || \
                 (self.command.size() == 1 && self.command[0] == '{STEPS_PLACEHOLDER}'))"
            );
            at_each_hook(".execNewPod", &cel)
        }
        Rule::TagSourceKind => at(
            "spec.tags.[].from",
            Some(".kind"),
            "self.?kind.orValue('') in ['', 'DockerImage', 'ImageStreamTag', 'ImageStreamImage']",
        ),
    }
}

pub fn add_rule(schema: &mut Value, rule: Rule) {
    let validation = validation(rule);
    let mut entry = json!({"rule": validation.cel, "message": rule.message()});
    if let Some(field_path) = validation.field_path {
        entry["fieldPath"] = json!(field_path);
    }
    for path in validation.paths {
        add_entry(schema, &path, entry.clone());
    }
}
