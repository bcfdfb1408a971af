//! Finds the user's own Services and routes through which requests ignore the weights.

use super::Routing;
use crate::api::keys;
use crate::plan::{Attachment, Read, Route, Service, ServiceRole};

/// They go into the config's status.
const MAX_BYPASSES: usize = 10;

impl Routing<'_> {
    /// What has to be listed for [`Routing::bypasses`]. These objects are not watched, because a
    /// cluster has many that have nothing to do with rolloutd.
    pub fn reads_for_bypasses(&self) -> Vec<Read> {
        let mut reads = vec![];
        reads.extend(self.is_asked_for().then_some(Read::OtherServices));
        reads.extend(self.asked_attachment().map(|_| Read::OtherRoutes));
        reads
    }

    /// A warning for each.
    pub fn bypasses(&self) -> Vec<String> {
        let live = self.name_of(ServiceRole::Live);
        let mut warnings = vec![];
        for route in self.seen.routes.iter().filter(|it| self.is_shadowed_by(it)) {
            warnings.push(format!(
                "the HTTPRoute {:?} is older than {:?} and serves the same host, so it wins; \
                 delete it, or point it at the Service {live:?}",
                route.id.name, self.config.id.name
            ));
        }
        for service in self
            .seen
            .services
            .iter()
            .filter(|it| self.is_bypassed_by(it))
        {
            warnings.push(format!(
                "the Service {:?} selects the pods of every revision, so its requests ignore the \
                 weights; point its clients at the Service {live:?}",
                service.id.name
            ));
        }
        warnings.truncate(MAX_BYPASSES);
        warnings
    }

    fn is_bypassed_by(&self, service: &Service) -> bool {
        let labels = self.spec.template.outline.as_ref().map(|it| &it.labels);
        let pods_have = |(key, value): &(String, String)| match key.as_str() {
            keys::CONFIG_LABEL => *value == self.config.id.name,
            keys::REVISION_LABEL => false,
            _ => labels.is_ok_and(|labels| labels.get(key) == Some(value)),
        };
        // One that has taken the live Service's name is reported as that.
        service.claim.is_none()
            && service.id.name != self.name_of(ServiceRole::Live)
            && !service.selector.is_empty()
            && service.selector.iter().all(pods_have)
    }

    /// Of two routes that match a request equally well, Gateway API gives it to the older.
    fn is_shadowed_by(&self, other: &Route) -> bool {
        let is_older = self.route.is_none_or(|own| other.created <= own.created);
        let is_rival = |own: Attachment| overlap(&own, &other.attachment, &other.id.namespace);
        other.claim.is_none() && is_older && self.asked_attachment().is_some_and(is_rival)
    }
}

fn overlap(own: &Attachment, other: &Attachment, namespace: &str) -> bool {
    let shares_gateway = own.parents.iter().any(|parent| {
        let mut others = other.parents.iter();
        others.any(|other| parent.is_same_gateway(other, namespace))
    });
    let shares_host = own.hostnames == other.hostnames
        || own
            .hostnames
            .iter()
            .any(|host| other.hostnames.contains(host));
    shares_gateway && shares_host && own.path == other.path
}
