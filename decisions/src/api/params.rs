//! Where each type of strategy keeps its parameters and hooks, for code that handles a config as
//! JSON. Typed code uses [`Strategy::hook`](super::Strategy::hook).

use serde_json::{Value, json};

use super::{HookStage, StrategyKind};

/// The field of `spec.strategy` that holds the parameters of one type of strategy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParamsField {
    pub kind: StrategyKind,
    pub name: &'static str,
    /// Each hook is a field of the parameters, named after its stage.
    hooks: &'static [HookStage],
}

impl ParamsField {
    pub const ALL: [ParamsField; 2] = [
        ParamsField {
            kind: StrategyKind::Rolling,
            name: "rollingParams",
            hooks: &[HookStage::Pre, HookStage::Post],
        },
        ParamsField {
            kind: StrategyKind::Recreate,
            name: "recreateParams",
            hooks: &HookStage::ALL,
        },
    ];

    /// Whether the `type` of this strategy is the one that these parameters belong to.
    pub fn is_selected_by(self, strategy: &Value) -> bool {
        strategy["type"] == json!(self.kind)
    }
}

/// A place in a config where a hook can be.
#[derive(Clone, Copy, Debug)]
pub struct HookField {
    params: &'static str,
    stage: HookStage,
}

impl HookField {
    pub fn all() -> impl Iterator<Item = HookField> {
        ParamsField::ALL.into_iter().flat_map(|params| {
            params.hooks.iter().map(move |&stage| HookField {
                params: params.name,
                stage,
            })
        })
    }

    /// Such as `spec.strategy.rollingParams.pre`.
    pub fn path(self) -> String {
        format!("spec.strategy.{}.{}", self.params, self.stage)
    }

    /// The JSON pointer from the config to the hook.
    pub fn pointer(self) -> String {
        format!("/spec/strategy/{}/{}", self.params, self.stage)
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;
    use crate::api::Strategy;

    #[test]
    fn the_listed_hooks_are_those_that_the_types_read() {
        let hook = json!({"failurePolicy": "Abort"});
        for kind in StrategyKind::iter() {
            let mut written = json!({"type": kind});
            for params in ParamsField::ALL {
                written[params.name] = json!({"pre": hook, "mid": hook, "post": hook});
            }
            let listed = ParamsField::ALL
                .into_iter()
                .find(|params| params.is_selected_by(&written));
            let strategy: Strategy = serde_json::from_value(written).unwrap();
            let read: Vec<_> = strategy.hooks().map(|(stage, _)| stage).collect();
            assert_eq!(
                read,
                listed.map_or(&[][..], |params| params.hooks),
                "{kind:?}"
            );
        }
    }
}
