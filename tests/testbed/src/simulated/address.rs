//! The addresses of pods, without which a Service has no endpoints.

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU32, Ordering};

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

/// An endpoint may not be on loopback, so they come from 198.18.0.0/15, which is kept for tests.
const FIRST: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
const COUNT: u32 = (1 << 17) - 2;

/// Nothing listens there. The daemon's own pods get none, because the API server would call their
/// Service as soon as it had an endpoint.
pub(super) fn assign(pod: &Pod) -> Option<Ipv4Addr> {
    static ASSIGNED: AtomicU32 = AtomicU32::new(0);
    let application = pod.labels().get("app.kubernetes.io/name");
    if application.is_some_and(|name| name == "rolloutd") {
        return None;
    }
    let offset = ASSIGNED.fetch_add(1, Ordering::Relaxed) % COUNT;
    Some(Ipv4Addr::from_bits(FIRST.to_bits() + offset))
}
