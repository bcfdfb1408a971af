//! Reads a policy of either kind, a namespace's label, and a RolloutFreeze.

use crate::api::{self, Extent, PolicySpec, Receiver, keys};
use crate::observed::{Kind, Namespace, OrderedFreeze, Policy};
use crate::wire::raw::{Raw, validated};

/// What counts even if the rest of the policy cannot be used.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Essentials {
    enforce: bool,
    notify: Vec<Receiver>,
}

/// A policy that stopped the cluster's own Deployments could stop the cluster.
const SYSTEM_NAMESPACE: &str = "kube-system";

pub fn namespace(raw: &Raw) -> Option<Namespace> {
    let meta = &raw.metadata;
    let policy = meta
        .label(keys::POLICY)
        .filter(|it| !it.is_empty() && meta.name != SYSTEM_NAMESPACE)?;
    Some(Namespace {
        id: meta.identity(Kind::Namespace),
        policy: policy.to_owned(),
    })
}

pub fn freeze(raw: &Raw) -> Option<OrderedFreeze> {
    Some(OrderedFreeze {
        id: raw.metadata.identity(Kind::Freeze),
        order: validated::<Option<_>>(&raw.spec)?,
    })
}

pub fn view(raw: &Raw, kind: Kind) -> Policy {
    let spec = spec(raw.spec.as_ref().map_or("{}", |spec| spec.get()));
    let Essentials { enforce, notify } = validated(&raw.spec);
    Policy {
        id: raw.metadata.identity(kind),
        is_enforced: kind == Kind::ClusterPolicy && enforce,
        receivers: notify,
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
