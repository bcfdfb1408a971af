//! Reads a RolloutPolicy.

use crate::api::{self, Extent, PolicySpec};
use crate::observed::{Kind, Policy};
use crate::wire::raw::Raw;

pub fn view(raw: &Raw) -> Policy {
    Policy {
        id: raw.metadata.identity(Kind::Policy),
        generation: raw.metadata.generation,
        spec: spec(raw.spec.as_ref().map_or("{}", |spec| spec.get())),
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
