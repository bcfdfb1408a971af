//! Finds the other objects in a namespace that would break the promise of a weight.
//!
//! They are listed and not watched, because a cluster has many that have nothing to do with rolloutd.

use super::Routing;
use crate::api::{IntOrString, Port, RouteSettings, keys};
use crate::plan::{Plan, Read, Route, Service};

#[derive(Debug, thiserror::Error)]
pub enum Conflict {
    #[error(
        "the Service {0:?} selects the pods of every revision, so its requests ignore the weights; \
         remove its selector and name it in traffic.service, or list it in traffic.ignoreServices"
    )]
    Service(String),
    #[error(
        "the HTTPRoute {theirs:?} wins over {ours:?} for some requests, which so ignore the \
         weights; move its rules to traffic.route.rules, and delete it"
    )]
    Route { theirs: String, ours: String },
    #[error(
        "the HTTPRoute {route:?} of the config {config:?} already serves this host and path; give \
         each config a policy of its own"
    )]
    SharedHost { route: String, config: String },
    #[error(
        "the BackendTLSPolicy {policy:?} is for the Service {live:?}, and none is for {preview:?}, \
         so the new pods would get plain HTTP; add the Service {preview:?} to its targetRefs"
    )]
    Tls {
        policy: String,
        live: String,
        preview: String,
    },
}

impl Routing<'_> {
    /// The reads that have yet to be made for [`Routing::conflicts`].
    pub fn read_conflicts(&self) -> Plan {
        let mut reads = vec![];
        reads.extend(self.is_asked_for().then_some(Read::OtherServices));
        if self.route_settings().is_some() {
            reads.extend([Read::OtherRoutes, Read::TlsPolicies]);
        }
        let reads = reads.into_iter();
        reads
            .map(|read| self.seen.confirm(read, Plan::idle()))
            .collect()
    }

    pub fn conflicts(&self) -> Vec<Conflict> {
        let routes = self
            .seen
            .other_routes
            .iter()
            // The advice is to delete the other route, so rolloutd's has to exist.
            .filter(|it| !self.routes.is_empty() && it.claim.is_none() && self.loses_to(it));
        let routes = routes.map(|it| Conflict::Route {
            theirs: it.id.name.clone(),
            ours: self.route_name().to_owned(),
        });
        let targets = self.targets(&self.asked_ports());
        let services = self
            .seen
            .services
            .iter()
            .filter(|it| self.is_bypassed_by(it, &targets));
        let services = services.map(|it| Conflict::Service(it.id.name.clone()));
        let of_any_rollout = self.rival_config().into_iter().chain(self.missing_tls());
        of_any_rollout.chain(routes).chain(services).collect()
    }

    /// What holds a rollout back. Without a weight below 100, there is no promise to ignore.
    pub fn conflict_for(&self, splits_requests: bool) -> Option<Conflict> {
        self.serving().filter(|_| self.is_asked_for())?;
        self.conflicts().into_iter().find(|conflict| {
            splits_requests
                || matches!(conflict, Conflict::SharedHost { .. } | Conflict::Tls { .. })
        })
    }

    pub(super) fn rival_config(&self) -> Option<Conflict> {
        self.seen.other_routes.iter().find_map(|route| {
            let claim = route
                .claim
                .as_ref()
                .filter(|it| it.config != self.config.id.name)?;
            self.loses_to(route).then(|| Conflict::SharedHost {
                route: route.id.name.clone(),
                config: claim.config.clone(),
            })
        })
    }

    fn missing_tls(&self) -> Option<Conflict> {
        let (live, preview) = (self.live_name(), self.preview_name());
        let policy_for = |name| {
            self.seen
                .tls_policies
                .iter()
                .find(|it| it.services.contains(name))
        };
        let policy = policy_for(&live).filter(|_| policy_for(&preview).is_none())?;
        Some(Conflict::Tls {
            policy: policy.id.name.clone(),
            live: self.live_name(),
            preview: self.preview_name(),
        })
    }

    fn is_bypassed_by(&self, service: &Service, targets: &[IntOrString]) -> bool {
        let labels = self.spec.template.outline.as_ref().map(|it| &it.labels);
        let pods_have = |(key, value): &(String, String)| match key.as_str() {
            keys::CONFIG_LABEL => *value == self.config.id.name,
            keys::REVISION_LABEL => false,
            _ => labels.is_ok_and(|labels| labels.get(key) == Some(value)),
        };
        let name = &service.id.name;
        // One that has the live Service's name is reported as that.
        let is_excused = service.claim.is_some()
            || service.is_headless
            || *name == self.live_name()
            || self
                .settings
                .is_none_or(|it| it.ignore_services.contains(name));
        !is_excused
            && !service.selector.is_empty()
            && service.selector.iter().all(pods_have)
            && self
                .targets(&service.ports)
                .iter()
                .any(|it| targets.contains(it))
    }

    /// The ports of the pods that these lead to, by number where the template gives one.
    fn targets(&self, ports: &[Port]) -> Vec<IntOrString> {
        let by_number = |target| match &target {
            IntOrString::Text(name) => self.spec.template.port_named(name).unwrap_or(target),
            IntOrString::Number(_) => target,
        };
        let targets = ports.iter().filter_map(|it| it.with_defaults().target_port);
        targets.map(by_number).collect()
    }

    /// Gateway API gives a request to the route that matches it more closely, and else to the older.
    /// A closer match that leads to another application takes no request from this one.
    fn loses_to(&self, other: &Route) -> bool {
        let Some(own) = self
            .route_settings()
            .filter(|own| shares_gateway(own, other))
        else {
            return false;
        };
        let hosts = &other.attachment.hostnames;
        let has_same_host =
            own.hostnames == *hosts || hosts.iter().any(|it| own.hostnames.contains(it));
        let has_closer_host = !has_same_host && hosts.iter().any(|it| covers(&own.hostnames, it));
        let is_older = self
            .routes
            .first()
            .is_none_or(|it| other.seniority() < it.seniority());
        let ours = Vec::from_iter(own.rules_or_path().iter().flat_map(|rule| rule.requests()));
        other.rules.iter().any(|rule| {
            let leads_here = rule.sends_to(&self.live_name());
            rule.body.requests().iter().any(|theirs| {
                let is_among_ours = ours.iter().any(|it| theirs.path.starts_with(&it.path));
                if has_same_host && ours.contains(theirs) {
                    return is_older;
                }
                leads_here && ((has_same_host && is_among_ours) || has_closer_host)
            })
        })
    }
}

/// Routes for different listeners, such as one that redirects plain HTTP, share no request.
fn shares_gateway(own: &RouteSettings, other: &Route) -> bool {
    let theirs = &other.attachment.parents;
    let mut ours = own.parent_refs.iter();
    ours.any(|it| {
        theirs
            .iter()
            .any(|parent| it.may_be(parent, &other.id.namespace))
    })
}

fn covers(hostnames: &[String], host: &str) -> bool {
    let mut wildcards = hostnames.iter().filter_map(|it| it.strip_prefix('*'));
    hostnames.is_empty() || wildcards.any(|suffix| host.ends_with(suffix))
}
