//! The live Service and the preview, as they should be just now.

use super::{Routing, State};
use crate::api::{
    Cause, EarlierPorts, FULL_WEIGHT, Labels, Phase, Port, RoutingRecord, keys, names,
};
use crate::plan::{Revision, Service, ServiceRole};

/// An undo that goes back past more moves of a port than this gets the earliest that is known.
const MAX_EARLIER_PORTS: usize = 10;

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct WantedService {
    pub name: String,
    pub role: ServiceRole,
    /// In the order of the keys.
    pub selector: Vec<(String, String)>,
    pub ports: Vec<Port>,
    pub earlier_ports: Vec<EarlierPorts>,
    /// Beside rolloutd's own.
    pub labels: Labels,
    pub record: RoutingRecord,
}

impl WantedService {
    /// The name of the config whose pods it selects.
    pub fn config(&self) -> Option<&str> {
        let found = self
            .selector
            .iter()
            .find(|(key, _)| key == keys::CONFIG_LABEL);
        found.map(|(_, name)| name.as_str())
    }

    /// Whether the Service leads where it should, which is all that a rollout waits for.
    pub(super) fn is_in_place(&self, service: &Service) -> bool {
        self.selector == service.selector && self.record == service.record()
    }

    pub(super) fn is_met_by(&self, service: &Service) -> bool {
        self.is_in_place(service)
            && self.ports == service.ports
            && self.earlier_ports == service.earlier_ports
            && self.labels == service.labels.unpack()
    }
}

impl<'a> Routing<'a> {
    /// In the order in which to create them.
    pub(super) fn wanted_services(&self) -> Vec<WantedService> {
        let mut wanted = self.wanted_live_services();
        wanted.extend(self.wanted_preview());
        wanted
    }

    pub(super) fn wanted_live_services(&self) -> Vec<WantedService> {
        let mut names: Vec<_> = self.live_services().map(|it| it.id.name.clone()).collect();
        if self.is_asked_for() && !names.contains(&self.live_name()) {
            names.push(self.live_name());
        }
        names.retain(|name| self.service(name).is_none_or(|it| it.can_be_steered()));
        let revision = self.revision_for_live().map(|it| it.number);
        let wanted = names.into_iter();
        wanted
            .map(|name| self.wanted_live(name, revision))
            .collect()
    }

    /// It is `None` for every pod.
    fn revision_for_live(&self) -> Option<&'a Revision> {
        // A load balancer may take a while to follow a Service to other pods. So under a route, the
        // live Service goes forward only once it has no weight and has drained.
        let is_idle = || !self.is_in_route(&self.live_name()) && self.has_route_drained();
        Some(match self.state() {
            State::AtRest => return None,
            State::Releasing { old, new, weight } => {
                let may_switch = self.is_live_on(new) || old.available() == 0 || is_idle();
                if weight == FULL_WEIGHT && may_switch {
                    new
                } else {
                    old
                }
            }
            State::Stranded { serving, refused }
                if serving.available() == 0 || self.is_live_on(refused) =>
            {
                refused
            }
            State::Draining { serving } | State::Stranded { serving, .. } => serving,
        })
    }

    fn wanted_live(&self, name: String, revision: Option<u64>) -> WantedService {
        let existing = self.service(&name).map(AsRef::as_ref);
        let mut wanted = self.selecting(name, ServiceRole::Live, revision, existing);
        wanted.record.written_for = self.turn().filter(|_| self.is_steered());
        if let Some(service) = existing.filter(|it| it.selector == wanted.selector) {
            wanted.record.settled_at = service.record().settled_at;
        }
        if wanted.role == ServiceRole::UsersOwn {
            return wanted;
        }
        let number = revision.or(self.serving().map(|it| it.number));
        let ports = self.ports_for(number);
        if let (Some(live), Some(number)) = (existing, number) {
            let earlier = &mut wanted.earlier_ports;
            let goes_forward = self.revision_behind(live).is_some_and(|it| it < number);
            if goes_forward && ports != live.ports {
                earlier.push(EarlierPorts {
                    until: number - 1,
                    ports: live.ports.clone(),
                });
            }
            earlier.retain(|it| it.until < number);
            earlier.drain(..earlier.len().saturating_sub(MAX_EARLIER_PORTS));
        }
        // One whose name the policy no longer gives keeps the ports that its clients know.
        wanted.ports = match existing.filter(|it| it.id.name != self.live_name()) {
            Some(renamed) => with_targets(&renamed.ports, &ports),
            None => ports,
        };
        wanted
    }

    /// `None` if there is none to keep, or nothing says which ports it should have.
    fn wanted_preview(&self) -> Option<WantedService> {
        let existing = self.preview().map(AsRef::as_ref);
        // Without a policy, a rollout that knows nothing of this Service makes the next revision.
        let newest = self
            .latest()
            .filter(|_| self.is_asked_for() || self.is_steered());
        let number = match existing.and_then(Service::revision) {
            Some(present) if self.is_preview_busy() => Some(present),
            _ => newest.map(|it| it.number),
        };
        let mut wanted =
            self.selecting(self.preview_name(), ServiceRole::Preview, number, existing);
        wanted.ports = self.ports_for(number);
        if let Some(live) = self.live() {
            // A ServiceMonitor finds a canary by these labels. It would scrape the live Service's own
            // pods a second time.
            let leads_elsewhere = number.is_some() && number != self.revision_behind(live);
            wanted
                .labels
                .retain(|key, _| !live.labels.contains_key(key));
            if leads_elsewhere {
                wanted.labels.extend(live.labels.unpack());
            }
        }
        let is_wanted = self.is_asked_for() || existing.is_some();
        (is_wanted && !wanted.ports.is_empty()).then_some(wanted)
    }

    /// Under a route, the preview moves to another revision only once it has drained.
    pub(super) fn is_preview_busy(&self) -> bool {
        self.is_in_route(&self.preview_name()) || !self.has_route_drained()
    }

    /// The Service as it is, with the selector for this revision.
    fn selecting(
        &self,
        name: String,
        role: ServiceRole,
        revision: Option<u64>,
        existing: Option<&Service>,
    ) -> WantedService {
        let config = &self.config.id.name;
        let mut selector = vec![(keys::CONFIG_LABEL.to_owned(), config.clone())];
        let revision = revision.map(|number| names::revision(config, number));
        selector.extend(revision.map(|name| (keys::REVISION_LABEL.to_owned(), name)));
        if let Some(service) = existing.filter(|it| it.is_taken_back()) {
            selector.retain(|(key, _)| key == keys::REVISION_LABEL);
            let users = service
                .selector
                .iter()
                .filter(|(key, _)| key != keys::REVISION_LABEL);
            selector.extend(users.cloned());
        }
        selector.sort();
        WantedService {
            name,
            role: existing.and_then(|it| it.role).unwrap_or(role),
            selector,
            ports: existing.map_or(vec![], |it| it.ports.clone()),
            earlier_ports: existing.map_or(vec![], |it| it.earlier_ports.clone()),
            labels: existing.map(|it| it.labels.unpack()).unwrap_or_default(),
            record: RoutingRecord::default(),
        }
    }

    fn revision_behind(&self, live: &Service) -> Option<u64> {
        live.revision().or(self.serving().map(|it| it.number))
    }

    /// The policy's, or else the live Service's.
    pub(super) fn asked_ports(&self) -> Vec<Port> {
        let asked = self.settings.map_or(&[][..], |it| &it.ports);
        match self.live() {
            Some(live) if asked.is_empty() || live.role == Some(ServiceRole::UsersOwn) => {
                live.ports.clone()
            }
            _ => asked.iter().map(Port::with_defaults).collect(),
        }
    }

    /// A changed `targetPort` belongs to the release that comes with it. Pods that have had requests
    /// go on being reached where they were.
    fn ports_for(&self, revision: Option<u64>) -> Vec<Port> {
        let asked = self.asked_ports();
        let live = self.live().filter(|it| it.role == Some(ServiceRole::Live));
        let (Some(live), Some(number)) = (live, revision) else {
            return asked;
        };
        let has_served = self.revision_behind(live).is_some_and(|it| number <= it);
        if let Some(number) = has_served
            .then_some(number)
            .or_else(|| self.earlier_twin(number))
        {
            let earlier = live.earlier_ports.iter().find(|it| number <= it.until);
            return with_targets(&asked, earlier.map_or(&live.ports, |it| &it.ports));
        }
        match self.preview().filter(|it| it.revision() == Some(number)) {
            Some(preview) if self.is_preview_busy() || !self.is_asked_for() => {
                with_targets(&asked, &preview.ports)
            }
            _ => asked,
        }
    }

    /// The revision that an undo or a restart runs again. A manual rollout takes the policy's ports.
    fn earlier_twin(&self, number: u64) -> Option<u64> {
        let revision = self.revision(number)?;
        let mut causes = revision.details.iter().flat_map(|details| &details.causes);
        if causes.any(|cause| cause.kind == Cause::Manual) && !revision.is_undo {
            return None;
        }
        let is_twin = |it: &&&Revision| {
            it.number < number
                && it.phase == Phase::Complete
                && it.template == revision.template
                && it.tracked().has_config_maps_of(revision.tracked())
        };
        Some(self.revisions.iter().rfind(is_twin)?.number)
    }

    /// Says so while the serving revision is reached on another port than the policy gives.
    pub fn kept_port(&self) -> Option<String> {
        let (live, serving) = (self.live()?, self.serving()?);
        let asked = self.asked_ports();
        (!self.is_steered() && with_targets(&asked, &live.ports) != asked).then(|| {
            format!(
                "the Service {:?} keeps the targetPort on which it has reached {}; the policy's \
                 applies from the next rollout",
                live.id.name, serving.id.name
            )
        })
    }
}

/// `ports`, each with the target of its counterpart among `others`, if it has one.
fn with_targets(ports: &[Port], others: &[Port]) -> Vec<Port> {
    let with_target = |port: &Port| {
        let by_number = others
            .iter()
            .find(|it| (it.port, it.protocol) == (port.port, port.protocol));
        let counterpart = by_number.or_else(|| others.iter().find(|it| it.name == port.name));
        Port {
            target_port: counterpart.unwrap_or(port).target_port.clone(),
            ..port.clone()
        }
    };
    ports.iter().map(with_target).collect()
}
