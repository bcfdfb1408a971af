//! Checks the annotation that says which workloads one comes after.

use serde_json::Value;

use super::finding::{Code, Fault};
use super::inventory::{Inventory, Listed, namespace_of};
use super::parameters::Parameters;
use crate::api::keys;
use crate::core::order;
use crate::observed::{PeerName, WorkloadKind};
use crate::yaml::Field;

pub fn check(
    object: &Value,
    kind: &str,
    parameters: &Parameters,
    inventory: &Inventory,
) -> Option<Fault> {
    let at = Field::of("metadata.annotations").key(keys::AFTER);
    let after = at
        .read(object)
        .as_str()
        .filter(|it| !it.trim().is_empty() && !parameters.occur_in(it))?;
    let policy = object["metadata"]["annotations"][keys::POLICY].as_str();
    let kind = match WorkloadKind::from_spelling(kind) {
        Some(WorkloadKind::Deployment) if policy.is_none_or(|it| it.trim().is_empty()) => {
            let fault = Fault::error(
                Code::Invalid,
                at,
                "has no effect, as the Deployment is not guarded",
            );
            return Some(fault.advise(format!("Add the annotation {}.", keys::POLICY)));
        }
        Some(kind) => kind,
        None => {
            return Some(Fault::warning(
                Code::Invalid,
                at,
                format!("has no effect on a {kind}"),
            ));
        }
    };
    let name = object["metadata"]["name"].as_str()?.to_owned();
    let namespace = namespace_of(object);
    let peers_of = |peer: &PeerName| {
        let facts = inventory.find(listed(peer), namespace.as_deref(), &peer.name);
        Some(facts?.peers.clone())
    };
    let checked = PeerName::list(after).and_then(|peers| {
        order::all_earlier(&PeerName { kind, name }, &peers, peers_of)?;
        Ok(peers)
    });
    let peers = match checked {
        Ok(peers) => peers,
        Err(why) => {
            let fault = Fault::error(Code::Invalid, at, format!("cannot be used: {why}"));
            return Some(
                fault.advise("The daemon would start no release until this is corrected."),
            );
        }
    };
    let missing = (peers.iter())
        .find(|it| !inventory.may_have(listed(it), namespace.as_deref(), &it.name))?;
    let fault = Fault::warning(
        Code::MissingReference,
        at,
        format!("names {missing}, which is not in the input"),
    );
    Some(fault.advise(
        "Correct the name, or make sure that the cluster has it. No release starts without it.",
    ))
}

fn listed(peer: &PeerName) -> Listed {
    match peer.kind {
        WorkloadKind::Config => Listed::DeploymentConfig,
        WorkloadKind::Deployment => Listed::Deployment,
    }
}
