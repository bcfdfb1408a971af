//! Reads a RolloutPolicy.

use crate::api::{self, Extent, PolicySpec};
use crate::observed::{Kind, Policy};
use crate::wire::raw::Raw;

pub fn view(raw: &Raw) -> Policy {
    let spec = spec(raw.spec.as_ref().map_or("{}", |spec| spec.get()));
    Policy {
        id: raw.metadata.identity(Kind::Policy),
        generation: raw.metadata.generation,
        freeze_fault: spec.as_ref().ok().and_then(|it| it.check_freezes().err()),
        spec,
    }
}

fn spec(json: &str) -> Result<PolicySpec, String> {
    Extent::of(json.as_bytes())
        .within(Extent::SPEC)
        .map_err(|too_large| format!("its spec {too_large}"))?;
    let spec: PolicySpec = api::parse(json)?;
    spec.check()?;
    Ok(spec)
}
